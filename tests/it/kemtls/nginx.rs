//! The guide's deployments: nginx in front of three replicas, and nginx as the service.

use std::net::TcpStream;
use std::time::{Duration, Instant};

use super::pki::{Pki, client};
use super::{CLIENT, keys};
use crate::common::Dir;
use crate::common::daemon::{Daemon, free_port, poll};

const GUIDE: &str = include_str!("../../../docs/kemtls-service.md");

fn block(number: usize) -> &'static str {
    GUIDE.split("```nginx").nth(number).unwrap().split("```").next().unwrap()
}

/// `$TACITA_NGINX` is where conda-forge's package is installed.
fn nginx(dir: &Dir, configuration: &str) -> Daemon {
    let home = std::env::var("TACITA_NGINX").unwrap();
    let module = format!("load_module {home}/lib/nginx/modules/ngx_stream_module.so;");
    let common =
        "user root; daemon off; master_process off; pid nginx.pid; error_log stderr; events {}";
    dir.write("nginx.conf", format!("{module} {common} {configuration}"));
    dir.spawn(
        dir.command(&format!("{home}/sbin/nginx"))
            .args(["-e", "stderr", "-c", "nginx.conf", "-p"])
            .arg(dir.path("")),
    )
}

/// The guide's balancer, over these ports.
fn balancer(ports: [u16; 3], front: u16) -> String {
    let replace = |text: String, (number, port)| {
        text.replace(&format!("10.0.0.{number}:7800"), &format!("127.0.0.1:{port}"))
    };
    (11..)
        .zip(ports)
        .fold(block(1).replace("listen 7800", &format!("listen 127.0.0.1:{front}")), replace)
}

#[test]
#[ignore = "needs nginx"]
fn returning_clients_match_behind_round_robin_across_periods_and_restarts() {
    let (dir, [front, link, ports @ ..]) = (keys(), [(); 5].map(|()| free_port()));
    let start = |index: usize| {
        let role = if index == 0 { "--share-keys" } else { "--keys-from" };
        let flags = "--key server --clients client.pub --echo --accept-proxy-protocol --period 6s";
        let arguments = format!("kemtls serve --listen {} {flags} {role} {link}", ports[index]);
        dir.spawn(dir.command(crate::common::TACITA).args(arguments.split(' ')))
    };
    let (mut replicas, _nginx) = ([0, 1, 2].map(start), nginx(&dir, &balancer(ports, front)));
    for replica in &replicas {
        replica.wait_for("listening on ");
    }
    assert!(poll(|| TcpStream::connect(("127.0.0.1", front)).ok()).is_some());
    let visit = |client: usize| {
        let output = dir.tacita(&format!(
            "kemtls connect {front} {CLIENT} --state state{client} --json < line"
        ));
        output.assert_prints("hello\n");
        output.stderr.contains("matching")
    };
    assert!(!(0..10).any(visit));

    // Clients go on while each replica is down and comes back. That takes more than two periods.
    let (mut count, mut matched) = (0, 0);
    for (index, replica) in replicas.iter_mut().enumerate() {
        replica.signal("TERM");
        replica.child.wait().unwrap();
        *replica = start(index);
        let since = Instant::now();
        while since.elapsed() < Duration::from_millis(4500)
            || !replica.log().contains("matching handshake")
        {
            assert!(since.elapsed() < Duration::from_mins(1), "{}", replica.log());
            (count, matched) = (count + 1, matched + usize::from(visit(count % 10)));
        }
    }
    eprintln!("{matched} of {count} matched");
    assert!(100 * matched >= 99 * count);
}

#[test]
#[ignore = "needs nginx"]
fn the_service_learns_the_address_that_the_balancer_saw_and_the_identity_that_was_verified() {
    let (dir, [front, port]) = (keys(), [(); 2].map(|()| free_port()));
    let pki = Pki::new(&dir, "ca");
    pki.enrol("hub", "hub");
    pki.enrol("sensor", "sensor");
    let flags = "--key hub --cert hub.cert --client-ca ca --accept-proxy-protocol --proxy-protocol --forward ./app.sock";
    let server = dir.daemon(&format!("kemtls serve --listen {port} {flags}"));
    let service = block(2)
        .replace("/run/app.sock", &dir.path("app.sock").to_string_lossy())
        .replace("\\n\"", " $proxy_protocol_server_port $proxy_protocol_tlv_0xe1 $proxy_protocol_tlv_0xe2 $proxy_protocol_tlv_ssl_verify\"");
    let paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|name| format!("{name}_temp_path .;"))
        .concat();
    let nginx = nginx(
        &dir,
        &format!("{} http {{ access_log off; {paths} {service} }}", balancer([port; 3], front)),
    );
    assert!(poll(|| TcpStream::connect(("127.0.0.1", front)).ok()).is_some(), "{}", nginx.log());

    dir.write("request", "GET / HTTP/1.0\r\n\r\n");
    let output = dir.tacita(&format!("kemtls connect {front} {} < request", client("sensor")));
    let fingerprint = server.wait_for("handshake, client ").replace(", subject CN=sensor", "");
    let expected =
        format!("\r\n\r\n127.0.0.1 sensor {fingerprint} {front} CN=sensor dns:sensor.example 0");
    assert!(output.stdout.ends_with(&expected), "{output:?} {}", nginx.log());
}
