//! Each mode's handshake, with one record's content changed *under its key*, which reaches every late state.

#![no_main]

use kemtls_harness::{CLIENT, World, cases};
use kemtls_ss::{ClientConfig, Suite};

libfuzzer_sys::fuzz_target!(|input: (u8, u8, u8, u16, u8, &[u8])| {
    let (start, target, kind, offset, removed, inserted) = input;
    let world =
        World::new(cases().cycle().nth(start.into()).unwrap()).client(ClientConfig::early_data);
    let (mut pair, mut observer, target) =
        (world.pair(), World::observer(Suite::Aes128Gcm), usize::from(target % 14));
    let mut wire = |side, flight: Vec<u8>| {
        let mut numbers = observer.log.len()..;
        if numbers.start > target {
            return flight;
        }
        observer.rewrite(side, &flight, |_, (own_kind, mut content)| {
            if numbers.next() != Some(target) {
                return vec![(own_kind, content)];
            }
            let start = usize::from(offset) % content.len();
            // Half of all changes keep the length, and so get past the first check.
            let len = if removed < 128 { inserted.len() } else { usize::from(removed - 128) };
            content.splice(
                start..content.len().min(start + len),
                inserted.iter().copied().take(20_000),
            );
            vec![(if (21..=23).contains(&kind) { kind } else { own_kind }, content)]
        })
    };
    pair.ends[CLIENT].write_early_data(b"early");
    pair.settle_with(&mut wire);
    pair.greet();
    pair.settle_with(&mut wire);
    if let [Ok(near), Ok(far)] = pair.ends.each_ref().map(|end| end.export(b"", b"", 32)) {
        assert_eq!(*near, *far);
    }
});
