//! Made-up profiles of a program under `mpi-record`.

use std::path::Path;

use profile_format::mpi_calls::{CallSite, MpiCalls, Peer, SizeBin, Volume};
use profile_format::profile::RegionKind;
use profile_format::{Document, LaunchFolder, Origin};
use serde_json::json;

use crate::made_up::Tree;
use crate::mpi_timeline::describe;

/// One rank, which runs for 10 s after the recorder's set-up and 1 s in `MPI_Init`.
pub(crate) struct Rank {
    pub(crate) rank: u32,
    pub(crate) tree: Tree,
    pub(crate) calls: MpiCalls,
}

impl Rank {
    /// Adds 100 calls from a line of `halo.c`, and returns the call site's place.
    pub(crate) fn call(&mut self, name: &str, line: u32, time_s: f64) -> usize {
        let (role, kind) = match name {
            "MPI_File_write" => (None, RegionKind::FileIo),
            _ => describe(name),
        };
        self.tree.add(None, name, role, 100, time_s);
        self.tree.set_kind(name, kind);
        let mut site = CallSite::default();
        (site.call, site.visits, site.time_s) = (name.into(), 100, time_s);
        (site.file, site.line) = (Some("/src/halo.c".into()), Some(line));
        site.function = Some("Grid::swap(int (*) [2]) const".into());
        site.offset = self.calls.call_sites.len() as u64;
        self.calls.call_sites.push(site);
        self.calls.call_sites.len() - 1
    }

    /// Sends `bytes` to `to` and receives as many from `from`, 100 times.
    pub(crate) fn exchange(&mut self, line: u32, [from, to]: [u32; 2], bytes: u64, wait_s: f64) {
        let (start, wait) =
            (self.call("MPI_Isend", line, 0.1), self.call("MPI_Waitall", line + 1, wait_s));
        self.calls.call_sites[start].sent_bytes = 100 * bytes;
        let message = |transfer, peer| {
            json!({"transfer": transfer, "peer": peer, "call_site": start, "bytes": 100 * bytes,
                "least_bytes": bytes, "most_bytes": bytes, "last_ordinal": line})
        };
        let exchange = json!({"count": 100, "completed_at": wait, "calls_s": 0.1 + wait_s,
            "compute_s": 0.5, "messages": [message("send", to), message("receive", from)]});
        self.calls.exchanges.push(serde_json::from_value(exchange).unwrap());
        let volume = Volume { messages: 100, bytes: 100 * bytes };
        self.calls.sizes.push(SizeBin { least_bytes: 1 << bytes.ilog2(), volume });
        (self.peer(to).sent, self.peer(from).received) = (volume, volume);
    }

    /// Lists the peer once more, which adds to what it has.
    pub(crate) fn peer(&mut self, rank: u32) -> &mut Peer {
        self.calls.peers.push(Peer { rank, ..Peer::default() });
        self.calls.peers.last_mut().unwrap()
    }
}

pub(crate) fn save_recording(
    results: &Path,
    launch: &str,
    ranks: u32,
    program: impl Fn(&mut Rank),
) {
    let folder = LaunchFolder::create(results, ranks, launch).unwrap();
    for rank in 0..ranks {
        let origin = Origin { launch: launch.into(), rank, ranks, host: "node".into() };
        let mut it = Rank { rank, tree: Tree::new(origin, "solver"), calls: MpiCalls::default() };
        it.call("MPI_Init", 1, 1.0);
        (it.tree.profile.elapsed_s, it.tree.profile.startup_s) = (11.5, 1.5);
        program(&mut it);
        it.tree.profile.mpi = Some(it.calls);
        it.tree.profile.save(folder.path()).unwrap();
    }
}

/// On a ring of four, a fine and a coarse level. Rank 3 computes 2 s longer than the others.
pub(crate) fn two_levels(it: &mut Rank) {
    let ring = [(it.rank + 3) % 4, (it.rank + 1) % 4];
    it.exchange(10, ring, 100, 0.1);
    it.exchange(40, ring, 5000, if it.rank == 3 { 0.4 } else { 2.4 });
    it.call("MPI_Allreduce", 70, 0.3);
}
