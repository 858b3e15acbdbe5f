//! Converts, verifies and times the formats of one device, in shuffled rounds.

use std::time::Duration;

use anyhow::Result;
use profile_format::conditions::CpuWait;
use profile_format::formats::FormatTrial;
use profile_format::study::Status;
use spmv_core::{ErrorKind, Matrix};

use super::args::Args;
use crate::cpu_wait::Meter;
use crate::engine::{self, Engine};
use crate::placement::Binding;
use crate::products::Products;
use crate::timing::{self, Work, Workload};
use crate::verify::{self, Verifier};
use crate::world::World;
use crate::{memory, terminal, watchdog};

const BLOCK_S: f64 = 10e-3;
/// Copying x dwarfs the product, so a few of them say enough.
const HOST_X_PRODUCTS: u32 = 2;

/// A format that gives the right product.
struct Candidate {
    place: usize,
    workload: Products,
    block: u32,
}

/// Collective. Each format's trial, and whether the rank had its cores during the rounds.
pub(super) fn formats(
    world: &World,
    binding: &Binding,
    matrix: &Matrix,
    engines: &[Engine],
    memory_bandwidth: Option<f64>,
    args: &Args,
) -> Result<(Vec<FormatTrial>, Option<CpuWait>)> {
    watchdog::preparing("while computing the references");
    let admit = |vectors: &[_]| memory::admit_vectors(world, binding.node_ranks, matrix, vectors);
    admit(&[Verifier::VECTORS_KEPT, Products::VECTORS])?;
    let (verifier, x) = (Verifier::new(matrix), verify::x_vector(matrix, 0));
    verifier.warn_of_overflow(world);
    let mut longest_wait = Duration::ZERO;
    let bar = terminal::progress(world, "timing", engines.len() as u64 + u64::from(args.rounds));
    let (mut trials, mut candidates) = (Vec::new(), Vec::new());
    for (place, engine) in engines.iter().enumerate() {
        let (name, device) = (engine.format().to_owned(), engine.device().to_owned());
        let mut trial = FormatTrial { name, device, memory_bandwidth, ..FormatTrial::default() };
        if let Some(mut operator) = convert(matrix, engine, args.conversions, &mut trial)? {
            admit(&[Verifier::VECTORS_USED])?;
            watchdog::multiplying(format!("in the first products of {}", trial.name));
            let difference = verifier.check(world, &mut operator)?;
            trial.error = Some(difference);
            if let Some(mismatch) = verify::mismatch(difference) {
                (trial.status, trial.detail) = (Status::Failed, mismatch);
            } else {
                let mut workload = Products::new(world, operator, &x, matrix.local_rows())?;
                let block = args.times.map_or_else(
                    || {
                        timing::block_length(world, BLOCK_S, |count| {
                            workload.block(world, Work::Product, count)
                        })
                    },
                    Ok,
                )?;
                longest_wait =
                    longest_wait.max(workload.longest_wait(world, Work::Product, block)?);
                candidates.push(Candidate { place, workload, block });
            }
        }
        trials.push(trial);
        bar.inc(1);
    }

    watchdog::allow(longest_wait);
    let (mut order, meter) = (fastrand::Rng::with_seed(1), Meter::start());
    for number in 1..=args.rounds {
        watchdog::multiplying(format!("in round {number}"));
        order.shuffle(&mut candidates);
        for Candidate { place, workload, block } in &mut candidates {
            // The format before this one has had the cache.
            workload.time(Work::Product, 1)?;
            trials[*place]
                .products_s
                .push(workload.block(world, Work::Product, *block)? / f64::from(*block));
            if let Engine::Gpu(..) = engines[*place] {
                world.barrier();
                let total = workload.time_with_host_x(&x, HOST_X_PRODUCTS)?;
                trials[*place].host_x_products_s.push(total / f64::from(HOST_X_PRODUCTS));
            }
        }
        bar.inc(1);
    }
    Ok((trials, meter.read().filter(|_| !candidates.is_empty())))
}

/// The last of several conversions, or nothing if the format does not suit the matrix.
fn convert(
    matrix: &Matrix,
    engine: &Engine,
    conversions: u32,
    trial: &mut FormatTrial,
) -> Result<Option<spmv_core::Operator>> {
    loop {
        let operator = match engine.convert(matrix) {
            Ok(operator) => operator,
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                (trial.status, trial.detail) = (Status::Unsupported, error.to_string());
                return Ok(None);
            }
            Err(error) => return Err(error.into()),
        };
        let storage = operator.storage();
        trial.conversions_s.push(storage.conversion.as_secs_f64());
        if trial.conversions_s.len() == conversions as usize {
            (trial.bytes, trial.detail) = (storage.bytes as u64, storage.description.clone());
            trial.product_bytes = engine::product_bytes(matrix, &operator);
            return Ok(Some(operator));
        }
    }
}
