//! How often a running rank replaces its files.

use std::time::Duration;

/// A rank spends at most one part in this many of its time on saving.
const TIME_PER_SAVE: u32 = 50;
/// What all ranks together may ask of their folder: a parallel file system renames in turn.
const SAVES_PER_SECOND: u32 = 250;
const LONGEST: Duration = Duration::from_secs(300);

/// The time between periodic saves, which grows with the number of ranks and when saving is slow,
/// up to five minutes.
///
/// ```
/// use std::time::Duration;
///
/// let mut pace = profile_format::SavePace::new(Duration::from_secs(4), 2000);
/// assert_eq!(pace.period().as_secs(), 8);
/// pace.save_took(Duration::from_secs(1));
/// assert_eq!(pace.period().as_secs(), 50);
/// pace.save_took(Duration::ZERO);
/// assert_eq!(pace.period().as_secs(), 25);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct SavePace {
    shortest: Duration,
    period: Duration,
}

impl SavePace {
    /// For a launch of `ranks` ranks, which would save every `shortest` if that were free.
    pub fn new(shortest: Duration, ranks: u32) -> Self {
        let shortest = shortest.max(Duration::from_secs(ranks.into()) / SAVES_PER_SECOND);
        Self { shortest, period: shortest }
    }

    /// How long to wait after a save.
    pub fn period(&self) -> Duration {
        self.period.min(LONGEST)
    }

    /// Backs off at once after a slow save, and comes back by halves after quick ones.
    pub fn save_took(&mut self, time: Duration) {
        self.period = time.saturating_mul(TIME_PER_SAVE).max(self.period() / 2).max(self.shortest);
    }
}
