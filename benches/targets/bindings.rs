//! A lookup from Python beside one from Rust, and one from a browser.

use std::process::Command;
use std::{env, fs};

use ovuf::set::{Change, Contents, Files, Manifest, Parameters, Segment, SigningKey};
use ovuf::{Function, Tag};
use tacita_core::Prg;
use tacita_set::keys::{KeyRing, PublisherKey};
use tacita_set::tables::{self, Offer};
use tacita_set::{ClientBuilder, Rules};

use crate::cost::Cost;
use crate::report::{figure, table, time};
use crate::retrieval::Serving;
use crate::runner::{Runner, stdout};
use crate::set;

const ROUNDS: usize = 15;
const HERE: &str = env!("CARGO_MANIFEST_DIR");

pub(crate) fn run(runner: &mut Runner) {
    set::prepare(runner, &[], &[]);
    runner.enter();
    let python = env::var_os("TACITA_BENCH_PYTHON")
        .expect("TACITA_BENCH_PYTHON must name a Python that has the package");
    let rows = [(Function::Voprf, 1000), (Function::Ovuf, 10)].map(|(function, lookups)| {
        let (publisher, serving) = (publish(function, set::LISTED), Serving::start(""));
        let client =
            ClientBuilder::new(publisher, "set", &serving.address).cache("cache").build().unwrap();
        let mut best = [f64::MAX; 3];
        for _ in 0..ROUNDS {
            let look_up = |_| assert!(client.contains("listed").unwrap());
            look_up(0);
            let rust = Cost::of(1, || (0..lookups).map(look_up).count()).per(lookups).elapsed;
            let script = [
                &format!("{HERE}/bindings/python/bench.py"),
                &serving.address,
                &lookups.to_string(),
            ];
            let [blocking, with_asyncio] = numbers(Command::new(&python).args(script));
            for (best, time) in best.iter_mut().zip([rust, blocking, with_asyncio]) {
                *best = best.min(time);
            }
        }
        (function, best)
    });
    table(
        "One item, downloaded set | Rust | Python | Python / Rust | With asyncio",
        rows,
        |(function, [rust, python, with_asyncio])| {
            [
                format!("`{}`", function.name()),
                time(rust),
                time(python),
                figure(python / rust),
                time(with_asyncio),
            ]
        },
    );

    let mut rows = Vec::new();
    for (function, items, ways) in [
        (Function::Voprf, 1_000_000, &["auto", "download"][..]),
        (Function::Ovuf, 1_000_000, &["auto"]),
        (Function::Voprf, 100_000_000, &["auto"]),
    ] {
        publish(function, items);
        let serving = Serving::start("--set set --public --allow-origin *");
        for fetch in ways {
            let script = [&format!("{HERE}/bindings/web/test/bench.js"), &serving.address, *fetch];
            rows.push((
                format!("`{}`, {items} items, `{fetch}`", function.name()),
                numbers(Command::new("node").args(script)),
            ));
        }
    }
    table(
        "One item in Chromium | First | Its bytes | Later, median | Later, slowest | Its bytes",
        rows,
        |(work, [first, all, median, slowest, bytes])| {
            [work, time(first), figure(all), time(median), time(slowest), figure(bytes)]
        },
    );
}

/// The set lists `listed`. Its other tags are random, as those of items would be, which spares evaluating them.
fn publish(function: Function, items: usize) -> PublisherKey {
    let prg = &mut Prg::new(&[0; 32]);
    let (key, signer) = (
        KeyRing::read("key").unwrap().keys()[0].for_function(function).unwrap(),
        SigningKey::generate(prg),
    );
    let (parameters, mut files) = (Parameters::new(2 * items as u64, 40).unwrap(), Files::new());
    let tags = (1..items).map(|_| Tag::from_bytes(prg.bytes())).chain(key.tags(["listed"]));
    let segment = Segment::from_tags(Change::Add, parameters, tags, &mut files).unwrap();
    let (segment, table) = tables::prepare(&segment, &files).unwrap().unwrap();
    files.insert(Offer::of(&segment).unwrap().file().0, table);
    let mut set = Contents::new("set", key.public_key(), Rules::default(), parameters).unwrap();
    set.append(&[segment]).unwrap();
    files.insert(
        "manifest".into(),
        Manifest::sign(&set, 0..u64::MAX, None, &signer).unwrap().as_bytes().into(),
    );

    _ = (fs::remove_dir_all("set"), fs::remove_dir_all("cache"));
    fs::create_dir("set").unwrap();
    files.iter().try_for_each(|(name, bytes)| fs::write(format!("set/{name}"), bytes)).unwrap();
    let publisher = PublisherKey::from(signer.verifying_key());
    fs::write("key.pub", publisher.to_string()).unwrap();
    publisher
}

fn numbers<const N: usize>(script: &mut Command) -> [f64; N] {
    let numbers: Vec<_> =
        stdout(script).split_whitespace().map(|word| word.parse().unwrap()).collect();
    numbers.try_into().unwrap()
}
