//! Line plots as SVG, small enough for a phone and for two abreast on a desk.

use anyhow::Result;
use plotters::coord::ranged1d::{AsRangedCoord, ValueFormatter};
use plotters::prelude::*;

use crate::results::Spread;

/// Colours that stay apart for colour-blind readers. Ours is the first.
pub const COLOURS: [RGBColor; 5] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(204, 121, 167),
    RGBColor(0, 158, 115),
    RGBColor(230, 159, 0),
];
const SIZE: (u32, u32) = (440, 330);

/// A name, and a spread at each x.
pub type Line = (String, Vec<(f64, Spread)>);

pub struct Plot<'a> {
    pub title: &'a str,
    pub x: &'a str,
    pub y: &'a str,
    pub lines: Vec<Line>,
}

impl Plot<'_> {
    fn bounds(&self, of: impl Fn(&(f64, Spread)) -> f64) -> (f64, f64) {
        let values = self.lines.iter().flat_map(|line| &line.1).map(of);
        values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)))
    }

    /// y starts at 0.
    pub fn linear(&self) -> Result<String> {
        let ((left, right), top) =
            (self.bounds(|point| point.0), self.bounds(|point| point.1.max).1);
        self.draw(left..right, 0.0..1.08 * top)
    }

    pub fn logarithmic(&self) -> Result<String> {
        let (left, right) = self.bounds(|point| point.0);
        let (bottom, top) = self.bounds(|point| point.1.median);
        let across = (left..right).log_scale().base(2.0);
        self.draw(across, (0.5 * bottom..1.5 * top).log_scale().base(2.0))
    }

    fn draw<X, Y>(&self, across: X, up: Y) -> Result<String>
    where
        X: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
        Y: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
    {
        let mut svg = String::new();
        {
            let whole = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
            whole.fill(&WHITE)?;
            // The legend has a strip of its own, where it hides no line.
            let (area, legend) = whole.split_vertically(SIZE.1 - 42);
            let mut chart = ChartBuilder::on(&area)
                .caption(self.title, ("sans-serif", 19))
                .margin(6)
                .margin_right(22)
                .x_label_area_size(40)
                .y_label_area_size(62)
                .build_cartesian_2d(across, up)?;
            let tick = |value: &f64| ((value * 1e3).round() / 1e3).to_string();
            chart
                .configure_mesh()
                .x_labels(9)
                .y_labels(9)
                .max_light_lines(0)
                .bold_line_style(BLACK.mix(0.1))
                .label_style(("sans-serif", 15))
                .x_label_formatter(&tick)
                .y_label_formatter(&tick)
                .x_desc(self.x)
                .y_desc(self.y)
                .draw()?;
            for (index, ((name, points), colour)) in self.lines.iter().zip(COLOURS).enumerate() {
                // Ours is wide and underneath, so that both lines of a tie show.
                let stroke = colour.stroke_width(if index == 0 { 5 } else { 2 });
                let medians = points.iter().map(|(x, y)| (*x, y.median));
                chart.draw_series(LineSeries::new(medians.clone(), stroke))?;
                chart.draw_series(medians.map(|point| Circle::new(point, 2, colour.filled())))?;
                let bar =
                    |(x, y): &(f64, Spread)| PathElement::new([(*x, y.min), (*x, y.max)], BLACK);
                chart.draw_series(points.iter().map(bar))?;
                let (x, y) = (30 + 135 * (index as i32 % 3), 10 + 19 * (index as i32 / 3));
                legend.draw(&PathElement::new([(x, y), (x + 20, y)], stroke))?;
                legend.draw(&Text::new(&**name, (x + 26, y - 5), ("sans-serif", 15)))?;
            }
            whole.present()?;
        }
        Ok(svg)
    }
}
