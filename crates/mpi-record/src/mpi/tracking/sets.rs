//! Gathering the messages that are under way together into sets, and timing each set.
//!
//! [`profile_format::exchange::Exchange`] says what a set is.

use profile_format::exchange::Transfer;

use super::exchanges::{Exchanges, Kind, Member, Repetition};
use crate::mpi::losses::Loss;

/// How many sets can be under way at once. An older one, such as a receive that waits for the end
/// of the run, is dropped.
const UNDER_WAY: usize = 16;
/// A larger set is an all-to-all and no halo, and is dropped.
const MOST_MESSAGES: usize = 1024;
/// The peer of a receive that has not completed, or was cancelled.
const UNKNOWN: u32 = u32::MAX;

/// A message's place in a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ticket {
    set: u32,
    message: u32,
}

impl Ticket {
    pub(crate) fn is_in_set_of(self, other: Self) -> bool {
        self.set == other.set
    }
}

#[derive(Debug, Default)]
struct Set {
    serial: u32,
    repetition: Repetition,
    /// How many of its operations are under way.
    unfinished: u32,
    /// How many of those are receives.
    unfinished_receives: u32,
    /// The time outside MPI at its last start, until a call completes any of it.
    started: Option<u64>,
    has_arrival: bool,
    has_gaps: bool,
    is_too_large: bool,
}

impl Set {
    #[inline(always)]
    fn reuse(&mut self, serial: u32) {
        (self.serial, self.unfinished, self.unfinished_receives) = (serial, 0, 0);
        (self.has_arrival, self.has_gaps, self.is_too_large) = (false, false, false);
        self.started = None;
        self.repetition.clear();
    }
}

pub(crate) struct Sets {
    under_way: [Set; UNDER_WAY],
    /// The newest set, which takes more messages while `is_open`.
    newest: u32,
    is_open: bool,
    /// A bit for each set that the call in hand has to do with, started some of, or completed some.
    touched: u16,
    started: u16,
    completed: u16,
    /// A clock that stands still in MPI's calls.
    outside: u64,
    last_left: u64,
    last_set_ended: Option<u64>,
    exchanges: Exchanges,
}

impl Sets {
    pub(crate) fn new(exchanges: Exchanges) -> Self {
        Self {
            under_way: Default::default(),
            newest: 0,
            is_open: false,
            touched: 0,
            started: 0,
            completed: 0,
            outside: 0,
            last_left: 0,
            last_set_ended: None,
            exchanges,
        }
    }

    /// Adds a message that the call in hand starts.
    #[inline(always)]
    pub(crate) fn add(&mut self, member: Member) -> Option<Ticket> {
        if !self.is_open {
            (self.newest, self.is_open) = (self.newest.wrapping_add(1), true);
            self.under_way[self.newest as usize % UNDER_WAY].reuse(self.newest);
        }
        let members = &mut self.under_way[self.newest as usize % UNDER_WAY].repetition.members;
        let ticket = Ticket { set: self.newest, message: members.len() as u32 };
        self.touched |= bit(self.newest);
        match members.len() {
            MOST_MESSAGES => self.overflow(),
            _ => members.push(member),
        }
        Some(ticket)
    }

    /// The set goes on taking messages, or its rest would pass for an exchange. One that is merely
    /// kept open by a few old receives is closed.
    #[cold]
    fn overflow(&mut self) {
        let set = &mut self.under_way[self.newest as usize % UNDER_WAY];
        if !std::mem::replace(&mut set.is_too_large, true) {
            Loss::TooManyMessages.count();
            self.is_open = set.unfinished as usize > MOST_MESSAGES / 8 || set.unfinished == 0;
        }
    }

    /// Likewise for a receive, whose peer and size [`arrived`](Self::arrived) will tell.
    #[inline(always)]
    pub(crate) fn add_receive(&mut self, site: u32) -> Option<Ticket> {
        self.add(Member { kind: Kind::new(Transfer::Receive, UNKNOWN, site), bytes: 0, ordinal: 0 })
    }

    /// The operation goes on after the call in hand, until it is [`completed`](Self::completed).
    #[inline(always)]
    pub(crate) fn continues(&mut self, ticket: Ticket, is_receive: bool) {
        if let Some(set) = self.get(ticket) {
            set.unfinished += 1;
            set.unfinished_receives += u32::from(is_receive);
            self.started |= bit(ticket.set);
        }
    }

    /// The call in hand adds to an operation that continues already.
    pub(crate) fn restarts(&mut self, ticket: Ticket) {
        self.started |= bit(ticket.set);
    }

    /// With nothing where the receive was cancelled or failed.
    #[inline(always)]
    pub(crate) fn arrived(&mut self, ticket: Ticket, message: Option<(u32, u64, u64)>) {
        let Some(set) = self.get(ticket) else { return };
        match (set.repetition.members.get_mut(ticket.message as usize), message) {
            (Some(member), Some((peer, bytes, ordinal))) => {
                *member = Member { kind: member.kind.with_peer(peer), bytes, ordinal };
            }
            _ => set.has_gaps = true,
        }
        set.has_arrival = true;
        self.completed |= bit(ticket.set);
    }

    #[inline(always)]
    pub(crate) fn completed(&mut self, ticket: Ticket, is_receive: bool) {
        if let Some(set) = self.get(ticket) {
            set.unfinished = set.unfinished.saturating_sub(1);
            set.unfinished_receives = set.unfinished_receives.saturating_sub(is_receive.into());
            self.completed |= bit(ticket.set);
            self.is_open &= !is_receive || ticket.set != self.newest;
        }
    }

    /// Counts `ticks` that were spent on the ticket's set before it had a message.
    pub(crate) fn charge(&mut self, ticket: Ticket, ticks: u64) {
        if let Some(set) = self.get(ticket) {
            set.repetition.calls += ticks;
        }
    }

    /// Has the time of the call in hand count for the ticket's set.
    #[inline(always)]
    pub(crate) fn touch(&mut self, ticket: Ticket) {
        self.get(ticket);
    }

    #[inline(always)]
    fn get(&mut self, ticket: Ticket) -> Option<&mut Set> {
        let set = Some(&mut self.under_way[ticket.set as usize % UNDER_WAY]);
        set.filter(|set| set.serial == ticket.set).inspect(|_| self.touched |= bit(ticket.set))
    }

    /// Shares the call's time among the sets that it had to do with, and ends those that are done.
    #[inline(always)]
    pub(crate) fn end_call(&mut self, site: u32, is_wait: bool, entered: u64, left: u64) {
        // The calls of several threads overlap.
        self.outside += entered.saturating_sub(self.last_left);
        self.last_left = self.last_left.max(left);
        let mut ticks = left.saturating_sub(entered);
        if self.touched & self.touched.wrapping_sub(1) != 0 {
            ticks /= u64::from(self.touched.count_ones());
        }
        while self.touched != 0 {
            let place = self.touched.trailing_zeros() as usize % UNDER_WAY;
            self.touched &= self.touched - 1;
            let set = &mut self.under_way[place];
            let repetition = &mut set.repetition;
            repetition.began.get_or_insert(self.outside);
            repetition.calls += ticks;
            repetition.wait += if is_wait { ticks } else { 0 };
            if self.started >> place & 1 != 0 {
                set.started = Some(self.outside);
            } else if self.completed >> place & 1 != 0 {
                repetition.compute += set.started.take().map_or(0, |at| self.outside - at);
            }
            if set.unfinished == 0 {
                self.end_set(place, site);
            } else if set.has_arrival && set.unfinished == set.unfinished_receives {
                // What is left may be a receive that waits for the end of the run.
                self.is_open &= set.serial != self.newest;
            }
        }
        (self.started, self.completed) = (0, 0);
    }

    #[inline(never)]
    fn end_set(&mut self, place: usize, site: u32) {
        let set = &mut self.under_way[place];
        let repetition = &mut set.repetition;
        self.is_open &= set.serial != self.newest;
        if set.has_gaps {
            repetition.members.retain(|member| member.kind.peer() != UNKNOWN);
        }
        if !repetition.members.is_empty() && !set.is_too_large {
            let gap = |(began, ended): (u64, u64)| began.saturating_sub(ended);
            repetition.gap = repetition.began.zip(self.last_set_ended).map_or(0, gap);
            repetition.completed_at = site;
            self.exchanges.add(repetition);
            repetition.members.clear();
            self.last_set_ended = Some(self.outside);
        }
    }
}

#[inline(always)]
fn bit(serial: u32) -> u16 {
    1 << (serial as usize % UNDER_WAY)
}
