//! A deployment: nginx serves the set, and balances two replicas.

use std::net::{TcpListener, TcpStream};

use super::{Service, numbers};
use crate::common::daemon::poll;

#[test]
#[ignore = "needs nginx and its stream module"]
fn a_query_runs_through_nginx() {
    let service = Service::of(&numbers(4000..20_000));
    service.certify();
    let start =
        || service.daemon("set serve --key key --listen 0 --tls-cert cert.pem --tls-key cert.key");
    let (first, second) = (start(), start());
    let free = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [http, https, stream] = free.map(|listener| listener.local_addr().unwrap().port());
    let configuration = format!(
        "load_module /usr/lib/nginx/modules/ngx_stream_module.so;
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
            server {{
                listen 127.0.0.1:{http}; listen 127.0.0.1:{https} ssl;
                ssl_certificate cert.pem; ssl_certificate_key cert.key;
                access_log off; gzip on; gzip_types *;
                location /set/ {{ root .; }}
            }}
        }}
        stream {{
            upstream replicas {{ server {}; server {}; }}
            server {{ listen 127.0.0.1:{stream}; proxy_pass replicas; }}
        }}",
        first.address, second.address
    );
    service.write("nginx.conf", configuration);
    let mut nginx = service.command("/usr/sbin/nginx");
    let nginx =
        service.spawn(nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(service.path("")));
    assert!(poll(|| TcpStream::connect(("127.0.0.1", http)).ok()).is_some(), "{}", nginx.log());

    let server = format!("--server tls://localhost:{stream} --ca cert.pem");
    let [plain, secure] = [("http", http), ("https", https)]
        .map(|(scheme, port)| format!("{server} --set {scheme}://localhost:{port}/set"));
    service.query(numbers(0..4200), &secure).assert_prints(&numbers(4000..4200));
    for replica in [&first, &second] {
        replica.wait_for("answered");
    }

    drop(first);
    service.update("1\n", "4000\n", "").assert_prints("");
    for flags in [secure, format!("{plain} --fetch-buckets"), plain] {
        service.query("1\n2\n4000\n4001\n", &flags).assert_prints("1\n4001\n");
    }
    let untrusted = format!("--set https://localhost:{https}/set");
    service.query("1\n", &untrusted).assert_fails_with("UnknownIssuer");
}
