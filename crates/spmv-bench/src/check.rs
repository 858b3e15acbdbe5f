//! `spmv-bench check`: one distributed product, and sums that other programs can reproduce.

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use spmv_core::Backend;

use crate::engine::Engine;
use crate::flags::{DeviceFlags, FormatFlags, HaloFlags, LimitFlags, MatrixFlags, one_of};
use crate::placement::Binding;
use crate::terminal::{self, labelled};
use crate::world::World;
use crate::{input, memory, results, verify, watchdog};

#[derive(clap::Args, Debug)]
#[command(
    after_help = "Example:\n  mpirun -np 2 spmv-bench check --matrix bcsstk16.mtx.gz --cpu_fmt HLL --json"
)]
pub(crate) struct Args {
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    /// The backend that moves the halo
    #[arg(long, alias = "backends", default_value_t, ignore_case = true,
          value_parser = one_of(Backend::ALL, Backend::name))]
    backend: Backend,
    #[command(flatten)]
    matrix: MatrixFlags,
    #[command(flatten)]
    device: DeviceFlags,
    #[command(flatten)]
    format: FormatFlags,
    #[command(flatten)]
    halo: HaloFlags,
    #[command(flatten)]
    pub(crate) limit: LimitFlags,
}

#[derive(Serialize)]
struct Sums {
    rows: u64,
    cols: u64,
    nnz: u64,
    sum_y: f64,
    norm2_y: f64,
    max_abs_y: f64,
    ranks: u32,
    device: &'static str,
    emulated: bool,
    format: &'static str,
    layout: String,
}

pub(crate) fn run(world: &World, args: &Args) -> Result<()> {
    world.expect_alike("their flags", args)?;
    let settings = results::recording_settings(world)?;
    let binding = Binding::find(world, &args.device, args.format.wants_gpu(&args.device))?;
    let engine = Engine::start(world, &binding, &args.device, &args.format, &args.halo)?;
    let (matrix, summary) = input::load(world, &args.matrix)?;
    let mut operator = engine.operator(&matrix, &args.halo)?;

    // x, y and the reference, which has two numbers a row.
    memory::admit_vectors(world, binding.node_ranks, &matrix, &[[1, 3]])?;
    let x_entry = |column: u64| 1.0 + (column + 1) as f64 / summary.cols as f64;
    let x: Vec<_> = matrix.column_ids().map(x_entry).collect();
    let mut y = vec![f64::NAN; matrix.local_rows()];
    let recording = world.agree(settings.init().map_err(Into::into))?;
    let ((), recorded) = results::while_recording(recording, |_| {
        watchdog::multiplying("in the check");
        watchdog::using(Some(args.backend));
        operator.open(args.backend)?;
        watchdog::product(|| operator.multiply(1.0, &x, 0.0, &mut y))?;
        operator.report_stream_times()?;
        operator.close()?;
        world.barrier();
        Ok(())
    })?;
    world.agree(recorded)?;
    watchdog::preparing("while verifying the product");
    let difference = verify::difference(&y, 1.0, &matrix.reference_product(x_entry));
    if let Some(mismatch) = verify::mismatch(world.max(difference)) {
        bail!(mismatch);
    }

    let max_abs_y = world.max(y.iter().fold(0.0_f64, |most, value| most.max(value.abs())));
    // Scaled, so that squares neither overflow nor vanish.
    let scale = if max_abs_y > 0.0 { max_abs_y } else { 1.0 };
    let sums = Sums {
        rows: summary.rows,
        cols: summary.cols,
        nnz: summary.entries,
        sum_y: world.sum(pairwise_sum(&y, |value| value)),
        norm2_y: scale * world.sum(pairwise_sum(&y, |value| (value / scale).powi(2))).sqrt(),
        max_abs_y,
        ranks: world.size(),
        device: engine.device(),
        emulated: engine.is_emulated(),
        format: engine.format(),
        layout: operator.storage().description.clone(),
    };
    let is_finite = [sums.sum_y, sums.norm2_y, sums.max_abs_y].iter().all(|sum| sum.is_finite());
    ensure!(
        world.max(u32::from(!is_finite)) == 0,
        "y = Ax or its sums overflow a double (above {:.1e}); scale the matrix down",
        f64::MAX
    );
    if args.json {
        return terminal::print(world, serde_json::to_string(&sums)?);
    }
    let lines = [
        terminal::matrix_line(&summary),
        labelled("device", engine.describe()),
        labelled("format", format_args!("{}: {}", sums.format, sums.layout)),
        labelled("sum of y", format_args!("{:e}", sums.sum_y)),
        labelled("2-norm of y", format_args!("{:e}", sums.norm2_y)),
        labelled("largest |y|", format_args!("{:e}", sums.max_abs_y)),
    ];
    terminal::print(world, lines.join("\n"))
}

/// Rounding grows with the logarithm of the length, where a running sum's grows with the length.
fn pairwise_sum(values: &[f64], term: impl Fn(f64) -> f64 + Copy) -> f64 {
    if values.len() <= 32 {
        return values.iter().fold(0.0, |sum, &value| sum + term(value));
    }
    let (left, right) = values.split_at(values.len() / 2);
    pairwise_sum(left, term) + pairwise_sum(right, term)
}
