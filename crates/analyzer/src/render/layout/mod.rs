//! The order in which a report is told: the answer first, then the evidence.

mod backends;
mod time;

use std::collections::{BTreeMap, HashMap};

use super::chart;
use super::page::{Block, Cell, Notes, Page, Section, Table};
use crate::load::Damage;
use crate::model::{Backend, FormatComparison, Note, Report, Run};
use crate::words::{NOT_MEASURED, list, percent, rank, seconds, whole};

/// The rows that all call trees of a page may have together.
const TREE_ROWS: usize = 3000;

pub(crate) fn page(report: &Report) -> anyhow::Result<Page> {
    let mut sections = Vec::new();
    if report.runs.len() > 1 {
        sections.push(overview(&report.runs)?);
    }
    let mut stems = Stems::default();
    for run in &report.runs {
        let stem =
            stems.unique(run.ranks.map_or("run".to_owned(), |ranks| format!("{ranks}ranks")));
        sections.push(run_section(run, &stem, report)?);
    }
    sections.extend(report.formats.iter().map(|comparison| formats_section(comparison, report)));
    if let Some(files) = damage(&report.damage) {
        sections.insert(if report.complete { sections.len() } else { 0 }, files);
    }
    Ok(Page { answer: report.answer.clone(), sections })
}

/// The beginnings of the charts' file names.
#[derive(Default)]
struct Stems(HashMap<String, usize>);

impl Stems {
    fn unique(&mut self, stem: String) -> String {
        match *self.0.entry(stem.clone()).and_modify(|uses| *uses += 1).or_insert(1) {
            1 => stem,
            uses => format!("{stem}-{uses}"),
        }
    }
}

pub(crate) fn damage(damage: &[Damage]) -> Option<Section> {
    const SHOWN: usize = 20;
    let list = |title, loses_data| {
        let mut items =
            damage.iter().filter(|damage| damage.loses_data() == loses_data).map(Damage::to_string);
        let mut shown = Vec::from_iter(items.by_ref().take(SHOWN));
        shown.extend(
            Some(items.count())
                .filter(|&rest| rest > 0)
                .map(|rest| format!("And {} more, which --json lists.", whole(rest as f64))),
        );
        let items = Vec::from_iter(shown.into_iter().map(|text| (text, String::new())));
        (!items.is_empty()).then_some(Block::Notes(Notes { title, alarming: loses_data, items }))
    };
    let blocks = Vec::from_iter(
        [list("The results are incomplete", true), list("Noticed, with no result lost", false)]
            .into_iter()
            .flatten(),
    );
    (!blocks.is_empty()).then(|| Section { title: "Files".to_owned(), blocks })
}

fn overview(runs: &[Run]) -> anyhow::Result<Section> {
    fn chosen(run: &Run) -> Option<&Backend> {
        run.backend(run.recommended.as_deref()?)
    }
    let table = Table::of("Runs", runs)
        .text("run", Run::title)
        .text("use", |run| run.recommended.as_deref().unwrap_or(NOT_MEASURED))
        .if_any()
        .numbers("product", seconds, |run| chosen(run).or(run.timed_backends().next())?.product_s)
        .if_any()
        .cells("against P2P", |run| {
            chosen(run).map_or(Cell::text(NOT_MEASURED), |backend| {
                backends::verdict(backend, &backend.break_even)
            })
        })
        .if_any()
        .numbers("parallel efficiency", percent, |run| {
            let of_chosen =
                run.efficiency.iter().find(|row| Some(&row.name) == run.recommended.as_ref());
            Some(of_chosen.or(run.efficiency.first())?.parallel_efficiency)
        })
        .if_any()
        .finish("");
    let mut blocks = Vec::from_iter(table.map(Block::Table));

    let mut stems = Stems::default();
    for series in scaling_series(runs) {
        blocks.push(Block::Chart(chart::scaling(&series, &stems.unique("scaling".to_owned()))?));
    }
    Ok(Section { title: "Overview".to_owned(), blocks })
}

/// Each configuration that was timed at several rank counts. Threads may fall as ranks rise, but
/// where one rank count was run with several thread counts, each has a series of its own.
fn scaling_series(runs: &[Run]) -> Vec<Vec<&Run>> {
    let studies = Vec::from_iter(runs.iter().filter(|run| run.rounds > 0 && run.ranks.is_some()));
    let mut all: BTreeMap<_, Vec<&Run>> = BTreeMap::new();
    for series in studies.chunk_by(|a, b| a.series == b.series) {
        let repeats_ranks = series.windows(2).any(|pair| pair[0].ranks == pair[1].ranks);
        for run in series {
            let threads = run.setting.get("threads").filter(|_| repeats_ranks);
            all.entry((&run.series, threads)).or_default().push(run);
        }
    }
    all.into_values().filter(|series| series[0].ranks != series[series.len() - 1].ranks).collect()
}

fn notes(title: &'static str, alarming: bool, notes: &[Note]) -> Option<Block> {
    let items = Vec::from_iter(notes.iter().map(|note| (note.text.clone(), note.advice.clone())));
    (!items.is_empty()).then_some(Block::Notes(Notes { title, alarming, items }))
}

/// A section's own answer, unless the page has just led with it.
fn lead(answer: &str, report: &Report) -> Option<Block> {
    (answer != report.answer || report.runs.len() + report.formats.len() > 1)
        .then(|| Block::Text(answer.to_owned()))
}

fn run_section(run: &Run, stem: &str, report: &Report) -> anyhow::Result<Section> {
    // The terminal shows a study's verdicts, but a program's regions.
    let for_programs = if run.backends.is_empty() { Block::Table } else { Block::Detail };
    // At one rank every backend does the same.
    let for_halos =
        if run.ranks == Some(1) && !run.backends.is_empty() { Block::Detail } else { Block::Table };
    let blocks = [
        lead(&run.answer, report),
        backends::times(run, report.products).map(Block::Table),
        backends::problems(run),
        backends::verdicts(run).map(Block::Table),
        backends::unresolved(run),
        chart::cost(run, stem, report.products)?.map(Block::Chart),
        notes("Findings", false, &run.findings),
        notes("Warnings", true, &run.warnings),
        chart::spread(run, stem)?.map(Block::Chart),
        backends::cold(run).map(Block::Detail),
        time::exposure(run).map(Block::Table),
        time::breakdown(run).map(for_halos),
        chart::breakdown(run, stem)?.map(Block::Chart),
        time::streams(run).map(Block::Table),
        time::waiting(run).map(Block::Table),
        chart::timeline(run, stem)?.map(Block::Chart),
        chart::traffic(run, stem)?.map(Block::Chart),
        time::slowest_ranks(run).map(for_programs),
        time::regions(run).map(for_programs),
        time::call_tree(run, TREE_ROWS / report.runs.len()).map(Block::Tree),
        placement(run).map(for_halos),
        setting(run).map(Block::Detail),
    ];
    Ok(Section { title: run.title(), blocks: blocks.into_iter().flatten().collect() })
}

fn placement(run: &Run) -> Option<Table> {
    let first_launch =
        run.placement.iter().take_while(|place| place.launch == run.placement[0].launch);
    let footnote = if run.launches.len() > 1 {
        "The first launch; placement.csv has all of them."
    } else {
        ""
    };
    Table::of_first(8, "Placement", first_launch)
        .numbers("rank", rank, |place| f64::from(place.rank))
        .text("host", |place| &place.host)
        .text("CPUs", |place| &place.cpus)
        .numbers("threads", whole, |place| f64::from(place.threads))
        .text("bound by", |place| &place.bound_by)
        .text("GPU", |place| {
            place
                .gpu
                .as_ref()
                .map(|gpu| format!("{}: {} ({})", gpu.ordinal, gpu.name, gpu.pci_bus_id))
                .unwrap_or_default()
        })
        .if_any()
        .finish(footnote)
}

fn setting(run: &Run) -> Option<Table> {
    let launches = ("launches", list(&run.launches));
    Table::of("What was run", run.setting.0.iter().chain([&launches]))
        .text("fact", |(name, _)| name.replace('_', " "))
        .text("value", |(_, value)| value)
        .finish("")
}

fn formats_section(comparison: &FormatComparison, report: &Report) -> Section {
    let blocks = [lead(&comparison.answer, report)]
        .into_iter()
        .chain(backends::formats(&comparison.formats));
    let blocks = blocks.chain([notes("Warnings", true, &comparison.warnings)]);
    Section { title: comparison.title(), blocks: blocks.flatten().collect() }
}
