//! A recorded exchange as a study's subject.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use profile_format::conditions::Conditions;
use profile_format::study::{Configuration, MatrixSummary, Message, Share};
use spmv_core::{Backend, Halo, Pattern, Window};
use tracing::info_span;

use super::args::Args;
use super::subject::{Description, Subject, Verification};
use crate::placement::Binding;
use crate::recorded::{self, RankExchange};
use crate::terminal::{self, labelled};
use crate::timing::{Work, Workload, seconds};
use crate::world::World;
use crate::{memory, verify, watchdog};

/// Three in a row reach both of a backend's alternating buffers.
const VERIFIED_EXCHANGES: u64 = 3;
/// Ours, the halo's, and a backend's two.
const COPIES_OF_A_MESSAGE: u64 = 4;

/// Collective. Finds the exchange in the recording under `folder`.
pub(super) fn load(
    world: &World,
    args: &Args,
    binding: &Binding,
    folder: &Path,
) -> Result<(Description, ReplayedExchange)> {
    let exchange = recorded::exchange(world, folder, args.exchange.unwrap_or(1))?;
    let RankExchange { sends, replay, checksum, .. } = &exchange;
    replay.other_placement.as_ref().inspect(|difference| terminal::warn(world, difference));
    let needed = exchange.bytes().saturating_mul(COPIES_OF_A_MESSAGE);
    memory::admit(world, binding.node_ranks, "the exchange's buffers", needed)?;

    let subject = ReplayedExchange::new(world, args, &exchange)?;
    let name = format!("{}, exchange {}", replay.program, replay.number);
    let messages = world.sum(sends.len() as u64);
    let total: u64 = world.sum(sends.iter().map(|it| it.bytes).sum());
    let lines = vec![
        labelled("pattern", format_args!("{name} of {}, at {}", replay.exchanges, replay.place)),
        labelled("recorded", format_args!("{} times in launch {}", replay.count, replay.launch)),
        labelled("messages", format_args!("{messages}, of {total} bytes in all")),
        labelled(
            "compute",
            format_args!(
                "up to {:.1} µs between start and wait",
                1e6 * world.max(replay.compute_s)
            ),
        ),
        labelled("ranks", world.size()),
    ];
    let configuration = Configuration {
        matrix: MatrixSummary { name, checksum: checksum.clone(), ..MatrixSummary::default() },
        partition: "recorded".to_owned(),
        device: "cpu".to_owned(),
        format: "none".to_owned(),
        overlap: subject.overlap,
        staging: None,
        window: subject.window.to_string(),
        threads: 1,
    };
    let layout = "a recorded exchange".to_owned();
    let share = Share { layout, sends: exchange.sends, ..Share::default() };
    let (placement, mut conditions) = (binding.placement(1), Conditions::default());
    conditions.replay = Some(exchange.replay);
    Ok((Description { configuration, placement, share, conditions, lines }, subject))
}

pub(super) struct ReplayedExchange {
    halo: Halo,
    window: Window,
    overlap: bool,
    compute: Duration,
    /// The program's own arrays, which it packs from and unpacks to.
    source: Vec<f64>,
    destination: Vec<f64>,
    /// Gives every verified exchange values of its own.
    verified: u64,
}

impl ReplayedExchange {
    /// Collective.
    fn new(world: &World, args: &Args, exchange: &RankExchange) -> Result<Self> {
        let values =
            |it: &Message| (it.peer as usize, (it.bytes as usize).div_ceil(size_of::<f64>()));
        let pattern =
            Pattern::new(exchange.sends.iter().map(values), exchange.receives.iter().map(values));
        let length = |last: Option<(usize, Range<usize>)>| last.map_or(0, |(_, range)| range.end);
        Ok(Self {
            source: vec![1.0; length(pattern.sends().last())],
            destination: vec![1.0; length(pattern.receives().last())],
            halo: Halo::new(&**world, pattern)?,
            window: args.halo.window.unwrap_or(Window::Allocate),
            overlap: !args.halo.no_overlap,
            compute: Duration::from_secs_f64(exchange.replay.compute_s),
            verified: 0,
        })
    }

    /// One repetition. Like the program's, the compute makes no call to MPI.
    fn exchange(&mut self, compute: Duration) -> spmv_core::Result<()> {
        let pack = || info_span!(target: "halo", "pack", role = "pack").entered();
        let region = pack();
        copy(&self.source, self.halo.outgoing()?);
        drop(region);
        self.halo.start()?;
        spin(if self.overlap { compute } else { Duration::ZERO });
        self.halo.finish()?;
        let region = pack();
        copy(self.halo.incoming()?, &mut self.destination);
        drop(region);
        spin(if self.overlap { Duration::ZERO } else { compute });
        Ok(())
    }
}

/// A loop, as in a program that packs. The speed of `memcpy` would vary tenfold with where a backend's
/// buffer happens to lie in its page.
fn copy(from: &[f64], to: &mut [f64]) {
    // Adding this changes no bit, but the compiler cannot know that and call `memcpy` after all.
    let nothing = black_box(-0.0);
    black_box(to).iter_mut().zip(from).for_each(|(to, from)| *to = from + nothing);
}

/// Keeps the core busy, as the program's compute did.
fn spin(length: Duration) {
    if !length.is_zero() {
        let _region = info_span!(target: "replay", "compute", role = "compute").entered();
        let began = Instant::now();
        while began.elapsed() < length {}
    }
}

/// Each message's peer and place, with a seed that its sender and its receiver agree on and no
/// other message has. `pair` gives the two for a peer.
fn seeded(
    messages: impl Iterator<Item = (usize, Range<usize>)>,
    exchange: u64,
    pair: impl Fn(u64) -> [u64; 2],
) -> impl Iterator<Item = (usize, Range<usize>, u64)> {
    let mut earlier = BTreeMap::<_, u64>::new();
    messages.map(move |(peer, range)| {
        let ordinal = earlier.entry(peer).or_default();
        *ordinal += 1;
        let mix = |seed: u64, part| fastrand::Rng::with_seed(seed ^ part).u64(..);
        (peer, range, pair(peer as u64).into_iter().chain([*ordinal, exchange]).fold(0, mix))
    })
}

impl Workload for ReplayedExchange {
    fn time(&mut self, work: Work, count: u32) -> Result<f64> {
        let compute = self.compute;
        let mut once = || match work {
            Work::Product => self.exchange(compute),
            Work::Exchange => self.exchange(Duration::ZERO),
            Work::Compute => {
                spin(compute);
                Ok(())
            }
        };
        Ok(seconds(|| (0..count).try_for_each(|_| watchdog::product(&mut once)))?)
    }
}

impl Subject for ReplayedExchange {
    fn open(&mut self, backend: Backend) -> spmv_core::Result<()> {
        self.halo.open(backend, self.window)
    }

    fn close(&mut self) -> spmv_core::Result<()> {
        self.halo.close()
    }

    /// Every value must arrive in its place with the same bits.
    fn verify(&mut self, world: &World) -> Result<Verification> {
        let (rank, mut damaged) = (u64::from(world.rank()), None);
        let values = |seed| (0..).map(move |place| verify::x_entry(seed, place));
        for _ in 0..VERIFIED_EXCHANGES {
            self.verified += 1;
            for (_, range, seed) in
                seeded(self.halo.pattern().sends(), self.verified, |to| [rank, to])
            {
                self.source[range].iter_mut().zip(values(seed)).for_each(|(slot, it)| *slot = it);
            }
            watchdog::product(|| self.exchange(Duration::ZERO))?;
            let mut receives =
                seeded(self.halo.pattern().receives(), self.verified, |from| [from, rank]);
            let wrong = receives.find(|(_, range, seed)| {
                !values(*seed).take(range.len()).eq(self.destination[range.clone()].iter().copied())
            });
            damaged = damaged.or(wrong.map(|(peer, ..)| peer));
        }
        let own =
            damaged.map(|peer| anyhow!("wrong result: a message from rank {peer} arrived changed"));
        let mismatch = world.agree(own.map_or(Ok(()), Err)).err().map(|error| error.to_string());
        Ok(Verification { difference: f64::from(u8::from(mismatch.is_some())), mismatch })
    }
}
