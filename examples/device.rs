//! A device's client, over the traits of `embedded-io` and of `embedded-io-async`. It needs those features of
//! `kemtls-ss`. Here TCP on loopback stands in for the device's sockets.

use embedded_io_adapters::std::FromStd;
use embedded_io_adapters::tokio_1::FromTokio;
use kemtls_ss::embedded::{asynchronous, blocking};
use kemtls_ss::rand_core::UnwrapErr;
use kemtls_ss::tokio::Listener;
use kemtls_ss::{
    ClientAuth, ClientConfig, Clock, Connection, Identity, Kem, KnownServer, PrivateKey,
    ServerConfig,
};

/// Longer than one write takes.
const READING: [u8; 5000] = [21; _];

fn report<T>(socket: T, known: &mut KnownServer) -> anyhow::Result<()>
where
    T: embedded_io::Read + embedded_io::Write<Error = std::io::Error>,
{
    use embedded_io::{Read, Write};

    let (config, mut echo) = (ClientConfig::new(), [0; READING.len()]);
    let connection = Connection::client(
        &config,
        known,
        Clock::SkipDateChecks,
        &mut UnwrapErr(getrandom::SysRng),
    )?;
    let mut stream = blocking::Stream::handshake(connection, socket, Some(known))?;
    stream.write_all(&READING)?;
    stream.read_exact(&mut echo)?;
    stream.close()?;
    assert_eq!((echo, stream.read(&mut [0])?), (READING, 0));
    Ok(())
}

async fn report_asynchronously<T>(socket: T, known: &mut KnownServer) -> anyhow::Result<()>
where
    T: embedded_io_async::Read + embedded_io_async::Write<Error = std::io::Error>,
{
    use embedded_io_async::{Read, Write};

    let (config, mut echo) = (ClientConfig::new(), [0; READING.len()]);
    let connection = Connection::client(
        &config,
        known,
        Clock::SkipDateChecks,
        &mut UnwrapErr(getrandom::SysRng),
    )?;
    let mut stream = asynchronous::Stream::handshake(connection, socket, Some(known)).await?;
    stream.write_all(&READING).await?;
    stream.read_exact(&mut echo).await?;
    stream.close().await?;
    assert_eq!((echo, stream.read(&mut [0]).await?), (READING, 0));
    Ok(())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let key = PrivateKey::generate(Kem::MlKem768, &mut UnwrapErr(getrandom::SysRng));
    let mut known = KnownServer::pinned(key.public_key().clone());
    let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let address = socket.local_addr()?;
    let mut listener =
        Listener::new(socket, ServerConfig::new(Identity::new(key), ClientAuth::none()));
    tokio::spawn(async move {
        loop {
            let (mut from, mut to) = tokio::io::split(listener.accept().await.0);
            let _ = tokio::io::copy(&mut from, &mut to).await;
            let _ = tokio::io::AsyncWriteExt::shutdown(&mut to).await;
        }
    });

    report(FromStd::new(std::net::TcpStream::connect(address)?), &mut known)?;
    report_asynchronously(
        FromTokio::new(tokio::net::TcpStream::connect(address).await?),
        &mut known,
    )
    .await?;
    println!("both readings came back");
    Ok(())
}
