//! Filling in the profile's MPI section, on the saver's thread.

use std::sync::{Mutex, OnceLock, PoisonError};

use profile_format::details::Details;
use profile_format::mpi_calls::{CallSite, MpiCalls};
use region_recorder::Totals;

use crate::host::symbols::{self, Source};
use crate::mpi::losses;
use crate::mpi::sites::{self, Site};
use crate::mpi::tracking::exchanges::Repeated;
use crate::mpi::tracking::traffic::Traffic;

/// What the saver may read while the program's threads write it.
pub(crate) struct Published {
    pub(crate) library: &'static str,
    pub(crate) traffic: &'static Traffic,
    pub(crate) repeated: &'static Repeated,
}

static PUBLISHED: OnceLock<Published> = OnceLock::new();
/// By site, as far as they have been resolved.
static SOURCES: Mutex<Vec<Source>> = Mutex::new(Vec::new());

pub(crate) fn publish(published: Published) {
    if PUBLISHED.set(published).is_ok() {
        region_recorder::add_section(fill);
    }
}

fn fill(details: &mut Details, totals: &Totals) {
    let Some(published) = PUBLISHED.get() else { return };
    losses::report();
    let mut calls = MpiCalls::default();
    calls.library = published.library.to_owned();
    calls.peers = published.traffic.peers();
    calls.sizes = published.traffic.sizes();
    // The sites are read last, so that they include all that the exchanges name.
    calls.exchanges = published.repeated.exchanges(totals.tick_s());
    let sites = sites::all();
    let mut sources = SOURCES.lock().unwrap_or_else(PoisonError::into_inner);
    let new = resolve(&sites[sources.len()..]);
    sources.extend(new);
    calls.call_sites =
        sites.iter().zip(&*sources).map(|(site, source)| stored(site, source, totals)).collect();
    details.mpi = Some(calls);
}

/// Opens each file once.
fn resolve(sites: &[&Site]) -> Vec<Source> {
    let mut sources = vec![Source::default(); sites.len()];
    let mut places = Vec::from_iter(0..sites.len());
    places.sort_by_key(|&place| &sites[place].object);
    for places in places.chunk_by(|&a, &b| sites[a].object == sites[b].object) {
        let offsets = Vec::from_iter(places.iter().map(|&place| sites[place].offset));
        for (&place, source) in
            places.iter().zip(symbols::resolve(&sites[places[0]].object, &offsets))
        {
            sources[place] = source;
        }
    }
    sources
}

fn stored(site: &Site, source: &Source, totals: &Totals) -> CallSite {
    let total = site.recorded_as.map(|site| totals.of(site)).unwrap_or_default();
    let mut stored = CallSite::default();
    stored.call = site.function.name.to_owned();
    (stored.object, stored.offset) = (site.object.to_string_lossy().into_owned(), site.offset);
    Source { function: stored.function, file: stored.file, line: stored.line } = source.clone();
    (stored.visits, stored.time_s) = (total.visits, total.inclusive_s);
    (stored.sent_bytes, stored.received_bytes) = (site.sent_bytes.get(), site.received_bytes.get());
    stored
}
