//! `analyzer score`.

mod compiler_flags;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use profile_format::filter::pattern_for;
use profile_format::profile::Profile;
use profile_format::profile::RegionKind;
use profile_format::timeline::Encoder;
use serde::Serialize;

use crate::load::Launch;
use crate::model::Category;
use crate::render::page::{Block, Page, Section, Table};
use crate::render::terminal;
use crate::{display, load};

const EXAMPLES: &str = "\
Examples:
  analyzer score results
  TRACE=trace TRACE_FILTER=results/score.filt mpirun -np 8 solver";

/// Leaving out a region with a smaller share of all visits would gain nothing.
const LEAST_SHARE_OF_VISITS: f64 = 0.001;
const MOST_ROWS: usize = 60;
const LEAST_VISITS_A_RANK: u64 = 100;
/// A message is a timeline's longest mark.
const MESSAGE_BYTES: f64 = (Encoder::MAX_WORDS * size_of::<u32>()) as f64;

/// Says what each region costs to record, and writes a filter that cuts the cost
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// A folder with profiles at any depth
    dir: PathBuf,
    /// Where to write the filter [default: DIR/score.filt]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Exclude frequent regions whose recording costs more than this many per cent of their time
    #[arg(long, value_name = "PERCENT", default_value_t = 2, value_parser = clap::value_parser!(u8).range(..=100))]
    max_overhead: u8,
    /// Print one JSON document instead of a table
    #[arg(long)]
    json: bool,
}

/// A region's figures, summed over launches, ranks, threads and streams.
#[derive(Default, Serialize)]
struct Score<'a> {
    name: &'a str,
    /// On threads.
    visits: u64,
    inclusive_s: f64,
    recording_s: f64,
    trace_bytes: u64,
    communication: bool,
    exclude: bool,
}

pub(crate) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { dir, out, max_overhead, json } = arguments;
    let results = load::results(dir)?;
    results
        .all_damage()
        .for_each(|damage| eprintln!("{}", terminal::wrapped(&damage.to_string(), "warning: ")));
    let profiles = Vec::from_iter(results.launches.iter().flat_map(|launch| &launch.profiles));
    ensure!(
        !profiles.is_empty(),
        "{} has no profile of ours; run with TRACE=profile",
        dir.display()
    );
    let scores = scores(&profiles, f64::from(*max_overhead) / 100.0);
    let out = out.clone().unwrap_or_else(|| {
        if dir.is_dir() { dir.join("score.filt") } else { dir.with_file_name("score.filt") }
    });
    fs::write(&out, filter(&profiles, &scores)).with_context(|| {
        format!("cannot write the filter {}; choose a file with --out", out.display())
    })?;
    let message_bytes = message_bytes(&results.launches);
    let excluded =
        BTreeSet::from_iter(scores.iter().filter(|score| score.exclude).map(|score| score.name));
    let flags = compiler_flags::of(&profiles, &excluded);
    let text = if *json {
        let document = serde_json::json!({
            "filter": out.to_string_lossy(), "regions": scores, "message_trace_bytes": message_bytes,
            "compiler_flags": flags,
        });
        serde_json::to_string_pretty(&document)? + "\n"
    } else {
        terminal::render(&page(&scores, message_bytes, profiles.len())) + &how_to_use(&out, &flags)
    };
    Ok(io::stdout().write_all(text.as_bytes())?)
}

/// What the messages and collectives under `mpi-record` take in the timelines. No filter cuts it.
fn message_bytes(launches: &[Launch]) -> Option<f64> {
    let of_rank = |full: &Profile| {
        let calls = full.mpi.as_ref()?;
        let volumes = calls.peers.iter().flat_map(|it| [it.sent, it.received, it.put, it.got]);
        let paths = full.locations.iter().flat_map(|location| &location.paths);
        let collectives = paths
            .filter(|path| full.regions[path.region as usize].kind == Some(RegionKind::Collective));
        let marks = volumes.map(|it| it.messages).chain(collectives.map(|path| path.visits));
        Some(marks.map(|count| count as f64 * MESSAGE_BYTES).sum::<f64>())
    };
    launches.iter().flat_map(|launch| &launch.profiles).filter_map(of_rank).reduce(|a, b| a + b)
}

/// The dearest first.
fn scores<'a>(profiles: &[&'a Profile], max_overhead: f64) -> Vec<Score<'a>> {
    let mut scores = BTreeMap::new();
    for profile in profiles {
        for location in &profile.locations {
            for path in &location.paths {
                let region = &profile.regions[path.region as usize];
                let name = region.name.as_str();
                let score = scores.entry(name).or_insert(Score { name, ..Score::default() });
                score.communication |= Category::of(region.role).is_communication();
                let bytes = location.device.map_or(Encoder::VISIT_BYTES, |_| Encoder::WORK_BYTES);
                score.trace_bytes =
                    score.trace_bytes.saturating_add(path.visits.saturating_mul(bytes));
                if location.device.is_none() {
                    score.visits = score.visits.saturating_add(path.visits);
                    score.inclusive_s += path.inclusive_s;
                    score.recording_s += path.visits as f64 * profile.visit_cost_s;
                }
            }
        }
    }
    let mut scores = Vec::from_iter(scores.into_values());
    let all_visits: f64 = scores.iter().map(|score| score.visits as f64).sum();
    for score in &mut scores {
        let is_frequent = score.visits >= LEAST_VISITS_A_RANK * profiles.len() as u64
            && score.visits as f64 >= LEAST_SHARE_OF_VISITS * all_visits;
        let is_short = score.recording_s > max_overhead * score.inclusive_s;
        score.exclude = is_frequent && is_short && !score.communication;
    }
    scores.sort_by(|a, b| b.recording_s.total_cmp(&a.recording_s));
    scores
}

/// The new filter takes the place of the one that the profiles were made with. Its lines are
/// optional, since rank 0 warns of patterns that it does not meet, and other ranks may have.
fn filter(profiles: &[&Profile], scores: &[Score]) -> String {
    let mut text =
        String::from("# Written by `analyzer score`.\nSCOREP_REGION_NAMES_BEGIN\n  EXCLUDE\n");
    for score in scores.iter().filter(|score| score.exclude) {
        let (visits, each_s) = (score.visits, score.inclusive_s / score.visits as f64);
        text += &format!(
            "    {}  # {visits} visits of {:.0} ns # optional\n",
            pattern(score.name),
            each_s * 1e9
        );
    }
    let earlier =
        profiles.iter().flat_map(|profile| &profile.filter).flat_map(|used| &used.excluded);
    let mut earlier = BTreeSet::from_iter(earlier.map(|region| region.name.as_str()));
    earlier.retain(|&name| scores.iter().all(|score| score.name != name));
    for name in earlier {
        text += &format!("    {}  # left out of this run already # optional\n", pattern(name));
    }
    text + "SCOREP_REGION_NAMES_END\n"
}

/// A character that a terminal would act on gets a wildcard for each of its bytes.
fn pattern(name: &str) -> String {
    let spelled = |character: char| match character.to_string() {
        text if display::printable(&text) == text => text,
        // `pattern_for` writes a line end as `?`.
        text => "\n".repeat(text.len()),
    };
    pattern_for(&String::from_iter(name.chars().map(spelled)))
}

fn page(scores: &[Score], message_bytes: Option<f64>, profiles: usize) -> Page {
    let cost = |with_excluded: bool| {
        let counted = || scores.iter().filter(|score| with_excluded || !score.exclude);
        let recording_s: f64 = counted().map(|score| score.recording_s).sum();
        let bytes: f64 = counted().map(|score| score.trace_bytes as f64).sum();
        let each = |total: f64| total.abs() / profiles as f64;
        format!(
            "{} and {} of timeline",
            display::seconds(each(recording_s)),
            display::bytes(each(bytes + message_bytes.unwrap_or(0.0)))
        )
    };
    let remedy = match scores.iter().filter(|score| score.exclude).count() {
        0 => "No region is frequent and short enough to be worth excluding.".to_owned(),
        count => {
            format!("Excluding {} cuts that to {}.", display::count(count, "region"), cost(false))
        }
    };
    let messages = message_bytes.map(|bytes| {
        format!(
            " Of the timeline, {} is messages and collectives, and the time to follow those is not \
             included.",
            display::bytes(bytes / profiles as f64)
        )
    });
    let table = Table::of("Summed over all ranks and threads", scores.iter().take(MOST_ROWS))
        .text("Region", |score| score.name)
        .numbers("Visits", display::whole, |score| score.visits as f64)
        .numbers("Time a visit", display::seconds, |score| score.inclusive_s / score.visits as f64)
        .numbers("Recording", display::seconds, |score| score.recording_s)
        .numbers("Overhead", display::percent, |score| score.recording_s / score.inclusive_s)
        .numbers("Trace size", display::bytes, |score| score.trace_bytes as f64)
        .text("Filter", |score| if score.exclude { "exclude" } else { "keep" })
        .finish(
            "Overhead is the recording's cost against the region's own time. Communication is \
             always kept. Trace sizes leave out messages. These are the dearest, and --json has all.",
        );
    Page {
        answer: format!(
            "Recording costs a rank about {}.{} {remedy}",
            cost(true),
            messages.unwrap_or_default()
        ),
        sections: vec![Section {
            title: "Regions".into(),
            blocks: Vec::from_iter(table.map(Block::Table)),
        }],
    }
}

fn how_to_use(filter: &Path, flags: &[String]) -> String {
    let mut text =
        format!("\nThe filter, for TRACE_FILTER or SCOREP_FILTERING_FILE: {}\n", filter.display());
    if !flags.is_empty() {
        text += "\nAn excluded function still calls its hooks. To remove those, give GCC these beside\n-finstrument-functions:\n";
        flags.iter().for_each(|flag| text += &format!("  {flag}\n"));
    }
    text
}
