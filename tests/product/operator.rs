//! The library's product on CPUs.

use mpi::traits::Communicator;
use spmv_core::{Backend, Cpu, CpuFormat, Matrix, Operator, Partition};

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

on_ranks!(a_conversion_that_does_not_fit_is_refused_on_all_ranks, 2..=2, Launch::new(), |world| {
    let matrix = Matrix::generate(world, &"fem3:24".parse().unwrap(), Partition::Block).unwrap();
    let cpu = Cpu::new(1).unwrap();
    if world.rank() == 1 {
        let pages = std::fs::read_to_string("/proc/self/statm").unwrap();
        let pages: u64 = pages.split(' ').next().unwrap().parse().unwrap();
        // SAFETY: the calls only read a setting and a limit.
        unsafe {
            let bytes = pages * libc::sysconf(libc::_SC_PAGESIZE) as u64 + (8 << 20);
            libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes });
        }
    }
    for &format in CpuFormat::ALL {
        let message = Operator::on_cpu(&matrix, &cpu, format).err().unwrap().to_string();
        assert!(message.starts_with(&format!("converting to {format} needs about")), "{message}");
    }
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
