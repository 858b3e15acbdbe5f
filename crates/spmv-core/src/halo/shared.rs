//! SHARED: neighbours on this node are read straight from their send buffers; the rest use P2P.
//!
//! A rank's part of the shared window is two counters and two send buffers. It packs into the
//! buffers in turn, so it waits for a slow reader only when that reader is a whole exchange behind.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{hint, ptr, thread};

use mpi::ffi::{self, MPI_Aint, MPI_Comm, MPI_Win};

use super::p2p::Messages;
use super::plan::Link;
use super::raw::call;
use super::{Buffers, Exchange, Site};
use crate::{Error, Result};

/// Keeps a counter apart from whatever else is written.
#[repr(C, align(128))]
struct Counter(AtomicU64);

/// The head of a rank's part. Its two send buffers follow.
#[repr(C)]
struct Mailbox {
    /// Exchanges that the owner has packed.
    packed: Counter,
    /// Exchanges that the owner has read from all its neighbours.
    read: Counter,
    /// Values from one send buffer to the next.
    stride: usize,
}

impl Mailbox {
    /// The send buffer of the exchange with this number.
    ///
    /// # Safety
    /// `this` must be a mailbox in a live window.
    unsafe fn buffer(this: *mut Self, exchange: u64) -> *mut f64 {
        // SAFETY: the part was sized for both buffers.
        unsafe { this.add(1).cast::<f64>().add((exchange % 2) as usize * (*this).stride) }
    }
}

struct Shared {
    node: MPI_Comm,
    window: MPI_Win,
    own: *mut Mailbox,
    ghosts: *mut f64,
    sources: Vec<(Link, *mut Mailbox)>,
    readers: Vec<*mut Mailbox>,
    off_node: Messages,
    /// Exchanges finished.
    done: u64,
}

pub(super) fn open(site: &Site<'_>) -> Result<Box<dyn Exchange>> {
    let (comm, plan) = (site.transport.handle(), site.plan);
    let stride = plan.send_len().next_multiple_of(align_of::<Mailbox>() / size_of::<f64>());
    let (node, window, own) = site.transport.agree(allocate(comm, stride))?;
    let (near_sources, far_sources) = locate(comm, node, window, &plan.receives)?;
    let (near_readers, far_readers) = locate(comm, node, window, &plan.sends)?;
    Ok(Box::new(Shared {
        node,
        window,
        own,
        ghosts: site.buffers.receive,
        sources: near_sources,
        readers: near_readers.into_iter().map(|(_, mailbox)| mailbox).collect(),
        off_node: Messages::new(comm, far_sources, far_readers),
        done: 0,
    }))
}

/// Every process maps the window at a page boundary, so all of them find the same place.
fn mailbox_in(part: *mut c_void) -> *mut Mailbox {
    part.map_addr(|address| address.next_multiple_of(align_of::<Mailbox>())).cast()
}

/// Makes the node's window, and returns when every mailbox in it is ready.
fn allocate(comm: MPI_Comm, stride: usize) -> Result<(MPI_Comm, MPI_Win, *mut Mailbox)> {
    let bytes = align_of::<Mailbox>() + size_of::<Mailbox>() + 2 * stride * size_of::<f64>();
    // SAFETY: the part has room for an aligned mailbox, and nobody reads it before the barrier.
    unsafe {
        let (info, mut node) = (ffi::RSMPI_INFO_NULL, ffi::RSMPI_COMM_NULL);
        call!(MPI_Comm_split_type(comm, ffi::RSMPI_COMM_TYPE_SHARED, 0, info, &mut node))?;
        let (mut window, mut part) = (ffi::RSMPI_WIN_NULL, ptr::null_mut::<c_void>());
        let place = ptr::from_mut(&mut part).cast();
        call!(MPI_Win_allocate_shared(bytes as MPI_Aint, 1, info, node, place, &mut window))
            .map_err(|error| {
                Error::unsupported(format!(
                    "{error}; with Open MPI, a list given to `--mca osc` must include `sm`"
                ))
            })?;
        let own = mailbox_in(part);
        let zero = || Counter(AtomicU64::new(0));
        own.write(Mailbox { packed: zero(), read: zero(), stride });
        call!(MPI_Win_lock_all(ffi::MPI_MODE_NOCHECK as c_int, window))?;
        call!(MPI_Win_sync(window))?;
        call!(MPI_Barrier(node))?;
        call!(MPI_Win_sync(window))?;
        Ok((node, window, own))
    }
}

type Near = Vec<(Link, *mut Mailbox)>;

/// Splits links into those on this node, with their mailboxes, and the others.
fn locate(
    comm: MPI_Comm,
    node: MPI_Comm,
    window: MPI_Win,
    links: &[Link],
) -> Result<(Near, Vec<Link>)> {
    let (mut near, mut far) = (Vec::new(), Vec::new());
    // SAFETY: the handles are live, and each call writes one value to each of its results.
    unsafe {
        let (mut all, mut local) = (ffi::RSMPI_GROUP_NULL, ffi::RSMPI_GROUP_NULL);
        call!(MPI_Comm_group(comm, &mut all))?;
        call!(MPI_Comm_group(node, &mut local))?;
        for &link in links {
            let mut rank = 0;
            call!(MPI_Group_translate_ranks(all, 1, &(link.rank as c_int), local, &mut rank))?;
            if rank == ffi::RSMPI_UNDEFINED {
                far.push(link);
                continue;
            }
            let mut part = ptr::null_mut::<c_void>();
            call!(MPI_Win_shared_query(
                window,
                rank,
                &mut 0,
                &mut 0,
                ptr::from_mut(&mut part).cast()
            ))?;
            near.push((link, mailbox_in(part)));
        }
        call!(MPI_Group_free(&mut all))?;
        call!(MPI_Group_free(&mut local))?;
    }
    Ok((near, far))
}

impl Shared {
    fn wait_for(&self, counter: &Counter, least: u64) -> Result<()> {
        const SPINS_BETWEEN_YIELDS: u32 = 256;
        loop {
            for _ in 0..SPINS_BETWEEN_YIELDS {
                if counter.0.load(Ordering::Acquire) >= least {
                    return Ok(());
                }
                hint::spin_loop();
            }
            // The neighbour may need this core, or may be waiting for one of our messages to move.
            thread::yield_now();
            // SAFETY: a probe receives nothing.
            unsafe {
                let (source, tag) = (ffi::RSMPI_ANY_SOURCE, ffi::RSMPI_ANY_TAG);
                call!(MPI_Iprobe(source, tag, self.node, &mut 0, ffi::RSMPI_STATUS_IGNORE))?;
            }
        }
    }
}

impl Exchange for Shared {
    fn buffers(&self) -> Buffers {
        // SAFETY: the window lives until `close`.
        Buffers { send: unsafe { Mailbox::buffer(self.own, self.done) }, receive: self.ghosts }
    }

    fn supplied(&self) -> Option<*mut [f64]> {
        // SAFETY: the window lives until `close`.
        let (first, stride) = unsafe { (Mailbox::buffer(self.own, 0), (*self.own).stride) };
        Some(ptr::slice_from_raw_parts_mut(first, 2 * stride))
    }

    fn start(&mut self) -> Result<()> {
        // SAFETY: the window lives until `close`.
        unsafe { &(*self.own).packed }.0.store(self.done + 1, Ordering::Release);
        self.off_node.start(self.buffers())
    }

    fn finish(&mut self) -> Result<()> {
        // SAFETY: a source leaves this exchange's buffer alone from raising `packed` until it has
        // seen our `read`, and the plan keeps each link within the buffers on both sides.
        unsafe {
            for &(link, source) in &self.sources {
                self.wait_for(&(*source).packed, self.done + 1)?;
                let values = Mailbox::buffer(source, self.done).add(link.remote_offset);
                ptr::copy_nonoverlapping(values, self.ghosts.add(link.offset), link.count);
            }
            (*self.own).read.0.store(self.done + 1, Ordering::Release);
            // The next pack overwrites the exchange before this one.
            for &reader in &self.readers {
                self.wait_for(&(*reader).read, self.done)?;
            }
        }
        self.done += 1;
        self.off_node.wait()
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        // SAFETY: after the barrier no neighbour reads our part.
        unsafe {
            call!(MPI_Barrier(self.node))?;
            call!(MPI_Win_unlock_all(self.window))?;
            call!(MPI_Win_free(&mut self.window))?;
            call!(MPI_Comm_free(&mut self.node))
        }
    }
}
