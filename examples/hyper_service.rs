//! hyper over KEMTLS: ALPN chooses HTTP/2, and a pool's connections share what one of them has learnt. It needs the
//! feature `hyper` of `kemtls-ss`.

use std::convert::Infallible;

use http_body_util::BodyExt;
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper::{Response, Version};
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioIo};
use kemtls_ss::tokio::{Caller, Connector, Listener};
use kemtls_ss::{
    AllowList, ClientAuth, ClientConfig, Identity, Kem, KeyRing, KnownServer, PrivateKey,
    PublicKey, RotatingRing, Schedule, ServerConfig,
};
use tokio::net::TcpListener;

async fn serve(socket: TcpListener, key: PrivateKey, client: &PublicKey) -> anyhow::Result<()> {
    let system = kemtls_ss::rand_core::UnwrapErr(getrandom::SysRng);
    let ring = RotatingRing::generating(KeyRing::new(Kem::MlKem768), Schedule::default(), system)?;
    let clients = ClientAuth::required(AllowList::from_iter([client]));
    let config = ServerConfig::new(Identity::new(key), clients).ring(ring).add_protocol(b"h2");
    let mut listener =
        Listener::new(socket, config).on_error(|from, error| eprintln!("{from:?}: {error}"));
    loop {
        let (stream, _) = listener.accept().await;
        let caller = Caller::of(&stream);
        let service = service_fn(move |_request| {
            let body = format!("{:?}, known: {}", caller.mode, caller.peer.is_some());
            async { Ok::<_, Infallible>(Response::new(body)) }
        });
        tokio::spawn(
            http2::Builder::new(TokioExecutor::new())
                .serve_connection(TokioIo::new(stream), service),
        );
    }
}

async fn call(url: &str, key: PrivateKey, server: PublicKey) -> anyhow::Result<()> {
    let config = ClientConfig::new().identity(Identity::new(key)).add_protocol(b"h2");
    let connector = Connector::new(config, KnownServer::pinned(server));

    // The first connection brings the semi-static key, with which any later one takes one round trip.
    for expected in ["Retry, known: true", "Matching, known: true"] {
        let client = Client::builder(TokioExecutor::new()).build::<_, String>(connector.clone());
        let response = client.get(url.parse()?).await?;
        assert_eq!(response.version(), Version::HTTP_2);
        let body = response.collect().await?.to_bytes();
        println!("{}", body.escape_ascii());
        assert_eq!(body, expected);
    }
    Ok(())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let rng = &mut kemtls_ss::rand_core::UnwrapErr(getrandom::SysRng);
    let [server_key, client_key] = [(); 2].map(|()| PrivateKey::generate(Kem::MlKem768, rng));
    let (server_public, client_public) =
        (server_key.public_key().clone(), client_key.public_key().clone());
    let socket = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", socket.local_addr()?);
    tokio::select! {
        served = serve(socket, server_key, &client_public) => served,
        called = call(&url, client_key, server_public) => called,
    }
}
