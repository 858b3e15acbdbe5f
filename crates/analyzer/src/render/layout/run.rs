//! The section of one run: the answer first, then the evidence.

use super::functions;
use anyhow::Result;

use super::cells::notes;
use super::{backends, calls, regions, replay, setting, solves, time, waiting};
use crate::analysis::{Analysis, RunAnalysis};
use crate::render::chart;
use crate::render::page::{Block, Section};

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
    let timelines = Some(chart::timelines(run, stem)?).filter(|charts| !charts.is_empty());
    let timeline = [
        timelines.map(Block::Charts),
        waiting::by_call(run).map(Block::Table),
        waiting::table(run).map(Block::Table),
    ];
    let traffic =
        [calls::sizes(run).map(Block::Table), chart::traffic(run, stem)?.map(Block::Chart)];
    let setting = [setting::facts(run), setting::placement(run)].map(|it| it.map(Block::Table));
    blocks.extend([
        Block::fold("Timeline and waiting", timeline),
        Block::fold("Messages and traffic", traffic),
        Block::fold("What was run", setting),
    ]);
    Ok(Section { title: run.title(), blocks: blocks.into_iter().flatten().collect() })
}

fn of_study(run: &RunAnalysis, stem: &str, analysis: &Analysis) -> Result<Vec<Option<Block>>> {
    let products = analysis.products;
    let differences = chart::product_differences(run, stem)?.map(Block::Chart);
    let cost = chart::cost(run, stem, products)?.map(Block::Chart);
    // What shows the answer for one solve is where the costs cross.
    let (chart, folded_chart) =
        if products.is_some() { (cost, differences) } else { (differences, cost) };
    let (table, folded_table) = match (backends::differences(run, products), backends::times(run)) {
        // At one rank every backend does the same.
        (_, times) if run.measured.ranks == Some(1) => (None, times),
        (None, times) => (times, None),
        both => both,
    };
    let solves = run.verdicts.solves(&run.measured, products);
    let break_even = [
        solves::table(&solves).map(Block::Table),
        folded_chart,
        backends::unresolved(run),
        backends::setups(run).map(Block::Table),
    ];
    let times = [
        folded_table.map(Block::Table),
        chart::exchange_differences(run, stem)?.map(Block::Chart),
        chart::spread(run, stem)?.map(Block::Chart),
    ];
    let shares = [
        chart::breakdown(run, stem)?.map(Block::Chart),
        time::breakdown(run).map(Block::Table),
        time::efficiency(run).map(Block::Table),
        time::streams(run).map(Block::Table),
    ];
    Ok(vec![
        chart,
        table.map(Block::Table),
        backends::problems(run),
        solves::lookup(run, &solves, analysis),
        notes("Findings", false, run.findings()),
        Block::fold("Break-even and set-up", break_even),
        Block::fold("Times and their spread", times),
        Block::fold("Where the time goes", shares),
        rank_by_rank(run, stem)?,
        Block::fold("Regions and call tree", profile(run, stem, analysis.runs.len())?),
    ])
}

fn of_replay(run: &RunAnalysis, stem: &str) -> Result<Vec<Option<Block>>> {
    let times = [
        backends::times(run).map(Block::Table),
        chart::product_differences(run, stem)?.map(Block::Chart),
        chart::exchange_differences(run, stem)?.map(Block::Chart),
        chart::spread(run, stem)?.map(Block::Chart),
        backends::setups(run).map(Block::Table),
    ];
    let shares =
        [chart::breakdown(run, stem)?.map(Block::Chart), time::breakdown(run).map(Block::Table)];
    Ok(vec![
        chart::savings(run, stem)?.map(Block::Chart),
        replay::savings(run).map(Block::Table),
        replay::parts(run).map(Block::Table),
        backends::problems(run),
        notes("Findings", false, run.findings()),
        replay::rewriting(run),
        Block::fold("Times and their spread", times),
        Block::fold("Where the time goes", shares),
    ])
}

/// For a program that ran under `mpi-record`.
fn of_recording(run: &RunAnalysis, stem: &str, runs: usize) -> Result<Vec<Option<Block>>> {
    let shares = [
        chart::breakdown(run, stem)?.map(Block::Chart),
        time::breakdown(run).map(Block::Table),
        time::efficiency(run).map(Block::Table),
        time::streams(run).map(Block::Table),
    ];
    Ok(vec![
        chart::parts(run, stem)?.map(Block::Chart),
        notes("What to try", false, run.advice()),
        chart::flame_graph(run, stem)?.map(Block::Chart),
        functions::functions(run).map(Block::Table),
        functions::own_regions(run).map(Block::Table),
        functions::gpu(run).map(Block::Table),
        calls::call_sites(run).map(Block::Table),
        calls::exchanges(run).map(Block::Table),
        notes("Findings", false, run.findings()),
        Block::fold("Where the time goes", shares),
        rank_by_rank(run, stem)?,
        Block::fold("Regions and call tree", profile(run, stem, runs)?),
    ])
}

fn of_program(run: &RunAnalysis, stem: &str, runs: usize) -> Result<Vec<Option<Block>>> {
    let [regions, icicle, tree] = profile(run, stem, runs)?;
    Ok(vec![
        chart::breakdown(run, stem)?.map(Block::Chart),
        notes("Findings", false, run.findings()),
        regions,
        icicle,
        time::efficiency(run).map(Block::Detail),
        program_shares(run),
        rank_by_rank(run, stem)?,
        Block::fold("Every call path", [tree]),
    ])
}

fn program_shares(run: &RunAnalysis) -> Option<Block> {
    let tables = [time::breakdown(run), time::streams(run)];
    Block::fold("Where the time goes", tables.map(|table| table.map(Block::Table)))
}

fn rank_by_rank(run: &RunAnalysis, stem: &str) -> Result<Option<Block>> {
    let chart = chart::ranks(run, stem)?.map(Block::Chart);
    Ok(Block::fold("Rank by rank", [chart, time::slowest_ranks(run).map(Block::Table)]))
}

/// The regions, and the call tree as a chart and as a table.
fn profile(run: &RunAnalysis, stem: &str, runs: usize) -> Result<[Option<Block>; 3]> {
    Ok([
        regions::regions(run, runs).map(Block::Table),
        chart::call_tree(run, stem)?.map(Block::Chart),
        regions::call_tree(run, runs).map(Block::Tree),
    ])
}
