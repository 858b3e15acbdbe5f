//! What befell a rank while it timed a study or a comparison of formats.

use serde::{Deserialize, Serialize};

use crate::calibration::Calibration;
use crate::replay::Replay;

/// What a rank's times are to be read against, and what may have spoiled them or cut them short.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conditions {
    /// Whether the rank had its cores during the timed rounds, where that was measured.
    pub cpu_wait: Option<CpuWait>,
    /// The backend that was open when the launch [stopped](crate::study::Study::stopped). It is not to blame.
    pub stopped_in: Option<String>,
    /// The time of one `MPI_Allreduce` of one double over all ranks, for each round of a study.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allreduces_s: Vec<f64>,
    /// What was doubtful in the matrix's files, such as that they give another halo than that of
    /// the program that saved them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub matrix_warnings: Vec<String>,
    /// The recorded exchange that a study replayed, if it had no matrix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<Replay>,
    /// What a solve pays once under any backend: the graph partition, and the conversion from CSR.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preparation_s: Option<f64>,
    /// Whether `tune` made this launch only to choose its finalists. Those were picked for their
    /// times here, so these would flatter them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_screening: bool,
    /// What forecasts rest on. Only rank 0 of a study has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calibration: Option<Calibration>,
}

/// How long a rank was ready to run while something else had its core.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CpuWait {
    /// The length of the timed rounds.
    pub elapsed_s: f64,
    /// The part of that which the worst-off thread spent in the scheduler's queue.
    pub waited_s: f64,
}

impl CpuWait {
    /// Daemons and the launcher take a few percent. A second busy process on the core takes half.
    const BUSY_SHARE: f64 = 0.1;
    /// A study of a few milliseconds can lose its tenth to a single wake-up of the launcher.
    const NEGLIGIBLE_S: f64 = 2e-3;

    /// The share of the timed rounds for which the rank lacked a core, from 0 to 1.
    pub fn share(self) -> f64 {
        if self.elapsed_s > 0.0 { (self.waited_s / self.elapsed_s).clamp(0.0, 1.0) } else { 0.0 }
    }

    /// Whether the rank had to share its cores. One such rank delays all the others, so its launch
    /// gets the warning `busy`.
    pub fn is_busy(self) -> bool {
        self.share() > Self::BUSY_SHARE && self.waited_s > Self::NEGLIGIBLE_S
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rank_is_busy_once_it_has_waited_a_tenth_of_the_time() {
        let is_busy = |elapsed_s, waited_s| CpuWait { elapsed_s, waited_s }.is_busy();
        assert!(is_busy(2.0, 0.21) && is_busy(0.02, 0.01));
        assert!(!is_busy(2.0, 0.19) && !is_busy(1e-3, 5e-4) && !is_busy(0.0, 0.0));
    }
}
