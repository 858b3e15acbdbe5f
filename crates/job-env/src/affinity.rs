//! The CPUs that threads may run on.

use std::cell::Cell;
use std::io;
use std::marker::PhantomData;

use crate::procfs;

/// The system's id for the calling thread, in the calls that take one.
const THIS_THREAD: i32 = 0;

/// A set of logical CPUs, with the bits of a `cpu_set_t`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CpuSet([u64; Self::CAPACITY / 64]);

impl CpuSet {
    /// CPUs with this number or a higher one are left out of any set.
    pub const CAPACITY: usize = 1024;

    /// Where this thread may run. The set is empty if the system does not say.
    pub fn of_thread() -> Self {
        system::get(THIS_THREAD)
    }

    /// Where the process that started this one may run.
    pub fn of_parent() -> Self {
        system::get(std::os::unix::process::parent_id() as i32)
    }

    /// Whether `cpu` is in the set.
    pub fn contains(&self, cpu: usize) -> bool {
        self.0.get(cpu / 64).is_some_and(|word| word >> (cpu % 64) & 1 == 1)
    }

    /// The CPUs, in rising order.
    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..Self::CAPACITY).filter(move |&cpu| self.contains(cpu))
    }

    /// Moves every thread of this process here, MPI's and CUDA's too. Linux silently leaves out
    /// the CPUs that the job's control group lacks, which [`Self::of_thread`] then shows.
    pub fn confine_process(&self) -> io::Result<()> {
        procfs::threads()?.into_iter().for_each(|thread| system::set(thread, self));
        Ok(())
    }
}

impl FromIterator<usize> for CpuSet {
    fn from_iter<Cpus: IntoIterator<Item = usize>>(cpus: Cpus) -> Self {
        let mut set = Self::default();
        for cpu in cpus.into_iter().filter(|&cpu| cpu < Self::CAPACITY) {
            set.0[cpu / 64] |= 1 << (cpu % 64);
        }
        set
    }
}

thread_local! {
    /// How many pins this thread holds, and where it could run before the first.
    static HELD: Cell<(usize, Option<CpuSet>)> = const { Cell::new((0, None)) };
}

/// Keeps this thread on a CPU. When its last pin is dropped, the thread runs where it did before.
pub struct Pinned(PhantomData<*const ()>);

impl Pinned {
    /// Pinning only helps speed, so a CPU that the system refuses leaves the thread as it is.
    pub fn to(cpu: Option<usize>) -> Self {
        let (pins, mut before) = HELD.get();
        if let Some(cpu) = cpu {
            before.get_or_insert_with(CpuSet::of_thread);
            system::set(THIS_THREAD, &CpuSet::from_iter([cpu]));
        }
        HELD.set((pins + 1, before));
        Self(PhantomData)
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        match HELD.take() {
            (1, Some(before)) => system::set(THIS_THREAD, &before),
            (pins, before) => HELD.set((pins - 1, before)),
        }
    }
}

/// Runs `work` where this thread could run before it was pinned. Threads that it starts, which
/// would inherit the one CPU, can then spread.
pub fn unpinned<T>(work: impl FnOnce() -> T) -> T {
    let (_, Some(before)) = HELD.get() else { return work() };
    let pinned = CpuSet::of_thread();
    system::set(THIS_THREAD, &before);
    let result = work();
    system::set(THIS_THREAD, &pinned);
    result
}

#[cfg(target_os = "linux")]
mod system {
    use super::CpuSet;

    pub(super) fn get(thread: i32) -> CpuSet {
        let mut set = CpuSet::default();
        // SAFETY: the call writes at most the size that it is given.
        unsafe { libc::sched_getaffinity(thread, size_of_val(&set.0), set.0.as_mut_ptr().cast()) };
        set
    }

    /// The system refuses a set with no usable CPU, and the thread then stays where it is.
    pub(super) fn set(thread: i32, set: &CpuSet) {
        // SAFETY: the call reads at most the size that it is given.
        unsafe { libc::sched_setaffinity(thread, size_of_val(&set.0), set.0.as_ptr().cast()) };
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::CpuSet;

    pub(super) fn get(_: i32) -> CpuSet {
        CpuSet::default()
    }

    pub(super) fn set(_: i32, _: &CpuSet) {}
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_last_pin_to_go_frees_the_thread() {
        let before = CpuSet::of_thread();
        let cpu = before.iter().next().unwrap();
        let (first, second) = (Pinned::to(Some(cpu)), Pinned::to(Some(cpu)));
        drop(first);
        assert_eq!(unpinned(CpuSet::of_thread), before);
        assert!(CpuSet::of_thread().iter().eq([cpu]));
        drop(second);
        assert_eq!(CpuSet::of_thread(), before);
    }

    #[test]
    fn a_set_holds_the_cpus_within_its_capacity() {
        assert!(CpuSet::from_iter([64, 1023, 3, 1024]).iter().eq([3, 64, 1023]));
    }
}
