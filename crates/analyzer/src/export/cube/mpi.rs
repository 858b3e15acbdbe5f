//! What `mpi-record` keeps beside the call tree. CUBE has no place for it but the tree, so it goes
//! in three branches that have no time, under metrics of their own.

use profile_format::mpi_calls::MpiCalls;

/// A node of one of those branches.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Entry<'a> {
    /// As in [`CallSite::key`](profile_format::mpi_calls::CallSite::key).
    CallSite((&'a str, &'a str, u64)),
    Peer(u32),
    /// By the least size in it.
    Size(u64),
}

impl Entry<'_> {
    pub(super) fn branch(self) -> &'static str {
        match self {
            Self::CallSite(_) => "MPI call sites",
            Self::Peer(_) => "MPI peers",
            Self::Size(_) => "MPI message sizes",
        }
    }
}

/// Each of a rank's entries, with a function that names it.
pub(super) fn entries<'a>(
    calls: &'a MpiCalls,
    mut add: impl FnMut(Entry<'a>, &dyn Fn() -> String),
) {
    for site in &calls.call_sites {
        add(Entry::CallSite(site.key()), &|| format!("{} from {site}", site.call));
    }
    for peer in &calls.peers {
        add(Entry::Peer(peer.rank), &|| format!("rank {}", peer.rank));
    }
    for bytes in calls.sizes.iter().map(|bin| bin.least_bytes) {
        let most = bytes.saturating_mul(2).saturating_sub(1);
        add(Entry::Size(bytes), &|| format!("{bytes} to {most} bytes"));
    }
}
