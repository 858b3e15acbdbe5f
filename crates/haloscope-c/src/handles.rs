//! The matrices that exist. A handle is a number that is never given out twice, so a stale or wild
//! one is an error and not a crash.

use std::collections::BTreeMap;
use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::communicator::expect_running_mpi;
use crate::failure::{Code, Failure, Result};
use crate::product::Product;

/// C's `haloscope_matrix *`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub(crate) struct Handle(usize);

/// Empty once destroyed, for a thread that was waiting for its turn.
type Slot = Arc<Mutex<Option<Product>>>;

fn live() -> MutexGuard<'static, BTreeMap<Handle, Slot>> {
    static LIVE: Mutex<BTreeMap<Handle, Slot>> = Mutex::new(BTreeMap::new());
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Handle {
    pub(crate) const NULL: Self = Self(0);

    pub(crate) fn new(product: Product) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        let handle = Self(NEXT.fetch_add(1, Ordering::Relaxed));
        live().insert(handle, Arc::new(Mutex::new(Some(product))));
        handle
    }

    /// Calls `work` once no other thread is using the matrix.
    pub(crate) fn with<T>(self, work: impl FnOnce(&mut Product) -> Result<T>) -> Result<T> {
        let slot = live().get(&self).cloned().ok_or_else(|| self.unknown())?;
        expect_running_mpi()?;
        let mut product = slot.lock().map_err(|_| damaged())?;
        work(product.as_mut().ok_or_else(|| self.unknown())?)
    }

    /// Collective.
    pub(crate) fn destroy(self) -> Result<()> {
        let slot = live().remove(&self).ok_or_else(|| self.unknown())?;
        let taken =
            expect_running_mpi().and_then(|()| Ok(slot.lock().map_err(|_| damaged())?.take()));
        if taken.is_err() {
            // Freeing it would call MPI, or free buffers that MPI may still write to.
            mem::forget(slot);
        }
        taken?.ok_or_else(|| self.unknown())?.close()
    }

    fn unknown(self) -> Failure {
        Code::ARGUMENT.because(match self {
            Self::NULL => "the matrix is null",
            _ => "the matrix has been destroyed, or was never created",
        })
    }
}

fn damaged() -> Failure {
    Code::INTERNAL.because("an earlier fault in Haloscope itself has left the matrix unusable")
}
