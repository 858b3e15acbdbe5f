//! MPI_GET and MPI_PUT, synchronised with neighbours only: post, start, complete, wait.

use std::ffi::c_int;
use std::ptr;

use mpi::ffi::{self, MPI_Aint, MPI_Comm, MPI_Group};

use super::p2p::swap_words;
use super::plan::Link;
use super::raw::call;
use super::window::Exposed;
use super::{Buffers, Exchange, Site, Window};
use crate::Result;

#[derive(Clone, Copy)]
pub(super) enum Direction {
    /// Ranks expose what they packed, and read their ghosts from the owners.
    Get,
    /// Ranks expose their ghosts, and the owners write into them.
    Put,
}

struct OneSided {
    direction: Direction,
    window: Exposed,
    supplied: Option<*mut [f64]>,
    buffers: Buffers,
    /// The neighbours that this rank reaches into, with the displacement of its part.
    transfers: Vec<(Link, MPI_Aint)>,
    targets: Option<MPI_Group>,
    /// The neighbours that reach into this rank.
    origins: Option<MPI_Group>,
}

pub(super) fn open(site: &Site<'_>, direction: Direction) -> Result<Box<dyn Exchange>> {
    let (comm, plan) = (site.transport.handle(), site.plan);
    let mut buffers = site.buffers;
    let (targets, origins, exposed, len) = match direction {
        Direction::Get => (&plan.receives, &plan.sends, &mut buffers.send, plan.send_len()),
        Direction::Put => (&plan.sends, &plan.receives, &mut buffers.receive, plan.receive_len()),
    };
    let window = site.transport.agree(Exposed::new(comm, site.window, *exposed, len))?;
    *exposed = window.base;
    let bases = match site.window {
        Window::Dynamic => {
            let address = window.address()? as u64;
            swap_words(comm, origins, |_| address, targets)?
        }
        Window::Create | Window::Allocate => vec![0; targets.len()],
    };
    let displaced = |(link, base): (&Link, u64)| {
        (*link, base as MPI_Aint + (link.remote_offset * size_of::<f64>()) as MPI_Aint)
    };
    Ok(Box::new(OneSided {
        direction,
        supplied: (site.window == Window::Allocate)
            .then(|| ptr::slice_from_raw_parts_mut(window.base, len)),
        window,
        buffers,
        transfers: targets.iter().zip(bases).map(displaced).collect(),
        targets: group(comm, targets)?,
        origins: group(comm, origins)?,
    }))
}

/// The links' ranks. None where there are no links, so that their epoch is skipped.
fn group(comm: MPI_Comm, links: &[Link]) -> Result<Option<MPI_Group>> {
    if links.is_empty() {
        return Ok(None);
    }
    let ranks: Vec<_> = links.iter().map(|link| link.rank as c_int).collect();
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
    fn buffers(&self) -> Buffers {
        self.buffers
    }

    fn supplied(&self) -> Option<*mut [f64]> {
        self.supplied
    }

    fn start(&mut self) -> Result<()> {
        let window = self.window.handle;
        // SAFETY: each link lies within the local buffer and, by the plan, within the target's.
        unsafe {
            // Posting comes first on every rank, because starting may block until targets have.
            if let Some(origins) = self.origins {
                call!(MPI_Win_post(origins, 0, window))?;
            }
            if let Some(targets) = self.targets {
                call!(MPI_Win_start(targets, 0, window))?;
            }
            let double = ffi::RSMPI_DOUBLE;
            for &(link, remote) in &self.transfers {
                let (count, rank) = (link.count as c_int, link.rank as c_int);
                match self.direction {
                    Direction::Get => {
                        let local = self.buffers.receive.wrapping_add(link.offset).cast();
                        call!(MPI_Get(local, count, double, rank, remote, count, double, window))
                    }
                    Direction::Put => {
                        let local = self.buffers.send.wrapping_add(link.offset).cast();
                        call!(MPI_Put(local, count, double, rank, remote, count, double, window))
                    }
                }?;
            }
        }
        Ok(())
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
        for mut group in [self.targets, self.origins].into_iter().flatten() {
            // SAFETY: the group is ours, and no epoch uses it.
            unsafe { call!(MPI_Group_free(&mut group)) }?;
        }
        self.window.free()
    }
}
