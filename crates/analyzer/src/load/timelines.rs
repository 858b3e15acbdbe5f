//! Opens a launch's timelines. Their events stay on disk until someone walks them.

use profile_format::timeline::Timeline;
use rayon::prelude::*;

use super::{Damage, Harm, Launch};

impl Launch {
    /// The timelines that open and are this launch's, in rank order.
    pub(crate) fn open_timelines(&self, damage: &mut Vec<Damage>) -> Vec<Timeline> {
        let opened: Vec<_> = self.timelines.par_iter().map(|path| Timeline::open(path)).collect();
        let mut timelines = Vec::new();
        for (path, timeline) in self.timelines.iter().zip(opened) {
            match timeline {
                Ok(timeline) if timeline.origin.launch != self.name => {}
                Ok(timeline) => {
                    if !timeline.complete && self.damage.is_empty() {
                        damage.push(Damage::new(path, Harm::Stopped, "the timeline ends early"));
                    }
                    timelines.push(timeline);
                }
                Err(error) => damage.push(Damage::new(path, Harm::Unreadable, error)),
            }
        }
        timelines.sort_by_key(|timeline| timeline.origin.rank);
        timelines.dedup_by_key(|timeline| timeline.origin.rank);
        timelines
    }
}
