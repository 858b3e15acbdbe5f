//! A timeline as trace viewers want it: on every location, nested enters and leaves in time's order.

use anyhow::Context;
use profile_format::timeline::{Envelope, Event, EventKind, Timeline};

use crate::display::count;
use crate::load::{Damage, Harm, Launch};
use crate::message_ids::{self, MessageId};

/// Work on streams is recorded nearly in order, and is sorted in batches of this many.
const MOST_WORK: usize = 1 << 20;

/// Its location, start, length, region and phase.
type Work = (usize, u64, u64, u32, Option<u32>);

/// An event, where stream work has become an enter and a leave.
pub(super) struct Step<'a> {
    pub(super) location: usize,
    pub(super) time_ns: u64,
    pub(super) kind: EventKind,
    /// On an enter, the phase that begins with it.
    pub(super) phase: Option<&'a str>,
    pub(super) envelope: Option<Envelope>,
    pub(super) message: Option<MessageId>,
}

impl Step<'_> {
    fn new(location: usize, time_ns: u64, kind: EventKind) -> Self {
        Self { location, time_ns, kind, phase: None, envelope: None, message: None }
    }
}

pub(super) fn walk(
    timeline: &Timeline,
    mut take: impl FnMut(Step<'_>) -> std::io::Result<()>,
) -> anyhow::Result<()> {
    let name = |phase: Option<u32>| phase.map(|phase| timeline.phases[phase as usize].as_str());
    let mut open_phases = vec![Vec::new(); timeline.locations.len()];
    let (mut work, mut free_from) = (Vec::new(), vec![0; timeline.locations.len()]);
    let context = || format!("the timeline of rank {}", timeline.origin.rank);
    for event in message_ids::events(timeline).with_context(context)? {
        let (Event { location, time_ns, kind, phase, envelope, .. }, message) =
            event.with_context(context)?;
        let (location, mut begins) = (location as usize, None);
        match kind {
            EventKind::Work { region, duration_ns } => {
                work.push((location, time_ns, duration_ns, region, phase));
                if work.len() == MOST_WORK {
                    give_work(&mut work, &mut free_from, timeline, &mut take)?;
                }
                continue;
            }
            EventKind::Enter { .. } => {
                begins = name(phase).filter(|_| open_phases[location].last() != Some(&phase));
                open_phases[location].push(phase);
            }
            EventKind::Leave { .. } => drop(open_phases[location].pop()),
            _ => {}
        }
        take(Step { location, time_ns, kind, phase: begins, envelope, message })?;
    }
    give_work(&mut work, &mut free_from, timeline, &mut take)?;
    Ok(())
}

/// Empties `work`. `free_from` has when each stream's last work ended.
fn give_work(
    work: &mut Vec<Work>,
    free_from: &mut [u64],
    timeline: &Timeline,
    take: &mut impl FnMut(Step<'_>) -> std::io::Result<()>,
) -> std::io::Result<()> {
    work.sort_unstable();
    for (location, began_ns, duration_ns, region, phase) in work.drain(..) {
        // A stream does one thing at a time: an overlap is rounding in the device's times.
        let entered_ns = began_ns.max(free_from[location]);
        let time_ns = began_ns.saturating_add(duration_ns).max(entered_ns);
        free_from[location] = time_ns;
        let enter = Step::new(location, entered_ns, EventKind::Enter { region });
        take(Step { phase: phase.map(|phase| timeline.phases[phase as usize].as_str()), ..enter })?;
        take(Step::new(location, time_ns, EventKind::Leave { region, entered_ns }))?;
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
