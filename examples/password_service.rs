//! A whole leaked-password service in one process: a publisher, a query server, and a site that asks it.

use tacita_set::publisher::Publisher;
use tacita_set::server::{Server, Tokens};
use tacita_set::{ClientBuilder, Error, ErrorKind, Refusal, keys};
use tokio::net::TcpListener;

/// A real one is random, and comes from a file or a secret store.
const TOKEN: &str = "the site's own token";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let home = tempfile::tempdir()?;
    let (keys, set) = (keys::generate(home.path().join("key"))?, home.path().join("leaks"));

    let leaks = Publisher::new(&keys.ring, &set);
    leaks.publish((0..1000).map(|number| format!("password{number}")))?;

    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    let server = Server::open(&keys.ring)?.set(&set)?.tokens(Tokens::new([(TOKEN, 3)])?);
    tokio::spawn(server.state(home.path().join("state")).serve(listener));

    // The site has only the public key, the service's URL and its token.
    let site = ClientBuilder::new(keys.publisher, format!("{url}/sets/leaks"), &url).token(TOKEN);
    let site = site.cache(home.path().join("cache")).build_async()?;
    for password in ["password123", "hunter2"] {
        println!("{password} has leaked: {}", site.contains(password).await?);
    }

    // The site would notice an update within a minute. Here it is told to look now.
    leaks.update()?.add(["hunter2"].iter())?.commit()?;
    site.refresh().await?;
    println!("after an update, hunter2 has leaked: {}", site.contains("hunter2").await?);

    // A refusal is an error, so it cannot be taken for a password that is safe.
    let refused = site.contains("9 quiet herons").await.expect_err("the quota is spent");
    assert!(matches!(refused.kind(), ErrorKind::Refused(Refusal::OverQuota(_))));
    println!("{refused}");
    Ok(())
}
