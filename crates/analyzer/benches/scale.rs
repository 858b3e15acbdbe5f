//! Time, memory and page size of `analyzer report` on made-up results of up to 6,144 ranks.
//!
//! `cargo bench -p analyzer --bench scale [-- DIR]`; with DIR, the results and reports stay there.

#[path = "../tests/report/made_up.rs"]
mod made_up;

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use made_up::Plan;

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    let kept = std::env::args_os().skip(1).find(|argument| argument != "--bench");
    let root = kept.map_or(scratch.path().to_owned(), PathBuf::from);
    println!("ranks  seconds  peak MiB  HTML kB");
    // In rising order, because the peak is that of all children so far.
    for ranks in [614, 6144] {
        let mut plan = Plan { ranks, call_paths: 200, ..Plan::default() };
        plan.backends.extend([("P2P_PERSISTENT", 150e-6, 18e-6), ("SHARED", 2e-3, 12e-6)]);
        let results = root.join(ranks.to_string());
        plan.save(&results);

        let start = Instant::now();
        let mut analyzer = Command::new(env!("CARGO_BIN_EXE_analyzer"));
        let status = analyzer
            .arg("report")
            .arg(&results)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status();
        let seconds = start.elapsed().as_secs_f64();
        assert!(status.unwrap().success());
        let html = results.join("report/report.html").metadata().unwrap().len();
        println!("{ranks:5}  {seconds:7.2}  {:8}  {:7}", peak_kib() / 1024, html / 1000);
    }
}

fn peak_kib() -> libc::c_long {
    // SAFETY: `rusage` is plain integers, so zeros are valid, and the call only writes into it.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert_eq!(libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage), 0);
        usage.ru_maxrss
    }
}
