//! A span's life as the recorder's visits, for the subscriber and the layer alike.

use profile_format::profile::Role;
use profile_format::warning::Cause;
use region_recorder::Key;
use tracing::span::{Attributes, Record};

use crate::call_sites::{self, CallSite, Fault};
use crate::fields;
use crate::slots::{self, NewSpan, Slot};

/// Defines a call site by its first span, since only a span shows the role.
#[cold]
pub(crate) fn define(span: &Attributes<'_>) -> &'static CallSite {
    let mut role = None;
    let on_text = |field: &str, text: &str| {
        if field == "role" {
            role = Some(text.to_owned());
        }
    };
    fields::read(|visitor| span.record(visitor), on_text);
    call_sites::define(span.metadata(), role.as_deref())
}

/// Reads a new span of a call site that [`matters`](CallSite::matters).
#[inline(always)]
pub(crate) fn read(call_site: &CallSite, span: &Attributes<'_>) -> NewSpan {
    let Some(site) = call_site.site else { return NewSpan::plain(Key::UNDEFINED) };
    let is_examined = call_site.is_examining();
    if !is_examined && !call_site.has_phase && !call_site.has_values {
        return NewSpan::plain(Key::new(site, None));
    }
    let mut phase = None;
    let on_text = |field: &str, value: &str| match field {
        "phase" => phase = region_recorder::phase(value),
        "role" if is_examined && fields::role(value).unwrap_or_default() != call_site.meaning => {
            call_site.warn(Fault::ChangingRole);
        }
        "bytes" | "peer" if site.is_kept() => call_site.warn(Fault::Value { field, value }),
        _ => {}
    };
    let values = fields::read(|visitor| span.record(visitor), on_text).values;
    NewSpan {
        key: Key::new(site, phase),
        values: call_site.has_values.then_some(values),
        // What a computing future awaits counts as the program's own work either way.
        is_watched: is_examined && call_site.meaning.0 != Some(Role::Compute),
    }
}

#[cold]
pub(crate) fn lose_fields() {
    region_recorder::warn(Cause::LiveSpans { limit: slots::COUNT as u32 }, 1);
}

pub(crate) fn record(key: Key, record: &Record<'_>) {
    let on_text = |field: &str, value: &str| {
        let fault = match field {
            "bytes" | "peer" => Fault::Value { field, value },
            "phase" | "role" => Fault::LateField(field),
            _ => return,
        };
        call_sites::of_key(key).inspect(|call_site| call_site.warn(fault));
    };
    let values = fields::read(|visitor| record.record(visitor), on_text).values;
    slots::with_values(key).inspect(|slot| slot.update(values));
}

#[inline(always)]
pub(crate) fn enter(key: Key) {
    if slots::polling(key).is_some() {
        return enter_watched(key);
    }
    region_recorder::enter(key);
}

#[inline(never)]
fn enter_watched(key: Key) {
    slots::polling(key).inspect(|polling| polling.enter());
    region_recorder::enter(key);
}

#[inline(always)]
pub(crate) fn leave(key: Key) {
    if key.token() != 0 {
        return leave_with_slot(key);
    }
    region_recorder::leave(key);
}

#[inline(never)]
fn leave_with_slot(key: Key) {
    match slots::with_values(key) {
        Some(slot) => region_recorder::leave_with(key, slot.take().attachment()),
        None => region_recorder::leave(key),
    };
    slots::polling(key).inspect(|polling| polling.leave());
}

#[inline(always)]
pub(crate) fn close(key: Key, slot: &Slot) {
    if slots::polling(key).is_some() {
        judge_polling(key);
    }
    slot.free();
}

#[cold]
fn judge_polling(key: Key) {
    if slots::polling(key).is_some_and(|polling| polling.was_awaited()) {
        call_sites::of_key(key).inspect(|call_site| call_site.warn(Fault::Awaited));
    }
}
