//! What profiles and timelines add to a run.

use std::collections::BTreeSet;

use profile_format::study::BASELINE;

use super::warnings;
use crate::load::{Damage, Harm, Launch};
use crate::merge::{self, Recording};
use crate::model::{Category, Efficiency, RegionTime, Run, SlowRank, StreamWork, WHOLE_PROGRAM};
use crate::stats::ratio;
use crate::words::list;

const SLOWEST_RANKS: usize = 5;

/// Returns the damage that only reading the timelines reveals.
pub(super) fn add_launches(run: &mut Run, launches: &[&Launch]) -> anyhow::Result<Vec<Damage>> {
    let mut damage = Vec::new();
    let recordings = launches
        .iter()
        .map(|launch| Recording { profiles: &launch.profiles, study: launch.studies.first() });
    add_profiles(
        run,
        &Vec::from_iter(recordings.filter(|recording| !recording.profiles.is_empty())),
    )?;
    // Clocks and message numbers hold within a launch, so one launch's timelines speak for the run.
    let traced = launches.iter().filter(|launch| !launch.timelines.is_empty());
    if let Some(launch) = traced.max_by_key(|launch| launch.damage.is_empty())
        && let Err(error) = add_timelines(run, launch, &mut damage)
    {
        damage.push(Damage::new(
            &launch.folder,
            Harm::Unreadable,
            format!("a timeline is damaged: {error}"),
        ));
    }
    Ok(damage)
}

pub(super) fn add_profiles(run: &mut Run, launches: &[Recording]) -> anyhow::Result<()> {
    let (tree, parts) = rayon::join(|| merge::call_tree(launches), || merge::breakdown(launches));
    (run.call_tree, run.regions) = tree?;
    run.streams = streams(&run.regions);
    let (mut breakdown, ranks) = parts?;
    // With no roles at all, everything would be "other".
    breakdown.retain(|row| {
        Category::ALL
            .iter()
            .any(|&category| category != Category::Other && row.mean.get(category).is_some())
    });
    breakdown.sort_by_key(|row| run.backends.iter().position(|backend| backend.name == row.name));
    run.breakdown = breakdown;

    let profiles = || launches.iter().flat_map(|launch| launch.profiles);
    if !ranks.is_empty() {
        run.slowest_ranks = slowest(ranks.iter().map(|rank| (rank.rank, rank.host, rank.useful_s)));
        let mean_s = ranks.iter().map(|rank| rank.useful_s).sum::<f64>() / ranks.len() as f64;
        let max_s = ranks.iter().map(|rank| rank.useful_s).fold(0.0, f64::max);
        let run_s = ranks.iter().map(|rank| rank.total_s).fold(0.0, f64::max);
        let knows_communication =
            run.breakdown.iter().any(|row| row.mean.communication_share().is_some());
        run.efficiency.extend(
            Efficiency::new(WHOLE_PROGRAM, mean_s, max_s, run_s).filter(|_| knows_communication),
        );
        run.setting.0.push((
            "hosts",
            list(BTreeSet::from_iter(profiles().map(|profile| &profile.origin.host))),
        ));
    }
    let filters =
        BTreeSet::from_iter(profiles().filter_map(|profile| Some(&profile.filter.as_ref()?.path)));
    if !filters.is_empty() {
        run.setting.0.push(("filter", list(filters)));
    }
    run.warnings.extend(warnings::for_profiles(&Vec::from_iter(profiles())));
    Ok(())
}

fn add_timelines(
    run: &mut Run,
    launch: &Launch,
    damage: &mut Vec<Damage>,
) -> Result<(), profile_format::Error> {
    let timelines = launch.open_timelines(damage);
    run.waiting = merge::waiting(&timelines)?;
    run.waiting.sort_by_key(|row| run.backends.iter().position(|backend| backend.name == row.name));
    run.excerpt = merge::excerpt(&timelines, Some(run.recommended.as_deref().unwrap_or(BASELINE)))?;
    Ok(())
}

/// The slowest of several ranks, each given with its host and its compute time.
pub(super) fn slowest<'a>(ranks: impl Iterator<Item = (u32, &'a str, f64)>) -> Vec<SlowRank> {
    let mut ranks = Vec::from_iter(ranks);
    let mean_s = ranks.iter().map(|&(_, _, time)| time).sum::<f64>() / ranks.len() as f64;
    ranks.sort_by(|a, b| b.2.total_cmp(&a.2));
    let row = |&(rank, host, compute_s): &(u32, &str, f64)| {
        Some(SlowRank {
            rank,
            host: host.to_owned(),
            compute_s,
            above_mean: ratio(compute_s, mean_s)? - 1.0,
        })
    };
    ranks.iter().take(if ranks.len() > 1 { SLOWEST_RANKS } else { 0 }).filter_map(row).collect()
}

/// A launch site's span and the work that it queued have the same name.
fn streams(regions: &[RegionTime]) -> Vec<StreamWork> {
    let each = |region: &RegionTime| ratio(region.inclusive_s, region.visits as f64);
    let work = |region: &RegionTime| {
        let stream = region.stream.clone()?;
        let launch_site =
            regions.iter().find(|site| site.stream.is_none() && site.name == region.name);
        let (launch_s, device_s) = (launch_site.and_then(each), each(region)?);
        Some(StreamWork {
            stream,
            name: region.name.clone(),
            visits: region.visits,
            launch_s,
            device_s,
        })
    };
    let mut streams: Vec<StreamWork> = regions.iter().filter_map(work).collect();
    streams.sort_by(|a, b| a.stream.cmp(&b.stream));
    streams
}
