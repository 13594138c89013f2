//! ristretto255 in vector lanes agrees with `curve25519-dalek`.

#![no_main]

use curve25519_dalek::Scalar;
use tacita_kernels::ristretto::{self, Group, Sign};

type Item = ([u8; 64], [u8; 32]);

fn results(group: &dyn Group, items: &[Item]) -> Vec<Option<Vec<[u8; 32]>>> {
    let (uniform, strings): (Vec<_>, Vec<_>) = items.iter().copied().unzip();
    let scalars: Vec<_> = strings.iter().copied().map(Scalar::from_bytes_mod_order).collect();
    let mut points = group.map(&uniform).times(&scalars);
    points.add_mapped(Sign::Minus, &uniform);
    let decoded = strings.chunks(1).map(|one| Some(group.decode(one)?.encode().to_vec()));
    let sum = points.weighted_sum(&scalars).compress().0;
    decoded.chain([Some(points.encode().to_vec()), Some(vec![sum])]).collect()
}

libfuzzer_sys::fuzz_target!(|items: Vec<Item>| {
    let items = &items[..items.len().min(10)];
    assert_eq!(
        results(&*ristretto::group(usize::MAX), items),
        results(&*ristretto::group(0), items)
    );
});
