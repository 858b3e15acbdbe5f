//! Merges the profiles of all ranks and launches of a run.

use crate::model::GpuUse;
use paired_stats::mean;
use paired_stats::ratio;
use polars::prelude::PolarsResult;
use profile_format::profile::GpuTime;
use profile_format::profile::Profile;
use profile_format::study::Study;

use super::{breakdown, call_tree, flaws};
use crate::model::{BackendStudy, MergedProfile, RegionTime, StreamWork};

#[derive(Clone, Copy)]
pub(super) struct ProfiledLaunch<'a> {
    pub(super) ranks: u32,
    pub(super) profiles: &'a [Profile],
    /// Any rank's study file, if the program was our benchmark.
    pub(super) study: Option<&'a Study>,
}

/// Nothing if no launch has a profile. `study` is the run's, if it is one of our benchmark.
pub(super) fn merged<'a>(
    launches: impl IntoIterator<Item = ProfiledLaunch<'a>>,
    study: Option<&BackendStudy>,
) -> PolarsResult<Option<MergedProfile>> {
    let launches = Vec::from_iter(launches.into_iter().filter(|it| !it.profiles.is_empty()));
    if launches.is_empty() {
        return Ok(None);
    }
    let by_launch = Vec::from_iter(launches.iter().map(|launch| launch.profiles));
    let profiles = || by_launch.iter().copied().flatten();
    let split = || match study {
        Some(study) => {
            let studied = launches.iter().filter_map(|it| Some((it.study?, it.profiles)));
            breakdown::of_study(studied, study)
        }
        None => breakdown::of_program(&by_launch),
    };
    let (tree, split) = rayon::join(|| call_tree::call_tree(&by_launch), split);
    let ((call_tree, regions), split) = (tree?, split?);
    let is_finished = |launch: &ProfiledLaunch| {
        launch.profiles.len() == launch.ranks as usize
            && launch.profiles.iter().all(|full| full.complete)
    };
    Ok(Some(MergedProfile {
        streams: streams(&regions),
        gpu: gpu(&Vec::from_iter(profiles())),
        regions,
        call_tree,
        breakdown: split.rows,
        no_share: split.no_share,
        rank_times: split.rank_times,
        launch_times: split.launch_times,
        profiles: profiles().count(),
        finished: launches.iter().map(is_finished).collect(),
        hosts: profiles().map(|full| full.origin.host.clone()).collect(),
        filters: profiles().filter_map(|it| Some(it.filter.as_ref()?.path.clone())).collect(),
        flaws: flaws::of(&by_launch, study.is_some()),
    }))
}

/// A launch site's span and the work that it queued have the same name, and one visit each. A span
/// of that name with far fewer visits is some caller of the launches, and not one of them.
fn streams(regions: &[RegionTime]) -> Vec<StreamWork> {
    let each = |region: &RegionTime| ratio(region.inclusive_s, region.visits as f64);
    let work = |region: &RegionTime| {
        let stream = region.stream.clone()?;
        let launch_site = regions.iter().find(|site| {
            site.stream.is_none() && site.name == region.name && site.visits >= region.visits / 2
        });
        Some(StreamWork {
            stream,
            name: region.name.clone(),
            visits: region.visits,
            launched_by: region.launched_by.iter().cloned().collect(),
            launch_s: launch_site.and_then(each),
            device_s: each(region)?,
        })
    };
    let mut streams: Vec<StreamWork> = regions.iter().filter_map(work).collect();
    streams.sort_by(|a, b| a.stream.cmp(&b.stream));
    streams
}

/// The mean of the ranks that CUPTI saw.
fn gpu(profiles: &[&Profile]) -> Option<GpuUse> {
    let seen = Vec::from_iter(
        profiles.iter().filter_map(|profile| Some((profile.gpu?, profile.running_s()))),
    );
    let a_rank = |time_s: fn(&GpuTime) -> f64| mean(seen.iter().map(|(gpu, _)| time_s(gpu)));
    let (run_s, busy_s) = (mean(seen.iter().map(|&(_, run_s)| run_s))?, a_rank(|gpu| gpu.busy_s)?);
    Some(GpuUse {
        busy_s,
        idle_s: (run_s - busy_s).max(0.0),
        kernels_s: a_rank(|gpu| gpu.kernels_s)?,
        copies_s: a_rank(|gpu| gpu.copies_s)?,
        exchanges_s: a_rank(|gpu| gpu.exchanges_s)?,
        hidden_s: a_rank(|gpu| gpu.hidden_s)?,
    })
}
