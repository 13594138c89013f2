//! The tables.

use crate::cost::Cost;

#[derive(Default)]
pub(crate) struct Report {
    /// The unit X, in microseconds.
    pub(crate) x: f64,
    pub(crate) rows: Vec<Row>,
    /// The cost on one thread and on two, and how many times faster the second should be.
    pub(crate) threads: Vec<(String, [Cost; 2], f64)>,
}

pub(crate) struct Row {
    pub(crate) work: String,
    pub(crate) ours: Cost,
    /// The rows that have both a peer and a target are in the chart.
    pub(crate) peer: Option<(&'static str, Cost)>,
    pub(crate) target: Option<Target>,
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    /// At least so many times faster than the peer.
    Faster(f64),
    /// At most so many X.
    Within(f64),
}

impl Row {
    /// How many times faster than the peer, or zero with none.
    pub(crate) fn ratio(&self) -> f64 {
        self.peer.map_or(0.0, |(_, theirs)| theirs.cpu / self.ours.cpu)
    }
}

impl Report {
    pub(crate) fn add(
        &mut self,
        work: impl Into<String>,
        ours: Cost,
        peer: Option<(&'static str, Cost)>,
        target: Option<Target>,
    ) {
        self.rows.push(Row { work: work.into(), ours, peer, target });
    }

    /// A peer that is in no package registry, by its time in X.
    pub(crate) fn quoted(&self, in_x: f64, bytes: f64) -> (&'static str, Cost) {
        ("authors' code, quoted", Cost { cpu: in_x * self.x, bytes, ..Cost::default() })
    }

    pub(crate) fn print(&self) {
        println!("X = {}", time(self.x));
        let head = "Work | CPU | In X | Peer | Times faster | Target | Bytes | The peer's";
        table(head, &self.rows, |row| {
            let ((peer, theirs), in_x) = (row.peer.unwrap_or_default(), row.ours.cpu / self.x);
            let target = row.target.map(|target| match target {
                Target::Faster(least) => verdict(&format!("{least} times"), row.ratio() >= least),
                Target::Within(most) => verdict(&format!("{most} X"), in_x <= most),
            });
            [
                row.work.clone(),
                time(row.ours.cpu),
                figure(in_x),
                peer.into(),
                figure(row.ratio()),
                target.unwrap_or_default(),
                figure(row.ours.bytes),
                figure(theirs.bytes),
            ]
        });
        let head = "Work | One thread | Two | Times faster | Target";
        table(head, &self.threads, |(work, costs, least)| {
            let [one, two] = costs.map(|cost| cost.elapsed);
            let target = verdict(&least.to_string(), one / two >= *least);
            [work.clone(), time(one), time(two), figure(one / two), target]
        });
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

fn verdict(target: &str, is_met: bool) -> String {
    format!("{target}, {}", if is_met { "met" } else { "**missed**" })
}
