//! Pages of many ranks.

use std::fs;

use flate2::read::GzDecoder;
use serde_json::json;

use super::chromium::Chromium;
use crate::made_up::Plan;
use crate::*;

/// LAMMPS on `tests/programs/melt.in` with 12 cells and 40 steps, as `mpi-record` saw it on 64 ranks
/// that shared two cores.
const LAMMPS: &[u8] = include_bytes!("lammps-64.tar.gz");

/// The time in `MPI_Send` that a rank's own file holds.
fn send_s(results: &Path, rank: u32) -> f64 {
    let launch = fs::read_dir(results.join("64ranks")).unwrap().next().unwrap().unwrap().path();
    let file = fs::read(launch.join(format!("rank-{rank:05}.profile.json"))).unwrap();
    let profile = &serde_json::from_slice::<Value>(&file).unwrap()["data"];
    let region = items(&profile["regions"]).iter().position(|it| it["name"] == "MPI_Send").unwrap();
    let paths = items(&profile["locations"][0]["paths"]).iter().filter(|it| it["region"] == region);
    paths.map(|path| path["exclusive_s"].as_f64().unwrap()).sum()
}

#[test]
fn a_recording_of_64_ranks_shows_each_and_more_ranks_form_groups() {
    let (dir, grouped) = (scratch(), scratch());
    tar::Archive::new(GzDecoder::new(LAMMPS)).unpack(dir.path()).unwrap();
    Plan { ranks: 300, rounds: 1, ..Plan::default() }.save(grouped.path());
    for results in [&dir, &grouped] {
        stdout(&mut analyzer("report", results.path()));
    }
    let Some(mut page) = Chromium::showing(dir.path()) else { return };
    assert_eq!(page.see("['h1', 'figure svg'].every((part) => isOnScreen(shown(part)[0]))"), true);
    page.enter("shown('.search input')[0]", "MPI_Send");
    page.see("openAll()");
    assert_eq!(page.see("names('Regions')"), json!(["MPI_Send", "MPI_Sendrecv"]));
    page.click("saying('.name button', 'MPI_Send')");
    assert_eq!(page.see("shown('.bars div').length"), 64);
    for rank in [5, 63] {
        let expected = format!("rank {rank}\n{:.1} s", send_s(dir.path(), rank));
        assert_eq!(page.hover(&format!("shown('.bars div')[{rank}]")), expected);
    }
    page.assert_readable_everywhere();

    // The last rank computes for 400 ms, and the others for 300 ms.
    page.open(&grouped.path().join("report/report.html"), "");
    page.see("openAll()");
    page.click("saying('.name button', 'kernel::owned')");
    let last = page.hover("shown('.bars div')[99]");
    assert_eq!(last, "ranks 297-299\nmean 333 ms, from 300 ms to 400 ms (rank 299)");
    assert_says(&page.see("titled('The longest parts, rank by rank').textContent"), "(rank 299)");
}
