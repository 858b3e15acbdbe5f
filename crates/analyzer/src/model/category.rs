//! What a rank's time is spent on. Communication and own work are defined here, and nowhere else.

use paired_stats::ratio;
use profile_format::profile::Role;
use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Category {
    Compute,
    Pack,
    Start,
    Wait,
    /// Communication that the program does not tell apart any further.
    OtherCommunication,
    Copy,
    DeviceWait,
    /// Regions that neither have a role nor inherit one.
    NoRole,
    OutsideRegions,
    /// `MPI_Init`, `MPI_Finalize` and the like. They are no part of any share's whole.
    StartUp,
}

impl Category {
    /// The categories that add up to a share's whole.
    pub(crate) const WHOLE: [Self; 9] = [
        Self::Compute,
        Self::Pack,
        Self::Start,
        Self::Wait,
        Self::OtherCommunication,
        Self::Copy,
        Self::DeviceWait,
        Self::NoRole,
        Self::OutsideRegions,
    ];

    pub(crate) fn of(role: Option<Role>) -> Self {
        match role {
            Some(Role::Compute) => Self::Compute,
            Some(Role::Pack) => Self::Pack,
            Some(Role::Start) => Self::Start,
            Some(Role::Wait) => Self::Wait,
            Some(Role::Communication) => Self::OtherCommunication,
            Some(Role::Copy) => Self::Copy,
            Some(Role::DeviceWait) => Self::DeviceWait,
            _ => Self::NoRole,
        }
    }

    pub(crate) fn is_communication(self) -> bool {
        matches!(
            self,
            Self::Pack | Self::Start | Self::Wait | Self::OtherCommunication | Self::Copy
        )
    }

    pub(crate) fn is_own_work(self) -> bool {
        matches!(self, Self::Compute | Self::NoRole | Self::OutsideRegions)
    }
}

/// Seconds in each [`Category`] that anything was recorded for.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Parts {
    seconds: [Option<f64>; Category::StartUp as usize + 1],
    /// Whether the recording cannot say how much of the whole is communication.
    pub(crate) share_is_unknown: bool,
}

impl Parts {
    pub(crate) fn get(&self, category: Category) -> Option<f64> {
        self.seconds[category as usize]
    }

    pub(crate) fn add(&mut self, category: Category, seconds: f64) {
        *self.seconds[category as usize].get_or_insert(0.0) += seconds;
    }

    /// Every category that has a time, start-up included.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Category, f64)> {
        let all = Category::WHOLE.into_iter().chain([Category::StartUp]);
        all.filter_map(|category| Some((category, self.get(category)?)))
    }

    fn sum(&self, counts: fn(Category) -> bool) -> Option<f64> {
        let counted = self.iter().filter(|&(category, _)| counts(category));
        counted.map(|(_, seconds)| seconds).reduce(|a, b| a + b)
    }

    /// The whole of every share.
    pub(crate) fn total_s(&self) -> f64 {
        self.sum(|category| category != Category::StartUp).unwrap_or(0.0)
    }

    pub(crate) fn communication_s(&self) -> Option<f64> {
        self.sum(Category::is_communication)
    }

    pub(crate) fn own_work_s(&self) -> f64 {
        self.sum(Category::is_own_work).unwrap_or(0.0)
    }

    /// The time of which the program does not say what it is.
    pub(crate) fn unmarked_s(&self) -> Option<f64> {
        self.sum(|category| matches!(category, Category::NoRole | Category::OutsideRegions))
    }

    pub(crate) fn share_of(&self, seconds: Option<f64>) -> Option<f64> {
        ratio(seconds.filter(|_| !self.share_is_unknown)?, self.total_s())
    }

    pub(crate) fn communication_share(&self) -> Option<f64> {
        self.share_of(self.communication_s())
    }
}

impl Serialize for Parts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([
            ("compute_s", self.get(Category::Compute)),
            ("pack_s", self.get(Category::Pack)),
            ("start_s", self.get(Category::Start)),
            ("wait_s", self.get(Category::Wait)),
            ("communication_s", self.get(Category::OtherCommunication)),
            ("copies_s", self.get(Category::Copy)),
            ("device_wait_s", self.get(Category::DeviceWait)),
            // With the time outside regions, so that the keys so far add up to the total.
            ("other_s", self.unmarked_s()),
            ("total_s", Some(self.total_s())),
            ("communication_share", self.communication_share()),
            ("all_communication_s", self.communication_s()),
            ("outside_regions_s", self.get(Category::OutsideRegions)),
            ("startup_s", self.get(Category::StartUp)),
        ])
    }
}
