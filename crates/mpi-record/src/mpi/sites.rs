//! The places from which the program calls MPI.

use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use profile_format::profile::Region;
use region_recorder::{Counter, Key, Table, spread};

use crate::host::loader::{self, Object};
use crate::host::lock;
use crate::host::stacks::{self, Place};
use crate::mpi::function::Function;
use crate::mpi::losses::Loss;

/// What a site takes here, in the tables, and with its callers and names.
const SITE_BYTES: usize = 2048;
const CACHE_PLACES: usize = 4096;

/// The first site to have come to each place, which takes fewer loads to find than in the table.
static CACHE: [AtomicPtr<Site>; CACHE_PLACES] = [const { AtomicPtr::new(ptr::null_mut()) }; _];
static BY_ADDRESS: Table<Mutex<Entry>> = Table::new();
static IN_ORDER: Mutex<Vec<&Site>> = Mutex::new(Vec::new());

/// An address's site, and [`loader::unloads`] when that was last found to be its.
type Entry = Option<(&'static Site, u64)>;

#[derive(Debug)]
pub(crate) struct Site {
    /// Its return address and its function's number.
    address: u64,
    pub(crate) return_address: usize,
    /// Its place in [`all`].
    pub(crate) number: u32,
    pub(crate) function: &'static Function,
    /// What the recorder enters, unless the filter excludes the function.
    pub(crate) key: Option<Key>,
    pub(crate) recorded_as: Option<region_recorder::Site>,
    pub(crate) is_in_mpi: bool,
    pub(crate) place: Option<Place>,
    /// The stack of its first call. Samples know better, if any falls in it.
    pub(crate) first_callers: Vec<Place>,
    pub(crate) sent_bytes: Counter,
    pub(crate) received_bytes: Counter,
}

/// The site of the call of `function` that returns to `caller`.
#[inline(always)]
pub(crate) fn at(function: &'static Function, caller: usize) -> &'static Site {
    // One instruction may call several functions through a pointer. Addresses have 48 bits.
    let address = caller as u64 ^ u64::from(function.number) << 48;
    // SAFETY: it is null or leaked.
    match unsafe { CACHE[spread(address, CACHE_PLACES)].load(Acquire).as_ref() } {
        Some(site) if site.address == address => site,
        _ => find(function, caller, address),
    }
}

pub(crate) fn all() -> Vec<&'static Site> {
    lock(&IN_ORDER).clone()
}

/// After a library was closed.
pub(crate) fn forget_addresses() {
    if !lock(&IN_ORDER).is_empty() {
        CACHE.iter().for_each(|place| place.store(ptr::null_mut(), Release));
    }
}

#[inline(never)]
fn find(function: &'static Function, caller: usize, address: u64) -> &'static Site {
    let entry = BY_ADDRESS.get_or_insert_with(address, Mutex::default);
    let (known, unloads) = (*lock(entry), loader::unloads());
    let site = match known {
        Some((site, checked_at)) if checked_at == unloads => return site,
        Some((site, _))
            if site.place.map(|it| ptr::from_ref(it.object))
                == Object::at(caller).map(ptr::from_ref) =>
        {
            site
        }
        // Once memory is full, each function's further calls share a site without a place.
        _ if caller != 0 && !Loss::CallSite.has_room_for(SITE_BYTES) => at(function, 0),
        _ => add(function, caller, address),
    };
    *lock(entry) = Some((site, unloads));
    if site.address == address {
        let place = &CACHE[spread(address, CACHE_PLACES)];
        let _ = place.compare_exchange(
            ptr::null_mut(),
            ptr::from_ref(site).cast_mut(),
            Release,
            Acquire,
        );
    }
    site
}

#[cold]
fn add(function: &'static Function, caller: usize, address: u64) -> &'static Site {
    let object = Object::at(caller);
    // The return address may belong to the next line, and the byte before it does not.
    let place =
        object.map(|object| Place { object, offset: (caller - 1 - object.mapping.bias) as u64 });
    let is_in_mpi = object.is_some_and(Object::is_part_of_mpi);
    let first_callers = if is_in_mpi { Vec::new() } else { stacks::callers(caller) };

    let mut in_order = lock(&IN_ORDER);
    // Another thread may have made the same call meanwhile.
    let is_same = |it: &&&Site| {
        it.address == address
            && it.place.map(|it| ptr::from_ref(it.object)) == object.map(ptr::from_ref)
    };
    if let Some(site) = in_order.iter().rev().take(64).find(is_same) {
        return site;
    }
    let region =
        Region { role: function.role, kind: Some(function.kind), ..Region::named(function.name) };
    let recorded_as = region_recorder::define(region);
    let site = Box::leak(Box::new(Site {
        address,
        return_address: caller,
        number: in_order.len() as u32,
        function,
        key: match recorded_as {
            Some(site) => site.is_kept().then(|| Key::new(site, None)),
            None => Some(Key::UNDEFINED),
        },
        recorded_as,
        is_in_mpi,
        place,
        first_callers,
        sent_bytes: Counter::default(),
        received_bytes: Counter::default(),
    }));
    in_order.push(site);
    site
}
