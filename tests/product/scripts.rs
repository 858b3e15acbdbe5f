//! The summary with which `scripts/test` ends.

use std::fs;

use crate::launch::{Launch, scratch, workspace};

/// Three tests pass, of which two have skipped. One of those says so twice.
const LOG: &str = "\
successes:

---- a stdout ----
skipped: otf2-print is not installed
skipped: otf2-print is not installed

---- b stdout ----
skipped: there is only one CPU

test result: ok. 3 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.01s
";
const FAILURE: &str = "test result: FAILED. 4 passed; 2 failed; 0 ignored; 0 measured\n";

#[test]
fn skips_are_counted_with_their_reasons_and_avoidable_ones_fail_a_strict_run() {
    let folder = scratch();
    for (more, arguments, code, counts) in [
        ("", "0 false", 0, "1 passed, 0 failed, 2 skipped"),
        ("", "0 true", 1, "1 passed, 1 failed, 1 skipped"),
        ("", "1 false", 1, "1 passed, 1 failed, 2 skipped"),
        (FAILURE, "1 false", 1, "5 passed, 2 failed, 2 skipped"),
    ] {
        fs::write(folder.path().join("log"), [LOG, more].concat()).unwrap();
        let bash = Launch::new().words("bash -euo pipefail -c").arg(r#". "$0"; tally log "$@""#);
        let tally = bash.arg(workspace().join("scripts/tally.sh")).words(arguments);
        let ended = tally.within(&folder).run();
        assert_eq!((ended.code, ended.stdout.lines().last()), (Some(code), Some(counts)));
        assert!(ended.stdout.contains("1 otf2-print is not installed"), "{}", ended.stdout);
    }
}
