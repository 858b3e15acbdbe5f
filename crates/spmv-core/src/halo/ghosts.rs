//! The pattern that fetches a rank's ghosts, which are the entries of x that other ranks own.

use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};

use super::pattern::{Message, Pattern};
use crate::comm::Comm;

/// One message from each owner, in which the ghosts keep their order.
pub(crate) struct GhostPattern {
    pub(crate) pattern: Pattern,
    /// The local entry of x for each place in the send buffer.
    pub(crate) send_indices: Vec<u32>,
}

impl GhostPattern {
    /// Collective. `ghost_columns` ascend; rank `r` owns `column_starts[r]..column_starts[r + 1]`.
    pub(crate) fn negotiate(comm: &Comm, ghost_columns: &[u64], column_starts: &[u64]) -> Self {
        let (receives, wanted) = by_owner(ghost_columns, column_starts);
        let mut asking = vec![0_u64; comm.size()];
        receives.iter().for_each(|&(owner, count)| asking[owner] = count as u64);
        let mut asked = vec![0_u64; comm.size()];
        comm.all_to_all_into(&asking[..], &mut asked[..]);
        let sends = asked.iter().map(|&count| count as usize).enumerate();
        let pattern = Pattern::new(sends.filter(|&(_, count)| count > 0), receives);

        let mut send_indices = vec![0; pattern.send_len()];
        let peer = |message: &Message| comm.process_at_rank(message.rank as i32);
        mpi::request::scope(|scope| {
            let ask = |message| peer(message).immediate_send(scope, &wanted[message.range()]);
            let requests: Vec<_> = pattern.receives.iter().map(ask).collect();
            for message in &pattern.sends {
                peer(message).receive_into(&mut send_indices[message.range()]);
            }
            requests.into_iter().for_each(|request| request.wait_without_status());
        });
        Self { pattern, send_indices }
    }
}

/// Each owner with its count of the ghosts, and each ghost's index at its owner.
fn by_owner(ghost_columns: &[u64], column_starts: &[u64]) -> (Vec<(usize, usize)>, Vec<u32>) {
    let mut owners = Vec::new();
    let mut wanted = Vec::with_capacity(ghost_columns.len());
    while let rest @ [first, ..] = &ghost_columns[wanted.len()..] {
        let owner = column_starts.partition_point(|start| start <= first) - 1;
        let count = rest.partition_point(|&column| column < column_starts[owner + 1]);
        owners.push((owner, count));
        wanted.extend(rest[..count].iter().map(|column| (column - column_starts[owner]) as u32));
    }
    (owners, wanted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ghosts_are_numbered_by_their_owners_past_ranks_that_own_nothing() {
        let (owners, wanted) = by_owner(&[0, 2, 3, 9, 11], &[0, 3, 3, 5, 9, 12]);
        assert_eq!(owners, [(0, 2), (2, 1), (4, 2)]);
        assert_eq!(wanted, [0, 2, 0, 0, 2]);
    }
}
