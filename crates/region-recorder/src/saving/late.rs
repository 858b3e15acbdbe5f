//! Warnings that no saver may be left to store: of visits after the recording was dropped, and of
//! visits in a forked child. Whoever notices one adds it to the profile on disk.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{io, ptr};

use profile_format::Document;
use profile_format::profile::Profile;
use profile_format::warning::{Cause, Warning};

use crate::shared::sync::wait_until;
use crate::shared::warnings;
use crate::signal_safe::state;

/// A process that was killed while it wrote delays the others by this much.
const PATIENCE: Duration = Duration::from_secs(2);

static STORED: OnceLock<StoredProfile> = OnceLock::new();

struct StoredProfile {
    adapter: &'static str,
    rank: u32,
    path: PathBuf,
    flags: &'static Flags,
}

/// In memory that a process shares with its forked children.
struct Flags {
    is_writing: AtomicBool,
    forked: AtomicBool,
    after_end: AtomicBool,
}

pub(crate) fn prepare(adapter: &'static str, rank: u32, path: PathBuf) -> io::Result<()> {
    let (access, kind) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
    // SAFETY: a new anonymous mapping touches nothing that exists.
    let page = unsafe { libc::mmap(ptr::null_mut(), size_of::<Flags>(), access, kind, -1, 0) };
    if page == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the page is all zeros, which is three false flags, and is never unmapped.
    let flags = unsafe { &*page.cast::<Flags>() };
    STORED.get_or_init(|| StoredProfile { adapter, rank, path, flags });
    Ok(())
}

pub(crate) fn is_prepared() -> bool {
    STORED.get().is_some()
}

pub(crate) fn folder() -> Option<&'static Path> {
    STORED.get()?.path.parent()
}

pub(crate) fn has_forked() -> bool {
    STORED.get().is_some_and(|stored| stored.flags.forked.load(SeqCst))
}

/// Runs `write` while no other thread or process writes the profile. It is given the late
/// warnings so far, which the profile must keep.
pub(crate) fn exclusively<T>(write: impl FnOnce(Vec<Warning>) -> T) -> T {
    let Some(StoredProfile { flags, .. }) = STORED.get() else { return write(Vec::new()) };
    wait_until(PATIENCE, || !flags.is_writing.swap(true, SeqCst));
    let raised = [(&flags.forked, Cause::Forked), (&flags.after_end, Cause::AfterEnd)];
    let raised = raised.into_iter().filter(|(flag, _)| flag.load(SeqCst));
    let outcome = write(raised.map(|(_, cause)| Warning { cause, count: 1 }).collect());
    flags.is_writing.store(false, SeqCst);
    outcome
}

/// Prints and stores `Cause::Forked` or `Cause::AfterEnd`, once for a rank.
#[cold]
pub(crate) fn warn(cause: Cause) {
    let Some(StoredProfile { adapter, rank, path, flags }) = STORED.get() else { return };
    let flag = if cause == Cause::Forked { &flags.forked } else { &flags.after_end };
    if flag.swap(true, SeqCst) {
        return;
    }
    let warning = Warning { cause, count: 1 };
    warnings::print(adapter, *rank, &warning);
    change_stored(path, |profile| {
        if !profile.warnings.contains(&warning) {
            profile.warnings.push(warning);
        }
    });
}

/// Changes the stored profile, if the recording has ended.
pub fn amend(change: impl FnOnce(&mut Profile)) {
    if let Some(stored) = STORED.get().filter(|_| !state::is_running()) {
        change_stored(&stored.path, change);
    }
}

fn change_stored(path: &Path, change: impl FnOnce(&mut Profile)) {
    // A profile that cannot be read or written has been complained of by the saver.
    exclusively(|_| {
        if let (Ok(mut profile), Some(folder)) = (Profile::load(path), path.parent()) {
            change(&mut profile);
            let _ = profile.save(folder);
        }
    });
}
