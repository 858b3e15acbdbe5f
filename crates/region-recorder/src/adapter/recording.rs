//! An adapter's hold on the recording.

use std::path::Path;
use std::sync::OnceLock;
use std::thread;

use crate::adapter::align;
use crate::adapter::dispatch::ask;
use crate::adapter::guest;
use crate::adapter::lifecycle;
use crate::saving::late;
use crate::shared::error::Error;
use crate::shared::request::{Release, Reply, Request, Scope};
use crate::shared::settings::Settings;
use crate::shared::warnings;

/// Keeps the process's recording going. It ends when its last holder is finished or dropped, and
/// cannot begin again.
#[derive(Debug)]
#[must_use = "the recording ends when this is dropped"]
pub struct Recording {
    adapter: &'static str,
    scope: Scope,
    /// The rank and the number of ranks, once it is open.
    place: OnceLock<(u32, u32)>,
}

impl Recording {
    /// Begins to record in memory, whatever `TRACE` says, or joins the recording that another
    /// adapter has begun. The calling thread is the first location.
    pub fn begin(settings: &Settings) -> Result<Self, Error> {
        let scope = match guest::find_host() {
            None => lifecycle::hold(settings)?,
            Some(_) => match ask(Request::Hold)? {
                Reply::Scope(scope) => scope,
                _ => Scope::default(),
            },
        };
        Ok(Self { adapter: settings.adapter, scope, place: OnceLock::new() })
    }

    /// Claims this rank's files, and from now on saves every few seconds, at a signal and at
    /// `exit`. If another adapter has done so, its choice of rank and folder stands.
    ///
    /// The time that this takes counts as start-up, so call it outside a region of that kind.
    pub fn open(&self, settings: &Settings) -> Result<(), Error> {
        if let Reply::Rank(rank, ranks) = ask(Request::Open(settings.destination.clone()))? {
            self.place.get_or_init(|| (rank, ranks));
        }
        Ok(())
    }

    /// What it keeps.
    pub fn scope(&self) -> Scope {
        self.scope
    }

    /// The launch's folder, once it is open, unless a [`Host`](crate::Host) records.
    pub fn folder(&self) -> Option<&'static Path> {
        late::folder()
    }

    /// Stops recording, and the profile's clock, on all threads.
    pub fn pause(&self) {
        let _ = ask(Request::Pause);
    }

    /// Ends a pause.
    pub fn resume(&self) {
        let _ = ask(Request::Resume);
    }

    /// Measures this rank's clock against rank 0's, if the recording is open, has a timeline and
    /// knows the number of ranks. Every rank calls it. `send(peer, value)` and `receive(peer)`
    /// carry one number between two ranks, in order, and may block.
    pub fn align_clock(&self, send: impl FnMut(u32, u64), receive: impl FnMut(u32) -> u64) {
        if let Some(&place) =
            self.place.get().filter(|(_, ranks)| self.scope.timeline && *ranks > 0)
        {
            let now_ns = || if let Ok(Reply::Now(ns)) = ask(Request::Now) { ns } else { 0 };
            let _ = ask(Request::Offset(align::offset(place, now_ns, send, receive)));
        }
    }

    /// Saves now and marks the recording incomplete for good.
    pub fn abandon(&self, reason: &str) {
        let _ = ask(Request::Abandon(reason.to_owned()));
    }

    /// Lets go. Unlike after a drop, later visits are taken to be left out on purpose.
    pub fn finish(self) -> Result<(), Error> {
        std::mem::forget(self);
        release(Release::Finished)
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        release(Release::Dropped).unwrap_or_else(|error| warnings::print_line(self.adapter, error));
    }
}

fn release(how: Release) -> Result<(), Error> {
    ask(Request::Release(if thread::panicking() { Release::Panicked } else { how })).map(drop)
}
