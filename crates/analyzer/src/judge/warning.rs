//! What makes a result less than it seems.

use crate::model::{BusyLaunch, EarlyEnd, Margins, UnmatchedPatterns};

#[derive(Clone, Debug)]
pub(crate) enum Warning {
    Emulated,
    Busy {
        launch: BusyLaunch,
        is_set_aside: bool,
    },
    Oversubscribed {
        hosts: Vec<String>,
    },
    Unbound {
        ranks: Vec<u32>,
    },
    SharedCores {
        ranks: Vec<u32>,
    },
    SharedGpu {
        ranks: Vec<u32>,
    },
    InCache {
        used_bytes: f64,
        cache_bytes: f64,
    },
    /// What the benchmark said of the files when it read them.
    MatrixFiles(Vec<String>),
    DebugBuild,
    OneNode,
    UnlikeLaunches,
    /// The launches of a recorded program called other MPI functions, or sent other amounts.
    UnlikeWork,
    /// How a replay's ranks share hosts otherwise than the recorded ones.
    OtherPlacement(String),
    OtherLibrary {
        recorded: String,
    },
    ControlFailed,
    Unverified {
        backends: Vec<String>,
    },
    /// The medians and the paired rounds tell different stories. Both are relative to the baseline.
    Drift {
        backend: String,
        medians: f64,
        pairs: f64,
    },
    Printout,
    FilteredCommunication {
        regions: Vec<String>,
    },
    UnmatchedPatterns(UnmatchedPatterns),
    /// What a recorder warned of.
    Stored(profile_format::warning::Warning),
    UnexplainedLosses {
        visits: u64,
        events: u64,
        writes: u64,
    },
    EndedEarly(EarlyEnd),
    OutsideMpi(Margins),
}

/// Why the times of a run are not those of the machine that the user cares about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Distortion {
    Busy,
    Oversubscribed,
    Emulated,
}

impl Distortion {
    fn of(warning: &Warning) -> Option<Self> {
        match warning {
            Warning::Emulated => Some(Self::Emulated),
            Warning::Busy { is_set_aside: false, .. } => Some(Self::Busy),
            Warning::Oversubscribed { .. } => Some(Self::Oversubscribed),
            _ => None,
        }
    }

    /// The worst that `warnings` tell of.
    pub(super) fn among(warnings: &[Warning]) -> Option<Self> {
        warnings.iter().filter_map(Self::of).max()
    }

    /// Whether ranks waited for a CPU. A rank's short blocks then run while others are not running,
    /// so neither their rates nor their differences mean what they seem to.
    pub(super) fn is_contention(warnings: &[Warning]) -> bool {
        warnings.iter().filter_map(Self::of).any(|distortion| distortion != Self::Emulated)
    }
}
