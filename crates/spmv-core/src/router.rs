//! Sends any number of items to any ranks, in rounds of bounded size, so that neither the buffers
//! nor MPI's 32-bit counts grow with their number.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use mpi::datatype::{Partition, PartitionMut};
use mpi::traits::CommunicatorCollectives;

use crate::comm::Comm;

/// The items that a rank sends in a round, and receives.
const ROUND_ITEMS: usize = 1 << 16;
/// With many ranks, one message may still hold this many.
const MESSAGE_ITEMS: usize = 1 << 11;

/// Every rank makes one, sends what it has, and calls [`finish`](Self::finish).
pub(crate) struct Router<'a, T> {
    comm: &'a Comm,
    receive: &'a mut dyn FnMut(&[T]),
    message_items: usize,
    outboxes: Vec<Vec<T>>,
    outgoing: Vec<T>,
    incoming: Vec<T>,
}

impl<'a, T: Pod> Router<'a, T> {
    /// `receive` is shown what is sent to this rank, in no set order.
    pub(crate) fn new(comm: &'a Comm, receive: &'a mut dyn FnMut(&[T])) -> Self {
        let message_items = (ROUND_ITEMS / comm.size()).max(MESSAGE_ITEMS);
        let outboxes = vec![Vec::new(); comm.size()];
        Self { comm, receive, message_items, outboxes, outgoing: Vec::new(), incoming: Vec::new() }
    }

    #[inline]
    pub(crate) fn send(&mut self, rank: usize, item: T) {
        self.outboxes[rank].push(item);
        if self.outboxes[rank].len() == self.message_items {
            self.round(true);
        }
    }

    /// Joins rounds until every rank has finished.
    pub(crate) fn finish(mut self) {
        while self.round(false) {}
    }

    /// Empties every rank's outboxes, and says whether any rank has `more` to send.
    fn round(&mut self, more: bool) -> bool {
        let offsets = |counts: &[i32]| -> Vec<i32> {
            counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count))).collect()
        };
        let sent: Vec<i32> =
            self.outboxes.iter().map(|items| size_of_val(&items[..]) as i32).collect();
        let mut received = vec![0i32; sent.len()];
        self.comm.all_to_all_into(&sent[..], &mut received[..]);

        self.outgoing.clear();
        self.outboxes.iter_mut().for_each(|items| self.outgoing.append(items));
        self.incoming.resize(received.iter().sum::<i32>() as usize / size_of::<T>(), T::zeroed());
        let (outgoing, incoming): (&[u8], &mut [u8]) =
            (cast_slice(&self.outgoing), cast_slice_mut(&mut self.incoming));
        self.comm.all_to_all_varcount_into(
            &Partition::new(outgoing, &sent[..], offsets(&sent)),
            &mut PartitionMut::new(incoming, &received[..], offsets(&received)),
        );
        (self.receive)(&self.incoming);
        self.comm.max(more.into()) == 1
    }
}
