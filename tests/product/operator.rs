//! The library's product on CPUs.

use mpi::traits::Communicator;
use spmv_core::{Backend, Cpu, CpuFormat, Operator};

use crate::launch::{Launch, as_rank, on_ranks};
use crate::shapes::{STRUCTURE, TRAFFIC};

on_ranks!(every_backend_and_window_carries_any_traffic, 1..=4, Launch::new(), |world| {
    let cpu = Cpu::new(1).unwrap();
    for problem in TRAFFIC.iter().map(|shape| shape.on(world)) {
        let mut operator = Operator::on_cpu(&problem.matrix, &cpu, CpuFormat::Csr).unwrap();
        problem.check_backends(&mut operator, |_, _| true);
        problem.check_on_host(&mut operator);
    }
});

on_ranks!(every_format_is_right_under_every_backend, 1..=4, Launch::new(), |world| {
    let cpu = Cpu::new(2).unwrap();
    // The last two are there for the GPU's sake.
    for problem in STRUCTURE[..STRUCTURE.len() - 2].iter().map(|shape| shape.on(world)) {
        for &format in CpuFormat::ALL {
            let mut operator = Operator::on_cpu(&problem.matrix, &cpu, format).unwrap();
            for &backend in if problem.name == "banded" { Backend::ALL } else { &[Backend::P2p] } {
                operator.open(backend).unwrap();
                problem.check(&mut operator, (format, backend));
            }
            operator.close().unwrap();
        }
    }
});

on_ranks!(ghosts_that_differ_from_x_are_traced_to_their_owner, 3..=3, Launch::new(), |world| {
    let problem = TRAFFIC[4].on(world);
    let mut operator =
        Operator::on_cpu(&problem.matrix, &Cpu::new(1).unwrap(), CpuFormat::Csr).unwrap();
    let ones = vec![1.0; problem.matrix.local_cols()];
    let mut x = operator.vector(&ones).unwrap();
    let mut y = operator.vector(&vec![0.0; problem.matrix.local_rows()]).unwrap();
    operator.multiply_resident(1.0, &x, 0.0, &mut y).unwrap();
    if world.rank() == 1 {
        x.write(&vec![2.0; ones.len()]).unwrap();
    }
    let expected: &[usize] = if world.rank() == 1 { &[] } else { &[1] };
    assert_eq!(operator.damaged_peers(&x).unwrap(), expected);
});

#[test]
fn a_panic_on_one_rank_ends_the_job() {
    let is_rank = as_rank(|world| {
        // The tests' own hook would abort.
        drop(std::panic::take_hook());
        let matrix = TRAFFIC[4].on(world).matrix;
        let mut operator =
            Operator::on_cpu(&matrix, &Cpu::new(1).unwrap(), CpuFormat::Csr).unwrap();
        let x = vec![1.0; matrix.local_cols() + world.rank() as usize];
        operator.multiply(1.0, &x, 0.0, &mut vec![0.0; matrix.local_rows()]).unwrap();
    });
    if !is_rank {
        let test = concat!(module_path!(), "::a_panic_on_one_rank_ends_the_job");
        let ended = Launch::new().this_test(test, 2);
        assert_ne!(ended.code, Some(0));
        assert!(ended.stderr.contains("x and y must have"), "{}", ended.stderr);
    }
}
