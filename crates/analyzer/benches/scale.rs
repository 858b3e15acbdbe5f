//! Time, memory and page size of `analyzer report` on made-up results: a study and a sampled program
//! of 10,000 ranks, and a study and a program of 2,000 ranks that all send to all.
//!
//! `cargo bench -p analyzer --bench scale [-- DIR]`; with DIR, the results and reports stay there.

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/report/made_up.rs"]
mod made_up;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/report/mpi_profile.rs"]
mod mpi_profile;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/report/mpi_timeline.rs"]
mod mpi_timeline;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use made_up::Plan;
use profile_format::mpi_calls::Volume;
use profile_format::samples::{Activity, Frame, Samples};
use profile_format::study::Message;

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    let kept = std::env::args_os().skip(1).find(|argument| argument != "--bench");
    let root = kept.map_or(scratch.path().to_owned(), PathBuf::from);
    println!("results  ranks  peers  seconds  peak MiB  HTML kB");
    for (ranks, all_to_all) in [(10_000, false), (2000, true)] {
        let mut plan = Plan { ranks, call_paths: 200, ..Plan::default() };
        plan.backends.extend([("P2P_PERSISTENT", 150e-6, 18e-6), ("SHARED", 2e-3, 12e-6)]);
        let results = root.join(ranks.to_string());
        plan.save_with(&results, |study, _| {
            if all_to_all {
                let peers = (0..ranks).filter(|&peer| peer != study.origin.rank);
                study.share.sends = peers.map(|peer| Message { peer, bytes: 4096 }).collect();
            }
        });
        measure("study", &results, ranks, if all_to_all { ranks - 1 } else { 6 });
    }
    let (results, ranks) = (root.join("program"), 2000);
    mpi_profile::save_recording(&results, "first", ranks, |it| {
        it.exchange(10, [(it.rank + ranks - 1) % ranks, (it.rank + 1) % ranks], 4096, 1.0);
        (0..200).for_each(|line| _ = it.call("MPI_Allreduce", 100 + line, 0.01));
        it.calls.peers.clear();
        let (own, volume) = (it.rank, Volume { messages: 100, bytes: 409_600 });
        for rank in (0..ranks).filter(|&rank| rank != own) {
            let peer = it.peer(rank);
            (peer.sent, peer.received) = (volume, volume);
        }
    });
    measure("program", &results, ranks, ranks - 1);

    let (results, ranks) = (root.join("sampled"), 10_000);
    mpi_profile::save_recording(&results, "first", ranks, |it| {
        it.exchange(10, [(it.rank + ranks - 1) % ranks, (it.rank + 1) % ranks], 4096, 1.0);
        (0..50).for_each(|line| _ = it.call("MPI_Allreduce", 100 + line, 0.01));
        it.tree.profile.samples = Some(samples(it.rank));
    });
    measure("sampled", &results, ranks, 2);
}

/// As many frames as a rank stores at most. A fifth of them differ from one rank to the next.
fn samples(rank: u32) -> Samples {
    let name = |number| format!("Foam::Solver<double>::function_{}", number + rank % 7);
    let names = (0..400).map(|number| match number {
        0..320 => (format!("Foam::Matrix<double>::function_{number}"), Activity::Compute),
        _ => (name(number), Activity::Compute),
    });
    let frames = (0..1000_u32).map(|place| Frame {
        caller: place.checked_sub(1).map(|before| before / 3),
        name: if place < 800 { place % 320 } else { 320 + place % 80 },
        own_s: 0.0084,
    });
    Samples {
        count: 2100,
        names: names.map(|(name, activity)| (name.into(), activity)).collect(),
        frames: frames.collect(),
    }
}

fn measure(kind: &str, results: &Path, ranks: u32, peers: u32) {
    let start = Instant::now();
    let mut analyzer = Command::new(env!("CARGO_BIN_EXE_analyzer"));
    // The JSON holds every pair of ranks, and the files are written all the same.
    analyzer.arg("report").arg(results).args((peers + 1 == ranks).then_some("--json"));
    let peak_mib = peak_kib(analyzer.stdout(Stdio::null()).stderr(Stdio::null())) / 1024;
    let seconds = start.elapsed().as_secs_f64();
    let html_kb = results.join("report/report.html").metadata().unwrap().len() / 1000;
    println!("{kind:7}  {ranks:5}  {peers:5}  {seconds:7.2}  {peak_mib:8}  {html_kb:7}");
    assert!(peak_mib < 1024, "the limit is 1 GiB");
}

/// Runs `command` to its end.
fn peak_kib(command: &mut Command) -> libc::c_long {
    #[expect(clippy::zombie_processes, reason = "wait4 reaps it, and gives its own peak")]
    let child = command.spawn().unwrap();
    let mut status = 0;
    // SAFETY: `rusage` is plain integers, so zeros are valid, and the call only writes into both.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert!(libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage) > 0);
        usage
    };
    assert_eq!(status, 0);
    usage.ru_maxrss
}
