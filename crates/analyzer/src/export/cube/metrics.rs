//! The metrics of an exported profile, and each location's values of them.

use profile_format::mpi_calls::{CallSite, Peer};
use profile_format::profile::CallPath;
use profile_format::profile::RegionKind;

use super::mpi::Entry;
use super::tree::{Column, ROOT, Tree};

pub(super) struct Metric {
    pub(super) name: &'static str,
    pub(super) title: &'static str,
    pub(super) unit: &'static str,
    pub(super) values: Values,
}

#[derive(Clone, Copy)]
pub(super) enum Values {
    Count(fn(&CallPath) -> u64),
    Inclusive,
    Min,
    Max,
    SiteTime,
    SiteCount(fn(&CallSite) -> u64),
    PeerCount(fn(&Peer) -> [u64; 2]),
    SizeCount,
    SampledTime,
}

const fn metric(
    name: &'static str,
    title: &'static str,
    unit: &'static str,
    values: Values,
) -> Metric {
    Metric { name, title, unit, values }
}

/// Named as in Score-P, so that scripts find them.
pub(super) const OF_CALL_PATHS: &[Metric] = &[
    metric("visits", "Visits", "occ", Values::Count(|path| path.visits)),
    metric("time", "Time", "sec", Values::Inclusive),
    metric("min_time", "Shortest visit", "sec", Values::Min),
    metric("max_time", "Longest visit", "sec", Values::Max),
    metric("bytes", "Bytes", "bytes", Values::Count(|path| path.bytes)),
];

#[rustfmt::skip]
pub(super) const OF_MPI_ENTRIES: &[Metric] = &[
    metric("site_visits", "Calls at a site", "occ", Values::SiteCount(|site| site.visits)),
    metric("site_time", "Time at a site", "sec", Values::SiteTime),
    metric("bytes_sent", "Bytes sent", "bytes", Values::SiteCount(|site| site.sent_bytes)),
    metric("bytes_received", "Bytes received", "bytes", Values::SiteCount(|site| site.received_bytes)),
    metric("messages_to", "Messages to a peer", "occ", Values::PeerCount(|it| [it.sent.messages, it.put.messages])),
    metric("bytes_to", "Bytes to a peer", "bytes", Values::PeerCount(|it| [it.sent.bytes, it.put.bytes])),
    metric("messages_from", "Messages from a peer", "occ", Values::PeerCount(|it| [it.received.messages, it.got.messages])),
    metric("bytes_from", "Bytes from a peer", "bytes", Values::PeerCount(|it| [it.received.bytes, it.got.bytes])),
    metric("messages_of_size", "Messages of a size", "occ", Values::SizeCount),
    metric("flops", "Flops in PETSc's events, inclusive", "occ", Values::Count(|path| path.flops)),
    metric("sampled_time", "Time by samples", "sec", Values::SampledTime),
];

/// What goes into a cell of the data.
#[derive(Clone, Copy)]
pub(super) enum Value {
    Count(u64),
    Time(f64),
    /// A minimum or a maximum, which does not add up.
    Extreme(f64),
}

impl Value {
    pub(super) fn add_to(self, cell: &mut [u8; 8]) {
        *cell = match self {
            Self::Count(count) => u64::from_le_bytes(*cell).saturating_add(count).to_le_bytes(),
            Self::Time(time_s) => (f64::from_le_bytes(*cell) + time_s).to_le_bytes(),
            Self::Extreme(time_s) => time_s.to_le_bytes(),
        };
    }
}

impl Values {
    pub(super) fn is_inclusive(self) -> bool {
        matches!(self, Self::Inclusive)
    }

    pub(super) fn data_type(self) -> &'static str {
        match self {
            Self::Inclusive | Self::SiteTime | Self::SampledTime => "DOUBLE",
            Self::Min => "MINDOUBLE",
            Self::Max => "MAXDOUBLE",
            _ => "UINT64",
        }
    }

    /// Each node with a value in `column`. A node may come several times.
    pub(super) fn of(self, tree: &Tree, column: &Column) -> Vec<(usize, Value)> {
        let of_paths = |value: &dyn Fn(&CallPath) -> Value| {
            Vec::from_iter(
                column.nodes.iter().copied().zip(column.location.paths.iter().map(value)),
            )
        };
        let calls = column.whole_rank.and_then(|profile| profile.mpi.as_ref()).into_iter();
        let of_sites = |value: &dyn Fn(&CallSite) -> Value| {
            let sites = calls.clone().flat_map(|calls| &calls.call_sites);
            sites.map(|site| (tree.entries[&Entry::CallSite(site.key())], value(site))).collect()
        };
        match self {
            Self::Count(count) => of_paths(&|path| Value::Count(count(path))),
            Self::Inclusive => {
                let mut times = of_paths(&|path| Value::Time(path.inclusive_s));
                times.push((ROOT, Value::Time(root_s(column))));
                times
            }
            Self::Min => of_paths(&|path| Value::Extreme(path.min_s)),
            Self::Max => of_paths(&|path| Value::Extreme(path.max_s)),
            Self::SampledTime => {
                let frames =
                    column.whole_rank.iter().flat_map(|it| &it.samples).flat_map(|it| &it.frames);
                column
                    .sampled
                    .iter()
                    .copied()
                    .zip(frames.map(|it| Value::Time(it.own_s.into())))
                    .collect()
            }
            Self::SiteTime => of_sites(&|site| Value::Time(site.time_s)),
            Self::SiteCount(count) => of_sites(&|site| Value::Count(count(site))),
            Self::PeerCount(counts) => (calls.flat_map(|calls| &calls.peers))
                .flat_map(|it| {
                    counts(it).map(|n| (tree.entries[&Entry::Peer(it.rank)], Value::Count(n)))
                })
                .collect(),
            Self::SizeCount => (calls.flat_map(|calls| &calls.sizes))
                .map(|it| {
                    (tree.entries[&Entry::Size(it.least_bytes)], Value::Count(it.volume.messages))
                })
                .collect(),
        }
    }
}

/// On a rank's first thread the root spans the run, and so holds the time outside any region.
/// The recorder's own set-up is left out.
fn root_s(column: &Column) -> f64 {
    let outermost = column.location.paths.iter().filter(|path| path.parent.is_none());
    let run_s = column.whole_rank.map(|profile| {
        let is_apart = |path: &&CallPath| {
            profile.regions[path.region as usize].kind.is_some_and(RegionKind::is_apart)
        };
        let apart = column.location.paths.iter().filter(is_apart);
        profile.running_s() + apart.map(|path| path.exclusive_s).sum::<f64>()
    });
    run_s.unwrap_or(0.0).max(outermost.map(|path| path.inclusive_s).sum())
}
