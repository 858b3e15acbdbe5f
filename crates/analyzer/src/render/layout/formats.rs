//! The section of a comparison of formats.

use profile_format::study::Status;

use super::cells::{by_reason, notes, status, verdict};
use crate::analysis::FormatAnalysis;
use crate::display::{bytes, figure, percent, seconds};
use crate::render::chart;
use crate::render::page::{Block, Section, Table};

pub(super) fn section(
    analysis: &FormatAnalysis,
    answer: Option<Block>,
    stem: String,
) -> anyhow::Result<Section> {
    let formats = &analysis.verdicts.formats;
    let timed = || formats.iter().filter(|format| format.product_s.is_some());
    let error = |error: f64| if error == 0.0 { figure(0.0) } else { format!("{error:.1e}") };
    let speed = Table::of("Products", timed())
        .text("format", |format| &format.name)
        .text("device", |format| &format.device)
        .numbers("product", seconds, |format| format.product_s)
        .numbers("x on host", seconds, |format| format.host_x_product_s)
        .if_any()
        .numbers("GFLOP/s", figure, |format| format.gflops)
        .numbers("GB/s", figure, |format| Some(1e-9 * format.bandwidth?.bytes_per_s))
        .if_any()
        .numbers("of limit", percent, |format| format.bandwidth?.share)
        .if_any()
        .numbers("error", error, |format| format.error)
        .finish("The limit is the measured memory bandwidth; a matrix in cache can pass it.");
    let conversion = Table::of("Conversion", timed())
        .text("format", |format| &format.name)
        .text("device", |format| &format.device)
        .numbers("memory", bytes, |format| format.bytes.map(|bytes| bytes as f64))
        .numbers("first", seconds, |format| format.first_convert_s)
        .numbers("average", seconds, |format| format.convert_s)
        .cells("break-even", |format| verdict(&format.break_even))
        .finish("Break-even is in products, against CSR on a CPU and CSRG on a GPU.");
    let paired = timed().filter(|format| format.break_even.gain_s.is_some());
    let reasons =
        paired.filter_map(|it| Some((it.name.as_str(), it.break_even.reason?.to_string())));
    let details = || formats.iter().filter(|it| !it.detail.is_empty());
    let layouts = details().filter(|it| it.status == Status::Ok);
    let layouts = layouts.map(|it| (it.name.as_str(), it.detail.clone()));
    let untimed = details().filter(|it| it.status != Status::Ok);
    let untimed =
        untimed.map(|it| (it.name.as_str(), format!("{}, {}", status(it.status), it.detail)));
    let blocks = [
        answer,
        notes("Warnings", true, analysis.warnings()),
        chart::formats(analysis, stem)?.map(Block::Chart),
        speed.map(Block::Table),
        conversion.map(Block::Table),
        by_reason("Formats without a time", untimed),
        Block::fold(
            "Layouts and open verdicts",
            [by_reason("Layouts", layouts), by_reason("Why unresolved", reasons)],
        ),
    ];
    Ok(Section { title: analysis.title(), blocks: blocks.into_iter().flatten().collect() })
}
