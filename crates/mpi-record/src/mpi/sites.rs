//! The places from which the program calls MPI.

use std::path::PathBuf;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, PoisonError};

use profile_format::profile::Region;
use region_recorder::{Counter, Definition, Key, Table, spread};

use crate::host::loader::Object;
use crate::mpi::function::Function;
use crate::mpi::losses::Loss;

/// What a site takes here, in the tables, and with its names once they are resolved.
const SITE_BYTES: usize = 768;

const CACHE_PLACES: usize = 4096;

/// The first site to have come to each place, which takes fewer loads to find than in the table.
static CACHE: [AtomicPtr<Site>; CACHE_PLACES] = [const { AtomicPtr::new(ptr::null_mut()) }; _];
static BY_ADDRESS: Table<&Site> = Table::new();
static IN_ORDER: Mutex<Vec<&Site>> = Mutex::new(Vec::new());

#[derive(Debug)]
pub(crate) struct Site {
    /// Its return address and its function's number.
    address: u64,
    /// Its place in [`all`].
    pub(crate) number: u32,
    pub(crate) function: &'static Function,
    /// What the recorder enters, unless the filter excludes the function.
    pub(crate) key: Option<Key>,
    pub(crate) recorded_as: Option<region_recorder::Site>,
    pub(crate) is_in_mpi: bool,
    /// Empty where it is not known.
    pub(crate) object: PathBuf,
    pub(crate) offset: u64,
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

#[inline(never)]
fn find(function: &'static Function, caller: usize, address: u64) -> &'static Site {
    BY_ADDRESS.get(address).copied().unwrap_or_else(|| add(function, caller, address))
}

pub(crate) fn all() -> Vec<&'static Site> {
    IN_ORDER.lock().unwrap_or_else(PoisonError::into_inner).clone()
}

#[cold]
fn add(function: &'static Function, caller: usize, address: u64) -> &'static Site {
    // Once memory is full, each function's further calls share a site without a place.
    if caller != 0 && Loss::CallSite.unless_room_for(SITE_BYTES).is_none() {
        let shared = at(function, 0);
        return BY_ADDRESS.get_or_insert_with(address, || shared);
    }
    let object = Object::at(caller);
    let path = object.as_ref().map(Object::path).unwrap_or_default();
    BY_ADDRESS.get_or_insert_with(address, || {
        let region =
            Region { name: function.name.into(), role: function.role, ..Region::default() };
        let recorded_as = region_recorder::define(Definition { region, kind: Some(function.kind) });
        let mut in_order = IN_ORDER.lock().unwrap_or_else(PoisonError::into_inner);
        let site = &*Box::leak(Box::new(Site {
            address,
            number: in_order.len() as u32,
            function,
            key: match recorded_as {
                Some(site) => site.is_kept().then(|| Key::new(site, None)),
                None => Some(Key::UNDEFINED),
            },
            recorded_as,
            is_in_mpi: object.as_ref().is_some_and(Object::is_part_of_mpi),
            object: path.clone(),
            // The return address may belong to the next line, and the byte before it does not.
            offset: object.as_ref().map_or(0, |object| (caller - 1 - object.bias) as u64),
            sent_bytes: Counter::default(),
            received_bytes: Counter::default(),
        }));
        in_order.push(site);
        let (place, cached) =
            (&CACHE[spread(address, CACHE_PLACES)], ptr::from_ref(site).cast_mut());
        let _ = place.compare_exchange(ptr::null_mut(), cached, Release, Acquire);
        site
    })
}
