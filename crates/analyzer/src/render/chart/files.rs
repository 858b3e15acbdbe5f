//! The file names of the charts.

use std::collections::HashMap;

/// The charts of a run, as their names end.
const OF_A_RUN: &[&str] = &[
    "breakdown",
    "call_tree",
    "cost",
    "differences",
    "exchange_differences",
    "flame_graph",
    "parts",
    "ranks",
    "savings",
    "spread",
    "timeline",
    "traffic",
];
const SCALING: &str = "scaling";
const RANKING: &str = "ranking";
const FORECAST: &str = "forecast";
const FORMATS: &str = "formats";
/// The charts that belong to no run.
const ALONE: &[&str] = &[SCALING, RANKING, FORECAST, FORMATS];

/// Hands out beginnings of file names, each only once.
#[derive(Default)]
pub(crate) struct Stems(HashMap<String, usize>);

impl Stems {
    pub(crate) fn of_run(&mut self, ranks: Option<u32>) -> String {
        self.unique(ranks.map_or("run".to_owned(), |ranks| format!("{ranks}ranks")))
    }

    pub(crate) fn of_scaling(&mut self) -> String {
        self.unique(SCALING.to_owned())
    }

    pub(crate) fn of_forecast(&mut self) -> String {
        self.unique(FORECAST.to_owned())
    }

    pub(crate) fn of_formats(&mut self) -> String {
        self.unique(FORMATS.to_owned())
    }

    pub(crate) fn of_ranking(&mut self) -> String {
        self.unique(RANKING.to_owned())
    }

    fn unique(&mut self, stem: String) -> String {
        match *self.0.entry(stem.clone()).and_modify(|uses| *uses += 1).or_insert(1) {
            1 => stem,
            uses => format!("{stem}-{uses}"),
        }
    }
}

/// Whether a report could have given a chart this name.
pub(crate) fn is_file_name(name: &str) -> bool {
    let is_number = |text: &str| text.parse::<u32>().is_ok();
    let is_run = |stem: &str| stem == "run" || stem.strip_suffix("ranks").is_some_and(is_number);
    let parts = Vec::from_iter(name.strip_suffix(".svg").unwrap_or_default().split('-'));
    let (stem, rest) = match &parts[..] {
        [stem, uses, rest @ ..] if is_number(uses) => (*stem, rest),
        [stem, rest @ ..] => (*stem, rest),
        [] => return false,
    };
    match rest {
        [] => ALONE.contains(&stem),
        [chart] => is_run(stem) && OF_A_RUN.contains(chart),
        ["timeline", place] => is_run(stem) && is_number(place),
        _ => false,
    }
}
