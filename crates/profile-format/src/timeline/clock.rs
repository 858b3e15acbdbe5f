//! From one rank's counter to rank 0's clock.

use serde::{Deserialize, Serialize};

/// How far one rank's clock was from rank 0's at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClockOffset {
    /// When it was measured, on this rank's clock.
    pub at_ns: u64,
    /// Rank 0's clock less this rank's.
    pub offset_ns: i64,
    /// The true offset is no further than this from `offset_ns`.
    pub uncertainty_ns: u64,
}

/// A function given by points in rising order, and straight between them.
#[derive(Clone, Debug, Default)]
pub(super) struct Correction(Vec<(u64, u64)>);

impl Correction {
    /// Adds a point, unless it would let time run backwards.
    pub(super) fn pin(&mut self, from: u64, to: u64) {
        if self.0.last().is_none_or(|&(last_from, last_to)| from > last_from && to >= last_to) {
            self.0.push((from, to));
        }
    }

    /// Outside the points the slope is 1: a drift is trusted only where it was measured.
    pub(super) fn apply(&self, time: u64) -> u64 {
        let next = self.0.partition_point(|&(from, _)| from <= time);
        match (next.checked_sub(1).map(|before| self.0[before]), self.0.get(next)) {
            (Some((x0, y0)), Some(&(x1, y1))) => {
                y0 + (u128::from(time - x0) * u128::from(y1 - y0) / u128::from(x1 - x0)) as u64
            }
            (Some((x0, y0)), None) => y0.saturating_add(time - x0),
            (None, Some(&(x1, y1))) => y1.saturating_sub(x1 - time),
            (None, None) => time,
        }
    }
}
