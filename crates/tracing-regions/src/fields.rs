//! The fields through which a program speaks to the recorder.

use std::fmt::{self, Debug, Write};

use profile_format::profile::RegionKind;
use profile_format::profile::Role;
use profile_format::warning::Cause;
use region_recorder::Attachment;
use tracing::field::{Field, Visit};

/// The numbers of a span or an event. Its texts go to `on_text` with their field's name, because
/// they are only lent. So does a `bytes` or a `peer` that is no number.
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

    pub(crate) fn attachment(self) -> Attachment {
        Attachment { peer: self.peer(), bytes: self.bytes().unwrap_or(0) }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Numbers {
    pub(crate) values: Values,
    pub(crate) device: u32,
    pub(crate) age_ns: u64,
    pub(crate) duration_ns: u64,
    pub(crate) emulated: bool,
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

fn is_number(field: &str) -> bool {
    matches!(field, "bytes" | "peer" | "device" | "age_ns" | "duration_ns")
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
        match value.try_into() {
            Ok(value) => self.record_u64(field, value),
            Err(_) => self.record_debug(field, &value),
        }
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        match field.name() {
            "emulated" => self.numbers.emulated = value,
            _ => self.record_debug(field, &value),
        }
    }

    fn record_str(&mut self, field: &Field, text: &str) {
        if !is_number(field.name()) {
            return (self.on_text)(field.name(), text);
        }
        match (text.parse(), text.parse::<f64>()) {
            (Ok(whole), _) => self.record_u64(field, whole),
            (_, Ok(real @ 0.0..1e19)) => self.record_u64(field, real.round() as u64),
            // As `MPI_PROC_NULL` and `MPI_ANY_SOURCE` are, a negative peer is none.
            (_, Ok(..0.0)) if field.name() == "peer" => {}
            _ => (self.on_text)(field.name(), text),
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        match field.name() {
            "phase" | "region" | "stream" => self.record_str(field, &format!("{value:?}")),
            name if name == "role" || is_number(name) => {
                let mut text = ShortText { bytes: [0; SHORT_BYTES], length: 0 };
                let _ = write!(text, "{value:?}");
                self.record_str(field, text.as_str().trim_matches('"'));
            }
            _ => {}
        }
    }
}

const SHORT_BYTES: usize = 40;

/// The beginning of a value's text, since a field called `bytes` may hold a whole buffer.
struct ShortText {
    bytes: [u8; SHORT_BYTES],
    length: usize,
}

impl ShortText {
    fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.length]).unwrap_or_default()
    }
}

impl Write for ShortText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fits = text.floor_char_boundary(SHORT_BYTES - self.length);
        self.bytes[self.length..][..fits].copy_from_slice(&text.as_bytes()[..fits]);
        self.length += fits;
        if fits == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

/// What a `role` says of a region.
pub(crate) type Meaning = (Option<Role>, Option<RegionKind>);

const ROLES: [(&str, Meaning); 9] = [
    ("compute", (Some(Role::Compute), None)),
    ("communication", (Some(Role::Communication), None)),
    ("pack", (Some(Role::Pack), None)),
    ("start", (Some(Role::Start), None)),
    ("wait", (Some(Role::Wait), None)),
    ("copy", (Some(Role::Copy), None)),
    ("device_wait", (Some(Role::DeviceWait), None)),
    ("startup", (None, Some(RegionKind::Startup))),
    ("shutdown", (None, Some(RegionKind::Shutdown))),
];

pub(crate) fn role(name: &str) -> Option<Meaning> {
    ROLES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, meaning)| meaning)
}

/// Warns that a role or a number of `region` could not be read.
#[cold]
pub(crate) fn warn_of_value(region: String, field: &str, value: &str) {
    let expected = match field {
        "role" => format!("one of {}", ROLES.map(|(name, _)| name).join(", ")),
        _ => "a number from 0 up".to_owned(),
    };
    let value = value[..value.floor_char_boundary(SHORT_BYTES)].to_owned();
    region_recorder::warn(Cause::Field { region, field: field.to_owned(), value, expected }, 1);
}
