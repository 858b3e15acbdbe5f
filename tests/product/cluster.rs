//! Binding, many ranks, two hosts, and a script that was written for PSBLAS.

use std::process::Command;
use std::{env, fs};

use profile_format::calibration::Route;
use profile_format::profile::Profile;
use profile_format::study::{Placement, Study};
use serde_json::Value;
use spmv_core::Backend;

use crate::launch::{Launch, SPMV_BENCH, analyzer, documents, scratch, workspace};

const BRIEF: &str = "--dim 4 --rounds 1 --times 1 --backends P2P";

fn placements(launch: Launch) -> Vec<Placement> {
    let folder = scratch();
    launch.words(BRIEF).within(&folder).run().succeeds();
    documents::<Study>(&folder).into_iter().map(|study| study.placement).collect()
}

fn all_verified(study: &Study) -> bool {
    study.complete && study.backends.iter().filter(|it| it.verified).count() == Backend::ALL.len()
}

#[test]
fn ranks_stay_where_they_are_put_unless_bound_automatically_or_by_a_map() {
    let all = placements(Launch::new().arg(SPMV_BENCH)).remove(0).cpus;
    let [first, .., last] = all[..] else { return eprintln!("skipped: there is only one CPU") };
    let put = placements(Launch::new().words(&format!("taskset -c {last}")).arg(SPMV_BENCH));
    assert_eq!((&put[0].cpus[..], put[0].threads, &*put[0].bound_by), (&[last][..], 1, "launcher"));

    let auto = placements(Launch::bench(2, "--bind auto"));
    assert!(auto[0].bound_by == "auto" && auto[0].cpus.iter().all(|it| !auto[1].cpus.contains(it)));
    let wide = placements(Launch::bench(1, "--bind auto --threads 2"));
    assert!(wide[0].cpus.len() >= 2);

    let mapped = placements(Launch::bench(2, &format!("--cpu-map {last}:{first}")));
    assert_eq!([&mapped[0].cpus[..], &mapped[1].cpus], [[last], [first]]);
    assert_eq!(mapped[1].bound_by, "map");
}

#[test]
fn a_gpu_map_is_followed_and_a_map_that_cannot_be_is_refused() {
    let on_gpus = |flags| Launch::new().emulated_gpu().ranks(2).arg(SPMV_BENCH).words(flags);
    let mapped = placements(on_gpus("--gpu=TRUE --gpu-map 3,1 --bind auto"));
    assert_eq!([0, 1].map(|rank| mapped[rank].gpu.as_ref().unwrap().ordinal), [3, 1]);
    for (flags, code, cause) in [
        ("check --dim 4 --gpu=TRUE --gpu-map 0,4", 1, "names GPU 4"),
        ("check --dim 4 --gpu-map 0,1", 2, "needs --gpu=TRUE"),
        ("check --dim 4 --cpu-map 0", 2, "an entry for each rank"),
        ("check --dim 4 --cpu-map 0:2000", 1, "no CPU 2000"),
    ] {
        on_gpus(flags).run().fails(code, cause);
    }
}

#[test]
fn sixteen_ranks_work_oversubscribed() {
    let folder = scratch();
    Launch::bench(16, "--dim 8 --seconds 0.1 --bind auto").within(&folder).run().succeeds();
    Launch::bench(16, "--dim 8 --rounds 1 --times 2").within(&folder).run().succeeds();
    assert_eq!(documents::<Study>(&folder).iter().filter(|it| all_verified(it)).count(), 32);
}

#[test]
fn across_two_hosts_the_share_of_communication_rises_as_the_link_slows() {
    let two_hosts = workspace().join("tests/cluster/two-hosts");
    let privileged =
        "mount -t sysfs sysfs /sys && tc qdisc add dev lo root tbf rate 1mbit burst 4kb latency 1s";
    if !Command::new("unshare")
        .args(["--net", "--pid", "--fork", "--mount-proc", "sh", "-c", privileged])
        .output()
        .is_ok_and(|it| it.status.success())
    {
        return eprintln!("skipped: it needs tc, and the privilege to make network namespaces");
    }
    let across = |link, flags| {
        let folder = scratch();
        let launch = Launch::new().arg(&two_hosts).words(link).words("env TRACE=profile");
        // Without it, Debian's Open MPI 4 has no windows over TCP.
        let is_open_mpi_4 = mpi::environment::library_version().unwrap().starts_with("Open MPI v4");
        let launch = launch.words(if is_open_mpi_4 { "OMPI_MCA_osc=sm,pt2pt" } else { "" });
        launch.arg(SPMV_BENCH).words(flags).within(&folder).run().succeeds();
        folder
    };

    // With two ranks a host, SHARED has neighbours of both kinds.
    let folder = across("1gbit 2", "--generate powerlaw:400 --rounds 1 --times 2");
    let studies: Vec<Study> = documents(&folder);
    let hosts: Vec<_> = studies.iter().map(|study| &study.origin.host).collect();
    assert_eq!(hosts, ["host1", "host1", "host2", "host2"]);
    assert!(studies.iter().all(all_verified), "{:?}", studies[0].backends);
    let calibration = documents::<Study>(&folder).remove(0).conditions.calibration;
    let of_p2p = calibration.unwrap().messages.into_iter().filter(|it| it.backend == "P2P");
    let routes = [(Route::WithinNode, 0), (Route::BetweenNodes, 1), (Route::SharedLink, 2)];
    assert!(of_p2p.map(|it| (it.route, it.pairs_per_link)).eq(routes));

    let share = |link| {
        let folder = across(link, "--dim 32 --threads 1 --rounds 3 --times 4 --backends P2P");
        let report = analyzer("report . --json")?.within(&folder).run().json();
        let share = &report["runs"][0]["breakdown"][0]["mean"]["communication_share"];
        Some(share.as_f64().unwrap_or_else(|| panic!("no share in {report}")))
    };
    let (Some(fast), Some(slow)) = (share("10gbit 1"), share("500kbit 1")) else { return };
    assert!(slow > fast, "{fast} on the fast link, {slow} on the slow one");
}

#[test]
fn a_slurm_script_for_psblas_needs_only_its_program_changed() {
    let Ok(script) = fs::read_to_string(workspace().join("../shared/seeds/gpu_spmv.sh.txt")) else {
        return eprintln!("skipped: there is no ../shared");
    };
    let program = script.lines().find(|line| line.starts_with("EXE=")).unwrap();
    let script = script.replace(program, &format!("EXE={SPMV_BENCH}"));
    // Each product takes the emulated GPU long, so the second pass is cut short.
    let unprofiled = script.replace("PROFILE=true", "PROFILE=false").replace("TIMES=50", "TIMES=2");
    for (script, profiles) in [(script, 14), (unprofiled, 0)] {
        let home = scratch();
        let data = home.path().join("Desktop/scorep/psblas3/test/comm/data");
        fs::create_dir_all(&data).unwrap();
        let ring: String = (1..=64).map(|row| format!("{row} {} {row}\n", row % 64 + 1)).collect();
        let matrix = format!("%%MatrixMarket matrix coordinate real general\n64 64 64\n{ring}");
        fs::write(data.join("Geo_1438.mtx"), matrix).unwrap();

        let stand_ins = workspace().join("tests/cluster");
        let job = Launch::new().emulated_gpu().words("bash -c").arg(script).within(&home);
        let job = job.env("PATH", format!("{}:{}", stand_ins.display(), env::var("PATH").unwrap()));
        let job = job.env("HOME", home.path()).env("SLURM_SUBMIT_DIR", home.path());
        let output = job.env("SLURM_JOB_ID", "7").run().succeeds().stdout;
        assert_eq!(output.matches(">>> exit=0").count(), 3, "{output}");
        assert_eq!(documents::<Profile>(&home).len(), profiles);

        let Some(report) = analyzer("report results_spmv_gpu_7 --json") else { continue };
        let report = report.within(&home).run().json();
        let is_sound = |run: &&Value| {
            let backends = run["backends"].as_array().unwrap();
            run["complete"] == true && backends.iter().all(|it| it["product_s"].is_number())
        };
        let runs = report["runs"].as_array().unwrap().iter().filter(is_sound);
        assert_eq!(runs.map(|run| &run["ranks"]).collect::<Vec<_>>(), [2, 4, 8], "{report}");
    }
}
