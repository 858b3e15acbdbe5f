//! The library's own communicator, with the few collectives that set-up needs.

use std::ops::Deref;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use mpi::collective::SystemOperation;
use mpi::datatype::{Partition, PartitionMut};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Equivalence, Root};

use crate::{Error, ErrorKind, Result};

/// The most items that a rank handles between two rounds of [`Comm::route`].
const ROUND_ITEMS: usize = 1 << 17;
/// With many ranks, one message may still hold this many.
const MESSAGE_ITEMS: usize = 1 << 11;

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

    /// Hands each item to `receive` on the rank that `destination` names, in no set order.
    ///
    /// Items travel in rounds of bounded size, so neither the buffers nor MPI's 32-bit counts
    /// grow with their number.
    pub(crate) fn route<T: Pod>(
        &self,
        items: impl Iterator<Item = T>,
        destination: impl Fn(&T) -> usize,
        mut receive: impl FnMut(T),
    ) {
        let (rank, size) = (self.rank(), self.size());
        if size == 1 {
            return items.for_each(receive);
        }
        let message_items = (ROUND_ITEMS / size).max(MESSAGE_ITEMS);
        let mut outboxes = vec![Vec::new(); size];
        let mut since_round = 0;
        items.for_each(|item| {
            let to = destination(&item);
            if to == rank {
                receive(item);
            } else {
                outboxes[to].push(item);
            }
            // A rank with nothing to send still joins rounds, or the others would wait for it.
            since_round += 1;
            if outboxes[to].len() == message_items || since_round == ROUND_ITEMS {
                self.route_round(&mut outboxes, true, &mut receive);
                since_round = 0;
            }
        });
        while self.route_round(&mut outboxes, false, &mut receive) {}
    }

    /// Empties every rank's outboxes, and says whether any rank has `more` to send.
    fn route_round<T: Pod>(
        &self,
        outboxes: &mut [Vec<T>],
        more: bool,
        receive: impl FnMut(T),
    ) -> bool {
        let offsets = |counts: &[i32]| -> Vec<i32> {
            counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count))).collect()
        };
        let sent: Vec<i32> =
            outboxes.iter().map(|outbox| size_of_val(&outbox[..]) as i32).collect();
        let mut received = vec![0i32; self.size()];
        self.0.all_to_all_into(&sent[..], &mut received[..]);

        let outgoing = outboxes.concat();
        outboxes.iter_mut().for_each(Vec::clear);
        let mut incoming =
            vec![T::zeroed(); received.iter().sum::<i32>() as usize / size_of::<T>()];
        self.0.all_to_all_varcount_into(
            &Partition::new(cast_slice::<T, u8>(&outgoing), &sent[..], offsets(&sent)),
            &mut PartitionMut::new(
                cast_slice_mut::<T, u8>(&mut incoming),
                &received[..],
                offsets(&received),
            ),
        );
        incoming.into_iter().for_each(receive);
        self.reduce(u32::from(more), SystemOperation::max()) == 1
    }

    /// Turns any rank's error into every rank's, so that none is left waiting in a collective.
    pub(crate) fn agree<T>(&self, own: Result<T>) -> Result<T> {
        let vote = if own.is_err() { self.rank() } else { self.size() };
        let first = self.reduce(vote as u64, SystemOperation::min()) as usize;
        if first == self.size() {
            return own;
        }
        let mut bytes = match own {
            Err(error) => [&[error.kind() as u8], error.to_string().as_bytes()].concat(),
            Ok(_) => Vec::new(),
        };
        let root = self.0.process_at_rank(first as i32);
        let mut length = bytes.len() as u64;
        root.broadcast_into(&mut length);
        bytes.resize(length as usize, 0);
        root.broadcast_into(&mut bytes[..]);
        let kind = ErrorKind::ALL[usize::from(bytes[0])];
        let message = String::from_utf8_lossy(&bytes[1..]);
        Err(match first {
            0 => Error::new(kind, message),
            _ => Error::new(kind, format!("{message} (on rank {first})")),
        })
    }
}

impl Deref for Comm {
    type Target = SimpleCommunicator;

    fn deref(&self) -> &SimpleCommunicator {
        &self.0
    }
}
