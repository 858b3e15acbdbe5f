//! One rank's part in an exchange that a recorded program repeats.

use serde::{Deserialize, Serialize};

/// A round of messages that a rank repeats.
///
/// A round takes the sends, puts and gets that the rank begins, until a call completes anything.
/// It also has the receives that complete before the next round begins. Two rounds are repetitions
/// if they begin the same messages from the same call sites, each within a tenth of its first size.
/// All times are sums over the repetitions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Exchange {
    /// How often it ran.
    pub count: u64,
    /// The transfers that it begins, and the receives of its first repetition.
    pub messages: Vec<Message>,
    /// The call that completed it the first time, as a place in
    /// [`MpiCalls::call_sites`](crate::mpi_calls::MpiCalls::call_sites).
    pub completed_at: u32,
    /// The time inside the calls that started, tested and completed it.
    pub calls_s: f64,
    /// The part of that in calls that only wait or test.
    pub wait_s: f64,
    /// The least time that one repetition spent in its calls, and so the one with least waiting
    /// for other ranks.
    pub least_calls_s: f64,
    /// The time outside MPI between its last start and the first call that tested or completed it.
    pub compute_s: f64,
    /// The functions that it runs under, the innermost first, as places in
    /// [`MpiCalls::names`](crate::mpi_calls::MpiCalls::names).
    pub callers: Vec<u32>,
}

/// One message of an [`Exchange`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Message {
    /// What the rank did.
    pub transfer: Transfer,
    /// The other rank, in `MPI_COMM_WORLD`.
    pub peer: u32,
    /// The call that started it, as a place in
    /// [`MpiCalls::call_sites`](crate::mpi_calls::MpiCalls::call_sites).
    pub call_site: u32,
    /// Its sizes added up over the repetitions.
    pub bytes: u64,
    /// Its smallest size.
    pub least_bytes: u64,
    /// Its largest size.
    pub most_bytes: u64,
    /// How many transfers of this kind with this peer came before its first repetition. A send and
    /// its receive have the same number, which shows whose rounds belong together. Version 1 of the
    /// profile counted up to the last repetition, on both sides.
    #[serde(alias = "last_ordinal")]
    pub ordinal: u64,
}

/// A rank's part in a message.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Transfer {
    /// It sent it, point to point or in a neighbourhood collective, `MPI_Alltoallv` or `MPI_Alltoallw`.
    #[default]
    Send,
    /// It received it in one of those ways.
    Receive,
    /// It wrote into the peer's window, and the peer has no record of that.
    Put,
    /// It read from the peer's window, likewise.
    Get,
}
