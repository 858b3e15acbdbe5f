//! An unmodified program's CUDA streams, on the doubles of the driver and of CUPTI.

use std::collections::BTreeMap;

use profile_format::profile::Profile;
use profile_format::warning::Cause;

use crate::hooks::{SPMM, filtered, fortran_solver};
use crate::launch::{Launch, scratch, workspace};
use crate::recorded::Recorded;
use crate::support::{MPI_RECORD, assert_one_message, c_program, launch, run_quietly};

fn emulated(launch: Launch) -> Launch {
    launch.arg(workspace().join("scripts/with-emulated-gpu"))
}

/// By stream and name: the visits, the bytes, and the region that launched it.
fn work(profile: &Profile) -> BTreeMap<(&str, &str), (u64, u64, Option<&str>)> {
    let name = |region: u32| profile.regions[region as usize].name.as_str();
    let mut work = BTreeMap::new();
    for stream in profile.locations.iter().filter(|it| it.device == Some(0)) {
        for path in &stream.paths {
            work.insert(
                (&*stream.name, name(path.region)),
                (path.visits, path.bytes, path.launched_by.map(name)),
            );
        }
    }
    work
}

#[test]
fn a_score_p_job_gets_its_functions_and_its_streams_under_cuda_12_and_13() {
    for major in ["12", "13"] {
        let folder = scratch();
        let job = filtered(&folder, "REGION", "psb_desc_mod::* psb_error_mod::*")
            .env("EMULATED_GPU_CUPTI", major);
        let job = job.env("SCOREP_CUDA_ENABLE", "yes").env("SCOREP_CUDA_BUFFER", "48M");
        run_quietly(emulated(job).ranks(2).arg(MPI_RECORD).arg(fortran_solver()).arg("--gpu=TRUE"));

        let recorded = Recorded::whole(&folder, 2);
        let (spmm, bytes) = (Some("psb_base_mod::psb_spmm"), 8 * 4096);
        let expected = [
            (("1", "cuda::memset"), (1, bytes, spmm)),
            (("1", "relax"), (50, 0, spmm)),
            (("1 waits", "cuda::wait for stream"), (50, 0, spmm)),
            (("2", "cuda::copy to host"), (50, 50 * bytes, spmm)),
            (("2 waits", "cuda::wait for stream"), (50, 0, spmm)),
        ];
        assert_eq!(work(&recorded.profiles[1]), expected.into(), "CUDA {major}");
        assert!(recorded.visits(1)[SPMM] == 50 && recorded.profiles[1].emulated);
        let Some(run) = recorded.report() else { continue };
        assert!(run["gpu"]["busy_s"].as_f64() > run["gpu"]["kernels_s"].as_f64(), "{}", run["gpu"]);
    }
}

#[test]
fn kernels_take_as_long_as_the_programs_events_say() {
    let folder = scratch();
    let launch = emulated(launch(&folder).env("SCOREP_CUDA_ENABLE", "yes").env("TRACE", "trace"));
    let own_s: f64 = run_quietly(launch.arg(MPI_RECORD).arg(c_program("streams")).arg("300"))
        .stdout
        .trim()
        .parse()
        .unwrap();
    let recorded = Recorded::whole(&folder, 1);
    let kernels_s = recorded.profiles[0].gpu.unwrap().kernels_s;
    assert!(
        (0.5 * own_s..=own_s + 1e-6).contains(&kernels_s),
        "{kernels_s} s, and {own_s} s between events"
    );
    recorded.assert_analyzer_agrees();
}

#[test]
fn what_cupti_cannot_give_is_said_once_and_the_rest_is_recorded() {
    for (variable, value, words) in [
        ("EMULATED_GPU_CUPTI", "", "were not found"),
        ("EMULATED_GPU_CUPTI_TAKEN", "1", "another tool"),
        ("EMULATED_GPU_CUPTI_DROPS", "1", "lack 50 records"),
    ] {
        let folder = scratch();
        let launch =
            emulated(launch(&folder).env("SCOREP_CUDA_ENABLE", "yes").env(variable, value));
        assert_one_message(
            &launch.arg(MPI_RECORD).arg(fortran_solver()).arg("--gpu=TRUE").run().succeeds(),
            words,
        );
        let recorded = Recorded::within(&folder);
        assert!(matches!(
            recorded.profiles[0].warnings[0].cause,
            Cause::NoCupti { .. } | Cause::CuptiRecords
        ));
        assert_eq!(recorded.visits(0)[SPMM], 50);
    }
}

#[test]
fn without_the_variable_nothing_of_cuda_is_touched() {
    let folder = scratch();
    let launch = emulated(launch(&folder).env("EMULATED_GPU_CUPTI_TAKEN", "1"));
    run_quietly(launch.arg(MPI_RECORD).arg(c_program("streams")));
    let profile = Recorded::whole(&folder, 1).profiles.remove(0);
    assert!(profile.gpu.is_none() && work(&profile).is_empty());
}
