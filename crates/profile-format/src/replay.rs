//! The recorded exchanges that a study replayed in place of a matrix's products.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What one rank of `spmv-bench --pattern` keeps of the recording.
///
/// In such a study a "product" is the mean repetition of the exchanges: packing, start, the recorded
/// compute, the wait, and unpacking. Its matrix has no rows. Counts and times here are for all the
/// exchanges that were replayed, and names for the costliest of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Replay {
    /// The recorded program.
    pub program: String,
    /// The recorded launch.
    pub launch: String,
    /// The MPI library that it ran on.
    pub library: String,
    /// The exchange's place among the launch's, from 1 for the costliest.
    pub number: u32,
    /// How many exchanges the launch has.
    pub exchanges: u32,
    /// Where the program starts it, such as `exchange (halo.c:41)`.
    pub place: String,
    /// The MPI functions that the program makes it of, each once. If it starts persistent requests,
    /// those with which the program makes any follow.
    pub calls: Vec<String>,
    /// How often the program ran it.
    pub count: u64,
    /// This rank's recorded run, without start-up and shut-down.
    pub running_s: f64,
    /// This rank's time in all MPI calls, likewise.
    pub mpi_s: Option<f64>,
    /// This rank's time in the exchange's calls, over all repetitions.
    pub calls_s: f64,
    /// Its least time in them in one repetition, and so the one with least waiting for other ranks.
    pub least_calls_s: f64,
    /// Its mean compute between start and wait in one repetition, as it was replayed.
    pub compute_s: f64,
    /// How often this rank called `MPI_Allreduce` or `MPI_Iallreduce` in the recorded run.
    pub allreduces: u64,
    /// Its time in those calls, with any waiting for other ranks.
    pub allreduces_s: f64,
    /// Whether this rank waited for its core in the recorded run, which distorts the times above.
    pub was_busy: bool,
    /// How the replay's ranks share hosts otherwise than the recorded ones, if they do.
    pub other_placement: Option<String>,
    /// This rank's time in all of the program's messages, whether or not they were replayed.
    pub all_calls_s: Option<f64>,
    /// Which of `PETSc` and `PSBLAS` the program sends them through.
    pub libraries: Vec<String>,
    /// Each exchange that was replayed.
    pub parts: Vec<ReplayedPart>,
}

/// One exchange of a replay.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReplayedPart {
    /// Its place among the launch's exchanges, from 1 for the costliest.
    pub number: u32,
    /// Where the program starts it.
    pub place: String,
    /// How often the program ran it.
    pub count: u64,
    /// This rank's time in its calls, over all repetitions.
    pub calls_s: f64,
    /// By backend, this rank's median time for one repetition.
    pub replayed_s: BTreeMap<String, f64>,
}
