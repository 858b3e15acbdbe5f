//! The CUDA path. `scripts/gpu-check` runs the tests in `anywhere` on a real GPU; all else, and
//! those too by default, run on the double of the driver.

use mpi::topology::SimpleCommunicator;
use profile_format::profile::Profile;
use profile_format::study::{Status, Study};
use spmv_core::{Backend, Gpu, GpuFormat, GpuOptions, Operator, Staging, Window};

use crate::launch::{Launch, SPMV_BENCH, analyzer, documents, on_ranks, scratch};
use crate::shapes::{STRUCTURE, TRAFFIC};
use crate::solver::{any_matrix, check_new_values, check_vector_ops};

fn options(format: GpuFormat, staging: Staging) -> GpuOptions {
    let mut options = GpuOptions::default();
    (options.format, options.staging, options.chunk_bytes) = (format, staging, 64);
    options
}

pub(crate) fn is_open_mpi_4() -> bool {
    mpi::environment::library_version().unwrap().starts_with("Open MPI v4")
}

fn our_formats() -> impl Iterator<Item = GpuFormat> {
    GpuFormat::ALL.iter().copied().filter(|format| !format.is_cusparse())
}

fn check_traffic(
    world: &SimpleCommunicator,
    staging: Staging,
    is_expected: fn(Backend, Window) -> bool,
) {
    let gpu = Gpu::for_rank(world).unwrap();
    // Each format takes its turn, since the exchange does not depend on it.
    for (shape, format) in TRAFFIC.iter().zip(our_formats()) {
        let problem = shape.on(world);
        let mut operator =
            Operator::on_gpu(&problem.matrix, &gpu, options(format, staging)).unwrap();
        problem.check_backends(&mut operator, is_expected);
        problem.check_on_host(&mut operator);
    }
}

mod anywhere {
    use std::ffi::c_void;
    use std::ptr::null_mut;

    use super::*;
    use crate::driver::{driver, set_device};
    use crate::gpu_program::check_context_is_kept;

    fn gpu() -> Launch {
        if std::env::var_os("HALOSCOPE_TEST_REAL_GPU").is_some() {
            Launch::new()
        } else {
            Launch::new().emulated_gpu()
        }
    }

    on_ranks!(host_staging_carries_any_traffic, 1..=3, gpu(), |world| {
        check_traffic(world, Staging::Host, |_, _| true);
    });

    on_ranks!(pipelined_staging_carries_any_traffic, 1..=3, gpu(), |world| {
        check_traffic(world, Staging::Pipelined, |_, _| true);
    });

    on_ranks!(every_format_is_right_on_any_structure, 1..=3, gpu(), |world| {
        let gpu = Gpu::for_rank(world).unwrap();
        for problem in STRUCTURE.iter().map(|shape| shape.on(world)) {
            for format in our_formats() {
                let mut operator =
                    Operator::on_gpu(&problem.matrix, &gpu, options(format, Staging::Host))
                        .unwrap();
                if problem.name == "banded" {
                    problem.check_backends(&mut operator, |_, _| true);
                }
                problem.check(&mut operator, format);
            }
        }
    });

    on_ranks!(every_format_takes_new_values, 2..=2, gpu(), |world| {
        let gpu = Gpu::for_rank(world).unwrap();
        for options in our_formats().map(|format| options(format, Staging::Host)) {
            check_new_values(world, |matrix| Operator::on_gpu(matrix, &gpu, options).unwrap());
        }
    });

    on_ranks!(vector_operations_are_right, 2..=2, gpu(), |world| {
        let gpu = Gpu::for_rank(world).unwrap();
        let a = Operator::on_gpu(&any_matrix(world), &gpu, GpuOptions::default()).unwrap();
        // At the last length, rank 1 has more entries than threads that sum them.
        [0, 1, 1000, 430_000].into_iter().for_each(|len| check_vector_ops(world, &a, len));
    });

    on_ranks!(a_sum_repeats_bit_for_bit, 1..=1, gpu(), |world| {
        let gpu = Gpu::for_rank(world).unwrap();
        let a = Operator::on_gpu(&any_matrix(world), &gpu, GpuOptions::default()).unwrap();
        // Terms of many sizes and both signs, so that another order of adding gives other bits.
        let values = Vec::from_iter((0..70_001).map(|i| f64::from(i).sin() * f64::from(i % 1000)));
        let (x, ones) = (a.vector(&values).unwrap(), a.vector(&vec![1.0; values.len()]).unwrap());
        let ops = a.vector_ops().unwrap();
        let first = ops.dot(&x, &ones).unwrap();
        assert!((first - values.iter().sum::<f64>()).abs() < 1e-6);
        for _ in 0..5 {
            // This leaves other partial sums behind.
            ops.norm(&x).unwrap();
            assert_eq!(ops.dot(&x, &ones).unwrap().to_bits(), first.to_bits());
        }
    });

    on_ranks!(the_programs_context_stays_current, 2..=2, gpu(), |world| {
        check_context_is_kept(world, 0, Staging::Host);
        set_device(Gpu::visible().unwrap().len() - 1);
        check_context_is_kept(world, 0, Staging::Host);
    });

    on_ranks!(a_program_brings_its_own_memory_and_stream, 2..=2, gpu(), |world| {
        let (gpu, matrix) = (Gpu::for_rank(world).unwrap(), any_matrix(world));
        let (len, bytes) = (matrix.local_rows(), 8 * matrix.local_rows());
        let x = Vec::from_iter(matrix.column_ids().map(|column| column as f64));
        let (mut stream, mut memory, mut y) = (null_mut(), null_mut(), vec![0.0; len]);
        set_device(gpu.ordinal());
        // SAFETY: the signatures are the driver's, and the memory holds both vectors.
        unsafe {
            const NON_BLOCKING: u32 = 1;
            driver!(c"cuStreamCreateWithPriority"(&mut stream => *mut *mut c_void, NON_BLOCKING => u32, 0 => i32));
            driver!(c"cuMemAlloc_v2"(&mut memory => *mut *mut f64, 2 * bytes => usize));
            let (gpu, second) = (gpu.on_stream(stream).unwrap(), memory.wrapping_add(len));
            let mut a = Operator::on_gpu(&matrix, &gpu, GpuOptions::default()).unwrap();
            let (from, mut to) = (gpu.vector_at(memory, len), gpu.vector_at(second, len));
            assert!(to.device_address() == Some(second) && to.as_slice().is_err());
            // Nothing waits in between: the stream alone keeps the order.
            driver!(c"cuMemcpyHtoDAsync_v2"(memory => *mut f64, x.as_ptr() => *const f64, bytes => usize, stream => *mut c_void));
            a.multiply_resident(1.0, &from, 0.0, &mut to).unwrap();
            driver!(c"cuMemcpyDtoHAsync_v2"(y.as_mut_ptr() => *mut f64, second => *mut f64, bytes => usize, stream => *mut c_void));
            driver!(c"cuStreamSynchronize"(stream => *mut c_void));
            for (found, row) in y.iter().zip(matrix.reference_product(|column| column as f64)) {
                assert!((found - row.value).abs() <= 1e-13 * row.magnitude);
            }
            drop((a, from, to, gpu));
            // Both are still the program's to free.
            driver!(c"cuMemFree_v2"(memory => *mut f64));
            driver!(c"cuStreamDestroy_v2"(stream => *mut c_void));
        }
    });
}

// The choice depends on the size of the cache, which the double fixes.
on_ranks!(auto_chooses_by_structure, 1..=1, Launch::new().emulated_gpu(), |world| {
    let gpu = Gpu::for_rank(world).unwrap();
    let chosen = [
        "100% as diagonals",
        "100% with 16-bit",
        "100% with 32-bit",
        "CSRG, because",
        "strips of CSRG",
        "100% as diagonals",
    ];
    for (shape, expected) in STRUCTURE[3..].iter().zip(chosen) {
        let operator =
            Operator::on_gpu(&shape.on(world).matrix, &gpu, GpuOptions::default()).unwrap();
        let description = &operator.storage().description;
        assert!(description.contains(expected), "{}: {description}", shape.name);
    }
});

on_ranks!(
    direct_staging_carries_any_traffic_where_mpi_takes_device_pointers,
    1..=3,
    Launch::new().env("EMULATED_GPU_AWARE_MPI", "1").emulated_gpu(),
    |world| {
        check_traffic(world, Staging::Direct, |backend, window| match backend {
            Backend::Shared => false,
            Backend::Get | Backend::Put => window != Window::Allocate && !is_open_mpi_4(),
            _ => true,
        });
    }
);

pub(crate) fn emulated(ranks: usize, arguments: &str) -> Launch {
    Launch::new().emulated_gpu().ranks(ranks).arg(SPMV_BENCH).words(arguments)
}

#[test]
fn the_double_turns_a_missing_wait_into_a_wrong_answer() {
    for kind in ["stream", "host"] {
        let check = emulated(2, "check --dim 6 --gpu=TRUE").env("EMULATED_GPU_IGNORE_WAITS", kind);
        check.run().fails(1, "wrong result");
    }
}

#[test]
fn a_backend_with_a_wrong_result_fails_the_study() {
    let folder = scratch();
    let study =
        emulated(2, "--dim 6 --gpu=T --backends P2P --rounds 1 --times 1 --out r").within(&folder);
    study.env("EMULATED_GPU_IGNORE_WAITS", "host").run().fails(1, "P2P: wrong result");
    let outcome = &documents::<Study>(&folder)[0].backends[0];
    assert_eq!((outcome.status, outcome.verified), (Status::Failed, false));
}

#[test]
fn a_profiled_study_has_each_stream_and_each_ranks_gpu() {
    let folder = scratch();
    let arguments =
        "--gpu=TRUE --gpu_fmt=hlg --dim 8 --times=5 --rounds 2 --backends P2P,MPI_PUT --out r";
    let study = emulated(2, arguments).within(&folder).env("TRACE", "profile").run().succeeds();
    assert!(study.stdout.contains("emulated"));

    let gpus: Vec<_> =
        documents::<Study>(&folder).into_iter().map(|study| study.placement.gpu.unwrap()).collect();
    assert_eq!(
        gpus.iter().map(|gpu| (gpu.ordinal, gpu.emulated)).collect::<Vec<_>>(),
        [(0, true), (1, true)]
    );
    for profile in documents::<Profile>(&folder) {
        let mut on_streams = Vec::new();
        for stream in profile.locations.iter().filter(|location| location.device.is_some()) {
            for path in stream
                .paths
                .iter()
                .filter(|path| profile.phases[path.phase.unwrap() as usize] == "MPI_PUT")
            {
                on_streams.push((
                    &*stream.name,
                    &*profile.regions[path.region as usize].name,
                    path.visits,
                ));
            }
        }
        on_streams.sort_unstable();
        let compute = ["kernel::ghost", "kernel::owned"].map(|region| ("compute", region, 10));
        let halo = ["copy::d2h", "copy::h2d", "halo::pack"].map(|region| ("halo", region, 10));
        assert_eq!(on_streams, [&compute[..], &halo[..]].concat());
    }

    let Some(report) = analyzer("report r") else { return };
    assert!(report.within(&folder).run().succeeds().stdout.to_lowercase().contains("emulated"));
}

#[test]
fn direct_staging_is_unsupported_where_mpi_is_not_cuda_aware() {
    let folder = scratch();
    emulated(2, "--dim 6 --gpu=TRUE --staging direct --rounds 1 --out r")
        .within(&folder)
        .run()
        .succeeds();
    let backends = &documents::<Study>(&folder)[0].backends;
    assert_eq!(backends.len(), Backend::ALL.len());
    for backend in backends {
        assert_eq!(backend.status, Status::Unsupported);
        assert!(backend.reason.as_ref().unwrap().contains("not CUDA-aware"));
    }
}

#[test]
fn what_cuda_lacks_is_named_and_nothing_falls_back() {
    let check = || emulated(2, "check --dim 20 --gpu=TRUE");
    check().env("CUDA_VISIBLE_DEVICES", "").run().fails(1, "no CUDA device");
    check().env("EMULATED_GPU_MEMORY", "100000").run().fails(1, "too little device memory");
    emulated(1, "check --generate powerlaw:30000 --gpu_fmt ELG").run().fails(1, "HYBG");
}
