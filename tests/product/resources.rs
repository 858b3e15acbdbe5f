//! Launches that are short of cores, disk or memory.

use std::process::Command;

use profile_format::formats::Comparison;
use profile_format::study::Study;

use crate::launch::{Launch, SPMV_BENCH, documents, scratch};

#[test]
fn ranks_that_share_a_core_are_busy() {
    let folder = scratch();
    let cpu = job_env::affinity::CpuSet::of_thread().iter().next().unwrap();
    let flags = format!("--dim 12 --rounds 3 --times 20 --cpu-map {cpu}:{cpu} --out r");
    let run = |command| Launch::bench(2, command).words(&flags).within(&folder).run().succeeds();
    let (study, formats) = (run("--backends P2P"), run("formats --json"));
    for ended in [&study, &formats] {
        assert!(ended.stderr.contains("warning: busy: 2 of 2 ranks"), "{}", ended.stderr);
    }
    let report = formats.json();
    assert!(report["busy"] == true && report["formats"][0]["bandwidth_share"].is_null());

    let studies = documents::<Study>(&folder).into_iter().map(|it| it.conditions);
    let comparisons = documents::<Comparison>(&folder);
    let all = studies.chain(comparisons.into_iter().map(|it| it.conditions));
    assert_eq!(all.filter(|it| it.cpu_wait.unwrap().is_busy()).count(), 4);
}

#[test]
fn the_times_survive_a_full_disk() {
    let probe = Command::new("unshare").args("-m mount -t tmpfs tmpfs /mnt".split(' ')).output();
    if !probe.is_ok_and(|it| it.status.success()) {
        return eprintln!("skipped: it needs the privilege to mount a small file system");
    }
    // Runs a study on a disk of 256 KiB after `setup`, and copies the disk's files to `kept`.
    let on_small_disk = |setup: &str, trace| {
        let folder = scratch();
        let script = format!(
            "mkdir disk && mount -t tmpfs -o size=256k tmpfs disk && {setup}
             \"$@\"; code=$?; cp -r disk kept; exit $code"
        );
        let launch = Launch::new().words("unshare -m sh -c").arg(script).arg("sh").ranks(2);
        let study = launch.arg(SPMV_BENCH).words("--dim 6 --times 200 --backends P2P,NEIGHBOR");
        let ended = study.words("--out disk").env("TRACE", trace).within(&folder).run();
        assert_eq!(ended.stdout.matches("avg time").count(), 2, "{}", ended.stderr);
        (ended, documents::<Study>(folder.path().join("kept")))
    };

    let (ended, studies) = on_small_disk("true", "trace");
    assert!(ended.stderr.contains("kept for the program"), "{}", ended.stderr);
    assert!(studies.len() == 2 && studies.iter().all(|it| it.complete && it.rounds.len() == 20));

    let (ended, studies) = on_small_disk("fallocate -l 256k disk/other", "off");
    assert!(studies.is_empty() && !ended.stdout.contains("analyzer report"));
    ended.fails(1, "cannot write results to disk");
}

#[test]
fn an_allocation_that_no_estimate_foresaw_is_an_error_and_no_abort() {
    // The reference has 16 bytes for each of 41³ rows.
    let scarce =
        Launch::new().preloading("scarce").arg(format!("REFUSED_BYTES={}", 16 * 41 * 41 * 41));
    scarce
        .arg("RUST_BACKTRACE=0")
        .arg(SPMV_BENCH)
        .words("check --dim 41")
        .run()
        .fails(1, "needs at least 2 MB more");
}
