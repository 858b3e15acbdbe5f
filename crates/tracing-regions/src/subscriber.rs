//! The recorder as a program's only subscriber. A span's id is its [`Key`], so nothing is looked up.

use std::sync::atomic::Ordering::Relaxed;

use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::{Interest, Subscriber};
use tracing::{Event, Metadata};
use tracing_core::span::Current;

use crate::Error;
use crate::recorder::Recorder;
use crate::spans::Key;

pub(crate) fn install(recorder: &'static Recorder) -> Result<(), Error> {
    tracing::subscriber::set_global_default(Regions(recorder)).or(Err(Error::SecondSubscriber))
}

struct Regions(&'static Recorder);

#[inline(always)]
fn key(id: &Id) -> Key {
    Key(id.into_non_zero_u64())
}

impl Regions {
    #[inline(never)]
    fn uncommon_span(&self, span: &Attributes<'_>) -> Id {
        Id::from_non_zero_u64(self.uncommon_key(span).unwrap_or(Key::IGNORED).0)
    }

    fn uncommon_key(&self, span: &Attributes<'_>) -> Option<Key> {
        let site = self.0.catalog.find(span.metadata()).ok().or_else(|| {
            let site = self.0.define(span)?;
            if !site.1.matters() {
                tracing::callsite::rebuild_interest_cache();
            }
            Some(site)
        })?;
        let (key, values) = self.0.read_span(site, span)?;
        let Some(values) = values else { return Some(key) };
        self.0.slots.store(key, values).or_else(|| {
            self.0.lost_values.fetch_add(1, Relaxed);
            Some(key)
        })
    }
}

impl Subscriber for Regions {
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        // A site with a role is judged by its first span: the report tells of excluded roles too.
        if metadata.is_span() && metadata.fields().field("role").is_none() {
            self.0.catalog.define(metadata, None);
        }
        if self.enabled(metadata) { Interest::always() } else { Interest::never() }
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        if metadata.is_span() {
            self.0.catalog.find(metadata).map_or(true, |(_, site)| site.matters())
        } else {
            self.0.wants_event(metadata)
        }
    }

    /// This is the first thing that `tracing` checks, and `OFF` is what it holds with no subscriber.
    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(if self.0.paused.load(Relaxed) { LevelFilter::OFF } else { LevelFilter::TRACE })
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        match self.0.catalog.plain_key(span.metadata()) {
            Some(key) => Id::from_non_zero_u64(key.0),
            None => self.uncommon_span(span),
        }
    }

    fn record(&self, span: &Id, values: &Record<'_>) {
        self.0.record(key(span), values);
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, event: &Event<'_>) {
        self.0.event(event);
    }

    fn enter(&self, span: &Id) {
        self.0.enter(key(span));
    }

    fn exit(&self, span: &Id) {
        self.0.leave(key(span));
    }

    fn clone_span(&self, span: &Id) -> Id {
        key(span).slot().inspect(|&slot| self.0.slots.add_clone(slot));
        span.clone()
    }

    fn try_close(&self, span: Id) -> bool {
        key(&span).slot().inspect(|&slot| self.0.slots.drop_clone(slot));
        false
    }

    fn current_span(&self) -> Current {
        let key = self.0.with_cursor(|cursor| cursor.current_span()).flatten();
        let current = key.and_then(|key| {
            Some(Current::new(
                Id::from_non_zero_u64(key.0),
                self.0.catalog.site(key.site())?.metadata,
            ))
        });
        current.unwrap_or_else(Current::none)
    }
}
