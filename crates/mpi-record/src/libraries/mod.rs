//! The regions that libraries mark by themselves, as a source of events.

mod hypre;
mod kokkos;
mod nvtx;
mod petsc;

use std::cell::RefCell;
use std::thread::LocalKey;

use region_recorder::Key;

use crate::host::regions;

/// A thread's open ranges of one library, whose end does not repeat the name. An excluded one has no key.
type Ranges = RefCell<Vec<Option<Key>>>;

/// Returns how many were open before.
fn push(ranges: &'static LocalKey<Ranges>, key: Option<Key>) -> usize {
    let push = |ranges: &Ranges| {
        ranges.borrow_mut().push(key);
        ranges.borrow().len() - 1
    };
    ranges.try_with(push).unwrap_or(0)
}

/// Returns how many stay open, or nothing if there was none.
fn pop(ranges: &'static LocalKey<Ranges>) -> Option<usize> {
    let pop = |ranges: &Ranges| {
        let key = ranges.borrow_mut().pop()?;
        regions::leave(key);
        Some(ranges.borrow().len())
    };
    ranges.try_with(pop).ok()?
}
