//! Opens a launch's timelines. Their events stay on disk until someone walks them.

use profile_format::timeline::Timeline;
use rayon::prelude::*;

use crate::damage::{Damage, Harm};
use crate::launch::Launch;

impl Launch {
    /// The timelines that open and are this launch's, in rank order. That they are short or missing
    /// is left unsaid where the launch is already known to be damaged.
    pub fn open_timelines(&self, damage: &mut Vec<Damage>) -> Vec<Timeline> {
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
        if !self.timelines.is_empty() && self.damage.is_empty() {
            let present = Vec::from_iter(timelines.iter().map(|timeline| timeline.origin.rank));
            damage.extend(Damage::missing_ranks(&self.folder, "timeline", &present, self.ranks));
        }
        timelines
    }
}
