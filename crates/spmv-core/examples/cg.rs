//! Conjugate gradients on a distributed Laplacian, recorded by `tracing-regions`.
//!
//! ```sh
//! cargo build --release --example cg
//! TRACE=trace mpirun -np 2 target/release/examples/cg 64
//! analyzer report haloscope-results
//! ```

use std::error::Error;
use std::process::ExitCode;

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use spmv_core::{Backend, Cpu, CpuFormat, Matrix, Operator, Partition};
use tracing::info_span;
use tracing_regions::Recording;

const TOLERANCE: f64 = 1e-10;
const MAX_ITERATIONS: usize = 10_000;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    let universe = mpi::initialize().expect("MPI starts once");
    let world = universe.world();
    if let Err(error) = run(&world) {
        eprintln!("error: {error}");
        // The other ranks may be waiting for this one.
        world.abort(1);
    }
    ExitCode::SUCCESS
}

fn run(world: &SimpleCommunicator) -> Result<()> {
    let recording = tracing_regions::init()?;
    align_clock(&recording, world);
    solve_laplacian(world).inspect_err(|error| recording.abandon(&error.to_string()))?;
    align_clock(&recording, world);
    Ok(recording.finish()?)
}

/// Only timelines from several hosts need this.
fn align_clock(recording: &Recording, world: &SimpleCommunicator) {
    let peer = |rank: u32| world.process_at_rank(rank as i32);
    recording.align_clock(|to, value| peer(to).send(&value), |from| peer(from).receive().0);
}

/// Solves a system whose solution is known, on a grid of the size that the first argument gives.
fn solve_laplacian(world: &SimpleCommunicator) -> Result<()> {
    let setup = info_span!("setup", phase = "setup").entered();
    let grid = std::env::args().nth(1).unwrap_or("48".into());
    let matrix = Matrix::generate(world, &format!("laplacian:{grid}").parse()?, Partition::Block)?;
    let mut a = Operator::on_cpu(&matrix, &Cpu::new(1)?, CpuFormat::Auto)?;
    a.open(Backend::Neighbor)?;
    let solution: Vec<f64> = matrix.column_ids().map(|column| 1.0 + (column % 7) as f64).collect();
    let mut b = vec![0.0; matrix.local_rows()];
    a.multiply(1.0, &solution, 0.0, &mut b)?;
    drop(setup);

    let (mut x, iterations) = conjugate_gradients(world, &mut a, &b)?;

    let _check = info_span!("check", phase = "check").entered();
    update(&mut x, 1.0, -1.0, &solution);
    let error = (dot(world, &x, &x) / dot(world, &solution, &solution)).sqrt();
    if world.rank() == 0 {
        let (rows, ranks) = (matrix.rows(), world.size());
        println!("{rows} rows on {ranks} ranks converged in {iterations} iterations");
        println!("relative error: {error:.2e}");
    }
    Ok(a.close()?)
}

fn conjugate_gradients(
    world: &SimpleCommunicator,
    a: &mut Operator,
    b: &[f64],
) -> Result<(Vec<f64>, usize)> {
    let _solve = info_span!("solve", phase = "solve").entered();
    let (mut x, mut product) = (vec![0.0; b.len()], vec![0.0; b.len()]);
    let (mut residual, mut direction) = (b.to_vec(), b.to_vec());
    let mut squared = dot(world, b, b);
    let goal = TOLERANCE.powi(2) * squared;
    for iteration in 0..MAX_ITERATIONS {
        if squared <= goal {
            return Ok((x, iteration));
        }
        let _iteration = info_span!("iteration").entered();
        a.multiply(1.0, &direction, 0.0, &mut product)?;
        let step = squared / dot(world, &direction, &product);
        update(&mut x, 1.0, step, &direction);
        update(&mut residual, 1.0, -step, &product);
        let before = std::mem::replace(&mut squared, dot(world, &residual, &residual));
        update(&mut direction, squared / before, 1.0, &residual);
    }
    Err(format!("no convergence in {MAX_ITERATIONS} iterations").into())
}

fn dot(world: &SimpleCommunicator, x: &[f64], y: &[f64]) -> f64 {
    let _dot = info_span!("dot", role = "compute").entered();
    let (own, mut all) = (x.iter().zip(y).map(|(x, y)| x * y).sum::<f64>(), 0.0);
    let _sum = info_span!("allreduce", role = "communication", bytes = size_of::<f64>()).entered();
    world.all_reduce_into(&own, &mut all, SystemOperation::sum());
    all
}

/// `y = βy + αx`.
fn update(y: &mut [f64], beta: f64, alpha: f64, x: &[f64]) {
    let _update = info_span!("update", role = "compute").entered();
    y.iter_mut().zip(x).for_each(|(y, x)| *y = beta * *y + alpha * x);
}
