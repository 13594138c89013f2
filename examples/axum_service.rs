//! An axum service that knows who calls, and its client. It needs the feature `axum` of `kemtls-ss`.

use axum::extract::ConnectInfo;
use axum::{Router, routing};
use http_body_util::BodyExt;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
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
    let config = ServerConfig::new(Identity::new(key), clients).ring(ring);
    let app = Router::new().route("/", routing::get(greet));
    let app = app.into_make_service_with_connect_info::<Caller>();
    Ok(axum::serve(Listener::new(socket, config), app).await?)
}

async fn greet(ConnectInfo(caller): ConnectInfo<Caller>) -> String {
    let id = caller.peer.map(|peer| base16ct::lower::encode_string(&peer.key.id()));
    format!("hello, {}", id.unwrap_or_default())
}

async fn call(url: &str, key: PrivateKey, server: PublicKey) -> anyhow::Result<()> {
    let id = base16ct::lower::encode_string(&key.public_key().id());
    let config = ClientConfig::new().identity(Identity::new(key));
    let connector = Connector::new(config, KnownServer::pinned(server));
    let client = Client::builder(TokioExecutor::new()).build::<_, String>(connector);

    let body = client.get(url.parse()?).await?.collect().await?.to_bytes();
    println!("{}", body.escape_ascii());
    assert_eq!(body, format!("hello, {id}"));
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
