//! What makes a result less than it seems, each with its remedy.

use std::collections::BTreeSet;

use profile_format::profile::{FilterUse, Losses, Profile};
use profile_format::study::{BASELINE, Environment, Status};

use super::placement::{self, Seat};
use crate::load::Launch;
use crate::model::{Category, Note, Run, Verdict};
use crate::words::{count, list};

pub(super) fn emulated() -> Note {
    let text =
        "The GPU was emulated: the run shows that the code is right, and nothing about speed.";
    Note::new("emulated", text, "Repeat it on a real GPU.")
}

pub(super) fn debug_build(environment: &Environment) -> Option<Note> {
    let text = "This was a debug build, whose times mean little.";
    (environment.build_profile == "debug")
        .then(|| Note::new("debug_build", text, "Build with --release."))
}

/// Each kind of warning once, however many launches earn it.
pub(super) fn for_study(run: &Run, launches: &[&Launch]) -> Vec<Note> {
    let mut warnings = Vec::new();
    for Launch { studies, .. } in launches {
        let seats = studies.iter().map(|study| Seat {
            origin: &study.origin,
            placement: &study.placement,
            product_bytes: study.share.product_bytes,
        });
        warnings.extend(placement::warnings(&Vec::from_iter(seats)));
        warnings.extend(debug_build(&studies[0].environment));
        warnings.extend(placement::one_node(studies));
    }
    warnings
        .extend([unlike_launches(launches), control(run), unverified(run)].into_iter().flatten());
    let mut kinds = BTreeSet::new();
    warnings.retain(|warning| kinds.insert(warning.kind));
    warnings
}

fn unlike_launches(launches: &[&Launch]) -> Option<Note> {
    let software = launches.iter().map(|launch| &launch.studies[0].environment);
    let kinds = BTreeSet::from_iter(
        software.map(|used| (&used.mpi_library, &used.version, &used.build_profile)),
    );
    let text =
        "The launches of this run used different MPI libraries or builds, and are judged together.";
    (kinds.len() > 1).then(|| {
        Note::new(
            "unlike_launches",
            text,
            "Keep them in two folders, and compare those with `analyzer diff`.",
        )
    })
}

fn control(run: &Run) -> Option<Note> {
    let text = format!(
        "The control failed: {BASELINE} was measurably different from itself, so small differences mean nothing."
    );
    (run.control.verdict != Verdict::Unresolved)
        .then(|| Note::new("control", text, "Repeat the launch on a quieter machine."))
}

fn unverified(run: &Run) -> Option<Note> {
    let unchecked =
        run.timed_backends().filter(|backend| backend.status == Status::Ok && !backend.verified);
    let names = list(unchecked.map(|backend| &backend.name));
    let text =
        format!("The products of {names} were never checked, so none of them is recommended.");
    (!names.is_empty()).then(|| Note::new("unverified", text, "Let the study run to its end."))
}

pub(super) fn for_profiles(profiles: &[&Profile]) -> Vec<Note> {
    let filters = Vec::from_iter(profiles.iter().filter_map(|profile| profile.filter.as_ref()));
    [hidden_communication(&filters), unmatched(&filters), losses(profiles)]
        .into_iter()
        .flatten()
        .collect()
}

fn hidden_communication(filters: &[&FilterUse]) -> Option<Note> {
    let excluded = filters.iter().flat_map(|filter| &filter.excluded);
    let names = excluded
        .filter(|region| Category::of(region.role).is_communication())
        .map(|region| &region.name);
    let names = list(BTreeSet::from_iter(names));
    let text = format!(
        "The filter left out {names}. That moved communication time into its callers, where it counts as \"other\" unless they have a role."
    );
    (!names.is_empty()).then(|| {
        Note::new(
            "filtered_communication",
            text,
            "Include these regions to see the true share of communication.",
        )
    })
}

/// A pattern that matches on any rank has done its job.
fn unmatched(filters: &[&FilterUse]) -> Option<Note> {
    let fewest = filters.iter().min_by_key(|filter| filter.unmatched_count)?;
    let same_file = || filters.iter().filter(|filter| filter.path == fewest.path);
    let everywhere = Vec::from_iter(
        fewest
            .unmatched
            .iter()
            .filter(|pattern| same_file().all(|filter| filter.unmatched.contains(pattern))),
    );
    let total =
        (fewest.unmatched_count as usize).saturating_sub(fewest.unmatched.len() - everywhere.len());
    let such_as = if total > everywhere.len() { ", such as" } else { ":" };
    let text = format!(
        "In the filter {}, {} matched no region{such_as} {}.",
        fewest.path,
        count(total, "pattern"),
        list(&everywhere)
    );
    (!everywhere.is_empty()).then(|| {
        Note::new("unmatched_patterns", text, "Check them with `analyzer filter explain`.")
    })
}

fn losses(profiles: &[&Profile]) -> Option<Note> {
    let lost = |kind: fn(&Losses) -> u64, noun, effect| {
        let total =
            profiles.iter().map(|profile| kind(&profile.losses)).fold(0, u64::saturating_add);
        (total > 0).then(|| format!("{} {effect}", count(total, noun)))
    };
    let lost = [
        lost(|losses| losses.visits, "visit", "(their time stays with the caller)"),
        lost(|losses| losses.events, "timeline event", "(waits on those ranks are not split)"),
        lost(|losses| losses.writes, "write", "to disk"),
    ];
    let lost = list(lost.into_iter().flatten());
    let advice = "Raise TRACE_MEMORY, free some disk, or filter with `analyzer score`.";
    (!lost.is_empty()).then(|| Note::new("losses", format!("The recording lost {lost}."), advice))
}
