//! Bar charts in SVG. Lengths are percentages, so a chart fills any width while its text keeps its size.

use askama::Template;

/// What is drawn for one period: a pale bar, and a strong one inside it.
pub struct DataPoint {
    pub label: String,
    pub outer: u64,
    pub inner: u64,
}

struct Bar {
    x: String,
    /// The top and the height of each part.
    outer: (String, String),
    inner: (String, String),
    title: String,
}

#[derive(Template)]
#[template(path = "admin/chart.html")]
pub struct Chart {
    title: String,
    tone: &'static str,
    /// Names the outer and the inner bars.
    legend: [String; 2],
    top: String,
    bar_width: String,
    bars: Vec<Bar>,
    first: String,
    last: String,
}

pub fn percent(part: f64, whole: f64) -> String {
    format!("{:.2}%", 100.0 * part / whole.max(1.0))
}

impl Chart {
    pub fn new(
        title: String,
        tone: &'static str,
        legend: [String; 2],
        points: &[DataPoint],
        write: impl Fn(u64) -> String,
    ) -> Self {
        let top = points.iter().map(|point| point.outer).max().unwrap_or_default();
        let (count, scale) = (points.len() as f64, top.max(1) as f64);
        let span = |value: u64| {
            // Anything above zero stays visible.
            let height = if value == 0 { 0.0 } else { (value as f64).max(scale / 80.0) };
            (percent(scale - height, scale), percent(height, scale))
        };
        let bars = points.iter().enumerate().map(|(index, DataPoint { label, outer, inner })| Bar {
            x: percent(index as f64 + 0.15, count),
            outer: span(*outer),
            inner: span(*inner),
            title: format!("{label} · {}: {} · {}: {}", legend[0], write(*outer), legend[1], write(*inner)),
        });
        let bars = bars.collect();
        let label = |point: Option<&DataPoint>| point.map(|it| it.label.clone()).unwrap_or_default();
        Self {
            title,
            tone,
            legend,
            top: write(top),
            bar_width: percent(0.7, count),
            bars,
            first: label(points.first()),
            last: label(points.last()),
        }
    }
}
