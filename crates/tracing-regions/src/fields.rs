//! The fields through which a program speaks to the recorder.

use std::fmt::Debug;

use profile_format::profile::Role;
use tracing::field::{Field, Visit};

/// The numbers of a span or an event. Its texts go to `on_text` with their field's name, because
/// they are only lent.
struct Fields<F> {
    numbers: Numbers,
    on_text: F,
}

/// What a span or a message moves. Two plain words, which stay in registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Values {
    /// Both are all ones where they are absent.
    pub(crate) peer: u64,
    pub(crate) bytes: u64,
}

impl Default for Values {
    fn default() -> Self {
        Self { peer: u64::MAX, bytes: u64::MAX }
    }
}

impl Values {
    pub(crate) fn peer(self) -> Option<u32> {
        self.peer.try_into().ok()
    }

    pub(crate) fn bytes(self) -> Option<u64> {
        (self.bytes != u64::MAX).then_some(self.bytes)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Numbers {
    pub(crate) values: Values,
    pub(crate) device: u32,
    pub(crate) age_ns: u64,
    pub(crate) duration_ns: u64,
}

/// Lets `record` show its fields.
#[inline]
pub(crate) fn read(
    record: impl FnOnce(&mut dyn Visit),
    on_text: impl FnMut(&str, &str),
) -> Numbers {
    let mut fields = Fields { numbers: Numbers::default(), on_text };
    record(&mut fields);
    fields.numbers
}

impl<F: FnMut(&str, &str)> Visit for Fields<F> {
    fn record_u64(&mut self, field: &Field, value: u64) {
        match field.name() {
            "bytes" => self.numbers.values.bytes = value,
            "peer" => self.numbers.values.peer = value,
            "device" => self.numbers.device = value as u32,
            "age_ns" => self.numbers.age_ns = value,
            "duration_ns" => self.numbers.duration_ns = value,
            _ => self.record_debug(field, &value),
        }
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        if let Ok(value) = value.try_into() {
            self.record_u64(field, value);
        }
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        (self.on_text)(field.name(), value);
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        if matches!(field.name(), "phase" | "role" | "region" | "stream") {
            self.record_str(field, &format!("{value:?}"));
        }
    }
}

pub(crate) const ROLES: [(&str, Role); 7] = [
    ("compute", Role::Compute),
    ("communication", Role::Communication),
    ("pack", Role::Pack),
    ("start", Role::Start),
    ("wait", Role::Wait),
    ("copy", Role::Copy),
    ("device_wait", Role::DeviceWait),
];

pub(crate) fn role(name: &str) -> Option<Role> {
    ROLES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, role)| role)
}
