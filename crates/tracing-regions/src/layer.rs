//! The recorder as one layer among others.

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;

use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use crate::recorder::Recorder;
use crate::spans::Key;

/// Records the spans that its subscriber sees. Made by [`layer`](crate::layer).
///
/// It never disables a span or an event, so neither `TRACE_FILTER` nor a pause changes what other
/// layers see. Give those layers filters of their own (`Layer::with_filter`): a filter on the whole
/// subscriber hides spans from this layer too.
pub struct RegionLayer(&'static Recorder);

impl RegionLayer {
    pub(crate) fn new(recorder: &'static Recorder) -> Self {
        Self(recorder)
    }

    /// A span without a slot is excluded, or found the slots full and is known by its call site.
    #[inline(always)]
    fn key<S>(&self, id: &Id, context: &Context<'_, S>) -> Option<Key>
    where
        S: Subscriber + for<'a> LookupSpan<'a>,
    {
        self.0.slots.key_under(id.into_u64()).or_else(|| {
            let (number, site) = self.0.catalog.find(context.metadata(id)?).ok()?;
            site.region.map(|_| Key::new(number, None))
        })
    }

    #[inline(never)]
    fn uncommon_span(&self, span: &Attributes<'_>, id: &Id) {
        let site = self.0.catalog.find(span.metadata()).ok().or_else(|| self.0.define(span));
        if let Some((key, values)) = site.and_then(|site| self.0.read_span(site, span))
            && self.0.slots.store_under(id.into_u64(), key, values).is_none()
            && (values.is_some() || key.phase().is_some())
        {
            self.0.lost_values.fetch_add(1, Relaxed);
        }
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for RegionLayer {
    fn on_new_span(&self, span: &Attributes<'_>, id: &Id, _: Context<'_, S>) {
        match self.0.catalog.plain_key(span.metadata()) {
            Some(key) => drop(self.0.slots.store_under(id.into_u64(), key, None)),
            None => self.uncommon_span(span, id),
        }
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        self.key(id, &context).inspect(|&key| self.0.record(key, values));
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        self.0.event(event);
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        if let Some(key) = self.key(id, &context) {
            self.0.enter(key);
        }
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        if let Some(key) = self.key(id, &context) {
            self.0.leave(key);
        }
    }

    fn on_close(&self, id: Id, _: Context<'_, S>) {
        self.0.slots.free_under(id.into_u64());
    }
}

impl fmt::Debug for RegionLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RegionLayer").finish_non_exhaustive()
    }
}
