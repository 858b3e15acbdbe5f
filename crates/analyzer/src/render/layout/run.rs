//! The section of one run: the answer first, then the evidence.

use super::cells::notes;
use super::{backends, time, waiting};
use crate::analysis::{Analysis, RunAnalysis};
use crate::render::chart;
use crate::render::page::{Block, Section, Table};
use crate::words::{list, percent, ranges, rank, whole};

/// The rows that all call trees of a page may have together.
const TREE_ROWS: usize = 3000;

/// `stem` begins the file names of its charts.
pub(super) fn section(
    run: &RunAnalysis,
    lead: Option<Block>,
    stem: &str,
    analysis: &Analysis,
) -> anyhow::Result<Section> {
    let is_study = run.measured.study.is_some();
    // The terminal shows a study's verdicts, but a program's regions.
    let for_programs = if is_study { Block::Detail } else { Block::Table };
    // At one rank every backend does the same.
    let for_halos =
        if is_study && run.measured.ranks == Some(1) { Block::Detail } else { Block::Table };
    let blocks = [
        lead,
        backends::times(run, analysis.products).map(Block::Table),
        backends::problems(run),
        backends::break_evens(run).map(Block::Table),
        backends::unresolved(run),
        chart::cost(run, stem, analysis.products)?.map(Block::Chart),
        notes("Findings", false, run.findings()),
        notes("Warnings", true, run.warnings()),
        chart::spread(run, stem)?.map(Block::Chart),
        backends::cold(run).map(Block::Detail),
        time::efficiency(run).map(Block::Table),
        time::breakdown(run).map(for_halos),
        chart::breakdown(run, stem)?.map(Block::Chart),
        time::streams(run).map(Block::Table),
        waiting::by_call(run).map(Block::Table),
        waiting::table(run).map(Block::Table),
        chart::timeline(run, stem)?.map(Block::Chart),
        chart::traffic(run, stem)?.map(Block::Chart),
        time::slowest_ranks(run).map(for_programs),
        time::regions(run).map(for_programs),
        time::call_tree(run, TREE_ROWS / analysis.runs.len()).map(Block::Tree),
        placement(run).map(for_halos),
        setting(run).map(Block::Detail),
    ];
    Ok(Section { title: run.title(), blocks: blocks.into_iter().flatten().collect() })
}

fn placement(run: &RunAnalysis) -> Option<Table> {
    let (first, others) = run.measured.study.as_ref()?.setups.split_first()?;
    let footnote =
        if others.is_empty() { "" } else { "The first launch; placement.csv has all of them." };
    Table::of_first(8, "Placement", &first.places)
        .numbers("rank", rank, |place| f64::from(place.rank))
        .text("host", |place| &place.host)
        .text("CPUs", |place| ranges(&place.placement.cpus).join(","))
        .numbers("threads", whole, |place| f64::from(place.placement.threads))
        .text("bound by", |place| &place.placement.bound_by)
        .numbers("waited for a core", percent, |place| Some(place.cpu_wait?.share()))
        .if_any()
        .text("GPU", |place| {
            let gpu = place.placement.gpu.as_ref();
            gpu.map(|it| format!("{}: {} ({})", it.ordinal, it.name, it.pci_bus_id))
                .unwrap_or_default()
        })
        .if_any()
        .finish(footnote)
}

fn setting(run: &RunAnalysis) -> Option<Table> {
    let (setting, launches) = (run.setting(), list(&run.measured.launches));
    let facts = setting.0.iter().map(|fact| (fact.key, &fact.value));
    Table::of("What was run", facts.chain([("launches", &launches)]))
        .text("fact", |(key, _)| key.replace('_', " "))
        .text("value", |(_, value)| value)
        .finish("")
}
