//! From marks to events that stand on their own.

use super::blocks::{Blocks, NOTE, malformed};
use super::event::{Event, EventKind};
use super::mark::{Encoder, Mark, decode};
use super::mpi::{Collective, Envelope};
use super::read::Timeline;
use crate::document::Error;

const READ_BYTES: usize = 1 << 16;

/// The events of a [`Timeline`]. It ends after an error.
#[derive(Debug)]
pub struct Events<'a> {
    timeline: &'a Timeline,
    blocks: Blocks,
    threads: Vec<Thread>,
    /// The location of the block being read.
    current: Option<usize>,
}

#[derive(Clone, Debug, Default)]
struct Thread {
    words: Vec<u32>,
    words_used: usize,
    ticks: u64,
    time_ns: u64,
    phase: Option<u32>,
    open: Vec<Open>,
}

#[derive(Clone, Copy, Debug)]
struct Open {
    region: u32,
    phase: Option<u32>,
    entered_ns: u64,
}

impl Timeline {
    /// The events, in memory that does not grow with their number. Each thread's come in the order
    /// of time and are properly nested; regions still open where the file ends are left there.
    pub fn events(&self) -> Result<Events<'_>, Error> {
        let threads = vec![Thread::default(); self.locations.len()];
        Ok(Events { timeline: self, blocks: self.blocks()?, threads, current: None })
    }
}

impl Events<'_> {
    fn read(&mut self) -> Result<Option<Event>, Error> {
        loop {
            if let Some(location) = self.current {
                let thread = self.threads.get_mut(location).ok_or_else(|| undefined("location"))?;
                if self.timeline.locations[location].device.is_some() {
                    return Err(malformed("a stream has marks of its own"));
                }
                while let Some(mark) = thread.next_mark(&mut self.blocks)? {
                    if let Some(event) = thread.follow(mark, location as u32, self.timeline)? {
                        return Ok(Some(event));
                    }
                }
            }
            let block = self.blocks.next()?;
            let location = block.as_ref().map(|block| block.location).filter(|&id| id != NOTE);
            self.current = location.map(|id| id as usize);
            if block.is_none() {
                return Ok(self.leave_an_open_region());
            }
        }
    }

    fn leave_an_open_region(&mut self) -> Option<Event> {
        loop {
            let location = self.threads.len().checked_sub(1)?;
            match self.threads[location].leave(location as u32) {
                Some(event) => return Some(event),
                None => self.threads.pop(),
            };
        }
    }
}

impl Iterator for Events<'_> {
    type Item = Result<Event, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.threads.is_empty() {
            return None;
        }
        self.read().inspect_err(|_| self.threads.clear()).transpose()
    }
}

impl Thread {
    /// The next mark that ends within the current block.
    fn next_mark(&mut self, blocks: &mut Blocks) -> Result<Option<Mark>, Error> {
        loop {
            let words = &self.words[self.words_used..];
            if let Some((mark, length)) = decode(words, &mut self.ticks) {
                self.words_used += length;
                return Ok(Some(mark));
            }
            if words.len() >= Encoder::MAX_WORDS {
                return Err(malformed("it holds an unknown kind of event"));
            }
            let bytes = blocks.read(READ_BYTES)?;
            let more = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes);
            (self.words, self.words_used) = (words.iter().copied().chain(more).collect(), 0);
            if bytes.is_empty() {
                return Ok(None);
            }
        }
    }

    fn follow(
        &mut self,
        mark: Mark,
        location: u32,
        timeline: &Timeline,
    ) -> Result<Option<Event>, Error> {
        check_definitions(mark, timeline)?;
        self.time_ns = self.time_ns.max(timeline.time_ns(self.ticks));
        let (time_ns, phase) = (self.time_ns, self.phase);
        let around = self.open.last().and_then(|open| open.phase);
        let event = |kind, envelope| Event { time_ns, location, phase: around, kind, envelope };
        let inside = |kind| Some(event(kind, None));
        Ok(match mark {
            Mark::Enter { region } => {
                self.open.push(Open { region, phase, entered_ns: time_ns });
                Some(Event { phase, ..event(EventKind::Enter { region }, None) })
            }
            Mark::Leave => self.leave(location),
            Mark::Phase(phase) => {
                self.phase = phase;
                None
            }
            Mark::Attach { peer, bytes } => inside(EventKind::Attach { peer, bytes }),
            Mark::Send { peer, bytes } => inside(EventKind::Send { peer, bytes }),
            Mark::Receive { peer, bytes } => inside(EventKind::Receive { peer, bytes }),
            Mark::Work { region, stream, age_ns, duration_ns } => {
                let kind = EventKind::Work { region, duration_ns };
                let time_ns = time_ns.saturating_sub(age_ns);
                Some(Event { time_ns, location: stream, phase, kind, envelope: None })
            }
            Mark::TaggedSend { peer, bytes, envelope } => {
                Some(event(EventKind::Send { peer, bytes }, Some(envelope)))
            }
            Mark::TaggedReceive { peer, bytes, envelope } => {
                Some(event(EventKind::Receive { peer, bytes }, Some(envelope)))
            }
            Mark::Put { peer, bytes, communicator } => {
                inside(EventKind::Put { peer, bytes, communicator })
            }
            Mark::Get { peer, bytes, communicator } => {
                inside(EventKind::Get { peer, bytes, communicator })
            }
            Mark::Collective(collective) => inside(EventKind::Collective(collective)),
            Mark::CollectiveCompleted { communicator, order } => {
                inside(EventKind::CollectiveCompleted { communicator, order })
            }
        })
    }

    fn leave(&mut self, location: u32) -> Option<Event> {
        let Open { region, phase, entered_ns } = self.open.pop()?;
        let kind = EventKind::Leave { region, entered_ns };
        Some(Event { time_ns: self.time_ns, location, phase, kind, envelope: None })
    }
}

/// Lets callers index by an event's numbers without checks of their own.
fn check_definitions(mark: Mark, timeline: &Timeline) -> Result<(), Error> {
    let is_stream =
        |id: u32| timeline.locations.get(id as usize).is_some_and(|s| s.device.is_some());
    match mark {
        Mark::Enter { region } | Mark::Work { region, .. }
            if region as usize >= timeline.regions.len() =>
        {
            Err(undefined("region"))
        }
        Mark::Phase(Some(phase)) if phase as usize >= timeline.phases.len() => {
            Err(undefined("phase"))
        }
        Mark::Work { stream, .. } if !is_stream(stream) => Err(undefined("stream")),
        Mark::TaggedSend { envelope: Envelope { communicator, .. }, .. }
        | Mark::TaggedReceive { envelope: Envelope { communicator, .. }, .. }
        | Mark::Put { communicator, .. }
        | Mark::Get { communicator, .. }
        | Mark::Collective(Collective { communicator, .. })
        | Mark::CollectiveCompleted { communicator, .. }
            if communicator as usize >= timeline.communicators.len() =>
        {
            Err(undefined("communicator"))
        }
        _ => Ok(()),
    }
}

fn undefined(what: &str) -> Error {
    malformed(format!("an event names a {what} that is not defined"))
}
