//! The warnings that a run earns.

use std::collections::{BTreeSet, HashSet};
use std::mem::discriminant;

use paired_stats::{Verdict, ratio};
use profile_format::profile::Losses;

use super::backends::{Backend, BackendVerdicts};
use super::placement::{self, if_any};
use super::warning::Warning;
use crate::model::{Flaws, LaunchSetup, Run, Subject};

/// Medians and paired rounds that differ by less than this share of a product agree.
const AGREEMENT: f64 = 0.05;

/// Those about how it was run: each kind once, however many launches earn it.
pub(super) fn of_conditions(run: &Run) -> Vec<Warning> {
    let setups = run.study.as_ref().map_or(&[][..], |study| &study.setups);
    let mut warnings = Vec::from_iter(run.emulated.then_some(Warning::Emulated));
    for setup in setups {
        warnings.extend(if_any(setup.matrix_warnings.iter().cloned()).map(Warning::MatrixFiles));
        warnings.extend(placement::warnings(setup).chain(placement::one_node(setup)));
    }
    warnings.extend(unlike_launches(setups));
    let busy = run.profile.as_ref().and_then(|profile| profile.flaws.busy.clone());
    warnings.extend(busy.map(|launch| Warning::Busy { launch, is_set_aside: false }));
    if let Some(mpi) = &run.mpi {
        warnings.extend((mpi.libraries.len() > 1).then_some(Warning::UnlikeLaunches));
        warnings.extend(mpi.launches_differ.then_some(Warning::UnlikeWork));
    }
    if let Some(recorded) = run.replay() {
        warnings.extend(recorded.other_placement.clone().map(Warning::OtherPlacement));
        let is_same = |it: &LaunchSetup| it.environment.mpi_library.starts_with(&recorded.library);
        let other = || Warning::OtherLibrary { recorded: recorded.library.clone() };
        warnings.extend((!setups.iter().all(is_same)).then(other));
    }
    warnings.extend(matches!(run.subject, Subject::Psblas { .. }).then_some(Warning::Printout));
    let mut kinds = HashSet::new();
    warnings.retain(|warning| kinds.insert(discriminant(warning)));
    warnings
}

fn unlike_launches(setups: &[LaunchSetup]) -> Option<Warning> {
    let used = setups.iter().map(|setup| &setup.environment);
    let kinds = used.map(|used| (&used.mpi_library, &used.version, &used.build_profile));
    (BTreeSet::from_iter(kinds).len() > 1).then_some(Warning::UnlikeLaunches)
}

pub(super) fn of_backends(run: &Run, verdicts: &BackendVerdicts) -> impl Iterator<Item = Warning> {
    let unverified = verdicts.timed().filter(|it| !it.verified && run.configuration().is_some());
    let warnings = [
        (verdicts.control.verdict != Verdict::Unresolved).then_some(Warning::ControlFailed),
        if_any(unverified.map(|it| it.name.clone()))
            .map(|backends| Warning::Unverified { backends }),
        drift(verdicts),
    ];
    warnings.into_iter().flatten()
}

/// The backend whose median lies farthest from where its paired rounds put it.
fn drift(verdicts: &BackendVerdicts) -> Option<Warning> {
    let baseline_s = verdicts.baseline()?.product_s?;
    let both_ways = |backend: &Backend| {
        let medians = ratio(backend.product_s?, baseline_s)? - 1.0;
        Some((backend.name.clone(), medians, ratio(-backend.break_even.gain_s?, baseline_s)?))
    };
    let gap = |(_, medians, pairs): &(String, f64, f64)| (medians - pairs).abs();
    let all = verdicts.backends.iter().filter_map(both_ways);
    let widest = all.max_by(|a, b| gap(a).total_cmp(&gap(b)));
    let (backend, medians, pairs) = widest.filter(|widest| gap(widest) > AGREEMENT)?;
    Some(Warning::Drift { backend, medians, pairs })
}

pub(super) fn of_recording(flaws: &Flaws) -> impl Iterator<Item = Warning> {
    let Losses { visits, events, writes } = flaws.unexplained;
    let warnings = [
        flaws.early_end.clone().map(Warning::EndedEarly),
        flaws.margins.map(Warning::OutsideMpi),
        if_any(flaws.filtered_communication.iter().cloned())
            .map(|regions| Warning::FilteredCommunication { regions }),
        flaws.unmatched.clone().map(Warning::UnmatchedPatterns),
        ([visits, events, writes] != [0; 3]).then_some(Warning::UnexplainedLosses {
            visits,
            events,
            writes,
        }),
    ];
    warnings.into_iter().flatten().chain(flaws.stored.iter().cloned().map(Warning::Stored))
}
