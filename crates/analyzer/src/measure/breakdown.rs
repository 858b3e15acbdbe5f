//! Communication against compute, on the mean rank and on the slowest.

use std::collections::HashMap;
use std::iter::repeat_n;

use polars::prelude::{PolarsResult, col};
use profile_format::profile::{Profile, Role};
use profile_format::study::Study;
use profile_format::warning::Cause;

use super::call_paths::{PRODUCT_REGION, categorised};
use super::rank_split::{self, RankSplit};
use super::rank_times::{self, Observation};
use crate::group_by::GroupBy;
use crate::model::{
    BackendStudy, Breakdown, Category, NoShare, Parts, ProgramTime, RankTime, WHOLE_PROGRAM,
};

/// The parts of a recorded trial that hold no timed products.
const SETUP_REGIONS: [&str; 3] = ["study::setup", "halo::setup", "halo::close"];

pub(super) struct RunSplit {
    pub(super) rows: Vec<Breakdown>,
    pub(super) no_share: Option<NoShare>,
    pub(super) rank_times: Vec<RankTime>,
    pub(super) launch_times: Vec<ProgramTime>,
}

/// The whole program and each of its phases, in the mean launch.
pub(super) fn of_program(launches: &[&[Profile]]) -> PolarsResult<RunSplit> {
    let profiles = Vec::from_iter(launches.iter().copied().flatten());
    let splits = Vec::from_iter(profiles.iter().map(|&full| (full, rank_split::split(full))));
    let kernels_s = Vec::from_iter(profiles.iter().map(|full| kernel_time(full)));
    // Where the work is on GPUs, a rank that gives its own none is idle.
    let is_on_gpus = kernels_s.iter().any(|&seconds| seconds > 0.0);
    let observation = |((profile, split), kernels_s): (&(_, RankSplit), f64)| {
        let (Profile { origin, .. }, total_s): (&Profile, _) = (*profile, split.whole.total_s());
        let work_s = if is_on_gpus { kernels_s.min(total_s) } else { split.whole.own_work_s() };
        Observation { origin, work_s, total_s }
    };
    let rank_times = rank_times::means(splits.iter().zip(kernels_s).map(observation))?;

    let mut table = Rows::new(rank_times.first().map_or(0, |slowest| slowest.rank));
    for (profile, split) in &splits {
        table.push(WHOLE_PROGRAM, profile.origin.rank, &split.whole, 1.0);
        for (phase, parts) in profile.phases.iter().zip(&split.phases) {
            table.push(phase, profile.origin.rank, parts, 1.0);
        }
    }
    let no_share = splits.iter().find_map(|(_, split)| split.no_share.clone());
    let no_share =
        no_share.or_else(|| profiles.iter().find_map(|full| awaited_communication(full)));
    let mut rows = table.means()?;
    for row in &mut rows {
        row.mean.share_is_unknown = no_share.is_some();
        row.slowest.share_is_unknown = no_share.is_some();
    }
    let launch_of_each =
        (0..).zip(launches).flat_map(|(place, ranks)| repeat_n(place, ranks.len()));
    let launch_times =
        launch_times(launch_of_each.zip(splits.iter().map(|(_, split)| &split.whole)))?;
    Ok(RunSplit { rows, no_share, rank_times, launch_times })
}

/// From the whole of each rank, with the place of its launch.
fn launch_times<'a>(
    ranks: impl Iterator<Item = (usize, &'a Parts)>,
) -> PolarsResult<Vec<ProgramTime>> {
    let mut table = GroupBy::new(["total", "communication"]);
    for (launch, whole) in ranks {
        table.push(launch, [whole.total_s(), whole.communication_s().unwrap_or(0.0)]);
    }
    let means = table.reduce([col("total").mean(), col("communication").mean()])?;
    Ok(means
        .into_iter()
        .map(|(_, [total_s, communication_s])| ProgramTime { total_s, communication_s })
        .collect())
}

/// An async span holds only the time of its polls, which says nothing of how long it waited.
fn awaited_communication(full: &Profile) -> Option<NoShare> {
    let communicates = |name: &String| {
        let mut named = full.regions.iter().filter(|region| region.name == *name);
        named.any(|region| Category::of(region.role).is_communication())
    };
    full.warnings.iter().find_map(|warning| match &warning.cause {
        Cause::Awaited { region } if communicates(region) => {
            Some(NoShare::Awaited { region: region.clone() })
        }
        _ => None,
    })
}

/// On a stream, all that is no copy and no packing is a kernel.
fn kernel_time(profile: &Profile) -> f64 {
    let streams = profile.locations.iter().filter(|location| location.device.is_some());
    let kernels = streams.flat_map(|stream| &stream.paths).filter(|path| {
        profile.regions[path.region as usize].role.is_none_or(|role| role == Role::Compute)
    });
    kernels.map(|path| path.exclusive_s).sum()
}

/// One recorded product of each backend. Each launch comes with any of its ranks' study files.
pub(super) fn of_study<'a>(
    launches: impl Iterator<Item = (&'a Study, &'a [Profile])>,
    run: &BackendStudy,
) -> PolarsResult<RunSplit> {
    let mut table = Rows::new(run.rank_times.first().map_or(0, |slowest| slowest.rank));
    for (study, profiles) in launches {
        for profile in profiles {
            for (backend, (parts, seen)) in profile.phases.iter().zip(recorded_blocks(profile)) {
                let products = if seen > 0.0 { seen } else { recorded_products(study, backend) };
                if products > 0.0 {
                    table.push(backend, profile.origin.rank, &parts, products);
                }
            }
        }
    }
    let mut rows = table.means()?;
    rows.sort_by_key(|row| run.outcomes.iter().position(|backend| backend.name == row.name));
    Ok(RunSplit { rows, no_share: None, rank_times: Vec::new(), launch_times: Vec::new() })
}

/// For each phase, the first thread's time outside set-up, and the products that it shows.
fn recorded_blocks(profile: &Profile) -> Vec<(Parts, f64)> {
    let mut blocks = vec![(Parts::default(), 0.0); profile.phases.len()];
    let thread = profile.locations.iter().find(|location| location.device.is_none());
    let mut in_setup = Vec::new();
    for (path, category) in thread.into_iter().flat_map(|thread| categorised(profile, thread)) {
        let name = profile.regions[path.region as usize].name.as_str();
        let is_setup = path.parent.is_some_and(|parent| in_setup[parent as usize])
            || SETUP_REGIONS.contains(&name);
        in_setup.push(is_setup);
        if let Some(phase) = path.phase.filter(|_| !is_setup) {
            let (parts, products) = &mut blocks[phase as usize];
            parts.add(category, path.exclusive_s);
            *products += if name == PRODUCT_REGION { path.visits as f64 } else { 0.0 };
        }
    }
    blocks
}

/// How many products a profile holds whose filter left out the product's own region.
fn recorded_products(study: &Study, backend: &str) -> f64 {
    let trials = study.cold.iter().chain(study.rounds.iter().flat_map(|round| &round.trials));
    let blocks = trials.filter(|it| it.backend == backend && it.recorded_s.is_some()).count();
    blocks as f64 * f64::from(study.schedule.block_products)
}

/// The parts of every profile, on their way to means over ranks and launches.
struct Rows<'a> {
    slowest_rank: u32,
    /// By name, by whether it is for the slowest rank alone, and by category.
    times: GroupBy<(&'a str, bool, Category), 1>,
    profiles: HashMap<(&'a str, bool), f64>,
}

impl<'a> Rows<'a> {
    fn new(slowest_rank: u32) -> Self {
        Self { slowest_rank, times: GroupBy::new(["time"]), profiles: HashMap::new() }
    }

    /// `parts` holds `repeats` of what the row is for.
    fn push(&mut self, name: &'a str, rank: u32, parts: &Parts, repeats: f64) {
        if parts.iter().next().is_none() {
            return;
        }
        for is_slowest in [false].into_iter().chain((rank == self.slowest_rank).then_some(true)) {
            *self.profiles.entry((name, is_slowest)).or_default() += 1.0;
            for (category, seconds) in parts.iter() {
                self.times.push((name, is_slowest, category), [seconds / repeats]);
            }
        }
    }

    fn means(self) -> PolarsResult<Vec<Breakdown>> {
        let (mut rows, mut places) = (Vec::new(), HashMap::new());
        for ((name, is_slowest, category), [sum_s]) in self.times.reduce([col("time").sum()])? {
            let place = *places.entry(name).or_insert_with(|| {
                let (mean, slowest, slowest_rank) =
                    (Parts::default(), Parts::default(), self.slowest_rank);
                rows.push(Breakdown { name: name.to_owned(), mean, slowest_rank, slowest });
                rows.len() - 1
            });
            let parts = if is_slowest { &mut rows[place].slowest } else { &mut rows[place].mean };
            parts.add(category, sum_s / self.profiles[&(name, is_slowest)]);
        }
        // A row in which nothing has a role would say nothing.
        let has_role = |row: &Breakdown| {
            let unmarked = [Category::NoRole, Category::OutsideRegions, Category::StartUp];
            row.mean.iter().any(|(category, _)| !unmarked.contains(&category))
        };
        rows.retain(has_role);
        Ok(rows)
    }
}
