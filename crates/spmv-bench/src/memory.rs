//! Room for the benchmark's own vectors, beside the matrix that the library has checked.

use anyhow::{Result, anyhow};
use job_env::limits;
use spmv_core::Matrix;

use crate::world::World;

/// The bytes that this rank may still take, if each of its node's ranks takes as many.
pub(crate) fn available(node_ranks: usize) -> u64 {
    let share = limits::node_memory().map(|bytes| bytes / node_ranks as u64);
    share.into_iter().chain(limits::address_space()).min().unwrap_or(u64::MAX)
}

/// Collective. Refuses to go on unless these numbers of vectors like x and like y fit.
pub(crate) fn admit_vectors(
    world: &World,
    node_ranks: usize,
    matrix: &Matrix,
    counts: &[[usize; 2]],
) -> Result<()> {
    let values =
        |[like_x, like_y]: &[usize; 2]| like_x * matrix.local_cols() + like_y * matrix.local_rows();
    let values: usize = counts.iter().map(values).sum();
    admit(
        world,
        node_ranks,
        "the vectors for timing and verifying",
        (values * size_of::<f64>()) as u64,
    )
}

/// Collective. Refuses to go on unless each rank has the bytes that it needs for `what`.
pub(crate) fn admit(world: &World, node_ranks: usize, what: &str, needed: u64) -> Result<()> {
    let free = available(node_ranks);
    world.agree(if needed <= free {
        Ok(())
    } else {
        Err(anyhow!(
            "{what} need about {:.1} MB more memory on a rank, but only {:.1} MB is free; use \
             more nodes or raise the memory limit",
            needed as f64 / 1e6,
            free as f64 / 1e6
        ))
    })
}
