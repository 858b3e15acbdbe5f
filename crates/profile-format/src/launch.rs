//! Where a launch keeps its files.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// Where results go when neither a flag nor a variable says.
pub const DEFAULT_RESULTS_DIR: &str = "haloscope-results";

/// The folder `<results>/<N>ranks/<launch>/`, which holds every file of one launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaunchFolder {
    launch: String,
    path: PathBuf,
}

impl LaunchFolder {
    /// Makes the folder, or joins the one that another rank of this launch has made.
    pub fn create(results: &Path, ranks: u32, launch: &str) -> io::Result<Self> {
        let path = results.join(format!("{ranks}ranks")).join(launch);
        fs::create_dir_all(&path)?;
        // Finding out now that it is read-only is better than after the run.
        tempfile::tempfile_in(&path)?;
        Ok(Self { launch: launch.to_owned(), path })
    }

    /// The launch's name, as in [`Origin::launch`](crate::Origin::launch).
    pub fn launch(&self) -> &str {
        &self.launch
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.path
    }
}
