//! A gRPC service that knows who calls, and its client. It needs the feature `tonic` of `kemtls-ss`.

use kemtls_ss::tokio::{Caller, Connector, Listener};
use kemtls_ss::{
    AllowList, ClientAuth, ClientConfig, Identity, Kem, KeyRing, KnownServer, PrivateKey,
    PublicKey, RotatingRing, Schedule, ServerConfig,
};
use tokio::net::TcpListener;
use tonic::service::InterceptorLayer;
use tonic::transport::{Endpoint, Server};
use tonic::{Request, Status};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

async fn serve(socket: TcpListener, key: PrivateKey, client: &PublicKey) -> anyhow::Result<()> {
    let system = kemtls_ss::rand_core::UnwrapErr(getrandom::SysRng);
    let ring = RotatingRing::generating(KeyRing::new(Kem::MlKem768), Schedule::default(), system)?;
    let clients = ClientAuth::required(AllowList::from_iter([client]));
    let config = ServerConfig::new(Identity::new(key), clients).ring(ring).add_protocol(b"h2");
    let client = client.clone();
    let authorize = move |request: Request<()>| {
        let peer = request.extensions().get::<Caller>().and_then(|caller| caller.peer.as_ref());
        if peer.is_some_and(|peer| peer.key == client) {
            Ok(request)
        } else {
            Err(Status::permission_denied("who?"))
        }
    };
    let (_, health) = tonic_health::server::health_reporter();
    let server = Server::builder().layer(InterceptorLayer::new(authorize));
    Ok(server.serve_with_incoming(health, Listener::new(socket, config)).await?)
}

async fn call(url: &str, key: PrivateKey, server: PublicKey) -> anyhow::Result<()> {
    let config = ClientConfig::new().identity(Identity::new(key)).add_protocol(b"h2");
    let connector = Connector::new(config, KnownServer::pinned(server));
    let channel = Endpoint::from_shared(url.to_owned())?.connect_with_connector(connector).await?;

    let status =
        HealthClient::new(channel).check(HealthCheckRequest::default()).await?.get_ref().status();
    println!("{status:?}");
    assert_eq!(status, ServingStatus::Serving);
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
