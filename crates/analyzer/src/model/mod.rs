//! What a report says. Its fields are the keys of `report --json` and the columns of the CSV
//! tables; `docs/analyzer.md` describes them. What was not measured is `None`, never zero.

mod backend;
mod time;
mod timings;

use profile_format::study::{Gpu, Status};
use serde::{Serialize, Serializer};

use crate::load::Damage;
pub(crate) use backend::*;
pub(crate) use time::*;
pub(crate) use timings::*;

/// The version of the JSON documents that `report` and `diff` print.
pub(crate) const JSON_VERSION: u32 = 1;

#[derive(Debug, Serialize)]
pub(crate) struct Report {
    pub(crate) version: u32,
    pub(crate) answer: String,
    pub(crate) complete: bool,
    pub(crate) emulated: bool,
    /// The length of the solve that the recommendations are for.
    pub(crate) products: Option<u64>,
    pub(crate) runs: Vec<Run>,
    pub(crate) formats: Vec<FormatComparison>,
    pub(crate) damage: Vec<Damage>,
}

/// One configuration at one rank count, over all its launches.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Run {
    /// The matrix and what sets this configuration apart, or the program.
    pub(crate) name: String,
    pub(crate) source: Source,
    pub(crate) ranks: Option<u32>,
    pub(crate) complete: bool,
    pub(crate) emulated: bool,
    pub(crate) device: Option<String>,
    pub(crate) format: Option<String>,
    pub(crate) launches: Vec<String>,
    pub(crate) rounds: usize,
    pub(crate) answer: String,
    pub(crate) recommended: Option<String>,
    pub(crate) findings: Vec<Note>,
    pub(crate) warnings: Vec<Note>,
    pub(crate) setting: Setting,
    pub(crate) compute_s: Option<f64>,
    pub(crate) backends: Vec<Backend>,
    pub(crate) control: BreakEven,
    pub(crate) bandwidth: Option<Bandwidth>,
    pub(crate) efficiency: Vec<Efficiency>,
    pub(crate) breakdown: Vec<Breakdown>,
    pub(crate) waiting: Vec<Waiting>,
    pub(crate) streams: Vec<StreamWork>,
    pub(crate) slowest_ranks: Vec<SlowRank>,
    pub(crate) regions: Vec<RegionTime>,
    pub(crate) call_tree: Vec<CallNode>,
    pub(crate) placement: Vec<RankPlace>,
    pub(crate) traffic: Vec<Traffic>,
    /// Equal for runs that differ only in their rank count.
    #[serde(skip)]
    pub(crate) series: String,
    #[serde(skip)]
    pub(crate) timings: Timings,
    #[serde(skip)]
    pub(crate) excerpt: Option<Excerpt>,
}

impl Run {
    /// Tells this run from the others of a report.
    pub(crate) fn title(&self) -> String {
        title(&self.name, self.ranks, self.emulated, self.complete)
    }

    pub(crate) fn backend(&self, name: &str) -> Option<&Backend> {
        self.backends.iter().find(|backend| backend.name == name)
    }

    /// The backends that have a time.
    pub(crate) fn timed_backends(&self) -> impl Iterator<Item = &Backend> {
        self.backends.iter().filter(|backend| backend.product_s.is_some())
    }
}

fn title(name: &str, ranks: Option<u32>, emulated: bool, complete: bool) -> String {
    let ranks = ranks.map(|ranks| format!(" at {}", crate::words::count(ranks, "rank")));
    let emulated = if emulated { " (emulated GPU)" } else { "" };
    let incomplete = if complete { "" } else { " (incomplete)" };
    format!("{name}{}{emulated}{incomplete}", ranks.unwrap_or_default())
}

/// Which tool measured a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Source {
    #[default]
    Haloscope,
    Psblas,
    ScoreP,
}

/// A finding or a warning, and what to try because of it.
#[derive(Debug, Serialize)]
pub(crate) struct Note {
    pub(crate) kind: &'static str,
    pub(crate) text: String,
    pub(crate) advice: String,
}

impl Note {
    pub(crate) fn new(
        kind: &'static str,
        text: impl Into<String>,
        advice: impl Into<String>,
    ) -> Self {
        Self { kind, text: text.into(), advice: advice.into() }
    }
}

/// What a run was measured on, as named facts in the order that they are shown.
#[derive(Debug, Default)]
pub(crate) struct Setting(pub(crate) Vec<(&'static str, String)>);

impl Setting {
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| *key == name).map(|(_, value)| value.as_str())
    }
}

impl Serialize for Setting {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

/// Where one rank of one launch ran.
#[derive(Debug, Serialize)]
pub(crate) struct RankPlace {
    pub(crate) launch: String,
    pub(crate) rank: u32,
    pub(crate) host: String,
    pub(crate) cpus: String,
    pub(crate) threads: u32,
    pub(crate) bound_by: String,
    pub(crate) gpu: Option<Gpu>,
}

/// One message of a halo exchange.
#[derive(Debug, Serialize)]
pub(crate) struct Traffic {
    pub(crate) from: u32,
    pub(crate) to: u32,
    pub(crate) bytes: u64,
}

/// One launch of `spmv-bench formats`.
#[derive(Debug, Serialize)]
pub(crate) struct FormatComparison {
    pub(crate) matrix: String,
    pub(crate) ranks: u32,
    pub(crate) launch: String,
    pub(crate) complete: bool,
    pub(crate) emulated: bool,
    pub(crate) answer: String,
    pub(crate) warnings: Vec<Note>,
    pub(crate) formats: Vec<Format>,
}

impl FormatComparison {
    pub(crate) fn title(&self) -> String {
        title(
            &format!("Formats for {}", self.matrix),
            Some(self.ranks),
            self.emulated,
            self.complete,
        )
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Format {
    pub(crate) name: String,
    pub(crate) device: String,
    pub(crate) status: Status,
    pub(crate) detail: String,
    pub(crate) product_s: Option<f64>,
    pub(crate) host_x_product_s: Option<f64>,
    pub(crate) first_convert_s: Option<f64>,
    pub(crate) convert_s: Option<f64>,
    pub(crate) bytes: Option<u64>,
    pub(crate) gflops: Option<f64>,
    pub(crate) bandwidth: Option<Bandwidth>,
    pub(crate) error: Option<f64>,
    pub(crate) break_even: BreakEven,
    /// The samples behind `product_s`.
    #[serde(skip)]
    pub(crate) products_s: Vec<f64>,
}
