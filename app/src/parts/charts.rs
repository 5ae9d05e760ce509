//! Charts, as SVG. Positions are percentages, so that they fit any width without scaling their text.

use casebook_model::reports::Share;
use leptos::prelude::*;

use crate::kit::{Bar, round_up};

/// A share as a dot on a scale from 0 to 100%, over a band for its interval.
#[component]
pub fn Interval(share: Option<Share>) -> impl IntoView {
    let Some(share) = share else { return view! { <span class="unknown">"none reviewed"</span> }.into_any() };
    let at = |part: f64| format!("{:.1}%", part * 100.0);
    view! {
        <span class="with-bar">
            {share.to_string()}
            <svg class="interval" aria-hidden="true">
                <line class="grid" x1="0" x2="100%" y1="50%" y2="50%"></line>
                <rect x=at(share.low) width=at(share.high - share.low) y="25%" height="50%" rx="2"></rect>
                <circle cx=at(share.share) cy="50%" r="4"></circle>
            </svg>
        </span>
    }
    .into_any()
}

/// One bar for each `(label, length, words)`, the longest at full width.
#[component]
pub fn BarList(rows: Vec<(String, f64, String)>) -> impl IntoView {
    let most = rows.iter().map(|it| it.1).fold(f64::MIN_POSITIVE, f64::max);
    let row = |(label, length, words): (String, f64, String)| {
        let bar = view! { <Bar parts=[("filled", length / most * 100.0)] label=format!("{label}: {words}") /> };
        view! { <div><dt>{label}</dt><dd>{bar}</dd><dd>{words}</dd></div> }
    };
    view! { <dl class="bars">{rows.into_iter().map(row).collect_view()}</dl> }
}

/// The shape of a line, with no axes.
#[component]
pub fn Sparkline(points: Vec<(f64, f64)>, label: String) -> impl IntoView {
    let (right, top) =
        points.iter().fold((f64::MIN_POSITIVE, 1.0_f64), |most, it| (most.0.max(it.0), most.1.max(it.1)));
    let path: String =
        points.iter().map(|(x, y)| format!(" {:.1},{:.1}", x / right * 100.0, 100.0 - y / top * 100.0)).collect();
    view! {
        <svg class="spark" role="img" aria-label=label viewBox="0 0 100 100" preserveAspectRatio="none">
            <polyline points=path></polyline>
        </svg>
    }
}

pub struct Axis {
    pub title: &'static str,
    pub label: fn(f64) -> String,
}

/// A line from the origin through `(x, y, words)`. Each point says its words on hover and on focus.
#[component]
pub fn LineChart(name: &'static str, points: Vec<(f64, f64, String)>, x: Axis, y: Axis) -> impl IntoView {
    let top = |of: fn(&(f64, f64, String)) -> f64| round_up(points.iter().map(of).fold(0.0, f64::max));
    let right = top(|it| it.0);
    let top = top(|it| it.1);
    let place = |it: &(f64, f64, String)| (it.0 * 100.0 / right, 100.0 - it.1 * 100.0 / top);
    let path: String = points.iter().map(place).map(|(x, y)| format!(" {x:.2},{y:.2}")).collect();
    let tick = |quarter: u8| {
        let part = f64::from(quarter) / 4.0;
        let across = format!("{}%", part * 100.0);
        let down = format!("{}%", 100.0 - part * 100.0);
        view! {
            <line class="grid" x1="0" x2="100%" y1=down.clone() y2=down.clone()></line>
            <text x="-8" y=down dy="4" text-anchor="end">{(y.label)(top * part)}</text>
            <text x=across y="100%" dy="18" text-anchor="middle">{(x.label)(right * part)}</text>
        }
    };
    let point = |it: &(f64, f64, String)| {
        let (across, down) = place(it);
        view! {
            <g class="point" tabindex="0" role="img" aria-label=it.2.clone()>
                <circle cx=format!("{across:.2}%") cy=format!("{down:.2}%") r="8"></circle>
                <text x="100%" y="-12" text-anchor="end">{it.2.clone()}</text>
            </g>
        }
    };
    view! {
        <div class="chart">
            <svg role="group" aria-label=name>
                {[0, 1, 2, 3, 4].map(tick)}
                <text x="-8" y="-12">{y.title}</text>
                <text x="50%" y="100%" dy="34" text-anchor="middle">{x.title}</text>
                <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true"><polyline points=format!("0,100{path}")></polyline></svg>
                {points.iter().map(point).collect_view()}
            </svg>
        </div>
    }
    .into_any()
}
