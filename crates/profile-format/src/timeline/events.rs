//! From marks to events that stand on their own.

use super::mark::decode;
use super::read::Blocks;
use super::{Encoder, Mark, NOTE, Timeline, malformed};
use crate::Error;

const READ_BYTES: usize = 1 << 16;

/// Something that happened on a thread or a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// Nanoseconds since 1970 on rank 0's clock. An `f64` cannot hold it: subtract first.
    pub time_ns: u64,
    /// A place in [`Timeline::locations`].
    pub location: u32,
    /// A place in [`Timeline::phases`].
    pub phase: Option<u32>,
    /// What happened.
    pub kind: EventKind,
}

/// What happened. A region is a place in [`Timeline::regions`], and a peer is a rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind {
    /// A thread entered a region.
    Enter {
        /// The region.
        region: u32,
    },
    /// It left its innermost region.
    Leave {
        /// The region.
        region: u32,
        /// When it had entered.
        entered_ns: u64,
    },
    /// The program attached these to the thread's innermost region.
    Attach {
        /// The span's `peer`.
        peer: Option<u32>,
        /// The span's `bytes`.
        bytes: u64,
    },
    /// A thread sent a message. The n-th send to a peer is that peer's n-th receive from this rank.
    Send {
        /// The receiver.
        peer: u32,
        /// The message's size.
        bytes: u64,
    },
    /// A thread had received a message.
    Receive {
        /// The sender.
        peer: u32,
        /// The message's size.
        bytes: u64,
    },
    /// Work began on a stream. These come as they were reported, which may not be in time's order.
    Work {
        /// The region that launched it.
        region: u32,
        /// How long it took.
        duration_ns: u64,
    },
}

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

impl<'a> Events<'a> {
    pub(super) fn new(timeline: &'a Timeline, blocks: Blocks) -> Self {
        let threads = vec![Thread::default(); timeline.locations.len()];
        Self { timeline, blocks, threads, current: None }
    }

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
        let inside = |kind| Some(Event { time_ns, location, phase: around, kind });
        Ok(match mark {
            Mark::Enter { region } => {
                self.open.push(Open { region, phase, entered_ns: time_ns });
                Some(Event { time_ns, location, phase, kind: EventKind::Enter { region } })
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
                Some(Event {
                    time_ns: time_ns.saturating_sub(age_ns),
                    location: stream,
                    phase,
                    kind,
                })
            }
        })
    }

    fn leave(&mut self, location: u32) -> Option<Event> {
        let Open { region, phase, entered_ns } = self.open.pop()?;
        let kind = EventKind::Leave { region, entered_ns };
        Some(Event { time_ns: self.time_ns, location, phase, kind })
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
        _ => Ok(()),
    }
}

fn undefined(what: &str) -> Error {
    malformed(format!("an event names a {what} that is not defined"))
}
