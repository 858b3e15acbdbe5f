//! Comparing the clocks of a timeline's ranks, if all of them take part.
//!
//! A launch may record only some ranks, and Open MPI hands `TRACE` to other hosts only when asked.
//! A collective of ours would then meet one of the program's. So the ranks first agree through
//! their folder, in a file that only one of them can make.

use std::io::Write;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, thread};

use profile_format::timeline::Timeline;
use tempfile::NamedTempFile;

use crate::host::recording;
use crate::mpi::library::abi::Abi;
use crate::mpi::library::clocks::Pairs;
use crate::mpi::losses::Loss;

const DECISION: &str = ".all-ranks-have-timelines";
const PATIENCE: Duration = Duration::from_secs(5);
/// A parallel file system makes the files of one folder in turn.
const PATIENCE_PER_RANK: Duration = Duration::from_millis(5);

/// They are kept to compare the clocks again at the end, which shows their drift.
static PAIRS: Mutex<Option<Pairs>> = Mutex::new(None);

pub(crate) fn at_start(abi: &Abi, rank: u32, ranks: u32) {
    let Some(folder) = recording::held().as_ref().and_then(|held| held.folder()) else { return };
    if !all_have_timelines(folder, rank, ranks, PATIENCE + ranks * PATIENCE_PER_RANK) {
        return Loss::ClockAlignment.count();
    }
    let pairs = Pairs::new(abi, rank, ranks).inspect(align);
    if rank == 0 {
        // Every rank has joined in, and so has read it.
        let _ = fs::remove_file(folder.join(DECISION));
    }
    *PAIRS.lock().unwrap_or_else(PoisonError::into_inner) = pairs;
}

pub(crate) fn at_end() {
    PAIRS.lock().unwrap_or_else(PoisonError::into_inner).take().inspect(align);
}

fn align(pairs: &Pairs) {
    recording::held().as_ref().inspect(|recording| pairs.align(recording));
}

/// Rank 0 says yes once it sees every rank's timeline, and any rank says no when it has waited too
/// long. The first word stands.
fn all_have_timelines(folder: &Path, rank: u32, ranks: u32, patience: Duration) -> bool {
    let (began, decision) = (Instant::now(), folder.join(DECISION));
    let decide = |word: &[u8]| {
        let mut file = NamedTempFile::new_in(folder).ok()?;
        file.write_all(word).ok()?;
        file.persist_noclobber(&decision).ok()
    };
    while !decision.exists() {
        let are_all_there = rank == 0 && timelines(folder) == ranks as usize;
        if are_all_there || began.elapsed() > patience {
            decide(if are_all_there { b"yes" } else { b"no" });
            break;
        }
        thread::sleep(Duration::from_millis(1) + began.elapsed() / 4);
    }
    fs::read(&decision).is_ok_and(|word| word == b"yes")
}

fn timelines(folder: &Path) -> usize {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    files.filter(|file| Timeline::is_named(&file.path())).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rank_that_comes_too_late_goes_by_what_the_first_decided() {
        let folder = tempfile::tempdir().unwrap();
        let arrive = |rank: u32| {
            fs::write(folder.path().join(format!("rank-{rank}.timeline")), "").unwrap();
            all_have_timelines(folder.path(), rank, 2, Duration::ZERO)
        };
        assert_eq!([arrive(1), arrive(0)], [false, false]);
        fs::remove_file(folder.path().join(DECISION)).unwrap();
        assert_eq!([arrive(0), arrive(1)], [true, true]);
    }
}
