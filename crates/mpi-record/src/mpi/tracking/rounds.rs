//! Cutting a rank's messages into rounds, and timing each round.
//!
//! A round takes the transfers that the rank begins, until a call completes anything. That closes it.
//! The calls that complete the rest still count for it, until the next transfer begins a new one. So
//! each transfer is in exactly one round, however the program orders its waits.

use profile_format::profile::{RegionKind, Role};

use super::patterns::{Member, Patterns, Route};
use crate::host::{lock, stacks};
use crate::mpi::losses::Loss;
use crate::mpi::sites::Site;

/// A larger round is an all-to-all and no halo.
const MOST_MESSAGES: usize = 1024;

/// What the call in hand has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    #[default]
    Nothing,
    /// It has completed only requests that are no messages, such as an `MPI_Iallreduce`.
    Unrelated,
    Began,
    Completed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Open,
    /// With the place of its pattern, unless it has none.
    Closed(Option<usize>),
}

#[derive(Clone, Copy, Debug, Default)]
struct Ticks {
    calls: u64,
    wait: u64,
}

pub(crate) struct Rounds {
    patterns: Patterns,
    state: State,
    /// The sends, puts and gets of the open round.
    transfers: Vec<Member>,
    /// The receives that it has posted. Only a round without transfers is known by them.
    posted: Vec<Member>,
    /// What has arrived in the call in hand.
    arrivals: Vec<Member>,
    /// How many of its requests are yet to be completed.
    under_way: u32,
    step: Step,
    /// The round's, so far.
    ticks: Ticks,
    /// Those of tests, probes and openings of epochs, which count for the round that they lead to.
    carried: Ticks,
    /// The time outside MPI since its last transfer began.
    compute: u64,
    last_left: u64,
}

impl Rounds {
    pub(crate) fn new(patterns: Patterns) -> Self {
        Self {
            patterns,
            state: State::Closed(None),
            transfers: Vec::new(),
            posted: Vec::new(),
            arrivals: Vec::new(),
            under_way: 0,
            step: Step::Nothing,
            ticks: Ticks::default(),
            carried: Ticks::default(),
            compute: 0,
            last_left: 0,
        }
    }

    /// The call in hand, at `site`, begins a send, a put or a get.
    #[inline(always)]
    pub(crate) fn transfer(&mut self, member: Member, site: &Site) {
        // A rank that only sends, and blocks, never completes anything. Its round ends where it repeats.
        let repeats = self.under_way == 0
            && self.transfers.first().is_some_and(|it| it.route == member.route);
        if repeats && self.state == State::Open && self.step == Step::Nothing {
            self.close(site);
        }
        self.open();
        if self.transfers.len() <= MOST_MESSAGES {
            self.transfers.push(member);
        }
    }

    /// It posts a receive.
    #[inline(always)]
    pub(crate) fn post(&mut self, route: Route) {
        self.open();
        if self.transfers.is_empty() && self.posted.len() < MOST_MESSAGES {
            self.posted.push(Member { route, bytes: 0, ordinal: 0 });
        }
    }

    /// What it has begun goes on after it.
    #[inline(always)]
    pub(crate) fn continues(&mut self) {
        self.under_way = self.under_way.saturating_add(1);
    }

    /// The program has freed a request, and so will never wait for it.
    pub(crate) fn let_go(&mut self) {
        self.under_way = self.under_way.saturating_sub(1);
    }

    #[inline(always)]
    pub(crate) fn arrived(&mut self, member: Member) {
        if self.arrivals.len() < MOST_MESSAGES {
            self.arrivals.push(member);
        }
    }

    /// The call in hand is a wait, or a receive that blocks.
    #[inline(always)]
    pub(crate) fn completed(&mut self) {
        self.step = Step::Completed;
    }

    pub(crate) fn completed_unrelated(&mut self) {
        self.step = self.step.max(Step::Unrelated);
    }

    pub(crate) fn is_open(&self) -> bool {
        self.state == State::Open
    }

    #[inline(always)]
    fn open(&mut self) {
        self.step = self.step.max(Step::Began);
        if let State::Closed(last) = self.state {
            if let Some(place) = last {
                let least = &self.patterns.get(place).least_calls;
                least.set(least.get().min(self.ticks.calls));
            }
            self.transfers.clear();
            self.posted.clear();
            (self.state, self.under_way, self.ticks) = (State::Open, 0, Ticks::default());
            crate::cuda::exchange_begins();
        }
    }

    /// Counts the time of the call in hand.
    #[inline(always)]
    pub(crate) fn end_call(&mut self, site: &Site, entered: u64, left: u64) {
        // The calls of several threads overlap.
        self.compute += entered.saturating_sub(self.last_left);
        self.last_left = self.last_left.max(left);
        let is_wait = site.function.role == Some(Role::Wait);
        self.carried.calls += left.saturating_sub(entered);
        self.carried.wait += if is_wait { left.saturating_sub(entered) } else { 0 };

        match std::mem::take(&mut self.step) {
            Step::Nothing if is_wait || site.function.kind == RegionKind::OneSided => {}
            Step::Nothing | Step::Unrelated => self.carried = Ticks::default(),
            Step::Began => {
                self.take_carried();
                self.compute = 0;
            }
            Step::Completed => self.complete(site),
        }
    }

    #[inline(always)]
    fn take_carried(&mut self) -> Ticks {
        let carried = std::mem::take(&mut self.carried);
        self.ticks.calls += carried.calls;
        self.ticks.wait += carried.wait;
        carried
    }

    #[inline(never)]
    fn complete(&mut self, site: &Site) {
        if self.state == State::Open {
            // A call that both begins and completes has no compute in between.
            if self.under_way == 0 {
                self.compute = 0;
            }
            self.close(site);
        }
        let ticks = self.take_carried();
        if let State::Closed(Some(place)) = self.state {
            let pattern = self.patterns.get(place);
            pattern.calls.add(ticks.calls);
            pattern.wait.add(ticks.wait);
            if pattern.count.get() == 1 {
                let mut receives = lock(&pattern.receives);
                let room = MOST_MESSAGES.saturating_sub(receives.len());
                receives.extend(self.arrivals.iter().take(room));
            }
            crate::cuda::exchange_goes_on();
        }
        self.arrivals.clear();
    }

    /// Counts the open round as a repetition, with its time so far.
    #[inline(always)]
    pub(crate) fn close(&mut self, site: &Site) {
        if self.transfers.len() > MOST_MESSAGES {
            Loss::TooManyMessages.count();
            self.state = State::Closed(None);
            return;
        }
        if let (true, Some(first)) = (self.transfers.is_empty(), self.posted.first_mut()) {
            first.bytes =
                self.arrivals.iter().map(|arrival| arrival.bytes).fold(0, u64::saturating_add);
        }
        let members = if self.transfers.is_empty() { &self.posted } else { &self.transfers };
        let place = self.patterns.add(members, site.number);
        self.state = State::Closed(place);
        let Some(pattern) = place.map(|place| self.patterns.get(place)) else { return };
        pattern.calls.add(self.ticks.calls);
        pattern.wait.add(self.ticks.wait);
        pattern.compute.add(self.compute);
        // The latest of a few stacks stands, since the first repetitions often belong to a set-up.
        let count = pattern.count.get();
        if count > 1 && count.is_power_of_two() && site.function.kind != RegionKind::Shutdown {
            let callers = stacks::callers(site.return_address);
            *lock(&pattern.callers) = callers;
        }
    }
}
