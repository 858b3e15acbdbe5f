//! The recorder as a program's only subscriber. A span's id is its [`Key`], so nothing is looked up.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use region_recorder::{Error, Key, Scope};
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::{Interest, Subscriber};
use tracing::{Event, Metadata};
use tracing_core::span::Current;

use crate::{call_sites, events, slots, spans};

static IS_DISABLED: AtomicBool = AtomicBool::new(false);

pub(crate) fn install(scope: Scope) -> Result<(), Error> {
    tracing::subscriber::set_global_default(Regions(scope)).or(Err(Error::SecondSubscriber))
}

/// While they are disabled, spans cost what they cost with no subscriber.
pub(crate) fn disable_spans(are_disabled: bool) {
    if IS_DISABLED.swap(are_disabled, Relaxed) != are_disabled {
        tracing::callsite::rebuild_interest_cache();
    }
}

struct Regions(Scope);

#[inline(always)]
fn key(id: &Id) -> Key {
    Key(id.into_non_zero_u64())
}

#[inline(never)]
fn uncommon_span(span: &Attributes<'_>) -> Id {
    let call_site = call_sites::find(span.metadata()).unwrap_or_else(|| {
        let call_site = spans::define(span);
        if !call_site.matters() {
            tracing::callsite::rebuild_interest_cache();
        }
        call_site
    });
    let new = spans::read(call_site, span);
    let key = new.store().unwrap_or_else(|| {
        new.values.inspect(|_| spans::lose_fields());
        new.key
    });
    Id::from_non_zero_u64(key.0)
}

impl Subscriber for Regions {
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        // A site with a role is judged by its first span: the report tells of excluded roles too.
        if metadata.is_span() && metadata.fields().field("role").is_none() {
            call_sites::define(metadata, None);
        }
        if self.enabled(metadata) { Interest::always() } else { Interest::never() }
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        if metadata.is_span() {
            call_sites::find(metadata).is_none_or(|call_site| call_site.matters())
        } else {
            events::are_kept(self.0, metadata)
        }
    }

    /// This is the first thing that `tracing` checks, and `OFF` is what it holds with no subscriber.
    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(if IS_DISABLED.load(Relaxed) { LevelFilter::OFF } else { LevelFilter::TRACE })
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        match call_sites::plain_key(span.metadata()) {
            Some(key) => Id::from_non_zero_u64(key.0),
            None => uncommon_span(span),
        }
    }

    fn record(&self, span: &Id, values: &Record<'_>) {
        spans::record(key(span), values);
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, event: &Event<'_>) {
        events::record(self.0, event);
    }

    fn enter(&self, span: &Id) {
        spans::enter(key(span));
    }

    fn exit(&self, span: &Id) {
        spans::leave(key(span));
    }

    fn clone_span(&self, span: &Id) -> Id {
        slots::of(key(span)).inspect(|slot| slot.add_clone());
        span.clone()
    }

    fn try_close(&self, span: Id) -> bool {
        if let Some(slot) = slots::of(key(&span)).filter(|slot| slot.drop_clone()) {
            spans::close(key(&span), slot);
        }
        false
    }

    fn current_span(&self) -> Current {
        // Another adapter's visit may be the innermost, and is no span.
        let current = region_recorder::innermost().and_then(|key| {
            Some(Current::new(Id::from_non_zero_u64(key.0), call_sites::of_key(key)?.metadata))
        });
        current.unwrap_or_else(Current::none)
    }
}
