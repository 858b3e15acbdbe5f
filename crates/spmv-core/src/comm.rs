//! The library's own communicator, with the few collectives that set-up needs.

use std::ops::Deref;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{process, thread};

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Equivalence, Root};

use crate::error::{Error, ErrorKind, Result};

/// A duplicate of the caller's communicator, so that our messages never meet theirs.
pub(crate) struct Comm(SimpleCommunicator);

impl Comm {
    pub(crate) fn duplicate(ranks: &impl Communicator) -> Self {
        Self(ranks.duplicate())
    }

    pub(crate) fn rank(&self) -> usize {
        self.0.rank() as usize
    }

    pub(crate) fn size(&self) -> usize {
        self.0.size() as usize
    }

    pub(crate) fn reduce<T: Equivalence + Default>(&self, own: T, how: SystemOperation) -> T {
        let mut all = T::default();
        self.0.all_reduce_into(&own, &mut all, how);
        all
    }

    /// Goes through signed numbers, because MPICH 4.0 compares unsigned ones as if they were.
    pub(crate) fn min(&self, own: u64) -> u64 {
        const SIGN: u64 = 1 << 63;
        self.reduce((own ^ SIGN) as i64, SystemOperation::min()) as u64 ^ SIGN
    }

    pub(crate) fn max(&self, own: u64) -> u64 {
        !self.min(!own)
    }

    /// The sum over all ranks of each element.
    pub(crate) fn sum_each(&self, own: &[u64]) -> Vec<u64> {
        let mut all = vec![0; own.len()];
        if !own.is_empty() {
            self.0.all_reduce_into(own, &mut all[..], SystemOperation::sum());
        }
        all
    }

    /// Where each rank's part begins when parts of these lengths follow in rank order, then the end.
    pub(crate) fn starts(&self, length: u64) -> Vec<u64> {
        let mut starts = vec![0u64; self.size() + 1];
        self.0.all_gather_into(&length, &mut starts[1..]);
        for rank in 0..self.size() {
            starts[rank + 1] = starts[rank + 1].saturating_add(starts[rank]);
        }
        starts
    }

    /// Turns any rank's error into every rank's, so that none is left waiting in a collective.
    pub(crate) fn agree<T>(&self, own: Result<T>) -> Result<T> {
        // The remedy goes first, so that the failing rank is named beside the cause.
        let encode = |it: &Error| {
            (it.kind() as u8, format!("{}\0{}", it.remedy().unwrap_or(""), it.cause()))
        };
        let Some((kind, text)) = first_failure(&self.0, own.as_ref().err().map(encode)) else {
            return own;
        };
        let (remedy, cause) = text.split_once('\0').expect("it was encoded above");
        let error = Error::new(ErrorKind::ALL[usize::from(kind)], cause);
        Err(if remedy.is_empty() { error } else { error.with_remedy(remedy) })
    }
}

/// Collective. Gives every rank the code and the message of the lowest rank that has a failure.
/// The message names that rank, unless it is rank 0.
pub fn first_failure(
    ranks: &SimpleCommunicator,
    own: Option<(u8, String)>,
) -> Option<(u8, String)> {
    let vote = if own.is_some() { ranks.rank() } else { ranks.size() };
    let mut first = vote;
    ranks.all_reduce_into(&vote, &mut first, SystemOperation::min());
    if first == ranks.size() {
        return None;
    }
    let mut bytes = own.map_or(Vec::new(), |(code, text)| [&[code], text.as_bytes()].concat());
    let (root, mut length) = (ranks.process_at_rank(first), bytes.len() as u64);
    root.broadcast_into(&mut length);
    bytes.resize(length as usize, 0);
    root.broadcast_into(&mut bytes[..]);
    let place = if first == 0 { String::new() } else { format!(" (on rank {first})") };
    Some((bytes[0], format!("{}{place}", String::from_utf8_lossy(&bytes[1..]))))
}

static EXITS_ON_PANIC: AtomicBool = AtomicBool::new(true);

/// For a caller that catches panics before they can finalize MPI, as the C API does.
pub fn never_exit_on_panic() {
    EXITS_ON_PANIC.store(false, Relaxed);
}

impl Drop for Comm {
    /// Unwinding would go on to finalize MPI, which waits for ranks that are waiting for this one.
    /// The launcher ends them when this one exits. `MPI_Abort` would not let a recording save.
    fn drop(&mut self) {
        const PANIC_EXIT_CODE: i32 = 101;
        if thread::panicking() && EXITS_ON_PANIC.load(Relaxed) && self.size() > 1 {
            process::exit(PANIC_EXIT_CODE);
        }
    }
}

impl Deref for Comm {
    type Target = SimpleCommunicator;

    fn deref(&self) -> &SimpleCommunicator {
        &self.0
    }
}
