//! Times work on streams with pooled events, and hands it to `tracing` as data.

use std::time::Instant;

use tracing::{Level, event, event_enabled};

use super::Gpu;
use super::driver::{Event, Stream};
use crate::Result;

/// Queues work on a stream inside the region `<target>::<name>`, timed unless that is filtered out.
macro_rules! queue {
    ($clock:expr, $stream:expr, $target:literal::$name:literal as $role:literal, $work:expr) => {{
        let region = tracing::info_span!(target: $target, $name, role = $role).entered();
        let label = $crate::device::cuda::stream_time::Label {
            region: concat!($target, "::", $name),
            role: $role,
        };
        $clock.time((!region.is_disabled()).then_some(label), $stream, || $work)
    }};
}

pub(super) use queue;

/// Past this many unread intervals the next product waits for the device and reads them.
const MOST_UNREAD: usize = 1 << 15;

pub(super) struct Label {
    pub(super) region: &'static str,
    pub(super) role: &'static str,
}

struct Interval {
    label: Label,
    stream: &'static str,
    before: Event,
    after: Event,
}

#[derive(Default)]
pub(super) struct StreamClock {
    spare: Vec<Event>,
    unread: Vec<Interval>,
}

impl StreamClock {
    pub(super) fn time(
        &mut self,
        label: Option<Label>,
        stream: &Stream,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Some(label) = label.filter(|_| event_enabled!(target: "regions::stream", Level::INFO))
        else {
            return work();
        };
        let before = self.mark(stream)?;
        work()?;
        let after = self.mark(stream)?;
        self.unread.push(Interval { label, stream: stream.name, before, after });
        Ok(())
    }

    fn mark(&mut self, stream: &Stream) -> Result<Event> {
        let event = self.spare.pop().map_or_else(Event::timed, Ok)?;
        stream.record(&event)?;
        Ok(event)
    }

    pub(super) fn is_full(&self) -> bool {
        self.unread.len() >= MOST_UNREAD
    }

    /// Waits for the device, and emits one event for each interval.
    pub(super) fn report(&mut self, gpu: &Gpu) -> Result<()> {
        gpu.synchronize()?;
        if self.unread.is_empty() {
            return Ok(());
        }
        // Elapsed times are 32-bit floats, so each batch is tied to the host's clock anew.
        gpu.bind()?;
        let anchor = self.mark(gpu.compute())?;
        anchor.synchronize()?;
        let anchored = Instant::now();
        for Interval { label, stream, before, after } in self.unread.drain(..) {
            let duration_ns = before.nanoseconds_until(&after)?;
            let age_ns = before.nanoseconds_until(&anchor)? + anchored.elapsed().as_nanos() as u64;
            let (Label { region, role }, device) = (label, gpu.ordinal() as u64);
            event!(target: "regions::stream", Level::INFO, region, role, device, stream, age_ns, duration_ns);
            self.spare.extend([before, after]);
        }
        self.spare.push(anchor);
        Ok(())
    }
}
