//! A chart of upright bars. Positions are percentages, so that it fits any width without scaling its text.

use leptos::prelude::*;

use crate::to::Href;

/// No more labels than this fit under a narrow chart.
const MOST_LABELS: usize = 3;
/// Up to so many bars, each has its label.
const FEW_BARS: usize = 6;
/// As a share of the chart's width.
const THICKEST_BAR: f64 = 0.13;

pub struct ChartBar {
    /// What stands under it on the axis.
    pub label: String,
    pub value: f64,
    /// The part of the value that is drawn faintly, on top.
    pub faint: f64,
    /// Its value in words, shown on hover and on focus.
    pub words: String,
    /// To what it counts. A bar that counts nothing has none.
    pub link: Option<Href>,
}

/// A round number at or above `most`, whose quarters are round too.
pub fn round_up(most: f64) -> f64 {
    let unit = 10_f64.powf((most.max(4.0) / 4.0).log10().floor());
    [1.0, 1.5, 2.0, 3.0, 5.0, 10.0]
        .into_iter()
        .map(|step| (step * unit).ceil() * 4.0)
        .find(|top| *top >= most)
        .unwrap_or(most)
}

/// Short enough for an axis: `750`, `1.5k`, `20M`.
pub fn abbreviated(value: f64) -> String {
    let units = [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")];
    let (size, letter) = units.into_iter().find(|(size, _)| value >= *size).unwrap_or((1.0, ""));
    format!("{}{letter}", (value / size * 100.0).round() / 100.0)
}

fn share(part: f64) -> String {
    format!("{:.2}%", part * 100.0)
}

/// `unit` stands before each number of the upright axis.
#[component]
pub fn ColumnChart(
    #[prop(into)] name: String,
    bars: Vec<ChartBar>,
    #[prop(optional)] unit: &'static str,
) -> impl IntoView {
    let top = round_up(bars.iter().map(|bar| bar.value).fold(0.0, f64::max));
    let width = 1.0 / bars.len() as f64;
    let thickness = (width * 0.76).min(THICKEST_BAR);
    let labelled_every = if bars.len() <= FEW_BARS { 1 } else { bars.len().div_ceil(MOST_LABELS) };

    let grid_line = |part: f64| {
        let y = share(1.0 - part);
        view! {
            <line class="grid" x1="0" x2="100%" y1=y.clone() y2=y.clone()></line>
            <text x="-6" y=y dy="4" text-anchor="end">{format!("{unit}{}", abbreviated(top * part))}</text>
        }
    };
    let column = |(index, bar): (usize, ChartBar)| {
        let left = index as f64 * width;
        let label = index.is_multiple_of(labelled_every).then(|| {
            view! { <text x=share(left + width / 2.0) y="100%" dy="16" text-anchor="middle">{bar.label}</text> }
        });
        let block = |class: &'static str, value: f64| {
            let height = value / top;
            view! { <rect class=class x=share(left + (width - thickness) / 2.0) width=share(thickness) y=share(1.0 - height) height=share(height)></rect> }
        };
        let drawn = bar.link.map(|link| {
            view! {
                <a class="column" href=link aria-label=bar.words.clone()>
                    <rect class="reach" x=share(left) width=share(width) height="100%"></rect>
                    {block("faint", bar.value)}
                    {block("solid", bar.value - bar.faint)}
                    <text x="100%" y="-10" text-anchor="end">{bar.words.clone()}</text>
                </a>
            }
        });
        view! { {label}{drawn} }
    };
    view! {
        <div class="chart bars-upright">
            <svg role="group" aria-label=name>
                {[0.0, 0.5, 1.0].map(grid_line)}
                {bars.into_iter().enumerate().map(column).collect_view()}
            </svg>
        </div>
    }
    .into_any()
}
