//! What a query must not show: passwords in URLs.

use super::Service;
use super::web_server::WebServer;

#[test]
fn no_error_shows_a_password_in_a_url() {
    let service = Service::of("a\n");
    service.tacita("set keygen --out stranger").assert_prints("");
    let servers = ["set", "none"].map(|name| WebServer::start(service.path(name)));
    let [web, empty] = servers.each_ref().map(|web| web.address);
    for flags in [
        format!("--set http://me:hunter2@{empty}/set"),
        format!("--set http://hunter2@{empty}/set?token=hunter2"),
        format!("--set http://me:hunter2@{web}/set --public-key stranger.pub"),
        format!("--set http://me:a@hunter2@{web}/other"),
        format!("--set ftp://me:hunter2/?x@{web}/set"),
        format!("--set me:hunter2@{web}/set"),
        format!("--server tls://me:hunter2@{web}"),
        format!("--server http://{web}/?token=hunter2"),
    ] {
        let output = service.query("a\n", &flags);
        assert!(output.code == 2 && !output.stderr.contains("hunter2"), "{flags}: {output:?}");
    }
}
