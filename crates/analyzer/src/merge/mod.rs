//! Reduces raw numbers over ranks.

mod breakdown;
mod call_tree;
mod excerpt;
mod names;
mod table;
mod timings;
mod waiting;

use std::collections::BTreeMap;

use profile_format::profile::Profile;
use profile_format::study::Study;

pub(crate) use breakdown::breakdown;
pub(crate) use call_tree::call_tree;
pub(crate) use excerpt::excerpt;
pub(crate) use timings::{FormatTimes, format_times, study_times};
pub(crate) use waiting::waiting;

/// The span of one product in spmv-core.
const PRODUCT_REGION: &str = "spmv::product";

/// One launch's profiles.
#[derive(Clone, Copy)]
pub(crate) struct Recording<'a> {
    pub(crate) profiles: &'a [Profile],
    /// Any rank's study file, if the program was the benchmark.
    pub(crate) study: Option<&'a Study>,
}

/// Each rank's profiles, with the place of the launch that each is from.
fn by_rank<'a>(launches: &[Recording<'a>]) -> BTreeMap<u32, Vec<(usize, &'a Profile)>> {
    let mut ranks: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (place, launch) in launches.iter().enumerate() {
        for profile in launch.profiles {
            ranks.entry(profile.origin.rank).or_default().push((place, profile));
        }
    }
    ranks
}
