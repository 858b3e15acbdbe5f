//! Which rank of which launch this process is, found without MPI.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{self, Path};
use std::time::UNIX_EPOCH;

use profile_format::{DEFAULT_RESULTS_DIR, LaunchFolder, Origin};

use crate::settings::{first_set, parse};
use crate::{Error, Settings};

struct Launcher {
    name: &'static str,
    rank: &'static str,
    ranks: &'static [&'static str],
    /// Variables that agree on all ranks of a launch and together tell it from others.
    identity: &'static [&'static str],
    /// Batch systems also give a rank to the job's script, whose children are on their own.
    is_batch_script: fn() -> bool,
}

/// The innermost first: `mpirun` within a batch job leaves the job's variables in place.
const LAUNCHERS: [Launcher; 5] = [
    Launcher {
        name: "openmpi",
        rank: "OMPI_COMM_WORLD_RANK",
        ranks: &["OMPI_COMM_WORLD_SIZE"],
        identity: &["PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"],
        is_batch_script: || false,
    },
    Launcher {
        name: "pals",
        rank: "PALS_RANKID",
        ranks: &["PMI_SIZE"],
        identity: &["PALS_APID"],
        is_batch_script: || false,
    },
    Launcher {
        name: "pmi",
        rank: "PMI_RANK",
        ranks: &["PMI_SIZE"],
        identity: &["PMI_JOBID", "SLURM_JOB_ID", "SLURM_STEP_ID", "PBS_JOBID"],
        is_batch_script: || false,
    },
    Launcher {
        name: "slurm",
        rank: "SLURM_PROCID",
        ranks: &["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"],
        identity: &["SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"],
        is_batch_script: || {
            first_set(&["SLURM_STEP_ID"]).is_none() && first_set(&["SLURMD_NODENAME"]).is_some()
        },
    },
    Launcher {
        name: "pbs",
        rank: "PBS_VNODENUM",
        ranks: &["PBS_NP"],
        identity: &["PBS_JOBID"],
        is_batch_script: || first_set(&["PBS_TASKNUM"]).is_some_and(|(_, task)| task == "1"),
    },
];

impl Launcher {
    fn detect() -> Option<&'static Self> {
        LAUNCHERS.iter().find(|it| first_set(&[it.rank]).is_some() && !(it.is_batch_script)())
    }

    fn place(&self) -> Result<(u32, u32), Error> {
        let number = |names: &[&'static str]| {
            let expected = "a whole number, or a program that calls Settings::rank";
            let unset = Error::Variable { name: names[0], value: String::new(), expected };
            parse(names, expected, |text| text.parse().ok())?.ok_or(unset)
        };
        Ok((number(&[self.rank])?, number(self.ranks)?))
    }

    fn identity(&self) -> Vec<u8> {
        let values = self.identity.iter().filter_map(|&name| first_set(&[name]));
        let values: Vec<_> = values.map(|(_, value)| value.into_encoded_bytes()).collect();
        (self.name == "pmi").then(hydra_control_port).flatten().unwrap_or(values.join(&0))
    }
}

/// MPICH's launcher puts nothing that tells launches apart into the environment, but it starts
/// the proxy on every node with its own address.
fn hydra_control_port() -> Option<Vec<u8>> {
    let parent = |pid: &u32| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
    };
    std::iter::successors(parent(&std::process::id()), parent).find_map(|pid| {
        let command = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        let mut words = command.split(|&byte| byte == 0);
        words.next().filter(|program| program.ends_with(b"pmi_proxy"))?;
        Some(words.skip_while(|word| word != b"--control-port").nth(1)?.to_owned())
    })
}

/// Finds this process's place, and claims its files in the launch's folder.
pub(crate) fn join(settings: &Settings) -> Result<(Origin, LaunchFolder), Error> {
    let launcher = Launcher::detect();
    let (rank, ranks) = match (settings.rank, launcher) {
        (Some(place), _) => place,
        (None, Some(launcher)) => launcher.place()?,
        (None, None) => (0, 1),
    };
    if rank >= ranks {
        return Err(Error::Rank { rank, ranks });
    }
    let results = settings.results_dir().unwrap_or(Path::new(DEFAULT_RESULTS_DIR));
    // The program may change its working directory later.
    let folder = path::absolute(results).and_then(|results| match &settings.launch {
        Some(name) => claim(&results, name, rank, ranks),
        None => claim_first_free(&results, &launch_name(launcher, &results, ranks), rank, ranks),
    });
    let folder = folder.map_err(|cause| Error::Results { path: results.to_owned(), cause })?;
    Ok((Origin { launch: folder.launch().to_owned(), rank, ranks, host: host_name() }, folder))
}

fn launch_name(launcher: Option<&Launcher>, results: &Path, ranks: u32) -> String {
    if ranks == 1 {
        let now = UNIX_EPOCH.elapsed().unwrap_or_default();
        return format!("run-{}-{}", now.as_millis(), std::process::id());
    }
    let identity = launcher.map(Launcher::identity).filter(|identity| !identity.is_empty());
    let identity = identity.as_deref().unwrap_or(results.as_os_str().as_encoded_bytes());
    // FNV-1a, because ranks may be different builds, and Open MPI's key is not for sharing.
    let fnv = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash = identity.iter().fold(0xcbf2_9ce4_8422_2325, fnv);
    format!("{}-{:012x}", launcher.map_or("run", |launcher| launcher.name), hash >> 16)
}

/// A name comes twice when each rank is a script that runs two programs. Every rank then finds its
/// own files in the first folder, and so all move on to the same second one.
fn claim_first_free(results: &Path, name: &str, rank: u32, ranks: u32) -> io::Result<LaunchFolder> {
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

fn claim(results: &Path, name: &str, rank: u32, ranks: u32) -> io::Result<LaunchFolder> {
    let folder = LaunchFolder::create(results, ranks, name)?;
    match File::create_new(folder.path().join(format!("rank-{rank:05}.profile.json"))) {
        Ok(_) => Ok(folder),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            Err(io::Error::new(error.kind(), Taken(name.to_owned())))
        }
        Err(error) => Err(error),
    }
}

fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the call writes no more than the length that it is given.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    std::ffi::CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}
