//! The warnings of a rank, on their way to its profile and to standard error.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use profile_format::Plain;
use profile_format::warning::{Cause, Warning};

use crate::shared::sync::lock;

/// Causes that name a region can be many, and a few of each kind tell the story.
const MAX_OF_A_KIND: usize = 10;

#[derive(Debug, Default)]
pub(crate) struct Warnings {
    counts: Mutex<BTreeMap<Cause, u64>>,
    /// Counted apart, because the thread may be inside the allocator or hold the lock above.
    reentered: AtomicU64,
}

impl Warnings {
    pub(crate) fn add(&self, cause: Cause, count: u64) {
        if cause == Cause::Reentered {
            self.reentered.fetch_add(count, Relaxed);
            return;
        }
        let mut counts = lock(&self.counts);
        let kind = std::mem::discriminant(&cause);
        if let Some(total) = counts.get_mut(&cause) {
            *total = total.saturating_add(count);
        } else if counts.keys().filter(|it| std::mem::discriminant(*it) == kind).count()
            < MAX_OF_A_KIND
        {
            counts.insert(cause, count);
        }
    }

    /// These together with `others`, one for each cause.
    pub(crate) fn with(&self, others: impl IntoIterator<Item = (Cause, u64)>) -> Vec<Warning> {
        let mut counts = lock(&self.counts).clone();
        let reentered = (Cause::Reentered, self.reentered.load(Relaxed));
        for (cause, count) in others.into_iter().chain([reentered]).filter(|(_, count)| *count > 0)
        {
            *counts.entry(cause).or_default() += count;
        }
        counts.into_iter().map(|(cause, count)| Warning { cause, count }).collect()
    }
}

/// Every rank tells of what its own memory or disk has cost it. What follows from the program's
/// code holds for all ranks, and comes from rank 0.
pub(crate) fn print(adapter: &str, rank: u32, warning: &Warning) {
    use Cause::{Memory, SectionMemory, Write};
    let cause = &warning.cause;
    if cause.counts_events() || matches!(cause, Memory | SectionMemory { .. } | Write { .. }) {
        print_line(adapter, format_args!("rank {rank}: {warning}"));
    } else if rank == 0 {
        print_line(adapter, warning);
    }
}

/// One write keeps the lines of ranks apart, and a closed or full stderr must not panic.
pub(crate) fn print_line(adapter: &str, message: impl Display) {
    let line = format!("{adapter}: warning: {}\n", Plain(message));
    let _ = std::io::stderr().write_all(line.as_bytes());
}
