//! From a function's address to its region. Each is named and judged by the filter once.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use profile_format::profile::{Region, RegionKind};
use region_recorder::Key;

use crate::host::lines::{self, Lines};
use crate::host::loader::Object;
use crate::host::stacks::{self, Place};
use crate::host::{lock, names, recording, regions};

/// Twice as many as the recorder has call sites. Only the pages that are used take memory.
const PLACES: usize = 1 << 19;
const EXCLUDED: u64 = 0;
const STALE: u64 = u64::MAX;

struct Entry {
    function: AtomicUsize,
    /// A key, or one of the two values above.
    key: AtomicU64,
}

static ENTRIES: [Entry; PLACES] =
    [const { Entry { function: AtomicUsize::new(0), key: AtomicU64::new(0) } }; _];
static DEFINED: Mutex<Defined> =
    Mutex::new(Defined { entries: Vec::new(), lines: BTreeMap::new() });

struct Defined {
    entries: Vec<&'static Entry>,
    /// By the object's own address.
    lines: BTreeMap<usize, Option<Lines>>,
}

#[derive(Clone, Copy)]
pub(super) enum Verdict {
    Excluded,
    Kept(Key),
    Unknown,
}

/// The function's entry, or else the free one that it would get, and whether it is its own.
#[inline(always)]
fn entry(function: usize) -> (&'static Entry, bool) {
    let mut place = region_recorder::spread(function as u64, PLACES);
    loop {
        let entry = &ENTRIES[place % PLACES];
        match entry.function.load(Acquire) {
            found if found == function => return (entry, true),
            0 => return (entry, false),
            _ => place += 1,
        }
    }
}

#[inline(always)]
pub(super) fn verdict(function: usize) -> Verdict {
    let (entry, true) = entry(function) else { return Verdict::Unknown };
    match entry.key.load(Relaxed) {
        STALE => Verdict::Unknown,
        key => NonZeroU64::new(key).map_or(Verdict::Excluded, |key| Verdict::Kept(Key(key))),
    }
}

pub(super) fn define(function: usize) -> Verdict {
    if recording::is_forked() {
        return Verdict::Excluded;
    }
    let is_recording = recording::begin();
    recording::keep_until_exit();
    stacks::refresh();
    let place = Place::of(function as u64);

    let mut defined = lock(&DEFINED);
    let known = verdict(function);
    // Probing needs free places to end at.
    if !matches!(known, Verdict::Unknown) || defined.entries.len() >= PLACES / 4 * 3 {
        return known;
    }
    let key =
        match if is_recording { regions::define(defined.region(function, place)) } else { None } {
            Some(site) if site.is_kept() => Key::new(site, None).0.get(),
            _ => EXCLUDED,
        };
    let (entry, is_its_own) = entry(function);
    entry.key.store(key, Relaxed);
    if !is_its_own {
        entry.function.store(function, Release);
        defined.entries.push(entry);
    }
    verdict(function)
}

impl Defined {
    fn region(&mut self, function: usize, place: Option<Place>) -> Region {
        let unnamed = |name: String| Region {
            name: name.into(),
            kind: Some(RegionKind::Function),
            ..Region::default()
        };
        let Some(Place { object, offset }) = place else {
            return unnamed(format!("{function:#x}"));
        };
        let mut region = match object.symbols().at(offset) {
            Some(symbol) => {
                let name = names::as_in_score_p(symbol);
                Region { mangled: (name != symbol).then(|| symbol.into()), ..unnamed(name) }
            }
            None => unnamed(format!("{}+{offset:#x}", object.file_name())),
        };
        if needs_files() {
            let lines =
                self.lines.entry(ptr::from_ref(object).addr()).or_insert_with(|| Lines::of(object));
            if let Some((file, line)) = lines.as_ref().and_then(|lines| lines.location(offset)) {
                (region.file, region.line) = (Some(file.into()), line);
            }
        }
        region
    }
}

/// Under a filter with rules for files, every rank has to know them.
fn needs_files() -> bool {
    let filter = recording::settings().and_then(|settings| settings.filter());
    lines::this_rank_reads()
        || filter.is_some_and(|filter| filter.rules().iter().any(|rule| rule.is_for_files()))
}

/// After a library was closed.
pub(crate) fn forget_addresses() {
    let entries = lock(&DEFINED).entries.clone();
    if entries.is_empty() {
        return;
    }
    let loaded = Object::all();
    for entry in entries {
        if !loaded.iter().any(|object| object.mapping.contains(entry.function.load(Relaxed))) {
            entry.key.store(STALE, Relaxed);
        }
    }
}
