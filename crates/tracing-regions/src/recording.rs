//! The program's handle on its recording.

use std::fmt;

use region_recorder::Error;

use crate::subscriber;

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
pub struct Recording(pub(crate) Option<region_recorder::Recording>);

impl Recording {
    /// Stops recording on all threads until [`resume`](Self::resume). A span that is open during
    /// the pause does not count it.
    ///
    /// After [`init`](crate::init), spans are then disabled and cost what they cost with no
    /// subscriber. The periodic save waits for the pause to end, for up to one more period.
    pub fn pause(&self) {
        if let Some(recording) = &self.0 {
            recording.pause();
            subscriber::disable_spans(true);
        }
    }

    /// Ends a pause.
    pub fn resume(&self) {
        if let Some(recording) = &self.0 {
            subscriber::disable_spans(false);
            recording.resume();
        }
    }

    /// Measures this rank's clock against rank 0's, so that timelines line up. Without a timeline
    /// it does nothing.
    ///
    /// Every rank calls it, near the start and again near the end, which corrects drift too.
    /// `send(peer, value)` and `receive(peer)` carry one number between two ranks, in order, and
    /// may block.
    pub fn align_clock(&self, send: impl FnMut(u32, u64), receive: impl FnMut(u32) -> u64) {
        if let Some(recording) = &self.0 {
            recording.align_clock(send, receive);
        }
    }

    /// Saves now and marks the recording incomplete for good. Call it just before an end that runs
    /// no handlers, such as `MPI_Abort`.
    pub fn abandon(&self, reason: &str) {
        self.0.as_ref().inspect(|recording| recording.abandon(reason));
    }

    /// Ends the recording and saves it. Dropping does the same, with a warning in place of the
    /// error, and with another if the program goes on to enter spans.
    pub fn finish(self) -> Result<(), Error> {
        let Some(recording) = self.0 else { return Ok(()) };
        subscriber::disable_spans(true);
        recording.finish()
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording").field("enabled", &self.0.is_some()).finish_non_exhaustive()
    }
}
