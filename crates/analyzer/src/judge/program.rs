//! What the profile of a program that is not the benchmark comes to.

use crate::model::{Category, MergedProfile, NoShare, Place};

#[derive(Debug)]
pub(crate) enum ProgramSummary {
    DiedUnsaved,
    NoRegion,
    Recorded {
        communication: Option<Result<Communication, NoShare>>,
        /// The region with the most exclusive time, and that time on the mean rank.
        longest: (String, f64),
        has_other_threads: bool,
    },
}

/// The mean rank's.
#[derive(Debug)]
pub(crate) struct Communication {
    pub(crate) share: f64,
    pub(crate) total_s: f64,
    /// Nothing if it is negligible.
    pub(crate) start_up_s: Option<f64>,
    /// Whether a filter or a loss may hide further communication.
    pub(crate) is_lower_bound: bool,
}

pub(super) fn summary(profile: Option<&MergedProfile>) -> ProgramSummary {
    let Some(profile) = profile else { return ProgramSummary::NoRegion };
    let Some(longest) = profile.host_regions().find(|region| !region.is_start_up()) else {
        let died = profile.flaws.died_unsaved;
        return if died { ProgramSummary::DiedUnsaved } else { ProgramSummary::NoRegion };
    };
    let communication = profile.whole_program().and_then(|whole| {
        Some(Communication {
            share: whole.communication_share()?,
            total_s: whole.total_s(),
            start_up_s: whole.get(Category::StartUp).filter(|&time| time >= 0.01 * whole.total_s()),
            is_lower_bound: profile.flaws.may_hide_communication(),
        })
    });
    ProgramSummary::Recorded {
        communication: profile.no_share.clone().map(Err).or(communication.map(Ok)),
        longest: (longest.name.clone(), longest.exclusive_s / profile.profiles as f64),
        has_other_threads: profile.call_tree.iter().any(|it| it.location == Place::OtherThreads),
    }
}
