//! The report as one HTML file, which loads nothing else.

use anyhow::Result;
use itertools::Itertools;
use maud::{DOCTYPE, PreEscaped, html};
use plotters::prelude::*;

use super::Verdict;
use crate::{
    history::{History, Operation, Outcome, Refusal, seconds},
    nemesis::{Episode, Family},
};

const STYLE: &str =
    "body { font: 16px/1.5 sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em }
    svg { width: 100%; height: auto } td, th { padding: 0 1.5em 0 0; text-align: left }
    pre { white-space: pre-wrap; background: #f4f4f4; padding: .5em } .bad { color: #b02a1e }";

const SIZE: (u32, u32) = (1100, 420);
const LATENCY_MS: std::ops::Range<f64> = 0.1..10_000.0;
const OUTCOMES: [(&str, RGBColor); 3] = [
    ("answered", RGBColor(46, 110, 170)),
    ("unavailable", RGBColor(214, 140, 20)),
    ("unknown", RGBColor(176, 42, 30)),
];
const FAMILIES: [(Family, &str, RGBColor); 4] = [
    (Family::Network, "network", RGBColor(130, 90, 200)),
    (Family::Node, "node or disk", RGBColor(90, 90, 90)),
    (Family::Members, "members", RGBColor(220, 170, 40)),
    (Family::Clock, "clock", RGBColor(40, 160, 90)),
];

pub fn render(verdict: &Verdict, history: &History) -> Result<String> {
    let swatch = |mark: &str, RGBColor(r, g, b): RGBColor, name: &str| {
        html! { span style=(format!("color: rgb({r} {g} {b})")) { (mark) } " " (name) " " }
    };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width";
            title { (verdict.headline()) }
            style { (PreEscaped(STYLE)) }
            h1 .bad[!verdict.passed()] { (verdict.headline()) }
            p { (verdict.summary()) }
            h2 { "Promises" }
            table { @for finding in &verdict.findings { tr {
                th { (finding.promise) }
                @if finding.count == 0 { td { "held" } } @else { td .bad { "violations: " (finding.count) } }
            } } }
            @for finding in verdict.failures() { @for violation in &finding.violations {
                h3 .bad { (finding.promise) ": " (violation.what) }
                @if !violation.proof.is_empty() { pre { (violation.proof.join("\n")) } }
            } }
            h2 { "Latency" }
            p {
                "Calls: " @for (name, colour) in OUTCOMES { (swatch("●", colour, name)) }
                br; "Faults: " @for (_, name, colour) in FAMILIES { (swatch("■", colour, name)) }
            }
            (PreEscaped(chart(history, &verdict.episodes)?))
            h2 { "Faults" }
            table {
                tr { @for title in ["From, s", "Until, s", "Fault", "Nodes", "Detail", "Took effect"] { th { (title) } } }
                @for Episode { step, nodes, detail, took_effect, .. } in &verdict.episodes { tr {
                    td { (format!("{:.2}", seconds(step.from))) }
                    td { (format!("{:.2}", seconds(step.until))) }
                    td { (step.fault) }
                    td { (nodes.iter().map(|node| node + 1).sorted().join(", ")) }
                    td { (detail) }
                    td { (if *took_effect { "yes" } else { "no" }) }
                } }
            }
        }
    };
    Ok(page.into_string())
}

fn chart(history: &History, episodes: &[Episode]) -> Result<String> {
    let end = seconds(history.operations.iter().map(|it| it.end).max().unwrap_or(1));
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        let mut chart = ChartBuilder::on(&area)
            .margin(25)
            .x_label_area_size(45)
            .y_label_area_size(70)
            .build_cartesian_2d(0.0..end, LATENCY_MS.log_scale())?;
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0).label_style(("sans-serif", 17)).x_desc("seconds").y_desc("ms");
        mesh.y_label_formatter(&|ms| ms.to_string()).draw()?;
        for (family, _, colour) in FAMILIES {
            let steps = episodes.iter().map(|it| it.step).filter(|it| it.fault.family() == family);
            // These two last most of the time, and would tint everything.
            let top = match family {
                Family::Clock => LATENCY_MS.start * 1.3,
                Family::Members => LATENCY_MS.start * 1.7,
                _ => LATENCY_MS.end,
            };
            chart.draw_series(steps.map(|step| {
                let corners = [(seconds(step.from), LATENCY_MS.start), (seconds(step.until), top)];
                Rectangle::new(corners, colour.mix(0.2).filled())
            }))?;
        }
        let point = |it: &Operation| {
            (seconds(it.start), (seconds(it.end - it.start) * 1e3).max(LATENCY_MS.start))
        };
        let points = history.operations.iter().map(|it| (kind(it), point(it)));
        // One dot stands for all that would cover it, which keeps the file small.
        let cell = |&(kind, point): &(usize, _)| {
            let (x, y) = chart.backend_coord(&point);
            (kind, x / 4, y / 4)
        };
        let dots = points.unique_by(cell).sorted_by_key(|it| it.0).collect_vec();
        chart.draw_series(
            dots.into_iter().map(|(kind, at)| Circle::new(at, 1.5, OUTCOMES[kind].1.filled())),
        )?;
        area.present()?;
    }
    Ok(svg)
}

/// An index into `OUTCOMES`.
fn kind(operation: &Operation) -> usize {
    match operation.outcome {
        Outcome::Unknown => 2,
        Outcome::Refused { code: Refusal::Busy, .. } => 1,
        _ => 0,
    }
}
