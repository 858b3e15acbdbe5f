//! What runs are called.

use profile_format::study::Configuration;

use crate::display::count;
use crate::model::{FormatStudy, Run, Subject};

/// The facts of a configuration that its name has only where a sibling differs in them.
const TRAITS: [fn(&Configuration) -> String; 6] = [
    |it| format!("checksum {}", it.matrix.checksum),
    |it| format!("{} partition", it.partition),
    |it| if it.overlap { "overlap" } else { "no overlap" }.to_owned(),
    |it| it.staging.as_ref().map(|staging| format!("{staging} staging")).unwrap_or_default(),
    |it| format!("{} window", it.window),
    |it| count(it.threads, "thread"),
];

/// A name for each of `runs`, such that no two have the same title.
pub(crate) fn run_names(runs: &[Run]) -> Vec<String> {
    let names = Vec::from_iter(runs.iter().map(|run| parts(run, runs.iter()).join(", ")));
    let titles = Vec::from_iter(runs.iter().zip(&names).map(|(run, name)| run_title(run, name)));
    // Such as the runs of two PSBLAS jobs.
    let told_apart = |((run, name), title): ((&Run, String), &String)| {
        let is_alone = titles.iter().filter(|other| *other == title).count() == 1;
        if is_alone { name } else { format!("{name}, {}", run.launches[0]) }
    };
    runs.iter().zip(names).zip(&titles).map(told_apart).collect()
}

/// The subject, and whatever sets it apart from its siblings among `all`.
fn parts<'a>(run: &Run, all: impl Iterator<Item = &'a Run> + Clone) -> Vec<String> {
    match &run.subject {
        Subject::Study(own) => {
            let siblings = all.filter_map(Run::configuration).filter(|other| {
                (&other.matrix.name, &other.format, &other.device)
                    == (&own.matrix.name, &own.format, &own.device)
            });
            let differs = |describe: &fn(&Configuration) -> String| {
                siblings.clone().any(|other| describe(other) != describe(own))
            };
            let device = if own.device == "cpu" { "CPU" } else { "GPU" };
            let mut parts = match run.replay() {
                Some(_) => vec![format!("Replay of {}", own.matrix.name)],
                None => vec![own.matrix.name.clone(), format!("{} on {device}", own.format)],
            };
            parts.extend(TRAITS.into_iter().filter(differs).map(|describe| describe(own)));
            parts
        }
        Subject::Psblas { configuration, .. } => {
            let (matrix, variant) = (&configuration.matrix, &configuration.variant);
            let file = run.launches[0].rsplit('/').next().unwrap_or_default();
            let facts = [
                file.split(':').next(),
                matrix.as_deref(),
                configuration.format(),
                variant.as_deref(),
            ];
            facts.into_iter().flatten().map(str::to_owned).collect()
        }
        Subject::Program(name) => vec![name.clone()],
        Subject::ScoreP(path) => vec![path.display().to_string()],
    }
}

pub(crate) fn run_title(run: &Run, name: &str) -> String {
    title(name, run.ranks, run.emulated, run.complete)
}

/// What the runs of a `series` have in common, and what sets them apart from the rest of `all`.
pub(crate) fn series_title<'a>(
    series: &[&Run],
    all: impl Iterator<Item = &'a Run> + Clone,
) -> String {
    let mut shared = parts(series[0], all.clone());
    for run in series {
        let own = parts(run, all.clone());
        shared.retain(|part| own.contains(part));
    }
    title(&shared.join(", "), None, series[0].emulated, series.iter().all(|run| run.complete))
}

pub(crate) fn format_title(study: &FormatStudy) -> String {
    let name = format!("Formats for {}", study.matrix.name);
    title(&name, Some(study.setup.ranks), study.emulated, study.complete)
}

fn title(name: &str, ranks: Option<u32>, emulated: bool, complete: bool) -> String {
    let ranks = ranks.map(|ranks| format!(" at {}", count(ranks, "rank")));
    let emulated = if emulated { " (emulated GPU)" } else { "" };
    let incomplete = if complete { "" } else { " (incomplete)" };
    format!("{name}{}{emulated}{incomplete}", ranks.unwrap_or_default())
}
