//! A run of the benchmark, from its study files.

use std::collections::{BTreeMap, BTreeSet};

use profile_format::study::{BackendOutcome, Configuration, Status, Study};

use super::backends::{self, Circumstances};
use super::{answer, placement, recorded, warnings};
use crate::load::Launch;
use crate::merge;
use crate::model::{Bandwidth, Run, Setting, SlowRank, Timings, Traffic};
use crate::stats::{median, ratio};
use crate::words::{bytes, count, list, whole};

pub(super) fn is_emulated(launch: &Launch) -> bool {
    launch.studies.iter().any(|study| placement::is_emulated(&study.placement))
}

/// `all` are the configurations of the whole report, from which this one's name sets it apart.
pub(super) fn run(
    configuration: &Configuration,
    all: &[&Configuration],
    launches: &[&Launch],
    products: Option<u64>,
) -> anyhow::Result<Run> {
    // What is the same in every launch is read from the one that has the most ranks at hand.
    let fullest = launches.iter().max_by_key(|launch| launch.studies.len()).unwrap_or(&launches[0]);
    let times = launches.iter().map(|launch| merge::study_times(&launch.studies));
    let mut run = Run {
        name: name(configuration, all),
        series: format!(
            "{:?}",
            (Configuration { threads: 0, ..configuration.clone() }, is_emulated(fullest))
        ),
        ranks: Some(fullest.ranks),
        emulated: is_emulated(fullest),
        device: Some(configuration.device.clone()),
        format: Some(configuration.format.clone()),
        timings: Timings::new(times.collect::<Result<Vec<_>, _>>()?),
        traffic: traffic(&fullest.studies),
        placement: launches.iter().flat_map(|launch| &launch.studies).map(placement::row).collect(),
        slowest_ranks: slowest_ranks(launches),
        ..Run::default()
    };
    let has_halo = !run.traffic.is_empty() || fullest.studies.len() < fullest.ranks as usize;
    let is_soak = launches.iter().flat_map(|it| &it.studies).all(|it| it.schedule.rounds == 0);
    let circumstances =
        Circumstances { has_halo, is_soak, entries: Some(configuration.matrix.entries), products };
    backends::judge(&mut run, outcomes(launches), circumstances);
    answer::for_study(&mut run, circumstances);
    let shares = fullest
        .studies
        .iter()
        .map(|study| (study.share.product_bytes, study.placement.memory_bandwidth));
    run.bandwidth = run.compute_s.and_then(|compute_s| Bandwidth::new(shares, compute_s));
    run.setting = setting(launches, &fullest.studies, &run.traffic);
    run.warnings = warnings::for_study(&run, launches);
    Ok(run)
}

/// The matrix and the format, and whatever else differs among the configurations of that matrix.
fn name(own: &Configuration, all: &[&Configuration]) -> String {
    let traits: [fn(&Configuration) -> String; 6] = [
        |c| format!("checksum {}", c.matrix.checksum),
        |c| format!("{} partition", c.partition),
        |c| if c.overlap { "overlap" } else { "no overlap" }.to_owned(),
        |c| c.staging.as_ref().map(|staging| format!("{staging} staging")).unwrap_or_default(),
        |c| format!("{} window", c.window),
        |c| count(c.threads, "thread"),
    ];
    let is_sibling = |other: &Configuration| {
        (&other.matrix.name, &other.format, &other.device)
            == (&own.matrix.name, &own.format, &own.device)
    };
    let differs = |describe: &fn(&Configuration) -> String| {
        all.iter().any(|other| is_sibling(other) && describe(other) != describe(own))
    };
    let device = if own.device == "cpu" { "CPU" } else { "GPU" };
    let mut parts = vec![own.matrix.name.clone(), format!("{} on {device}", own.format)];
    parts.extend(traits.into_iter().filter(differs).map(|describe| describe(own)));
    parts.join(", ")
}

/// Each backend's outcome over all ranks and launches: a failure anywhere is a failure.
fn outcomes(launches: &[&Launch]) -> Vec<BackendOutcome> {
    let gravity = |outcome: &BackendOutcome| match outcome.status {
        Status::Unsupported => 0,
        Status::Ok if !outcome.verified => 1,
        Status::Ok => 2,
        Status::Failed => 3,
    };
    let mut merged: Vec<BackendOutcome> = Vec::new();
    for outcome in
        launches.iter().flat_map(|launch| &launch.studies).flat_map(|study| &study.backends)
    {
        let Some(known) = merged.iter_mut().find(|known| known.name == outcome.name) else {
            merged.push(outcome.clone());
            continue;
        };
        let error = known.error.into_iter().chain(outcome.error).reduce(f64::max);
        if gravity(outcome) > gravity(known) {
            known.clone_from(outcome);
        }
        known.error = error;
    }
    merged
}

fn traffic(ranks: &[Study]) -> Vec<Traffic> {
    let sends = |study: &Study| {
        Vec::from_iter(study.share.sends.iter().map(|send| Traffic {
            from: study.origin.rank,
            to: send.peer,
            bytes: send.bytes,
        }))
    };
    ranks.iter().flat_map(sends).filter(|message| message.bytes > 0).collect()
}

/// By the median time of a product with no exchange, in which no rank waits for another.
fn slowest_ranks(launches: &[&Launch]) -> Vec<SlowRank> {
    let mut times: BTreeMap<(u32, &str), Vec<f64>> = BTreeMap::new();
    for study in launches.iter().flat_map(|launch| &launch.studies) {
        let each = study
            .rounds
            .iter()
            .filter_map(|round| ratio(round.compute_s, study.schedule.block_products.into()));
        times.entry((study.origin.rank, &study.origin.host)).or_default().extend(each);
    }
    recorded::slowest(
        times.into_iter().filter_map(|((rank, host), times)| Some((rank, host, median(times)?))),
    )
}

fn setting(launches: &[&Launch], ranks: &[Study], traffic: &[Traffic]) -> Setting {
    let Study { configuration, environment, share, .. } = &ranks[0];
    let matrix = &configuration.matrix;
    let everywhere = |fact: fn(&Study) -> Option<String>| {
        let studies = launches.iter().flat_map(|launch| &launch.studies);
        list(studies.filter_map(fact).collect::<BTreeSet<_>>())
    };
    let [rows, cols, entries] =
        [matrix.rows, matrix.cols, matrix.entries].map(|number| whole(number as f64));
    let halo_bytes = traffic.iter().map(|message| message.bytes as f64).sum();
    let variables = environment.variables.iter().map(|(name, value)| format!("{name}={value}"));
    let facts = [
        ("matrix", format!("{}, {rows} x {cols}, {entries} entries", matrix.name)),
        ("checksum", matrix.checksum.clone()),
        ("partition", configuration.partition.clone()),
        ("halo", format!("{} in {}", bytes(halo_bytes), count(traffic.len(), "message"))),
        ("format", configuration.format.clone()),
        ("layout", format!("on rank {}, {}", ranks[0].origin.rank, share.layout)),
        ("overlap", if configuration.overlap { "yes" } else { "no" }.to_owned()),
        ("staging", configuration.staging.clone().unwrap_or_default()),
        ("window", configuration.window.clone()),
        ("threads", configuration.threads.to_string()),
        ("hosts", everywhere(|study| Some(study.origin.host.clone()))),
        ("gpus", everywhere(|study| Some(study.placement.gpu.as_ref()?.name.clone()))),
        ("mpi_library", everywhere(|study| Some(study.environment.mpi_library.clone()))),
        (
            "version",
            everywhere(|study| {
                Some(format!("{} ({})", study.environment.version, study.environment.build_profile))
            }),
        ),
        ("products_a_block", everywhere(|study| Some(study.schedule.block_products.to_string()))),
        ("seed", everywhere(|study| Some(study.schedule.seed.to_string()))),
        ("command_line", environment.command_line.join(" ")),
        ("variables", Vec::from_iter(variables).join(" ")),
    ];
    Setting(facts.into_iter().filter(|(_, fact)| !fact.is_empty()).collect())
}
