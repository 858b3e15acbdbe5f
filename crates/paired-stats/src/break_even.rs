//! The outcome of a paired comparison.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::estimate::Interval;

/// For which solves a challenger is ahead of the baseline, set-up included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Ahead from the first product.
    Always,
    /// Ahead after `n` products.
    After,
    /// Cheaper to set up but slower: ahead only below `n`.
    Until,
    /// Slower, and no cheaper to set up.
    Never,
    /// The samples cannot say.
    #[default]
    Unresolved,
}

impl Verdict {
    /// Whether the challenger wins every solve that is long enough.
    pub fn pays_off(self) -> bool {
        matches!(self, Self::Always | Self::After)
    }
}

/// What a confidence interval speaks for. Much differs between launches that no round shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// The samples are the rounds of the only launch.
    OneLaunch,
    /// The samples are the rounds of a few launches, and a further launch may differ.
    TheseLaunches,
    /// The samples are launches, so it holds for further ones on the same machine.
    AnyLaunch,
}

/// Why a comparison is unresolved. It is serialised as its sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The baseline is not compared with itself.
    IsBaseline,
    /// No backend had anything to do.
    NoHalo,
    /// No round timed both sides.
    NoPairs,
    /// Set-up was not timed.
    NoSetupTime,
    /// The samples are too few for a confidence interval.
    TooFewSamples {
        /// How many there are.
        samples: usize,
        /// How many it takes.
        needed: usize,
    },
    /// The confidence interval of the gain holds zero.
    WithinNoise {
        /// About how many samples would resolve a gain of this size, unless over a thousand.
        needed: Option<usize>,
        /// Whether the samples are launches. Otherwise they are rounds.
        across_launches: bool,
    },
    /// The baseline differs from itself by as much.
    WithinControl,
    /// The rounds together lean one way, but some launch leans the other.
    LaunchesDisagree {
        /// In how many launches the challenger's median is the better one.
        ahead: usize,
        /// Of how many.
        launches: usize,
    },
    /// Ranks waited for their cores, and the gain is larger than the whole exchange.
    ExceedsExchange,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::IsBaseline => write!(f, "it is the baseline"),
            Self::NoHalo => write!(f, "there is no halo to exchange"),
            Self::NoPairs => write!(f, "no round timed both it and the baseline"),
            Self::NoSetupTime => write!(f, "there is no set-up time, so no interval can be given"),
            Self::TooFewSamples { samples: 1, needed } => {
                write!(f, "with one sample no interval can be given; it takes {needed}")
            }
            Self::TooFewSamples { samples, needed } => {
                write!(f, "with {samples} samples no interval can be given; it takes {needed}")
            }
            Self::WithinNoise { needed, across_launches } => {
                let more = needed.map_or("far more".to_owned(), |needed| format!("about {needed}"));
                let samples = if across_launches { "launches" } else { "rounds" };
                write!(f, "the difference is within the noise; it would take {more} {samples}")
            }
            Self::WithinControl => {
                write!(f, "the baseline differs from itself by as much; try a quieter machine")
            }
            Self::LaunchesDisagree { ahead, launches } => write!(
                f,
                "the launches disagree: it is ahead in {ahead} of {launches}; more would settle it"
            ),
            Self::ExceedsExchange => write!(
                f,
                "its lead is larger than the baseline's whole exchange, and ranks were waiting for \
                 their cores; repeat the launch on free cores"
            ),
        }
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A challenger against the baseline. Its `Display` is the verdict as every table shows it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BreakEven {
    /// For which solves the challenger is ahead.
    pub verdict: Verdict,
    /// The products at which the totals cross. With too few samples it comes with no interval.
    pub n: Option<u64>,
    /// The lower end of the confidence interval of `n`.
    pub low: Option<u64>,
    /// Its upper end.
    pub high: Option<u64>,
    /// The time that the challenger saves on each product: the median of the paired differences.
    pub gain_s: Option<f64>,
    /// The confidence interval of that.
    pub gain_interval_s: Option<Interval>,
    /// How much longer its set-up takes.
    pub extra_setup_s: Option<f64>,
    /// Why it is unresolved.
    pub reason: Option<Reason>,
    /// What the intervals speak for, if there are any.
    pub reach: Option<Reach>,
}

/// What a challenger saves over a whole solve, set-up included. Below zero it is a loss.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Saving {
    /// From the median gain.
    pub seconds: f64,
    /// From the ends of the gain's confidence interval.
    pub interval: Interval,
    /// Whether the verdict covers this length, and the whole interval is a saving.
    pub is_sure: bool,
}

impl BreakEven {
    /// It follows from the figures of the verdict, so that the two cannot disagree.
    pub fn saving(&self, products: u64) -> Option<Saving> {
        let (gain, extra_setup_s) = (self.gain_interval_s?, self.extra_setup_s?);
        let total = |gain_s: f64| products as f64 * gain_s - extra_setup_s;
        let is_covered = match self.verdict {
            Verdict::Always => true,
            Verdict::After => self.high.is_some_and(|high| products >= high),
            Verdict::Until => self.low.is_some_and(|low| products <= low),
            Verdict::Never | Verdict::Unresolved => false,
        };
        let interval = Interval { low: total(gain.low), high: total(gain.high) };
        Some(Saving {
            seconds: total(self.gain_s?),
            interval,
            is_sure: is_covered && interval.low > 0.0,
        })
    }

    /// A comparison that could not be made.
    pub fn unresolved(reason: Reason) -> Self {
        Self { reason: Some(reason), ..Self::default() }
    }

    /// The same differences, from which no verdict may be drawn.
    pub fn withheld(self, reason: Reason) -> Self {
        let verdict = Verdict::Unresolved;
        Self { verdict, n: None, low: None, high: None, reason: Some(reason), ..self }
    }
}

impl fmt::Display for BreakEven {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [n, low, high] = [self.n, self.low, self.high].map(Option::unwrap_or_default);
        match self.verdict {
            Verdict::Always => write!(f, "always"),
            Verdict::After => write!(f, "after {n} ({low} to {high})"),
            Verdict::Until => write!(f, "until {n} ({low} to {high})"),
            Verdict::Never => write!(f, "never"),
            Verdict::Unresolved if self.reason == Some(Reason::IsBaseline) => write!(f, "baseline"),
            Verdict::Unresolved if n > 0 => write!(f, "unresolved (about {n})"),
            Verdict::Unresolved => write!(f, "unresolved"),
        }
    }
}
