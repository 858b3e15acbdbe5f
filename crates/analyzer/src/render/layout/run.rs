//! The section of one run: the answer first, then the evidence.

use anyhow::Result;

use super::cells::notes;
use super::{backends, calls, regions, replay, solves, time, waiting};
use crate::analysis::{Analysis, RunAnalysis};
use crate::render::chart;
use crate::render::page::{Block, Section, Table};
use crate::words::{list, percent, ranges, rank, whole};

/// `stem` begins the file names of its charts.
pub(super) fn section(
    run: &RunAnalysis,
    answer: Option<Block>,
    stem: &str,
    analysis: &Analysis,
) -> Result<Section> {
    let mut blocks = vec![answer, notes("Warnings", true, run.warnings())];
    blocks.extend(match run.measured.study {
        Some(_) if run.verdicts.replay().is_some() => of_replay(run, stem)?,
        Some(_) => of_study(run, stem, analysis)?,
        None if run.measured.mpi.is_some() => of_recording(run, stem, analysis.runs.len())?,
        None => of_program(run, stem, analysis.runs.len())?,
    });
    let traffic = chart::traffic(run, stem)?.filter(|_| run.measured.mpi.is_none());
    let timelines = Some(chart::timelines(run, stem)?).filter(|charts| !charts.is_empty());
    blocks.extend([
        Block::fold(
            "Timeline and waiting",
            [
                timelines.map(Block::Charts),
                waiting::by_call(run).map(Block::Table),
                waiting::table(run).map(Block::Table),
            ],
        ),
        Block::fold("Traffic", [traffic.map(Block::Chart)]),
        Block::fold(
            "What was run",
            [setting(run).map(Block::Table), placement(run).map(Block::Table)],
        ),
    ]);
    Ok(Section { title: run.title(), blocks: blocks.into_iter().flatten().collect() })
}

fn of_study(run: &RunAnalysis, stem: &str, analysis: &Analysis) -> Result<Vec<Option<Block>>> {
    let (products, runs) = (analysis.products, analysis.runs.len());
    let differences = chart::product_differences(run, stem)?.map(Block::Chart);
    let cost = chart::cost(run, stem, products)?.map(Block::Chart);
    // What shows the answer for one solve is where the costs cross.
    let (leading, other) =
        if products.is_some() { (cost, differences) } else { (differences, cost) };
    let solves = run.verdicts.solves(&run.measured, products);
    let (paired, times) = (backends::differences(run, products), backends::times(run));
    let (first, second) = if paired.is_some() { (paired, times) } else { (times, None) };
    // At one rank every backend does the same.
    let (first, second) =
        if run.measured.ranks == Some(1) { (None, first) } else { (first, second) };
    Ok(vec![
        leading,
        first.map(Block::Table),
        backends::problems(run),
        solves::lookup(run, &solves, analysis),
        notes("Findings", false, run.findings()),
        Block::fold(
            "When each backend pays off",
            [
                solves::table(&solves).map(Block::Table),
                other,
                backends::unresolved(run),
                backends::setups(run).map(Block::Table),
            ],
        ),
        Block::fold(
            "Times and their spread",
            [
                second.map(Block::Table),
                chart::exchange_differences(run, stem)?.map(Block::Chart),
                chart::spread(run, stem)?.map(Block::Chart),
            ],
        ),
        Block::fold(
            "Where the time goes",
            [
                chart::breakdown(run, stem)?.map(Block::Chart),
                time::breakdown(run).map(Block::Table),
                time::efficiency(run).map(Block::Table),
                time::slowest_ranks(run).map(Block::Table),
                time::streams(run).map(Block::Table),
            ],
        ),
        Block::fold(
            "Regions and call tree",
            [
                regions::regions(run, runs).map(Block::Table),
                chart::ranks(run, stem)?.map(Block::Chart),
                chart::call_tree(run, stem)?.map(Block::Chart),
                regions::call_tree(run, runs).map(Block::Tree),
            ],
        ),
    ])
}

fn of_replay(run: &RunAnalysis, stem: &str) -> Result<Vec<Option<Block>>> {
    Ok(vec![
        chart::savings(run, stem)?.map(Block::Chart),
        replay::savings(run).map(Block::Table),
        backends::problems(run),
        notes("Findings", false, run.findings()),
        replay::rewriting(run),
        Block::fold(
            "Times and their spread",
            [
                backends::times(run).map(Block::Table),
                chart::product_differences(run, stem)?.map(Block::Chart),
                chart::exchange_differences(run, stem)?.map(Block::Chart),
                chart::spread(run, stem)?.map(Block::Chart),
                backends::setups(run).map(Block::Table),
            ],
        ),
        Block::fold(
            "Where the time goes",
            [
                chart::breakdown(run, stem)?.map(Block::Chart),
                time::breakdown(run).map(Block::Table),
            ],
        ),
    ])
}

/// For a program that ran under `mpi-record`.
fn of_recording(run: &RunAnalysis, stem: &str, runs: usize) -> Result<Vec<Option<Block>>> {
    Ok(vec![
        chart::breakdown(run, stem)?.map(Block::Chart),
        calls::call_sites(run).map(Block::Table),
        notes("Findings", false, run.findings()),
        calls::exchanges(run).map(Block::Table),
        time::efficiency(run).map(Block::Table),
        calls::sizes(run).map(Block::Table),
        chart::traffic(run, stem)?.map(Block::Chart),
        Block::fold(
            "Rank by rank",
            [
                chart::ranks(run, stem)?.map(Block::Chart),
                time::slowest_ranks(run).map(Block::Table),
            ],
        ),
        Block::fold(
            "Where the time goes",
            [time::breakdown(run).map(Block::Table), time::streams(run).map(Block::Table)],
        ),
        Block::fold(
            "Regions and call tree",
            [
                regions::regions(run, runs).map(Block::Table),
                chart::call_tree(run, stem)?.map(Block::Chart),
                regions::call_tree(run, runs).map(Block::Tree),
            ],
        ),
    ])
}

fn of_program(run: &RunAnalysis, stem: &str, runs: usize) -> Result<Vec<Option<Block>>> {
    Ok(vec![
        chart::breakdown(run, stem)?.map(Block::Chart),
        notes("Findings", false, run.findings()),
        regions::regions(run, runs).map(Block::Table),
        chart::call_tree(run, stem)?.map(Block::Chart),
        time::efficiency(run).map(Block::Detail),
        Block::fold("Call tree", [regions::call_tree(run, runs).map(Block::Tree)]),
        Block::fold(
            "Rank by rank",
            [
                chart::ranks(run, stem)?.map(Block::Chart),
                time::slowest_ranks(run).map(Block::Table),
            ],
        ),
        Block::fold(
            "Where the time goes",
            [time::breakdown(run).map(Block::Table), time::streams(run).map(Block::Table)],
        ),
    ])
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
    Table::of("Setting", facts.chain([("launches", &launches)]))
        .text("fact", |(key, _)| key.replace('_', " "))
        .text("value", |(_, value)| value)
        .finish("")
}
