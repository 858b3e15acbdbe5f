//! The output folder holds a whole report or export, and only its own files, whatever happens.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::process::ExitStatusExt;

use crate::made_up::Plan;
use crate::*;

fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries
        .map(|it| (it.file_name().into_string().unwrap(), fs::read(it.path()).unwrap()))
        .collect()
}

#[test]
fn a_report_over_an_earlier_one_leaves_nothing_of_it_and_all_of_the_users() {
    let [first, second, out, fresh] = [(); 4].map(|()| scratch());
    for ranks in [3, 4] {
        Plan { ranks, ..Plan::default() }.save(first.path());
    }
    fs::write(first.path().join("rank-00002.study.json"), "{").unwrap();
    Plan::default().save(second.path());
    for name in ["4ranks-cost-final.svg", "notes.csv"] {
        [&out, &fresh].iter().for_each(|dir| fs::write(dir.path().join(name), "mine").unwrap());
    }
    for (results, out) in [(&first, &out), (&second, &out), (&second, &fresh)] {
        stdout(analyzer("report", results.path()).arg("--out").arg(out.path()));
    }
    let [replaced, fresh] = [&out, &fresh].map(|dir| contents(dir.path()));
    assert_eq!(Vec::from_iter(replaced.keys()), Vec::from_iter(fresh.keys()));
    assert!(replaced == fresh && replaced.contains_key("notes.csv"));
}

#[test]
fn a_report_that_does_not_fit_leaves_the_earlier_one_whole() {
    let dir = scratch();
    Plan::default().save(dir.path());
    report(dir.path());
    let earlier = contents(&dir.path().join("report"));
    Plan { ranks: 3, ..Plan::default() }.save(dir.path());
    // A limit on a file's size fails a write just as a full disk does, and needs no privilege.
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -f 40; exec "$0" report "$1""#, env!("CARGO_BIN_EXE_analyzer")]);
    assert!(complaint(limited.arg(dir.path()), 1).contains("cannot write the report"));
    assert!(contents(&dir.path().join("report")) == earlier);
}

#[test]
fn sigterm_in_an_export_leaves_no_draft() {
    let (dir, out) = (scratch(), scratch());
    Plan { ranks: 64, call_paths: 600, rounds: 0, ..Plan::default() }.save(dir.path());
    let has_draft = || {
        let mut entries = fs::read_dir(out.path()).unwrap().map(Result::unwrap);
        entries.any(|entry| entry.file_name().as_encoded_bytes().starts_with(b"."))
    };
    // On a loaded machine an export can finish before the signal is sent.
    let was_interrupted = |_| {
        let mut export = std::process::Command::new(env!("CARGO_BIN_EXE_analyzer"));
        export.args(["export", "--format=cube", "--out"]).args([out.path(), dir.path()]);
        let mut export = export.stdout(std::process::Stdio::null()).spawn().unwrap();
        while export.try_wait().unwrap().is_none() {
            if has_draft() {
                // SAFETY: the child has not been reaped, so the id is still its own.
                unsafe { libc::kill(export.id() as libc::pid_t, libc::SIGTERM) };
                break;
            }
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        let status = export.wait().unwrap();
        assert!(!has_draft());
        status.signal() == Some(libc::SIGTERM)
    };
    assert!((0..20).any(was_interrupted));
}
