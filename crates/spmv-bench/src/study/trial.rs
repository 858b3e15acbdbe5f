//! One opening of one backend: open, warm-up, timed blocks, close.

use anyhow::Result;
use profile_format::study::{Schedule, Trial};
use spmv_core::{Backend, ErrorKind};
use tracing::info_span;
use tracing_regions::Recording;

use super::args::Args;
use super::subject::{Subject, Verification};
use crate::timing::{Work, block_length, seconds};
use crate::watchdog;
use crate::world::World;

const PRODUCT_BLOCK_S: f64 = 10e-3;
const EXCHANGE_BLOCK_S: f64 = 2e-3;
/// What a replay's rounds may take by default, so that the launch ends within a minute.
const REPLAY_S: f64 = 40.0;
/// With fewer, six backends get no confidence intervals.
const FEWEST_ROUNDS: u32 = 8;
/// Enough to use every link and both of a backend's alternating buffers.
const WARMUP_PRODUCTS: u32 = 3;

pub(super) struct TrialRunner<'a> {
    pub(super) world: &'a World,
    pub(super) subject: Box<dyn Subject + 'a>,
    /// Paused, but for recorded blocks.
    recording: Option<&'a Recording>,
    schedule: Schedule,
    /// Whether the rounds are to fit [`REPLAY_S`].
    has_deadline: bool,
}

/// How a trial went.
pub(super) enum TrialOutcome {
    Timed(Trial, Option<Verification>),
    Unsupported(String),
}

impl<'a> TrialRunner<'a> {
    /// Collective. Sizing the blocks also touches every page, kernel and link before any trial.
    pub(super) fn new(
        world: &'a World,
        mut subject: Box<dyn Subject + 'a>,
        recording: Option<&'a Recording>,
        args: &Args,
    ) -> Result<Self> {
        watchdog::multiplying("before the first trial");
        watchdog::using(Some(Backend::P2p));
        // Where not even P2P can run, the trials will say so, backend by backend.
        let (products, exchanges) = match subject.open(Backend::P2p) {
            Ok(()) => (Work::Product, Work::Exchange),
            Err(_) => (Work::Compute, Work::Compute),
        };
        let mut length = |work, target_s| {
            block_length(world, target_s, |count| subject.block(world, work, count))
        };
        let sized = length(products, PRODUCT_BLOCK_S)?;
        let schedule = Schedule {
            rounds: args.rounds(),
            warmup_products: WARMUP_PRODUCTS,
            block_products: args.times()?.unwrap_or(sized),
            block_exchanges: length(exchanges, EXCHANGE_BLOCK_S)?,
            seed: args.seed,
        };
        watchdog::allow(subject.longest_wait(world, products, schedule.block_products)?);
        let has_deadline = args.pattern.is_some() && args.rounds.is_none();
        Ok(Self { world, subject, recording, schedule, has_deadline })
    }

    pub(super) fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    /// Collective. Plans fewer rounds if they would take too long at `round_s` each.
    pub(super) fn fit_rounds(&mut self, round_s: f64) {
        if self.has_deadline {
            let affordable = (REPLAY_S / self.world.max(round_s)) as u32;
            self.schedule.rounds = affordable.clamp(FEWEST_ROUNDS, self.schedule.rounds);
        }
    }

    /// Collective. A block of products without their exchange.
    pub(super) fn compute_alone(&mut self) -> Result<f64> {
        self.subject.time(Work::Compute, WARMUP_PRODUCTS)?;
        self.subject.block(self.world, Work::Compute, self.schedule.block_products)
    }

    /// Collective.
    pub(super) fn trial(&mut self, backend: Backend, verify: bool) -> Result<TrialOutcome> {
        let Self { world, subject, schedule, .. } = self;
        world.barrier();
        // Only now have all ranks left the backend before this one.
        watchdog::using(Some(backend));
        let open_s = match seconds(|| subject.open(backend)) {
            Ok(open_s) => open_s,
            Err(error) if error.kind() == ErrorKind::Device => return Err(error.into()),
            Err(error) => return Ok(TrialOutcome::Unsupported(error.to_string())),
        };
        let warmup_s = subject.time(Work::Product, schedule.warmup_products)?;
        let products_s = subject.block(world, Work::Product, schedule.block_products)?;
        let exchanges_s = subject.block(world, Work::Exchange, schedule.block_exchanges)?;
        let verification = verify.then(|| subject.verify(world)).transpose()?;
        world.barrier();
        let close_s = seconds(|| subject.close())?;
        let backend = backend.to_string();
        let trial = Trial {
            backend: backend.into(),
            open_s,
            warmup_s,
            products_s,
            exchanges_s,
            close_s,
            ..Trial::default()
        };
        Ok(TrialOutcome::Timed(trial, verification))
    }

    /// Collective. Opens the backend again with recording on, and times a block that way.
    pub(super) fn recorded_block(&mut self, backend: Backend) -> Result<Option<f64>> {
        let Self { world, subject, schedule, recording: Some(recording), .. } = self else {
            return Ok(None);
        };
        let phase = backend.name();
        let setup = || info_span!(target: "study", "setup", phase);
        recorded(world, recording, || setup().in_scope(|| subject.open(backend)))?;
        subject.time(Work::Product, schedule.warmup_products)?;
        let products_s = recorded(world, recording, || {
            let products_s = info_span!(target: "study", "block", phase)
                .in_scope(|| subject.time(Work::Product, schedule.block_products))?;
            info_span!(target: "study", "collect", phase)
                .in_scope(|| subject.report_stream_times())?;
            anyhow::Ok(products_s)
        })?;
        recorded(world, recording, || setup().in_scope(|| subject.close()))?;
        Ok(Some(products_s))
    }
}

/// Collective. All ranks set off together, with recording on until `work` is done.
fn recorded<T>(world: &World, recording: &Recording, work: impl FnOnce() -> T) -> T {
    recording.resume();
    world.barrier();
    let outcome = work();
    recording.pause();
    outcome
}
