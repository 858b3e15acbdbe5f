//! A matrix's products as a study's subject.

use anyhow::Result;
use profile_format::conditions::Conditions;
use profile_format::study::{Configuration, Message, Share};
use spmv_core::{Backend, Matrix, Operator};

use super::args::Args;
use super::subject::{Description, Subject, Verification};
use crate::calibration::Calibrator;
use crate::engine::{self, Engine};
use crate::placement::Binding;
use crate::products::Products;
use crate::terminal::{labelled, matrix_line};
use crate::timing::{Work, Workload};
use crate::verify::{self, Verifier};
use crate::world::World;
use crate::{input, memory, watchdog};

/// Collective. Loads and converts the matrix.
pub(super) fn load<'a>(
    world: &'a World,
    args: &Args,
    binding: &Binding,
) -> Result<(Description, Matrix, Operator, Option<Calibrator<'a>>)> {
    let engine = Engine::start(world, binding, &args.device, &args.format, &args.halo)?;
    let (matrix, summary) = input::load(world, &args.matrix)?;
    let operator = engine.operator(&matrix, &args.halo)?;
    let placement =
        if args.screening { engine.placement(binding) } else { engine.survey(world, binding) };
    // Nothing is forecast from these.
    let is_useless = args.seconds.is_some() || args.screening || engine.is_emulated();
    let calibrator = args.calibrate.unwrap_or(!is_useless).then(|| {
        Calibrator::begin(world, &engine, &args.halo, (&matrix, &operator), args.rounds())
    });
    let calibrator = calibrator.transpose()?;
    watchdog::preparing("while computing the references");
    // A soak needs fewer.
    let vectors = [Products::VECTORS, Verifier::VECTORS_KEPT, Verifier::VECTORS_USED];
    memory::admit_vectors(world, binding.node_ranks, &matrix, &vectors)?;

    let configuration = Configuration {
        matrix: summary,
        partition: matrix.partition_name().to_owned(),
        device: engine.device().to_owned(),
        format: engine.format().to_owned(),
        overlap: !args.halo.no_overlap,
        staging: engine.staging().map(|staging| staging.to_string()),
        window: operator.window().to_string(),
        threads: world.max(placement.threads),
    };
    let message = |(peer, bytes)| Message { peer: peer as u32, bytes };
    let share = Share {
        rows: matrix.local_rows() as u64,
        entries: matrix.local_entries() as u64,
        product_bytes: engine::product_bytes(&matrix, &operator),
        layout: operator.storage().description.clone(),
        sends: operator.traffic().into_iter().map(message).collect(),
    };
    let lines = vec![
        matrix_line(&configuration.matrix),
        labelled("ranks", format_args!("{}, {} partition", world.size(), configuration.partition)),
        labelled("device", engine.describe()),
        labelled("format", format_args!("{}: {}", configuration.format, share.layout)),
    ];
    let mut conditions = Conditions::default();
    let preparation = matrix.partition_time() + operator.storage().conversion;
    conditions.matrix_warnings = matrix.warnings().map(str::to_owned).collect();
    conditions.preparation_s = Some(preparation.as_secs_f64());
    Ok((
        Description { configuration, placement, share, conditions, lines },
        matrix,
        operator,
        calibrator,
    ))
}

pub(super) struct VerifiedProducts {
    products: Products,
    verifier: Verifier,
}

impl VerifiedProducts {
    /// Collective.
    pub(super) fn new(world: &World, matrix: &Matrix, operator: Operator) -> Result<Self> {
        let x = verify::x_vector(matrix, 0);
        let products = Products::new(world, operator, &x, matrix.local_rows())?;
        drop(x);
        let verifier = Verifier::new(matrix);
        verifier.warn_of_overflow(world);
        Ok(Self { products, verifier })
    }
}

impl Workload for VerifiedProducts {
    fn time(&mut self, work: Work, count: u32) -> Result<f64> {
        self.products.time(work, count)
    }
}

impl Subject for VerifiedProducts {
    fn open(&mut self, backend: Backend) -> spmv_core::Result<()> {
        self.products.operator.open(backend)
    }

    fn close(&mut self) -> spmv_core::Result<()> {
        self.products.operator.close()
    }

    fn verify(&mut self, world: &World) -> Result<Verification> {
        let difference = self.verifier.check(world, &mut self.products.operator)?;
        Ok(Verification { difference, mismatch: verify::mismatch(difference) })
    }

    fn report_stream_times(&mut self) -> spmv_core::Result<()> {
        self.products.operator.report_stream_times()
    }
}
