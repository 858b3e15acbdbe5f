//! `analyzer export`, with each format read by the field's own tool.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use profile_format::profile::{CallPath, Location, Profile, Region, Role};
use profile_format::timeline::{Encoder, Mark, Note, Writer};
use profile_format::{Document, Origin};
use serde_json::Value;

use crate::{analyzer, assert_near, complaint, items, report, scratch, stdout};

const AWKWARD: &str = "cg::<f64 & \"µ\">";
const EPOCH_NS: u64 = 1_700_000_000_000_000_000;

fn regions() -> Vec<Region> {
    let named =
        [(AWKWARD, None), ("halo::wait", Some(Role::Wait)), ("kernel::owned", Some(Role::Compute))];
    named.map(|(name, role)| Region { name: name.into(), role, ..Region::default() }).to_vec()
}

/// Ranks 0 and 2 share a host and exchange a message. Rank 1 left nothing.
fn launch(folder: &Path) {
    for rank in [0, 2] {
        let origin = Origin { launch: "../test".into(), rank, ranks: 3, host: "node".into() };
        save_profile(&origin, folder);
        save_timeline(&origin, folder);
    }
}

fn save_profile(origin: &Origin, folder: &Path) {
    let scale = f64::from(origin.rank + 1);
    let path = |parent, region, phase, visits, inclusive_s: f64, exclusive_s: f64| {
        let (inclusive_s, exclusive_s) = (inclusive_s * scale, exclusive_s * scale);
        let (bytes, max_s) = (8 * visits, inclusive_s);
        CallPath {
            parent,
            region,
            phase,
            visits,
            inclusive_s,
            exclusive_s,
            min_s: 0.0,
            max_s,
            bytes,
            ..CallPath::default()
        }
    };
    // Deep before wide, so that the two orders of a CUBE file's rows differ.
    let main = vec![
        path(None, 0, Some(0), 1, 10.0, 4.0),
        path(Some(0), 2, Some(0), 5, 4.0, 3.0),
        path(Some(1), 1, Some(0), 7, 1.0, 1.0),
        path(Some(0), 1, Some(0), 11, 2.0, 2.0),
        path(None, 1, None, 13, 0.5, 0.5),
    ];
    let stream = vec![path(None, 2, Some(0), 17, 3.0, 3.0)];
    let locations = vec![
        Location { name: "main".into(), device: None, lifetime: None, paths: main },
        Location { name: "compute".into(), device: Some(1), lifetime: None, paths: stream },
    ];
    let (origin, program, phases) = (origin.clone(), "solver".into(), vec!["a<b".into()]);
    let named = Profile { origin, program, regions: regions(), phases, ..Profile::default() };
    Profile { locations, complete: true, ..named }.save(folder).unwrap();
}

fn save_timeline(origin: &Origin, folder: &Path) {
    let mut writer = Writer::create(folder, origin, "solver").unwrap();
    let locations = [("main", None), ("compute", Some(1))];
    let locations = locations.map(|(name, device)| Note::Location { name: name.into(), device });
    let notes = regions().into_iter().map(Note::Region).chain(locations);
    notes.chain([Note::Phase("a<b".into())]).for_each(|note| writer.note(&note).unwrap());
    let (peer, bytes) = (2 - origin.rank, 800);
    let marks = [
        Mark::Phase(Some(0)),
        Mark::Enter { region: 0 },
        Mark::Send { peer, bytes },
        Mark::Enter { region: 1 },
        Mark::Receive { peer, bytes },
        Mark::Attach { peer: Some(peer), bytes: 64 },
        Mark::Leave,
        // Reported in the wrong order, and overlapping: 500 to 600, then 400 to 501.
        Mark::Work { region: 2, stream: 1, age_ns: 200, duration_ns: 100 },
        Mark::Work { region: 2, stream: 1, age_ns: 400, duration_ns: 101 },
    ];
    let (mut encoder, mut words) = (Encoder::default(), Vec::new());
    for (mark, step) in marks.into_iter().zip(0..) {
        encoder.encode(EPOCH_NS + 100 * step, mark, |word| words.push(word));
    }
    writer.marks(0, words).unwrap();
}

/// Exports twice, since the second must replace the first, and returns the one file.
pub(crate) fn export(results: &Path, format: &str, out: &Path) -> PathBuf {
    let run = || stdout(analyzer("export", results).args(["--format", format, "--out"]).arg(out));
    let file = PathBuf::from([run(), run()][1].trim_end());
    assert!(file.is_file() && file.parent() == Some(out), "{}", file.display());
    file
}

/// What a script of `readers/` makes of `file`, if Python has the package that it needs.
pub(crate) fn read_with(package: &str, script: &str, file: &Path) -> Option<Value> {
    let import = Command::new("python3").args(["-c", &format!("import {package}")]).output();
    if !import.is_ok_and(|import| import.status.success()) {
        println!("skipped: Python has no {package}");
        return None;
    }
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/report/readers").join(script);
    let printed = stdout(assert_cmd::Command::new("python3").arg(script).arg(file));
    Some(serde_json::from_str(&printed).unwrap())
}

#[test]
fn pycubexr_finds_the_reports_numbers() {
    let (results, out) = (scratch(), scratch());
    launch(results.path());
    let file = export(results.path(), "cube", out.path());
    let Some(rows) = read_with("pycubexr", "cube.py", &file) else { return };
    let report = report(results.path());
    let regions = items(&report["runs"][0]["regions"]);
    assert_eq!(regions.len(), 4);
    for region in regions {
        let location = if region["stream"].is_null() { "main" } else { "CUDA[1:compute]" };
        let rows = items(&rows)
            .iter()
            .filter(|row| row["name"] == region["name"] && row["location"] == location);
        for key in ["visits", "inclusive_s", "exclusive_s"] {
            assert_near(
                &region[key],
                rows.clone().map(|row| row[key].as_f64().unwrap()).sum(),
                1e-12,
            );
        }
    }
    let outermost = items(&rows).iter().find(|row| row["name"] == AWKWARD).unwrap();
    assert!(outermost["phase"] == "a<b" && outermost["bytes"] == 8 && outermost["max_s"] == 10.0);
    assert!(
        rows[0]["name"] == "solver"
            && rows[0]["inclusive_s"] == 10.5
            && rows[0]["exclusive_s"] == 0.0
    );
}

#[test]
fn perfetto_has_a_track_for_each_rank_and_stream() {
    let (results, out) = (scratch(), scratch());
    launch(results.path());
    let file = export(results.path(), "perfetto", out.path());
    let Some(trace) = read_with("perfetto", "pftrace.py", &file) else { return };
    let packets = items(&trace["packet"]);
    let tracks = Vec::from_iter(packets.iter().filter_map(|packet| packet.get("track_descriptor")));
    let names =
        tracks.iter().map(|track| track.get("name").unwrap_or(&track["process"]["process_name"]));
    let expected =
        ["rank 0 on node", "main", "CUDA[1:compute]", "rank 2 on node", "main", "CUDA[1:compute]"];
    assert_eq!(Vec::from_iter(names), expected);
    assert_eq!(tracks[5]["parent_uuid"], tracks[3]["uuid"]);
    assert_eq!(packets[0]["interned_data"]["event_names"][0]["name"], AWKWARD);

    let on = |track: usize| {
        let uuid = &tracks[track]["uuid"];
        Vec::from_iter(packets.iter().filter(|packet| &packet["track_event"]["track_uuid"] == uuid))
    };
    let told = |packet: &&Value| {
        let time_ns = packet["timestamp"].as_str().unwrap().parse::<u64>().unwrap() - EPOCH_NS;
        format!(
            "{time_ns} {}",
            packet["track_event"]["type"].as_str().unwrap().rsplit('_').next().unwrap()
        )
    };
    let story = |track| Vec::from_iter(on(track).iter().map(told)).join(", ");
    assert_eq!(story(1), "100 BEGIN, 200 INSTANT, 300 BEGIN, 400 INSTANT, 600 END, 800 END");
    assert_eq!(story(5), "400 BEGIN, 501 END, 501 BEGIN, 600 END");
    let flow =
        |track, place: usize| on(track)[place]["track_event"]["flow_ids"][0].as_str().unwrap();
    assert!(flow(1, 1) == flow(4, 3) && flow(1, 3) == flow(4, 1) && flow(1, 1) != flow(1, 3));
    assert_eq!(on(1)[0]["track_event"]["debug_annotations"][0]["string_value"], "a<b");
    assert_eq!(on(1)[4]["track_event"]["debug_annotations"][0]["uint_value"], "64");
}

#[test]
#[cfg(feature = "otf2")]
fn otf2_print_finds_ranks_streams_and_messages() {
    let (results, out) = (scratch(), scratch());
    launch(results.path());
    let file = export(results.path(), "otf2", out.path());
    assert_otf2_has(
        &file,
        &[
            (&["LOCATION_GROUP ", "Type: PROCESS"], 3),
            (&["LOCATION_GROUP ", "Type: ACCELERATOR", "Creator: \"MPI Rank 2\""], 1),
            (&["LOCATION ", "\"CUDA[1:compute]\"", "Type: ACCELERATOR_STREAM", "# Events: 6"], 2),
            (&["LOCATION ", "\"main\"", "Type: CPU_THREAD", "# Events: 9"], 2),
            (&["REGION ", "\"halo::wait\"", "Role: POINT2POINT", "MPI"], 1),
            (&["REGION ", "\"kernel::owned\"", "Role: FUNCTION", "CUDA"], 1),
            (&["ENTER ", "1700000000000000100", AWKWARD], 2),
            (&["LEAVE ", "1700000000000000501", "kernel::owned"], 2),
            (&["MPI_SEND ", "Receiver: 2 (\"main\" <3>)", "Length: 800"], 1),
            (&["MPI_RECV ", "Sender: 0 (\"main\" <0>)", "Length: 800"], 1),
            (&["PARAMETER_STRING ", "\"phase\"", "\"a<b\""], 6),
            (&["PARAMETER_UINT64 ", "\"bytes\"", "Value: 64"], 2),
        ],
    );
}

/// `otf2-print` accepts the archive, and prints so many lines with each list of words.
#[cfg(feature = "otf2")]
pub(crate) fn assert_otf2_has(file: &Path, expected: &[(&[&str], usize)]) {
    let Ok(printed) = Command::new("otf2-print").args(["-Werror", "-A"]).arg(file).output() else {
        return println!("skipped: otf2-print is not installed");
    };
    assert!(printed.status.success() && printed.stderr.is_empty(), "{printed:?}");
    let printed = String::from_utf8(printed.stdout).unwrap();
    for &(words, count) in expected {
        let lines = printed.lines().filter(|line| words.iter().all(|word| line.contains(word)));
        assert_eq!(lines.count(), count, "{words:?} in {printed}");
    }
}

#[test]
#[cfg(not(feature = "otf2"))]
fn without_otf2_it_says_how_to_get_it() {
    let mut command = analyzer("export", Path::new("results"));
    assert!(complaint(command.args(["--format=otf2", "--out=out"]), 1).contains("--features otf2"));
}

#[test]
fn a_failed_export_says_why_and_leaves_nothing() {
    let (results, out) = (scratch(), scratch());
    let origin = Origin { ranks: 1, ..Origin::default() };
    save_profile(&origin, results.path());
    let mut command = analyzer("export", results.path());
    command.args(["--format", "perfetto", "--out"]).arg(out.path());
    assert!(complaint(&mut command, 1).contains("run with TRACE=trace"));

    let mut writer = Writer::create(results.path(), &origin, "solver").unwrap();
    writer.note(&Note::Location { name: "main".into(), device: None }).unwrap();
    writer.marks(0, [0]).unwrap();
    assert!(complaint(&mut command, 1).contains("names a region that is not defined"));
    assert_eq!(fs::read_dir(out.path()).unwrap().count(), 0);
}
