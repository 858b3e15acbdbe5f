//! The one recorder behind the subscriber and the layer.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, OnceLock};
use std::thread;

use profile_format::profile::Losses;
use profile_format::timeline::Mark;
use tracing::span::{Attributes, Record};
use tracing::{Event, Metadata};

use crate::budget::Budget;
use crate::catalog::{Catalog, Site};
use crate::clock::{Clock, Reading};
use crate::cursor::{Cursor, Grow};
use crate::fields::{self, Numbers, Values};
use crate::ring::{Pen, Ring};
use crate::saver::Bell;
use crate::settings::Mode;
use crate::spans::{Key, Slots};
use crate::tree::{Node, Track};
use crate::{Settings, lock};

const SEND: &str = "regions::send";
const RECEIVE: &str = "regions::receive";
const STREAM: &str = "regions::stream";

const FIRST_RING_BYTES: usize = 16 << 20;
const RING_BYTES: usize = 1 << 20;
/// What a location takes before it has any call paths.
const TRACK_BYTES: usize = size_of::<Cursor>() + 512;

pub(crate) static RECORDER: OnceLock<Recorder> = OnceLock::new();

thread_local! {
    /// This thread's cursor, except while it is in use. Having no destructor makes it cheap to reach.
    static SEAT: Cell<Option<&'static mut Cursor>> = const { Cell::new(None) };
    static TENANCY: Tenancy = const { Tenancy { is_busy: Cell::new(false) } };
}

/// Hands a thread's cursor on when the thread ends.
struct Tenancy {
    /// Whether the recorder is at work on this thread, and may call what itself makes spans.
    is_busy: Cell<bool>,
}

impl Drop for Tenancy {
    fn drop(&mut self) {
        if let (Some(cursor), Some(recorder)) = (SEAT.take(), RECORDER.get()) {
            cursor.leave_all();
            lock(&recorder.idle).push(cursor);
        }
    }
}

/// Tries `step`, which calls nothing, on this thread's cursor.
#[inline(always)]
fn quickly(step: impl FnOnce(&mut Cursor) -> Option<()>) -> bool {
    let Some(cursor) = SEAT.take() else { return false };
    let done = step(cursor).is_some();
    SEAT.set(Some(cursor));
    done
}

#[derive(Debug)]
pub(crate) struct Recorder {
    pub(crate) paused: AtomicBool,
    pub(crate) clock: Clock,
    pub(crate) began: Reading,
    pub(crate) catalog: Catalog,
    pub(crate) slots: Slots,
    pub(crate) bell: Bell,
    pub(crate) keeps_timeline: bool,
    keeps_streams: bool,
    first_ring_bytes: usize,
    budget: Budget,
    tracks: Mutex<Vec<&'static Track>>,
    /// The cursors of threads that have ended.
    idle: Mutex<Vec<&'static mut Cursor>>,
    /// By location, region and phase.
    stream_nodes: Mutex<HashMap<StreamPath, &'static Node>>,
    /// Visits that had no location or no call site to be counted at.
    lost_visits: AtomicU64,
    /// Spans whose `phase`, `bytes` or `peer` had no slot.
    pub(crate) lost_values: AtomicU64,
}

type StreamPath = (usize, u16, Option<u16>);

impl Recorder {
    pub(crate) fn new(settings: &Settings, bell: Bell) -> Self {
        let clock = Clock::new();
        Self {
            paused: false.into(),
            catalog: Catalog::new(settings.filter.clone()),
            slots: Slots::new(),
            bell,
            keeps_timeline: settings.mode == Mode::Trace,
            keeps_streams: settings.streams,
            first_ring_bytes: FIRST_RING_BYTES.max(settings.stream_buffer).min(settings.memory / 4),
            budget: Budget::new(settings.memory),
            tracks: Mutex::default(),
            idle: Mutex::default(),
            stream_nodes: Mutex::default(),
            lost_visits: 0.into(),
            lost_values: 0.into(),
            began: clock.read(),
            clock,
        }
    }

    pub(crate) fn set_paused(&self, paused: bool) {
        if self.paused.swap(paused, Relaxed) != paused {
            tracing::callsite::rebuild_interest_cache();
        }
    }

    /// Whether events from this call site are recorded.
    pub(crate) fn wants_event(&self, metadata: &Metadata<'_>) -> bool {
        match metadata.target() {
            SEND | RECEIVE => self.keeps_timeline,
            STREAM => self.keeps_streams,
            _ => false,
        }
    }

    /// Judges a call site by its first span, since only a span shows the role.
    #[cold]
    pub(crate) fn define(&self, span: &Attributes<'_>) -> Option<(u16, &Site)> {
        let mut role = None;
        let on_text = |field: &str, text: &str| {
            if field == "role" {
                role = Some(text.to_owned());
            }
        };
        fields::read(|visitor| span.record(visitor), on_text);
        let site = self.catalog.define(span.metadata(), role.as_deref());
        self.lost_visits.fetch_add(site.is_none().into(), Relaxed);
        site
    }

    /// A new span's key and, where its call site has such fields, its `bytes` and `peer`.
    #[inline(always)]
    pub(crate) fn read_span(
        &self,
        (number, site): (u16, &Site),
        span: &Attributes<'_>,
    ) -> Option<(Key, Option<Values>)> {
        if !site.has_phase && !site.has_values {
            return site.region.map(|_| (Key::new(number, None), None));
        }
        let mut phase = None;
        let on_text = |field: &str, text: &str| {
            if field == "phase" {
                phase = self.catalog.phase(text);
            }
        };
        let values = fields::read(|visitor| span.record(visitor), on_text).values;
        site.matters().then(|| (Key::new(number, phase), site.has_values.then_some(values)))
    }

    pub(crate) fn record(&self, key: Key, values: &Record<'_>) {
        if let Some(slot) = key.slot() {
            self.slots
                .update(slot, fields::read(|visitor| values.record(visitor), |_, _| {}).values);
        }
    }

    #[inline(always)]
    pub(crate) fn enter(&'static self, key: Key) {
        if !self.paused.load(Relaxed) && !quickly(|cursor| cursor.enter_quickly(key)) {
            self.enter_slowly(key);
        }
    }

    #[inline(never)]
    fn enter_slowly(&'static self, key: Key) {
        if key != Key::IGNORED
            && self.with_cursor(|cursor| cursor.enter(key, self.grower())).is_none()
        {
            self.lost_visits.fetch_add(1, Relaxed);
        }
    }

    #[inline(always)]
    pub(crate) fn leave(&'static self, key: Key) {
        if !quickly(|cursor| cursor.leave_quickly(key)) {
            self.leave_slowly(key);
        }
    }

    #[inline(never)]
    fn leave_slowly(&'static self, key: Key) {
        if key != Key::IGNORED {
            let values = key.slot().map(|slot| self.slots.take(slot));
            self.with_cursor(|cursor| cursor.leave(key, values, self.grower()));
        }
    }

    pub(crate) fn event(&'static self, event: &Event<'_>) {
        if self.paused.load(Relaxed) || !self.wants_event(event.metadata()) {
            return;
        }
        let target = event.metadata().target();
        if target == STREAM {
            return self.stream_work(event);
        }
        let values = fields::read(|visitor| event.record(visitor), |_, _| {}).values;
        if let (Some(peer), bytes) = (values.peer(), values.bytes().unwrap_or(0)) {
            let mark = if target == SEND {
                Mark::Send { peer, bytes }
            } else {
                Mark::Receive { peer, bytes }
            };
            self.with_cursor(|cursor| cursor.mark(mark));
        }
    }

    fn stream_work(&'static self, event: &Event<'_>) {
        let [mut region, mut role, mut stream] = [None, None, None];
        let on_text = |field: &str, text: &str| match field {
            "region" => region = Some(text.to_owned()),
            "role" => role = Some(text.to_owned()),
            "stream" => stream = Some(text.to_owned()),
            _ => {}
        };
        let Numbers { device, age_ns, duration_ns, values } =
            fields::read(|visitor| event.record(visitor), on_text);
        let region = region.and_then(|name| self.catalog.region_named(&name, role.as_deref()));
        let Some(region) = region else { return };
        let recorded = self.with_cursor(|cursor| {
            let mut nodes = lock(&self.stream_nodes);
            let (place, track) = self.stream(device, stream.as_deref().unwrap_or("default"))?;
            let phase = cursor.phase();
            let node = match nodes.get(&(place, region, phase)) {
                Some(node) => node,
                None => {
                    let node = Node::on_stream(region, phase);
                    *nodes.entry((place, region, phase)).or_insert(track.grow(node, &self.budget)?)
                }
            };
            node.visits.add(1);
            node.times.add(duration_ns);
            node.bytes.add(values.bytes().unwrap_or(0));
            cursor.mark(Mark::Work {
                region: region.into(),
                stream: place as u32,
                age_ns,
                duration_ns,
            });
            Some(())
        });
        self.lost_visits.fetch_add(recorded.flatten().is_none().into(), Relaxed);
    }

    fn stream(&self, device: u32, name: &str) -> Option<(usize, &'static Track)> {
        let mut tracks = lock(&self.tracks);
        let known =
            tracks.iter().position(|track| track.device == Some(device) && track.name == name);
        if known.is_none() && self.budget.take(TRACK_BYTES) {
            let track = Track { name: name.to_owned(), device: Some(device), ..Track::default() };
            tracks.push(Box::leak(Box::new(track)));
            return Some((tracks.len() - 1, tracks[tracks.len() - 1]));
        }
        known.map(|place| (place, tracks[place]))
    }

    /// Runs `work` on this thread's cursor, unless there is no room for one, the thread is ending,
    /// or the recorder itself set off this call.
    pub(crate) fn with_cursor<T>(&'static self, work: impl FnOnce(&mut Cursor) -> T) -> Option<T> {
        let seated = TENANCY.try_with(|tenancy| {
            if tenancy.is_busy.replace(true) {
                return None;
            }
            let mut cursor = SEAT.take().or_else(|| self.seat_thread());
            let outcome = cursor.as_deref_mut().map(work);
            SEAT.set(cursor);
            tenancy.is_busy.set(false);
            outcome
        });
        seated.ok().flatten()
    }

    /// A new thread carries on the location of an ended one of its name, or of any name once
    /// memory is short, so that a program may start threads without end.
    #[cold]
    fn seat_thread(&'static self) -> Option<&'static mut Cursor> {
        let name = thread::current().name().unwrap_or("thread").to_owned();
        let mut idle = lock(&self.idle);
        if let Some(place) = idle.iter().position(|cursor| cursor.track.name == name) {
            return Some(idle.swap_remove(place));
        }
        let mut tracks = lock(&self.tracks);
        let ring_bytes = match tracks.len() {
            0 => self.first_ring_bytes,
            _ => RING_BYTES.min(self.budget.left() / 64),
        };
        let ring_bytes = self.keeps_timeline.then(|| Ring::size_within(ring_bytes));
        let is_short = self.budget.left() < self.first_ring_bytes;
        if (is_short && !idle.is_empty())
            || !self.budget.take(TRACK_BYTES + ring_bytes.unwrap_or(0))
        {
            return idle.pop();
        }
        let track = Track { name, ring: ring_bytes.map(Ring::new), ..Track::default() };
        let track = &*Box::leak(Box::new(track));
        tracks.push(track);
        let pen = track.ring.as_ref().map(|ring| Pen::new(ring, Some(&self.bell)));
        Some(Box::leak(Box::new(Cursor::new(track, self.clock, pen))))
    }

    fn grower(&self) -> impl Grow {
        |track: &Track, parent: &'static Node, key: Key| {
            let region = self.catalog.site(key.site())?.region;
            track.grow(Node::under(parent, key, region), &self.budget)
        }
    }

    pub(crate) fn tracks(&self) -> Vec<&'static Track> {
        lock(&self.tracks).clone()
    }

    /// What full buffers have cost.
    pub(crate) fn losses(&self) -> Losses {
        let mut losses = Losses { visits: self.lost_visits.load(Relaxed), ..Losses::default() };
        for track in self.tracks() {
            losses.visits += track.lost_visits.get();
            losses.events += track.ring.as_ref().map_or(0, |ring| ring.lost_events.get());
        }
        losses
    }
}
