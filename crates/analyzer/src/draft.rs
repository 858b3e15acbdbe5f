//! Files that appear whole or not at all, on a full disk and under a signal too.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, io, thread};

use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use tempfile::TempDir;

/// A hidden folder inside the one that its files are meant for. It is removed when it is dropped,
/// and when a signal ends the program.
pub(crate) struct Draft {
    folder: TempDir,
    out: PathBuf,
    /// Held while the files are moved, and for good once a signal has come.
    moving: Arc<Mutex<()>>,
}

impl Draft {
    pub(crate) fn inside(out: &Path) -> io::Result<Self> {
        let mut signals = Signals::new([SIGINT, SIGTERM, SIGXFSZ])?;
        fs::create_dir_all(out)?;
        let (folder, moving) = (tempfile::tempdir_in(out)?, Arc::new(Mutex::new(())));
        let (path, lock) = (folder.path().to_owned(), Arc::clone(&moving));
        thread::spawn(move || {
            // Once it is caught, a file past `ulimit -f` is an ordinary error of the write.
            let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) else { return };
            let _held = lock.lock();
            // The writer may add a file in the meantime.
            while fs::remove_dir_all(&path)
                .is_err_and(|it| it.kind() == io::ErrorKind::DirectoryNotEmpty)
            {}
            drop(signal_hook::low_level::emulate_default_handler(signal));
        });
        Ok(Self { folder, out: out.to_owned(), moving })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Removes the `outdated` files, and moves the new ones into place over any of the same name.
    pub(crate) fn publish(self, outdated: &[PathBuf]) -> io::Result<()> {
        let _held = self.moving.lock().unwrap_or_else(PoisonError::into_inner);
        outdated.iter().try_for_each(fs::remove_file)?;
        for entry in fs::read_dir(self.path())?.collect::<io::Result<Vec<_>>>()? {
            let place = self.out.join(entry.file_name());
            if entry.path().is_dir() && place.is_dir() {
                fs::rename(&place, self.path().join("replaced"))?;
            }
            fs::rename(entry.path(), place)?;
        }
        fs::remove_dir_all(self.path())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // A signal's clean-up makes writes fail. That signal should end the program, not the error.
        drop(self.moving.lock());
    }
}
