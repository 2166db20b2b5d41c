//! The report as a picture: a bar for each ratio that has a target, and a mark at the target.

use plotters::{
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

use super::Report;
use crate::suite::{BEST_PEER, Target};

const WIDTH: u32 = 960;
const ROW_HEIGHT: u32 = 24;
const LABEL_WIDTH: u32 = 450;
/// Longer bars are cut here, and still carry their number.
const LONGEST: f64 = 8.0;
const MET: RGBColor = RGBColor(46, 110, 170);
const MISSED: RGBColor = RGBColor(214, 120, 40);

struct Bar {
    label: String,
    ratio: f64,
    wanted: f64,
}

impl Report {
    pub fn chart(&self) -> anyhow::Result<String> {
        let (bars, mut svg) = (self.bars(), String::new());
        let count = bars.len().max(1) as u32;
        {
            let size = (WIDTH, count * ROW_HEIGHT + 100);
            let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
            area.fill(&WHITE)?;
            let mut chart = ChartBuilder::on(&area)
                .caption(
                    "Times as good as the best peer; the mark is the target",
                    ("sans-serif", 20),
                )
                .margin(12)
                .margin_left(LABEL_WIDTH)
                .x_label_area_size(30)
                .build_cartesian_2d(0.0..LONGEST + 1.0, f64::from(count)..0.0)?;
            let mut mesh = chart.configure_mesh();
            mesh.disable_y_mesh().max_light_lines(0).x_label_style(("sans-serif", 15));
            mesh.x_label_formatter(&|x| format!("{x}×")).draw()?;
            let text = |side| TextStyle::from(("sans-serif", 16)).pos(Pos::new(side, VPos::Center));
            for (row, Bar { label, ratio, wanted }) in (0..).map(f64::from).zip(bars) {
                let (end, colour) =
                    (ratio.min(LONGEST), if ratio >= wanted { MET } else { MISSED });
                let plot = chart.plotting_area();
                plot.draw(&Rectangle::new([(0.0, row + 0.2), (end, row + 0.8)], colour.filled()))?;
                let mark = [(wanted, row + 0.05), (wanted, row + 0.95)];
                plot.draw(&PathElement::new(mark, BLACK.stroke_width(2)))?;
                let (x, y) = chart.backend_coord(&(end.max(wanted), row + 0.5));
                area.draw_text(&format!("{ratio:.1}×"), &text(HPos::Left), (x + 6, y))?;
                area.draw_text(&label, &text(HPos::Right), (LABEL_WIDTH as i32 - 8, y))?;
            }
            area.present()?;
        }
        Ok(svg)
    }

    fn bars(&self) -> Vec<Bar> {
        let targets = self.rows.iter().flat_map(|row| row.targets.iter().map(move |it| (row, it)));
        let bars = targets.filter_map(|(row, &target)| {
            let Target::Times(wanted, peers) = target else { return None };
            let against =
                if peers == BEST_PEER { String::new() } else { format!(" ({})", peers[0]) };
            let figure = row.metric.label().trim_end_matches(", ms");
            let label = format!("{}, {figure}{against}", row.title);
            Some(Bar { label, ratio: row.ratio(peers)?, wanted })
        });
        bars.collect()
    }
}
