//! The binary interfaces of Open MPI and of the MPICH family, as their `mpi.h` files define them.

use std::ffi::{CStr, c_int};

use crate::host::loader;

/// One argument of a call. Only the low half of an `int` or of MPICH's handles has a meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Arg(pub(crate) usize);

impl Arg {
    pub(crate) const ONE: Self = Self(1);

    pub(crate) fn of<T>(place: *const T) -> Self {
        Self(place.expose_provenance())
    }

    pub(crate) fn from_int(value: c_int) -> Self {
        Self(value as usize)
    }

    pub(crate) fn int(self) -> c_int {
        self.0 as c_int
    }

    pub(crate) fn fits_int(self) -> bool {
        c_int::try_from(self.0 as i64).is_ok()
    }

    /// # Safety
    /// It points to more than `place` values of that type.
    #[inline(always)]
    pub(crate) unsafe fn read<T>(self, place: usize) -> T {
        // SAFETY: as promised. Fortran may align a status for its integers only.
        unsafe { std::ptr::with_exposed_provenance::<T>(self.0).add(place).read_unaligned() }
    }
}

/// A communicator, datatype, request or the like.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Handle(pub(crate) usize);

impl From<Handle> for Arg {
    fn from(handle: Handle) -> Self {
        Self(handle.0)
    }
}

/// Room for an `MPI_Status` of either family.
pub(crate) type Status = [u64; 3];

/// What a status says.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrival {
    pub(crate) source: c_int,
    pub(crate) tag: c_int,
    pub(crate) bytes: u64,
    pub(crate) is_cancelled: bool,
    /// It has a meaning only after `MPI_ERR_IN_STATUS`.
    pub(crate) error: c_int,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Abi {
    /// Open MPI's handles are pointers, and MPICH's are `int`.
    is_open_mpi: bool,
    pub(crate) any_source: c_int,
    pub(crate) root: c_int,
    pub(crate) cartesian: c_int,
    pub(crate) graph: c_int,
    pub(crate) error_in_status: c_int,
    pub(crate) in_place: Arg,
    pub(crate) status_ignore: Arg,
    pub(crate) comm_world: Handle,
    pub(crate) comm_null: Handle,
    pub(crate) byte: Handle,
    pub(crate) no_op: Handle,
}

impl Abi {
    pub(crate) const MPICH: Self = Self {
        is_open_mpi: false,
        any_source: -2,
        root: -3,
        cartesian: 2,
        graph: 1,
        error_in_status: 17,
        in_place: Arg(usize::MAX),
        status_ignore: Arg(1),
        comm_world: Handle(0x4400_0000),
        comm_null: Handle(0x0400_0000),
        byte: Handle(0x4c00_010d),
        no_op: Handle(0x5800_000e),
    };

    pub(crate) fn open_mpi() -> Option<Self> {
        let handle = |name: &CStr| Some(Handle(loader::find_variable(name)?.addr().get()));
        Some(Self {
            is_open_mpi: true,
            any_source: -1,
            root: -4,
            cartesian: 1,
            graph: 2,
            error_in_status: 18,
            in_place: Arg(1),
            status_ignore: Arg(0),
            comm_world: handle(c"ompi_mpi_comm_world")?,
            comm_null: handle(c"ompi_mpi_comm_null")?,
            byte: handle(c"ompi_mpi_byte")?,
            no_op: handle(c"ompi_mpi_op_no_op")?,
        })
    }

    /// Whether `MPI_Waitall` succeeds with a failed persistent request if it is given statuses.
    #[inline(always)]
    pub(crate) fn hides_errors_in_statuses(&self) -> bool {
        self.is_open_mpi
    }

    #[inline(always)]
    pub(crate) fn handle(&self, argument: Arg) -> Handle {
        Handle(if self.is_open_mpi { argument.0 } else { argument.0 as u32 as usize })
    }

    /// # Safety
    /// `handles` points to more than `place` handles.
    #[inline(always)]
    pub(crate) unsafe fn handle_in(&self, handles: Arg, place: usize) -> Handle {
        // SAFETY: as promised.
        Handle(unsafe {
            if self.is_open_mpi { handles.read(place) } else { handles.read::<u32>(place) as usize }
        })
    }

    /// The program's status, or `spare` if it wants none.
    #[inline(always)]
    pub(crate) fn status_or(&self, status: Arg, spare: *mut Status) -> Arg {
        if status == self.status_ignore { Arg::of(spare) } else { status }
    }

    /// Reads the fields in place, since a call of `MPI_Get_elements_x` for every message would
    /// cost as much as all the rest.
    ///
    /// # Safety
    /// `statuses` points to more than `place` statuses.
    #[inline(always)]
    pub(crate) unsafe fn arrival(&self, statuses: Arg, place: usize) -> Arrival {
        if self.is_open_mpi {
            // SAFETY: as promised.
            let [source, tag, error, cancelled, low, high] = unsafe { statuses.read(place) };
            Arrival { source, tag, bytes: join(low, high), is_cancelled: cancelled != 0, error }
        } else {
            // SAFETY: as promised.
            let [low, high, source, tag, error]: [c_int; 5] = unsafe { statuses.read(place) };
            Arrival { source, tag, bytes: join(low, high >> 1), is_cancelled: high & 1 != 0, error }
        }
    }
}

fn join(low: c_int, high: c_int) -> u64 {
    u64::from(low as u32) | u64::from(high as u32) << 32
}
