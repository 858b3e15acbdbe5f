//! A program's recorded exchanges as a study's subject.
//!
//! Each exchange is timed apart. A "product" is their mean, weighted by how often the program ran
//! each, so a product's gain times all repetitions is the sum of the exchanges' gains.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, anyhow};
use paired_stats::median;
use profile_format::conditions::Conditions;
use profile_format::study::{Configuration, MatrixSummary, Share};
use spmv_core::{Backend, Window};

use super::args::Args;
use super::replayed::ReplayedExchange;
use super::subject::{Description, Subject, Verification};
use crate::memory;
use crate::placement::Binding;
use crate::recorded::{self, RankExchange, RankRecording};
use crate::terminal::{self, labelled};
use crate::timing::{Work, Workload};
use crate::world::World;

/// Ours, the halo's, and a backend's two.
const COPIES_OF_A_MESSAGE: u64 = 4;
/// A rare exchange gets this many of a block all the same, since its first finds cold caches.
const FEWEST_REPETITIONS: u32 = 4;

pub(super) struct ReplayedProgram<'a> {
    world: &'a World,
    window: Window,
    parts: Vec<Part>,
    open: Option<Backend>,
}

struct Part {
    exchange: ReplayedExchange,
    /// Its share of all repetitions in the program.
    weight: f64,
    /// One repetition of the latest block with compute.
    latest_s: f64,
    /// That, for each trial of each backend.
    trials_s: BTreeMap<&'static str, Vec<f64>>,
}

/// Collective. Finds the exchanges in the recording under `folder`.
pub(super) fn load<'a>(
    world: &'a World,
    args: &Args,
    binding: &Binding,
    folder: &Path,
) -> Result<(Description, ReplayedProgram<'a>)> {
    let RankRecording { exchanges, replay, checksum } =
        recorded::exchanges(world, folder, args.exchange)?;
    if let Some(difference) = &replay.other_placement {
        terminal::warn(world, difference);
    }
    let bytes = exchanges.iter().map(RankExchange::bytes).fold(0, u64::saturating_add);
    memory::admit(
        world,
        binding.node_ranks,
        "the exchange's buffers",
        bytes.saturating_mul(COPIES_OF_A_MESSAGE),
    )?;

    let (overlap, window) = (!args.halo.no_overlap, args.halo.window.unwrap_or(Window::Allocate));
    let mut parts = Vec::new();
    for (exchange, recorded) in exchanges.iter().zip(&replay.parts) {
        parts.push(Part {
            exchange: ReplayedExchange::new(world, exchange, overlap)?,
            weight: recorded.count as f64 / replay.count as f64,
            latest_s: 0.0,
            trials_s: BTreeMap::new(),
        });
    }

    let (name, costliest) = match parts.len() {
        1 => (format!("{}, exchange {}", replay.program, replay.number), ""),
        several => (format!("{}, {several} exchanges", replay.program), "the costliest "),
    };
    let longest_compute_s = exchanges.iter().map(|it| it.compute_s).fold(0.0, f64::max);
    let sends = Vec::from_iter(exchanges.into_iter().flat_map(|exchange| exchange.sends));
    let messages = world.sum(sends.len() as u64);
    let total: u64 = world.sum(sends.iter().map(|it| it.bytes).sum());
    let lines = vec![
        labelled(
            "pattern",
            format_args!("{name} of {}, {costliest}at {}", replay.exchanges, replay.place),
        ),
        labelled("recorded", format_args!("{} times in launch {}", replay.count, replay.launch)),
        labelled("messages", format_args!("{messages}, of {total} bytes in all")),
        labelled(
            "compute",
            format_args!(
                "up to {:.1} µs between start and wait",
                1e6 * world.max(longest_compute_s)
            ),
        ),
        labelled("ranks", world.size()),
    ];
    let description = Description {
        configuration: Configuration {
            matrix: MatrixSummary { name, checksum, ..MatrixSummary::default() },
            partition: "recorded".to_owned(),
            device: "cpu".to_owned(),
            format: "none".to_owned(),
            overlap,
            staging: None,
            window: window.to_string(),
            threads: 1,
        },
        placement: binding.placement(1),
        share: Share { layout: "a recorded exchange".to_owned(), sends, ..Share::default() },
        conditions: Conditions { replay: Some(replay), ..Conditions::default() },
        lines,
    };
    Ok((description, ReplayedProgram { world, window, parts, open: None }))
}

impl Workload for ReplayedProgram<'_> {
    fn time(&mut self, work: Work, count: u32) -> Result<f64> {
        let mut mean_s = 0.0;
        for (place, part) in self.parts.iter_mut().enumerate() {
            // A rank that is late from one exchange must not be waited for in the next.
            if place > 0 {
                self.world.barrier();
            }
            let by_weight = (part.weight * f64::from(count)).ceil() as u32;
            let repetitions = by_weight.max(count.min(FEWEST_REPETITIONS));
            let each_s = part.exchange.time(work, repetitions)? / f64::from(repetitions);
            if matches!(work, Work::Product) {
                part.latest_s = each_s;
            }
            mean_s += part.weight * each_s;
        }
        Ok(mean_s * f64::from(count))
    }
}

impl Subject for ReplayedProgram<'_> {
    fn open(&mut self, backend: Backend) -> spmv_core::Result<()> {
        self.open = None;
        for part in &mut self.parts {
            part.exchange.halo.open(backend, self.window)?;
        }
        self.open = Some(backend);
        Ok(())
    }

    fn close(&mut self) -> spmv_core::Result<()> {
        for part in &mut self.parts {
            part.exchange.halo.close()?;
            if let Some(backend) = self.open {
                part.trials_s.entry(backend.name()).or_default().push(part.latest_s);
            }
        }
        Ok(())
    }

    fn verify(&mut self, world: &World) -> Result<Verification> {
        let mut own = Ok(());
        for part in &mut self.parts {
            if let Some(peer) = part.exchange.verify(world)? {
                own = Err(anyhow!("wrong result: a message from rank {peer} arrived changed"));
            }
        }
        let mismatch = world.agree(own).err().map(|error| error.to_string());
        Ok(Verification { difference: f64::from(u8::from(mismatch.is_some())), mismatch })
    }

    fn add_details(&self, conditions: &mut Conditions) {
        let Some(replay) = &mut conditions.replay else { return };
        for (stored, part) in replay.parts.iter_mut().zip(&self.parts) {
            for (&backend, times_s) in &part.trials_s {
                stored
                    .replayed_s
                    .insert(backend.to_owned(), median(times_s.iter().copied()).unwrap_or(0.0));
            }
        }
    }
}
