//! P2P and P2P_PERSISTENT: a receive and a send for each neighbour.

use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr;

use mpi::ffi::{self, MPI_Comm, MPI_Datatype, MPI_Request};

use super::buffers::Pointers;
use super::interface::{Endpoint, Exchange, Implementation, Transfer};
use super::pattern::Message;
use super::raw::{Requests, call, check};
use crate::error::Result;

pub(super) const NONBLOCKING: Implementation =
    Implementation { open, transfer: Transfer::Messages };
pub(super) const PERSISTENT: Implementation =
    Implementation { open: open_persistent, transfer: Transfer::Messages };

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

/// Some of a pattern's messages, with a request for each.
pub(super) struct MessageSet {
    comm: MPI_Comm,
    receives: Vec<Message>,
    sends: Vec<Message>,
    requests: Requests,
}

impl MessageSet {
    pub(super) fn new(comm: MPI_Comm, receives: Vec<Message>, sends: Vec<Message>) -> Self {
        let requests = Requests::new(receives.len() + sends.len());
        Self { comm, receives, sends, requests }
    }

    fn of(endpoint: &Endpoint<'_>) -> Self {
        Self::new(
            endpoint.transport.handle(),
            endpoint.pattern.receives.clone(),
            endpoint.pattern.sends.clone(),
        )
    }

    pub(super) fn start(&mut self, pointers: Pointers) -> Result<()> {
        self.post(pointers, ("MPI_Irecv", ffi::MPI_Irecv), ("MPI_Isend", ffi::MPI_Isend))
    }

    pub(super) fn are_pending(&mut self) -> Result<bool> {
        self.requests.are_pending()
    }

    pub(super) fn wait(&mut self) -> Result<()> {
        self.requests.wait()
    }

    fn post(
        &mut self,
        pointers: Pointers,
        (receive_name, receive): Post<*mut c_void>,
        (send_name, send): Post<*const c_void>,
    ) -> Result<()> {
        let (incoming, outgoing) = self.requests.slots().split_at_mut(self.receives.len());
        // SAFETY: every message lies within its buffer, which is MPI's until a wait succeeds.
        unsafe {
            let double = ffi::RSMPI_DOUBLE;
            for (message, request) in self.receives.iter().zip(incoming) {
                let place = pointers.receive.wrapping_add(message.offset).cast();
                let (count, rank) = (message.count as c_int, message.rank as c_int);
                check(receive_name, receive(place, count, double, rank, TAG, self.comm, request))?;
            }
            for (message, request) in self.sends.iter().zip(outgoing) {
                let place = pointers.send.wrapping_add(message.offset).cast();
                let (count, rank) = (message.count as c_int, message.rank as c_int);
                check(send_name, send(place, count, double, rank, TAG, self.comm, request))?;
            }
        }
        Ok(())
    }
}

/// Sends one word along each of `to`, and returns the one that comes along each of `from`.
pub(super) fn swap_words(
    comm: MPI_Comm,
    to: &[Message],
    word: impl Fn(&Message) -> u64,
    from: &[Message],
) -> Result<Vec<u64>> {
    // On an early return MPI may still hold the words, so they are then never freed.
    let told = ManuallyDrop::new(Vec::from_iter(to.iter().map(word)));
    let mut heard = ManuallyDrop::new(vec![0; from.len()]);
    let mut requests = Requests::new(from.len() + to.len());
    let (incoming, outgoing) = requests.slots().split_at_mut(from.len());
    // SAFETY: both vectors outlive the wait.
    unsafe {
        let kind = ffi::RSMPI_UINT64_T;
        for ((message, place), request) in from.iter().zip(&mut *heard).zip(incoming) {
            let (place, rank) = (ptr::from_mut(place).cast(), message.rank as c_int);
            call!(MPI_Irecv(place, 1, kind, rank, WORD_TAG, comm, request))?;
        }
        for ((message, place), request) in to.iter().zip(&*told).zip(outgoing) {
            let (place, rank) = (ptr::from_ref(place).cast(), message.rank as c_int);
            call!(MPI_Isend(place, 1, kind, rank, WORD_TAG, comm, request))?;
        }
    }
    requests.wait()?;
    drop(ManuallyDrop::into_inner(told));
    Ok(ManuallyDrop::into_inner(heard))
}

struct PointToPoint {
    messages: MessageSet,
    pointers: Pointers,
    persistent: bool,
}

fn open(endpoint: &Endpoint<'_>) -> Result<Box<dyn Exchange>> {
    let messages = MessageSet::of(endpoint);
    Ok(Box::new(PointToPoint { messages, pointers: endpoint.pointers, persistent: false }))
}

fn open_persistent(endpoint: &Endpoint<'_>) -> Result<Box<dyn Exchange>> {
    let mut messages = MessageSet::of(endpoint);
    messages.post(
        endpoint.pointers,
        ("MPI_Recv_init", ffi::MPI_Recv_init),
        ("MPI_Send_init", ffi::MPI_Send_init),
    )?;
    Ok(Box::new(PointToPoint { messages, pointers: endpoint.pointers, persistent: true }))
}

impl Exchange for PointToPoint {
    fn pointers(&self) -> Pointers {
        self.pointers
    }

    fn start(&mut self) -> Result<()> {
        if self.persistent {
            self.messages.requests.start()
        } else {
            self.messages.start(self.pointers)
        }
    }

    fn progress(&mut self) -> Result<bool> {
        self.messages.are_pending()
    }

    fn finish(&mut self) -> Result<()> {
        self.messages.wait()
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        if self.persistent { self.messages.requests.free() } else { Ok(()) }
    }
}
