//! A timeline as trace viewers want it: on every location, nested enters and leaves in time's order.

use anyhow::Context;
use profile_format::timeline::{Event, EventKind, Timeline};

use crate::load::{Damage, Harm, Launch};
use crate::words::count;

/// An event, where stream work has become an enter and a leave.
pub(super) struct Step<'a> {
    pub(super) location: usize,
    pub(super) time_ns: u64,
    pub(super) kind: EventKind,
    /// On an enter, the phase that begins with it.
    pub(super) phase: Option<&'a str>,
}

pub(super) fn walk(
    timeline: &Timeline,
    mut take: impl FnMut(Step<'_>) -> std::io::Result<()>,
) -> anyhow::Result<()> {
    let name = |phase: Option<u32>| phase.map(|phase| timeline.phases[phase as usize].as_str());
    let mut open_phases = vec![Vec::new(); timeline.locations.len()];
    let mut work = Vec::new();
    for event in timeline.events()? {
        let Event { location, time_ns, kind, phase, .. } =
            event.with_context(|| format!("the timeline of rank {}", timeline.origin.rank))?;
        let (location, mut begins) = (location as usize, None);
        match kind {
            EventKind::Work { region, duration_ns } => {
                work.push((location, time_ns, duration_ns, region, phase));
                continue;
            }
            EventKind::Enter { .. } => {
                begins = name(phase).filter(|_| open_phases[location].last() != Some(&phase));
                open_phases[location].push(phase);
            }
            EventKind::Leave { .. } => drop(open_phases[location].pop()),
            _ => {}
        }
        take(Step { location, time_ns, kind, phase: begins })?;
    }
    work.sort_unstable();
    let mut free_from = vec![0; timeline.locations.len()];
    for (location, began_ns, duration_ns, region, phase) in work {
        // A stream does one thing at a time: an overlap is rounding in the device's times.
        let entered_ns = began_ns.max(free_from[location]);
        let time_ns = began_ns.saturating_add(duration_ns).max(entered_ns);
        free_from[location] = time_ns;
        take(Step {
            location,
            time_ns: entered_ns,
            kind: EventKind::Enter { region },
            phase: name(phase),
        })?;
        take(Step {
            location,
            time_ns,
            kind: EventKind::Leave { region, entered_ns },
            phase: None,
        })?;
    }
    Ok(())
}

/// Tells of what would mislead someone who looks at the export.
pub(super) fn warn_of_flaws(launch: &Launch, timelines: &[Timeline]) {
    let warn = |cause: String| super::warn(&Damage::new(&launch.folder, Harm::Stopped, cause));
    let lost =
        timelines.iter().fold(0u64, |lost, timeline| lost.saturating_add(timeline.lost_events));
    if lost > 0 {
        warn(format!(
            "a full buffer or disk cost {}; messages may not pair up",
            count(lost, "event")
        ));
    }
    let on_several_hosts =
        timelines.windows(2).any(|pair| pair[0].origin.host != pair[1].origin.host);
    if on_several_hosts && timelines.iter().any(|timeline| timeline.offsets.is_empty()) {
        warn(
            "the program did not call `align_clock`, so times rest on the hosts' own clocks".into(),
        );
    }
}
