//! Following each operation from its start to its completion, into the profile and the timeline.
//!
//! One thread at a time holds the tracker, and never while it is in MPI on the program's behalf.

use profile_format::exchange::Transfer;
use profile_format::profile::Role;
use profile_format::timeline::{Collective, Envelope};
use region_recorder::{At, Counter, Direction};
use rustc_hash::FxHashMap;

use super::communicators::{Communicators, Context};
use super::exchanges::{Kind, Member};
use super::operation::{Bundle, Known, Marks, Operation, Pending, Posted};
use super::requests::Requests;
use super::sets::{Sets, Ticket};
use super::traffic::Traffic;
use crate::mpi::library::Mpi;
use crate::mpi::library::abi::{Arrival, Handle};
use crate::mpi::sites::Site;

/// How many requests have been started. A wait notes it before it calls MPI.
pub(crate) static REQUESTS_STARTED: Counter = Counter::new(0);

#[derive(Debug, Default)]
pub(crate) struct Window {
    pub(crate) context: Context,
    /// One ticket for all the accesses that the next synchronisation completes.
    pub(crate) accesses: Option<Ticket>,
    /// The time in calls that opened an epoch, which counts for the accesses after them.
    pub(crate) opening: u64,
}

pub(crate) struct Tracker {
    pub(crate) mpi: &'static Mpi,
    /// In `MPI_COMM_WORLD`.
    pub(crate) rank: u32,
    pub(crate) communicators: Communicators,
    pub(crate) requests: Requests<Pending>,
    pub(crate) persistent: FxHashMap<Handle, Operation>,
    /// The messages that a probe has matched, with their order.
    pub(crate) matched: FxHashMap<Handle, (Context, u32)>,
    pub(crate) windows: FxHashMap<Handle, Window>,
    pub(crate) sets: Sets,
    marks: FxHashMap<u32, Marks>,
    traffic: &'static Traffic,
    order: u32,
    // The rest is about the call in hand.
    pub(crate) site: &'static Site,
    pub(crate) is_large: bool,
    pub(crate) sent_bytes: u64,
    /// The window whose epoch it opens.
    pub(crate) opens: Option<Handle>,
}

impl Tracker {
    pub(crate) fn new(
        mpi: &'static Mpi,
        rank: u32,
        communicators: Communicators,
        traffic: &'static Traffic,
        sets: Sets,
        site: &'static Site,
    ) -> Self {
        Self {
            mpi,
            rank,
            communicators,
            requests: Requests::new(&REQUESTS_STARTED),
            persistent: FxHashMap::default(),
            matched: FxHashMap::default(),
            windows: FxHashMap::default(),
            sets,
            marks: FxHashMap::default(),
            traffic,
            order: 0,
            site,
            is_large: false,
            sent_bytes: 0,
            opens: None,
        }
    }

    #[inline(always)]
    pub(crate) fn begin_call(&mut self, site: &'static Site, is_large: bool) {
        (self.site, self.is_large, self.sent_bytes) = (site, is_large, 0);
    }

    #[inline(never)]
    pub(crate) fn end_call(&mut self, entered: u64, left: u64) {
        // A call in a pause has no times.
        let entered = if entered == 0 { left } else { entered };
        self.site.sent_bytes.add(self.sent_bytes);
        if self.opens.is_some() {
            self.add_opening(left.saturating_sub(entered));
        }
        let is_wait = self.site.function.role == Some(Role::Wait);
        self.sets.end_call(self.site.number, is_wait, entered, left);
    }

    #[cold]
    fn add_opening(&mut self, ticks: u64) {
        if let Some(window) = self.opens.take().and_then(|window| self.windows.get_mut(&window)) {
            window.opening += ticks;
        }
    }

    /// The bytes of a collective that has no messages of its own.
    #[inline(always)]
    pub(crate) fn count_collective(&mut self, sent: u64, received: u64) {
        self.sent_bytes = self.sent_bytes.wrapping_add(sent);
        self.site.received_bytes.add(received);
    }

    /// Where on the timeline the call in hand starts things. An excluded call has no entry.
    #[inline(always)]
    pub(crate) fn starts_at(&self) -> At {
        if self.site.key.is_some() { At::Entry } else { At::Now }
    }

    #[inline(always)]
    pub(crate) fn next_order(&mut self) -> u32 {
        self.order = self.order.wrapping_add(1);
        self.order
    }

    #[inline(always)]
    pub(crate) fn start_send(&mut self, message: Known) -> Pending {
        Pending { ticket: self.send(message), ..Pending::default() }
    }

    #[inline(always)]
    pub(crate) fn start_receive(&mut self, context: Context) -> Pending {
        let order = self.next_order();
        self.post(context, order)
    }

    #[inline(always)]
    pub(crate) fn post(&mut self, context: Context, order: u32) -> Pending {
        let receive = Some(Posted { context, order, site: self.site });
        Pending { ticket: self.sets.add_receive(self.site.number), receive, marks: None }
    }

    #[inline(always)]
    fn send(&mut self, message: Known) -> Option<Ticket> {
        if let Some(communicator) = message.context.number {
            let envelope = Envelope { communicator, tag: message.tag, order: self.next_order() };
            let Known { peer, bytes, .. } = message;
            region_recorder::message(Direction::Out, peer, bytes, Some(envelope), self.starts_at());
        }
        self.count(Transfer::Send, message.peer, message.bytes)
    }

    /// Counts a transfer whose size is known when it starts.
    #[inline(always)]
    pub(crate) fn count(&mut self, transfer: Transfer, peer: u32, bytes: u64) -> Option<Ticket> {
        match transfer {
            Transfer::Send | Transfer::Put => self.sent_bytes = self.sent_bytes.wrapping_add(bytes),
            Transfer::Receive | Transfer::Get => self.site.received_bytes.add(bytes),
        }
        let ordinal = self.traffic.count(transfer, peer, bytes)?;
        self.sets.add(Member { kind: Kind::new(transfer, peer, self.site.number), bytes, ordinal })
    }

    pub(crate) fn start_bundle(&mut self, bundle: &Bundle, is_blocking: bool) -> Pending {
        let (mut marks, mut ticket) = (Marks::default(), None);
        if let Some((context, collective)) = bundle.collective {
            if bundle.sends.is_empty() && bundle.receives.is_empty() {
                self.count_collective(collective.sent, collective.received);
            }
            if let Some(communicator) = context.number {
                let order = self.communicators.next_collective(communicator);
                let collective = Collective { communicator, order, is_blocking, ..collective };
                region_recorder::collective(collective, self.starts_at());
                marks.collective = (!is_blocking).then_some((communicator, order));
            }
        }
        for &message in &bundle.sends {
            ticket = self.send(message).or(ticket);
        }
        for message in &bundle.receives {
            ticket = self.count(Transfer::Receive, message.peer, message.bytes).or(ticket);
            if message.context.number.is_some() {
                marks.receives.push((*message, self.next_order()));
            }
        }
        let has_marks = marks.collective.is_some() || !marks.receives.is_empty();
        let key = has_marks.then(|| self.next_order());
        if let Some(key) = key {
            self.marks.insert(key, marks);
        }
        Pending { ticket, receive: None, marks: key }
    }

    /// Keeps what the request `handle` leaves to be done.
    #[inline(always)]
    pub(crate) fn defer(&mut self, handle: Handle, pending: Pending) {
        let (ticket, is_receive) = (pending.ticket, pending.receive.is_some());
        if ticket.is_none() && !is_receive && pending.marks.is_none() {
            return;
        }
        if self.requests.add(handle, pending).is_none() {
            self.finish(pending, || None);
        } else if let Some(ticket) = ticket {
            self.sets.continues(ticket, is_receive);
        }
    }

    /// Completes a request. There is no `arrival` if it failed, or was freed while under way.
    #[inline(always)]
    pub(crate) fn complete(&mut self, pending: Pending, arrival: impl FnOnce() -> Option<Arrival>) {
        if let Some(ticket) = pending.ticket {
            self.sets.completed(ticket, pending.receive.is_some());
        }
        self.finish(pending, arrival);
    }

    /// Does what is left of an operation, which for a blocking one is right after its start.
    #[inline(always)]
    pub(crate) fn finish(&mut self, pending: Pending, arrival: impl FnOnce() -> Option<Arrival>) {
        if let Some(posted) = pending.receive {
            let message = match arrival() {
                Some(arrival) if !arrival.is_cancelled => self.receive(posted, arrival),
                _ => None,
            };
            if let Some(ticket) = pending.ticket {
                self.sets.arrived(ticket, message);
            }
        }
        if let Some(key) = pending.marks {
            self.mark_completion(key);
        }
    }

    #[inline(never)]
    fn mark_completion(&mut self, key: u32) {
        let Marks { collective, receives } = self.marks.remove(&key).unwrap_or_default();
        receives.into_iter().for_each(|(message, order)| mark_receive(message, order));
        if let Some((communicator, order)) = collective {
            region_recorder::collective_completed(communicator, order);
        }
    }

    /// Returns the peer, the size and the ordinal.
    #[inline(always)]
    fn receive(&self, posted: Posted, arrival: Arrival) -> Option<(u32, u64, u64)> {
        let (Posted { context, order, site }, Arrival { tag, bytes, .. }) = (posted, arrival);
        let peer = context.world_rank(arrival.source)?;
        mark_receive(Known { context, peer, tag, bytes }, order);
        site.received_bytes.add(bytes);
        Some((peer, bytes, self.traffic.count(Transfer::Receive, peer, bytes)?))
    }
}

#[inline(always)]
fn mark_receive(message: Known, order: u32) {
    if let Some(communicator) = message.context.number {
        let envelope = Envelope { communicator, tag: message.tag, order };
        region_recorder::message(
            Direction::In,
            message.peer,
            message.bytes,
            Some(envelope),
            At::Now,
        );
    }
}
