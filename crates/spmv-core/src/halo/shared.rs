//! SHARED: neighbours on this node are read straight from their send buffers; the rest use P2P.
//!
//! A rank's part of the shared window is two counters and two send buffers. It packs into the
//! buffers in turn, so it waits for a slow reader only when that reader is a whole exchange behind.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{hint, ptr, thread};

use mpi::ffi::{self, MPI_Aint, MPI_Comm, MPI_Win};

use super::buffers::Pointers;
use super::interface::{Endpoint, Exchange, Implementation, Transfer};
use super::p2p::MessageSet;
use super::pattern::Message;
use super::raw::{call, drive_progress};
use crate::error::{Error, Result};

pub(super) const SHARED: Implementation = Implementation { open, transfer: Transfer::HostCopies };

/// Keeps a counter apart from whatever else is written.
#[repr(C, align(128))]
struct Counter(AtomicU64);

/// The head of a rank's part. Its two send buffers follow.
#[repr(C)]
struct RankPart {
    /// Exchanges that the owner has packed.
    packed: Counter,
    /// Exchanges that the owner has read from all its neighbours.
    read: Counter,
    /// Values from one send buffer to the next.
    stride: usize,
}

impl RankPart {
    /// The send buffer of the exchange with this number.
    ///
    /// # Safety
    /// `this` must be a part of a live window.
    unsafe fn buffer(this: *mut Self, exchange: u64) -> *mut f64 {
        // SAFETY: the part was sized for both buffers.
        unsafe { this.add(1).cast::<f64>().add((exchange % 2) as usize * (*this).stride) }
    }
}

struct SharedWindow {
    node: MPI_Comm,
    window: MPI_Win,
    own: *mut RankPart,
    ghosts: *mut f64,
    sources: Vec<(Message, *mut RankPart)>,
    readers: Vec<*mut RankPart>,
    off_node: MessageSet,
    /// Exchanges finished.
    done: u64,
}

fn open(endpoint: &Endpoint<'_>) -> Result<Box<dyn Exchange>> {
    let (comm, pattern) = (endpoint.transport.handle(), endpoint.pattern);
    let stride = pattern.send_len().next_multiple_of(align_of::<RankPart>() / size_of::<f64>());
    let (node, window, own) = endpoint.transport.agree(allocate(comm, stride))?;
    let (near_sources, far_sources) = locate(comm, node, window, &pattern.receives)?;
    let (near_readers, far_readers) = locate(comm, node, window, &pattern.sends)?;
    Ok(Box::new(SharedWindow {
        node,
        window,
        own,
        ghosts: endpoint.pointers.receive,
        sources: near_sources,
        readers: near_readers.into_iter().map(|(_, part)| part).collect(),
        off_node: MessageSet::new(comm, far_sources, far_readers),
        done: 0,
    }))
}

/// Every process maps the window at a page boundary, so all of them find the same place.
fn part_at(part: *mut c_void) -> *mut RankPart {
    part.map_addr(|address| address.next_multiple_of(align_of::<RankPart>())).cast()
}

/// Makes the node's window, and returns when every part of it is ready.
fn allocate(comm: MPI_Comm, stride: usize) -> Result<(MPI_Comm, MPI_Win, *mut RankPart)> {
    let bytes = align_of::<RankPart>() + size_of::<RankPart>() + 2 * stride * size_of::<f64>();
    // SAFETY: the part has room for an aligned head, and nobody reads it before the barrier.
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
        let own = part_at(part);
        let zero = || Counter(AtomicU64::new(0));
        own.write(RankPart { packed: zero(), read: zero(), stride });
        call!(MPI_Win_lock_all(ffi::MPI_MODE_NOCHECK as c_int, window))?;
        call!(MPI_Win_sync(window))?;
        call!(MPI_Barrier(node))?;
        call!(MPI_Win_sync(window))?;
        Ok((node, window, own))
    }
}

type Near = Vec<(Message, *mut RankPart)>;

/// Splits messages into those on this node, with their parts, and the others.
fn locate(
    comm: MPI_Comm,
    node: MPI_Comm,
    window: MPI_Win,
    messages: &[Message],
) -> Result<(Near, Vec<Message>)> {
    let (mut near, mut far) = (Vec::new(), Vec::new());
    // SAFETY: the handles are live, and each call writes one value to each of its results.
    unsafe {
        let (mut all, mut local) = (ffi::RSMPI_GROUP_NULL, ffi::RSMPI_GROUP_NULL);
        call!(MPI_Comm_group(comm, &mut all))?;
        call!(MPI_Comm_group(node, &mut local))?;
        for &message in messages {
            let mut rank = 0;
            call!(MPI_Group_translate_ranks(all, 1, &(message.rank as c_int), local, &mut rank))?;
            if rank == ffi::RSMPI_UNDEFINED {
                far.push(message);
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
            near.push((message, part_at(part)));
        }
        call!(MPI_Group_free(&mut all))?;
        call!(MPI_Group_free(&mut local))?;
    }
    Ok((near, far))
}

impl SharedWindow {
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
            drive_progress(self.node)?;
        }
    }
}

impl Exchange for SharedWindow {
    fn pointers(&self) -> Pointers {
        // SAFETY: the window lives until `close`.
        Pointers { send: unsafe { RankPart::buffer(self.own, self.done) }, receive: self.ghosts }
    }

    fn supplied(&self) -> Option<*mut [f64]> {
        // SAFETY: the window lives until `close`.
        let (first, stride) = unsafe { (RankPart::buffer(self.own, 0), (*self.own).stride) };
        Some(ptr::slice_from_raw_parts_mut(first, 2 * stride))
    }

    fn start(&mut self) -> Result<()> {
        // SAFETY: the window lives until `close`.
        unsafe { &(*self.own).packed }.0.store(self.done + 1, Ordering::Release);
        self.off_node.start(self.pointers())
    }

    fn progress(&mut self) -> Result<bool> {
        self.off_node.are_pending()
    }

    fn finish(&mut self) -> Result<()> {
        // SAFETY: a source leaves this exchange's buffer alone from raising `packed` until it has
        // seen our `read`, and the pattern keeps each message within the buffers on both sides.
        unsafe {
            for &(message, source) in &self.sources {
                self.wait_for(&(*source).packed, self.done + 1)?;
                let values = RankPart::buffer(source, self.done).add(message.remote_offset);
                ptr::copy_nonoverlapping(values, self.ghosts.add(message.offset), message.count);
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
        let steps = unsafe {
            [
                call!(MPI_Barrier(self.node)),
                call!(MPI_Win_unlock_all(self.window)),
                call!(MPI_Win_free(&mut self.window)),
                call!(MPI_Comm_free(&mut self.node)),
            ]
        };
        steps.into_iter().collect()
    }
}
