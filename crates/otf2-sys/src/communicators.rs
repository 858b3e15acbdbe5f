//! An archive's communicators, with their groups and windows.

use std::io;

use crate::numbering::Numbering;
use crate::{check, ffi};

/// The group that lists each rank's location, and the group of all ranks. Others follow them.
const LOCATIONS: u32 = 0;
const ALL_RANKS: u32 = 1;

/// A communicator's number in its archive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CommunicatorId(pub(crate) u32);

impl CommunicatorId {
    /// `MPI_COMM_WORLD`, which every archive has.
    pub const WORLD: Self = Self(0);
}

#[derive(Debug, Default)]
pub(crate) struct Communicators {
    groups: Numbering<Vec<u64>>,
    /// Those after the world: each name's number, its group, and an intercommunicator's other one.
    defined: Vec<(u32, u32, Option<u32>)>,
    /// One for each communicator that has any.
    windows: Numbering<CommunicatorId>,
    accesses: u64,
}

impl Communicators {
    pub(crate) fn add(&mut self, name: u32, members: &[u32], remote: &[u32]) -> CommunicatorId {
        let mut group = |ranks: &[u32]| {
            ALL_RANKS + 1 + self.groups.number(ranks.iter().copied().map(u64::from).collect())
        };
        self.defined.push((name, group(members), (!remote.is_empty()).then(|| group(remote))));
        CommunicatorId(self.defined.len() as u32)
    }

    /// The communicator's window, and a number that no other access has.
    pub(crate) fn access(&mut self, communicator: CommunicatorId) -> (u32, u64) {
        self.accesses += 1;
        (self.windows.number(communicator), self.accesses)
    }

    /// `locations` has each rank's first. The three names are numbers of strings.
    ///
    /// # Safety
    /// `writer` is an open writer of global definitions.
    pub(crate) unsafe fn write(
        &self,
        writer: ffi::Handle,
        locations: &[u64],
        [empty, world, window]: [u32; 3],
    ) -> io::Result<()> {
        use ffi::*;
        let group = |id, kind, members: &[u64]| {
            let (count, members) = (members.len() as u32, members.as_ptr());
            // SAFETY: the caller vouches for the writer, and the call copies `count` members.
            check(unsafe {
                define_group(writer, id, empty, kind, PARADIGM_MPI, NO_FLAGS, count, members)
            })
        };
        group(LOCATIONS, GROUP_TYPE_COMM_LOCATIONS, locations)?;
        group(ALL_RANKS, GROUP_TYPE_COMM_GROUP, &Vec::from_iter(0..locations.len() as u64))?;
        for (members, number) in self.groups.in_order() {
            group(ALL_RANKS + 1 + number, GROUP_TYPE_COMM_GROUP, members)?;
        }
        let all = [(world, ALL_RANKS, None)].into_iter().chain(self.defined.iter().copied());
        // SAFETY: the caller vouches for the writer, and the other arguments are numbers.
        unsafe {
            for ((name, group, remote), id) in all.zip(0..) {
                check(match remote {
                    None => define_comm(writer, id, name, group, UNDEFINED, NO_FLAGS),
                    Some(remote) => {
                        define_inter_comm(writer, id, name, group, remote, UNDEFINED, NO_FLAGS)
                    }
                })?;
            }
            for (communicator, id) in self.windows.in_order() {
                check(define_rma_win(writer, id, window, communicator.0, NO_FLAGS))?;
            }
        }
        Ok(())
    }
}
