//! The guide's deployment: nginx, in front of two replicas that share Valkey.

use std::net::TcpStream;
use std::sync::Mutex;
use std::thread;

use super::by_hand::{bearer, get, metric, relay};
use super::retrieval::labelled;
use super::{Service, TOKEN, free_port, numbers};
use crate::common::daemon::{Daemon, poll};

const GUIDE: &str = include_str!("../../../docs/set-service.md");

struct Deployment {
    replicas: [Daemon; 2],
    /// Where nginx listens without TLS.
    address: String,
    /// The service's URL, with TLS.
    url: String,
    _others: [Daemon; 2],
    service: Service,
}

impl Deployment {
    /// The file `token` has the first token.
    fn start(items: &str, tokens: &str) -> Self {
        let service = Service::of(items);
        service.certify();
        service.write("tokens", tokens);
        service.write("token", TOKEN);
        let valkey = service.valkey(free_port(), "");
        let flags = format!(
            "--set set --tokens tokens --quotas redis://{} --trusted-proxy 127.0.0.1 --admin 0",
            valkey.address
        );
        let replicas = [(); 2].map(|()| service.serve(&flags));

        let [plain, secure] = [(); 2].map(|()| free_port());
        let site = [
            ("10.0.0.11:7700", &*replicas[0].address),
            ("10.0.0.12:7700", &replicas[1].address),
            (
                "listen 443 ssl;",
                &format!("listen 127.0.0.1:{secure} ssl; listen 127.0.0.1:{plain};"),
            ),
            ("/etc/tls/example.com", "cert"),
        ]
        .into_iter()
        .fold(
            GUIDE.split("```nginx").nth(1).unwrap().split("```").next().unwrap().to_owned(),
            |site, (old, new)| {
                assert!(site.contains(old));
                site.replace(old, new)
            },
        );
        let configuration = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
                access_log off; gzip on; gzip_types *;
                {}
            }}",
            site.replace("location /leaks/", &format!("location /set/ {{ root .; }} location /plain/ {{ return 302 http://127.0.0.1:{plain}/set/manifest; }} location /leaks/"))
        );
        service.write("nginx.conf", configuration);
        let mut nginx = service.command("/usr/sbin/nginx");
        let nginx = service
            .spawn(nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(service.path("")));
        let address = format!("127.0.0.1:{plain}");
        assert!(poll(|| TcpStream::connect(&address).ok()).is_some(), "{}", nginx.log());
        Self {
            replicas,
            address,
            url: format!("https://localhost:{secure}/leaks"),
            _others: [nginx, valkey],
            service,
        }
    }

    /// The flags of a query that has all from nginx.
    fn flags(&self) -> String {
        format!("--server {0} --set {0}/sets/set --ca cert.pem --token-file token", self.url)
    }

    fn answered(&self) -> [u64; 2] {
        self.replicas.each_ref().map(|replica| metric(&replica.admin(), "items_total").unwrap())
    }
}

#[test]
#[ignore = "needs nginx and valkey-server"]
fn a_query_is_spread_over_the_replicas_until_its_token_is_deleted() {
    let site = Deployment::start(&numbers(4000..20_000), &format!("{TOKEN} 9999\nx{TOKEN} 1"));
    let service = &site.service;
    service.query(numbers(0..4200), &site.flags()).assert_prints(&numbers(4000..4200));
    poll(|| matches!(site.answered(), [4096, 104] | [104, 4096]).then_some(())).unwrap();

    // Any static host will do for the files.
    service.update("1\n", "4000\n", "").assert_prints("");
    let hosted = site.flags().replace("/leaks/sets/set", "/set");
    for flags in [site.flags(), hosted] {
        service.query("1\n2\n4000\n4001\n", &flags).assert_prints("1\n4001\n");
    }
    service
        .query("1\n", &site.flags().replace("--ca cert.pem", ""))
        .assert_fails_with("UnknownIssuer");

    service
        .query("1\n", &site.flags().replace("/leaks/sets", "/plain"))
        .assert_fails_with("redirects to plain HTTP");

    service.write("tokens", format!("x{TOKEN} 1"));
    for _ in 0..2 {
        let headers = format!("{}X-Forwarded-For: 192.0.2.1\r\n", bearer(TOKEN));
        assert_eq!(get(&site.address, "/leaks/v1/session", &headers).status, 401);
    }
    service.query("1\n", &site.flags()).assert_fails_with("does not know this token");
    for replica in &site.replicas {
        replica.wait_for("127.0.0.1: no answer: it does not know this token");
    }
}

#[test]
#[ignore = "needs nginx and valkey-server"]
fn replicas_take_up_a_new_table_and_a_full_batch_of_rows_passes_the_proxy() {
    let site = Deployment::start("a\n", &format!("{TOKEN} 18"));
    let flags = "--function voprf --new-key --labels --label-length 128";
    site.service.publish(labelled(2000), flags).assert_prints("");
    let query =
        |items| site.service.query(numbers(items), &format!("{} --fetch private", site.flags()));
    query(0..17).assert_prints(&labelled(17));
    query(0..2).assert_fails_with("1 of 18 left");
    query(0..1).assert_prints(&labelled(1));
    let rows = || {
        site.replicas
            .iter()
            .map(|replica| metric(&replica.admin(), "rows_total").unwrap())
            .sum::<u64>()
    };
    poll(|| (rows() == 18).then_some(())).unwrap();
}

#[test]
#[ignore = "needs nginx and valkey-server"]
fn a_quota_of_three_gives_three_answers_one_by_one_and_in_a_race() {
    let site = Deployment::start("a\n", &format!("{TOKEN} 3\nx{TOKEN} 3\ny{TOKEN} 3"));
    let (service, command) =
        (&site.service, format!("set query listed --public-key key.pub {} --json", site.flags()));
    let query =
        || service.tacita(&command).json()["error"].as_str().unwrap_or("answered").to_owned();
    let expected = [["answered"; 3], ["over_quota"; 3], ["over_quota"; 3]].concat();
    assert_eq!([(); 9].map(|()| query()), *expected);

    service.write("token", format!("x{TOKEN}"));
    let mut raced = thread::scope(|scope| {
        [(); 9].map(|()| scope.spawn(query)).map(|query| query.join().unwrap())
    });
    raced.sort();
    assert_eq!(raced, *expected);

    // Here all have surely been let in, four by each replica, before any is charged.
    let headers = bearer(&format!("y{TOKEN}"));
    let sessions = [0, 1, 0, 1, 0, 1, 0, 1]
        .map(|replica| service.session(&site.replicas[replica].address, &headers));
    let threads = sessions.map(|mut session| thread::spawn(move || session.finish()));
    assert_eq!(threads.into_iter().filter_map(|thread| thread.join().unwrap().ok()).count(), 3);
    poll(|| (site.answered().iter().sum::<u64>() == 9).then_some(())).unwrap();
}

#[test]
#[ignore = "needs nginx and valkey-server"]
fn a_replica_that_is_killed_in_mid_query_costs_a_retry_and_no_quota() {
    let Deployment { replicas, address, service, _others, .. } =
        Deployment::start("a\n", &format!("{TOKEN} 1"));
    let living = std::sync::Arc::new(Mutex::new(Vec::from(replicas)));
    let shared = living.clone();
    let relay = relay(&address, move |number, _| {
        let mut living = shared.lock().unwrap();
        if number == 1 && living.len() == 2 {
            living.retain(|replica| metric(&replica.admin(), "sessions_open") == Some(0));
        }
        true
    });
    let flags = format!("--server http://{relay}/leaks --token-file token");
    service.query("a\n", &flags).assert_prints("a\n");
    // The relay's thread never ends, and so would never drop it.
    let [survivor]: [Daemon; 1] =
        std::mem::take(&mut *living.lock().unwrap()).try_into().ok().unwrap();
    survivor.wait_for("answered 1 item");
}
