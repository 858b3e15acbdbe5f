//! Comparing the clocks of a timeline's ranks, if all of them take part.
//!
//! A launch may record only some ranks, and Open MPI hands `TRACE` to other hosts only when asked.
//! A collective of ours would then meet one of the program's. So the ranks first agree through
//! their folder, in a file that only one of them can make.

use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, thread};

use profile_format::timeline::Timeline;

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
        let _ = fs::remove_dir(folder.join(DECISION));
    }
    *PAIRS.lock().unwrap_or_else(PoisonError::into_inner) = pairs;
}

pub(crate) fn at_end() {
    PAIRS.lock().unwrap_or_else(PoisonError::into_inner).take().inspect(align);
}

fn align(pairs: &Pairs) {
    if let Some(recording) = &*recording::held() {
        pairs.align(recording);
    }
}

/// Rank 0 says yes once it sees every rank's timeline, and any rank says no when it has waited too
/// long. Whoever makes the decision's name first decides for all. Yes is a folder and no is a link, so
/// that a rank which may not open or read a file still learns the same as the others.
fn all_have_timelines(folder: &Path, rank: u32, ranks: u32, patience: Duration) -> bool {
    let (began, decision) = (Instant::now(), folder.join(DECISION));
    loop {
        if let Ok(made) = fs::symlink_metadata(&decision) {
            return made.is_dir();
        }
        if rank == 0 && timelines(folder) == ranks as usize && fs::create_dir(&decision).is_ok() {
            return true;
        }
        if began.elapsed() >= patience {
            // If the name is taken, a cache of the file system has only kept it from us so far.
            let is_taken =
                symlink(".", &decision).is_err_and(|it| it.kind() == ErrorKind::AlreadyExists);
            if !is_taken {
                return false;
            }
        }
        thread::sleep(Duration::from_millis(1) + began.elapsed().min(patience) / 4);
    }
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
