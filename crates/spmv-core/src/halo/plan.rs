//! Who sends which entries of x to whom. Pure, but for one round of requests.

use std::ops::Range;

use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};

use crate::comm::Comm;
use crate::{Error, Result};

/// One message: a neighbour, and where its values lie in a buffer on either side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Link {
    pub(crate) rank: usize,
    pub(crate) offset: usize,
    pub(crate) count: usize,
    /// The offset in the neighbour's buffer, for the backends that reach into it.
    pub(crate) remote_offset: usize,
}

impl Link {
    pub(crate) fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.count
    }

    pub(crate) fn bytes(&self) -> u64 {
        (self.count * size_of::<f64>()) as u64
    }
}

/// One rank's side of an exchange. Links ascend by rank and tile their buffer.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub(crate) sends: Vec<Link>,
    pub(crate) receives: Vec<Link>,
    /// The local entry of x for each place in the send buffer.
    pub(crate) send_indices: Vec<u32>,
}

impl Plan {
    /// Collective. `ghost_columns` ascend; rank `r` owns `column_starts[r]..column_starts[r + 1]`.
    pub(crate) fn negotiate(
        comm: &Comm,
        ghost_columns: &[u64],
        column_starts: &[u64],
    ) -> Result<Self> {
        let (mut receives, wanted) = requests(ghost_columns, column_starts);
        let mut asking = vec![0_u64; 2 * comm.size()];
        for link in &receives {
            asking[2 * link.rank] = link.count as u64;
            asking[2 * link.rank + 1] = link.offset as u64;
        }
        let mut asked = vec![0_u64; asking.len()];
        comm.all_to_all_into(&asking[..], &mut asked[..]);
        let sends = replies(asked.chunks(2).map(|pair| (pair[0] as usize, pair[1] as usize)));

        comm.agree(match i32::try_from(total(&sends).max(total(&receives))) {
            Ok(_) => Ok(()),
            Err(_) => {
                Err(Error::input("a halo has 2³¹ entries or more, too many for MPI's counts"))
            }
        })?;

        let mut offered = vec![0_u64; comm.size()];
        for link in &sends {
            offered[link.rank] = link.offset as u64;
        }
        let mut remote_offsets = vec![0_u64; comm.size()];
        comm.all_to_all_into(&offered[..], &mut remote_offsets[..]);
        for link in &mut receives {
            link.remote_offset = remote_offsets[link.rank] as usize;
        }

        let mut send_indices = vec![0; total(&sends)];
        let peer = |link: &Link| comm.process_at_rank(link.rank as i32);
        mpi::request::scope(|scope| {
            let requests: Vec<_> = receives
                .iter()
                .map(|link| peer(link).immediate_send(scope, &wanted[link.range()]))
                .collect();
            for link in &sends {
                peer(link).receive_into(&mut send_indices[link.range()]);
            }
            requests.into_iter().for_each(|request| request.wait_without_status());
        });
        Ok(Self { sends, receives, send_indices })
    }

    pub(crate) fn send_len(&self) -> usize {
        self.send_indices.len()
    }

    pub(crate) fn receive_len(&self) -> usize {
        total(&self.receives)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.sends.is_empty() && self.receives.is_empty()
    }
}

fn total(links: &[Link]) -> usize {
    links.last().map_or(0, |link| link.range().end)
}

/// Groups ghosts by owner, and numbers each as its owner does.
fn requests(ghost_columns: &[u64], column_starts: &[u64]) -> (Vec<Link>, Vec<u32>) {
    let mut links = Vec::new();
    let mut wanted = Vec::with_capacity(ghost_columns.len());
    while let rest @ [first, ..] = &ghost_columns[wanted.len()..] {
        let rank = column_starts.partition_point(|start| start <= first) - 1;
        let count = rest.partition_point(|&column| column < column_starts[rank + 1]);
        links.push(Link { rank, offset: wanted.len(), count, remote_offset: 0 });
        wanted.extend(rest[..count].iter().map(|column| (column - column_starts[rank]) as u32));
    }
    (links, wanted)
}

/// Lays out the send buffer, given how much each rank asks for and where it wants that to land.
fn replies(asked: impl Iterator<Item = (usize, usize)>) -> Vec<Link> {
    let mut links = Vec::new();
    for (rank, (count, remote_offset)) in asked.enumerate().filter(|(_, (count, _))| *count > 0) {
        links.push(Link { rank, offset: total(&links), count, remote_offset });
    }
    links
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        /// Plays every rank, with x_j = j, and moves the halo as a put would.
        #[test]
        fn every_ghost_lands_in_its_place(
            ranks in prop::collection::vec((0..6_u64, any::<u64>()), 1..8),
        ) {
            let mut starts = vec![0];
            ranks.iter().for_each(|(owned, _)| starts.push(starts[starts.len() - 1] + owned));
            let ghosts: Vec<Vec<u64>> = ranks.iter().enumerate().map(|(rank, (_, needs))| {
                let foreign = |column: &u64| !(starts[rank]..starts[rank + 1]).contains(column);
                (0..starts[ranks.len()]).filter(|column| needs >> column & 1 == 1).filter(foreign).collect()
            }).collect();
            let asked: Vec<_> = ghosts.iter().map(|ghosts| requests(ghosts, &starts)).collect();

            let mut landed: Vec<_> = ghosts.iter().map(|ghosts| vec![u64::MAX; ghosts.len()]).collect();
            for (owner, first) in starts[..ranks.len()].iter().enumerate() {
                let sends = replies(asked.iter().map(|(links, _)| {
                    links.iter().find(|link| link.rank == owner).map_or((0, 0), |link| (link.count, link.offset))
                }));
                for link in sends {
                    let places = link.remote_offset..link.remote_offset + link.count;
                    let wanted = &asked[link.rank].1[places.clone()];
                    for (ghost, &local) in landed[link.rank][places].iter_mut().zip(wanted) {
                        *ghost = first + u64::from(local);
                    }
                }
            }
            prop_assert_eq!(landed, ghosts);
        }
    }
}
