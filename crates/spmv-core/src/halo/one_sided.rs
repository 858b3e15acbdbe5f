//! MPI_GET and MPI_PUT, synchronised with neighbours only, by PSCW: post, start, complete, wait.

use std::ffi::c_int;
use std::ptr;

use mpi::ffi::{self, MPI_Aint, MPI_Comm, MPI_Group};

use super::buffers::Pointers;
use super::interface::{Endpoint, Exchange, Implementation, Transfer};
use super::p2p::swap_words;
use super::pattern::{Message, by_peer};
use super::raw::{call, drive_progress};
use super::rma_window::{RmaWindow, Window};
use crate::error::Result;

pub(super) const GET: Implementation = Implementation {
    open: |endpoint| open(endpoint, Direction::Get),
    transfer: Transfer::OneSidedCalls,
};
pub(super) const PUT: Implementation = Implementation {
    open: |endpoint| open(endpoint, Direction::Put),
    transfer: Transfer::OneSidedCalls,
};

#[derive(Clone, Copy)]
enum Direction {
    /// Ranks expose what they packed, and read their ghosts from the owners.
    Get,
    /// Ranks expose their ghosts, and the owners write into them.
    Put,
}

struct OneSided {
    comm: MPI_Comm,
    direction: Direction,
    window: RmaWindow,
    supplied: Option<*mut [f64]>,
    pointers: Pointers,
    /// The neighbours that this rank reaches into, with the displacement of its part.
    transfers: Vec<(Message, MPI_Aint)>,
    targets: Option<MPI_Group>,
    /// The neighbours that reach into this rank.
    origins: Option<MPI_Group>,
}

fn open(endpoint: &Endpoint<'_>, direction: Direction) -> Result<Box<dyn Exchange>> {
    let (comm, pattern) = (endpoint.transport.handle(), endpoint.pattern);
    let mut pointers = endpoint.pointers;
    let (targets, origins, exposed, len) = match direction {
        Direction::Get => {
            (&pattern.receives, &pattern.sends, &mut pointers.send, pattern.send_len())
        }
        Direction::Put => {
            (&pattern.sends, &pattern.receives, &mut pointers.receive, pattern.receive_len())
        }
    };
    let window = endpoint.transport.agree(RmaWindow::new(comm, endpoint.window, *exposed, len))?;
    *exposed = window.base;
    let bases = match endpoint.window {
        Window::Dynamic => {
            let address = window.address()? as u64;
            swap_words(comm, origins, |_| address, targets)?
        }
        Window::Create | Window::Allocate => vec![0; targets.len()],
    };
    let displaced = |(message, base): (&Message, u64)| {
        (*message, base as MPI_Aint + (message.remote_offset * size_of::<f64>()) as MPI_Aint)
    };
    Ok(Box::new(OneSided {
        comm,
        direction,
        supplied: (endpoint.window == Window::Allocate)
            .then(|| ptr::slice_from_raw_parts_mut(window.base, len)),
        window,
        pointers,
        transfers: targets.iter().zip(bases).map(displaced).collect(),
        targets: group(comm, targets)?,
        origins: group(comm, origins)?,
    }))
}

/// The messages' ranks. None where there are no messages, so that their epoch is skipped.
fn group(comm: MPI_Comm, messages: &[Message]) -> Result<Option<MPI_Group>> {
    if messages.is_empty() {
        return Ok(None);
    }
    let ranks: Vec<_> = by_peer(messages).map(|own| own[0].rank as c_int).collect();
    // SAFETY: the ranks are distinct members of `comm`.
    unsafe {
        let (mut all, mut some) = (ffi::RSMPI_GROUP_NULL, ffi::RSMPI_GROUP_NULL);
        call!(MPI_Comm_group(comm, &mut all))?;
        call!(MPI_Group_incl(all, ranks.len() as c_int, ranks.as_ptr(), &mut some))?;
        call!(MPI_Group_free(&mut all))?;
        Ok(Some(some))
    }
}

impl Exchange for OneSided {
    fn pointers(&self) -> Pointers {
        self.pointers
    }

    fn supplied(&self) -> Option<*mut [f64]> {
        self.supplied
    }

    fn start(&mut self) -> Result<()> {
        let window = self.window.handle;
        // SAFETY: each message lies within the local buffer and, by the pattern, within the target's.
        unsafe {
            // Posting comes first on every rank, because starting may block until targets have.
            if let Some(origins) = self.origins {
                call!(MPI_Win_post(origins, 0, window))?;
            }
            if let Some(targets) = self.targets {
                call!(MPI_Win_start(targets, 0, window))?;
            }
            let double = ffi::RSMPI_DOUBLE;
            for &(message, remote) in &self.transfers {
                let (count, rank) = (message.count as c_int, message.rank as c_int);
                match self.direction {
                    Direction::Get => {
                        let local = self.pointers.receive.wrapping_add(message.offset).cast();
                        call!(MPI_Get(local, count, double, rank, remote, count, double, window))
                    }
                    Direction::Put => {
                        let local = self.pointers.send.wrapping_add(message.offset).cast();
                        call!(MPI_Put(local, count, double, rank, remote, count, double, window))
                    }
                }?;
            }
        }
        Ok(())
    }

    /// Only ending an epoch would tell that its transfers are done.
    fn progress(&mut self) -> Result<bool> {
        drive_progress(self.comm).map(|()| self.targets.is_some() || self.origins.is_some())
    }

    fn finish(&mut self) -> Result<()> {
        // SAFETY: ends exactly the epochs that `start` began.
        unsafe {
            if self.targets.is_some() {
                call!(MPI_Win_complete(self.window.handle))?;
            }
            if self.origins.is_some() {
                call!(MPI_Win_wait(self.window.handle))?;
            }
        }
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.window.free()?;
        let mut groups = [self.targets, self.origins].into_iter().flatten();
        // SAFETY: the groups are ours, and no epoch uses them.
        groups.try_for_each(|mut group| unsafe { call!(MPI_Group_free(&mut group)) })
    }
}
