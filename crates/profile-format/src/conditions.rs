//! What befell a rank while it timed a study or a comparison of formats.

use serde::{Deserialize, Serialize};

use crate::calibration::Calibration;
use crate::replay::Replay;
use crate::study::{Status, Study};
use crate::{Document, Origin};

/// A [`Study`] or a [`Comparison`](crate::formats::Comparison), with the `conditions` key of its file.
///
/// The key is optional, so this type reads files that lack it, and the plain types read files that
/// have it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WithConditions<D> {
    /// The times.
    #[serde(flatten)]
    pub document: D,
    /// The conditions under which they were taken.
    #[serde(default)]
    pub conditions: Conditions,
}

impl<D: Document> Document for WithConditions<D> {
    const KIND: &'static str = D::KIND;
    const VERSION: u32 = D::VERSION;

    fn origin(&self) -> &Origin {
        self.document.origin()
    }
}

/// What a rank's times are to be read against, and what may have spoiled them or cut them short.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Conditions {
    /// Whether the rank had its cores during the timed rounds, where that was measured.
    pub cpu_wait: Option<CpuWait>,
    /// The backend that was open when the launch [stopped](Study::stopped). It is not to blame.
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

impl WithConditions<Study> {
    /// The first release stored a stalled launch as a failure of the backend that was open. This
    /// turns such a file into what is stored today, and leaves any other as it is.
    pub fn migrate(&mut self) {
        let Study { backends, stopped: stopped @ Some(_), .. } = &mut self.document else { return };
        for outcome in backends {
            if outcome.status == Status::Failed && outcome.reason == *stopped {
                (outcome.status, outcome.reason) = (Status::Ok, None);
                outcome.verified = outcome.error.is_some();
                self.conditions.stopped_in = Some(outcome.name.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::study::BackendOutcome;

    #[test]
    fn files_with_and_without_conditions_are_read_by_both_types() {
        let folder = tempfile::tempdir().unwrap();
        let first = include_bytes!("../tests/samples/v1.study.json");
        let mut study = WithConditions::<Study>::from_json(first).unwrap();
        assert_eq!(study.conditions, Conditions::default());
        assert_eq!(study.document, Study::from_json(first).unwrap());

        study.conditions.cpu_wait = Some(CpuWait { elapsed_s: 2.0, waited_s: 0.5 });
        let path = study.save(folder.path()).unwrap();
        assert_eq!(WithConditions::load(&path).unwrap(), study);
        assert_eq!(Study::load(&path).unwrap(), study.document);
    }

    #[test]
    fn a_rank_is_busy_once_it_has_waited_a_tenth_of_the_time() {
        let is_busy = |elapsed_s, waited_s| CpuWait { elapsed_s, waited_s }.is_busy();
        assert!(is_busy(2.0, 0.21) && is_busy(0.02, 0.01));
        assert!(!is_busy(2.0, 0.19) && !is_busy(1e-3, 5e-4) && !is_busy(0.0, 0.0));
    }

    #[test]
    fn the_first_releases_stall_is_no_failure_but_its_wrong_result_is() {
        let failed = |name: &str, reason: &str| BackendOutcome {
            name: name.to_owned(),
            status: Status::Failed,
            reason: Some(reason.to_owned()),
            verified: false,
            error: Some(0.0),
        };
        let mut study = WithConditions::<Study>::default();
        study.document.stopped = Some("MPI_PUT stalled".to_owned());
        study.document.backends =
            vec![failed("MPI_GET", "wrong result"), failed("MPI_PUT", "MPI_PUT stalled")];
        study.migrate();
        let outcomes = study.document.backends.iter().map(|it| (it.status, it.verified));
        assert!(outcomes.eq([(Status::Failed, false), (Status::Ok, true)]));
        assert_eq!(study.conditions.stopped_in.as_deref(), Some("MPI_PUT"));
    }
}
