//! Every protocol beside its peers and its target, as the tables of `docs/benchmarks.md`.
//!
//! `scripts/bench` runs this, and installs what it compares against. Arguments name the sections to run: `login`, `set`,
//! `pop` or `kemtls`. A number publishes and queries one set of that size instead, `service` puts the set's server under
//! load, `retrieval` measures small lookups, and `bindings` those from Python and a browser.

#![expect(clippy::cast_precision_loss, reason = "the counts are small")]

mod bindings;
mod chart;
#[path = "../common/mod.rs"]
mod common;
mod cost;
mod ends;
mod kemtls;
mod login;
mod pop;
mod report;
mod retrieval;
mod runner;
mod service;
mod set;

use std::{env, fs};

use cost::Cost;
use report::Report;
use runner::Runner;

/// Noise comes in bursts, so each figure's runs are spread over the whole benchmark.
const ROUNDS: usize = 5;

type Section = fn(&mut Runner, &mut Report);

const SECTIONS: [(&str, Section); 4] = [
    ("login", login::section),
    ("set", set::section),
    ("pop", pop::section),
    ("kemtls", kemtls::section),
];

fn main() {
    if let Ok(job) = env::var(runner::JOB) {
        return println!("{}", work(&job.split(' ').collect::<Vec<_>>()));
    }
    let (mut runner, wanted): (_, Vec<_>) =
        (Runner::new(), env::args().skip(1).filter(|argument| argument != "--bench").collect());
    if let Some(items) = wanted.iter().find_map(|argument| argument.parse().ok()) {
        return set::at_scale(&mut runner, items);
    }
    if wanted == ["service"] {
        return service::run(&mut runner);
    }
    if wanted == ["bindings"] {
        return bindings::run(&mut runner);
    }
    if wanted == ["retrieval"] {
        return retrieval::run(&mut runner);
    }
    let sections: Vec<_> = (SECTIONS.iter())
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
        .collect();
    assert!(sections.len() >= wanted.len(), "the sections are login, set, pop and kemtls");

    let round = |runner: &mut Runner| {
        let mut report = Report { x: runner.x(), ..Report::default() };
        for (_, section) in &sections {
            section(runner, &mut report);
        }
        report
    };
    for number in 1..=ROUNDS {
        eprintln!("round {number} of {ROUNDS}");
        round(&mut runner);
    }
    runner.stop();
    let report = round(&mut runner);
    report.print();
    if let Some(path) = env::var_os("TACITA_BENCH_CHART") {
        fs::write(path, chart::svg(&report.rows)).unwrap();
    }
}

/// Does one job, in a process of its own.
fn work(job: &[&str]) -> Cost {
    let number = |word: &str| word.parse().unwrap();
    match *job {
        ["command", ref words @ ..] => runner::command(words),
        ["publish", items, threads, ref flags @ ..] => {
            set::publish(number(items), number(threads), flags)
        }
        ["query", protocol, items, threads] => set::query(protocol, number(items), number(threads)),
        ["resident", function, lookups] => retrieval::resident(function, number(lookups)),
        ["proof", step, kem, preset, threads] => pop::run(step, kem, preset, number(threads)),
        ["tls", part, kind, size] => kemtls::run(part, kind, number(size)),
        _ => panic!("no such job: {job:?}"),
    }
}
