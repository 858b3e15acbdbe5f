//! Large-count collectives with arrays of counts, on an MPI that lacks them.
//!
//! A program that links such a function weakly, as mpi4py's wheels do, finds ours and takes it that
//! MPI has it. So its arrays are copied to `int` for the ordinary form. This runs before MPI has
//! checked anything.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::{Mutex, PoisonError};

use crate::mpi::library::Mpi;
use crate::mpi::library::abi::Arg;
use crate::mpi::library::topology;

/// By request. MPI may read them until it completes, which it has once its handle comes again.
static IN_USE: Mutex<BTreeMap<usize, Vec<Vec<c_int>>>> = Mutex::new(BTreeMap::new());

/// Which ranks the arrays have an entry for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Entries {
    /// Those that it exchanges data with, at this root only.
    AtRoot(Arg),
    /// Likewise on every rank, but with no arrays for sending if this buffer is in place.
    Partners(Arg),
    OwnGroup,
    Neighbors,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Array {
    Sending(Arg),
    Receiving(Arg),
}

/// Gives nothing, without a call of `ordinary`, if a value does not fit.
#[cold]
pub(super) unsafe fn call<const N: usize>(
    counts: &[Arg],
    arrays: [Array; N],
    entries: Entries,
    comm: Arg,
    request: Option<Arg>,
    ordinary: impl FnOnce([Arg; N]) -> c_int,
) -> Option<c_int> {
    let mpi = Mpi::identify().ok().filter(|_| counts.iter().all(|count| count.fits_int()))?;
    let [sending, receiving] = entries.count(mpi, comm)?;
    let copies = arrays.iter().map(|&array| match array {
        Array::Sending(values) => narrow(values, sending),
        Array::Receiving(values) => narrow(values, receiving),
    });
    let copies = copies.collect::<Option<Vec<_>>>()?;
    let outcome = ordinary(std::array::from_fn(|place| Arg::of(copies[place].as_ptr())));
    if let (0, Some(request)) = (outcome, request) {
        let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        in_use.insert(mpi.handle_in(request, 0).0, copies);
    }
    Some(outcome)
}

/// One entry more, since Open MPI reads the first of an array that has none.
unsafe fn narrow(values: Arg, length: usize) -> Option<Vec<c_int>> {
    let value = |place| (values.0 != 0).then(|| values.read::<i64>(place))?.try_into().ok();
    (0..length).map(value).chain([Some(0)]).collect()
}

impl Entries {
    /// For sending, and for receiving.
    fn count(self, mpi: &Mpi, comm: Arg) -> Option<[usize; 2]> {
        let (own, remote) = mpi.groups(mpi.handle(comm))?;
        let partners = remote.as_ref().unwrap_or(&own).size() as usize;
        let as_root = if remote.is_some() { mpi.root } else { own.rank() as c_int };
        Some(match self {
            Self::AtRoot(root) => [if root.int() == as_root { partners } else { 0 }; 2],
            Self::Partners(buffer) => [if buffer == mpi.in_place { 0 } else { partners }, partners],
            Self::OwnGroup => [own.size() as usize; 2],
            Self::Neighbors => {
                let [sources, destinations] = topology::ranks(mpi, mpi.handle(comm), own.rank())?;
                [destinations.len(), sources.len()]
            }
        })
    }
}
