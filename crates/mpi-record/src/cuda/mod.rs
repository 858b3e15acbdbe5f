//! A program's kernels, copies and waits on its CUDA streams, through CUPTI, as a source of events.
//!
//! The driver loads the tool that `CUDA_INJECTION64_PATH` names when the program starts CUDA. Unless
//! `SCOREP_CUDA_ENABLE` has set that, nothing here runs.

mod cupti;
mod overlap;
mod records;

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use cupti::Cupti;
use overlap::Overlap;
use profile_format::profile::{Profile, Role};
use profile_format::warning::Cause;
use records::Record;
use region_recorder::{StreamWork, Totals};

use crate::host::{clock_ns, lock, recording};

/// So that a periodic save has nearly all the work that has ended.
const FLUSH_PERIOD: Duration = Duration::from_millis(250);
/// Launches that can be under way, and still be tied to their regions.
const LAUNCHES: usize = 1 << 18;

static CUPTI: OnceLock<Cupti> = OnceLock::new();
static IS_ON: AtomicBool = AtomicBool::new(false);
static OVERLAP: Mutex<Overlap> = Mutex::new(Overlap::new());
/// By CUPTI's number for a call of the driver: that number, and above it the region's site plus one.
static LAUNCHED_BY: [AtomicU64; LAUNCHES] = [const { AtomicU64::new(0) }; _];

/// The driver calls it. Whatever happens, the program goes on.
#[unsafe(no_mangle)]
extern "C" fn InitializeInjection() -> c_int {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    if !HAS_RUN.swap(true, Relaxed)
        && recording::begin()
        && let Some(buffer_bytes) =
            recording::settings().and_then(|settings| settings.cuda_buffer())
        && let Err(reason) = start(buffer_bytes)
    {
        region_recorder::warn(Cause::NoCupti { reason }, 1);
    }
    1
}

fn start(buffer_bytes: usize) -> Result<(), String> {
    let loaded = Cupti::load()?;
    let cupti = CUPTI.get_or_init(|| loaded);
    cupti.start(buffer_bytes)?;
    IS_ON.store(true, Relaxed);
    region_recorder::add_section(fill);
    let flush = move || {
        while IS_ON.load(Relaxed) {
            cupti.flush(false);
            thread::sleep(FLUSH_PERIOD);
        }
    };
    let thread = thread::Builder::new().name("cupti-flusher".into());
    let spawned = region_recorder::with_all_blocked(|| thread.spawn(flush));
    spawned.map(drop).map_err(|error| format!("a thread cannot be started: {error}"))
}

/// Takes the last records, before the last save.
pub(crate) fn stop() {
    if let Some(cupti) =
        CUPTI.get().filter(|_| IS_ON.swap(false, Relaxed) && !recording::is_forked())
    {
        cupti.flush(true);
    }
}

fn fill(profile: &mut Profile, _: &Totals) {
    profile.gpu = Some(lock(&OVERLAP).so_far());
}

/// The clock that CUPTI puts the GPU's times on.
extern "C" fn now_ns() -> u64 {
    clock_ns(libc::CLOCK_MONOTONIC)
}

#[inline(always)]
pub(crate) fn exchange_begins() {
    if IS_ON.load(Relaxed) {
        lock(&OVERLAP).begin_exchange(now_ns());
    }
}

/// A call has completed some of the exchange that began last.
#[inline(always)]
pub(crate) fn exchange_goes_on() {
    if IS_ON.load(Relaxed) {
        lock(&OVERLAP).extend_exchange(now_ns());
    }
}

/// CUPTI calls it on the program's thread, before and after each call of the driver.
unsafe extern "C" fn on_driver_call(
    _: *mut c_void,
    _domain: c_int,
    _function: u32,
    data: *const u8,
) {
    // SAFETY: CUPTI lends a `CUpti_CallbackData`.
    if let Some(number) = unsafe { records::entered_call(data) } {
        let site = region_recorder::innermost().map_or(0, |key| u64::from(key.site_number()) + 1);
        LAUNCHED_BY[number as usize % LAUNCHES].store(site << 32 | u64::from(number), Relaxed);
    }
}

fn launched_by(number: u32) -> Option<u32> {
    let entry = LAUNCHED_BY[number as usize % LAUNCHES].load(Relaxed);
    ((entry >> 32) as u32).checked_sub(1).filter(|_| entry as u32 == number)
}

fn add(record: Record, is_emulated: bool) {
    let Record { name, role, device, stream, time_ns, bytes, call } = record;
    // A forced flush hands over kernels that are still running, with no end.
    if time_ns.start == 0 || time_ns.end < time_ns.start {
        return region_recorder::warn(Cause::CuptiRecords, 1);
    }
    if !region_recorder::is_paused() && role != Role::DeviceWait {
        lock(&OVERLAP).add_work(time_ns.clone(), role == Role::Copy);
    }
    region_recorder::stream_work(StreamWork {
        region: name,
        role: Some(role),
        device,
        stream,
        age_ns: now_ns().saturating_sub(time_ns.start),
        duration_ns: time_ns.end - time_ns.start,
        bytes,
        launched_by: launched_by(call),
        emulated: is_emulated,
    });
}
