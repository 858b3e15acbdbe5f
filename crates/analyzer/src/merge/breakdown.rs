//! Communication against compute, from the roles of the recorded regions.

use std::collections::BTreeMap;

use polars::prelude::{PolarsResult, col};
use profile_format::profile::{Location, Profile, Role};
use profile_format::study::Study;

use super::names::Numbering;
use super::table::{RankTable, where_largest};
use super::{PRODUCT_REGION, Recording, by_rank};
use crate::model::{Breakdown, Category, Parts, WHOLE_PROGRAM};

/// The parts of a recorded trial that hold no timed products.
const SETUP_REGIONS: [&str; 3] = ["study::setup", "halo::setup", "halo::close"];

/// How one rank spent a whole program.
pub(crate) struct RankTime<'a> {
    pub(crate) rank: u32,
    pub(crate) host: &'a str,
    /// Its kernels' time if it has a GPU, else all time outside communication.
    pub(crate) useful_s: f64,
    pub(crate) total_s: f64,
}

/// One rank's time in one backend or phase.
#[derive(Default)]
struct Tally {
    parts: Parts,
    products: f64,
}

/// For the benchmark, one product of each backend. For any other program, the whole of it and each
/// phase, and then also each rank's time. Both are for the mean launch.
pub(crate) fn breakdown<'a>(
    launches: &[Recording<'a>],
) -> PolarsResult<(Vec<Breakdown>, Vec<RankTime<'a>>)> {
    let mut names = Numbering::new();
    let mut rank_tallies = Vec::new();
    let mut rank_times = Vec::new();
    for (rank, profiles) in by_rank(launches) {
        let mut tallies = BTreeMap::new();
        for &(launch, profile) in &profiles {
            tally(profile, launches[launch].study, &mut names, &mut tallies);
        }
        if launches.iter().all(|launch| launch.study.is_none()) {
            tallies.values_mut().for_each(|tally| tally.products = profiles.len() as f64);
            let whole = tallies.get(&names.number(WHOLE_PROGRAM));
            rank_times.extend(whole.map(|whole| rank_time(&profiles, &whole.parts)));
        }
        tallies.retain(|_, tally| tally.products > 0.0);
        rank_tallies.push((rank, tallies));
    }
    Ok((across_ranks(&rank_tallies, &names.keys)?, rank_times))
}

fn tally<'a>(
    profile: &'a Profile,
    study: Option<&Study>,
    names: &mut Numbering<&'a str>,
    tallies: &mut BTreeMap<usize, Tally>,
) {
    let Some(thread) = profile.locations.iter().find(|location| location.device.is_none()) else {
        return;
    };
    let whole = study.is_none().then(|| names.number(WHOLE_PROGRAM));
    let phases = Vec::from_iter(profile.phases.iter().map(|phase| names.number(phase)));
    let mut products = vec![0.0; phases.len()];
    let mut inherited: Vec<(Option<Role>, bool)> = Vec::with_capacity(thread.paths.len());
    for path in &thread.paths {
        let region = &profile.regions[path.region as usize];
        let (outer_role, outer_setup) =
            path.parent.map_or((None, false), |parent| inherited[parent as usize]);
        let in_setup =
            outer_setup || (study.is_some() && SETUP_REGIONS.contains(&region.name.as_str()));
        let role = region.role.or(outer_role);
        inherited.push((role, in_setup));
        let phase = path.phase.map(|phase| phase as usize).filter(|_| !in_setup);
        for name in whole.into_iter().chain(phase.map(|phase| phases[phase])) {
            tallies.entry(name).or_default().parts.add(Category::of(role), path.exclusive_s);
        }
        if let Some(phase) = phase.filter(|_| region.name == PRODUCT_REGION) {
            products[phase] += path.visits as f64;
        }
    }
    for ((name, number), seen) in profile.phases.iter().zip(phases).zip(products) {
        if let (Some(study), Some(tally)) = (study, tallies.get_mut(&number)) {
            tally.products += if seen > 0.0 { seen } else { recorded_products(study, name) };
        }
    }
}

/// How many products a profile holds whose filter left out the product's own region.
fn recorded_products(study: &Study, backend: &str) -> f64 {
    let trials = study.cold.iter().chain(study.rounds.iter().flat_map(|round| &round.trials));
    let blocks =
        trials.filter(|trial| trial.backend == backend && trial.recorded_s.is_some()).count();
    blocks as f64 * f64::from(study.schedule.block_products)
}

fn rank_time<'a>(profiles: &[(usize, &'a Profile)], host: &Parts) -> RankTime<'a> {
    let kernel_time = |profile: &Profile| -> f64 {
        let streams = profile.locations.iter().filter(|location| location.device.is_some());
        let paths = streams.flat_map(|stream: &Location| &stream.paths);
        let kernels =
            paths.filter(|path| profile.regions[path.region as usize].role == Some(Role::Compute));
        kernels.map(|path| path.exclusive_s).sum()
    };
    let device_s: f64 = profiles.iter().map(|(_, profile)| kernel_time(profile)).sum();
    let host_s: f64 = [Category::Compute, Category::Other]
        .iter()
        .filter_map(|&category| host.get(category))
        .sum();
    let (origin, launches) = (&profiles[0].1.origin, profiles.len() as f64);
    RankTime {
        rank: origin.rank,
        host: &origin.host,
        useful_s: if device_s > 0.0 { device_s } else { host_s } / launches,
        total_s: host.total() / launches,
    }
}

fn across_ranks(
    ranks: &[(u32, BTreeMap<usize, Tally>)],
    names: &[&str],
) -> PolarsResult<Vec<Breakdown>> {
    const CATEGORIES: usize = Category::ALL.len();
    let mut table = RankTable::new(["time", "total", "recorded"]);
    for (rank, tallies) in ranks {
        for (name, Tally { parts, products }) in tallies {
            for (category, time) in parts.0.iter().enumerate() {
                let row = [
                    time.unwrap_or(0.0) / products,
                    parts.total() / products,
                    f64::from(time.is_some()),
                ];
                table.push(name * CATEGORIES + category, *rank, row);
            }
        }
    }
    let reductions = [
        col("time").mean(),
        where_largest("time", "total"),
        where_largest("rank", "total"),
        col("recorded").max(),
    ];
    let mut rows = BTreeMap::new();
    for (key, [mean, slowest, slowest_rank, recorded]) in table.merge(reductions)? {
        let row = rows.entry(key / CATEGORIES).or_insert_with(|| Breakdown {
            name: names[key / CATEGORIES].to_owned(),
            mean: Parts::default(),
            slowest_rank: slowest_rank as u32,
            slowest: Parts::default(),
        });
        if recorded > 0.0 {
            row.mean.add(Category::ALL[key % CATEGORIES], mean);
            row.slowest.add(Category::ALL[key % CATEGORIES], slowest);
        }
    }
    Ok(rows.into_values().collect())
}
