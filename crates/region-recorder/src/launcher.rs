//! Which rank of which launch this process is, and the folder that its files go to.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};
use std::time::UNIX_EPOCH;

use job_env::{BadVariable, Launcher};
use profile_format::{DEFAULT_RESULTS_DIR, LaunchFolder, Origin};

use crate::error::Error;
use crate::settings::Destination;
use crate::table;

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
    let (launch, path) =
        claimed.map_err(|cause| Error::Results { path: results.to_owned(), cause })?;
    Ok((Origin { launch, rank, ranks, host: job_env::host::name() }, path))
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
/// own files in the first folder, and so all move on to the same second one.
fn claim_first_free(
    results: &Path,
    name: &str,
    rank: u32,
    ranks: u32,
) -> io::Result<(String, PathBuf)> {
    let mut claimed = claim(results, name, rank, ranks);
    for turn in 2.. {
        let taken = |error: &io::Error| error.get_ref().is_some_and(|cause| cause.is::<Taken>());
        if !claimed.as_ref().is_err_and(taken) {
            break;
        }
        claimed = claim(results, &format!("{name}-{turn}"), rank, ranks);
    }
    claimed
}

#[derive(Debug, thiserror::Error)]
#[error("the launch {0} has a profile of this rank already")]
struct Taken(String);

/// Returns the launch's name and the profile's path.
fn claim(results: &Path, name: &str, rank: u32, ranks: u32) -> io::Result<(String, PathBuf)> {
    let folder = LaunchFolder::create(results, ranks, name)?;
    let path = folder.path().join(format!("rank-{rank:05}.profile.json"));
    match File::create_new(&path) {
        Ok(_) => Ok((name.to_owned(), path)),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            Err(io::Error::new(error.kind(), Taken(name.to_owned())))
        }
        Err(error) => Err(error),
    }
}
