//! The headline ratios, as bars on a logarithmic scale.

use std::fmt::Write;

use crate::report::{Row, figure};

const WIDTH: f64 = 860.0;
/// Where a ratio of one is.
const LEFT: f64 = 440.0;
const DECADE: f64 = 160.0;
const TOP: f64 = 44.0;
const PITCH: f64 = 22.0;

pub(crate) fn svg(rows: &[Row]) -> String {
    let rows: Vec<_> = rows.iter().filter(|row| row.target.and(row.peer).is_some()).collect();
    let bottom = TOP + PITCH * rows.len() as f64;
    let (height, place) = (bottom + 28.0, |ratio: f64| LEFT + DECADE * ratio.log10());
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' \
         viewBox='0 0 {WIDTH} {height}' font-family='sans-serif' font-size='13' fill='#24292f'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='{LEFT}' y='24' font-weight='bold'>Times faster than the peer, on one thread</text>\n"
    );
    for ratio in [1.0, 3.0, 10.0, 30.0, 100.0] {
        let (x, y) = (place(ratio), bottom + 16.0);
        writeln!(svg, "<path d='M{x:.0} {TOP}V{bottom}' stroke='#d0d7de'/>").unwrap();
        writeln!(svg, "<text x='{x:.0}' y='{y}' text-anchor='middle'>{ratio}</text>").unwrap();
    }
    for (index, row) in rows.into_iter().enumerate() {
        let (y, end) = (TOP + PITCH * (index as f64 + 0.5), place(row.ratio()));
        let [baseline, label, value] = [y + 4.0, LEFT - 10.0, end.max(LEFT) + 6.0];
        let (work, peer, ratio) = (&row.work, row.peer.unwrap().0, figure(row.ratio()));
        writeln!(
            svg,
            "<text x='{label}' y='{baseline}' text-anchor='end'>{work} \
             <tspan fill='#57606a'>vs {peer}</tspan></text>\n\
             <path d='M{LEFT} {y}H{end:.0}' stroke='#2f6f9f' stroke-width='14'/>\n\
             <text x='{value:.0}' y='{baseline}'>{ratio}</text>"
        )
        .unwrap();
    }
    svg + "</svg>\n"
}
