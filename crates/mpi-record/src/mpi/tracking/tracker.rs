//! Following each operation from its start to its completion, into the profile and the timeline.
//!
//! One thread at a time holds the tracker, and never while it is in MPI on the program's behalf.

use std::ffi::c_int;

use profile_format::exchange::Transfer;
use profile_format::timeline::{Collective, Envelope};
use region_recorder::{At, Counter, Direction};
use rustc_hash::FxHashMap;

use super::communicators::{Communicators, Context};
use super::operation::{Bundle, Known, Marks, Operation, Pending, Posted};
use super::patterns::{Member, Route};
use super::requests::Requests;
use super::rounds::Rounds;
use super::traffic::Traffic;
use crate::mpi::library::Mpi;
use crate::mpi::library::abi::{Arrival, Handle};
use crate::mpi::sites::Site;

/// How many requests have been started. A wait notes it before it calls MPI.
pub(crate) static REQUESTS_STARTED: Counter = Counter::new(0);

pub(crate) struct Tracker {
    pub(crate) mpi: &'static Mpi,
    /// In `MPI_COMM_WORLD`.
    pub(crate) rank: u32,
    pub(crate) communicators: Communicators,
    pub(crate) requests: Requests<Pending>,
    pub(crate) persistent: FxHashMap<Handle, Operation>,
    /// The messages that a probe has matched, with their order.
    pub(crate) matched: FxHashMap<Handle, (Context, u32)>,
    pub(crate) windows: FxHashMap<Handle, Context>,
    pub(crate) rounds: Rounds,
    marks: FxHashMap<u32, Marks>,
    traffic: &'static Traffic,
    order: u32,
    // The rest is about the call in hand.
    pub(crate) site: &'static Site,
    pub(crate) is_large: bool,
    pub(crate) sent_bytes: u64,
    /// Whether it is a test or a probe that found nothing.
    pub(crate) found_nothing: bool,
}

impl Tracker {
    pub(crate) fn new(
        mpi: &'static Mpi,
        rank: u32,
        communicators: Communicators,
        traffic: &'static Traffic,
        rounds: Rounds,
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
            rounds,
            marks: FxHashMap::default(),
            traffic,
            order: 0,
            site,
            is_large: false,
            sent_bytes: 0,
            found_nothing: false,
        }
    }

    #[inline(always)]
    pub(crate) fn begin_call(&mut self, site: &'static Site, is_large: bool) {
        (self.site, self.is_large, self.sent_bytes, self.found_nothing) =
            (site, is_large, 0, false);
    }

    #[inline(never)]
    pub(crate) fn end_call(&mut self, entered: u64, left: u64) {
        // A call in a pause has no times.
        let entered = if entered == 0 { left } else { entered };
        self.site.sent_bytes.add(self.sent_bytes);
        self.rounds.end_call(self.site, entered, left);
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

    /// `source` is the rank that it is posted for, as the program gave it.
    #[inline(always)]
    pub(crate) fn start_receive(&mut self, context: Context, source: c_int) -> Pending {
        let order = self.next_order();
        self.post(context, order, source)
    }

    #[inline(always)]
    pub(crate) fn post(&mut self, context: Context, order: u32, source: c_int) -> Pending {
        self.rounds.post(Route::new(Transfer::Receive, source as u32, self.site.number));
        Pending { receive: Some(Posted { context, order, site: self.site }), ..Pending::default() }
    }

    #[inline(always)]
    pub(crate) fn send(&mut self, message: Known) {
        if let Some(communicator) = message.context.number {
            let envelope = Envelope { communicator, tag: message.tag, order: self.next_order() };
            let Known { peer, bytes, .. } = message;
            region_recorder::message(Direction::Out, peer, bytes, Some(envelope), self.starts_at());
        }
        self.transfer(Transfer::Send, message.peer, message.bytes);
    }

    /// Counts a send, a put or a get.
    #[inline(always)]
    pub(crate) fn transfer(&mut self, transfer: Transfer, peer: u32, bytes: u64) {
        let Some(ordinal) = self.traffic.count(transfer, peer, bytes) else { return };
        match transfer {
            Transfer::Get => self.site.received_bytes.add(bytes),
            _ => self.sent_bytes = self.sent_bytes.wrapping_add(bytes),
        }
        let route = Route::new(transfer, peer, self.site.number);
        self.rounds.transfer(Member { route, bytes, ordinal }, self.site);
    }

    /// Counts a receive that was posted at `site`.
    #[inline(always)]
    fn arrive(&mut self, site: &Site, peer: u32, bytes: u64) {
        let Some(ordinal) = self.traffic.count(Transfer::Receive, peer, bytes) else { return };
        site.received_bytes.add(bytes);
        self.rounds.arrived(Member {
            route: Route::new(Transfer::Receive, peer, site.number),
            bytes,
            ordinal,
        });
    }

    pub(crate) fn start_bundle(&mut self, bundle: &Bundle, is_blocking: bool) -> Pending {
        let mut marks = Marks::default();
        let is_unrelated = bundle.sends.is_empty() && bundle.receives.is_empty();
        if let Some((context, collective)) = bundle.collective {
            if is_unrelated {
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
            self.send(message);
        }
        for message in &bundle.receives {
            self.rounds.post(Route::new(Transfer::Receive, message.peer, self.site.number));
            self.arrive(self.site, message.peer, message.bytes);
            if message.context.number.is_some() {
                marks.receives.push((*message, self.next_order()));
            }
        }
        if is_blocking && !is_unrelated {
            self.rounds.completed();
        }
        let mut pending = Pending { is_unrelated, ..Pending::default() };
        if marks.collective.is_some() || !marks.receives.is_empty() {
            let key = self.next_order();
            self.marks.insert(key, marks);
            pending.marks = Some(key);
        }
        pending
    }

    /// Keeps what the request `handle` leaves to be done. A send leaves nothing.
    #[inline(always)]
    pub(crate) fn defer(&mut self, handle: Handle, pending: Pending) {
        if !pending.is_unrelated {
            self.rounds.continues();
        }
        let is_needed =
            pending.is_unrelated || pending.receive.is_some() || pending.marks.is_some();
        if is_needed && !self.requests.add(handle, pending) {
            self.finish(pending, || None);
        }
    }

    /// Does what is left of an operation, which for a blocking one is right after its start. There is
    /// no `arrival` if it failed, or was freed while under way.
    #[inline(always)]
    pub(crate) fn finish(&mut self, pending: Pending, arrival: impl FnOnce() -> Option<Arrival>) {
        if let Some(Posted { context, order, site }) = pending.receive
            && let Some(Arrival { source, tag, bytes, is_cancelled: false, .. }) = arrival()
            && let Some(peer) = context.world_rank(source)
        {
            mark_receive(Known { context, peer, tag, bytes }, order);
            self.arrive(site, peer, bytes);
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
