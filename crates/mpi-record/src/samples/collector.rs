//! The thread that takes the samples from the handlers, and weighs them.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{io, thread};

use profile_format::warning::Cause;

use super::blocked::{Blocked, Watch};
use super::handler::{self, Sample};
use super::timer::Method;
use super::tree::Tree;
use super::{section, threads};
use crate::host::clock_ns;
use crate::host::stacks::{self, Cache};

/// Also how often it looks whether the main thread sleeps. It is no multiple of a millisecond, so
/// that it does not keep step with a program's own period.
pub(super) const PERIOD: Duration = Duration::from_micros(41_236);

pub(super) fn spawn(method: Method) -> io::Result<()> {
    let thread = thread::Builder::new().name("sample-collector".into());
    region_recorder::with_all_blocked(|| thread.spawn(move || run(method))).map(drop)
}

fn run(method: Method) {
    let (mut watch, mut cache) = (Watch::default(), Cache::new_in());
    while super::method().is_some() {
        thread::sleep(PERIOD);
        if !handler::is_installed() {
            return super::give_up("the program has taken SIGWINCH, which the samples come by");
        }
        stacks::refresh();
        let blocked = watch.look(&mut cache).filter(|_| !region_recorder::is_paused());
        section::with_tree(|tree| {
            let others_run = collect(tree, method);
            match blocked {
                Some(Blocked::Outside(cause, frames)) if !others_run => {
                    tree.add_idle(cause, &frames)
                }
                Some(_) => tree.blocked_elsewhere += 1,
                None => {}
            }
        });
    }
}

/// Returns whether another thread than the main one has just been running.
pub(super) fn collect(tree: &mut Tree, method: Method) -> bool {
    let mut samples = Vec::new();
    for buffers in threads::all_buffers() {
        buffers.drain(&mut samples);
        if let lost @ 1.. = buffers.lost.swap(0, Relaxed) {
            region_recorder::warn(Cause::LostSamples, lost);
        }
    }
    samples.sort_by_key(|sample| sample.time_ns);
    for sample in &samples {
        // Every thread that was running has one sample within this period. They share its time.
        let from =
            samples.partition_point(|it| it.time_ns + method.period_ns / 2 <= sample.time_ns);
        let to = samples.partition_point(|it| it.time_ns < sample.time_ns + method.period_ns / 2);
        let beside = &samples[from..to];
        // A thread that waits in MPI while the main one computes takes none of the rank's time.
        let main_runs = beside.iter().any(|it| it.is_main);
        let counts = |it: &Sample| it.is_main || it.call.is_none() || !main_runs;
        if counts(sample) {
            tree.add(sample, 1.0 / beside.iter().filter(|it| counts(it)).count() as f64);
        }
    }
    let lately_ns = clock_ns(libc::CLOCK_MONOTONIC) - 3 * method.period_ns;
    samples.iter().any(|sample| !sample.is_main && sample.time_ns > lately_ns)
}
