//! A launch's communicators in its archive. A timeline names ranks as the world does, and OTF2 as
//! each communicator does.

use std::collections::HashMap;
use std::rc::Rc;

use otf2_sys::{Archive, CommunicatorId, Root, Transfer};
use profile_format::timeline::{Collective, Communicator, Operation};

use crate::message_ids::{self, communicator_id};

const WORLD: &str = "MPI_COMM_WORLD";

pub(super) struct Defined {
    id: CommunicatorId,
    /// Each member's rank in its own group.
    ranks: HashMap<u32, u32>,
    is_inter: bool,
}

#[derive(Default)]
pub(super) struct Communicators {
    known: HashMap<message_ids::CommunicatorId, Option<Rc<Defined>>>,
    has_world: bool,
}

impl Communicators {
    /// Nothing for one with members outside the launch's `ranks`, such as spawned processes.
    pub(super) fn define(
        &mut self,
        archive: &mut Archive,
        communicator: &Communicator,
        ranks: u32,
    ) -> Option<Rc<Defined>> {
        let Communicator { name, members, remote_members, .. } = communicator;
        let numbered =
            || members.iter().copied().zip(0..).chain(remote_members.iter().copied().zip(0..));
        let define = || {
            numbered().all(|(rank, _)| rank < ranks).then(|| {
                let is_world = name == WORLD && members.iter().copied().eq(0..ranks);
                let id = if is_world && !std::mem::replace(&mut self.has_world, true) {
                    CommunicatorId::WORLD
                } else {
                    archive.communicator(name, members, remote_members)
                };
                Rc::new(Defined {
                    id,
                    ranks: numbered().collect(),
                    is_inter: !remote_members.is_empty(),
                })
            })
        };
        self.known.entry(communicator_id(communicator)).or_insert_with(define).clone()
    }
}

impl Defined {
    pub(super) fn transfer(&self, peer: u32, bytes: u64) -> Option<Transfer> {
        Some(Transfer { communicator: self.id, peer: *self.ranks.get(&peer)?, bytes })
    }

    /// `rank`'s part. OTF2 has no neighbourhood collectives, so only their messages are written.
    pub(super) fn collective(&self, rank: u32, it: Collective) -> Option<otf2_sys::Collective> {
        macro_rules! same_name {
            ($($name:ident)*) => {
                match it.operation {
                    $(Operation::$name => otf2_sys::Operation::$name,)*
                    _ => return None,
                }
            };
        }
        let operation = same_name!(
            Barrier Bcast Gather Gatherv Scatter Scatterv Allgather Allgatherv Alltoall Alltoallv
            Alltoallw Allreduce Reduce ReduceScatter ReduceScatterBlock Scan Exscan
        );
        use Operation::*;
        let has_root =
            matches!(it.operation, Bcast | Gather | Gatherv | Scatter | Scatterv | Reduce);
        let root = match it.root {
            Some(root) if self.is_inter && root == rank => Root::ThisRank,
            Some(root) => Root::Rank(*self.ranks.get(&root)?),
            None if self.is_inter && has_root => Root::ThisGroup,
            None => Root::None,
        };
        let Collective { sent, received, .. } = it;
        Some(otf2_sys::Collective { operation, communicator: self.id, root, sent, received })
    }
}
