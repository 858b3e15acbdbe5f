//! How much of an exchange across a slow link stays exposed beside three times as much compute.

use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
use spmv_core::{Backend, Cpu, CpuFormat, Matrix, Operator, Result, Vector};

use crate::race::{Outcome, median, rounds, say};

/// Far above the eager limit of Open MPI over TCP, which is 64 kB.
const HALO_VALUES: u64 = 22_500;
const BAND: u64 = 27;

/// A band on each rank, whose first rows also reach into the other rank.
fn matrix(world: &SimpleCommunicator, rows: u64) -> Result<Matrix> {
    let (own, other) = (world.rank() as u64 * rows, (1 - world.rank() as u64) * rows);
    let row = |row: u64| {
        let band = (row..rows.min(row + BAND)).map(move |column| own + column);
        band.chain((row < HALO_VALUES).then_some(other + row)).map(|column| (column, 0.5))
    };
    Matrix::from_rows(world, rows as usize, (0..rows).map(row))
}

/// The seconds of a product, of its compute alone and of its exchange alone, in each round.
fn times(world: &SimpleCommunicator, a: &mut Operator, rows: u64) -> Result<Vec<Vec<f64>>> {
    let ones = vec![1.0; rows as usize];
    let (x, y) = (a.vector(&ones)?, a.vector(&ones)?);
    let shared = &std::cell::RefCell::new((a, y));
    let runner = |work: fn(&mut Operator, &Vector, &mut Vector) -> Result<()>| {
        let x = &x;
        Box::new(move || {
            let (a, y) = &mut *shared.borrow_mut();
            work(a, x, y).expect("the exchange works");
        }) as _
    };
    let product = runner(|a, x, y| a.multiply_resident(1.0, x, 0.0, y));
    Ok(rounds(
        world,
        21,
        2,
        vec![product, runner(Operator::compute_only), runner(Operator::exchange_only)],
    ))
}

pub(crate) fn run(world: &SimpleCommunicator, cpu: &Cpu) -> Outcome {
    let operator = |rows| Operator::on_cpu(&matrix(world, rows)?, cpu, CpuFormat::Auto);
    let trial_rows = 500_000;
    let trial = times(world, &mut operator(trial_rows)?, trial_rows)?;
    let rows =
        (trial_rows as f64 * 3.0 * median(trial[2].clone()) / median(trial[1].clone())) as u64;
    let mut a = operator(rows)?;
    say(
        world,
        "| Backend | Product, µs | Compute, µs | Exchange, µs | Exposed |\n|---|--:|--:|--:|--:|",
    );
    for &backend in Backend::ALL {
        a.open(backend)?;
        let times = times(world, &mut a, rows)?;
        let [product, compute, exchange] = [0, 1, 2].map(|work| 1e6 * median(times[work].clone()));
        // Memory's speed drifts by more than the exchange takes, so rounds are paired.
        let added = times[0].iter().zip(&times[1]).map(|(product, compute)| product - compute);
        let exposed = 100.0 * 1e6 * median(added.collect()) / exchange;
        say(
            world,
            &format!("| {backend} | {product:.0} | {compute:.0} | {exchange:.0} | {exposed:.0}% |"),
        );
    }
    Ok(a.close()?)
}
