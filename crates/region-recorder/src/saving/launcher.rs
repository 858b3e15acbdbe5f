//! Which rank of which launch this process is, and the folder that its files go to.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};
use std::time::UNIX_EPOCH;

use job_env::{BadVariable, Launcher};
use profile_format::{DEFAULT_RESULTS_DIR, LaunchFolder, Origin};

use crate::hot::table;
use crate::shared::error::Error;
use crate::shared::settings::Destination;

/// Finds this process's place, and claims the file of its profile.
pub(crate) fn join(destination: &Destination) -> Result<(Origin, PathBuf), Error> {
    let launcher = Launcher::detect();
    let (rank, ranks) = match (destination.rank, launcher) {
        (Some((rank, ranks)), _) => (rank, Some(ranks)),
        (None, Some(launcher)) => place(launcher).map_err(|BadVariable { name, value }| {
            let expected = "a whole number, or a program that calls Settings::rank";
            Error::Variable { name, value, expected }
        })?,
        (None, None) => (0, Some(1)),
    };
    if let Some(ranks) = ranks.filter(|&ranks| rank >= ranks) {
        return Err(Error::Rank { rank, ranks });
    }
    let ranks = ranks.unwrap_or(0);
    let results = destination.results_dir().unwrap_or(Path::new(DEFAULT_RESULTS_DIR));
    // The program may change its working directory later.
    let claimed = path::absolute(results).and_then(|results| match &destination.launch {
        Some(name) => claim(&results, name, rank, ranks),
        None => claim_first_free(&results, &launch_name(launcher, &results, ranks), rank, ranks),
    });
    claimed.map_err(|cause| Error::Results { path: results.to_owned(), cause })
}

fn place(launcher: Launcher) -> Result<(u32, Option<u32>), BadVariable> {
    Ok((launcher.rank()?, launcher.ranks()?))
}

fn launch_name(launcher: Option<Launcher>, results: &Path, ranks: u32) -> String {
    if ranks == 1 {
        let now = UNIX_EPOCH.elapsed().unwrap_or_default();
        return format!("run-{}-{}", now.as_millis(), std::process::id());
    }
    let identity = launcher.map(Launcher::launch_identity).filter(|identity| !identity.is_empty());
    let identity = identity.as_deref().unwrap_or(results.as_os_str().as_encoded_bytes());
    // Hashed, because Open MPI's key is not for sharing.
    format!("{}-{:012x}", launcher.map_or("run", Launcher::name), table::hash(identity) >> 16)
}

/// A name comes twice when each rank is a script that runs two programs. Every rank then finds its
/// own files in the first folder, and so all move on to the same second one. A program that a
/// recording rank has started finds that rank's files, and is a launch of its own.
fn claim_first_free(
    results: &Path,
    name: &str,
    rank: u32,
    ranks: u32,
) -> io::Result<(Origin, PathBuf)> {
    let mut claimed = claim(results, name, rank, ranks);
    for turn in 2.. {
        let cause = claimed.as_ref().err().and_then(io::Error::get_ref);
        let Some(Taken(folder)) = cause.and_then(|cause| cause.downcast_ref()) else { break };
        if ranks != 1 && is_open_in_an_ancestor(folder.path()) {
            return claim_first_free(results, &launch_name(None, results, 1), 0, 1);
        }
        claimed = claim(results, &format!("{name}-{turn}"), rank, ranks);
    }
    claimed
}

/// A recording keeps a file open in its folder: the disk space that it reserves.
fn is_open_in_an_ancestor(folder: &Path) -> bool {
    let Ok(folder) = folder.canonicalize() else { return false };
    let files = job_env::ancestors().flat_map(|pid| fs::read_dir(format!("/proc/{pid}/fd")));
    files
        .flatten()
        .flatten()
        .flat_map(|file| fs::read_link(file.path()))
        .any(|file| file.starts_with(&folder))
}

#[derive(Debug, thiserror::Error)]
#[error("the launch {} has a profile of this rank already", .0.launch())]
struct Taken(LaunchFolder);

fn claim(results: &Path, name: &str, rank: u32, ranks: u32) -> io::Result<(Origin, PathBuf)> {
    let folder = LaunchFolder::create(results, ranks, name)?;
    let path = folder.path().join(format!("rank-{rank:05}.profile.json"));
    match File::create_new(&path) {
        Ok(_) => {
            Ok((Origin { launch: name.to_owned(), rank, ranks, host: job_env::host::name() }, path))
        }
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            Err(io::Error::new(error.kind(), Taken(folder)))
        }
        Err(error) => Err(error),
    }
}
