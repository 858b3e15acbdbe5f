//! PSBLAS's printout as launchers and batch systems leave it.

use crate::foreign::write;
use crate::*;

fn block(variant: &str, rows: u32, backend: &str, product_s: f64) -> String {
    format!(
        "=== Backend sweep: {backend} ===\n-total       time :  9.00000E-01\n\n\
         SpMV benchmark ({variant})\n  cpu matrix fmt   : CSR\n  idim            : 100\n  \
         global rows     : {rows}\n  repetitions     : 50\n  comm backend    : {backend}\n  \
         total time [s]  :  {:.5E}\nTime to read matrix : 3\n",
        50.0 * product_s
    )
}

fn launch(rows: u32, product_s: f64) -> String {
    let [p2p, put] = [("P2P", product_s), ("MPI_PUT", 2.0 * product_s)]
        .map(|(backend, product_s)| block("overlap", rows, backend, product_s));
    format!(" Welcome to PSBLAS version: 3.9.0\n{p2p}{put}")
}

/// Each run's name and P2P's time in microseconds, from a folder with these files.
fn runs(files: &[(&str, &[u8])]) -> Vec<(String, f64)> {
    let dir = scratch();
    files.iter().for_each(|(name, text)| write(dir.path().join(name), text));
    let report = report(dir.path());
    assert_eq!(report["complete"], true, "{report:#}");
    let run = |run: &Value| {
        let name = run["name"].as_str().unwrap().replace(dir.path().to_str().unwrap(), "");
        (name, (1e6 * named(&run["backends"], "P2P")["product_s"].as_f64().unwrap()).round())
    };
    items(&report["runs"]).iter().map(run).collect()
}

const NAME: &str = "run.out, dim 100, CSR, overlap";

#[test]
fn any_launchers_prefix_is_taken_off() {
    let prefixes = [
        " 0: ",
        "[0] ",
        "[1,0]<stdout>:",
        "[prterun-n1-4242@1,0]<stdout>: ",
        "Fri Mar  6 12:00:# 2026[1,0]<stdout>:",
        "2026-03-06T12:00:#.5 x3006c0s1b0n0.hsn 0: ",
        "login | ",
    ];
    let files = prefixes.map(|prefix| {
        let line =
            |(second, line)| format!("{}{line}\r\n", prefix.replace('#', &format!("{second}")));
        String::from_iter(launch(250, 1e-3).lines().enumerate().map(line))
    });
    for text in files {
        assert_eq!(runs(&[("4ranks/run.out", text.as_bytes())]), [(NAME.into(), 1000.0)], "{text}");
    }
}

#[test]
fn blocks_with_and_without_overlap_are_two_runs_in_any_order() {
    let both =
        |backend| [block("overlap", 1, backend, 1e-3), block("no overlap", 1, backend, 5e-4)];
    let text = ["P2P", "MPI_PUT"].map(both).as_flattened().concat();
    let expected = [("run.out, dim 100, CSR, no overlap".into(), 500.0), (NAME.into(), 1000.0)];
    assert_eq!(runs(&[("4ranks/run.out", text.as_bytes())]), expected);
}

#[test]
fn a_jobs_output_is_read_and_counted_once() {
    let text = "module load\nUsing comm backend: all\n".to_owned() + &launch(250, 1e-3);
    let utf16 = Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    let text = text.as_bytes();
    for files in [
        &[("slurm-123.out", text), ("notes.txt", b"comm backend : P2P\n")][..],
        &[("spmv.o4242", &utf16)],
        &[("spmv_gpu_7.out", text), ("4ranks/run.out", text)],
    ] {
        let file = if files[1..].iter().any(|it| it.0.ends_with("run.out")) {
            "run.out"
        } else {
            files[0].0
        };
        assert_eq!(runs(files), [(NAME.replace("run.out", file), 1000.0)]);
    }
}

#[test]
fn the_rank_counts_of_one_job_are_not_averaged() {
    let text = launch(500, 2e-3) + &launch(250, 1e-3);
    let named = |line| format!("{NAME}, /slurm-1.out:{line}").replace("run.out", "slurm-1.out");
    assert_eq!(
        runs(&[("slurm-1.out", text.as_bytes())]),
        [(named(10), 2000.0), (named(33), 1000.0)]
    );
}
