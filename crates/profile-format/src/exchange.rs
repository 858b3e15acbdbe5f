//! One rank's part in an exchange that a recorded program repeats.

use serde::{Deserialize, Serialize};

/// A set of messages that a rank started together and then completed, and all its repetitions.
///
/// A set begins with the first message that is started, and takes more until a wait or a test
/// completes one of its receives, or a message has arrived and no send is under way, or all of it
/// is complete. So a blocking call with nothing else under way is a set of its own. Two sets are
/// repetitions of one exchange if they have the same call sites and peers, and each size is near
/// the last one. So sizes may drift, while the levels of a multigrid cycle stay apart. All times
/// are sums over the repetitions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Exchange {
    /// How often it ran.
    pub count: u64,
    /// Its messages, in the order in which they were started the first time.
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
    /// The time outside MPI between its last start and the first call that completed any of it.
    pub compute_s: f64,
    /// The exchange that came just before most of its repetitions, as a place in
    /// [`MpiCalls::exchanges`](crate::mpi_calls::MpiCalls::exchanges). It may be itself.
    pub follows: Option<u32>,
    /// The time outside MPI since the set before it ended. Exchanges that follow one another with
    /// little of it are the stages of a larger one.
    pub gap_s: f64,
}

/// One message of an [`Exchange`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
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
    /// How many transfers of this kind with this peer came before it in the last repetition. The
    /// peer's receive has the same number as the send, or one near it where messages overtook each
    /// other, which tells which of the peer's exchanges is the other side of this one.
    pub last_ordinal: u64,
}

/// A rank's part in a message.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Transfer {
    /// It sent it, point to point or in a neighbourhood collective.
    #[default]
    Send,
    /// It received it in one of those ways.
    Receive,
    /// It wrote into the peer's window, and the peer has no record of that.
    Put,
    /// It read from the peer's window, likewise.
    Get,
}
