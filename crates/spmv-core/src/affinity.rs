//! Holding a thread on one CPU.

use std::cell::Cell;
use std::marker::PhantomData;

thread_local! {
    /// How many pins this thread holds, and where it could run before the first.
    static HELD: Cell<(usize, Option<system::CpuSet>)> = const { Cell::new((0, None)) };
}

/// Keeps this thread on a CPU. When its last pin is dropped, the thread runs where it did before.
pub(crate) struct Pinned(PhantomData<*const ()>);

impl Pinned {
    /// Pinning only helps speed, so a CPU that the system refuses leaves the thread as it is.
    pub(crate) fn to(cpu: Option<usize>) -> Self {
        let (pins, mut before) = HELD.get();
        if let Some(cpu) = cpu {
            before = before.or_else(system::allowed);
            system::allow_only(cpu);
        }
        HELD.set((pins + 1, before));
        Self(PhantomData)
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        match HELD.take() {
            (1, Some(before)) => system::allow(&before),
            (pins, before) => HELD.set((pins - 1, before)),
        }
    }
}

/// Runs `work` where this thread could run before it was pinned. Threads that it starts, which
/// would inherit the one CPU, can then spread.
pub(crate) fn unpinned<T>(work: impl FnOnce() -> T) -> T {
    let ((_, Some(before)), Some(pinned)) = (HELD.get(), system::allowed()) else { return work() };
    system::allow(&before);
    let result = work();
    system::allow(&pinned);
    result
}

#[cfg(target_os = "linux")]
mod system {
    /// The bits of a `cpu_set_t`.
    pub(super) type CpuSet = [u64; 16];

    pub(super) fn allowed() -> Option<CpuSet> {
        let mut set = CpuSet::default();
        // SAFETY: the call writes at most the size it is given.
        let status =
            unsafe { libc::sched_getaffinity(0, size_of_val(&set), (&raw mut set).cast()) };
        (status == 0).then_some(set)
    }

    pub(super) fn allow(set: &CpuSet) {
        // SAFETY: the call reads at most the size it is given.
        unsafe { libc::sched_setaffinity(0, size_of_val(set), set.as_ptr().cast()) };
    }

    pub(super) fn allow_only(cpu: usize) {
        allow(&std::array::from_fn(|word| u64::from(word == cpu / 64) << (cpu % 64)));
    }

    #[test]
    fn the_last_pin_to_go_frees_the_thread() {
        let before = allowed().unwrap();
        let cpu = (0..1024).find(|cpu| before[cpu / 64] >> (cpu % 64) & 1 == 1);
        let (first, second) = (super::Pinned::to(cpu), super::Pinned::to(cpu));
        drop(first);
        assert_eq!(super::unpinned(allowed), Some(before));
        assert_eq!(allowed().unwrap().map(u64::count_ones).iter().sum::<u32>(), 1);
        drop(second);
        assert_eq!(allowed(), Some(before));
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub(super) type CpuSet = ();

    pub(super) fn allowed() -> Option<CpuSet> {
        None
    }

    pub(super) fn allow(_: &CpuSet) {}

    pub(super) fn allow_only(_: usize) {}
}
