//! What the timelines add to a run.

use crate::model::EXCHANGE;
use profile_format::Error;
use profile_format::timeline::Timeline;
use rayon::prelude::*;

use super::{excerpt, waiting};
use crate::load::{Damage, Harm, Launch};
use crate::model::{BackendStudy, MergedTimeline};

/// Also returns the damage that only reading the timelines reveals.
pub(super) fn merged(
    launches: &[&Launch],
    study: Option<&BackendStudy>,
) -> (MergedTimeline, Vec<Damage>) {
    let mut damage = Vec::new();
    // Clocks and message numbers hold within a launch, so one launch's timelines speak for the run.
    let traced = launches.iter().filter(|launch| !launch.timelines.is_empty());
    let Some(launch) = traced.max_by_key(|launch| launch.damage.is_empty()) else {
        return (MergedTimeline::default(), damage);
    };
    let elapsed_s = launch.profiles.iter().map(|profile| profile.elapsed_s).fold(0.0, f64::max);
    let merged =
        of_launch(&launch.open_timelines(&mut damage), elapsed_s, study).unwrap_or_else(|error| {
            let cause = format!("a timeline is damaged: {error}");
            damage.push(Damage::new(&launch.folder, Harm::Unreadable, cause));
            MergedTimeline::default()
        });
    (merged, damage)
}

fn of_launch(
    timelines: &[Timeline],
    elapsed_s: f64,
    study: Option<&BackendStudy>,
) -> Result<MergedTimeline, Error> {
    let backends = study.map_or(&[][..], |study| &study.outcomes);
    let mut merged = waiting::waiting(timelines, elapsed_s)?;
    for row in &mut merged.waiting {
        if let Some(exchange) = study.and_then(|study| study.timings.measure(&row.name, EXCHANGE)) {
            row.limit_transfer(exchange.median);
        }
    }
    merged.waiting.sort_by_key(|row| backends.iter().position(|backend| backend.name == row.name));
    let phases = match study {
        Some(_) => backends.iter().map(|backend| Some(backend.name.as_str())).collect(),
        None => vec![None],
    };
    let excerpts = phases.into_par_iter().map(|phase| excerpt::excerpt(timelines, phase));
    let excerpts = excerpts.filter_map(Result::transpose).collect::<Result<_, _>>()?;
    Ok(MergedTimeline { excerpts, ..merged })
}
