//! The service, inside an axum app.

use std::net::SocketAddr;

use axum::Router;
use axum::extract::{ConnectInfo, Request};
use axum::http::StatusCode;
use axum::middleware::map_request;
use tacita_set::server::{Account, Addresses, Server};
use tacita_set::{ErrorKind, Event, Refusal};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tower_service::Service;

use crate::common::{Home, kind};

#[derive(Clone)]
struct User(String);

/// A site on which `ann-1` and `ann-2` are two logins of one user.
async fn log_in(mut request: Request) -> Result<Request, StatusCode> {
    let login = request.headers().get("authorization").ok_or(StatusCode::UNAUTHORIZED)?;
    let name = login.to_str().unwrap().split_once('-').map(|(name, _)| User(name.into()));
    name.map(|name| request.extensions_mut().insert(name));
    Ok(request)
}

async fn mount(server: Server) -> String {
    let site = Router::new().nest_service("/api/leaks", server.into_service().unwrap());
    let site = site.layer(map_request(log_in)).into_make_service_with_connect_info::<SocketAddr>();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/api/leaks", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, site).into_future());
    url
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_site_limits_each_of_its_users() {
    let (home, (tell, mut clients)) = (Home::of(&["oak"]), mpsc::unbounded_channel());
    let peer = Addresses::default()
        .peer(|request| request.extensions.get().map(|info: &ConnectInfo<SocketAddr>| info.ip()));
    let server = (home.server().addresses(peer).set(home.path("set")).unwrap())
        .accounts(|request| request.extensions.get().map(|User(name)| Account::new(name, 3)))
        .on_event(move |event| {
            if let Event::Answered { client, .. } = event {
                tell.send(client).unwrap();
            }
        });
    let url = mount(server).await;
    let client = |login| home.client(&url).token(login).build_async().unwrap();

    let ann = client("ann-1");
    assert!(ann.contains("oak").await.unwrap() && !ann.contains("fir").await.unwrap());
    assert!(client("ann-2").contains("oak").await.unwrap());
    assert_eq!(kind(ann.contains("oak").await).code(), "over_quota");
    assert_eq!(clients.recv().await.unwrap(), Some([127, 0, 0, 1].into()));

    let files = format!("{}/sets/set", url.replace("//", "//bob:@"));
    let bob = home.client_of(files, &url).token("bob-1").build_async().unwrap();
    assert!(bob.lookup(["oak"]).await.unwrap().evidence().next().unwrap().is_ok());

    // The service refuses the first, and the site's own middleware the second.
    assert_eq!(
        kind(client("nobody").contains("oak").await),
        ErrorKind::Refused(Refusal::UnknownToken)
    );
    let stranger = home.client(&url).build_async().unwrap();
    assert_eq!(kind(stranger.contains("oak").await), ErrorKind::Refused(Refusal::NoToken));
}

#[tokio::test]
async fn a_mounted_service_answers_nobody_until_it_is_told_whom() {
    let home = Home::of(&["oak"]);
    let client =
        async |server| home.client(&mount(server).await).token("ann-1").build_async().unwrap();
    let refused = kind(client(home.server()).await.contains("oak").await);
    assert!(
        matches!(refused, ErrorKind::Refused(Refusal::Other(text)) if text.contains("not public"))
    );
    assert!(client(home.server().public()).await.contains("oak").await.unwrap());
}

#[tokio::test]
async fn another_sites_page_cannot_spend_a_users_quota() {
    let home = Home::new();
    let allowing = |origin| {
        let server = home.server().accounts(|_| Some(Account::new("ann", 3)));
        server.allow_origin(origin).unwrap().into_service()
    };
    assert!(allowing("*").unwrap_err().to_string().contains("name each one"));
    let mut service = allowing("https://app.example.com").unwrap();
    for (origin, status) in [
        ("https://example.com", StatusCode::BAD_REQUEST),
        ("https://app.example.com", StatusCode::BAD_REQUEST),
        ("https://example.com.example.org", StatusCode::FORBIDDEN),
        ("https://example.com:8443", StatusCode::FORBIDDEN),
        ("null", StatusCode::FORBIDDEN),
    ] {
        let request =
            Request::get("/v1/session").header("host", "example.com").header("origin", origin);
        assert_eq!(
            service.call(request.body(String::new()).unwrap()).await.unwrap().status(),
            status,
            "{origin}"
        );
    }
}
