//! The chart that opens the report.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::figures::Figure;
use super::plot::COLOURS;

const WIDTH: u32 = 720;
const ROW_HEIGHT: u32 = 28;
/// For the caption and the x axis.
const MARGIN_HEIGHT: u32 = 90;

/// For each named family, a bar to the geometric mean of its speed-ups and a dot for each.
pub fn draw_speed_ups(families: &[(String, Vec<Figure>)]) -> Result<String> {
    let values = || families.iter().flat_map(|family| &family.1).map(|figure| figure.value);
    let (left, right) = (0.9 * values().fold(0.8, f64::min), 1.1 * values().fold(2.0, f64::max));
    let (row_count, mut svg) = (families.len(), String::new());
    {
        let size = (WIDTH, MARGIN_HEIGHT + ROW_HEIGHT * row_count as u32);
        let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&area)
            .caption("Host library: speed-up over each case's fastest peer", ("sans-serif", 19))
            .margin(8)
            .margin_left(220)
            .x_label_area_size(42)
            .build_cartesian_2d((left..right).log_scale().base(2.0), row_count as f64..0.0)?;
        chart
            .configure_mesh()
            .disable_y_mesh()
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.1))
            .label_style(("sans-serif", 15))
            .x_label_formatter(&|value| format!("{value}×"))
            .x_desc("bar: geometric mean; dots: cases")
            .draw()?;
        let label_style =
            TextStyle::from(("sans-serif", 15)).pos(Pos::new(HPos::Right, VPos::Center));
        for (row, (name, speed_ups)) in families.iter().enumerate() {
            let (y, mean) = (row as f64 + 0.5, Figure::geometric_mean(speed_ups).value);
            chart.draw_series([Rectangle::new(
                [(1.0, y - 0.35), (mean, y + 0.35)],
                COLOURS[0].mix(0.45).filled(),
            )])?;
            chart.draw_series(
                speed_ups.iter().map(|it| Circle::new((it.value, y), 2, COLOURS[0].filled())),
            )?;
            area.draw(&Text::new(
                format!("{name}: {mean:.2}×"),
                chart.backend_coord(&(left, y)),
                &label_style,
            ))?;
        }
        chart.draw_series([PathElement::new([(1.0, 0.0), (1.0, row_count as f64)], BLACK)])?;
        area.present()?;
    }
    Ok(svg)
}
