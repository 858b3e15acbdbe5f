//! Loads one matrix and prints, as JSON, the time and each rank's peak memory.
//!
//! `benchmarks/read.py` runs it beside SciPy. Usage: `read_time FILE|KIND:N`

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use mpi::Threading;
use mpi::traits::{Communicator, CommunicatorCollectives};
use spmv_core::{Matrix, Partition};

fn main() -> Result<(), Box<dyn Error>> {
    let source = std::env::args().nth(1).ok_or("usage: read_time FILE|KIND:N")?;
    let (mpi, _) = mpi::initialize_with_threading(Threading::Funneled).ok_or("MPI is in use")?;
    let world = mpi.world();

    world.barrier();
    let start = Instant::now();
    let matrix = match source.parse() {
        Ok(generator) => Matrix::generate(&world, &generator, Partition::Block)?,
        Err(_) => Matrix::read(&world, Path::new(&source), Partition::Block)?,
    };
    let seconds = start.elapsed().as_secs_f64();

    let mut peaks = vec![0u64; world.size() as usize];
    world.all_gather_into(&peak_bytes().ok_or("no VmHWM in /proc")?, &mut peaks[..]);
    if world.rank() == 0 {
        let (rows, entries) = (matrix.rows(), matrix.entries());
        println!(r#"{{"seconds":{seconds},"rows":{rows},"entries":{entries},"peaks":{peaks:?}}}"#);
    }
    Ok(())
}

fn peak_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kilobytes.parse::<u64>().ok()? * 1024)
}
