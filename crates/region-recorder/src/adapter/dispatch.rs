//! What an adapter asks off the hot path, taken to the recorder or to its host.

use profile_format::profile::Region;
use profile_format::timeline::Note;
use profile_format::warning::{Cause, Warning};

use crate::adapter::guest;
use crate::adapter::lifecycle;
use crate::hot::table::{self, Table};
use crate::shared::error::Error;
use crate::shared::recorder::RECORDER;
use crate::shared::request::{Reply, Request, StreamWork};
use crate::shared::settings::Settings;
use crate::shared::streams;
use crate::shared::sync::lock;
use crate::signal_safe::key::{Phase, Site};
use crate::signal_safe::state::{self, State};

/// Numbers a new call site and has the filter judge it. Call sites with one name and one role share
/// a region, and no filter excludes start-up or shut-down.
///
/// It gives nothing outside a recording or
/// past the limit on call sites: enter [`Key::UNDEFINED`](crate::Key::UNDEFINED) then, so that the
/// loss is counted.
pub fn define(region: Region) -> Option<Site> {
    match ask(Request::Define(region)) {
        Ok(Reply::Site(site)) => Some(site),
        _ => None,
    }
}

/// The phase of this name, which takes no lock once it is known. It gives nothing, and counts the
/// loss, where there are too many.
pub fn phase(name: &str) -> Option<Phase> {
    static KNOWN: Table<(Box<str>, Phase)> = Table::new();
    let hash = table::hash(name.as_bytes());
    if let Some((_, phase)) = KNOWN.get(hash).filter(|(known, _)| **known == *name) {
        return Some(*phase);
    }
    let Ok(Reply::Phase(phase)) = ask(Request::Phase(name.to_owned())) else { return None };
    KNOWN.get_or_insert_with(hash, || (name.into(), phase));
    Some(phase)
}

/// Records work that has finished on a stream, in this thread's phase. It takes a lock.
pub fn stream_work(work: StreamWork) {
    let _ = ask(Request::StreamWork(work));
}

/// Adds `count` to a warning, which is stored in the profile and printed when the recording ends.
/// It takes a lock.
pub fn warn(cause: Cause, count: u64) {
    let _ = ask(Request::Warn(Warning { cause, count }));
}

pub(crate) fn ask(request: Request) -> Result<Reply, Error> {
    match (guest::host(), request) {
        (Some(host), request) => host.forward(&request),
        (None, Request::Hold) => {
            lifecycle::hold(&Settings::from_env("haloscope")?).map(Reply::Scope)
        }
        (None, request) => serve(request),
    }
}

fn serve(request: Request) -> Result<Reply, Error> {
    let Some(recorder) = RECORDER.get().filter(|_| state::is_running()) else {
        return Ok(Reply::None);
    };
    let lose = |cause| recorder.warnings.add(cause, 1);
    match request {
        Request::Hold => {}
        Request::Open(destination) => {
            return lifecycle::open(recorder, &destination)
                .map(|(rank, ranks)| Reply::Rank(rank, ranks));
        }
        Request::Release(how) => lifecycle::release(recorder, how)?,
        Request::Abandon(reason) => lifecycle::abandon(recorder, reason),
        Request::Pause => state::pause(recorder.clock),
        Request::Resume => {
            state::resume(recorder.clock);
            recorder.flush.wake_if_overdue();
        }
        Request::Now => return Ok(Reply::Now(recorder.clock.ns())),
        Request::Offset(offset) => {
            lock(&recorder.notes).push(Note::Offset(offset));
            recorder.flush.wake();
        }
        Request::Define(region) => {
            return Ok(recorder.definitions.define(region).map_or(Reply::None, Reply::Site));
        }
        Request::Phase(name) => match recorder.definitions.phase(name, &recorder.budget) {
            Ok(phase) => return Ok(Reply::Phase(phase)),
            Err(cause) => lose(cause),
        },
        Request::StreamWork(work) if recorder.scope.streams && state::get() == State::Recording => {
            streams::record(recorder, &work).unwrap_or_else(lose);
        }
        Request::StreamWork(_) => {}
        Request::Warn(Warning { cause, count }) => recorder.warnings.add(cause, count),
    }
    Ok(Reply::None)
}
