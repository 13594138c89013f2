//! `tacita set` beside openmined.psi. Ours are whole commands, with their files and sockets.

use std::env;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::ops::Range;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use serde_json::Value;

use crate::cost::Cost;
use crate::report::{Report, Target, figure, table, time};
use crate::retrieval;
use crate::runner::{BINARY, Runner, stdout};

pub(crate) const LISTED: usize = 1 << 16;
pub(crate) const ASKED: usize = 1024;
/// A query is short, so ours and the peer's each get several tries in a round.
const TRIES: usize = 8;

pub(crate) fn section(runner: &mut Runner, report: &mut Report) {
    prepare(runner, &[LISTED, 10 * LISTED], &[1, ASKED]);
    let publish = |threads, flags| format!("{} --no-tables{flags}", publish_job(LISTED, threads));
    let best_query = |runner: &mut Runner, protocol, items, threads| {
        (0..TRIES).map(|_| runner.job(&query_job(protocol, items, threads))).last().unwrap()
    };
    let [to_publish, to_query] = [(0, LISTED), (ASKED, ASKED)]
        .map(|(asked, count)| Some(("openmined.psi", openmined(runner, LISTED, asked).per(count))));

    // A smaller set would get no table. Queries use the set that was published last.
    let with_table = runner.job(&publish_job(10 * LISTED, 1)).per(10 * LISTED);
    let [one, two] = [1, 2].map(|threads| runner.job(&publish(threads, "")));
    report.add("Publish, each item", one.per(LISTED), to_publish, Some(Target::Faster(12.0)));
    report.add(
        "Publish with a table, each item",
        with_table,
        to_publish,
        Some(Target::Faster(10.0)),
    );
    report.threads.push((format!("Publish {LISTED} items"), [one, two], 1.75));

    let [one, two] = [1, 2].map(|threads| best_query(runner, "vole", ASKED, threads));
    report.add(
        "Query under `vole`, each item",
        one.per(ASKED),
        to_query,
        Some(Target::Faster(1.5)),
    );
    report.threads.push((format!("Query {ASKED} items"), [one, two], 1.75));
    let alone = best_query(runner, "vole", 1, 1);
    report.add("Query under `vole`, one item alone", alone, None, Some(Target::Within(700.0)));

    runner.job(&publish(2, " --function voprf"));
    let voprf = best_query(runner, "voprf", ASKED, 1).per(ASKED);
    report.add("Query under `voprf`, each item", voprf, to_query, Some(Target::Faster(2.0)));
}

pub(crate) fn at_scale(runner: &mut Runner, listed: usize) {
    let threads = rayon::current_num_threads();
    prepare(runner, &[listed], &[ASKED]);
    let [publish, query] = [publish_job(listed, threads), query_job("vole", ASKED, threads)];
    let rows = [
        ("Publish, with its table", &publish),
        ("A first query, which checks the whole set", &query),
        ("A later one", &query),
    ];
    let rows = rows.map(|(work, job)| {
        runner.forget();
        (work, runner.job(job))
    });
    let rows = rows.into_iter().chain(retrieval::at_scale(runner));
    let head = format!("{listed} items, {threads} threads | Elapsed | CPU | Peak memory | Bytes");
    table(&head, rows, |(work, Cost { cpu, elapsed, peak_megabytes, bytes })| {
        [work.into(), time(elapsed), time(cpu), figure(peak_megabytes) + " MB", figure(bytes)]
    });
}

pub(crate) fn publish(items: usize, threads: usize, flags: &[&str]) -> Cost {
    _ = fs::remove_dir_all("set");
    _ = fs::remove_dir_all("cache");
    let start = Instant::now();
    stdout(
        tacita(&format!("set publish --key key --out set listed-{items} --threads {threads}"))
            .args(flags),
    );
    let files = fs::read_dir("set").unwrap().map(|file| file.unwrap().metadata().unwrap().len());
    let elapsed = start.elapsed().as_secs_f64() * 1e6;
    Cost { elapsed, bytes: files.sum::<u64>() as f64, ..finished_children() }
}

/// The CPU time and the memory are those of both sides together. The time elapses at the client.
pub(crate) fn query(protocol: &str, items: usize, threads: usize) -> Cost {
    // The VOPRF has only one protocol.
    let choice =
        if protocol == "voprf" { String::new() } else { format!(" --protocol {protocol}") };
    let both = format!("--threads {threads}{choice}");
    let mut server = tacita(&format!("set serve --key key --listen 0 {both}"));
    let mut server = server.stderr(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(server.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let address = line.strip_prefix("listening on ").unwrap();

    let start = Instant::now();
    let output = stdout(&mut tacita(&format!(
        "set query --public-key key.pub --set set --cache cache --server {address} --json asked-{items} {both}"
    )));
    let elapsed = start.elapsed().as_secs_f64() * 1e6;
    let Cost { peak_megabytes, .. } = finished_children().with_peak_of(server.id());
    server.kill().and_then(|()| server.wait()).unwrap();

    let json: Value = serde_json::from_str(&output).unwrap();
    assert_eq!(json["matches"].as_array().unwrap().len(), items.div_ceil(2));
    Cost { elapsed, peak_megabytes, bytes: json["bytes"].as_f64().unwrap(), ..finished_children() }
}

pub(crate) fn publish_job(items: usize, threads: usize) -> String {
    format!("publish {items} {threads}")
}

pub(crate) fn query_job(protocol: &str, items: usize, threads: usize) -> String {
    format!("query {protocol} {items} {threads}")
}

/// Its cost to publish, or if `asked` is not zero, to query.
fn openmined(runner: &mut Runner, listed: usize, asked: usize) -> Cost {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/targets/openmined.py");
    let numbers = [listed, asked, TRIES].map(|number| number.to_string());
    runner.run(Command::new("python3").arg(script).args(numbers), Cost::parse)
}

/// Keys, lists of items, and queries that are half in the first list.
pub(crate) fn prepare(runner: &Runner, listed: &[usize], asked: &[usize]) {
    let write = |path: &Path, mut numbers: Range<usize>| {
        let mut file = BufWriter::new(File::create(path).unwrap());
        numbers.try_for_each(|number| writeln!(file, "item-{number}")).unwrap();
    };
    for &len in listed {
        runner.prepare(&format!("listed-{len}"), |path| write(path, 0..len));
    }
    for &len in asked {
        let numbers = listed[0] - len.div_ceil(2)..listed[0] + len / 2;
        runner.prepare(&format!("asked-{len}"), |path| write(path, numbers));
    }
    runner.prepare("key", |path| _ = stdout(tacita("set keygen --out").arg(path)));
}

/// The arguments are split at spaces.
pub(crate) fn tacita(arguments: &str) -> Command {
    let mut command =
        Command::new(env::var_os(BINARY).unwrap_or(env!("CARGO_BIN_EXE_tacita").into()));
    command.args(arguments.split(' ')).env("no_proxy", "*");
    command.env("XDG_STATE_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/state"));
    command
}

pub(crate) fn finished_children() -> Cost {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
    let cpu = (usage.user_time() + usage.system_time()).num_microseconds() as f64;
    Cost { cpu, peak_megabytes: usage.max_rss() as f64 * 1.024e-3, ..Cost::default() }
}
