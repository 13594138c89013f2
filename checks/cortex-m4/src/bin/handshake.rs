//! The client of a matching handshake, against a recording of the host's server.

#![no_std]
#![no_main]

use kemtls_ss::{Clock, Connection, KnownServer, Mode};
use tacita_cortex_m4::{recorded, run, work};

#[cortex_m_rt::entry]
fn main() -> ! {
    run!("KEMTLS client, ML-KEM-768", 80 << 10, || handshake().unwrap())
}

fn handshake() -> Result<(), kemtls_ss::Error> {
    let (known, (config, mut rng)) =
        (KnownServer::from_bytes(recorded!("known-server"))?, work::client());
    let mut client = Connection::client(&config, &known, Clock::SkipDateChecks, &mut rng)?;
    assert!(client.outgoing() == recorded!("first-flight"));
    client.consume_outgoing(usize::MAX);

    client.receive(recorded!("reply"))?;
    assert!(client.is_established() && client.mode() == Some(Mode::Matching));
    client.write(work::REQUEST)?;
    assert!(client.outgoing() == recorded!("request"));

    client.receive(recorded!("response"))?;
    assert!(client.readable() == work::RESPONSE);
    Ok(())
}
