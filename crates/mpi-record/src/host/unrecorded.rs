//! Telling the user, when the program ends, that no MPI call was seen.
//!
//! The process that the command line became is the *watched* one. It may be a script, so a
//! descendant that starts MPI leaves a file for it to find.

use std::ffi::{CString, OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::UNIX_EPOCH;
use std::{env, process};

use super::message;

/// The watched process's id, a colon, and the path of that file.
pub(super) const VARIABLE: &str = "HALOSCOPE_WATCHED";

const NOTICE: &str = "no MPI call was recorded. Either the program makes none, or MPI is linked \
    into it statically, or a script has cleared LD_PRELOAD, or the program takes MPI's functions \
    from a library handle with dlsym.";

/// All that is needed at the end, when the process may be in no state to allocate.
struct Watched {
    id: u32,
    marker: CString,
    notice: String,
}

static WATCHED: OnceLock<Watched> = OnceLock::new();
static IS_SETTLED: AtomicBool = AtomicBool::new(false);

/// The value of [`VARIABLE`].
pub(super) fn watch_this_process() -> OsString {
    let (id, now) = (process::id(), UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos());
    let mut value = OsString::from(format!("{id}:"));
    value.push(env::temp_dir().join(format!("mpi-record-{id}-{now}")));
    value
}

pub(crate) fn note_that_mpi_started() {
    IS_SETTLED.store(true, Relaxed);
    if let Some(watched) = WATCHED.get().filter(|watched| watched.id != process::id()) {
        let _ = File::create_new(OsStr::from_bytes(watched.marker.as_bytes()));
    }
}

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = on_load;

extern "C" fn on_load() {
    if let Some(watched) = env::var_os(VARIABLE).as_deref().and_then(parse) {
        WATCHED.get_or_init(|| watched);
        AT_EXIT.with(|_| ());
    }
}

fn parse(value: &OsStr) -> Option<Watched> {
    let mut parts = value.as_bytes().splitn(2, |&byte| byte == b':');
    let id = str::from_utf8(parts.next()?).ok()?.parse().ok()?;
    Some(Watched { id, marker: CString::new(parts.next()?).ok()?, notice: message::line(NOTICE) })
}

thread_local! {
    /// `exit` drops it before it runs the program's handlers, which often close standard error.
    static AT_EXIT: AtExit = const { AtExit };
}

struct AtExit;

impl Drop for AtExit {
    fn drop(&mut self) {
        settle();
    }
}

/// Only `getpid`, `unlink` and `write` happen here.
pub(super) fn settle() {
    let Some(watched) = WATCHED.get().filter(|watched| watched.id == process::id()) else { return };
    // SAFETY: the path is a C string, and the notice has that many bytes.
    unsafe {
        let has_marker = libc::unlink(watched.marker.as_ptr()) == 0;
        if !IS_SETTLED.swap(true, Relaxed) && !has_marker {
            libc::write(libc::STDERR_FILENO, watched.notice.as_ptr().cast(), watched.notice.len());
        }
    }
}
