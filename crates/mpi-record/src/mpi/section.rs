//! Filling in the profile's MPI section, on the saver's thread.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::{Mutex, OnceLock};

use indexmap::IndexSet;
use profile_format::mpi_calls::{CallSite, MpiCalls};
use profile_format::profile::Profile;
use region_recorder::Totals;

use crate::host::lines::{self, Line, Lines};
use crate::host::lock;
use crate::host::stacks::Place;
use crate::mpi::losses;
use crate::mpi::sites::{self, Site};
use crate::mpi::tracking::patterns::Published as Patterns;
use crate::mpi::tracking::traffic::Traffic;
use crate::samples;

/// What the saver may read while the program's threads write it.
pub(crate) struct Published {
    pub(crate) library: &'static str,
    pub(crate) traffic: &'static Traffic,
    pub(crate) patterns: &'static Patterns,
}

static PUBLISHED: OnceLock<Published> = OnceLock::new();
/// By site, as far as they have been looked up.
static LINES: Mutex<Vec<Line>> = Mutex::new(Vec::new());

pub(crate) fn publish(published: Published) {
    PUBLISHED.get_or_init(|| published);
}

pub(crate) fn fill(profile: &mut Profile, totals: &Totals) {
    let Some(published) = PUBLISHED.get() else { return };
    losses::report();
    let mut names = IndexSet::new();
    let mut numbered = |callers: Vec<String>| {
        Vec::from_iter(callers.into_iter().map(|it| names.insert_full(it).0 as u32))
    };

    // The rank may be running. In this order, the traffic and the sites cover all that the exchanges hold.
    let exchanges = published.patterns.repeated(totals.tick_s(), |stack| numbered(named(stack)));
    let (peers, sizes, sites) =
        (published.traffic.peers(), published.traffic.sizes(), sites::all());

    let mut lines = lock(&LINES);
    // A rank that is being killed has no time for debug information.
    if lines::this_rank_reads() && !totals.is_urgent() {
        let new = look_up(&sites[lines.len()..]);
        lines.extend(new);
    }
    let mut sampled_callers = samples::callers_by_site();
    let mut call_sites = Vec::new();
    for (number, site) in sites.iter().enumerate() {
        let callers =
            sampled_callers.remove(&site.number).unwrap_or_else(|| named(&site.first_callers));
        let line = lines.get(number).cloned().unwrap_or_default();
        call_sites.push(CallSite { callers: numbered(callers), ..stored(site, line, totals) });
    }
    let (library, names) =
        (published.library.to_owned(), names.into_iter().map(Into::into).collect());
    profile.mpi = Some(MpiCalls { library, call_sites, peers, sizes, exchanges, names });
}

/// The functions that have a name, up to `main`.
fn named(stack: &[Place]) -> Vec<String> {
    let others = stack.iter().filter(|place| !place.object.is_ours());
    let mut names = Vec::from_iter(others.filter_map(|place| place.function()));
    if let Some(main) = names.iter().rposition(|name| name == "main") {
        names.truncate(main + 1);
    }
    names
}

/// Opens each file once, and only meanwhile.
fn look_up(sites: &[&Site]) -> Vec<Line> {
    let mut opened = BTreeMap::new();
    let mut line_of = |site: &Site| {
        let Place { object, offset } = site.place?;
        opened
            .entry(ptr::from_ref(object))
            .or_insert_with(|| Lines::of(object))
            .as_ref()?
            .at(offset)
    };
    sites.iter().map(|site| line_of(site).unwrap_or_default()).collect()
}

fn stored(site: &Site, line: Line, totals: &Totals) -> CallSite {
    let total = site.recorded_as.map(|site| totals.of(site)).unwrap_or_default();
    CallSite {
        call: site.function.name.into(),
        object: site
            .place
            .map(|it| it.object.path().to_string_lossy().into_owned())
            .unwrap_or_default()
            .into(),
        offset: site.place.map_or(0, |place| place.offset),
        function: line.function.or_else(|| site.place?.function()).map(Into::into),
        file: line.file.map(Into::into),
        line: line.line,
        visits: total.visits,
        time_s: total.inclusive_s,
        open_s: total.open_s,
        sent_bytes: site.sent_bytes.get(),
        received_bytes: site.received_bytes.get(),
        callers: Vec::new(),
    }
}
