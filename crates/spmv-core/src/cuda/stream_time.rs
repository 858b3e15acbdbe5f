//! Times work on streams with pooled events, and hands it to `tracing` as data.

use std::time::Instant;

use tracing::{Level, event};
use tracing_core::callsite::DefaultCallsite;
use tracing_core::{Kind, Metadata, metadata};

use super::identity::Identity;
use super::stream::{Event, Stream};
use crate::error::Result;

/// Queues work on a stream inside the region `<target>::<name>`, timed unless that is filtered out.
macro_rules! queue {
    ($context:expr, $stream:expr, $target:literal::$name:literal as $role:literal, $work:expr) => {{
        let region = tracing::info_span!(target: $target, $name, role = $role).entered();
        let label = $crate::cuda::Label {
            region: concat!($target, "::", $name),
            role: $role,
        };
        $context.timed((!region.is_disabled()).then_some(label), $stream, || $work)
    }};
}

pub(crate) use queue;

/// Past this many unread intervals the next product waits for the device and reads them.
const MOST_UNREAD: usize = 1 << 15;

const TARGET: &str = "regions::stream";

/// Whether a subscriber may want stream times. `event_enabled!` would ask too, but with no event
/// after it, it leaves a layer's filter to swallow the program's next one (tracing's issue 2519).
fn is_wanted() -> bool {
    static CALLSITE: DefaultCallsite = DefaultCallsite::new(&METADATA);
    static METADATA: Metadata = metadata! {
        name: "stream times",
        target: TARGET,
        level: Level::INFO,
        fields: &[],
        callsite: &CALLSITE,
        kind: Kind::EVENT.hint(),
    };
    !CALLSITE.interest().is_never()
}

pub(crate) struct Label {
    pub(crate) region: &'static str,
    pub(crate) role: &'static str,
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
        let Some(label) = label.filter(|_| is_wanted()) else {
            return work();
        };
        let before = self.mark(stream)?;
        work()?;
        let after = self.mark(stream)?;
        self.unread.push(Interval { label, stream: stream.name, before, after });
        Ok(())
    }

    fn mark(&mut self, stream: &Stream) -> Result<Event> {
        let event = match self.spare.pop() {
            Some(event) => event,
            None => Event::timed(stream)?,
        };
        stream.record(&event)?;
        Ok(event)
    }

    pub(super) fn is_full(&self) -> bool {
        self.unread.len() >= MOST_UNREAD
    }

    /// Emits one event for each interval. The device must be idle.
    pub(super) fn report(&mut self, gpu: &Identity, stream: &Stream) -> Result<()> {
        if self.unread.is_empty() {
            return Ok(());
        }
        // Elapsed times are 32-bit floats, so each batch is tied to the host's clock anew.
        let anchor = self.mark(stream)?;
        anchor.synchronize()?;
        let (anchored, device, emulated) = (Instant::now(), gpu.ordinal as u64, gpu.is_emulated());
        for Interval { label, stream, before, after } in self.unread.drain(..) {
            let duration_ns = before.nanoseconds_until(&after)?;
            let age_ns = before.nanoseconds_until(&anchor)? + anchored.elapsed().as_nanos() as u64;
            let Label { region, role } = label;
            event!(target: TARGET, Level::INFO, region, role, device, stream, age_ns, duration_ns, emulated);
            self.spare.extend([before, after]);
        }
        self.spare.push(anchor);
        Ok(())
    }
}
