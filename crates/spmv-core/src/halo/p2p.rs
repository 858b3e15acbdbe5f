//! P2P and P2P_PERSISTENT: a receive and a send for each neighbour.

use std::ffi::{c_int, c_void};
use std::ptr;

use mpi::ffi::{self, MPI_Comm, MPI_Datatype, MPI_Request};

use super::plan::Link;
use super::raw::{Requests, call, check};
use super::{Buffers, Exchange, Site};
use crate::Result;

type Post<Pointer> = (
    &'static str,
    unsafe extern "C" fn(
        Pointer,
        c_int,
        MPI_Datatype,
        c_int,
        c_int,
        MPI_Comm,
        *mut MPI_Request,
    ) -> c_int,
);

const TAG: c_int = 0;
const WORD_TAG: c_int = 1;

/// Some of a plan's links, with a request for each.
pub(super) struct Messages {
    comm: MPI_Comm,
    receives: Vec<Link>,
    sends: Vec<Link>,
    requests: Requests,
}

impl Messages {
    pub(super) fn new(comm: MPI_Comm, receives: Vec<Link>, sends: Vec<Link>) -> Self {
        let requests = Requests::new(receives.len() + sends.len());
        Self { comm, receives, sends, requests }
    }

    fn of(site: &Site<'_>) -> Self {
        Self::new(site.transport.handle(), site.plan.receives.clone(), site.plan.sends.clone())
    }

    pub(super) fn start(&mut self, buffers: Buffers) -> Result<()> {
        self.post(buffers, ("MPI_Irecv", ffi::MPI_Irecv), ("MPI_Isend", ffi::MPI_Isend))
    }

    pub(super) fn wait(&mut self) -> Result<()> {
        self.requests.wait()
    }

    fn post(
        &mut self,
        buffers: Buffers,
        (receive_name, receive): Post<*mut c_void>,
        (send_name, send): Post<*const c_void>,
    ) -> Result<()> {
        let (incoming, outgoing) = self.requests.slots().split_at_mut(self.receives.len());
        // SAFETY: every link lies within its buffer, which is MPI's until the wait.
        unsafe {
            let double = ffi::RSMPI_DOUBLE;
            for (link, request) in self.receives.iter().zip(incoming) {
                let place = buffers.receive.wrapping_add(link.offset).cast();
                let (count, rank) = (link.count as c_int, link.rank as c_int);
                check(receive_name, receive(place, count, double, rank, TAG, self.comm, request))?;
            }
            for (link, request) in self.sends.iter().zip(outgoing) {
                let place = buffers.send.wrapping_add(link.offset).cast();
                let (count, rank) = (link.count as c_int, link.rank as c_int);
                check(send_name, send(place, count, double, rank, TAG, self.comm, request))?;
            }
        }
        Ok(())
    }
}

/// Sends one word along each of `to`, and returns the one that comes along each of `from`.
pub(super) fn swap_words(
    comm: MPI_Comm,
    to: &[Link],
    word: impl Fn(&Link) -> u64,
    from: &[Link],
) -> Result<Vec<u64>> {
    let (told, mut heard): (Vec<u64>, _) = (to.iter().map(word).collect(), vec![0; from.len()]);
    let mut requests = Requests::new(from.len() + to.len());
    let (incoming, outgoing) = requests.slots().split_at_mut(from.len());
    // SAFETY: both vectors outlive the wait.
    unsafe {
        let kind = ffi::RSMPI_UINT64_T;
        for ((link, place), request) in from.iter().zip(&mut heard).zip(incoming) {
            let (place, rank) = (ptr::from_mut(place).cast(), link.rank as c_int);
            call!(MPI_Irecv(place, 1, kind, rank, WORD_TAG, comm, request))?;
        }
        for ((link, place), request) in to.iter().zip(&told).zip(outgoing) {
            let (place, rank) = (ptr::from_ref(place).cast(), link.rank as c_int);
            call!(MPI_Isend(place, 1, kind, rank, WORD_TAG, comm, request))?;
        }
    }
    requests.wait()?;
    Ok(heard)
}

struct PointToPoint {
    messages: Messages,
    buffers: Buffers,
    persistent: bool,
}

pub(super) fn open(site: &Site<'_>) -> Result<Box<dyn Exchange>> {
    let messages = Messages::of(site);
    Ok(Box::new(PointToPoint { messages, buffers: site.buffers, persistent: false }))
}

pub(super) fn open_persistent(site: &Site<'_>) -> Result<Box<dyn Exchange>> {
    let mut messages = Messages::of(site);
    messages.post(
        site.buffers,
        ("MPI_Recv_init", ffi::MPI_Recv_init),
        ("MPI_Send_init", ffi::MPI_Send_init),
    )?;
    Ok(Box::new(PointToPoint { messages, buffers: site.buffers, persistent: true }))
}

impl Exchange for PointToPoint {
    fn buffers(&self) -> Buffers {
        self.buffers
    }

    fn start(&mut self) -> Result<()> {
        if self.persistent {
            self.messages.requests.start()
        } else {
            self.messages.start(self.buffers)
        }
    }

    fn finish(&mut self) -> Result<()> {
        self.messages.wait()
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        if self.persistent { self.messages.requests.free() } else { Ok(()) }
    }
}
