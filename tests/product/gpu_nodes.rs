//! The ways in which real GPU nodes are set up, played by the double of the driver. Each either
//! works or gives one message with the cause and the remedy, and `doctor` recognises it.

use std::env;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use profile_format::study::{Status, Study};
use serde_json::Value;

use crate::gpu::{emulated, is_open_mpi_4};
use crate::launch::{Launch, SPMV_BENCH, documents, mpiexec, scratch, shared_library};

const CHECK: &str = "check --dim 6 --gpu=TRUE";
const DIRECT: &str = "check --dim 6 --gpu=TRUE --staging direct";

fn doctor(launch: Launch, backend: &str) -> Value {
    let doctor = launch.arg(SPMV_BENCH).words("doctor --json --backends").arg(backend);
    let ended = doctor.env("MPIEXEC", mpiexec()).run();
    serde_json::from_str(&ended.stdout).unwrap_or_else(|_| panic!("{}", ended.stderr))
}

#[track_caller]
fn expect_finding(finding: &Value, status: &str, cause: &str, remedy: &str) {
    let has = |key: &str, text| finding[key].as_str().is_some_and(|it| it.contains(text));
    assert!(has("status", status) && has("reason", cause) && has("remedy", remedy), "{finding}");
}

/// Two ranks with `variable` set to their rank, on a double that looks CUDA-aware.
fn each_with_own(variable: &str) -> Launch {
    let export = format!(r#"{variable}=${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}} exec "$@""#);
    let aware = Launch::new().env("EMULATED_GPU_AWARE_MPI", "1").emulated_gpu();
    aware.ranks(2).words("sh -c").arg(export).arg("sh").arg(SPMV_BENCH)
}

/// A launch that finds no CUDA library but the double's. Nothing where CUDA is installed.
fn without_cuda() -> Option<Launch> {
    let known = Launch::new().words("/sbin/ldconfig -p").run().succeeds().stdout;
    if known.contains("libcuda.so") || known.contains("libnvrtc.so") {
        eprintln!("skipped: CUDA is installed, so it cannot be found missing");
        return None;
    }
    // The path may also be where MPI is.
    let path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let has_cuda = |folder: &PathBuf| {
        ["libcuda.so.1", "libnvrtc.so.12", "libnvrtc.so.13"]
            .iter()
            .any(|it| folder.join(it).exists())
    };
    let path = env::join_paths(env::split_paths(&path).filter(|it| !has_cuda(it))).unwrap();
    Some(Launch::new().env("LD_LIBRARY_PATH", path).env("CUDA_HOME", "/nonexistent"))
}

#[test]
fn a_window_that_mpi_has_pinned_is_used_and_left_pinned() {
    for backend in ["MPI_GET", "MPI_PUT", "SHARED"] {
        let check = emulated(2, CHECK).arg("--backend").arg(backend);
        check.env("EMULATED_GPU_PINNED_BY_MPI", "all").run().succeeds();
    }
    let half = Launch::new().env("EMULATED_GPU_PINNED_BY_MPI", "half").emulated_gpu();
    let staged = &doctor(half, "MPI_PUT")["backends"][0]["staged"];
    expect_finding(staged, "unsupported", "cannot be pinned", "created window");
}

#[test]
fn nvrtc_is_chosen_to_suit_the_driver_and_the_gpu() {
    // Both releases are on the path, and the double refuses what the driver would.
    emulated(1, CHECK).env("EMULATED_GPU_DRIVER", "12040").run().succeeds();
    emulated(1, CHECK).env("EMULATED_GPU_ARCHITECTURE", "70").run().succeeds();
    emulated(2, CHECK).env("EMULATED_GPU_DRIVER", "11080").run().fails(1, "only CUDA 11.8");

    let node = |nvrtc: &str, driver: &str, architecture: &str| {
        let launch =
            without_cuda()?.env("EMULATED_GPU_NVRTC", nvrtc).env("EMULATED_GPU_DRIVER", driver);
        Some(launch.env("EMULATED_GPU_ARCHITECTURE", architecture).emulated_gpu())
    };
    let check = |node: Launch| node.ranks(2).arg(SPMV_BENCH).words(CHECK).run();
    let Some(older) = node("12", "13000", "90") else { return };
    check(older).succeeds();
    let too_new = "NVRTC 13 is too new for this CUDA 12.4 driver";
    for (nvrtc, driver, architecture, message) in [
        ("13", "12040", "90", too_new),
        ("13", "13000", "70", "sm_70; load a recent CUDA 12 module"),
        ("12", "13000", "100", "sm_100; load a recent CUDA 13 module"),
        ("", "13000", "90", "NVRTC was not found"),
    ] {
        check(node(nvrtc, driver, architecture).unwrap()).fails(1, message);
    }
    let report = doctor(node("13", "12040", "90").unwrap(), "P2P");
    expect_finding(&report["gpu"], "failed", too_new, "nvidia-cuda-nvrtc-cu12");
}

#[test]
fn nvrtc_is_found_under_cuda_home() {
    let found = Launch::new().emulated_gpu().words("printenv EMULATED_GPU_FOLDER").run().stdout;
    for libraries in ["lib64", "lib"] {
        let (Some(launch), home) = (without_cuda(), scratch()) else { return };
        symlink(format!("{}/nvrtc-12", found.trim()), home.path().join(libraries)).unwrap();
        let launch = launch.env("EMULATED_GPU_NVRTC", "").env("CUDA_HOME", home.path());
        launch.emulated_gpu().arg(SPMV_BENCH).words(CHECK).run().succeeds();
    }
}

#[test]
fn a_missing_driver_is_named() {
    let Some(launch) = without_cuda() else { return };
    launch.ranks(2).arg(SPMV_BENCH).words(CHECK).run().fails(1, "no CUDA driver");
}

/// Under its own name the stub is ahead of the driver in every test. Here it has the driver's.
#[test]
fn the_toolkits_stub_is_named() {
    let folder = scratch();
    let found = Launch::new().emulated_gpu().words("printenv EMULATED_GPU_FOLDER").run().stdout;
    let disguised = folder.path().join("libcuda.so.1");
    symlink(format!("{}/stubs/libcuda.so", found.trim()), &disguised).unwrap();
    let path =
        format!("{}:{}", folder.path().display(), env::var("LD_LIBRARY_PATH").unwrap_or_default());
    let message =
        format!("{} is the CUDA toolkit's stub, and not the driver; take", disguised.display());
    Launch::bench(2, CHECK).env("LD_LIBRARY_PATH", &path).run().fails(1, &message);
    let report = doctor(Launch::new().env("LD_LIBRARY_PATH", &path), "P2P");
    assert!(report["ranks"][0]["no_gpu"].as_str().unwrap().contains(&message), "{report}");
}

#[test]
fn crays_gtl_library_is_loaded_or_named() {
    let (root, switch) = (scratch(), "MPICH_GPU_SUPPORT_ENABLED");
    let cray =
        || Launch::new().env(switch, "1").env("CRAY_MPICH_ROOTDIR", root.path()).preloading("cray");
    let check = || cray().ranks(2).arg(SPMV_BENCH).words("check --dim 4");
    check().run().fails(1, "GTL library cannot be loaded");
    expect_finding(&doctor(cray(), "P2P")["launch"], "failed", "GTL", "libmpi_gtl_cuda.so");
    check().env(switch, "0").run().succeeds();

    let installed = root.path().join("gtl/lib");
    std::fs::create_dir_all(&installed).unwrap();
    shared_library("cray")
        .words("-DGTL -o")
        .arg(installed.join("libmpi_gtl_cuda.so"))
        .run()
        .succeeds();
    check().run().succeeds();
}

#[test]
fn gpus_that_a_control_group_keeps_apart_rule_out_direct_staging_only() {
    let per_task = || each_with_own("EMULATED_GPU_CGROUP");
    per_task().words(CHECK).run().succeeds();
    per_task().words(DIRECT).run().fails(1, "--gpus-per-node and --gpu-bind=none");
    assert_ne!(per_task().words(DIRECT).arg("--force-direct").run().code, Some(0));
    each_with_own("CUDA_VISIBLE_DEVICES").words(DIRECT).run().succeeds();

    let launcher = format!("{}/tests/cluster/srun", crate::launch::workspace().display());
    let slurm = Launch::new().env("EMULATED_GPU_AWARE_MPI", "1").env("SLURM_GPUS_PER_TASK", "1");
    let probes =
        slurm.emulated_gpu().arg(SPMV_BENCH).words("doctor --json --backends P2P --launcher");
    let report = probes.arg(launcher).run().json();
    expect_finding(
        &report["backends"][0]["device"],
        "unsupported",
        "--gpus-per-task",
        "--gres-flags=allow-task-sharing",
    );
}

/// Slurm then confines nothing, and numbers the GPUs within the job. The flag sets no variable.
#[test]
fn direct_staging_runs_under_slurms_task_sharing() {
    let shared = each_with_own("CUDA_VISIBLE_DEVICES").env("SLURM_GPUS_PER_TASK", "1");
    shared.words(DIRECT).run().succeeds();
}

#[test]
fn mig_instances_are_told_apart() {
    let (folder, mig) =
        (scratch(), || each_with_own("CUDA_VISIBLE_DEVICES").env("EMULATED_GPU_MIG", "1"));
    let study = "--dim 6 --gpu=TRUE --backends P2P --rounds 1 --times 1 --out r";
    mig().words(study).within(&folder).run().succeeds();
    let ids =
        documents::<Study>(&folder).into_iter().map(|it| it.placement.gpu.unwrap().pci_bus_id);
    let expected = ["a0", "a1"].map(|it| {
        format!("ffff:00:00.0 MIG-{}", [4, 2, 2, 2, 6].map(|bytes| it.repeat(bytes)).join("-"))
    });
    assert_eq!(Vec::from_iter(ids), expected);
    mig().words(DIRECT).run().fails(1, "from one MIG instance to another");

    let report = doctor(Launch::new().env("EMULATED_GPU_MIG", "1").emulated_gpu(), "P2P");
    assert!(report["warnings"].to_string().contains("ranks 0-1 share a MIG instance"), "{report}");
}

#[test]
fn open_mpis_yes_is_checked() {
    if !is_open_mpi_4() {
        return eprintln!("skipped: only Open MPI 4 says yes whatever its settings");
    }
    let aware = |name, value| Launch::new().env("EMULATED_GPU_AWARE_MPI", "1").env(name, value);
    let off = || aware("OMPI_MCA_opal_cuda_support", "0").emulated_gpu();
    let device = &doctor(off(), "P2P")["backends"][0]["device"];
    expect_finding(device, "unsupported", "opal_cuda_support is off", "opal_cuda_support=1");
    assert_ne!(
        off().ranks(2).arg(SPMV_BENCH).words(DIRECT).arg("--force-direct").run().code,
        Some(0)
    );

    // Debian's UCX really has no CUDA. The two lists let Open MPI choose it without a fast network.
    let on_ucx = || {
        let any = aware("OMPI_MCA_pml", "ucx").env("OMPI_MCA_pml_ucx_tls", "any");
        any.env("OMPI_MCA_pml_ucx_devices", "any")
            .emulated_gpu()
            .ranks(2)
            .arg(SPMV_BENCH)
            .words(DIRECT)
    };
    on_ucx().env("UCX_TLS", "self,sm,cuda").run().fails(1, "a UCX that has no CUDA support");
    on_ucx().env("UCX_TLS", "self,sm").run().fails(1, "UCX_TLS leaves CUDA out");
}

#[test]
fn the_refusal_of_one_sided_calls_on_device_memory_can_be_overridden() {
    let statuses = |more: &str| {
        let (folder, flags) =
            (scratch(), "--dim 6 --gpu=T --staging direct --rounds 1 --times 1 --out r");
        let study = emulated(2, flags).words("--backends MPI_GET,MPI_PUT,SHARED").words(more);
        study.env("EMULATED_GPU_AWARE_MPI", "1").within(&folder).run().succeeds();
        let backends = documents::<Study>(&folder).remove(0).backends;
        let of = |name| backends.iter().find(|it| it.name == name).unwrap().status;
        ["MPI_GET", "MPI_PUT", "SHARED"].map(of)
    };
    let unforced = if is_open_mpi_4() { Status::Unsupported } else { Status::Ok };
    assert_eq!(statuses(""), [unforced, unforced, Status::Unsupported]);
    assert_eq!(statuses("--force-direct"), [Status::Ok, Status::Ok, Status::Unsupported]);
    emulated(1, CHECK).arg("--force-direct").run().fails(2, "needs --staging direct");
}
