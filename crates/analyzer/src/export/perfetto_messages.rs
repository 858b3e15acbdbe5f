//! The few messages of Perfetto's trace format that we write. The numbers are those of `perfetto_trace.proto`.

use prost::Message;

/// A file is the bytes of any number of these.
#[derive(Message)]
pub(super) struct Trace {
    #[prost(message, optional, tag = "1")]
    pub(super) packet: Option<Packet>,
}

#[derive(Message)]
pub(super) struct Packet {
    #[prost(uint64, optional, tag = "8")]
    pub(super) timestamp: Option<u64>,
    #[prost(uint32, tag = "10")]
    pub(super) sequence_id: u32,
    #[prost(message, optional, tag = "11")]
    pub(super) event: Option<Event>,
    #[prost(message, optional, tag = "12")]
    pub(super) interned: Option<Interned>,
    #[prost(uint32, tag = "13")]
    pub(super) sequence_flags: u32,
    #[prost(message, optional, tag = "60")]
    pub(super) track: Option<Track>,
}

pub(super) const CLEARS_STATE: u32 = 1;
pub(super) const NEEDS_STATE: u32 = 2;

#[derive(Message)]
pub(super) struct Interned {
    #[prost(message, repeated, tag = "2")]
    pub(super) event_names: Vec<EventName>,
}

#[derive(Message)]
pub(super) struct EventName {
    #[prost(uint64, tag = "1")]
    pub(super) id: u64,
    #[prost(string, tag = "2")]
    pub(super) name: String,
}

#[derive(Message)]
pub(super) struct Track {
    #[prost(uint64, tag = "1")]
    pub(super) uuid: u64,
    #[prost(string, tag = "2")]
    pub(super) name: String,
    #[prost(message, optional, tag = "3")]
    pub(super) process: Option<Process>,
    #[prost(uint64, tag = "5")]
    pub(super) parent_uuid: u64,
    #[prost(uint32, tag = "15")]
    pub(super) sibling_merge_behavior: u32,
}

pub(super) const NEVER_MERGE: u32 = 2;

#[derive(Message)]
pub(super) struct Process {
    #[prost(uint32, tag = "1")]
    pub(super) pid: u32,
    #[prost(string, tag = "6")]
    pub(super) name: String,
}

#[derive(Message)]
pub(super) struct Event {
    #[prost(message, repeated, tag = "4")]
    pub(super) annotations: Vec<Annotation>,
    #[prost(uint32, tag = "9")]
    pub(super) kind: u32,
    #[prost(uint64, tag = "10")]
    pub(super) name_id: u64,
    #[prost(uint64, tag = "11")]
    pub(super) track_uuid: u64,
    #[prost(string, tag = "23")]
    pub(super) name: String,
    #[prost(fixed64, optional, tag = "47")]
    pub(super) flow_id: Option<u64>,
}

pub(super) const BEGIN: u32 = 1;
pub(super) const END: u32 = 2;
pub(super) const INSTANT: u32 = 3;

#[derive(Message)]
pub(super) struct Annotation {
    #[prost(uint64, optional, tag = "3")]
    pub(super) number: Option<u64>,
    #[prost(int64, optional, tag = "4")]
    pub(super) signed: Option<i64>,
    #[prost(string, optional, tag = "6")]
    pub(super) text: Option<String>,
    #[prost(string, tag = "10")]
    pub(super) name: String,
}
