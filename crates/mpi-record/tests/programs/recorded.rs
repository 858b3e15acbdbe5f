//! Reading what a launch has recorded, and what must hold for every whole recording.

use result_reader::exchanges::{Exchanges, ProgramExchange, join};
use std::collections::BTreeMap;
use std::path::PathBuf;

use profile_format::DEFAULT_RESULTS_DIR;
use profile_format::mpi_calls::{CallSite, MpiCalls};
use profile_format::profile::Profile;
use profile_format::timeline::{EventKind, Operation, Timeline};
use tempfile::TempDir;

use crate::launch::{Launch, analyzer, documents};

/// Messages and bytes, by sender and receiver.
pub(crate) type Traffic = BTreeMap<(u32, u32), (u64, u64)>;

pub(crate) fn add(traffic: &mut Traffic, pair: (u32, u32), messages: u64, bytes: u64) {
    let total = traffic.entry(pair).or_default();
    *total = (total.0 + messages, total.1 + bytes);
}

pub(crate) struct Recorded {
    folder: PathBuf,
    /// By launch, and then by rank.
    pub(crate) profiles: Vec<Profile>,
}

impl Recorded {
    pub(crate) fn within(folder: &TempDir) -> Self {
        let folder = folder.path().join(DEFAULT_RESULTS_DIR);
        Self { profiles: documents(&folder), folder }
    }

    /// One launch of `ranks` ranks, which finished and lost nothing.
    #[track_caller]
    pub(crate) fn whole(folder: &TempDir, ranks: usize) -> Self {
        let recorded = Self::within(folder);
        assert_eq!(recorded.profiles.len(), ranks);
        for (rank, profile) in recorded.profiles.iter().enumerate() {
            assert_eq!((profile.origin.rank, profile.origin.ranks), (rank as u32, ranks as u32));
            assert!(profile.complete);
            assert_eq!(recorded.profiles[rank].warnings, []);
        }
        let (mut sent, mut received) = (Traffic::new(), Traffic::new());
        for (rank, calls) in recorded.calls() {
            for it in &calls.peers {
                add(&mut sent, (rank, it.rank), it.sent.messages, it.sent.bytes);
                add(&mut received, (it.rank, rank), it.received.messages, it.received.bytes);
            }
        }
        for traffic in [&mut sent, &mut received] {
            traffic.retain(|_, (messages, _)| *messages > 0);
        }
        assert_eq!(sent, received, "what was sent, and what arrived");
        recorded.exchanges();
        recorded
    }

    pub(crate) fn mpi(&self, rank: usize) -> &MpiCalls {
        self.profiles[rank].mpi.as_ref().unwrap()
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = (u32, &MpiCalls)> {
        self.profiles.iter().filter_map(|it| Some((it.origin.rank, it.mpi.as_ref()?)))
    }

    /// What its ranks repeat. With the rest, that is all of their traffic.
    #[track_caller]
    pub(crate) fn exchanges(&self) -> Vec<ProgramExchange> {
        let is_finished = self.profiles.iter().all(|profile| profile.complete);
        let Exchanges { repeated, rest } = join(self.calls(), is_finished);
        let mut sum = (rest.messages, rest.bytes);
        for exchange in &repeated {
            sum = (
                sum.0 + exchange.count * exchange.messages.len() as u64,
                sum.1 + exchange.total_bytes,
            );
        }
        let traffic =
            self.traffic().into_values().fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        assert_eq!(sum, traffic, "the exchanges and the rest, and the traffic");
        repeated
    }

    /// The analyzer's account of the run.
    pub(crate) fn report(&self) -> Option<serde_json::Value> {
        Some(analyzer("report --json")?.arg(&self.folder).run().json()["runs"][0].take())
    }

    pub(crate) fn sites<'a>(&'a self, rank: usize, call: &'a str) -> Vec<&'a CallSite> {
        self.mpi(rank).call_sites.iter().filter(|site| site.call == call).collect()
    }

    /// Visits over all threads, by call paths such as `solve[pressure]/MPI_Send`, which name a
    /// phase where it begins.
    pub(crate) fn visits(&self, rank: usize) -> BTreeMap<String, u64> {
        let (profile, mut visits) = (&self.profiles[rank], BTreeMap::new());
        for location in &profile.locations {
            let mut names = Vec::<String>::new();
            for path in &location.paths {
                let parent = path.parent.map(|parent| parent as usize);
                let mut name = parent.map_or(String::new(), |parent| names[parent].clone() + "/");
                name += &profile.regions[path.region as usize].name;
                if path.phase != parent.and_then(|parent| location.paths[parent].phase) {
                    name += &format!("[{}]", profile.phases[path.phase.unwrap() as usize]);
                }
                *visits.entry(name.clone()).or_default() += path.visits;
                names.push(name);
            }
        }
        visits
    }

    #[track_caller]
    pub(crate) fn assert_visits(&self, rank: usize, expected: &[(&str, u64)]) {
        let expected = expected.iter().map(|&(path, visits)| (path.to_owned(), visits));
        assert_eq!(self.visits(rank), expected.collect());
    }

    pub(crate) fn traffic(&self) -> Traffic {
        let mut traffic = Traffic::new();
        for (from, to, volume) in self.calls().flat_map(|(rank, calls)| calls.traffic(rank)) {
            add(&mut traffic, (from, to), volume.messages, volume.bytes);
        }
        traffic
    }

    pub(crate) fn timeline(&self, rank: usize) -> Timeline {
        let origin = &self.profiles[rank].origin;
        let file = format!("{}ranks/{}/rank-{rank:05}.timeline", origin.ranks, origin.launch);
        Timeline::open(&self.folder.join(file)).unwrap()
    }

    /// The timelines have the profiles' traffic, each send meets a receive of its size, and all
    /// members of a communicator take part in each of its collectives.
    #[track_caller]
    pub(crate) fn assert_timelines_agree(&self) {
        let (mut sends, mut receives) = (Vec::new(), Vec::new());
        let (mut traffic, mut absent) = (Traffic::new(), BTreeMap::new());
        // A timeline shows `MPI_Alltoallv` and `w` as collectives, with their bytes but no peers.
        let mut sent_to_all = vec![0; self.profiles.len()];
        for rank in 0..self.profiles.len() as u32 {
            let timeline = self.timeline(rank as usize);
            assert!(timeline.complete && timeline.offsets.len() == 2);
            for event in timeline.events().unwrap().map(Result::unwrap) {
                let message = |pair, bytes| {
                    let envelope = event.envelope.unwrap();
                    let communicator = timeline.communicators[envelope.communicator as usize].key;
                    ((pair, communicator, envelope.tag), envelope.order, bytes)
                };
                match event.kind {
                    EventKind::Send { peer, bytes } => {
                        sends.push(message((rank, peer), bytes));
                        add(&mut traffic, (rank, peer), 1, bytes);
                    }
                    EventKind::Receive { peer, bytes } => {
                        receives.push(message((peer, rank), bytes))
                    }
                    EventKind::Put { peer, bytes, .. } => add(&mut traffic, (rank, peer), 1, bytes),
                    EventKind::Get { peer, bytes, .. } => add(&mut traffic, (peer, rank), 1, bytes),
                    EventKind::Collective(it) => {
                        let communicator = &timeline.communicators[it.communicator as usize];
                        let members =
                            communicator.members.len() + communicator.remote_members.len();
                        let key = (communicator.key, it.order, it.operation as u8);
                        *absent.entry(key).or_insert(members) -= 1;
                        if matches!(it.operation, Operation::Alltoallv | Operation::Alltoallw) {
                            sent_to_all[rank as usize] += it.sent;
                        }
                    }
                    _ => {}
                }
            }
        }
        let [sends, receives] = [sends, receives].map(|mut messages| {
            messages.sort_unstable();
            Vec::from_iter(messages.into_iter().map(|(channel, _, bytes)| (channel, bytes)))
        });
        assert_eq!(sends.len(), receives.len());
        assert_eq!(sends.iter().zip(&receives).find(|(send, receive)| send != receive), None);
        assert_eq!(absent.iter().find(|&(_, &absent)| absent != 0), None);
        let mut missing = vec![0; self.profiles.len()];
        for (pair, (messages, bytes)) in self.traffic() {
            let shown = traffic.remove(&pair).unwrap_or_default();
            assert!(shown.0 == messages || shown.1 < bytes, "{pair:?}");
            missing[pair.0 as usize] += bytes - shown.1;
        }
        assert_eq!((traffic, missing), (Traffic::new(), sent_to_all));
    }

    /// The analyzer reports the same traffic, and OTF2's own checker takes its export.
    #[track_caller]
    pub(crate) fn assert_analyzer_agrees(&self) {
        let Some(report) = analyzer("report --json") else { return };
        let report = report.arg(&self.folder).run().json();
        let reported = report["runs"][0]["traffic"].as_array().unwrap().iter();
        let reported =
            reported.map(|it| ["from", "to", "bytes"].map(|key| it[key].as_u64().unwrap()));
        let own = self.traffic().into_iter();
        let own = own.map(|((from, to), (_, bytes))| [from.into(), to.into(), bytes]);
        let has_bytes = |pair: &[u64; 3]| pair[2] > 0;
        assert_eq!(
            Vec::from_iter(reported.filter(has_bytes)),
            Vec::from_iter(own.filter(has_bytes))
        );

        let export = self.folder.with_file_name("otf2");
        analyzer("export --format otf2 --out")
            .unwrap()
            .arg(&export)
            .arg(&self.folder)
            .run()
            .succeeds();
        let check = Launch::new().words("find").arg(&export);
        let checked =
            check.words("-name *.otf2 -exec otf2-print --silent -Werror {} +").run().succeeds();
        assert!(checked.stdout.contains("OTF2-PRINT"), "no archive was written");
    }
}
