//! Fortran, C++, Python and Rust, and the regions that a program marks itself.

use std::ffi::{CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStringExt;
use std::{env, ptr};

use profile_format::DEFAULT_RESULTS_DIR;

use crate::launch::scratch;
use crate::recorded::Recorded;
use crate::support::{
    MPI_RECORD, assert_one_message, build, c_program, compiler, has_debians_open_mpi, launch,
    run_quietly, situation, source,
};

fn assert_fortran_is_recorded(binding: &str) {
    let sources = "@include/haloscope_regions.f90 @tests/programs/ring.F90";
    let program = build(binding, &compiler("mpifort"), &format!("-D{binding} {sources}"));
    let folder = scratch();
    let ended = run_quietly(launch(&folder).ranks(2).arg(MPI_RECORD).arg(&program));
    assert_eq!(ended.stdout, "total 3\n");
    assert!(folder.path().join("named in Fortran").exists());
    let recorded = Recorded::whole(&folder, 2);
    recorded.assert_visits(
        1,
        &[
            ("MPI_Init", 1),
            ("solve[pressure]", 1),
            ("solve[pressure]/exchange", 5),
            ("solve[pressure]/exchange/MPI_Irecv", 5),
            ("solve[pressure]/exchange/MPI_Isend", 5),
            ("solve[pressure]/exchange/MPI_Waitall", 5),
            ("solve[pressure]/MPI_Allreduce", 1),
            ("MPI_Waitall", 1),
            ("MPI_File_open", 1),
            ("MPI_File_close", 1),
            ("MPI_Finalize", 1),
        ],
    );
    assert_eq!(recorded.traffic(), [((0, 1), (5, 400)), ((1, 0), (5, 400))].into());
    let text = std::fs::read_to_string(source("ring.F90")).unwrap();
    let line = text.lines().position(|line| line.contains("MPI_Isend")).unwrap() + 1;
    assert_eq!(recorded.sites(1, "MPI_Isend")[0].to_string(), format!("ring (ring.F90:{line})"));
    assert_eq!(launch(&folder).arg(program).run().succeeds().stdout, "total 1\n", "unrecorded");
}

#[test]
fn fortran_through_mpif_h() {
    assert_fortran_is_recorded("HEADER");
}

#[test]
fn fortran_through_use_mpi() {
    assert_fortran_is_recorded("MODULE");
}

#[test]
fn fortran_through_use_mpi_f08() {
    assert_fortran_is_recorded("F08");
}

#[test]
fn a_cxx_exception_passes_through_a_call_and_ends_it() {
    let folder = scratch();
    let program = build("throwing", &compiler("mpicxx"), "@tests/programs/throwing.cpp");
    assert_eq!(run_quietly(launch(&folder).arg(MPI_RECORD).arg(program)).stdout, "caught\n");
    let recorded = Recorded::whole(&folder, 1);
    recorded.assert_visits(
        0,
        &["MPI_Init", "MPI_Send", "MPI_Barrier", "MPI_Finalize"].map(|it| (it, 1)),
    );
    assert_eq!(recorded.sites(0, "MPI_Send")[0].function.as_deref(), Some("solver::send_to"));
}

#[test]
fn python_with_buffers_and_objects() {
    const PROGRAM: &str = "
import pickle
from mpi4py import MPI
world = MPI.COMM_WORLD
if world.rank == 0:
    world.Send(bytearray(100), 1)
    print(len(pickle.dumps(world.recv(), pickle.HIGHEST_PROTOCOL)))
else:
    world.Recv(bytearray(200))
    world.send({'any': 'object'}, 0)";
    if !has_debians_open_mpi() {
        return;
    }
    let folder = scratch();
    let launch = launch(&folder).ranks(2).arg(MPI_RECORD).words("/usr/bin/python3 -c").arg(PROGRAM);
    let pickled = run_quietly(launch).stdout.trim().parse().unwrap();
    let recorded = Recorded::whole(&folder, 2);
    assert_eq!(recorded.traffic(), [((0, 1), (1, 100)), ((1, 0), (1, pickled))].into());
    let calls = ["MPI_Init_thread", "MPI_Send", "MPI_Mprobe", "MPI_Mrecv", "MPI_Finalize"];
    recorded.assert_visits(0, &calls.map(|call| (call, 1)));
}

#[test]
fn c_marks_regions_and_phases_only_when_it_is_recorded() {
    let folder = scratch();
    assert_eq!(
        launch(&folder).arg(c_program("situations")).arg("regions").run().succeeds().stderr,
        ""
    );
    assert!(!folder.path().join(DEFAULT_RESULTS_DIR).exists());

    let ended = situation(launch(&folder), "regions").run().succeeds();
    assert_one_message(&ended, "a region that its thread had not begun");
    let recorded = Recorded::within(&folder);
    assert!(recorded.profiles[0].complete);
    recorded.assert_visits(
        0,
        &[
            ("main", 1),
            ("main/MPI_Init", 1),
            ("main/MPI_Barrier", 3),
            ("main/solve[pressure]", 1),
            ("main/solve[pressure]/step", 2),
            ("main/solve[pressure]/step/MPI_Barrier", 2),
            ("main/MPI_Finalize", 1),
        ],
    );
}

/// The test runs itself as the Rust program, which calls a C solver that it loads late.
#[test]
fn a_rust_program_gets_its_mpi_calls_inside_its_spans() {
    if let Some(library) = env::var_os("SOLVER_LIBRARY") {
        let _recording = tracing_regions::init().unwrap();
        let _span = tracing::info_span!(target: "app", "solve").entered();
        return call_main_of(CString::new(library.into_vec()).unwrap());
    }
    let arguments = "-shared -fPIC -I @include @tests/programs/situations.c";
    let (folder, library) = (scratch(), build("libsolver.so", &compiler("mpicc"), arguments));
    let launch = launch(&folder).env("SOLVER_LIBRARY", library).ranks(2).arg(MPI_RECORD);
    run_quietly(launch.arg(env::current_exe().unwrap()).arg("a_rust_program_gets_its_mpi_calls"));
    let recorded = Recorded::whole(&folder, 2);
    let calls =
        [("app::solve/MPI_Init", 1), ("app::solve/MPI_Barrier", 3), ("app::solve/MPI_Finalize", 1)];
    recorded.assert_visits(1, &[&calls[..], &[("app::solve", 1)]].concat());
    assert!(recorded.profiles[1].communication_chain_s > Some(0.0), "no span has a role");
}

fn call_main_of(library: CString) {
    type Main = extern "C" fn(c_int, *const *const c_char) -> c_int;
    // SAFETY: the library is a C program, whose `main` has this signature.
    let main = unsafe {
        let library = libc::dlopen(library.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL);
        std::mem::transmute::<*mut c_void, Option<Main>>(libc::dlsym(library, c"main".as_ptr()))
    };
    assert_eq!(main.unwrap()(2, [c"solver".as_ptr(), c"plain".as_ptr(), ptr::null()].as_ptr()), 0);
}
