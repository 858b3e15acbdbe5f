//! The largest parts of a recorded program's run.

use anyhow::Result;
use plotters::style::text_anchor::HPos;

use super::axis::{Axis, Plot};
use super::canvas::MARGIN;
use super::frame::Frame;
use super::palette::{self, INK};
use super::text::fitted;
use crate::analysis::RunAnalysis;
use crate::display::percent;
use crate::judge::PartKind;
use crate::model::Category;
use crate::render::page::Chart;
use crate::wording::part_name;

const MOST_ROWS: usize = 8;
const ROW: f64 = 33.0;
const KINDS: [(&str, Category); 4] = [
    ("compute", Category::Compute),
    ("transfer", Category::OtherCommunication),
    ("waiting", Category::Wait),
    ("off the core", Category::NoRole),
];

fn category(kind: &PartKind) -> Category {
    match kind {
        PartKind::Function(_) | PartKind::OwnWork => Category::Compute,
        PartKind::Transfer { .. } => Category::OtherCommunication,
        PartKind::Waiting => Category::Wait,
        PartKind::Idle(_) | PartKind::FileIo => Category::NoRole,
    }
}

pub(crate) fn parts(run: &RunAnalysis, stem: &str) -> Result<Option<Chart>> {
    let parts = Vec::from_iter(run.verdicts.parts.iter().take(MOST_ROWS));
    let Some(longest) =
        parts.iter().map(|it| it.share + it.uncertainty.unwrap_or(0.0)).reduce(f64::max)
    else {
        return Ok(None);
    };
    let rest = 1.0 - parts.iter().map(|part| part.share).sum::<f64>();
    let frame = Frame {
        stem: format!("{stem}-parts"),
        title: "Where the time goes",
        subtitle: run.title(),
        caption: &format!(
            "A bar is a part of the mean rank's run, and a line the 95% interval of a sampled one. MPI's \
             time is exact. Smaller parts make up the other {}.",
            percent(rest)
        ),
    };
    let chart = frame.draw(|canvas| {
        let used =
            KINDS.iter().filter(|(_, kind)| parts.iter().any(|part| category(&part.kind) == *kind));
        let top = canvas.legend(used.map(|&(name, kind)| (name, palette::category(kind))))? - 4.0;
        let x = Axis::share("of the run", 0.0..longest.min(1.0));
        let plot = Plot {
            across: MARGIN..canvas.right() - 48.0,
            down: top..top + ROW * parts.len() as f64 + 4.0,
            x,
            y: None,
        };
        plot.draw_axes(canvas)?;
        for (place, part) in parts.iter().enumerate() {
            let y = top + ROW * place as f64 + 25.0;
            canvas.label(
                &fitted(&part_name(&part.kind), canvas.right() - 4.0),
                (MARGIN + 2.0, y - 15.0),
                INK,
                HPos::Left,
            )?;
            canvas.rectangle(
                (MARGIN, y - 6.0),
                (plot.x(part.share), y + 6.0),
                palette::category(category(&part.kind)),
            )?;
            let margin = part.uncertainty.unwrap_or(0.0);
            let (low, high) = (plot.x(part.share - margin), plot.x(part.share + margin));
            canvas.line([(low, y), (high, y)], INK, 1.0)?;
            canvas.label(&percent(part.share), (high + 6.0, y), INK, HPos::Left)?;
        }
        Ok(())
    });
    chart.map(Some)
}
