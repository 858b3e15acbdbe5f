//! The regions that libraries mark by themselves, against the libraries' own counts.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use profile_format::profile::Profile;

use crate::hooks::filtered;
use crate::launch::{scratch, workspace};
use crate::recorded::Recorded;
use crate::support::{MPI_RECORD, build, compiler, has_debians_open_mpi, launch, run_quietly};

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub(crate) fn petsc_program() -> PathBuf {
    let flags = output(Command::new("pkg-config").args(["--cflags", "--libs", "petsc"]));
    build("dmda", "mpicc", &format!("@tests/programs/dmda.c {flags}"))
}

/// The visits and the flops of each region whose name has this beginning, which is left off.
fn regions<'a>(profile: &'a Profile, prefix: &str) -> BTreeMap<&'a str, (u64, u64)> {
    let mut totals: BTreeMap<&str, (u64, u64)> = BTreeMap::new();
    for path in &profile.locations[0].paths {
        if let Some(name) = profile.regions[path.region as usize].name.strip_prefix(prefix) {
            let total = totals.entry(name).or_default();
            *total = (total.0 + path.visits, total.1 + path.flops);
        }
    }
    totals
}

#[test]
fn petscs_counts_and_flops_are_those_of_log_view_with_it_and_without_it() {
    if !has_debians_open_mpi() {
        return;
    }
    let record = |options: &str| {
        let folder = scratch();
        let launch = launch(&folder)
            .arg(MPI_RECORD)
            .arg(petsc_program())
            .words("-pc_type gamg")
            .words(options);
        (run_quietly(launch).stdout, Recorded::whole(&folder, 1).profiles.remove(0))
    };
    let ((log, beside), (_, alone)) = (record("-log_view"), record(""));
    let ours = regions(&beside, "petsc::");
    assert_eq!(regions(&alone, "petsc::"), ours);

    // An event's row has its name, its count, the ratio 1.0, its time, another ratio, and its flops.
    let rows = log.lines().skip_while(|line| !line.starts_with("--- Event Stage 0")).skip(2);
    let rows = Vec::from_iter(rows.take_while(|line| !line.is_empty() && !line.starts_with("---")));
    assert!(rows.len() > 20 && rows.len() == ours.len(), "{log}\n{ours:#?}");
    for row in rows {
        let words = Vec::from_iter(row.split_whitespace());
        let (name, figures) =
            words.split_at(words.iter().position(|&word| word == "1.0").unwrap() - 1);
        let (_, &(visits, flops)) =
            ours.iter().find(|(it, _)| it.split_whitespace().eq(name.iter().copied())).unwrap();
        assert_eq!(visits.to_string(), figures[0], "{row}");
        assert_eq!(format!("{:.2e}", flops as f64).parse::<f64>(), figures[4].parse(), "{row}");
    }
}

#[test]
fn an_exchange_of_petscs_is_named_by_its_callers_and_a_filter_applies_to_events() {
    if !has_debians_open_mpi() {
        return;
    }
    let folder = scratch();
    run_quietly(
        filtered(&folder, "REGION", "petsc::Vec*").ranks(2).arg(MPI_RECORD).arg(petsc_program()),
    );
    let recorded = Recorded::whole(&folder, 2);
    let events = regions(&recorded.profiles[0], "petsc::");
    assert!(events.contains_key("MatMult") && !events.contains_key("VecNorm"), "{events:?}");
    let halo = recorded.exchanges().into_iter().max_by_key(|exchange| exchange.count).unwrap();
    assert_eq!(halo.place(), "MatMult < KSPSolve");
}

#[test]
fn hypres_cycles_are_the_applications_of_the_preconditioner() {
    if !has_debians_open_mpi() {
        return;
    }
    let folder = scratch();
    run_quietly(
        launch(&folder).ranks(4).arg(MPI_RECORD).arg(petsc_program()).words("-pc_type hypre"),
    );
    let recorded = Recorded::whole(&folder, 4);
    let all = regions(&recorded.profiles[0], "");
    assert_eq!(
        (all["hypre::BoomerAMGSetup"].0, all["hypre::BoomerAMGCycle"].0),
        (1, all["petsc::PCApply"].0)
    );
    assert!(recorded.exchanges().len() > 3);
}

#[test]
fn nvtxs_ranges_hold_mpis_calls() {
    let headers = output(&mut Command::new(workspace().join("scripts/fetch-cuda-headers")));
    let arguments =
        format!("-I {}/13/nvidia/cu13/include @tests/programs/ranges.c -ldl", headers.trim());
    let folder = scratch();
    run_quietly(launch(&folder).arg(MPI_RECORD).arg(build(
        "ranges",
        &compiler("mpicc"),
        &arguments,
    )));
    Recorded::whole(&folder, 1).assert_visits(
        0,
        &[
            ("MPI_Init", 1),
            ("nvtx::solve", 1),
            ("nvtx::solve/nvtx::smooth", 3),
            ("nvtx::solve/nvtx::smooth/MPI_Barrier", 3),
            ("MPI_Finalize", 1),
        ],
    );
}

#[test]
fn kokkoss_kernels_lie_in_its_regions() {
    if !has_debians_open_mpi() {
        return;
    }
    let arguments = "-DOMPI_SKIP_MPICXX -I/usr/include/trilinos @tests/programs/kernels.cpp -ltrilinos_kokkoscore";
    let folder = scratch();
    run_quietly(launch(&folder).arg(MPI_RECORD).arg(build("kernels", "mpicxx", arguments)));
    let visits = Recorded::whole(&folder, 1).visits(0);
    assert_eq!((visits["kokkos::solve/kokkos::axpy"], visits["kokkos::solve/kokkos::dot"]), (3, 3));
}
