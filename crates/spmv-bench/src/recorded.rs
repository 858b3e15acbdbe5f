//! Finds the exchanges in what `mpi-record` has recorded, and gives each rank its part.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use profile_format::profile::Profile;
use profile_format::replay::{Replay, ReplayedPart};
use profile_format::study::Message;
use result_reader::exchanges::ProgramExchange;
use result_reader::{Harm, Launch};
use serde::{Deserialize, Serialize};

use crate::world::World;
use crate::{environment, watchdog};

/// The part of the program's time in exchanges that a replay covers.
const COVERED: f64 = 0.95;
/// Each takes a communicator, of which an MPI has only some thousand.
const MOST_EXCHANGES: usize = 256;
/// Together they bound how long an exchange takes, even on a slow network.
const LONGEST_LATENCY_S: f64 = 0.01;
const FEWEST_BYTES_PER_S: f64 = 1e7;

/// One rank's part in a replay.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RankRecording {
    /// One for each of the replay's parts.
    pub(crate) exchanges: Vec<RankExchange>,
    pub(crate) replay: Replay,
    /// The same on all ranks, and different for any other recording or choice of exchanges.
    pub(crate) checksum: String,
}

/// One rank's part in one exchange.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct RankExchange {
    pub(crate) sends: Vec<Message>,
    /// Here the peer is the sender.
    pub(crate) receives: Vec<Message>,
    /// Between start and wait.
    pub(crate) compute_s: f64,
}

impl RankExchange {
    /// All that the rank sends and receives.
    pub(crate) fn bytes(&self) -> u64 {
        self.sends.iter().chain(&self.receives).map(|it| it.bytes).fold(0, u64::saturating_add)
    }
}

/// Collective. The costliest exchanges of a recording with as many ranks, or the one of this `number`.
pub(crate) fn exchanges(
    world: &World,
    folder: &Path,
    number: Option<u32>,
) -> Result<RankRecording> {
    watchdog::preparing("while reading the recording");
    let hosts = world.gather(&environment::host());
    let mut parts = Ok(Vec::new());
    if world.is_root() {
        parts = launch(folder, world.size())
            .and_then(|launch| share_out(&launch, number, &hosts))
            .with_context(|| format!("--pattern {}", folder.display()));
    }
    Ok(world.scatter(&world.agree(parts)?))
}

/// The one that the report shows for this many ranks.
fn launch(root: &Path, ranks: u32) -> Result<Launch> {
    ensure!(root.metadata()?.is_dir(), "it is no folder; name the one that mpi-record wrote");
    let mut damage = Vec::new();
    let profiles = result_reader::files(root, &mut damage)?.profiles;
    let files = result_reader::Files { profiles, ..Default::default() };
    let mut launches = result_reader::launches(&files, &mut damage);
    launches.retain(|launch| launch.mpi_calls().next().is_some());
    let sizes = BTreeSet::from_iter(launches.iter().map(|launch| launch.ranks));
    launches.retain(|launch| launch.ranks == ranks);

    if let Some(latest) = result_reader::latest_recording(&launches).map(|it| it.name.clone()) {
        launches.retain(|launch| launch.name == latest);
        let launch = launches.remove(0);
        let found = launch.mpi_calls().count();
        if found == ranks as usize {
            return Ok(launch);
        }
        if let Some(file) = launch.damage.iter().find(|it| it.kind == Harm::Unreadable) {
            bail!("cannot read {file}");
        }
        bail!("{} has the profiles of only {found} of its {ranks} ranks", launch.folder.display());
    }
    if let Some(file) = damage.iter().find(|it| it.kind == Harm::Unreadable) {
        bail!("cannot read {file}");
    }
    ensure!(
        !sizes.is_empty(),
        "it holds no recording of MPI calls; make one with `mpirun -np {ranks} mpi-record PROGRAM`"
    );
    bail!(
        "the program was recorded on {} ranks, and this launch has {ranks}; an exchange can be \
         replayed only on as many ranks as it was recorded on",
        Vec::from_iter(sizes.iter().map(u32::to_string)).join(" and on ")
    )
}

/// The places in `all` of those to replay.
fn choose(all: &[ProgramExchange], number: Option<u32>) -> Result<std::ops::Range<usize>> {
    ensure!(
        !all.is_empty(),
        "the program repeats no exchange of messages, so there is none to replay"
    );
    if let Some(number) = number.map(|number| number as usize) {
        ensure!(
            number <= all.len(),
            "there is no exchange {number}; the recording has {}",
            all.len()
        );
        return Ok(number - 1..number);
    }
    let mut wanted_s = COVERED * all.iter().map(ProgramExchange::calls_s).sum::<f64>();
    let mut chosen = 0;
    for exchange in all.iter().take(MOST_EXCHANGES) {
        chosen += 1;
        wanted_s -= exchange.calls_s();
        if wanted_s <= 0.0 {
            break;
        }
    }
    Ok(0..chosen)
}

/// `hosts` are those of the replay's ranks.
fn share_out(launch: &Launch, number: Option<u32>, hosts: &[String]) -> Result<Vec<RankRecording>> {
    let all = launch.exchanges().repeated;
    let chosen = choose(&all, number)?;
    let (first, costliest) = (&launch.profiles[0], &all[chosen.start]);
    let recorded_hosts = Vec::from_iter(launch.profiles.iter().map(|it| it.origin.host.clone()));
    let replay = Replay {
        program: first.program.clone(),
        launch: launch.name.clone(),
        library: first.mpi.as_ref().map(|mpi| mpi.library.clone()).unwrap_or_default(),
        number: chosen.start as u32 + 1,
        exchanges: all.len() as u32,
        place: costliest.place(),
        calls: calls(costliest, launch),
        count: all[chosen.clone()].iter().map(|it| it.count).fold(0, u64::saturating_add),
        other_placement: other_placement(&recorded_hosts, hosts),
        libraries: libraries(&all[chosen.clone()]),
        ..Replay::default()
    };
    let mut hasher = DefaultHasher::new();
    (&launch.name, &chosen).hash(&mut hasher);
    let checksum = format!("{:016x}", hasher.finish());

    let mut ranks = Vec::new();
    for profile in &launch.profiles {
        let replay = with_rank_times(replay.clone(), profile);
        ranks.push(RankRecording { exchanges: Vec::new(), replay, checksum: checksum.clone() });
    }
    for part in all.iter().flat_map(|exchange| &exchange.ranks) {
        *ranks[part.rank as usize].replay.all_calls_s.get_or_insert(0.0) += part.calls_s;
    }
    for place in chosen.clone() {
        add_exchange(&mut ranks, &all[place], place as u32 + 1, chosen.len())?;
    }
    Ok(ranks)
}

fn with_rank_times(mut replay: Replay, profile: &Profile) -> Replay {
    replay.running_s = profile.running_s();
    replay.was_busy = profile.cpu_wait.is_some_and(|wait| wait.is_busy());
    for site in profile.mpi.iter().flat_map(|mpi| &mpi.call_sites) {
        if !site.is_start_or_end() {
            *replay.mpi_s.get_or_insert(0.0) += site.time_s;
        }
        if site.is_allreduce() {
            replay.allreduces = replay.allreduces.saturating_add(site.visits);
            replay.allreduces_s += site.time_s;
        }
    }
    replay
}

/// It is one of `parts` that the replay has.
fn add_exchange(
    ranks: &mut [RankRecording],
    exchange: &ProgramExchange,
    number: u32,
    parts: usize,
) -> Result<()> {
    let mut by_rank = vec![RankExchange::default(); ranks.len()];
    for message in &exchange.messages {
        let (from, to, bytes) = (message.from, message.to, message.bytes);
        ensure!(
            from.max(to) < ranks.len() as u32,
            "it is damaged: it names a rank {}",
            from.max(to)
        );
        by_rank[from as usize].sends.push(Message { peer: to, bytes });
        by_rank[to as usize].receives.push(Message { peer: from, bytes });
    }
    // Compute that outlasts the exchange hides no more of it, and a study repeats it hundreds of times.
    let most_bytes = by_rank.iter().map(RankExchange::bytes).max().unwrap_or(0);
    let longest_s = (LONGEST_LATENCY_S + most_bytes as f64 / FEWEST_BYTES_PER_S) / parts as f64;

    let part = ReplayedPart {
        number,
        place: exchange.place(),
        count: exchange.count,
        ..ReplayedPart::default()
    };
    let mut stored = vec![part; ranks.len()];
    for recorded in &exchange.ranks {
        let rank = recorded.rank as usize;
        let compute_s = (recorded.compute_s / exchange.count as f64).clamp(0.0, longest_s);
        (by_rank[rank].compute_s, stored[rank].calls_s) = (compute_s, recorded.calls_s);
        let replay = &mut ranks[rank].replay;
        let weight = exchange.count as f64 / replay.count as f64;
        replay.calls_s += recorded.calls_s;
        replay.least_calls_s += weight * recorded.least_calls_s;
        replay.compute_s += weight * compute_s;
    }
    for ((rank, exchange), stored) in ranks.iter_mut().zip(by_rank).zip(stored) {
        rank.exchanges.push(exchange);
        rank.replay.parts.push(stored);
    }
    Ok(())
}

/// The exchange's MPI functions, each once. `MPI_Start` alone does not say what it starts.
fn calls(exchange: &ProgramExchange, launch: &Launch) -> Vec<String> {
    let is_persistent = exchange.call_sites.iter().any(|site| site.call.starts_with("MPI_Start"));
    let all = launch.mpi_calls().flat_map(|(_, calls)| &calls.call_sites);
    let makers = all.filter(|site| is_persistent && site.call.ends_with("_init"));
    let mut named = BTreeSet::new();
    let calls = exchange.call_sites.iter().chain(makers).map(|site| &site.call);
    calls.filter(|&call| named.insert(call)).map(ToString::to_string).collect()
}

/// Those that the report has advice for, and that send any of the `exchanges`.
fn libraries(exchanges: &[ProgramExchange]) -> Vec<String> {
    let mut names: Vec<&str> = Vec::new();
    for exchange in exchanges {
        names.extend(exchange.callers.first().map(String::as_str));
        for site in &exchange.call_sites {
            names.push(&site.object);
            names.extend(site.function.as_deref());
        }
    }
    let known = [("PETSc", ["libpetsc", "PetscSF"]), ("PSBLAS", ["libpsb", "psi_"])];
    let is_used =
        |marks: &[&str; 2]| marks.iter().any(|mark| names.iter().any(|name| name.contains(mark)));
    known.iter().filter(|(_, marks)| is_used(marks)).map(|(name, _)| name.to_string()).collect()
}

/// The hosts' names do not matter, but which ranks share one does.
fn other_placement(recorded: &[String], now: &[String]) -> Option<String> {
    let first_ranks = |hosts: &[String]| {
        let mut first = BTreeMap::new();
        let each =
            hosts.iter().zip(0..).map(|(host, rank)| *first.entry(host.clone()).or_insert(rank));
        (each.collect::<Vec<usize>>(), first.len())
    };
    let ((then, hosts_then), (now, hosts_now)) = (first_ranks(recorded), first_ranks(now));
    let rank = (0..then.len()).find(|&rank| then[rank] != now[rank])?;
    let change = match then[rank] == rank {
        true => format!("now shares a host with rank {}", now[rank]),
        false => format!("no longer shares a host with rank {}", then[rank]),
    };
    let hosts = |count| if count == 1 { "1 host".to_owned() } else { format!("{count} hosts") };
    Some(format!(
        "the ranks are placed otherwise than in the recording: they were on {} and are on {}, and \
         rank {rank} {change}. Other messages cross the network, so the verdict may not hold for \
         the program. Launch the replay as the program was launched",
        hosts(hosts_then),
        hosts(hosts_now)
    ))
}

#[cfg(test)]
mod tests {
    use super::other_placement;

    #[test]
    fn a_placement_differs_when_other_ranks_share_a_host() {
        let differs = |recorded: &str, now: &str| {
            let hosts = |names: &str| names.chars().map(String::from).collect::<Vec<_>>();
            other_placement(&hosts(recorded), &hosts(now))
        };
        assert_eq!(differs("aabb", "ccaa"), None);
        assert!(
            differs("aabb", "abab").unwrap().contains("rank 1 no longer shares a host with rank 0")
        );
        assert!(
            differs("ab", "aa").unwrap().contains("on 1 host, and rank 1 now shares a host with")
        );
    }
}
