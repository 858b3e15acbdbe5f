//! Bindings to the writing half of libotf2, behind one safe type.
//!
//! The feature `link` finds OTF2 3.0 or later through `pkg-config`. Without it the crate is empty.
//! An [`Archive`] is written by one process: first each location's events, then the definitions.
//! Names and regions are numbered as they come, so the caller deals only in text.

#![cfg(feature = "link")]

mod communicators;
mod definitions;
mod event;
mod ffi;
mod numbering;

use std::ffi::{CStr, CString, c_int};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;

pub use communicators::CommunicatorId;
use definitions::Definitions;
pub use definitions::{Location, Region, RegionId, RegionKind};
pub use event::{Collective, Event, Operation, Root, Transfer};

/// An archive that is being written. It is whole once [`finish`](Self::finish) has succeeded.
#[derive(Debug)]
pub struct Archive {
    /// Open until the archive is dropped or finished. It owns every writer.
    handle: ffi::Handle,
    /// Those of the latest rank, by location.
    writers: Vec<ffi::Handle>,
    definitions: Definitions,
}

extern "C" fn always_flush(_: ffi::Handle, _: u8, _: u64, _: ffi::Handle, _: bool) -> u8 {
    ffi::FLUSH
}

/// With no callback after a flush, the library adds no events of its own.
static FLUSH: ffi::FlushCallbacks =
    ffi::FlushCallbacks { pre_flush: always_flush, post_flush: None };

impl Archive {
    /// Begins `<name>.otf2`, `<name>.def` and `<name>/` in `folder`, where they must not exist.
    pub fn create(folder: &Path, name: &str, creator: &str) -> io::Result<Self> {
        let folder = CString::new(folder.as_os_str().as_bytes())?;
        let (name, creator) = (CString::new(name)?, CString::new(creator)?);
        // SAFETY: the strings outlive the call, which copies them.
        let handle = opened(unsafe {
            ffi::open(
                folder.as_ptr(),
                name.as_ptr(),
                ffi::FILEMODE_WRITE,
                ffi::CHUNK_SIZE_MIN,
                ffi::CHUNK_SIZE_DEFINITIONS_DEFAULT,
                ffi::SUBSTRATE_POSIX,
                ffi::COMPRESSION_NONE,
            )
        })?;
        let archive = Self { handle, writers: Vec::new(), definitions: Definitions::default() };
        // SAFETY: the archive is open, and the callbacks that it keeps are static.
        unsafe {
            check(ffi::set_flush_callbacks(handle, &FLUSH, null_mut()))?;
            check(ffi::set_serial_collective_callbacks(handle))?;
            check(ffi::set_creator(handle, creator.as_ptr()))?;
            check(ffi::open_evt_files(handle))?;
        }
        Ok(archive)
    }

    /// Defines a region, or finds the one of this name and kind.
    pub fn region(&mut self, region: Region<'_>) -> RegionId {
        self.definitions.region(region)
    }

    /// Defines a communicator of these ranks, which the archive must have by its end. Only an
    /// intercommunicator has `remote` ones.
    pub fn communicator(&mut self, name: &str, members: &[u32], remote: &[u32]) -> CommunicatorId {
        let name = self.definitions.string(name);
        self.definitions.communicators.add(name, members, remote)
    }

    /// Closes the locations of the rank before, and adds the next rank, from 0 up. Its first
    /// location must be a thread.
    pub fn next_rank(&mut self, host: &str, locations: &[Location<'_>]) -> io::Result<()> {
        if locations.first().is_none_or(|first| first.device.is_some()) {
            return Err(io::Error::other("a rank's first location must be a thread"));
        }
        self.close_writers()?;
        for location in self.definitions.add_rank(host, locations) {
            // SAFETY: the archive and its event files are open.
            self.writers.push(opened(unsafe { ffi::get_evt_writer(self.handle, location) })?);
        }
        Ok(())
    }

    /// Writes an event of the latest rank. A location's times, in nanoseconds since 1970, never fall.
    ///
    /// # Panics
    /// If the rank has no such location.
    pub fn write(&mut self, location: usize, time_ns: u64, event: Event<'_>) -> io::Result<()> {
        let writer = self.writers[location];
        self.definitions.count_event(location, time_ns);
        // SAFETY: the writers of the latest rank are open.
        check(unsafe { event.write(writer, time_ns, &mut self.definitions) })
    }

    /// Writes the definitions and closes the archive.
    pub fn finish(mut self) -> io::Result<()> {
        self.close_writers()?;
        let handle = self.handle;
        // SAFETY: the archive is open until the last call, after which `drop` leaves it alone.
        unsafe {
            check(ffi::close_evt_files(handle))?;
            // Readers expect every location to have a file of local definitions, even an empty one.
            check(ffi::open_def_files(handle))?;
            for location in 0..self.definitions.location_count() {
                let writer = opened(ffi::get_def_writer(handle, location))?;
                check(ffi::close_def_writer(handle, writer))?;
            }
            check(ffi::close_def_files(handle))?;
            self.definitions.write(opened(ffi::get_global_def_writer(handle))?)?;
            self.handle = null_mut();
            check(ffi::close(handle))
        }
    }

    fn close_writers(&mut self) -> io::Result<()> {
        // SAFETY: each writer is this archive's, and is forgotten as it is closed.
        let close = |writer| check(unsafe { ffi::close_evt_writer(self.handle, writer) });
        self.writers.drain(..).try_for_each(close)
    }
}

impl Drop for Archive {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // SAFETY: the archive is open, and closing it closes its writers.
            unsafe { ffi::close(self.handle) };
        }
    }
}

fn opened(handle: ffi::Handle) -> io::Result<ffi::Handle> {
    if handle.is_null() {
        Err(io::Error::other("libotf2 could not open a file"))
    } else {
        Ok(handle)
    }
}

fn check(code: c_int) -> io::Result<()> {
    if code == ffi::SUCCESS {
        return Ok(());
    }
    // SAFETY: the library describes each of its codes with a static string.
    let description = unsafe { CStr::from_ptr(ffi::error_description(code)) };
    Err(io::Error::other(format!("libotf2: {}", description.to_string_lossy())))
}
