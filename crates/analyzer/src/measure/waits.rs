//! Follows one rank's timeline, and tells when it waited and when it arrived for others.

use std::ops::Range;

use profile_format::Error;
use profile_format::profile::Role;
use profile_format::timeline::{Event, EventKind, Operation, Timeline};

use crate::message_ids::{self, CommunicatorId, MessageId, communicator_id};

/// Probes and tests with less than this between them are one wait.
const POLLING_GAP_NS: u64 = 2000;
/// A call that completes no receive and returns sooner than this did not wait.
const LEAST_WAIT_NS: u64 = 1000;

/// The communicator, and how many collectives on it came before.
pub(super) type CollectiveId = (CommunicatorId, u32);

/// When a rank turned to a message. Many transports move no data until it is inside MPI.
#[derive(Clone, Copy, Default)]
pub(super) struct Arrival {
    /// When it began to start the message, or those around it.
    pub(super) started_ns: u64,
    /// When it next entered a call that blocks.
    pub(super) blocked_ns: u64,
}

/// A visit to a region that blocks until messages or collectives are complete.
#[derive(Default)]
pub(super) struct Wait {
    pub(super) region: u32,
    pub(super) phase: Option<u32>,
    pub(super) time_ns: Range<u64>,
    /// The start before it. One-sided backends block there until their neighbours arrive.
    pub(super) start_ns: Range<u64>,
    pub(super) received: Vec<MessageId>,
    /// The sends that it may have completed: a timeline does not say which it did.
    pub(super) sent: Vec<MessageId>,
    pub(super) collectives: Vec<CollectiveId>,
}

pub(super) enum Observation {
    /// It may come again for one message, once the rank has blocked.
    Sent(MessageId, Arrival),
    Received(MessageId, Arrival),
    Entered {
        id: CollectiveId,
        operation: Operation,
        is_root: bool,
        members: usize,
        time_ns: u64,
    },
    Waited(Wait),
}

pub(super) fn follow(timeline: &Timeline, mut tell: impl FnMut(Observation)) -> Result<(), Error> {
    let communicators = Vec::from_iter(timeline.communicators.iter().map(communicator_id));
    let mut threads = Vec::from_iter(timeline.locations.iter().map(|_| Thread::default()));
    let role = |region: u32| {
        let role = timeline.regions[region as usize].role;
        role.filter(|role| matches!(role, Role::Start | Role::Wait | Role::Communication))
    };
    for event in message_ids::events(timeline)? {
        let (Event { time_ns, location, phase, kind, .. }, message) = event?;
        let thread = &mut threads[location as usize];
        match (kind, message) {
            (EventKind::Enter { region }, _) => {
                let visit = || Wait { region, phase, time_ns: time_ns..time_ns, ..Wait::default() };
                role(region).into_iter().for_each(|role| thread.enter(role, visit(), &mut tell));
            }
            (EventKind::Leave { region, .. }, _) if role(region).is_some() => {
                thread.leave(time_ns, &mut tell)
            }
            (EventKind::Send { .. }, Some(id)) => thread.send(id, time_ns, &mut tell),
            (EventKind::Receive { .. }, Some(id)) => thread.receive(id, time_ns, &mut tell),
            // A neighbourhood collective has its messages too, which say more.
            (EventKind::Collective(it), _) if it.operation != Operation::Neighborhood => {
                let id = (communicators[it.communicator as usize], it.order);
                let group = &timeline.communicators[it.communicator as usize];
                let members = group.members.len() + group.remote_members.len();
                let (operation, is_root) = (it.operation, it.root == Some(timeline.origin.rank));
                tell(Observation::Entered { id, operation, is_root, members, time_ns });
                it.is_blocking.then(|| thread.complete(id));
            }
            (EventKind::CollectiveCompleted { communicator, order }, _) => {
                thread.complete((communicators[communicator as usize], order))
            }
            _ => {}
        }
    }
    threads.iter_mut().for_each(|thread| thread.end_polling(&mut tell));
    Ok(())
}

/// The transfers that a thread has started since it last blocked before them.
#[derive(Default)]
struct Started {
    began_ns: u64,
    blocked_ns: Option<u64>,
    latest_call_ns: Range<u64>,
    sends: Vec<(MessageId, u64)>,
    /// Whether a wait for receives has answered for the sends as well.
    were_awaited: bool,
}

#[derive(Default)]
struct Thread {
    /// The regions that communicate, the innermost last.
    open: Vec<(Role, Wait)>,
    /// Whether the innermost of them has had another inside it.
    has_nested: bool,
    started: Started,
    /// The latest calls that waited, probed or tested, and completed no receive.
    polling: Option<Wait>,
}

impl Thread {
    fn enter(&mut self, role: Role, visit: Wait, tell: &mut impl FnMut(Observation)) {
        let time_ns = visit.time_ns.start;
        if role == Role::Start {
            self.start(time_ns, tell);
        } else if self.started.blocked_ns.is_none() {
            self.started.blocked_ns = Some(time_ns);
            for &(id, started_ns) in &self.started.sends {
                tell(Observation::Sent(id, Arrival { started_ns, blocked_ns: time_ns }));
            }
        }
        self.open.push((role, visit));
        self.has_nested = false;
    }

    fn start(&mut self, began_ns: u64, tell: &mut impl FnMut(Observation)) {
        if self.started.blocked_ns.is_some() || self.started.began_ns == 0 {
            self.end_polling(tell);
            self.started = Started { began_ns, ..Started::default() };
        }
    }

    fn blocking_call(&mut self) -> Option<&mut Wait> {
        self.open.last_mut().filter(|(role, _)| *role != Role::Start).map(|(_, wait)| wait)
    }

    fn send(&mut self, id: MessageId, time_ns: u64, tell: &mut impl FnMut(Observation)) {
        tell(Observation::Sent(id, Arrival { started_ns: time_ns, blocked_ns: time_ns }));
        match self.blocking_call() {
            Some(wait) => wait.sent.push(id),
            None => {
                self.start(time_ns, tell);
                self.started.sends.push((id, time_ns));
            }
        }
    }

    fn receive(&mut self, id: MessageId, time_ns: u64, tell: &mut impl FnMut(Observation)) {
        let (started_ns, blocked_ns) = match (self.open.last(), self.started.blocked_ns) {
            (Some((Role::Wait, _)), Some(blocked_ns)) if self.started.began_ns > 0 => {
                (self.started.began_ns, blocked_ns)
            }
            (Some((_, call)), _) => (call.time_ns.start, call.time_ns.start),
            (None, _) => (time_ns, time_ns),
        };
        tell(Observation::Received(id, Arrival { started_ns, blocked_ns }));
        self.blocking_call().into_iter().for_each(|wait| wait.received.push(id));
    }

    fn complete(&mut self, id: CollectiveId) {
        self.blocking_call().into_iter().for_each(|wait| wait.collectives.push(id));
    }

    fn leave(&mut self, time_ns: u64, tell: &mut impl FnMut(Observation)) {
        let Some((role, mut wait)) = self.open.pop() else { return };
        let has_nested = std::mem::replace(&mut self.has_nested, true);
        wait.time_ns.end = time_ns;
        let is_empty =
            wait.received.is_empty() && wait.sent.is_empty() && wait.collectives.is_empty();
        if role == Role::Start {
            self.started.latest_call_ns = wait.time_ns;
        } else if is_empty && role == Role::Wait && !has_nested {
            self.carry_on_polling(&mut wait, tell);
            self.polling = Some(wait);
        } else if !is_empty {
            if role == Role::Wait || !wait.received.is_empty() {
                self.carry_on_polling(&mut wait, tell);
            }
            self.end_polling(tell);
            if role == Role::Wait && !std::mem::replace(&mut self.started.were_awaited, true) {
                wait.sent.extend(self.started.sends.iter().map(|&(id, _)| id));
                wait.start_ns = self.started.latest_call_ns.clone();
            }
            tell(Observation::Waited(wait));
        }
    }

    /// Lets `wait` begin with the polling that led straight to it. The longer of the two names it.
    fn carry_on_polling(&mut self, wait: &mut Wait, tell: &mut impl FnMut(Observation)) {
        let gap_ns = |polling: &Wait| wait.time_ns.start.saturating_sub(polling.time_ns.end);
        let Some(polling) = self.polling.take_if(|it| gap_ns(it) < POLLING_GAP_NS) else {
            return self.end_polling(tell);
        };
        if polling.length_ns() > wait.length_ns() {
            wait.region = polling.region;
        }
        wait.time_ns.start = wait.time_ns.start.min(polling.time_ns.start);
    }

    /// Polling that led to no receive was for the sends under way.
    fn end_polling(&mut self, tell: &mut impl FnMut(Observation)) {
        let polling = self.polling.take().filter(|wait| wait.length_ns() >= LEAST_WAIT_NS);
        if let Some(wait) = polling.filter(|_| !self.started.sends.is_empty()) {
            let sent = self.started.sends.drain(..).map(|(id, _)| id).collect();
            tell(Observation::Waited(Wait { sent, ..wait }));
        }
    }
}

impl Wait {
    pub(super) fn length_ns(&self) -> u64 {
        self.time_ns.end - self.time_ns.start
    }
}
