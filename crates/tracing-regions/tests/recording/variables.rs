//! Our variables and Score-P's.

use crate::support::{Job, PROFILE, region, start, visits};

#[test]
fn off_records_nothing() {
    let job = Job::new(|| {
        let _recording = start();
        assert!(region!("step").is_disabled());
    });
    job.run(&[]);
    job.run(&[("TRACE", ""), ("SCOREP_ENABLE_PROFILING", "false")]);
    job.run(&[("TRACE", "OFF"), ("SCOREP_ENABLE_TRACING", "true")]);
    assert!(job.files("").is_empty());
}

#[test]
fn a_score_p_job_script_works_and_our_names_win() {
    let job = Job::new(|| {
        let _recording = start();
        let _kept = region!("kept");
        drop(region!("tiny"));
    });
    let score_p = [
        ("SCOREP_ENABLE_PROFILING", "true"),
        ("SCOREP_ENABLE_TRACING", "false"),
        ("SCOREP_TOTAL_MEMORY", "256M"),
        ("SCOREP_CUDA_ENABLE", "yes"),
        ("SCOREP_CUDA_BUFFER", "48M"),
        ("SCOREP_FILTERING_FILE", job.filter("EXCLUDE t::tiny").1),
        ("SCOREP_EXPERIMENT_DIRECTORY", "2ranks/scorep_profile"),
    ];
    job.run(&score_p);
    assert_eq!(visits(&job.profile(), 0), ["kept 1"]);
    assert!(job.files(".json")[0].starts_with(job.path().join("2ranks/scorep_profile")));
    assert!(job.files(".timeline").is_empty());

    let ours = [("TRACE", "Trace "), ("TRACE_DIR", "ours"), ("TRACE_FILTER", "/dev/null")];
    job.run(&[&score_p[..], &ours].concat());
    assert_eq!(visits(&job.profile(), 0), ["kept 1", "kept/tiny 1"]);
    assert!(job.files(".timeline")[0].starts_with(job.path().join("ours")));
}

#[test]
fn nonsense_is_an_error_of_one_line_that_names_it() {
    let job = Job::new(|| eprint!("{}", tracing_regions::init().unwrap_err()));
    let invalid = job.filter("\nexclude t::step");
    let on = ("SCOREP_ENABLE_TRACING", "1");
    for (variables, cause) in [
        (&[("TRACE", "profil")][..], r#"TRACE="profil""#),
        (&[("SCOREP_ENABLE_PROFILING", "ture")], r#"SCOREP_ENABLE_PROFILING="ture""#),
        (&[on, ("TRACE_MEMORY", "lots")], "TRACE_MEMORY"),
        (&[on, ("TRACE_MEMORY", "0")], "16K or more"),
        (&[on, ("SCOREP_TOTAL_MEMORY", "-1M")], "SCOREP_TOTAL_MEMORY"),
        (&[on, ("SCOREP_CUDA_BUFFER", "99999999999999G")], "SCOREP_CUDA_BUFFER"),
        (&[on, ("SCOREP_CUDA_ENABLE", "kernel,mmcpy")], "SCOREP_CUDA_ENABLE"),
        (&[on, ("TRACE_FILTER", "absent.filt")], "absent.filt (TRACE_FILTER)"),
        (&[on, invalid], "line 3: `exclude`"),
        (&[PROFILE, ("TRACE_DIR", "regions.filt")], "cannot write results to regions.filt"),
        (&[on, ("PMI_RANK", "2"), ("PMI_SIZE", "2")], "has no rank 2"),
        (&[on, ("PMI_RANK", "0"), ("PMI_SIZE", "many")], "PMI_SIZE"),
    ] {
        let message = job.run(variables);
        assert!(message.contains(cause) && message.lines().count() == 1, "{message}");
    }
    assert!(job.files(".json").is_empty());
}
