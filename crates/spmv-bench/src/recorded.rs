//! Finds an exchange in what `mpi-record` has recorded, and gives each rank its part.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use profile_format::mpi_calls::{CallSite, MpiCalls};
use profile_format::profile::Profile;
use profile_format::program_exchange::{self, ProgramExchange};
use profile_format::replay::Replay;
use profile_format::study::Message;
use profile_format::{Document, Origin};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::world::World;
use crate::{environment, watchdog};

/// Together they bound how long an exchange takes, even on a slow network.
const LONGEST_LATENCY_S: f64 = 0.01;
const FEWEST_BYTES_PER_S: f64 = 1e7;

/// One rank's part in a recorded exchange.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RankExchange {
    pub(crate) sends: Vec<Message>,
    /// Here the peer is the sender.
    pub(crate) receives: Vec<Message>,
    pub(crate) replay: Replay,
    /// The same on all ranks, and different for any other recording or exchange.
    pub(crate) checksum: String,
}

impl RankExchange {
    /// All that the rank sends and receives.
    pub(crate) fn bytes(&self) -> u64 {
        self.sends.iter().chain(&self.receives).map(|it| it.bytes).fold(0, u64::saturating_add)
    }
}

/// What a replay needs of one rank's profile.
struct RecordedRank {
    origin: Origin,
    program: String,
    running_s: f64,
    was_busy: bool,
    calls: MpiCalls,
}

/// Collective. Exchange `number`, from 1 for the costliest, of a recording with as many ranks.
pub(crate) fn exchange(world: &World, folder: &Path, number: u32) -> Result<RankExchange> {
    watchdog::preparing("while reading the recording");
    let hosts = world.gather(&environment::host());
    let parts = world.is_root().then(|| {
        let parts =
            launch(folder, world.size()).and_then(|ranks| share_out(&ranks, number, &hosts));
        parts.with_context(|| format!("--pattern {}", folder.display()))
    });
    Ok(world.scatter(&world.agree(parts.transpose())?.unwrap_or_default()))
}

/// The profiles under `root`, folder by folder.
fn profiles(root: &Path) -> Result<BTreeMap<PathBuf, Vec<PathBuf>>> {
    ensure!(root.metadata()?.is_dir(), "it is no folder; name the one that mpi-record wrote");
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().flatten();
    for entry in walk.filter(|it| it.file_type().is_file() && Profile::is_named(it.path())) {
        let file = entry.into_path();
        folders.entry(file.with_file_name("")).or_default().push(file);
    }
    Ok(folders)
}

/// Nothing for a profile that `mpi-record` had no part in.
fn read(file: &Path) -> Result<Option<RecordedRank>> {
    let full = Profile::load(file).with_context(|| format!("cannot read {}", file.display()))?;
    watchdog::advance();
    let (running_s, origin, program) = (full.running_s(), full.origin, full.program);
    let was_busy = full.details.as_ref().and_then(|it| it.cpu_wait).is_some_and(|it| it.is_busy());
    let calls = full.details.and_then(|details| details.mpi);
    Ok(calls.map(|calls| RecordedRank { origin, program, running_s, was_busy, calls }))
}

/// The last whole launch of this many ranks, in the order of names that the report uses.
fn launch(root: &Path, ranks: u32) -> Result<Vec<RecordedRank>> {
    let (mut other_sizes, mut damage) = (BTreeSet::new(), None);
    for (folder, files) in profiles(root)?.iter().rev() {
        let whole = || {
            let found: Vec<_> =
                files.iter().filter_map(|it| read(it).transpose()).collect::<Result<_>>()?;
            ensure!(
                found.iter().map(|it| it.origin.rank).eq(0..ranks),
                "{} has the profiles of only {} of its {ranks} ranks",
                folder.display(),
                found.len()
            );
            Ok(found)
        };
        match read(&files[0]) {
            Ok(None) => {}
            Ok(Some(first)) if first.origin.ranks != ranks => {
                _ = other_sizes.insert(first.origin.ranks)
            }
            first => match first.and_then(|_| whole()) {
                Ok(found) => return Ok(found),
                Err(error) => _ = damage.get_or_insert(error),
            },
        }
    }
    damage.map_or(Ok(()), Err)?;
    ensure!(
        !other_sizes.is_empty(),
        "it holds no recording of MPI calls; make one with `mpirun -np {ranks} mpi-record PROGRAM`"
    );
    let sizes: Vec<_> = other_sizes.iter().map(u32::to_string).collect();
    bail!(
        "the program was recorded on {} ranks, and this launch has {ranks}; an exchange can be \
         replayed only on as many ranks as it was recorded on",
        sizes.join(" and on ")
    )
}

/// `hosts` are those of the replay's ranks.
fn share_out(ranks: &[RecordedRank], number: u32, hosts: &[String]) -> Result<Vec<RankExchange>> {
    let all = program_exchange::join(ranks.iter().map(|it| (it.origin.rank, &it.calls)));
    ensure!(
        !all.is_empty(),
        "the program repeats no exchange of messages, so there is none to replay"
    );
    let exchange = all.get(number as usize - 1).with_context(|| {
        format!("there is no exchange {number}; the recording has {}", all.len())
    })?;

    let mut replay = Replay::default();
    (replay.program, replay.launch) = (ranks[0].program.clone(), ranks[0].origin.launch.clone());
    (replay.number, replay.exchanges, replay.count) = (number, all.len() as u32, exchange.count);
    replay.library = ranks[0].calls.library.clone();
    replay.place = exchange.call_sites.first().map(ToString::to_string).unwrap_or_default();
    replay.calls = calls(exchange, ranks);
    let recorded_hosts: Vec<_> = ranks.iter().map(|it| it.origin.host.clone()).collect();
    replay.other_placement = other_placement(&recorded_hosts, hosts);

    let checksum = checksum(&replay.launch, number, exchange);
    let blank = RankExchange { sends: Vec::new(), receives: Vec::new(), replay, checksum };
    let mut parts = vec![blank; ranks.len()];
    for (RankExchange { replay, .. }, rank) in parts.iter_mut().zip(ranks) {
        (replay.running_s, replay.was_busy) = (rank.running_s, rank.was_busy);
        let sites = rank.calls.call_sites.iter();
        let is_running =
            |it: &&CallSite| !it.call.starts_with("MPI_Init") && it.call != "MPI_Finalize";
        replay.mpi_s = Some(sites.clone().filter(is_running).map(|it| it.time_s).sum());
        for site in sites.filter(|it| matches!(&*it.call, "MPI_Allreduce" | "MPI_Iallreduce")) {
            replay.allreduces = replay.allreduces.saturating_add(site.visits);
            replay.allreduces_s += site.time_s;
        }
    }
    for message in &exchange.messages {
        let (from, to, bytes) = (message.from, message.to, message.bytes);
        ensure!(
            from.max(to) < ranks.len() as u32,
            "it is damaged: it names a rank {}",
            from.max(to)
        );
        parts[from as usize].sends.push(Message { peer: to, bytes });
        parts[to as usize].receives.push(Message { peer: from, bytes });
    }
    let longest_s = longest_useful_compute_s(&parts);
    for recorded in &exchange.ranks {
        let replay = &mut parts[recorded.rank as usize].replay;
        (replay.calls_s, replay.least_calls_s) = (recorded.calls_s, recorded.least_calls_s);
        replay.compute_s = (recorded.compute_s / exchange.count as f64).clamp(0.0, longest_s);
    }
    Ok(parts)
}

/// The exchange's MPI functions, each once. `MPI_Start` alone does not say what it starts.
fn calls(exchange: &ProgramExchange, ranks: &[RecordedRank]) -> Vec<String> {
    let is_persistent = exchange.call_sites.iter().any(|site| site.call.starts_with("MPI_Start"));
    let all = ranks.iter().flat_map(|rank| &rank.calls.call_sites);
    let makers = all.filter(|site| is_persistent && site.call.ends_with("_init"));
    let mut named = BTreeSet::new();
    let calls = exchange.call_sites.iter().chain(makers).map(|site| &site.call);
    calls.filter(|&call| named.insert(call)).cloned().collect()
}

/// Compute that outlasts the exchange hides no more of it, and a study repeats it hundreds of times.
fn longest_useful_compute_s(parts: &[RankExchange]) -> f64 {
    let most_bytes = parts.iter().map(RankExchange::bytes).max().unwrap_or(0);
    LONGEST_LATENCY_S + most_bytes as f64 / FEWEST_BYTES_PER_S
}

/// FNV-1a, which stays the same from release to release.
fn checksum(launch: &str, number: u32, exchange: &ProgramExchange) -> String {
    let messages = exchange.messages.iter().flat_map(|it| [it.from.into(), it.to.into(), it.bytes]);
    let words = launch.bytes().map(u64::from).chain([number.into()]).chain(messages);
    let fnv = |hash: u64, word: u64| (hash ^ word).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", words.fold(0xcbf2_9ce4_8422_2325, fnv))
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
