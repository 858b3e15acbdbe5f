//! How much disk a timeline may take: `TRACE_DISK` at most, and never the file system's last space.

use std::io;
use std::path::{Path, PathBuf};

pub(super) struct Room {
    folder: PathBuf,
    ranks: u64,
    /// What is left of `TRACE_DISK`.
    left: u64,
    /// Half of what was free at the start stays free for the program.
    kept_free: u64,
    /// What may be written before the file system is asked again.
    granted: u64,
}

impl Room {
    pub(super) fn new(folder: &Path, ranks: u32, most_bytes: u64) -> Self {
        let kept_free = free_bytes(folder).map_or(0, |free| free / 2);
        Self {
            folder: folder.to_owned(),
            ranks: ranks.into(),
            left: most_bytes,
            kept_free,
            granted: 0,
        }
    }

    /// The error says why the timeline has to stop.
    pub(super) fn take(&mut self, bytes: u64) -> io::Result<()> {
        if bytes > self.left {
            return Err(io::Error::other("it has reached TRACE_DISK"));
        }
        if bytes > self.granted {
            let spare =
                free_bytes(&self.folder).map_or(u64::MAX, |it| it.saturating_sub(self.kept_free));
            // All ranks take from the same space, and so may the program.
            self.granted = spare / self.ranks.saturating_mul(2).max(2);
            if bytes > self.granted {
                (self.left, self.granted) = (0, 0);
                return Err(io::Error::other("the rest of the disk is kept for the program"));
            }
        }
        self.left -= bytes;
        self.granted -= bytes;
        Ok(())
    }
}

/// Nothing for a file system that does not tell its size.
fn free_bytes(folder: &Path) -> Option<u64> {
    let system = rustix::fs::statvfs(folder).ok().filter(|system| system.f_blocks > 0)?;
    Some(system.f_bavail.saturating_mul(system.f_frsize))
}
