//! The ranks of a launch: starting MPI, agreeing on errors, and ending together.

use std::fmt::{self, Debug};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Deref;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, panic, thread};

use anyhow::{Result, anyhow};
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Equivalence, Root};

const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;
/// How long a rank that has failed waits for the others to fail too, before it ends them.
const PATIENCE: Duration = Duration::from_secs(3);

/// Whether a launcher started this process as one of its ranks.
pub(crate) fn is_launched() -> bool {
    ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"].iter().any(|name| env::var_os(name).is_some())
}

/// An error that every rank has, as it will be printed.
#[derive(Debug)]
struct Agreed {
    exit_code: u8,
    text: String,
}

impl Agreed {
    fn from(error: &anyhow::Error) -> Self {
        match (error.downcast_ref::<Self>(), error.downcast_ref::<clap::Error>()) {
            (Some(agreed), _) => Self { exit_code: agreed.exit_code, text: agreed.text.clone() },
            (_, Some(usage)) => {
                Self { exit_code: WRONG_USAGE, text: usage.to_string().trim_end().to_owned() }
            }
            _ => Self { exit_code: FAILED, text: format!("error: {error:#}") },
        }
    }
}

impl fmt::Display for Agreed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for Agreed {}

pub(crate) struct World(SimpleCommunicator);

impl World {
    /// Runs `job` between the start and the end of MPI. However it fails, on however many ranks,
    /// all ranks end and the cause is printed.
    pub(crate) fn run(job: impl FnOnce(&Self) -> Result<()>) -> ExitCode {
        Self::start(Ok(job))
    }

    /// Ends the launch, whose other ranks may have been given sound flags, with one message.
    pub(crate) fn refuse(usage: clap::Error) -> ExitCode {
        Self::start(Err::<fn(&Self) -> Result<()>, _>(usage.into()))
    }

    fn start(job: Result<impl FnOnce(&Self) -> Result<()>>) -> ExitCode {
        let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled)
            .expect("MPI is started only here");
        // Unwinding would finalize MPI, which waits for ranks that are waiting for us.
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            report(panic);
            SimpleCommunicator::world().abort(FAILED.into());
        }));
        // Ranks that have failed meet here, apart from whatever the others are doing.
        let exit = Self(universe.world().duplicate());
        let world = Self(universe.world());
        match world.agree(job).and_then(|job| job(&world)) {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => exit.fail(error),
        }
    }

    fn fail(&self, error: anyhow::Error) -> ExitCode {
        if !self.all_arrive() {
            let own = Agreed::from(&error);
            eprintln!("{own} (on rank {})", self.rank());
            self.0.abort(own.exit_code.into());
        }
        let agreed = self.first_failure(Some(&error)).expect("this rank has failed");
        if self.is_root() {
            eprintln!("{agreed}");
        }
        ExitCode::from(agreed.exit_code)
    }

    fn all_arrive(&self) -> bool {
        let (began, mut barrier) = (Instant::now(), self.0.immediate_barrier());
        while let Err(pending) = barrier.test() {
            if began.elapsed() > PATIENCE {
                std::mem::forget(pending);
                return false;
            }
            barrier = pending;
            thread::sleep(Duration::from_millis(1));
        }
        true
    }

    /// Collective. Turns any rank's error into every rank's.
    pub(crate) fn agree<T>(&self, own: Result<T>) -> Result<T> {
        match self.first_failure(own.as_ref().err()) {
            Some(agreed) => Err(agreed.into()),
            None => own,
        }
    }

    fn first_failure(&self, own: Option<&anyhow::Error>) -> Option<Agreed> {
        let first = self.reduce(own.map_or(u32::MAX, |_| self.rank()), SystemOperation::min());
        if first == u32::MAX {
            return None;
        }
        let own = own.map(Agreed::from).unwrap_or(Agreed { exit_code: 0, text: String::new() });
        let mut exit_code = own.exit_code;
        self.0.process_at_rank(first as i32).broadcast_into(&mut exit_code);
        let text = self.broadcast(first, &own.text);
        Some(Agreed {
            exit_code,
            text: if first == 0 { text } else { format!("{text} (on rank {first})") },
        })
    }

    /// Collective. Ranks that were told different things would wait for each other for ever.
    pub(crate) fn expect_alike(&self, what: &str, own: &impl Debug) -> Result<()> {
        let mut hasher = DefaultHasher::new();
        format!("{own:?}").hash(&mut hasher);
        let mut roots = hasher.finish();
        self.0.process_at_rank(0).broadcast_into(&mut roots);
        self.agree(if roots == hasher.finish() {
            Ok(())
        } else {
            Err(anyhow!("the ranks differ in {what}; see that the launcher passes the same to all"))
        })
    }

    /// Collective. The text of the rank `from`.
    pub(crate) fn broadcast(&self, from: u32, text: &str) -> String {
        let (root, mut bytes) = (self.0.process_at_rank(from as i32), text.as_bytes().to_vec());
        let mut len = bytes.len() as u64;
        root.broadcast_into(&mut len);
        bytes.resize(len as usize, 0);
        if len > 0 {
            root.broadcast_into(&mut bytes[..]);
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn reduce<T: Equivalence + Default>(&self, own: T, how: SystemOperation) -> T {
        let mut all = T::default();
        self.0.all_reduce_into(&own, &mut all, how);
        all
    }

    /// Collective.
    pub(crate) fn max<T: Equivalence + Default>(&self, own: T) -> T {
        self.reduce(own, SystemOperation::max())
    }

    /// Collective.
    pub(crate) fn sum<T: Equivalence + Default>(&self, own: T) -> T {
        self.reduce(own, SystemOperation::sum())
    }

    pub(crate) fn rank(&self) -> u32 {
        self.0.rank() as u32
    }

    pub(crate) fn size(&self) -> u32 {
        self.0.size() as u32
    }

    pub(crate) fn is_root(&self) -> bool {
        self.rank() == 0
    }

    pub(crate) fn barrier(&self) {
        self.0.barrier();
    }
}

impl Deref for World {
    type Target = SimpleCommunicator;

    fn deref(&self) -> &SimpleCommunicator {
        &self.0
    }
}
