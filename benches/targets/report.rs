//! The tables.

use std::collections::BTreeMap;

use crate::cost::Cost;
use crate::primitives::Floor;

/// How much faster two threads should be than one.
const TWO_THREADS: f64 = 1.8;

#[derive(Default)]
pub(crate) struct Report {
    /// The unit X, in microseconds.
    pub(crate) x: f64,
    pub(crate) rows: Vec<Row>,
    pub(crate) limits: Vec<Limits>,
    /// The cost on one thread, and on two.
    pub(crate) threads: Vec<(String, [Cost; 2])>,
}

/// Some work beside a peer.
pub(crate) struct Row {
    pub(crate) work: String,
    pub(crate) ours: Cost,
    pub(crate) peer: &'static str,
    pub(crate) theirs: Cost,
    /// How many times faster we mean to be. The rows that have one are in the chart.
    pub(crate) target: Option<f64>,
}

/// Some work beside its floor, on the portable path, and at ten times its size.
pub(crate) struct Limits {
    pub(crate) work: String,
    pub(crate) ours: Cost,
    pub(crate) floor: Floor,
    pub(crate) portable: Option<Cost>,
    pub(crate) tenfold: Cost,
}

impl Row {
    pub(crate) fn ratio(&self) -> f64 {
        self.theirs.cpu / self.ours.cpu
    }
}

impl Report {
    pub(crate) fn print(&self) {
        println!("X = {}", time(self.x));
        let head = "Work | CPU | In X | Peer | Its CPU | Times faster | Target | Bytes | Its bytes";
        table(head, &self.rows, |row| {
            let Row { work, ours, peer, theirs, target } = row;
            [
                work.clone(),
                time(ours.cpu),
                figure(ours.cpu / self.x),
                (*peer).into(),
                time(theirs.cpu),
                figure(row.ratio()),
                target.map(|target| verdict(row.ratio(), target)).unwrap_or_default(),
                figure(ours.bytes),
                figure(theirs.bytes),
            ]
        });
        table("Work | One thread | Two | Times faster | Target", &self.threads, |(work, costs)| {
            let [one, two] = costs.map(|cost| cost.elapsed);
            [work.clone(), time(one), time(two), figure(one / two), verdict(one / two, TWO_THREADS)]
        });
        let head = "Work | Portable path | Peak memory | At ten times the size | Peak memory";
        table(head, &self.limits, |Limits { work, ours, portable, tenfold, .. }| {
            let memory = |cost: &Cost| figure(cost.peak_megabytes) + " MB";
            let portable = portable.map(|cost| time(cost.cpu)).unwrap_or_default();
            [work.clone(), portable, memory(ours), time(tenfold.cpu), memory(tenfold)]
        });
        table("Work | Operations | Floor | Ours / floor", &self.limits, |limits| {
            let Limits { work, ours, floor, .. } = limits;
            let terms = floor.terms.iter().map(|(count, name, _)| format!("{count} × {name}"));
            let terms = terms.collect::<Vec<_>>().join(", ");
            [work.clone(), terms, time(floor.total()), figure(ours.cpu / floor.total())]
        });
        let terms = self.limits.iter().flat_map(|limits| &limits.floor.terms);
        let primitives: BTreeMap<_, _> = terms.map(|&(_, name, cost)| (name, cost)).collect();
        table("Operation | CPU", primitives, |(name, cost)| [name.into(), time(cost)]);
    }
}

pub(crate) fn table<T, const N: usize>(
    head: &str,
    rows: impl IntoIterator<Item = T>,
    cells: impl Fn(T) -> [String; N],
) {
    println!("\n| {head} |\n|{}", "---|".repeat(N));
    rows.into_iter().for_each(|row| println!("| {} |", cells(row).join(" | ")));
}

pub(crate) fn time(microseconds: f64) -> String {
    let units = [(1e6, "s"), (1e3, "ms"), (1.0, "µs")];
    let (size, unit) =
        units.into_iter().find(|unit| unit.0 <= microseconds).unwrap_or((1e-3, "ns"));
    format!("{} {unit}", figure(microseconds / size))
}

/// At least three digits. Zero stands for a figure that there is none of.
pub(crate) fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0].into_iter().filter(|&bound| value < bound).count();
    if value == 0.0 { String::new() } else { format!("{value:.decimals$}") }
}

fn verdict(ratio: f64, target: f64) -> String {
    format!("{target}, {}", if ratio >= target { "met" } else { "**missed**" })
}
