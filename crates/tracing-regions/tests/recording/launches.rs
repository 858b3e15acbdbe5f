//! Ranks of one launch stay together, and two launches apart.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use tracing_regions::Settings;

use crate::support::{Job, PROFILE, start};

/// Each launch's ranks, as `rank/ranks`.
fn launches(job: &Job) -> Vec<String> {
    let mut launches = BTreeMap::<_, String>::new();
    for origin in job.profiles().into_iter().map(|profile| profile.origin) {
        *launches.entry(origin.launch).or_default() +=
            &format!("{}/{} ", origin.rank, origin.ranks);
    }
    launches.into_values().map(|ranks| ranks.trim().to_owned()).collect()
}

#[test]
fn each_launchers_variables_are_understood() {
    for [rank, ranks, identity] in [
        ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE"],
        ["PMI_RANK", "PMI_SIZE", "PMI_JOBID"],
        ["PALS_RANKID", "PMI_SIZE", "PALS_APID"],
        ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_ID"],
        ["FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID"],
        ["PBS_VNODENUM", "PBS_NP", "PBS_JOBID"],
    ] {
        let job = Job::new(|| drop(start()));
        // Launch 8 lacks its rank 0, which a later launch must not stand in for.
        for (launch, number) in [("8", "1"), ("9", "0"), ("9", "1")] {
            job.run(&[PROFILE, (rank, number), (ranks, "2"), (identity, launch)]);
        }
        let mut found = launches(&job);
        found.sort();
        assert_eq!(found, ["0/2 1/2", "1/2"], "{rank}");
    }
}

#[test]
fn ranks_join_one_launch_where_the_launcher_gives_no_size() {
    let job = Job::new(|| drop(start()));
    for rank in ["0", "1"] {
        job.run(&[PROFILE, ("PMIX_RANK", rank), ("PMIX_NAMESPACE", "job")]);
    }
    assert_eq!(launches(&job), ["0/0 1/0"]);
}

#[test]
fn a_program_that_a_recorded_rank_starts_is_alone() {
    let job = Job::new(|| {
        let _recording = start();
        if std::env::var_os("IS_CHILD").is_none() {
            let mut child = Command::new(std::env::current_exe().unwrap());
            assert!(
                child
                    .args(std::env::args().skip(1))
                    .env("IS_CHILD", "1")
                    .status()
                    .unwrap()
                    .success()
            );
        }
    });
    job.run(&[PROFILE, ("PMI_RANK", "1"), ("PMI_SIZE", "2")]);
    assert_eq!(launches(&job), ["1/2", "0/1"]);
}

#[test]
fn a_batch_scripts_own_child_is_alone() {
    let job = Job::new(|| drop(start()));
    job.run(&[PROFILE, ("SLURM_PROCID", "0"), ("SLURM_NTASKS", "32"), ("SLURMD_NODENAME", "n1")]);
    job.run(&[PROFILE, ("PBS_VNODENUM", "0"), ("PBS_NP", "32"), ("PBS_TASKNUM", "1")]);
    assert_eq!(launches(&job), ["0/1", "0/1"]);
}

#[test]
fn real_launchers_keep_launches_apart_even_within_one_script() {
    let open_mpi = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"];
    for launcher in [&open_mpi[..], &["mpiexec.mpich"]] {
        let job = Job::new(|| drop(start()));
        if Command::new(launcher[0]).arg("--version").output().is_err() {
            eprintln!("skipped: {} is not installed", launcher[0]);
            continue;
        }
        for script in [r#""$@"; "$@""#, r#""$@""#] {
            let words = [launcher, &["-n", "2", "sh", "-c", script, "sh"]].concat();
            let home = ("HOME", job.path().to_str().unwrap());
            let output = job.command(&words, &[PROFILE, home]).output().unwrap();
            assert!(output.status.success(), "{output:?}");
        }
        assert_eq!(launches(&job), ["0/2 1/2"; 3], "{launcher:?}");
        let is_second_turn = |path: &&std::path::PathBuf| path.to_str().unwrap().contains("-2/");
        assert_eq!(job.files(".json").iter().filter(is_second_turn).count(), 2);
    }
}

#[test]
fn the_program_can_name_its_rank_and_launch_but_not_overwrite_them() {
    let job = Job::new(|| {
        let settings = Settings::from_env().unwrap().rank(2, 3).launch(Path::new("out"), "named");
        let recording = settings.init().unwrap_or_else(|error| panic!("{error}"));
        std::env::set_current_dir("/").unwrap();
        recording.finish().unwrap();
    });
    job.run(&[PROFILE, ("PMI_RANK", "nonsense")]);
    assert!(job.attempt(&[PROFILE]).stderr.contains("has a profile of this rank already"));
    assert_eq!(job.files(""), [job.path().join("out/3ranks/named/rank-00002.profile.json")]);
    assert!(job.profile().complete);
}
