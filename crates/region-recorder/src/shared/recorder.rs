//! All that the threads of a process share while they record.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, OnceLock};

use profile_format::profile::Profile;
use profile_format::timeline::Note;

use crate::hot::call_stack::{CallStack, Grow};
use crate::hot::call_tree::Node;
use crate::shared::budget::Budget;
use crate::shared::cpu_wait::CpuWaitMeter;
use crate::shared::definitions::Definitions;
use crate::shared::location::LiveLocation;
use crate::shared::request::Scope;
use crate::shared::section::Totals;
use crate::shared::settings::{Mode, Settings};
use crate::shared::sync::lock;
use crate::shared::warnings::Warnings;
use crate::signal_safe::clock::{Clock, Reading};
use crate::signal_safe::counter::Counter;
use crate::signal_safe::ending::EarlyEnd;
use crate::signal_safe::flush::FlushSignal;
use crate::signal_safe::key::Key;

const FIRST_RING_BYTES: usize = 16 << 20;
/// What a location takes before it has any call paths.
pub(crate) const LOCATION_BYTES: usize = size_of::<CallStack>() + 512;

pub(crate) static RECORDER: OnceLock<Recorder> = OnceLock::new();

/// A stream's location, a region, a phase, and the region that launched the work.
pub(crate) type StreamPath = (usize, u32, Option<u16>, Option<u32>);
type Section = fn(&mut Profile, &Totals);

#[derive(Debug)]
pub(crate) struct Recorder {
    /// The name that warnings begin with.
    pub(crate) adapter: &'static str,
    pub(crate) scope: Scope,
    pub(crate) clock: Clock,
    pub(crate) began: Reading,
    /// What the recorder itself has taken to get ready.
    pub(crate) setup_ticks: Counter,
    pub(crate) cpu_wait: OnceLock<CpuWaitMeter>,
    pub(crate) definitions: Definitions,
    pub(crate) budget: Budget,
    pub(crate) first_ring_bytes: usize,
    pub(crate) most_timeline_bytes: u64,
    pub(crate) flush: FlushSignal,
    pub(crate) early_end: EarlyEnd,
    pub(crate) warnings: Warnings,
    pub(crate) locations: Mutex<Vec<&'static LiveLocation>>,
    /// The call stacks of threads that have ended.
    pub(crate) idle_stacks: Mutex<Vec<&'static mut CallStack>>,
    pub(crate) stream_nodes: Mutex<HashMap<StreamPath, &'static Node>>,
    pub(crate) is_emulated: AtomicBool,
    /// Communicators and clock offsets that the timeline does not have yet.
    pub(crate) notes: Mutex<Vec<Note>>,
    pub(crate) sections: Mutex<Vec<Section>>,
}

impl Recorder {
    pub(crate) fn new(settings: &Settings, flush: FlushSignal) -> Self {
        let clock = Clock::new();
        Self {
            adapter: settings.adapter,
            scope: Scope {
                timeline: settings.mode == Mode::Trace,
                streams: settings.cuda != Some(false),
            },
            setup_ticks: Counter::default(),
            cpu_wait: OnceLock::new(),
            definitions: Definitions::new(settings.filter.clone()),
            budget: Budget::new(settings.memory),
            first_ring_bytes: FIRST_RING_BYTES.max(settings.stream_buffer).min(settings.memory / 4),
            most_timeline_bytes: settings.disk as u64,
            flush,
            early_end: EarlyEnd::default(),
            warnings: Warnings::default(),
            locations: Mutex::default(),
            idle_stacks: Mutex::default(),
            stream_nodes: Mutex::default(),
            is_emulated: false.into(),
            notes: Mutex::default(),
            sections: Mutex::default(),
            began: clock.read(),
            clock,
        }
    }

    pub(crate) fn locations(&self) -> Vec<&'static LiveLocation> {
        lock(&self.locations).clone()
    }

    pub(crate) fn grower(&self) -> impl Grow {
        |location: &LiveLocation, parent: &'static Node, key: Key| {
            let node = || Node::under(parent, key, self.definitions.target(key.site_number()));
            location.grow(&self.budget, node)
        }
    }
}

/// Has `fill` called at every save of the recording that has begun, on the saver's thread. That
/// may be while a signal has stopped any other thread, so it should not wait for their locks.
pub fn add_section(fill: fn(&mut Profile, &Totals)) {
    if let Some(recorder) = RECORDER.get() {
        lock(&recorder.sections).push(fill);
    }
}

/// Takes `bytes` of `TRACE_MEMORY` for good, if that many are left. An adapter asks before its
/// section grows, and otherwise [`warn`](crate::warn)s of `Cause::SectionMemory`.
pub fn take_memory(bytes: usize) -> bool {
    RECORDER.get().is_some_and(|recorder| recorder.budget.take(bytes))
}
