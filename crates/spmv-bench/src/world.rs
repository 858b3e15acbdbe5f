//! The ranks of a launch: starting MPI, agreeing on errors, and ending together.

use std::fmt::{self, Debug};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Deref;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, panic, thread};

use anyhow::{Context, Result, anyhow};
use mpi::collective::SystemOperation;
use mpi::datatype::{Partition, PartitionMut};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Equivalence, Root};
use profile_format::Plain;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::launcher::Parent;
use crate::watchdog::{self, Watchdog};

const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;
/// How long a rank that has failed waits for the others to fail too, before it ends them.
const PATIENCE: Duration = Duration::from_secs(3);

/// Ends a command that runs without MPI as [`World::run`] ends the others.
pub(crate) fn alone(outcome: Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    let error = Agreed::from(&error);
    eprintln!("error: {error}");
    ExitCode::from(error.exit_code)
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
                let lines: Vec<_> =
                    usage.to_string().lines().map(|it| Plain(it).to_string()).collect();
                Self {
                    exit_code: WRONG_USAGE,
                    text: lines.join("\n").trim_start_matches("error: ").to_owned(),
                }
            }
            _ => Self { exit_code: FAILED, text: Plain(format!("{error:#}")).to_string() },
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
    /// all ranks end and the cause is printed. `limit` is the user's, on any stage without progress.
    pub(crate) fn run(limit: Option<Duration>, job: impl FnOnce(&Self) -> Result<()>) -> ExitCode {
        Self::start(limit, Ok(job))
    }

    /// Ends the launch, whose other ranks may have been given sound flags, with one message.
    pub(crate) fn refuse(usage: clap::Error) -> ExitCode {
        Self::start(None, Err::<fn(&Self) -> Result<()>, _>(usage.into()))
    }

    fn start(limit: Option<Duration>, job: Result<impl FnOnce(&Self) -> Result<()>>) -> ExitCode {
        let parent = Parent::find();
        if let Some(warning) = parent.and_then(Parent::warning) {
            eprintln!("warning: {warning}");
        }
        // Ranks cannot agree on one message, so the others wait in silence for the first to speak.
        let refuse = |cause: &dyn fmt::Display| {
            match parent.is_none_or(|parent| parent.is_speaker()) {
                true => eprintln!("error: {cause}"),
                false => thread::sleep(PATIENCE),
            }
            ExitCode::from(FAILED)
        };
        if let Err(missing) = spmv_core::load_cray_gtl() {
            return refuse(&missing);
        }
        watchdog::preparing("while starting MPI");
        let _watchdog = match Watchdog::start(limit, parent.is_none_or(|parent| parent.rank == 0)) {
            Ok(watchdog) => watchdog,
            Err(error) => return alone(Err(error).context("cannot start the watchdog's thread")),
        };
        let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled)
            .expect("MPI is started only here");
        if let Some(parent) = parent
            && let Some(mismatch) = parent.mismatch(universe.world().size() as u32)
        {
            return refuse(&mismatch);
        }
        // Unwinding would finalize MPI, which waits for ranks that are waiting for us.
        let (report, main_thread) = (panic::take_hook(), thread::current().id());
        panic::set_hook(Box::new(move |panic| {
            report(panic);
            // Only the main thread may call MPI.
            match thread::current().id() == main_thread {
                true => SimpleCommunicator::world().abort(FAILED.into()),
                false => watchdog::exit_at_once(),
            }
        }));
        // Ranks that have failed meet here, apart from whatever the others are doing.
        let exit = Self(universe.world().duplicate());
        let world = Self(universe.world());
        let is_one_node = world.split_shared(0).size() == world.0.size();
        world.share_status(is_one_node);
        watchdog::preparing("while setting up");
        let outcome = world.agree(job).and_then(|job| job(&world));
        watchdog::preparing("while ending MPI");
        let code = outcome.map_or_else(|error| exit.fail(error), |()| ExitCode::SUCCESS);
        if !is_one_node && !crate::environment::is_open_mpi() {
            exit.quiesce();
        }
        code
    }

    /// Collective. Over UCX's TCP, MPICH 4.0 hangs in `MPI_Finalize` if a rank answers another's
    /// flush from within an earlier call: the other then stops listening before it is asked in turn.
    fn quiesce(&self) {
        self.barrier();
        thread::sleep(Duration::from_millis(200));
    }

    /// Collective. Gives the watchdogs a folder to meet in, for as long as there is none for results.
    fn share_status(&self, is_one_node: bool) {
        // Nodes mostly share the working directory, and seldom that for temporary files.
        let parent = if is_one_node { env::temp_dir() } else { PathBuf::new() };
        let name = self.broadcast(0, &format!(".haloscope-{:016x}", fastrand::u64(..)));
        watchdog::share_status_in(&parent.join(name), self.rank(), self.size());
    }

    fn fail(&self, error: anyhow::Error) -> ExitCode {
        if !self.all_arrive() {
            let own = Agreed::from(&error);
            eprintln!("error: {own} (on rank {})", self.rank());
            self.0.abort(own.exit_code.into());
        }
        let agreed = self.first_failure(Some(&error)).expect("this rank has failed");
        if self.is_root() {
            eprintln!("error: {agreed}");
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
        let own = own.map(Agreed::from).map(|own| (own.exit_code, own.text));
        spmv_core::first_failure(&self.0, own).map(|(exit_code, text)| Agreed { exit_code, text })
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

    /// Collective. Every rank's value on rank 0, and nothing on the others.
    pub(crate) fn gather<T: Serialize + DeserializeOwned>(&self, own: &T) -> Vec<T> {
        let root = self.0.process_at_rank(0);
        let json = serde_json::to_vec(own).expect("our types have no keys but strings");
        if !self.is_root() {
            root.gather_into(&(json.len() as i32));
            root.gather_varcount_into(&json[..]);
            return Vec::new();
        }
        let mut lengths = vec![0_i32; self.size() as usize];
        root.gather_into_root(&(json.len() as i32), &mut lengths[..]);
        let starts = starts(&lengths);
        let mut all = vec![0_u8; lengths.iter().sum::<i32>() as usize];
        root.gather_varcount_into_root(
            &json[..],
            &mut PartitionMut::new(&mut all[..], &lengths[..], &starts[..]),
        );
        let value = |(start, length): (i32, i32)| {
            serde_json::from_slice(&all[start as usize..][..length as usize])
                .expect("all ranks run the same program")
        };
        starts.into_iter().zip(lengths).map(value).collect()
    }

    /// Collective. Each rank's own of the values that rank 0 has for all.
    pub(crate) fn scatter<T: Serialize + DeserializeOwned>(&self, all: &[T]) -> T {
        let (root, mut length) = (self.0.process_at_rank(0), 0_i32);
        let to_json =
            |value| serde_json::to_vec(value).expect("our types have no keys but strings");
        let texts: Vec<_> = all.iter().map(to_json).collect();
        let lengths: Vec<_> = texts.iter().map(|text| text.len() as i32).collect();
        match self.is_root() {
            true => root.scatter_into_root(&lengths[..], &mut length),
            false => root.scatter_into(&mut length),
        }
        let (joined, mut own) = (texts.concat(), vec![0_u8; length as usize]);
        match self.is_root() {
            true => root.scatter_varcount_into_root(
                &Partition::new(&joined[..], &lengths[..], starts(&lengths)),
                &mut own[..],
            ),
            false => root.scatter_varcount_into(&mut own[..]),
        }
        serde_json::from_slice(&own).expect("all ranks run the same program")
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

/// Where each of these parts begins when they lie end to end.
fn starts(lengths: &[i32]) -> Vec<i32> {
    let start = |end: &mut i32, length| Some(std::mem::replace(end, *end + length));
    lengths.iter().copied().scan(0, start).collect()
}

impl Deref for World {
    type Target = SimpleCommunicator;

    fn deref(&self) -> &SimpleCommunicator {
        &self.0
    }
}
