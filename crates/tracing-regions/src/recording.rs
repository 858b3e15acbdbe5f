//! The program's handle on its recording.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{fmt, io, thread};

use crate::output::Output;
use crate::recorder::{RECORDER, Recorder};
use crate::saver::{self, Bell, Saver};
use crate::{Error, Settings, align, cost, hooks, launcher, warn};

/// How long the program waits for a save that it could go on without.
const PATIENCE: Duration = Duration::from_secs(10);

/// Records until it is finished or dropped. When recording is off, its methods do nothing.
///
/// Results are saved every few seconds, and at once when a signal, a panic or `exit` ends the
/// program. Only a recording that was finished, or dropped without a panic, is marked complete.
///
/// ```
/// let recording = tracing_regions::init()?;
/// recording.pause();
/// tracing::info_span!("warm_up").in_scope(|| { /* not recorded */ });
/// recording.resume();
/// tracing::info_span!("solve").in_scope(|| { /* recorded */ });
/// recording.finish()?;
/// # Ok::<(), tracing_regions::Error>(())
/// ```
#[must_use = "the recording ends when this is dropped"]
pub struct Recording(Option<Running>);

struct Running {
    recorder: &'static Recorder,
    /// The rank and the number of ranks.
    place: (u32, u32),
    saver: Saver,
}

impl Recording {
    /// `attach` connects the recorder to `tracing`.
    pub(crate) fn start(
        settings: Settings,
        attach: impl FnOnce(&'static Recorder) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        if !settings.is_enabled() {
            return Ok(Self(None));
        }
        let (bell, ear) = Bell::new().map_err(Error::Thread)?;
        RECORDER.set(Recorder::new(&settings, bell)).or(Err(Error::SecondRecording))?;
        let recorder = RECORDER.wait();
        // The first thread to have a cursor is the first location.
        recorder.with_cursor(|_| ());
        let joined = attach(recorder).and_then(|()| launcher::join(&settings));
        let (origin, folder) = joined.inspect_err(|_| recorder.set_paused(true))?;
        let place = (origin.rank, origin.ranks);
        let visit_cost_s = cost::visit_s(recorder.clock, recorder.keeps_timeline);
        let open = move || Output::open(recorder, folder.path().to_owned(), origin, visit_cost_s);
        let saver = saver::spawn(recorder, ear, open).map_err(Error::Thread)?;
        hooks::install();
        recorder.bell.save(PATIENCE);
        Ok(Self(Some(Running { recorder, place, saver })))
    }

    pub(crate) fn recorder(&self) -> Option<&'static Recorder> {
        self.0.as_ref().map(|running| running.recorder)
    }

    /// Stops recording on all threads until [`resume`](Self::resume). Call it outside any span.
    ///
    /// After [`init`](crate::init), spans are then disabled and cost what they cost with no
    /// subscriber. The periodic save waits for the pause to end, for up to four seconds.
    pub fn pause(&self) {
        self.recorder().inspect(|recorder| recorder.set_paused(true));
    }

    /// Ends a pause.
    pub fn resume(&self) {
        if let Some(recorder) = self.recorder() {
            recorder.set_paused(false);
            recorder.bell.end_pause();
        }
    }

    /// Measures this rank's clock against rank 0's, so that timelines line up. Without a timeline
    /// it does nothing.
    ///
    /// Every rank calls it, near the start and again near the end, which corrects drift too.
    /// `send(peer, value)` and `receive(peer)` carry one number between two ranks, in order, and
    /// may block.
    pub fn align_clock(&self, send: impl FnMut(u32, u64), receive: impl FnMut(u32) -> u64) {
        if let Some(Running { recorder, place, .. }) = &self.0
            && recorder.keeps_timeline
        {
            recorder.bell.note_offset(align::offset(*place, || recorder.clock.ns(), send, receive));
        }
    }

    /// Saves now and marks the recording incomplete for good. Call it just before an end that runs
    /// no handlers, such as `MPI_Abort`.
    pub fn abandon(&self, reason: &str) {
        if let Some(recorder) = self.recorder() {
            recorder.bell.spoil(reason);
            recorder.bell.save(PATIENCE);
        }
    }

    /// Ends the recording and saves it. Dropping does the same, with a warning in place of the error.
    pub fn finish(mut self) -> Result<(), Error> {
        self.end()
    }

    fn end(&mut self) -> Result<(), Error> {
        let Some(Running { recorder, saver, .. }) = self.0.take() else { return Ok(()) };
        if !recorder.bell.has_saver() {
            // In a forked child the handle names no thread, and the files are the parent's.
            std::mem::forget(saver);
            return Ok(());
        }
        recorder.set_paused(true);
        if thread::panicking() {
            recorder.bell.spoil("panic");
        }
        recorder.bell.close();
        saver.join().unwrap_or_else(|_| Err(Error::Thread(io::Error::other("it panicked"))))
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        if let Some(Running { recorder, place: (0, _), .. }) = &self.0
            && recorder.catalog.is_empty()
            && !recorder.paused.load(Relaxed)
        {
            warn("the recording was dropped before any span, as `let _ = init()?` does at once");
        }
        self.end().unwrap_or_else(warn);
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording").field("enabled", &self.0.is_some()).finish_non_exhaustive()
    }
}
