//! `tacita set serve` as a service: what one lookup costs, a crowd of clients, and a siege.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use base64ct::{Base64UrlUnpadded, Encoding};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tacita_core::Prg;
use tacita_set::keys::{KeyRing, PublisherKey};
use tacita_set::{AsyncClient, ClientBuilder, Protocol};
use tokio::runtime::Runtime;
use tokio::task::JoinSet;

use crate::cost::Cost;
use crate::report::{figure, table, time};
use crate::runner::Runner;
use crate::set::{self, ASKED, LISTED, tacita};

const CLIENTS: usize = 100;
const DURATION: Duration = Duration::from_secs(20);
const STALLED: usize = 64;
const SILENT: usize = 5000;
/// So many runs of a query give its best cost, or its median time.
const TRIES: usize = 41;

/// A server with a token for each client, which is killed when this is dropped.
struct Service {
    server: Child,
    address: String,
}

pub(crate) fn run(runner: &mut Runner) {
    set::prepare(runner, &[LISTED], &[1, ASKED]);
    runner.job(&set::publish_job(LISTED, 1));
    println!("X = {}", time(runner.x()));
    commands(runner);

    runner.enter();
    let runtime = Runtime::new().unwrap();
    crowd(&runtime);
    siege(&runtime);
}

/// Whole commands on one thread, alternately with any earlier binary.
fn commands(runner: &mut Runner) {
    let earlier = env::var_os("TACITA_BENCH_EARLIER");
    let mut round = || {
        [1, ASKED].map(|items| {
            let job = set::query_job("vole", items, 1);
            (items, runner.job(&job), earlier.as_ref().map(|binary| runner.job_with(&job, binary)))
        })
    };
    let rows = (0..TRIES).map(|_| round()).last().unwrap();
    let head = "Items | CPU of both commands | Bytes | The earlier binary's CPU | Ratio";
    table(head, rows, |(items, ours, earlier)| {
        let (theirs, ratio) = earlier
            .map(|theirs| (time(theirs.cpu), format!("{:.3}", ours.cpu / theirs.cpu)))
            .unzip();
        [
            items.to_string(),
            time(ours.cpu),
            figure(ours.bytes),
            theirs.unwrap_or_default(),
            ratio.unwrap_or_default(),
        ]
    });
}

/// Each client asks about one item after another, on the same cores as the server.
fn crowd(runtime: &Runtime) {
    let rows = [1, CLIENTS].map(|clients| {
        let service = Service::start();
        let clients: Vec<_> = (0..clients).map(|number| service.client(number, true)).collect();
        runtime.block_on(look_up(&clients[0]));
        let (count, start, cpu) = (clients.len(), Instant::now(), cpu_time::ProcessTime::now());
        let mut times = runtime.block_on(async {
            let tasks = clients.into_iter().map(|client| async move {
                let mut times = Vec::new();
                while start.elapsed() < DURATION {
                    times.push(look_up(&client).await);
                }
                times
            });
            tasks.collect::<JoinSet<_>>().join_all().await.concat()
        });
        let lookups = times.len() as f64;
        [
            count.to_string(),
            figure(lookups / start.elapsed().as_secs_f64()),
            time(percentile(&mut times, 50)),
            time(percentile(&mut times, 99)),
            time(service.cpu() / lookups),
            time(cpu.elapsed().as_secs_f64() * 1e6 / lookups),
            service.peak(),
        ]
    });
    let head = "Clients | Lookups a second | Median | 99th percentile | Server's CPU | Client's CPU | Server's peak memory";
    table(head, rows, |row| row);
}

/// The victim has another token and the same address, and connects anew for each lookup.
fn siege(runtime: &Runtime) {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, most.min(1 << 16), most).unwrap();
    let service = Service::start();
    let client = service.client(0, false);
    let measure = || {
        let mut times: Vec<_> = (0..TRIES).map(|_| runtime.block_on(look_up(&client))).collect();
        (percentile(&mut times, 50), percentile(&mut times, 100), service.peak())
    };
    runtime.block_on(look_up(&client));
    let calm = measure();
    let _stalled = service.stall(1);
    let _silent: Vec<_> =
        (0..SILENT).map(|_| TcpStream::connect(&service.address).unwrap()).collect();
    let rows = [
        ("Nothing".into(), calm.clone()),
        (format!("{STALLED} stalled sessions and {SILENT} silent sockets"), measure()),
    ];
    table(
        "Beside | Median | Slowest | Median / usual | Server's peak memory",
        rows,
        |(beside, (median, slowest, peak))| {
            [beside, time(median), time(slowest), figure(median / calm.0), peak]
        },
    );
}

impl Service {
    fn start() -> Self {
        let tokens: Vec<_> = (0..CLIENTS).map(|number| token(number) + " 1000000000\n").collect();
        fs::write("tokens", tokens.concat()).unwrap();
        let mut server = tacita("set serve --key key --listen 0 --tokens tokens")
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut log, mut line) = (BufReader::new(server.stderr.take().unwrap()), String::new());
        log.read_line(&mut line).unwrap();
        thread::spawn(move || io::copy(&mut log, &mut io::sink()));
        Self { server, address: line.trim().strip_prefix("listening on ").unwrap().into() }
    }

    fn client(&self, number: usize, keeps_connections: bool) -> AsyncClient {
        let port = self.address.rsplit(':').next().unwrap();
        let client = ClientBuilder::new(PublisherKey::read("key.pub").unwrap(), "set", port)
            .token(token(number));
        client.cache("cache").keep_connections(keeps_connections).build_async().unwrap()
    }

    /// Asks for sessions of the largest size, and then says no more.
    fn stall(&self, number: usize) -> Vec<TcpStream> {
        let (keys, rng) = (KeyRing::read("key").unwrap(), &mut Prg::new(&[0; 32]));
        let (_, request) =
            ovuf::Client::start(keys.keys()[0].public_key(), Protocol::Vole, &vec![""; 4096], rng)
                .unwrap();
        let head = format!(
            "GET /v1/session?request={}&planned=4096 HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {}\r\n\
             Connection: upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
             Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n",
            Base64UrlUnpadded::encode_string(&request),
            token(number)
        );
        let open = |_| {
            let mut stream = TcpStream::connect(&self.address).unwrap();
            stream.write_all(head.as_bytes()).map(|()| stream).unwrap()
        };
        let streams: Vec<_> = (0..STALLED).map(open).collect();
        assert!(BufReader::new(&streams[0]).lines().next().unwrap().unwrap().contains("101"));
        streams
    }

    /// In microseconds. Linux counts it in hundredths of a second.
    fn cpu(&self) -> f64 {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.server.id())).unwrap();
        stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap() * 1e4).sum()
    }

    fn peak(&self) -> String {
        figure(Cost::default().with_peak_of(self.server.id()).peak_megabytes) + " MB"
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).unwrap();
    }
}

/// Returns its microseconds.
async fn look_up(client: &AsyncClient) -> f64 {
    let start = Instant::now();
    assert!(client.contains("item-7").await.unwrap());
    start.elapsed().as_secs_f64() * 1e6
}

fn token(number: usize) -> String {
    format!("{number:016}")
}

fn percentile(times: &mut [f64], percent: usize) -> f64 {
    times.sort_by(f64::total_cmp);
    times[(times.len() * percent).div_ceil(100) - 1]
}
