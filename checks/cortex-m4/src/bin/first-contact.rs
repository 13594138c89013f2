//! A KEMTLS client that knows only a CA, over the asynchronous stream.

#![no_std]
#![no_main]

use core::convert::Infallible;
use core::pin::pin;
use core::task::{Context, Poll, Waker};

use embedded_io_async::{Read, Write};
use kemtls_ss::embedded::{Error, asynchronous};
use kemtls_ss::{Authorities, Clock, Connection, Credential, Kem, KnownServer, Refusal, Verify};
use tacita_cortex_m4::{recorded, run, tape, work};

#[cortex_m_rt::entry]
fn main() -> ! {
    run!("KEMTLS client, ML-KEM-768, verifying a chain under ML-DSA-44", 88 << 10, || {
        assert_eq!(
            pin!(first_contact()).poll(&mut Context::from_waker(Waker::noop())),
            Poll::Ready(Ok(()))
        );
    })
}

async fn first_contact() -> Result<(), Error<Infallible>> {
    let authorities = || Authorities::for_server(&[recorded!("ca")], work::SERVER_NAME);
    let ((config, mut rng), mut known) = (work::client(Kem::MlKem768), KnownServer::default());
    let config = config.verifier(authorities()?);
    let connection = Connection::client(&config, &known, Clock::SkipDateChecks, &mut rng)?;
    let mut stream =
        asynchronous::Stream::handshake(connection, tape!("chain"), Some(&mut known)).await?;

    let mut response = [0; work::RESPONSE.len()];
    stream.write_all(work::REQUEST).await?;
    stream.flush().await?;
    assert!(stream.read(&mut response).await? == response.len() && response == work::RESPONSE);

    let mut forged = stream.connection().peer().unwrap().chain[0].clone();
    drop((stream, config, known));
    forged[300] ^= 1;
    let verdict = authorities()?.verify(Credential::Chain(&[&forged]), Clock::SkipDateChecks);
    assert_eq!(verdict, Err(Refusal::UnknownIssuer.into()));
    Ok(())
}
