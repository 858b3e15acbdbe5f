//! Conjugate gradients with Jacobi's preconditioner, on the CPU or a GPU, recorded by
//! `tracing-regions`. The problem is diffusion with varying conductivity on an N³ grid.
//!
//! ```sh
//! cargo build --release -p spmv-core --example cg
//! TRACE=trace mpirun -np 2 target/release/examples/cg 64    # add --gpu for a GPU
//! analyzer report haloscope-results
//! ```

use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use spmv_core::{Cpu, CpuFormat, Gpu, GpuOptions, Matrix, Operator, Vector, VectorOps};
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
    let (mut side, mut on_gpu) = (48, false);
    for argument in std::env::args().skip(1) {
        match argument.parse() {
            Ok(points @ 1..=100_000) => side = points,
            _ if argument == "--gpu" => on_gpu = true,
            _ => return Err("usage: cg [POINTS_ON_A_SIDE] [--gpu]".into()),
        }
    }
    let recording = tracing_regions::init()?;
    align_clock(&recording, world);
    solve(world, side, on_gpu).inspect_err(|error| recording.abandon(&error.to_string()))?;
    align_clock(&recording, world);
    Ok(recording.finish()?)
}

/// Only timelines from several hosts need this.
fn align_clock(recording: &Recording, world: &SimpleCommunicator) {
    let peer = |rank: u32| world.process_at_rank(rank as i32);
    recording.align_clock(|to, value| peer(to).send(&value), |from| peer(from).receive().0);
}

/// Solves a system whose solution is known.
fn solve(world: &SimpleCommunicator, side: u64, on_gpu: bool) -> Result<()> {
    let setup = info_span!("setup", phase = "setup").entered();
    let matrix = diffusion(world, side)?;
    let mut a = if on_gpu {
        Operator::on_gpu(&matrix, &Gpu::for_rank(world)?, GpuOptions::default())?
    } else {
        Operator::on_cpu(&matrix, &Cpu::new(1)?, CpuFormat::Auto)?
    };
    let ops = a.vector_ops()?;
    let jacobi = a.vector(&Vec::from_iter(matrix.diagonal().iter().map(|entry| entry.recip())))?;
    let solution = a.vector(&Vec::from_iter(matrix.row_ids().map(|row| 1.0 + (row % 7) as f64)))?;
    let mut b = a.vector(&vec![0.0; matrix.local_rows()])?;
    a.multiply_resident(1.0, &solution, 0.0, &mut b)?;
    drop(setup);

    let began = Instant::now();
    let (mut x, iterations) = conjugate_gradients(&mut a, &ops, &jacobi, b)?;
    let milliseconds = 1e3 * began.elapsed().as_secs_f64() / iterations as f64;

    let _check = info_span!("check", phase = "check").entered();
    ops.axpby(-1.0, &solution, 1.0, &mut x)?;
    let error = ops.norm(&x)? / ops.norm(&solution)?;
    if world.rank() == 0 {
        let (rows, ranks) = (matrix.rows(), world.size());
        println!("{rows} rows on {ranks} ranks converged in {iterations} iterations");
        println!("relative error: {error:.2e}");
        println!("ms an iteration: {milliseconds:.3}");
    }
    Ok(a.close()?)
}

/// The 7-point operator, with the value 0 beyond the boundary.
fn diffusion(world: &SimpleCommunicator, side: u64) -> Result<Matrix> {
    let start = |rank: i32| side.pow(3) * rank as u64 / world.size() as u64;
    let own = start(world.rank())..start(world.rank() + 1);
    let strides = [1, side, side * side];
    let rows = own.clone().map(|row| {
        let point = strides.map(|stride| (row / stride % side) as i64);
        let mut entries = vec![(row, 0.0)];
        for (axis, step) in (0..3).flat_map(|axis| [(axis, -1), (axis, 1)]) {
            // Twice the coordinates of the face, which both of its points agree on.
            let mut face = point.map(|at| 2.0 * at as f64);
            face[axis] += step as f64;
            let conductivity = 1.0 + 0.5 * (0.37 * face[0] + 0.73 * face[1] + 1.13 * face[2]).sin();
            entries[0].1 += conductivity;
            if (0..side as i64).contains(&(point[axis] + step)) {
                entries.push((row.wrapping_add_signed(step * strides[axis] as i64), -conductivity));
            }
        }
        entries
    });
    Ok(Matrix::from_rows(world, (own.end - own.start) as usize, rows)?)
}

/// Returns x and the iterations. The vectors stay on their device; only scalars and halos leave it.
fn conjugate_gradients(
    a: &mut Operator,
    ops: &VectorOps,
    jacobi: &Vector,
    b: Vector,
) -> Result<(Vector, usize)> {
    let _solve = info_span!("solve", phase = "solve").entered();
    let zeros = vec![0.0; b.len()];
    let (mut x, mut direction, mut product) =
        (a.vector(&zeros)?, a.vector(&zeros)?, a.vector(&zeros)?);
    let mut residual = b;
    ops.pointwise(jacobi, &residual, &mut direction)?;
    let goal = TOLERANCE * ops.norm(&residual)?;
    let mut weighted = ops.dot(&residual, &direction)?;
    for iteration in 1..=MAX_ITERATIONS {
        let _iteration = info_span!("iteration").entered();
        a.multiply_resident(1.0, &direction, 0.0, &mut product)?;
        let step = weighted / ops.dot(&direction, &product)?;
        let [squared, next] = ops.axpy_dots(-step, &product, Some(jacobi), &mut residual)?;
        ops.cg_update(step, next / weighted, Some(jacobi), &residual, &mut direction, &mut x)?;
        if squared.sqrt() <= goal {
            return Ok((x, iteration));
        }
        weighted = next;
    }
    Err(format!("no convergence in {MAX_ITERATIONS} iterations").into())
}
