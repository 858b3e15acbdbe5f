//! One PETSc program's halo, by both ways into a study.

use std::collections::BTreeSet;
use std::path::Path;

use profile_format::profile::Profile;
use profile_format::study::Study;

use crate::launch::{Launch, SPMV_BENCH, documents, scratch, workspace};

/// From, to and bytes.
type Messages = BTreeSet<(u32, u32, u64)>;

/// The faces between the 2 x 2 x 2 boxes of the program's 17 x 19 x 21 grid. Along each axis the
/// first box is one point longer than the second.
fn faces() -> Messages {
    let sides = |rank: u32| [0, 1, 2].map(|axis| [9, 10, 11][axis] - u64::from(rank >> axis & 1));
    let face = |rank, axis: usize| sides(rank).iter().product::<u64>() / sides(rank)[axis];
    let sends = |rank| [0, 1, 2].map(|axis| (rank, rank ^ 1 << axis, 8 * face(rank, axis)));
    (0..8).flat_map(sends).collect()
}

#[test]
fn the_recording_and_the_saved_matrix_give_the_same_halo() {
    if std::env::var_os("MPICC").is_some() {
        return eprintln!("skipped: only Open MPI, as Debian builds it, runs Debian's PETSc");
    }
    let mpi_record = Path::new(SPMV_BENCH).with_file_name("mpi-record");
    let petsc = Launch::new().words("pkg-config --cflags --libs petsc").run();
    if !mpi_record.exists() || petsc.code != Some(0) {
        return eprintln!("skipped: PETSc or mpi-record is missing; scripts/test provides them");
    }
    let folder = scratch();
    let compiler =
        Launch::new().words("mpicc -o dmda").arg(workspace().join("tests/programs/dmda.c"));
    compiler.words(&petsc.stdout).within(&folder).run().succeeds();
    let solve = "./dmda -ksp_max_it 10 -save native -ksp_view_mat binary:natural.bin";
    Launch::new().ranks(8).arg(mpi_record).words(solve).within(&folder).run().succeeds();

    let study = |out: &str, subject: &str| {
        let flags = format!("--backends P2P --rounds 2 --times 1 --out {out} {subject}");
        let stderr = Launch::bench(8, &flags).within(&folder).run().succeeds().stderr;
        let mut messages = Messages::new();
        let is_warned = stderr.contains("PETSC_VIEWER_NATIVE");
        for Study { origin, share, conditions, .. } in documents(folder.path().join(out)) {
            assert_eq!(conditions.matrix_warnings.len(), usize::from(is_warned));
            messages.extend(share.sends.iter().map(|send| (origin.rank, send.peer, send.bytes)));
        }
        (messages, is_warned)
    };
    // On eight ranks that share their cores, saving the matrix may well take longer than the solve.
    let profiles = documents::<Profile>(folder.path().join("haloscope-results"));
    let calls = profiles.iter().map(|it| it.mpi.as_ref().unwrap());
    let exchanges = result_reader::exchanges::join((0..).zip(calls), true).repeated;
    let (number, _) = (1..).zip(exchanges).max_by_key(|(_, exchange)| exchange.count).unwrap();
    let recorded = study("recorded", &format!("--pattern haloscope-results --exchange {number}"));
    assert_eq!(recorded, (faces(), false));
    assert_eq!(study("saved", "--matrix native.bin --partition-file native.part"), recorded);

    // Saved as PETSc does by default, the same partition cuts slabs.
    let (slabs, is_warned) = study("slabs", "--matrix natural.bin --partition-file native.part");
    assert_eq!((slabs.len(), is_warned), (14, true));
}
