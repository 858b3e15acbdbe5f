//! The library inside a program that uses CUDA itself, on the double of the driver.

use std::ptr::null_mut;

use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
use spmv_core::{Backend, ErrorKind, Gpu, GpuOptions, Operator, Staging};

use crate::driver::{Handle, count, current_context, driver, set_device, symbol};
use crate::launch::{Launch, on_ranks};
use crate::solver::any_matrix;

/// Makes every kind of call, and expects after each the context that was current at the start.
pub(crate) fn check_context_is_kept(world: &SimpleCommunicator, ordinal: usize, staging: Staging) {
    let before = current_context();
    macro_rules! kept {
        ($call:expr) => {{
            let result = $call;
            assert_eq!(current_context(), before, "after {}", stringify!($call));
            result
        }};
    }
    let matrix = any_matrix(world);
    let mut values = vec![1.0; matrix.local_rows()];
    let mut options = GpuOptions::default();
    options.staging = staging;

    kept!(Gpu::open(99).err().unwrap());
    let gpu = kept!(Gpu::open(ordinal).unwrap());
    kept!(gpu.memory_bandwidth().unwrap());
    let mut a = kept!(Operator::on_gpu(&matrix, &gpu, options).unwrap());
    let (mut x, mut y) = kept!((a.vector(&values).unwrap(), a.vector(&values).unwrap()));
    for backend in [Backend::Shared, Backend::Put, Backend::PersistentP2p, Backend::P2p] {
        // Direct staging refuses some, which is a way out of the call too.
        _ = kept!(a.open(backend));
        kept!(a.multiply_resident(1.0, &x, 0.0, &mut y).unwrap());
    }
    kept!(a.synchronize().unwrap());
    kept!(a.damaged_peers(&x).unwrap());
    kept!(a.multiply(1.0, &values.clone(), 0.0, &mut values).unwrap());
    kept!(a.update_values(&matrix).unwrap());
    kept!(x.write(&values).unwrap());
    kept!(y.to_vec().unwrap());
    let ops = kept!(a.vector_ops().unwrap());
    kept!(ops.norm(&x).unwrap());
    kept!(ops.axpby(1.0, &x, 1.0, &mut y).unwrap());
    kept!(ops.axpy_dots(1.0, &x, None, &mut y).unwrap());
    kept!(a.report_stream_times().unwrap());
    // The operator goes with a backend open, and a vector goes last, taking the device with it.
    kept!(a.open(Backend::PersistentP2p).unwrap());
    kept!(drop((a, gpu, ops, x)));
    kept!(drop(y));
}

fn is_active(device: i32) -> bool {
    let (mut flags, mut active) = (0, 0);
    // SAFETY: the signature is the driver's.
    unsafe {
        driver!(c"cuDevicePrimaryCtxGetState"(device => i32, &mut flags => *mut u32, &mut active => *mut i32));
    }
    active != 0
}

on_ranks!(
    every_call_leaves_the_current_context_as_it_was,
    2..=2,
    Launch::new().env("EMULATED_GPU_AWARE_MPI", "1").emulated_gpu(),
    |world| {
        for staging in [Staging::Host, Staging::Direct] {
            check_context_is_kept(world, 1, staging);
        }
        set_device(2);
        check_context_is_kept(world, 1, Staging::Direct);
        assert_eq!([0, 1, 2].map(is_active), [false, false, true]);
        assert_eq!(count(c"emulated_context_errors"), 0);
    }
);

on_ranks!(
    the_default_gpu_is_the_programs_or_else_the_ranks_own,
    3..=3,
    Launch::new().env("CUDA_VISIBLE_DEVICES", "3,1,0").emulated_gpu(),
    |world| {
        let (rank, alone) = (world.rank() as usize, SimpleCommunicator::self_comm());
        let chosen = || [world, &alone].map(|ranks| Gpu::for_rank(ranks).unwrap().ordinal());
        assert_eq!(chosen(), [rank; 2]);
        // Rank 1 chooses none, and must not wait for the others in vain.
        if rank != 1 {
            set_device(2 - rank);
        }
        assert_eq!(chosen(), [2 - rank; 2]);
    }
);

on_ranks!(
    memory_and_streams_of_another_gpu_are_refused,
    1..=1,
    Launch::new().emulated_gpu(),
    |world| {
        let matrix = any_matrix(world);
        let (len, bytes) = (matrix.local_rows(), 8 * matrix.local_rows());
        let (mut stream, mut foreign, mut managed) = (null_mut(), null_mut(), null_mut());
        let mut on_host = vec![1.0; len];
        set_device(2);
        let gpu = Gpu::open(1).unwrap();
        let mut a = Operator::on_gpu(&matrix, &gpu, GpuOptions::default()).unwrap();
        let (ops, mut own) = (a.vector_ops().unwrap(), a.vector(&on_host).unwrap());
        // SAFETY: the signatures are the driver's, and each piece of memory holds a vector.
        let (foreign, mut managed, pageable, on_stream) = unsafe {
            driver!(c"cuStreamCreateWithPriority"(&mut stream => *mut Handle, 0 => u32, 0 => i32));
            driver!(c"cuMemAlloc_v2"(&mut foreign => *mut *mut f64, bytes => usize));
            driver!(c"cuMemAllocManaged"(&mut managed => *mut *mut f64, bytes => usize, 1 => u32));
            let at = |address| gpu.vector_at(address, len);
            (at(foreign), at(managed), at(on_host.as_mut_ptr()), gpu.on_stream(stream))
        };
        for (error, cause) in [
            (
                a.multiply_resident(1.0, &foreign, 0.0, &mut own).err(),
                "of GPU 2, and the matrix is on GPU 1",
            ),
            (ops.dot(&own, &foreign).err(), "of GPU 2"),
            (foreign.to_vec().err(), "of GPU 2"),
            (a.multiply_resident(1.0, &pageable, 0.0, &mut own).err(), "GPU 1 cannot reach"),
            (on_stream.err(), "the stream does not belong to GPU 1"),
        ] {
            let error = error.expect(cause);
            assert!(error.kind() == ErrorKind::Input && error.cause().contains(cause), "{error}");
        }
        // The refusals did no harm, and managed memory serves any GPU.
        ops.axpby(2.0, &own, 0.0, &mut managed).unwrap();
        assert_eq!(ops.dot(&own, &managed).unwrap(), 2.0 * len as f64);
    }
);

on_ranks!(
    a_sum_waits_once_and_copies_nothing_pageable,
    1..=1,
    Launch::new().emulated_gpu(),
    |world| {
        let gpu = Gpu::for_rank(world).unwrap();
        let a = Operator::on_gpu(&any_matrix(world), &gpu, GpuOptions::default()).unwrap();
        let (ops, ones) = (a.vector_ops().unwrap(), [1.0; 5000]);
        let (x, mut y) = (a.vector(&ones).unwrap(), a.vector(&ones).unwrap());
        let counts = || [c"emulated_waits", c"emulated_pageable_copies"].map(count);
        let [waits, copies] = counts();
        assert_eq!(ops.dot(&x, &y).unwrap(), 5000.0);
        assert_eq!(ops.axpy_dots(1.0, &x, None, &mut y).unwrap(), [20_000.0; 2]);
        assert_eq!(counts(), [waits + 2, copies]);
    }
);

on_ranks!(kernels_compile_once_a_process, 1..=1, Launch::new().emulated_gpu(), |_| {
    drop(Gpu::open(0).unwrap());
    std::thread::spawn(|| drop(Gpu::open(1).unwrap())).join().unwrap();
    // SAFETY: the double declares it as an int.
    let compilations =
        unsafe { *symbol(c"libnvrtc.so.13", c"emulated_compilations").cast::<i32>() };
    assert_eq!(compilations, 1);
});
