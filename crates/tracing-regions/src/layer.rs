//! The recorder as one layer among others.

use std::fmt;

use region_recorder::{Key, Scope};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use crate::slots::{self, NewSpan};
use crate::{call_sites, events, spans};

/// Records the spans that its subscriber sees. Made by [`layer`](crate::layer).
///
/// It never disables a span or an event, so neither `TRACE_FILTER` nor a pause changes what other
/// layers see. Give those layers filters of their own (`Layer::with_filter`): a filter on the whole
/// subscriber hides spans from this layer too.
pub struct RegionLayer(pub(crate) Scope);

#[inline(always)]
fn key<S>(id: &Id, context: &Context<'_, S>) -> Option<Key>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    // A span without a slot is excluded, or found the slots full and is known by its call site.
    slots::under(id.into_u64()).map(|(key, _)| key).or_else(|| {
        let site = call_sites::find(context.metadata(id)?)?.site;
        site.map_or(Some(Key::UNDEFINED), |site| site.is_kept().then(|| Key::new(site, None)))
    })
}

#[inline(never)]
fn uncommon_span(span: &Attributes<'_>, id: &Id) {
    let call_site = call_sites::find(span.metadata()).unwrap_or_else(|| spans::define(span));
    if call_site.matters() {
        let new = spans::read(call_site, span);
        if new.store_under(id.into_u64()).is_none()
            && (new.values.is_some() || new.key.phase().is_some())
        {
            spans::lose_fields();
        }
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for RegionLayer {
    fn on_new_span(&self, span: &Attributes<'_>, id: &Id, _: Context<'_, S>) {
        match call_sites::plain_key(span.metadata()) {
            Some(key) => drop(NewSpan::plain(key).store_under(id.into_u64())),
            None => uncommon_span(span, id),
        }
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        key(id, &context).inspect(|&key| spans::record(key, values));
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        events::record(self.0, event);
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        if let Some(key) = key(id, &context) {
            spans::enter(key);
        }
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        if let Some(key) = key(id, &context) {
            spans::leave(key);
        }
    }

    fn on_close(&self, id: Id, _: Context<'_, S>) {
        if let Some((key, slot)) = slots::under(id.into_u64()) {
            spans::close(key, slot);
        }
    }
}

impl fmt::Debug for RegionLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RegionLayer").finish_non_exhaustive()
    }
}
