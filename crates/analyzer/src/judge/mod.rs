//! Turns loaded results into a report: runs, verdicts, findings and warnings.

mod answer;
mod backends;
mod contest;
mod findings;
mod foreign;
mod formats;
mod placement;
mod recorded;
mod study;
mod warnings;

use profile_format::study::Configuration;

use crate::load::{Damage, Launch, Results};
use crate::model::{FormatComparison, JSON_VERSION, Report, Run};

/// `products` is the length of the solve to recommend a backend for.
pub(crate) fn report(results: &Results, products: Option<u64>) -> anyhow::Result<Report> {
    let mut damage: Vec<Damage> = results.all_damage().cloned().collect();
    let groups = group(&results.launches);
    let configurations =
        Vec::from_iter(groups.iter().filter_map(|(subject, _)| subject.configuration()));
    let mut runs = Vec::new();
    for (subject, launches) in &groups {
        let mut run = match subject {
            Subject::Study(configuration) => {
                study::run(configuration, &configurations, launches, products)?
            }
            Subject::Program(program) => {
                Run { name: (*program).to_owned(), series: (*program).to_owned(), ..Run::default() }
            }
        };
        run.ranks = Some(launches[0].ranks);
        run.launches = launches.iter().map(|launch| launch.name.clone()).collect();

        let mut timeline_damage = recorded::add_launches(&mut run, launches)?;
        let known = launches.iter().flat_map(|launch| &launch.damage);
        run.complete = !known.chain(&timeline_damage).any(Damage::loses_data);
        damage.append(&mut timeline_damage);
        runs.push(run);
    }
    for launch in &results.foreign {
        runs.extend(foreign::runs(launch, products)?);
    }
    tell_apart(&mut runs);
    runs.sort_by(|a, b| (&a.series, a.ranks, &a.name).cmp(&(&b.series, b.ranks, &b.name)));
    runs.iter_mut().for_each(conclude);

    let compared = results.launches.iter().filter(|launch| !launch.comparisons.is_empty());
    let formats = compared.map(formats::comparison).collect::<anyhow::Result<Vec<_>>>()?;
    Ok(Report {
        version: JSON_VERSION,
        answer: headline(&runs, &formats),
        complete: !damage.iter().any(Damage::loses_data),
        emulated: runs.iter().any(|run| run.emulated)
            || formats.iter().any(|formats| formats.emulated),
        products,
        runs,
        formats,
        damage,
    })
}

/// What the launches of one run have in common, besides their rank count.
#[derive(Clone, Copy, PartialEq)]
enum Subject<'a> {
    Study(&'a Configuration),
    Program(&'a str),
}

impl<'a> Subject<'a> {
    fn of(launch: &'a Launch) -> Option<Self> {
        let study = launch.studies.first().map(|study| Self::Study(&study.configuration));
        study.or(launch.profiles.first().map(|profile| Self::Program(&profile.program)))
    }

    fn configuration(self) -> Option<&'a Configuration> {
        if let Self::Study(configuration) = self { Some(configuration) } else { None }
    }
}

/// The launches of each run. An emulated launch never joins a real one.
fn group(launches: &[Launch]) -> Vec<(Subject<'_>, Vec<&Launch>)> {
    let kind = |launch: &Launch| (launch.ranks, study::is_emulated(launch));
    let mut groups: Vec<(Subject, Vec<&Launch>)> = Vec::new();
    for launch in launches {
        let Some(subject) = Subject::of(launch) else { continue };
        match groups
            .iter_mut()
            .find(|(other, members)| *other == subject && kind(members[0]) == kind(launch))
        {
            Some((_, members)) => members.push(launch),
            None => groups.push((subject, vec![launch])),
        }
    }
    groups
}

/// Runs that would have the same title, such as those of two PSBLAS jobs, also name a launch.
fn tell_apart(runs: &mut [Run]) {
    let titles = Vec::from_iter(runs.iter().map(Run::title));
    for (run, title) in runs.iter_mut().zip(&titles) {
        if titles.iter().filter(|other| *other == title).count() > 1 {
            run.name += &format!(", {}", run.launches[0]);
        }
    }
}

fn conclude(run: &mut Run) {
    if run.answer.is_empty() {
        run.answer = answer::for_program(run);
    }
    if run.emulated {
        run.answer += " The GPU was emulated, so these times say nothing of a real one.";
    }
    if !run.complete {
        run.answer += " The results are incomplete.";
    }
    run.findings = findings::of(run);
}

/// The answer of the run that users care about most: a real study at the most ranks.
fn headline(runs: &[Run], formats: &[FormatComparison]) -> String {
    let weight = |run: &&Run| {
        (
            run.rounds > 0,
            run.ranks != Some(1),
            !run.emulated,
            run.ranks,
            run.recommended.is_some(),
            run.complete,
        )
    };
    match (runs.iter().rev().max_by_key(weight), formats.first()) {
        (Some(run), Some(formats)) if run.rounds == 0 => formats.answer.clone(),
        (Some(run), _) if runs.len() == 1 => run.answer.clone(),
        (Some(run), _) => format!("{} That is for {}.", run.answer, run.title()),
        (None, formats) => formats.map(|formats| formats.answer.clone()).unwrap_or_default(),
    }
}
