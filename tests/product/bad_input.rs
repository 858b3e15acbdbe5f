//! Whatever is wrong, on however many ranks, all of them end with one message that names it.

use std::fs;

use crate::launch::{Launch, SPMV_BENCH, scratch};

#[test]
fn wrong_usage_ends_with_code_2() {
    for (arguments, cause) in [
        ("--dim 4 --tims 3", "--tims"),
        ("--dim 4 --backends P2P,RMA", "RMA"),
        ("--dim 4 --times 0", "--times"),
        ("--dim 4 --gpu=maybe", "maybe"),
        ("--dim 4 --staging direct", "--gpu=TRUE"),
        ("check --generate cube:3", "cube"),
        ("check", "name a matrix"),
    ] {
        let folder = scratch();
        Launch::bench(2, arguments).within(&folder).run().fails(2, cause);
    }
}

#[test]
fn a_bad_file_folder_or_variable_ends_with_code_1_and_leaves_no_results() {
    let folder = scratch();
    fs::write(
        folder.path().join("cut.mtx"),
        "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n",
    )
    .unwrap();
    fs::write(folder.path().join("bad.filt"), "# first\nEXCLUDE foo\n").unwrap();
    let study = |arguments| Launch::bench(2, arguments).within(&folder);
    study("--matrix absent.mtx --out r").run().fails(1, "absent.mtx");
    study("--matrix cut.mtx --out r").run().fails(1, "cut.mtx");
    study("--dim 4 --out cut.mtx/r").run().fails(1, "cannot write results to cut.mtx/r");
    study("--dim 4 --out r").env("TRACE", "porfile").run().fails(1, "porfile");
    study("--dim 4 --out r")
        .env("TRACE", "profile")
        .env("TRACE_FILTER", "bad.filt")
        .run()
        .fails(1, "line 2");
    assert_eq!(folder.path().join("r/2ranks").read_dir().unwrap().count(), 0);
}

#[test]
fn a_fault_on_one_rank_ends_them_all() {
    let folder = scratch();
    let with_second_rank = |prefix: &str, arguments: &str| {
        let launch = Launch::bench(1, "--dim 4 : -n 1").words(prefix);
        let ended = launch.arg(SPMV_BENCH).words(arguments).within(&folder).run();
        let by_agreement = !ended.stderr.to_lowercase().contains("mpi_abort");
        assert!(by_agreement, "{}", ended.stderr);
        ended
    };
    with_second_rank("env TRACE=porfile", "--dim 4").fails(1, "on rank 1");
    with_second_rank("env TRACE=profile", "--dim 4").fails(1, "differ in TRACE");
    with_second_rank("", "--dim 4 --rounds 2").fails(1, "differ in their flags");
    with_second_rank("", "--dum 4").fails(2, "--dum");
}

#[test]
fn a_wrong_times_variable_is_named_and_troubles_only_the_study() {
    Launch::bench(2, "--dim 4").env("TIMES", "many").run().fails(2, "TIMES=many");
    Launch::bench(1, "check --dim 4").env("TIMES", "many").run().succeeds();
}

#[test]
fn another_commands_flag_is_not_taken_for_a_misspelling() {
    for arguments in ["--dim 4 --json", "sweep --ranks 1 --out r -- --dim 4 --json"] {
        let ended = Launch::new().arg(SPMV_BENCH).words(arguments).run();
        assert!(!ended.stderr.contains("--seconds"), "{}", ended.stderr);
        assert!(ended.stderr.contains("analyzer report DIR --json"), "{}", ended.stderr);
        ended.fails(2, "'--json' is a flag of tune, check, formats,");
    }
}

#[test]
fn terminal_escapes_in_a_name_are_printed_as_text() {
    let (folder, name) = (scratch(), "a\x1b[2J\x07\u{9b}b");
    let matrix = "%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 1\n";
    fs::write(folder.path().join(name), matrix).unwrap();
    for (command, code) in [
        ("--rounds 1 --backends P2P --matrix NAME --out NAME.d", 0),
        ("sweep --dry-run --ranks 1 --out NAME.d -- --matrix NAME", 0),
        ("sweep --launcher false --ranks 1 --out NAME.d -- --dim 2", 1),
        ("check --matrix NAME.absent", 1),
        ("check --cpu_fmt NAME", 2),
    ] {
        let words = command.split(' ').map(|word| word.replace("NAME", name));
        let launch = words.fold(Launch::new().arg(SPMV_BENCH), Launch::arg);
        // As on a terminal, where nothing strips escapes on the way out.
        let ended = launch.env("CLICOLOR_FORCE", "1").within(&folder).run();
        let output = ended.stdout + &ended.stderr;
        assert_eq!(ended.code, Some(code), "{output:?}");
        assert!(!output.contains(|it: char| it.is_control() && it != '\n'), "{output:?}");
    }
}
