//! `analyzer score` and `analyzer filter explain`.

use std::fs;
use std::path::Path;

use assert_cmd::Command;
use profile_format::profile::{CallPath, FilterUse, Location, Profile, Region, Role};
use profile_format::{Document, Origin};

use crate::{analyzer, assert_near, complaint, json, named, scratch, stdout};

fn explain(filter: &Path, words: &[&str]) -> Command {
    let mut command = analyzer("filter", Path::new("explain"));
    command.arg(filter).args(words);
    command
}

#[test]
fn explain_names_the_deciding_rule() {
    let folder = scratch();
    let filter = folder.path().join("a.filt");
    let regions =
        "SCOREP_REGION_NAMES_BEGIN\nEXCLUDE f*\nINCLUDE MANGLED _Z*\nSCOREP_REGION_NAMES_END\n";
    fs::write(&filter, format!("{regions}SCOREP_FILE_NAMES_BEGIN EXCLUDE */a.c")).unwrap();
    for (words, expected) in [
        (&["main"][..], "kept\nno rule matches\n"),
        (&["foo"], "excluded\nby the region rule on line 2: EXCLUDE f*\n"),
        (
            &["foo", "--mangled", "_Z3foo"],
            "kept\nby the region rule on line 3: INCLUDE MANGLED _Z*\n",
        ),
        (&["_Z", "--file", "/x/a.c"], "excluded\nby the file rule on line 5: EXCLUDE */a.c\n"),
    ] {
        assert_eq!(stdout(&mut explain(&filter, words)), expected);
    }
    fs::write(&filter, format!("{regions}stray")).unwrap();
    assert!(complaint(&mut explain(&filter, &["foo"]), 1).contains("line 5: `stray`"));
}

#[test]
fn score_cuts_what_is_short_frequent_and_not_communication() {
    let folder = scratch();
    let rows = [
        ("app::get [i] #0\x1b[2J\u{9b}\t", None, 1_000_000, 0.05),
        ("app::send", Some(Role::Start), 1_000_000, 0.05),
        ("app::sweep", None, 100_000, 10.0),
        ("app::rare", None, 10, 1e-7),
    ];
    let region = |name: &str, role| Region { name: name.into(), role, ..Region::default() };
    let paths = rows.iter().zip(0..).map(|(&(.., visits, inclusive_s), region)| CallPath {
        region,
        visits,
        inclusive_s,
        ..CallPath::default()
    });
    let profile = Profile {
        origin: Origin { ranks: 1, ..Origin::default() },
        visit_cost_s: 30e-9,
        regions: rows.map(|(name, role, ..)| region(name, role)).to_vec(),
        locations: vec![Location { paths: paths.collect(), ..Location::default() }],
        filter: Some(FilterUse {
            excluded: vec![region("app::old", None)],
            ..FilterUse::default()
        }),
        ..Profile::default()
    };
    profile.save(folder.path()).unwrap();

    let scores = json(&mut analyzer("score", folder.path()));
    let getter = named(&scores["regions"], rows[0].0);
    assert_near(&getter["recording_s"], 0.03, 1e-9);
    assert_eq!(getter["trace_bytes"], 8_000_000);
    assert!(stdout(&mut analyzer("score", folder.path())).contains("63.0 ms and 16.8 MB"));
    let verdicts = rows.map(|row| row.0).into_iter().chain(["app::old"]).map(|name| {
        stdout(&mut explain(&folder.path().join("score.filt"), &[name])).starts_with("excluded")
    });
    assert_eq!(Vec::from_iter(verdicts), [true, false, false, false, true]);
    let filter = fs::read_to_string(folder.path().join("score.filt")).unwrap();
    assert!(!filter.contains(|c: char| c.is_control() && c != '\n'), "{filter:?}");
}
