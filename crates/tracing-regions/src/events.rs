//! The events that tell of messages and of work on streams.

use region_recorder::{At, Direction, Scope, StreamWork};
use tracing::{Event, Metadata};

use crate::fields::{self, Numbers};

const SEND: &str = "regions::send";
const RECEIVE: &str = "regions::receive";
const STREAM: &str = "regions::stream";

/// Whether events from this call site are recorded.
pub(crate) fn are_kept(scope: Scope, metadata: &Metadata<'_>) -> bool {
    match metadata.target() {
        SEND | RECEIVE => scope.timeline,
        STREAM => scope.streams,
        _ => false,
    }
}

pub(crate) fn record(scope: Scope, event: &Event<'_>) {
    match event.metadata().target() {
        _ if !are_kept(scope, event.metadata()) => {}
        SEND => message(Direction::Out, event),
        RECEIVE => message(Direction::In, event),
        _ => stream_work(event),
    }
}

fn message(direction: Direction, event: &Event<'_>) {
    let on_text = |field: &str, value: &str| {
        if matches!(field, "bytes" | "peer") {
            fields::warn_of_value(event.metadata().target().to_owned(), field, value);
        }
    };
    let values = fields::read(|visitor| event.record(visitor), on_text).values;
    if let Some(peer) = values.peer() {
        region_recorder::message(direction, peer, values.bytes().unwrap_or(0), None, At::Now);
    }
}

fn stream_work(event: &Event<'_>) {
    let (mut region, mut role, mut stream) = (None, None, None);
    let on_text = |field: &str, text: &str| match (field, fields::role(text)) {
        ("region", _) => region = Some(text.to_owned()),
        ("stream", _) => stream = Some(text.to_owned()),
        ("role", Some((known, _))) => role = known,
        ("role" | "bytes" | "device" | "age_ns" | "duration_ns", _) => {
            fields::warn_of_value(STREAM.to_owned(), field, text);
        }
        _ => {}
    };
    let Numbers { values, device, age_ns, duration_ns, emulated } =
        fields::read(|visitor| event.record(visitor), on_text);
    let Some(region) = region else { return };
    let (stream, bytes) = (stream.unwrap_or_else(|| "default".into()), values.bytes().unwrap_or(0));
    region_recorder::stream_work(StreamWork {
        region,
        launched_by: None,
        role,
        device,
        stream,
        age_ns,
        duration_ns,
        bytes,
        emulated,
    });
}
