//! The statistics behind every verdict of Haloscope: medians with confidence intervals from order
//! statistics, which assume no distribution, the paired comparison of a challenger with a
//! baseline, and the ranking of configurations.
//!
//! This crate serves Haloscope's other crates, and its interface may change with them.
//!
//! ```
//! use paired_stats::{Pair, PairedComparison, Verdict};
//!
//! // In ten rounds of one launch, it cost 400 µs more to set up and saved 10 µs a product.
//! let rounds = vec![Pair { gain_s: 10e-6, extra_setup_s: Some(400e-6) }; 10];
//! let break_even = PairedComparison::new(vec![rounds], 1).break_even();
//! assert_eq!((break_even.verdict, break_even.n), (Verdict::After, Some(40)));
//! ```

mod break_even;
mod comparison;
mod conversion;
mod estimate;
mod rank_sum;
mod ranking;

pub use break_even::{BreakEven, Reach, Reason, Saving, Verdict};
pub use comparison::{Pair, PairedComparison};
pub use conversion::{FormatSamples, baseline_format, conversion_break_evens};
pub use estimate::{Estimate, Interval, RISK, mean, median, ratio, samples_needed};
pub use ranking::{BackendTimes, Entry, Ranking, Slowdown, Standing};
