//! One recorded exchange, as a replay repeats it.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use profile_format::study::Message;
use spmv_core::{Halo, Pattern};
use tracing::info_span;

use crate::recorded::RankExchange;
use crate::timing::{Work, seconds};
use crate::world::World;
use crate::{verify, watchdog};

/// Three in a row reach both of a backend's alternating buffers.
const VERIFIED_EXCHANGES: u64 = 3;

pub(super) struct ReplayedExchange {
    pub(super) halo: Halo,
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
    pub(super) fn new(world: &World, exchange: &RankExchange, overlap: bool) -> Result<Self> {
        let values =
            |it: &Message| (it.peer as usize, (it.bytes as usize).div_ceil(size_of::<f64>()));
        let pattern =
            Pattern::new(exchange.sends.iter().map(values), exchange.receives.iter().map(values));
        let length = |last: Option<(usize, Range<usize>)>| last.map_or(0, |(_, range)| range.end);
        Ok(Self {
            source: vec![1.0; length(pattern.sends().last())],
            destination: vec![1.0; length(pattern.receives().last())],
            halo: Halo::new(&**world, pattern)?,
            overlap,
            compute: Duration::from_secs_f64(exchange.compute_s),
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

    /// This rank's seconds for `count` repetitions.
    pub(super) fn time(&mut self, work: Work, count: u32) -> Result<f64> {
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

    /// Every value must arrive in its place with the same bits. Returns the sender of one that has not.
    pub(super) fn verify(&mut self, world: &World) -> Result<Option<usize>> {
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
        Ok(damaged)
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
