//! The halo without a matrix, and what is left of it after MPI or the device fails.

use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use spmv_core::{
    Backend, Cpu, CpuFormat, ErrorKind, Gpu, GpuOptions, Halo, Operator, Pattern, Window,
};

use crate::launch::{Launch, on_ranks};
use crate::shapes::TRAFFIC;

fn place(world: &SimpleCommunicator) -> (usize, usize) {
    (world.rank() as usize, world.size() as usize)
}

/// The lengths of the messages from one rank to another: several, empty ones and to itself too.
fn lengths(from: usize, to: usize) -> &'static [usize] {
    [&[3, 0, 9000][..], &[1], &[], &[40, 2]][(2 * from + to) % 4]
}

on_ranks!(every_backend_carries_any_pattern, 1..=3, Launch::new(), |world| {
    let (rank, ranks) = place(world);
    let messages = |of: &dyn Fn(usize) -> &'static [usize]| {
        Vec::from_iter(
            (0..ranks).rev().flat_map(|peer| of(peer).iter().map(move |&len| (peer, len))),
        )
    };
    let pattern =
        Pattern::new(messages(&|to| lengths(rank, to)), messages(&|from| lengths(from, rank)));
    let values = |round: usize, from: usize, to: usize| {
        (0..lengths(from, to).iter().sum())
            .map(move |at: usize| (((at * 4 + from) * 4 + to) * 4 + round) as f64)
    };
    let mut halo = Halo::new(world, pattern).unwrap();
    for (&backend, &window) in
        Backend::ALL.iter().flat_map(|it| Window::ALL.iter().map(move |window| (it, window)))
    {
        halo.open(backend, window).unwrap();
        for round in 0..3 {
            let sent = Vec::from_iter((0..ranks).flat_map(|to| values(round, rank, to)));
            halo.outgoing().unwrap().copy_from_slice(&sent);
            halo.start().unwrap();
            assert!(halo.outgoing().is_err() && halo.incoming().is_err() && halo.start().is_err());
            halo.finish().unwrap();
            let expected = Vec::from_iter((0..ranks).flat_map(|from| values(round, from, rank)));
            assert!(halo.incoming().unwrap() == expected, "{backend}, {window}, round {round}");
        }
        assert!(halo.finish().is_err());
    }
    halo.close().unwrap();
});

on_ranks!(patterns_that_differ_are_refused_on_every_rank, 3..=3, Launch::new(), |world| {
    let pattern = match world.rank() {
        1 => Pattern::new([(2, 5)], []),
        2 => Pattern::new([], [(1, 4)]),
        _ => Pattern::default(),
    };
    let error = Halo::new(world, pattern).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Input);
    assert!(error.to_string().contains("rank 1 sends to rank 2 messages of [5] values"), "{error}");
});

/// Runs `work` with a variable set on rank 1, for `tests/cluster/errors.c` or the driver's double.
fn with_fault<T>(
    world: &SimpleCommunicator,
    (name, value): (&str, &str),
    work: impl FnOnce() -> T,
) -> T {
    // SAFETY: no other thread of a rank reads the environment once MPI has started.
    unsafe { std::env::set_var(name, if world.rank() == 1 { value } else { "" }) };
    let outcome = work();
    // SAFETY: as above.
    unsafe { std::env::remove_var(name) };
    outcome
}

on_ranks!(
    receives_left_posted_keep_their_buffer,
    2..=2,
    Launch::new().preloading("errors"),
    |world| {
        const LEN: usize = 100;
        let peer = 1 - world.rank() as usize;
        let mut halo = Halo::new(world, Pattern::new([(peer, LEN)], [(peer, LEN)])).unwrap();
        if world.rank() == 0 {
            world.barrier();
            halo.outgoing().unwrap().fill(1.0);
            halo.start().unwrap();
            world.barrier();
            return;
        }
        let error = with_fault(world, ("FAILING", "MPI_Isend"), || halo.start()).unwrap_err();
        assert!(error.to_string().starts_with("MPI_Isend failed"), "{error}");
        assert_eq!(
            [halo.start().err(), halo.outgoing().err(), halo.incoming().err()],
            [0; 3].map(|_| Some(error.clone()))
        );
        drop(halo);
        // The allocator would hand a freed buffer straight out again, and rank 0's message land in it.
        let later = vec![vec![7.0; LEN]; 64];
        world.barrier();
        world.barrier();
        assert!(std::hint::black_box(later).concat().iter().all(|&value| value == 7.0));
    }
);

on_ranks!(
    a_close_that_fails_on_one_rank_fails_on_all,
    3..=3,
    Launch::new().preloading("errors"),
    |world| {
        let (problem, cpu) = (TRAFFIC[4].on(world), Cpu::new(1).unwrap());
        for (backend, function) in [
            (Backend::PersistentP2p, "MPI_Request_free"),
            (Backend::PersistentNeighbor, "MPI_Request_free"),
            (Backend::Put, "MPI_Group_free"),
            (Backend::Get, "MPI_Win_detach"),
            (Backend::Shared, "MPI_Win_unlock_all"),
        ] {
            let mut operator = Operator::on_cpu(&problem.matrix, &cpu, CpuFormat::Csr).unwrap();
            operator.set_window(Window::Dynamic);
            operator.open(backend).unwrap();
            problem.check(&mut operator, backend);
            let error = with_fault(world, ("FAILING", function), || operator.close()).unwrap_err();
            assert!(
                error.cause().starts_with(function) && error.cause().ends_with("(on rank 1)"),
                "{error}"
            );
            assert!(operator.open(Backend::Neighbor).is_err());
        }
    }
);

on_ranks!(
    a_gpu_that_fails_on_one_rank_fails_the_close_on_all,
    2..=2,
    Launch::new().emulated_gpu(),
    |world| {
        let (problem, gpu) = (TRAFFIC[4].on(world), Gpu::for_rank(world).unwrap());
        let mut operator = Operator::on_gpu(&problem.matrix, &gpu, GpuOptions::default()).unwrap();
        operator.open(Backend::Neighbor).unwrap();
        let error =
            with_fault(world, ("EMULATED_GPU_FAULT", "1"), || operator.close()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Device);
        assert!(error.to_string().ends_with("(on rank 1)"), "{error}");
    }
);
