//! What recording a visit costs on this machine.

use std::hint::black_box;
use std::time::Instant;

use profile_format::timeline::Encoder;

use crate::clock::Clock;
use crate::cursor::Cursor;
use crate::ring::{Pen, Ring};
use crate::spans::Key;
use crate::tree::{Node, Track};

const BATCHES: usize = 9;
const VISITS: usize = 100;

/// The median over a few batches, on a scratch location.
pub(crate) fn visit_s(clock: Clock, with_timeline: bool) -> f64 {
    let ring_bytes = Ring::size_within(4 * BATCHES * VISITS * Encoder::VISIT_BYTES as usize);
    let ring = with_timeline.then(|| Ring::new(ring_bytes));
    let track = &*Box::leak(Box::new(Track { ring, ..Track::default() }));
    let mut cursor =
        Cursor::new(track, clock, track.ring.as_ref().map(|ring| Pen::new(ring, None)));
    let grow =
        |_: &Track, parent, key| Some(&*Box::leak(Box::new(Node::under(parent, key, Some(0)))));
    let mut batches = [(); BATCHES].map(|()| {
        let began = Instant::now();
        for _ in 0..VISITS {
            let (cursor, key) = black_box((&mut cursor, Key::new(0, None)));
            cursor.enter_quickly(key).unwrap_or_else(|| cursor.enter(key, grow));
            black_box(&mut *cursor)
                .leave_quickly(key)
                .unwrap_or_else(|| cursor.leave(key, None, grow));
        }
        began.elapsed()
    });
    batches.sort();
    batches[BATCHES / 2].as_secs_f64() / VISITS as f64
}
