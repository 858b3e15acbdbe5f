//! What recording a visit costs on this machine.

use std::hint::black_box;
use std::time::Instant;

use profile_format::timeline::Encoder;

use crate::hot::call_stack::CallStack;
use crate::hot::call_tree::{Node, Target};
use crate::hot::ring::{Ring, RingWriter};
use crate::shared::location::LiveLocation;
use crate::signal_safe::clock::Clock;
use crate::signal_safe::key::{Key, Moved, Site};

const BATCHES: usize = 9;
const VISITS: usize = 100;

/// The median over a few batches, on a scratch location.
pub(crate) fn visit_s(clock: Clock, with_timeline: bool) -> f64 {
    let ring_bytes = Ring::size_within(4 * BATCHES * VISITS * Encoder::VISIT_BYTES as usize);
    let ring = with_timeline.then(|| Ring::new(ring_bytes));
    let location = &*Box::leak(Box::new(LiveLocation { ring, ..LiveLocation::default() }));
    let writer = location.ring.as_ref().map(|ring| RingWriter::new(ring, None));
    let mut stack = CallStack::new(location, clock, writer);
    let target = Target { region: Some(0), communicates: false };
    let grow = |_: &LiveLocation, parent, key| {
        Some(&*Box::leak(Box::new(Node::under(parent, key, target))))
    };
    let key = Key::new(Site { number: 0, is_kept: true }, None);
    let mut batches = [(); BATCHES].map(|()| {
        let began = Instant::now();
        for _ in 0..VISITS {
            let (stack, key) = black_box((&mut stack, key));
            if !clock.counts_cycles() || stack.enter_quickly(key).is_none() {
                stack.enter(key, grow);
            }
            if !clock.counts_cycles()
                || black_box(&mut *stack).leave_quickly(key, Moved::Nothing).is_none()
            {
                stack.leave(key, Moved::Nothing, grow);
            }
        }
        began.elapsed()
    });
    batches.sort();
    batches[BATCHES / 2].as_secs_f64() / VISITS as f64
}
