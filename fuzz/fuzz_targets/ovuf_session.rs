//! A session with one message changed. If it still ends, the client has the true values.

#![no_main]

use ovuf::{Client, Error, PrivateKey, Protocol, Request, Server, ServerStep, Step, Value};
use tacita_core::Prg;

fn session(
    key: &PrivateKey,
    protocol: Protocol,
    mut carry: impl FnMut(Vec<u8>) -> Vec<u8>,
) -> Result<Vec<Value>, Error> {
    let rng = &mut Prg::new(&[0; 32]);
    let (mut client, request) = Client::start(key.public_key(), protocol, &["a"], rng)?;
    if protocol == Protocol::Voprf {
        let answer = Server::answer(key, &Request::from_bytes(&carry(request))?, rng)?;
        let Step::Done(values) = client.step(&carry(answer))? else {
            unreachable!("there is one round")
        };
        return Ok(values);
    }
    let (server, offer) = Server::start(key, &Request::from_bytes(&carry(request))?, rng)?;
    let mut turn = ServerStep::Send(server, offer);
    loop {
        match (client.step(&carry(turn.reply().into()))?, turn) {
            (Step::Send(next, message), ServerStep::Send(server, _)) => {
                (client, turn) = (next, server.step(&carry(message))?);
            }
            (Step::Done(values), ServerStep::Done(_)) => return Ok(values),
            _ => unreachable!("both sides end together"),
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: (u8, u8, u16, u8, &[u8])| {
    let (protocol, target, offset, removed, inserted) = input;
    let protocol = [Protocol::Vole, Protocol::Paper, Protocol::Voprf][usize::from(protocol % 3)];
    let key = PrivateKey::generate(&mut Prg::new(&[1; 32])).for_function(protocol.function());
    let (key, mut numbers) = (key.unwrap(), 0..);
    let carry = |mut message: Vec<u8>| {
        if numbers.next() == Some(target % 8) {
            let start = usize::from(offset) % message.len();
            // Half of all changes keep the length, and so get past the first check.
            let len = if removed < 128 { inserted.len() } else { usize::from(removed - 128) };
            message.splice(start..message.len().min(start + len), inserted.iter().copied());
        }
        message
    };
    if let Ok(values) = session(&key, protocol, carry) {
        assert_eq!(values[0].as_bytes(), key.evaluate(&["a"])[0].as_bytes());
    }
});
