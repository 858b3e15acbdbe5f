//! One rank's raw numbers from the backend study. Nothing here is reduced over ranks or rounds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Name;

use crate::conditions::Conditions;
use crate::{Document, Origin};

/// The backend that the others are judged against.
pub const BASELINE: &str = "P2P";

/// The file `rank-<rank>.study.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Study {
    /// Who wrote it.
    pub origin: Origin,
    /// Whether the study ran to its end. The file is saved as rounds finish.
    pub complete: bool,
    /// Why it stopped early, where this rank knew.
    pub stopped: Option<String>,
    /// What was studied. Launches of one configuration and rank count are one run.
    pub configuration: Configuration,
    /// How much was timed.
    pub schedule: Schedule,
    /// The software around the launch.
    pub environment: Environment,
    /// Where this rank ran.
    pub placement: Placement,
    /// This rank's part of the work.
    pub share: Share,
    /// Every backend that was asked for, the same on all ranks.
    pub backends: Vec<BackendOutcome>,
    /// Each backend's first trial, in the order they ran. Only the first met a wholly cold MPI.
    pub cold: Vec<Trial>,
    /// The finished rounds.
    pub rounds: Vec<Round>,
    /// What the times were taken under.
    #[serde(default)]
    pub conditions: Conditions,
}

impl Document for Study {
    const KIND: &'static str = "study";
    const VERSION: u32 = 1;

    fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The first release stored a stalled launch as a failure of the backend that was open.
    fn migrate(&mut self) {
        // Later releases store conditions, and in their files such a failure is a real one.
        if self.conditions != Conditions::default() {
            return;
        }
        for outcome in &mut self.backends {
            if outcome.status == Status::Failed
                && self.stopped.is_some()
                && outcome.reason == self.stopped
            {
                (outcome.status, outcome.reason) = (Status::Ok, None);
                outcome.verified = outcome.error.is_some();
                self.conditions.stopped_in = Some(outcome.name.clone());
            }
        }
    }
}

/// What was studied; the same on all ranks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Configuration {
    /// The whole matrix.
    pub matrix: MatrixSummary,
    /// `block` or `graph`.
    pub partition: String,
    /// `cpu` or `cuda`.
    pub device: String,
    /// The format that was asked for; see [`Share::layout`] for what `AUTO` made of it.
    pub format: String,
    /// Whether the exchange ran beside the owned block.
    pub overlap: bool,
    /// `host`, `pipelined` or `direct` on a GPU.
    pub staging: Option<String>,
    /// `create`, `allocate` or `dynamic`: the window of the one-sided backends.
    pub window: String,
    /// The most threads that any rank had.
    pub threads: u32,
}

/// A whole matrix.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MatrixSummary {
    /// A file's name, or a generator as `KIND:N`.
    pub name: String,
    /// Rows.
    pub rows: u64,
    /// Columns.
    pub cols: u64,
    /// Stored entries, without padding.
    pub entries: u64,
    /// A hash of the entries, the same under any partition.
    pub checksum: String,
}

/// How much was timed; the same on all ranks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    /// Rounds planned.
    pub rounds: u32,
    /// Products in a warm-up.
    pub warmup_products: u32,
    /// Products in a timed, recorded or compute-only block.
    pub block_products: u32,
    /// Exchanges in an exchange-only block.
    pub block_exchanges: u32,
    /// Seeds the order within each round.
    pub seed: u64,
}

/// The software around a launch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Environment {
    /// The program and its arguments.
    pub command_line: Vec<String>,
    /// The first line of the MPI library's version text.
    pub mpi_library: String,
    /// Haloscope's version.
    pub version: String,
    /// `release` or `debug`.
    pub build_profile: String,
    /// Tuning variables, by an allow-list of prefixes.
    pub variables: BTreeMap<String, String>,
}

/// Where a rank ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    /// The logical CPUs that the rank was allowed.
    pub cpus: Vec<u32>,
    /// Who chose them: `launcher`, `auto` or `map`.
    pub bound_by: String,
    /// Logical CPUs on the host.
    pub host_cpus: u32,
    /// Threads that ran kernels.
    pub threads: u32,
    /// The last-level cache of the device that ran the product, where known.
    pub cache_bytes: Option<u64>,
    /// Bytes a second that this rank streamed from that device's memory, all ranks at once.
    pub memory_bandwidth: Option<f64>,
    /// The GPU, if one ran the product.
    pub gpu: Option<Gpu>,
}

/// A CUDA device.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gpu {
    /// Its place among the devices visible to the rank.
    pub ordinal: u32,
    /// The model.
    pub name: String,
    /// Tells it from the other devices of its host.
    ///
    /// MIG instances share their card's, so theirs is followed by a blank and `MIG-<uuid>`.
    pub pci_bus_id: String,
    /// Whether this was the test double, whose times say nothing of a GPU.
    pub emulated: bool,
}

/// A rank's part of the work.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    /// Rows owned.
    pub rows: u64,
    /// Entries in those rows.
    pub entries: u64,
    /// The fewest bytes that a product moves through memory: the stored matrix, x and y once.
    pub product_bytes: u64,
    /// How the rows are stored, and for `AUTO` why, in a sentence.
    pub layout: String,
    /// What this rank sends in one exchange.
    pub sends: Vec<Message>,
}

/// One message of a halo exchange.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    /// The receiving rank.
    pub peer: u32,
    /// Its size.
    pub bytes: u64,
}

/// Whether a backend or a format could be used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It ran.
    #[default]
    Ok,
    /// The MPI library, the device or the matrix rules it out.
    Unsupported,
    /// It gave a wrong result, or one of its own calls failed.
    Failed,
}

/// How a backend fared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BackendOutcome {
    /// As in `--backends`.
    pub name: String,
    /// Whether it could be used.
    pub status: Status,
    /// Why not, with a remedy where one is known.
    pub reason: Option<String>,
    /// Whether its products were checked against the reference, and all agreed.
    pub verified: bool,
    /// The largest difference from the reference, relative to the row's sum of absolute terms.
    pub error: Option<f64>,
}

/// Every usable backend once, and the controls, in a shuffled order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Round {
    /// A block of products with no exchange.
    pub compute_s: f64,
    /// The trials, in the order they ran.
    pub trials: Vec<Trial>,
}

/// One opening of a backend, as this rank's clock saw it. Times are totals for their block.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// The backend.
    pub backend: Name,
    /// Whether this is the baseline's second trial of the round.
    pub control: bool,
    /// Opening.
    pub open_s: f64,
    /// The warm-up products.
    pub warmup_s: f64,
    /// A block of products with recording off.
    pub products_s: f64,
    /// A block of exchanges with no compute: pack, copies, start and wait.
    pub exchanges_s: f64,
    /// A block of products with recording on, under the phase that has the backend's name.
    pub recorded_s: Option<f64>,
    /// Closing.
    pub close_s: f64,
}

impl Trial {
    /// Opening, what the warm-up took beyond as many steady products, and closing.
    pub fn setup_s(&self, schedule: &Schedule) -> f64 {
        let product_s = self.products_s / f64::from(schedule.block_products.max(1));
        let steady_warmup_s = f64::from(schedule.warmup_products) * product_s;
        self.open_s + (self.warmup_s - steady_warmup_s).max(0.0) + self.close_s
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_releases_stall_is_no_failure_but_its_wrong_result_is() {
        let failed = |name: &str, reason: &str| BackendOutcome {
            name: name.to_owned(),
            status: Status::Failed,
            reason: Some(reason.to_owned()),
            verified: false,
            error: Some(0.0),
        };
        let mut study = Study { stopped: Some("MPI_PUT stalled".to_owned()), ..Study::default() };
        study.backends =
            vec![failed("MPI_GET", "wrong result"), failed("MPI_PUT", "MPI_PUT stalled")];
        let mut later = study.clone();
        later.conditions.allreduces_s.push(1e-6);
        later.migrate();
        assert_eq!(later.backends, study.backends);

        study.migrate();
        let outcomes = study.backends.iter().map(|it| (it.status, it.verified));
        assert!(outcomes.eq([(Status::Failed, false), (Status::Ok, true)]));
        assert_eq!(study.conditions.stopped_in.as_deref(), Some("MPI_PUT"));
    }
}
