//! The watchdog's thread.

use std::ffi::c_int;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};
use std::{io, mem};

use job_env::usage::Footprint;
use profile_format::Plain;
use signal_hook::low_level::{emulate_default_handler, signal_name};

use super::progress::{self, Stage};
use super::signals;
use super::status_files::{StatusFiles, Waiting};
use super::stop::{Stop, exit_at_once};

const PRODUCT_LIMIT: Duration = Duration::from_secs(60);
/// Starting thousands of ranks, or METIS on one of them, can be quiet for minutes.
const PREPARING_LIMIT: Duration = Duration::from_secs(600);
/// A limit that suits a product must not end a launch that is only loading a driver.
const SHORTEST_PREPARING_LIMIT: Duration = Duration::from_secs(10);
const LONGEST_TICK: Duration = Duration::from_millis(250);
/// A waiting rank looks at the shared folder on one tick in this many, to spare the file system.
const TICKS_PER_LOOK: u32 = 4;
/// More memory or file traffic than this is work, and not the watchdog's own doing or MPI's polling.
const SIGN_OF_WORK_BYTES: u64 = 1 << 20;
/// How long the other ranks wait for the report of a stall.
const LISTENING_TICKS: u32 = 20;
/// How long the rank that reports a stall leaves the others to save their results.
const TIME_TO_SAVE: Duration = Duration::from_secs(3);
/// A rank that is ending is gone after this, even if its files hang as well.
const LAST_RESORT_S: u32 = 30;

/// Watches this rank until it is dropped.
pub(crate) struct Watchdog(Option<(Sender<()>, JoinHandle<()>)>);

impl Watchdog {
    /// `limit` is for every stage. `is_speaker` picks the rank that reports a stall while MPI starts.
    pub(crate) fn start(limit: Option<Duration>, is_speaker: bool) -> io::Result<Self> {
        let (working, done) = mpsc::channel();
        let monitor = Monitor::new(limit, is_speaker);
        let thread = thread::Builder::new().name("watchdog".into()).stack_size(256 << 10);
        Ok(Self(Some((working, thread.spawn(move || monitor.run(&done))?))))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some((working, thread)) = self.0.take() {
            drop(working);
            let _ = thread.join();
        }
    }
}

struct Monitor {
    limit: Option<Duration>,
    is_speaker: bool,
    tick: Duration,
    /// The count and the footprint at this rank's latest progress.
    seen: (u64, Footprint),
    /// The ticks without progress. Unlike the clock, they leave out the time that a job was suspended.
    quiet_ticks: u32,
    ticks_since_heartbeat: u32,
    owes_heartbeat: bool,
    latest_heartbeat: Option<SystemTime>,
    waiting: Option<Waiting>,
    has_made_files: bool,
}

impl Monitor {
    fn new(limit: Option<Duration>, is_speaker: bool) -> Self {
        Self {
            limit,
            is_speaker,
            tick: limit.map_or(LONGEST_TICK, |limit| LONGEST_TICK.min(limit / 20)),
            seen: (progress::count(), Footprint::now()),
            quiet_ticks: 0,
            ticks_since_heartbeat: 0,
            owes_heartbeat: false,
            latest_heartbeat: None,
            waiting: None,
            has_made_files: false,
        }
    }

    fn run(mut self, done: &Receiver<()>) {
        loop {
            let is_done = done.recv_timeout(self.tick) != Err(RecvTimeoutError::Timeout);
            let stage = progress::stage().clone();
            if let Some(signal) = signals::caught() {
                end_by_signal(signal, &stage);
            }
            if is_done {
                break;
            }
            let limit = match stage.counts_products {
                true => self.limit.unwrap_or(PRODUCT_LIMIT),
                false => self.limit.unwrap_or(PREPARING_LIMIT).max(SHORTEST_PREPARING_LIMIT),
            };
            self.note_progress(&stage, limit);
            if self.has_stalled(&stage, limit) {
                self.end_by_stall(&stage, limit);
            }
        }
        StatusFiles::current().filter(|_| self.has_made_files).inspect(StatusFiles::remove);
    }

    fn note_progress(&mut self, stage: &Stage, limit: Duration) {
        let count = progress::count();
        let footprint = if stage.counts_products { self.seen.1 } else { Footprint::now() };
        if count != self.seen.0 || footprint.distance(self.seen.1) > SIGN_OF_WORK_BYTES {
            (self.seen, self.quiet_ticks) = ((count, footprint), 0);
            (self.waiting, self.owes_heartbeat) = (None, true);
        }
        self.quiet_ticks += 1;
        // No file is written while products are timed.
        self.ticks_since_heartbeat =
            if stage.counts_products { 0 } else { self.ticks_since_heartbeat + 1 };
        if self.owes_heartbeat
            && self.tick * self.ticks_since_heartbeat > limit / 4
            && let Some(files) = StatusFiles::current()
        {
            files.send_heartbeat();
            self.latest_heartbeat = files.heartbeat();
            (self.ticks_since_heartbeat, self.owes_heartbeat, self.has_made_files) =
                (0, false, true);
        }
    }

    fn has_stalled(&mut self, stage: &Stage, limit: Duration) -> bool {
        let (quiet, in_product) = (self.tick * self.quiet_ticks, self.seen.0 % 2 == 1);
        let allowance = if in_product { Duration::ZERO } else { stage.allowance };
        let is_over = quiet > limit.saturating_add(allowance);
        let Some(files) = StatusFiles::current() else { return is_over };
        if quiet > limit / 2 && self.waiting.is_none() {
            (self.waiting, self.has_made_files) = (Some(files.say_waiting(in_product)), true);
        }
        if self.waiting.is_none() || !(is_over || self.quiet_ticks.is_multiple_of(TICKS_PER_LOOK)) {
            return false;
        }
        if files.is_report_claimed() {
            return true;
        }
        if !stage.counts_products {
            let heartbeat = files.heartbeat();
            if mem::replace(&mut self.latest_heartbeat, heartbeat) != heartbeat {
                self.quiet_ticks = 0;
                return false;
            }
        }
        is_over
    }

    fn end_by_stall(&self, stage: &Stage, limit: Duration) -> ! {
        set_last_resort();
        let report = |stop: &Stop| {
            eprintln!("error: {}. If it was only slow, raise --timeout.", Plain(&stop.cause));
            stop.save_results();
        };
        // Whichever rank ends first has the launcher end the others, so those that do not report wait.
        match StatusFiles::current() {
            None => {
                thread::sleep(if self.is_speaker { Duration::ZERO } else { TIME_TO_SAVE });
                report(&stall(stage, limit, false, ""));
            }
            Some(files) if files.claim_report() => {
                let statuses = files.statuses();
                let details = format!(": {}", statuses.in_words());
                let stop = stall(stage, limit, statuses.has_silent_rank(), &details);
                files.write_report(&stop);
                report(&stop);
                thread::sleep(TIME_TO_SAVE);
                files.remove();
            }
            Some(files) => {
                let listen = |_| {
                    thread::sleep(LONGEST_TICK);
                    files.report()
                };
                let unheard = || stall(stage, limit, true, ": another rank has the details");
                (0..LISTENING_TICKS).find_map(listen).unwrap_or_else(unheard).save_results();
                thread::sleep(TIME_TO_SAVE * 3);
            }
        }
        exit_at_once()
    }
}

/// A rank that has fallen silent stalls any backend, so the one that is open is then not the subject.
fn stall(stage: &Stage, limit: Duration, has_silent_rank: bool, details: &str) -> Stop {
    let what = match (stage.backend, &stage.when) {
        (None, when) => format!("the launch stalled {when}"),
        (Some(backend), when) if has_silent_rank => {
            format!("the launch stalled {when}, with {backend} open,")
        }
        (Some(backend), when) => format!("{backend} stalled {when}"),
    };
    stop_in(stage, format!("{what} and timed out after {} s{details}", limit.as_secs_f64()))
}

fn stop_in(stage: &Stage, cause: String) -> Stop {
    Stop { cause, backend: stage.backend.map(|backend| backend.to_string()) }
}

fn end_by_signal(signal: c_int, stage: &Stage) -> ! {
    set_last_resort();
    let name = signal_name(signal).unwrap_or("a signal");
    stop_in(stage, format!("{name} ended the launch {}", stage.when)).save_results();
    if StatusFiles::current().is_some() {
        // Launchers kill all ranks once one is gone, and the others may be a tick behind.
        thread::sleep(2 * LONGEST_TICK);
    }
    let _ = emulate_default_handler(signal);
    exit_at_once()
}

fn set_last_resort() {
    // SAFETY: it only sets a timer.
    unsafe { libc::alarm(LAST_RESORT_S) };
}
