//! A thread's timeline on its way to the saver: one writer, one reader, no lock.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use profile_format::timeline::{Encoder, Mark};

use crate::signal_safe::counter::Counter;
use crate::signal_safe::flush::FlushSignal;

const WORD_BYTES: usize = size_of::<u32>();
/// The longest form of a leave.
const LEAVE_WORDS: usize = 3;
/// The most that one call of the writer needs: a phase, a mark, and the promise of a leave.
const STEP_WORDS: usize = 2 * Encoder::MAX_WORDS;

#[derive(Debug)]
pub(crate) struct Ring {
    /// As many as a power of two.
    words: Box<[AtomicU32]>,
    written: AtomicUsize,
    read: AtomicUsize,
    has_woken_saver: AtomicBool,
    pub(crate) lost_events: Counter,
}

impl Ring {
    /// The largest size that a ring can have within `bytes`, but enough for a few marks.
    pub(crate) fn size_within(bytes: usize) -> usize {
        1 << bytes.max(16 * STEP_WORDS * WORD_BYTES).ilog2()
    }

    pub(crate) fn new(size: usize) -> Self {
        Self {
            // Not zeros, so that the pages are touched now and not within a region.
            words: (0..size / WORD_BYTES).map(|_| AtomicU32::new(u32::MAX)).collect(),
            written: 0.into(),
            read: 0.into(),
            has_woken_saver: false.into(),
            lost_events: Counter::default(),
        }
    }

    /// How many words were ever written.
    pub(crate) fn written(&self) -> usize {
        self.written.load(Acquire)
    }

    /// Hands the words before `end` to `take`, `piece` at a time, and frees their room.
    pub(crate) fn drain(&self, end: usize, piece: usize, mut take: impl FnMut(&[AtomicU32])) {
        let mut read = self.read.load(Relaxed);
        while read < end {
            let unread = &self.words[read % self.words.len()..];
            let count = unread.len().min(end - read).min(piece);
            take(&unread[..count]);
            read += count;
            self.read.store(read, Release);
        }
        self.has_woken_saver.store(false, Relaxed);
    }
}

/// The writing end of a ring. When the ring is full it drops marks, but never the leave of a region
/// whose enter it wrote.
#[derive(Debug)]
pub(crate) struct RingWriter {
    ring: &'static Ring,
    words: &'static [AtomicU32],
    flush: Option<&'static FlushSignal>,
    encoder: Encoder,
    written: usize,
    /// Room set aside for leaves.
    promised: usize,
    /// Up to here there is no need to look at the reader.
    checkpoint: usize,
    phase: Option<u16>,
}

impl RingWriter {
    pub(crate) fn new(ring: &'static Ring, flush: Option<&'static FlushSignal>) -> Self {
        let (words, encoder) = (&ring.words, Encoder::default());
        Self { ring, words, flush, encoder, written: 0, promised: 0, checkpoint: 0, phase: None }
    }

    /// [`enter`](Self::enter), if that takes one word and no look at the reader. Says whether it did.
    #[inline(always)]
    pub(crate) fn enter_quickly(&mut self, ticks: u64, region: u32, phase: Option<u16>) -> bool {
        let is_written =
            self.is_ready_for(phase) && self.put_quickly(ticks, Mark::Enter { region });
        if is_written {
            self.promised += LEAVE_WORDS;
        }
        is_written
    }

    /// Likewise for [`leave`](Self::leave).
    #[inline(always)]
    pub(crate) fn leave_quickly(&mut self, ticks: u64) -> bool {
        let is_written = self.put_quickly(ticks, Mark::Leave);
        if is_written {
            self.promised -= LEAVE_WORDS;
        }
        is_written
    }

    /// Likewise for [`mark`](Self::mark).
    #[inline(always)]
    pub(crate) fn mark_quickly(&mut self, ticks: u64, mark: Mark, phase: Option<u16>) -> bool {
        let is_ready = self.is_ready_for(phase);
        if is_ready {
            self.put(ticks, mark);
        }
        is_ready
    }

    #[inline(always)]
    fn is_ready_for(&self, phase: Option<u16>) -> bool {
        self.needed() <= self.checkpoint && phase == self.phase
    }

    /// The time of the latest mark.
    #[inline(always)]
    pub(crate) fn last_ticks(&self) -> u64 {
        self.encoder.ticks()
    }

    /// Returns whether it was written, in which case a [`leave`](Self::leave) must follow.
    pub(crate) fn enter(&mut self, ticks: u64, region: u32, phase: Option<u16>) -> bool {
        if !self.has_room() {
            self.ring.lost_events.add(2);
            return false;
        }
        self.set_phase(ticks, phase);
        self.put(ticks, Mark::Enter { region });
        self.promised += LEAVE_WORDS;
        true
    }

    pub(crate) fn leave(&mut self, ticks: u64) {
        self.promised -= LEAVE_WORDS;
        self.put(ticks, Mark::Leave);
    }

    pub(crate) fn mark(&mut self, ticks: u64, mark: Mark, phase: Option<u16>) {
        if self.has_room() {
            self.set_phase(ticks, phase);
            self.put(ticks, mark);
        } else {
            self.ring.lost_events.add(1);
        }
    }

    fn set_phase(&mut self, ticks: u64, phase: Option<u16>) {
        if phase != self.phase {
            self.phase = phase;
            self.put(ticks, Mark::Phase(phase.map(u32::from)));
        }
    }

    #[inline(always)]
    fn put(&mut self, ticks: u64, mark: Mark) {
        let (words, mut written) = (self.words, self.written);
        self.encoder.encode(ticks, mark, |word| {
            store(words, written, word);
            written += 1;
        });
        self.publish(written);
    }

    #[inline(always)]
    fn put_quickly(&mut self, ticks: u64, mark: Mark) -> bool {
        let Some(word) = self.encoder.encode_short(ticks, mark) else { return false };
        store(self.words, self.written, word);
        self.publish(self.written + 1);
        true
    }

    #[inline(always)]
    fn publish(&mut self, written: usize) {
        self.written = written;
        self.ring.written.store(written, Release);
    }

    #[inline(always)]
    fn needed(&self) -> usize {
        self.written + self.promised + STEP_WORDS
    }

    fn has_room(&mut self) -> bool {
        self.needed() <= self.checkpoint || self.look_at_reader(self.needed())
    }

    /// Calls the saver once the ring is a quarter full, which leaves it time to come.
    #[cold]
    fn look_at_reader(&mut self, needed: usize) -> bool {
        let (read, size) = (self.ring.read.load(Acquire), self.words.len());
        if self.written - read >= size / 4
            && let Some(flush) = self.flush
            && !self.ring.has_woken_saver.swap(true, Relaxed)
        {
            flush.wake();
        }
        self.checkpoint = (read + size).min(needed + size / 16);
        needed <= self.checkpoint
    }
}

#[inline(always)]
fn store(words: &[AtomicU32], number: usize, word: u32) {
    // It is always there, but a check that could panic would cost the hot path a stack frame.
    if let Some(place) = words.get(number & words.len().wrapping_sub(1)) {
        place.store(word, Relaxed);
    }
}
