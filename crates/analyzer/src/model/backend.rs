//! A backend's times and verdicts.

use std::fmt;

use profile_format::study::Status;
use serde::Serialize;

use crate::stats::Interval;
use crate::words::whole;

#[derive(Debug, Default, Serialize)]
pub(crate) struct Backend {
    pub(crate) name: String,
    pub(crate) status: Status,
    pub(crate) reason: Option<String>,
    pub(crate) verified: bool,
    pub(crate) error: Option<f64>,
    pub(crate) setup_s: Option<f64>,
    pub(crate) cold_setup_s: Option<f64>,
    /// The cold set-up in just those launches where no other backend had been opened before.
    pub(crate) first_setup_s: Option<f64>,
    pub(crate) product_s: Option<f64>,
    pub(crate) product_interval_s: Option<Interval>,
    pub(crate) exchange_s: Option<f64>,
    pub(crate) exchange_interval_s: Option<Interval>,
    /// A product less compute alone. Noise can make it negative.
    pub(crate) exposed_s: Option<f64>,
    pub(crate) exposed_interval_s: Option<Interval>,
    pub(crate) hidden_share: Option<f64>,
    pub(crate) gflops: Option<f64>,
    /// How much longer a product takes while it is recorded, as a share.
    pub(crate) recording_cost: Option<f64>,
    /// Set-up and all products of the solve that the user asked about.
    pub(crate) total_s: Option<f64>,
    pub(crate) break_even: BreakEven,
    pub(crate) exchange_break_even: BreakEven,
    pub(crate) cold_break_even: BreakEven,
    pub(crate) cold_exchange_break_even: BreakEven,
    /// With several launches, the verdict on whole products that each gives on its own.
    pub(crate) launch_verdicts: Vec<Verdict>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    /// Ahead from the first product.
    Always,
    /// Ahead after `n` products.
    After,
    /// Cheaper to set up but slower: ahead only below `n`.
    Until,
    /// Slower, and no cheaper to set up.
    Never,
    #[default]
    Unresolved,
}

impl Verdict {
    /// Whether the challenger wins every solve that is long enough.
    pub(crate) fn pays_off(self) -> bool {
        matches!(self, Self::Always | Self::After)
    }
}

/// A challenger against the baseline.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct BreakEven {
    pub(crate) verdict: Verdict,
    /// Where the totals cross. With too few samples for a verdict, it comes with no interval.
    pub(crate) n: Option<u64>,
    pub(crate) low: Option<u64>,
    pub(crate) high: Option<u64>,
    /// The time that the challenger saves on each product.
    pub(crate) gain_s: Option<f64>,
    pub(crate) gain_interval_s: Option<Interval>,
    pub(crate) extra_setup_s: Option<f64>,
    /// Why it is unresolved, and what would resolve it.
    pub(crate) reason: Option<String>,
}

impl BreakEven {
    pub(crate) fn unresolved(reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..Self::default() }
    }
}

impl fmt::Display for BreakEven {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [n, low, high] = [self.n, self.low, self.high].map(|n| whole(n.unwrap_or(0) as f64));
        match (self.verdict, self.n) {
            (Verdict::Always, _) => write!(f, "always"),
            (Verdict::After, _) => write!(f, "after {n} ({low} to {high})"),
            (Verdict::Until, _) => write!(f, "until {n} ({low} to {high})"),
            (Verdict::Never, _) => write!(f, "never"),
            (Verdict::Unresolved, Some(1..)) => write!(f, "unresolved (about {n})"),
            (Verdict::Unresolved, _) => write!(f, "unresolved"),
        }
    }
}
