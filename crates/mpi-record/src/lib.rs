//! Records where the time of any MPI program goes, which needs no change and no rebuild:
//!
//! ```text
//! mpirun -np 8 mpi-record PROGRAM ARGS...
//! ```
//!
//! `host` gets into the program, and every other folder is a source of events. This crate has no
//! Rust interface. `docs/mpi-record.md` is its manual.

mod cuda;
mod functions;
mod host;
mod libraries;
mod mpi;
mod own_regions;
mod samples;

use std::ffi::{c_int, c_void};

use region_recorder::Settings;

/// A Rust program that uses the layer finds this, and records into the same profile.
#[unsafe(export_name = "haloscope_recorder_v2")]
static HOST: region_recorder::Host = region_recorder::Host::THIS;

/// Once the recording has begun. The samples' section needs MPI's, and so comes after it.
fn start_sources(settings: &Settings) {
    region_recorder::add_section(mpi::fill_section);
    if let Some(rate_hz) = settings.sample_hz() {
        samples::start(rate_hz);
    }
}

/// Before its last save.
fn stop_sources() {
    samples::stop();
    cuda::stop();
}

/// Another library may come to lie where a closed one lay, so the sources forget its addresses.
///
/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
unsafe extern "C" fn dlclose(handle: *mut c_void) -> c_int {
    // SAFETY: the program passes an open handle.
    let close = || unsafe { host::loader::close(handle) };
    if host::recording::is_forked() {
        return close();
    }
    let removed = host::loader::changes().1;
    let outcome = host::stacks::without_walking(close);
    if host::loader::changes().1 != removed {
        host::loader::note_unload();
        mpi::forget_addresses();
        functions::forget_addresses();
    }
    outcome
}
