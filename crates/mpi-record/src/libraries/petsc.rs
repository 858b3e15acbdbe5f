//! PETSc's events and stages, with their flops, whether or not `-log_view` counts them too.
//!
//! PETSc calls a pair of handlers around each event. Before 3.20 it has room for one pair, so ours
//! calls the one that was there. Later versions take any number.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::transmute;
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use profile_format::profile::{Region, RegionKind};
use region_recorder::{Key, Table};

use super::Ranges;
use crate::host::interposed::interpose;
use crate::host::regions::{self, NamedRegions};
use crate::host::{loader, recording};
use crate::own_regions::text;

type Object = *mut c_void;
type Handler = unsafe extern "C-unwind" fn(c_int, c_int, Object, Object, Object, Object) -> c_int;

/// By PETSc's number, an event's name, and its key once it has begun. Most never do.
static EVENTS: Table<(String, OnceLock<Option<Key>>)> = Table::new();
/// By PETSc's number, a stage's key, or 0.
static STAGES: Table<AtomicU64> = Table::new();
static STAGE_REGIONS: NamedRegions = NamedRegions::new("petsc::stage ");
/// The handlers that `-log_view` or the program has set, before 3.20.
static CHAINED: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

thread_local! {
    /// The events that have begun, with the flops until then. A recursive one has no key.
    static OPEN_EVENTS: RefCell<Vec<(c_int, Option<Key>, f64)>> = const { RefCell::new(Vec::new()) };
    static OPEN_STAGES: Ranges = const { Ranges::new(Vec::new()) };
}

interpose!(in c"PetscInitialize", fn PetscLogEventRegister(name: *const c_char, class: c_int, event: *mut c_int) with next {
    let outcome = next();
    // SAFETY: PETSc has read the name, and has written the event's number.
    if let (0, Some(name)) = (outcome, unsafe { text(name) }) {
        // SAFETY: as above.
        let number = unsafe { event.read() };
        EVENTS.get_or_insert_with(number as u64, || (format!("petsc::{}", name.to_string_lossy()), OnceLock::new()));
        install_handlers();
    }
    outcome
});

interpose!(in c"PetscInitialize", fn PetscLogSet(begin: Object, end: Object) with next {
    let outcome = next();
    install_handlers();
    outcome
});

interpose!(in c"PetscInitialize", fn PetscLogStageRegister(name: *const c_char, stage: *mut c_int) with next {
    let outcome = next();
    // SAFETY: PETSc has read the name, and has written the stage's number. The first is the whole run.
    if let (0, Some(name), number @ 1..) = unsafe { (outcome, text(name), if outcome == 0 { stage.read() } else { 0 }) } {
        STAGES.get_or_insert_with(number as u64, AtomicU64::default).store(stage_key(name), Relaxed);
    }
    outcome
});

interpose!(in c"PetscInitialize", fn PetscLogStagePush(stage: c_int) with next {
    let key = STAGES.get(stage as u64).and_then(|key| key.load(Relaxed).try_into().ok()).map(Key);
    if let Some(key) = key {
        region_recorder::enter(key);
    }
    crate::libraries::push(&OPEN_STAGES, key);
    next()
});

interpose!(in c"PetscInitialize", fn PetscLogStagePop() with next {
    crate::libraries::pop(&OPEN_STAGES);
    next()
});

// As within a set-up, whose inner solves `-log_view` does not count as the program's.
interpose!(in c"PetscInitialize", fn PetscLogEventDeactivatePush(event: c_int) with next {
    let _ = OPEN_EVENTS.try_with(|open| open.borrow_mut().push((event, None, 0.0)));
    next()
});

interpose!(in c"PetscInitialize", fn PetscLogEventDeactivatePop(event: c_int) with next {
    close_innermost(event);
    next()
});

/// A stage is a phase as well, so it is entered even where the filter excludes its region.
fn stage_key(name: &CStr) -> u64 {
    let Some(site) = STAGE_REGIONS.site(name.to_bytes()) else { return 0 };
    Key::new(site, region_recorder::phase(&name.to_string_lossy())).0.get()
}

fn install_handlers() {
    static SLOTS: OnceLock<Option<[usize; 2]>> = OnceLock::new();
    if recording::settings().is_none() {
        return;
    }
    let address = |name| loader::find_variable(name).map(|it| it.addr().get());
    let find_slots = || match loader::find_next(c"PetscLogLegacyCallbacksBegin") {
        Some(_) => None,
        None => Some([address(c"PetscLogPLB")?, address(c"PetscLogPLE")?]),
    };
    let Some(slots) = SLOTS.get_or_init(find_slots) else { return add_handlers() };
    for ((&slot, chained), ours) in slots.iter().zip(&CHAINED).zip([begin as Handler, end]) {
        // SAFETY: the slot is PETSc's variable for a handler, which only its calling thread uses.
        let before = unsafe { (slot as *mut usize).replace(ours as usize) };
        if before != ours as usize {
            chained.store(before, Relaxed);
        }
    }
}

/// From 3.20 on. It has to wait until `PetscInitialize` is through.
fn add_handlers() {
    static ARE_ADDED: AtomicBool = AtomicBool::new(false);
    type Begin = unsafe extern "C" fn(Handler, Handler, Object, Object) -> c_int;
    if ARE_ADDED.load(Relaxed) {
        return;
    }
    let (Some(is_initialized), Some(add)) = (
        loader::find_variable(c"PetscInitializeCalled"),
        loader::find_next(c"PetscLogLegacyCallbacksBegin"),
    ) else {
        return;
    };
    // SAFETY: a `PetscBool` has its value in its first byte, and the function has this signature.
    unsafe {
        if is_initialized.cast::<u8>().read() != 0 && !ARE_ADDED.swap(true, Relaxed) {
            transmute::<NonNull<c_void>, Begin>(add)(
                begin,
                end,
                std::ptr::null_mut(),
                std::ptr::null_mut(),
            );
        }
    }
}

fn total_flops() -> f64 {
    static TOTAL: OnceLock<Option<usize>> = OnceLock::new();
    let total =
        TOTAL.get_or_init(|| loader::find_variable(c"petsc_TotalFlops").map(|it| it.addr().get()));
    // SAFETY: it is PETSc's variable, a double.
    total.map_or(0.0, |total| unsafe { (total as *const f64).read_volatile() })
}

fn event_key(event: c_int) -> Option<Key> {
    let (name, key) = EVENTS.get(event as u64)?;
    *key.get_or_init(|| {
        let site =
            regions::define(Region { kind: Some(RegionKind::PetscEvent), ..Region::named(name) })?;
        site.is_kept().then(|| Key::new(site, None))
    })
}

/// # Safety
/// The arguments are those that PETSc gave our handler.
unsafe fn call_chained(
    which: usize,
    event: c_int,
    thread: c_int,
    [a, b, c, d]: [Object; 4],
) -> c_int {
    // SAFETY: the value was in PETSc's slot, so it is null or a handler.
    unsafe {
        transmute::<usize, Option<Handler>>(CHAINED[which].load(Relaxed))
            .map_or(0, |it| it(event, thread, a, b, c, d))
    }
}

unsafe extern "C-unwind" fn begin(
    event: c_int,
    thread: c_int,
    a: Object,
    b: Object,
    c: Object,
    d: Object,
) -> c_int {
    let _ = OPEN_EVENTS.try_with(|open| {
        // As in `-log_view`, an event within itself is no further visit.
        let is_recursive = open.borrow().iter().any(|&(outer, ..)| outer == event);
        let key = if is_recursive { None } else { event_key(event) };
        open.borrow_mut().push((event, key, total_flops()));
        if let Some(key) = key {
            region_recorder::enter(key);
        }
    });
    // SAFETY: they are PETSc's arguments.
    unsafe { call_chained(0, event, thread, [a, b, c, d]) }
}

unsafe extern "C-unwind" fn end(
    event: c_int,
    thread: c_int,
    a: Object,
    b: Object,
    c: Object,
    d: Object,
) -> c_int {
    // SAFETY: they are PETSc's arguments.
    let outcome = unsafe { call_chained(1, event, thread, [a, b, c, d]) };
    close_innermost(event);
    outcome
}

fn close_innermost(event: c_int) {
    let _ = OPEN_EVENTS.try_with(|open| {
        let mut open = open.borrow_mut();
        let Some(place) = open.iter().rposition(|&(begun, ..)| begun == event) else { return };
        if let (_, Some(key), flops_before) = open.remove(place) {
            region_recorder::leave_moving(key, (total_flops() - flops_before) as u64);
        }
    });
}
