//! Small lookups: a row beside valar-ypir's, the VOPRF with a resident client, and a large set with no download.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;
use std::{env, fs, thread};

use serde_json::Value;
use tacita_core::Prg;
use tacita_pir::{Block, Draft, Query, Request, Shape, Table};
use tacita_set::ClientBuilder;
use tacita_set::keys::PublisherKey;

use crate::cost::Cost;
use crate::report::{figure, table, time};
use crate::runner::{Runner, stdout};
use crate::set::{self, LISTED, tacita};

const ROUNDS: usize = 3;
const TRIES: usize = 5;
/// The server's CPU time is known only to 10 ms.
const LOOKUPS: usize = 10_000;

/// A server, which is killed when this is dropped.
pub(crate) struct Serving {
    server: Child,
    pub(crate) address: String,
}

pub(crate) fn run(runner: &mut Runner) {
    set::prepare(runner, &[LISTED], &[]);
    let mut round = || {
        (
            runner.x(),
            runner.job("resident ovuf 200"),
            runner.job(&format!("resident voprf {LOOKUPS}")),
        )
    };
    let (x, ovuf, voprf) = (0..ROUNDS).map(|_| round()).last().unwrap();
    println!("X = {}", time(x));
    let head = "One item, resident client | CPU of both sides | In X | Elapsed | Bytes";
    table(head, [("`ovuf`", ovuf), ("`voprf`", voprf)], |(name, cost)| {
        [name.into(), time(cost.cpu), figure(cost.cpu / x), time(cost.elapsed), figure(cost.bytes)]
    });

    runner.enter();
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let mut rows = one_row_of_512_mebibytes();
    match env::var_os("TACITA_BENCH_YPIR") {
        Some(program) => rows.extend(ypir(&mut Command::new(program))),
        None => eprintln!("skipped: valar-ypir, since TACITA_BENCH_YPIR does not name its program"),
    }
    table("One row of 512 MiB, one thread | Elapsed | Bytes", rows, |(work, cost)| {
        [work.into(), time(cost.elapsed), figure(cost.bytes)]
    });
}

/// Each lookup, once the set is downloaded.
pub(crate) fn resident(function: &str, lookups: usize) -> Cost {
    _ = (fs::remove_dir_all("set"), fs::remove_dir_all("cache"));
    stdout(&mut tacita(&format!(
        "set publish --key key --out set --no-tables --function {function} listed-{LISTED}"
    )));
    let serving = Serving::start("");
    let client =
        ClientBuilder::new(PublisherKey::read("key.pub").unwrap(), "set", &serving.address);
    let client = client.cache("cache").build().unwrap();
    let look_up = |number: usize| {
        let answers = client.lookup([format!("item-{}", 7 * number)]).unwrap();
        assert_eq!(answers.matches().count(), usize::from(7 * number < LISTED));
        answers.traffic()
    };
    look_up(0);
    let before = serving.cpu();
    let cost = Cost::of(1, || (0..lookups).map(look_up).sum());
    Cost { cpu: cost.cpu + serving.cpu() - before, ..cost }.per(lookups)
}

/// From the set that was published last. Bytes are counted on the sockets, in both directions.
pub(crate) fn at_scale(runner: &Runner) -> Vec<(&'static str, Cost)> {
    runner.enter();
    let began = Instant::now();
    let serving = Serving::start("--set set");
    let start = Cost {
        cpu: serving.cpu(),
        elapsed: began.elapsed().as_secs_f64() * 1e6,
        ..Cost::default()
    };
    let (address, bytes) = relay(&serving.address);
    _ = fs::remove_dir_all("cache");
    let look_up = |item: &str| {
        fs::write("asked-one", item).unwrap();
        let (before, began) = ([serving.cpu(), set::finished_children().cpu], Instant::now());
        let found = stdout(&mut tacita(&format!(
            "set query --public-key key.pub --cache cache --server {address} --set http://{address}/sets/set asked-one"
        )));
        assert_eq!(found.trim(), item);
        let (elapsed, cpu) =
            (began.elapsed().as_secs_f64() * 1e6, serving.cpu() + set::finished_children().cpu);
        Cost {
            cpu: cpu - before[0] - before[1],
            elapsed,
            bytes: bytes.swap(0, Relaxed) as f64,
            ..Cost::default()
        }
    };
    let [first, second] = ["item-7", "item-8"].map(look_up);
    vec![
        (
            "A server's start, and its memory after the next two",
            start.with_peak_of(serving.server.id()),
        ),
        ("One item with no download, from an empty cache", first),
        ("A second one", second),
    ]
}

fn one_row_of_512_mebibytes() -> Vec<(&'static str, Cost)> {
    let (shape, prg) = (Shape::new(14, 8).unwrap(), &mut Prg::new(&[0; 32]));
    let rows: Vec<_> = (0..shape.rows()).map(|_| prg.bytes::<32768>().to_vec()).collect();
    let (mut blocks, mut published) = (Vec::new(), None);
    let prepare = Cost::of(1, || {
        let mut draft = Draft::new(shape);
        blocks = Block::all(shape, &rows).unwrap();
        blocks.iter().try_for_each(|block| draft.add(block)).unwrap();
        published.insert(draft.finish().unwrap()).1.len()
    });
    let (id, file) = published.unwrap();
    let table = Table::from_bytes(shape, &id, &file).unwrap();
    let ask = || Query::new(&table, &[77], &mut Prg::new(&[1; 32])).unwrap();
    let (message, mut answer) = (ask().1, Vec::new());
    let server = Cost::of(TRIES, || {
        answer = Request::from_bytes(shape, &id, &message).unwrap().answer(&blocks).unwrap();
        message.len() + answer.len()
    });
    let client = Cost::of(TRIES, || {
        assert_eq!(*ask().0.finish(&answer).unwrap()[0], rows[77]);
        0
    });
    vec![
        ("Ours: preparing, and the table", prepare),
        ("Ours: the server", server),
        ("Ours: the client, with its check", client),
    ]
}

fn ypir(program: &mut Command) -> [(&'static str, Cost); 3] {
    program.env("RAYON_NUM_THREADS", "1").args([
        "16384",
        "262144",
        "1",
        &TRIES.to_string(),
        "--is-simplepir",
    ]);
    let output = stdout(program);
    let json: Value = serde_json::from_str(&output[output.find('{').unwrap()..]).unwrap();
    let (offline, online) = (&json["offline"], &json["online"]);
    let number = |value: &Value| value.as_f64().unwrap();
    let best =
        online["allServerTimesMs"].as_array().unwrap().iter().map(number).fold(f64::MAX, f64::min);
    let cost =
        |milliseconds: f64, bytes| Cost { elapsed: milliseconds * 1e3, bytes, ..Cost::default() };
    [
        ("valar-ypir: preparing", cost(number(&offline["serverTimeMs"]), 0.0)),
        (
            "valar-ypir: the server",
            cost(best, number(&online["uploadBytes"]) + number(&online["downloadBytes"])),
        ),
        (
            "valar-ypir: the client, with no check",
            cost(
                number(&online["clientQueryGenTimeMs"]) + number(&online["clientDecodeTimeMs"]),
                0.0,
            ),
        ),
    ]
}

/// Passes connections on to a server, and counts their bytes. Returns its own address.
fn relay(server: &str) -> (String, Arc<AtomicUsize>) {
    let (listener, bytes) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<AtomicUsize>::default());
    let (address, server, counted) =
        (listener.local_addr().unwrap(), server.to_owned(), Arc::clone(&bytes));
    thread::spawn(move || {
        for near in listener.incoming().map(Result::unwrap) {
            let far = TcpStream::connect(&server).unwrap();
            for (from, to) in [(&near, &far), (&far, &near)] {
                let ([mut from, mut to], counted) =
                    ([from, to].map(|s| s.try_clone().unwrap()), Arc::clone(&counted));
                thread::spawn(move || {
                    let mut buffer = vec![0; 1 << 16];
                    to.set_nodelay(true)?;
                    while let Ok(len @ 1..) = from.read(&mut buffer) {
                        counted.fetch_add(len, Relaxed);
                        to.write_all(&buffer[..len])?;
                    }
                    to.shutdown(Shutdown::Write)
                });
            }
        }
    });
    (address.to_string(), bytes)
}

impl Serving {
    pub(crate) fn start(flags: &str) -> Self {
        let mut server = tacita(format!("set serve --key key --listen 0 {flags}").trim());
        let mut server = server.stderr(Stdio::piped()).spawn().unwrap();
        let (mut log, mut line) = (BufReader::new(server.stderr.take().unwrap()), String::new());
        log.read_line(&mut line).unwrap();
        thread::spawn(move || io::copy(&mut log, &mut io::sink()));
        Self { server, address: line.strip_prefix("listening on ").unwrap().trim().into() }
    }

    /// Its microseconds so far, from Linux's count of hundredths of a second.
    fn cpu(&self) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/stat", self.server.id())).unwrap();
        status.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap() * 1e4).sum()
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).unwrap();
    }
}
