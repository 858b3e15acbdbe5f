//! Telling which MPI the program has, and asking it about the program's handles.
//!
//! The questions go to the `PMPI_` functions behind ours, so they are not recorded.

pub(crate) mod abi;
pub(crate) mod clocks;
pub(crate) mod topology;

use std::ffi::{CStr, c_int, c_void};
use std::mem::transmute;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::OnceLock;

use self::abi::{Abi, Arg, Handle, Status};
use crate::host::loader;

/// These keep the promise of the MPICH ABI Compatibility Initiative.
const MPICH_FAMILY: [&str; 3] = ["MPICH", "MVAPICH", "Intel(R) MPI"];
/// MPICH's `MPI_MAX_LIBRARY_VERSION_STRING`, which is the larger.
const LONGEST_TEXT: usize = 8192;

/// Calls one of MPI's functions off the hot path, and gives nothing if it is missing or fails.
macro_rules! ask {
    ($name:literal $(, $argument:expr)*) => {{
        static FOUND: std::sync::OnceLock<Option<usize>> = std::sync::OnceLock::new();
        let find = || $crate::host::loader::find_next($name).map(|it| it.addr().get());
        let arguments = [$($crate::mpi::library::abi::Arg::from($argument)),*];
        FOUND.get_or_init(find).and_then(|function| {
            // SAFETY: the arguments are as the MPI standard has them for a function of this name.
            unsafe { $crate::mpi::library::call(function, &arguments) }
        })
    }};
}
use ask;

/// # Safety
/// The function takes these arguments, of which there are seven at most.
unsafe fn call(function: usize, arguments: &[Arg]) -> Option<()> {
    type Function = unsafe extern "C-unwind" fn(Arg, Arg, Arg, Arg, Arg, Arg, Arg) -> c_int;
    let [a, b, c, d, e, f, g] = std::array::from_fn(|at| *arguments.get(at).unwrap_or(&Arg(0)));
    // SAFETY: a C function does not see the arguments past its own.
    (unsafe { transmute::<usize, Function>(function)(a, b, c, d, e, f, g) } == 0).then_some(())
}

impl<T: ?Sized> From<&mut T> for Arg {
    fn from(place: &mut T) -> Self {
        Self::of(std::ptr::from_mut(place).cast::<u8>())
    }
}

impl From<c_int> for Arg {
    fn from(value: c_int) -> Self {
        Self::from_int(value)
    }
}

#[derive(Debug)]
pub(crate) struct Mpi {
    abi: Abi,
    type_size: unsafe extern "C" fn(Handle, *mut i64) -> c_int,
    /// Such as `Open MPI v4.1.4`.
    pub(crate) name: String,
}

impl Deref for Mpi {
    type Target = Abi;

    fn deref(&self) -> &Abi {
        &self.abi
    }
}

impl Mpi {
    /// It may be called before MPI has started. The error names the library.
    pub(crate) fn identify() -> Result<&'static Self, &'static String> {
        static IDENTIFIED: OnceLock<Result<Mpi, String>> = OnceLock::new();
        IDENTIFIED.get_or_init(Self::from_version).as_ref()
    }

    fn from_version() -> Result<Self, String> {
        let version = text(|buffer, length| ask!(c"PMPI_Get_library_version", buffer, length))
            .ok_or("an MPI without the profiling interface of MPI 3")?;
        let first_clause = version.split(['\n', ',']).next().unwrap_or_default();
        let name = Vec::from_iter(first_clause.split_whitespace()).join(" ");

        let (mut standard_abi, mut minor) = (-1, -1);
        ask!(c"PMPI_Abi_get_version", &mut standard_abi, &mut minor);
        let abi = match name.as_str() {
            _ if standard_abi > 0 => return Err(format!("{name} with the standard ABI of MPI 5")),
            name if name.starts_with("Open MPI") => Abi::open_mpi(),
            name => MPICH_FAMILY.iter().any(|member| name.contains(member)).then_some(Abi::MPICH),
        };
        let Some((abi, type_size)) = abi.zip(loader::find_next(c"PMPI_Type_size_x")) else {
            return Err(name);
        };
        // SAFETY: the standard gives it this signature.
        let type_size = unsafe {
            transmute::<NonNull<c_void>, unsafe extern "C" fn(Handle, *mut i64) -> c_int>(type_size)
        };
        Ok(Self { abi, type_size, name })
    }

    /// Whether a status that MPI fills in reads as we expect. Its layout is not MPI's to promise.
    pub(crate) fn has_known_status(&self) -> bool {
        const BYTES: u64 = 5_000_000_007;
        let mut status = Status::default();
        ask!(c"PMPI_Status_set_elements_x", &mut status, self.byte, Arg(BYTES as usize));
        // SAFETY: it is one status.
        unsafe { self.arrival(Arg::of(&status), 0) }.bytes == BYTES
    }

    /// # Safety
    /// MPI has just accepted the datatype, for a count above zero.
    #[inline(always)]
    pub(crate) unsafe fn type_size(&self, datatype: Handle) -> u64 {
        let mut size = 0;
        // SAFETY: as promised.
        unsafe { (self.type_size)(datatype, &mut size) };
        size.max(0) as u64
    }

    /// Calls the communicator's error handler, which may end the program or throw an exception.
    #[cold]
    pub(crate) fn raise(&self, comm: Handle, error: c_int) {
        ask!(c"PMPI_Comm_call_errhandler", comm, error);
    }

    /// MPICH leaves the status of `MPI_Isendrecv` empty before 4.1.
    pub(crate) fn has_status_of_isendrecv(&self) -> bool {
        !(self.name.starts_with("MPICH") && self.name.contains(" 4.0"))
    }

    pub(crate) fn world_group(&self) -> Option<Group> {
        Group::made_by(|group| ask!(c"PMPI_Comm_group", self.comm_world, group))
    }

    /// The same for a program that has a session and no `MPI_COMM_WORLD`.
    pub(crate) fn world_group_of(&self, session: Handle) -> Option<Group> {
        let set = Arg::of(c"mpi://WORLD".as_ptr());
        Group::made_by(|group| ask!(c"PMPI_Group_from_session_pset", session, set, group))
    }

    /// Its own group, and the remote one of an intercommunicator.
    pub(crate) fn groups(&self, comm: Handle) -> Option<(Group, Option<Group>)> {
        let mut is_inter = 0;
        ask!(c"PMPI_Comm_test_inter", comm, &mut is_inter)?;
        let remote = || Group::made_by(|group| ask!(c"PMPI_Comm_remote_group", comm, group));
        let local = Group::made_by(|group| ask!(c"PMPI_Comm_group", comm, group))?;
        Some((local, (is_inter != 0).then(remote).flatten()))
    }

    pub(crate) fn communicator_name(&self, comm: Handle) -> String {
        text(|buffer, length| ask!(c"PMPI_Comm_get_name", comm, buffer, length)).unwrap_or_default()
    }
}

fn text(fill: impl FnOnce(&mut [u8], &mut c_int) -> Option<()>) -> Option<String> {
    let mut buffer = vec![0; LONGEST_TEXT + 1];
    fill(&mut buffer, &mut 0)?;
    Some(CStr::from_bytes_until_nul(&buffer).ok()?.to_string_lossy().into_owned())
}

/// An `MPI_Group` of ours.
#[derive(Debug)]
pub(crate) struct Group(Handle);

impl Group {
    fn made_by(make: impl FnOnce(&mut Handle) -> Option<()>) -> Option<Self> {
        let mut handle = Handle::default();
        make(&mut handle).map(|()| Self(handle))
    }

    pub(crate) fn rank(&self) -> u32 {
        let mut rank = 0;
        ask!(c"PMPI_Group_rank", self.0, &mut rank);
        rank as u32
    }

    pub(crate) fn size(&self) -> u32 {
        let mut size = 0;
        ask!(c"PMPI_Group_size", self.0, &mut size);
        size as u32
    }

    /// Each member's rank in `world`. One that is not in it gets a number past any rank.
    pub(crate) fn ranks_in(&self, world: &Self) -> Vec<u32> {
        let mut ranks = Vec::from_iter(0..self.size());
        let (size, mut translated) = (ranks.len() as c_int, vec![u32::MAX; ranks.len()]);
        ask!(c"PMPI_Group_translate_ranks", self.0, size, &mut *ranks, world.0, &mut *translated);
        translated
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        ask!(c"PMPI_Group_free", &mut self.0);
    }
}
