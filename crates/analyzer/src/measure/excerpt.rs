//! Cuts a few typical iterations out of a launch's timelines.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use profile_format::Error;
use profile_format::profile::{Region, Role};
use profile_format::timeline::{EventKind, Timeline};

use super::call_paths::PRODUCT_REGION;
use crate::message_ids::{self, MessageId};
use crate::model::{Category, Excerpt, Lane, MAX_SPANS, Span};

const RANKS: usize = 4;
const PRODUCTS: usize = 3;
/// An iteration of a program often has several waits.
const VISITS: usize = 8;
/// The most visits of one region that the choice of a window looks at.
const MAX_VISITS: usize = 100_000;

/// The first few ranks over a few iterations, taken from `phase` if one is given.
pub(super) fn excerpt(
    timelines: &[Timeline],
    phase: Option<&str>,
) -> Result<Option<Excerpt>, Error> {
    let Some(first) = timelines.first() else { return Ok(None) };
    let phase = match phase.map(|wanted| first.phases.iter().position(|name| name == wanted)) {
        Some(None) => return Ok(None),
        found => found.flatten(),
    };
    let Some(window) = window(first, phase)? else { return Ok(None) };
    let mut cut = Cut { window, lanes: Vec::new(), sends: HashMap::new(), receives: Vec::new() };
    timelines.iter().take(RANKS).try_for_each(|timeline| cut.add(timeline))?;
    let paired =
        cut.receives.iter().filter_map(|(id, receive)| Some([*cut.sends.get(id)?, *receive]));
    Ok(Some(Excerpt {
        phase: phase.map(|phase| first.phases[phase].clone()),
        length_s: cut.seconds(cut.window.end),
        messages: paired.take(MAX_SPANS).collect(),
        lanes: cut.lanes,
    }))
}

/// Of all stretches of a few products, the one of median length. Without products it goes by the
/// most visited wait, so that it holds exchanges, or else by the most visited region.
fn window(timeline: &Timeline, phase: Option<usize>) -> Result<Option<Range<u64>>, Error> {
    let mut visits: BTreeMap<u32, Vec<Range<u64>>> = BTreeMap::new();
    for event in timeline.events()? {
        let event = event?;
        let in_phase = phase.is_none_or(|phase| event.phase == Some(phase as u32));
        if let (EventKind::Leave { region, entered_ns }, 0, true) =
            (event.kind, event.location, in_phase)
        {
            let visits = visits.entry(region).or_default();
            visits.extend((visits.len() < MAX_VISITS).then_some(entered_ns..event.time_ns));
        }
    }
    let is_product = |region: u32| timeline.regions[region as usize].name == PRODUCT_REGION;
    let beat = visits.into_iter().max_by_key(|&(region, ref visits)| {
        let time: u64 = visits.iter().map(|visit| visit.end - visit.start).sum();
        let is_wait = timeline.regions[region as usize].role == Some(Role::Wait);
        (is_product(region), is_wait && visits.len() >= VISITS, visits.len(), time)
    });
    let Some((region, visits)) = beat else { return Ok(None) };
    let length = if is_product(region) { PRODUCTS } else { VISITS };
    let stretches = visits.windows(length.min(visits.len()));
    let mut stretches: Vec<_> =
        stretches.map(|visits| visits[0].start..visits[visits.len() - 1].end).collect();
    stretches.sort_by_key(|stretch| stretch.end - stretch.start);
    Ok(Some(stretches.swap_remove(stretches.len() / 2)).filter(|stretch| !stretch.is_empty()))
}

struct Cut {
    window: Range<u64>,
    lanes: Vec<Lane>,
    sends: HashMap<MessageId, (usize, f64)>,
    receives: Vec<(MessageId, (usize, f64))>,
}

impl Cut {
    fn seconds(&self, time_ns: u64) -> f64 {
        1e-9 * (time_ns.clamp(self.window.start, self.window.end) - self.window.start) as f64
    }

    /// Adds a lane for the rank's first thread, and one for each stream that works in the window.
    fn add(&mut self, timeline: &Timeline) -> Result<(), Error> {
        let (rank, lane) = (timeline.origin.rank, self.lanes.len());
        let mut spans: BTreeMap<u32, Vec<Span>> = BTreeMap::from([(0, Vec::new())]);
        let mut depth = 0;
        for event in message_ids::events(timeline)? {
            let (event, message) = event?;
            let shown = (event.location == 0
                && timeline.lost_events == 0
                && self.window.contains(&event.time_ns))
            .then(|| (lane, self.seconds(event.time_ns)));
            let (region, depth, time) = match event.kind {
                EventKind::Enter { .. } if event.location == 0 => {
                    depth += 1;
                    continue;
                }
                EventKind::Leave { region, entered_ns } if event.location == 0 => {
                    depth -= 1;
                    (region, depth, entered_ns..event.time_ns)
                }
                EventKind::Work { region, duration_ns } => {
                    (region, 0, event.time_ns..event.time_ns.saturating_add(duration_ns))
                }
                EventKind::Send { .. } => {
                    self.sends.extend(message.zip(shown));
                    continue;
                }
                EventKind::Receive { .. } => {
                    self.receives.extend(message.zip(shown));
                    continue;
                }
                _ => continue,
            };
            if time.start < self.window.end && time.end > self.window.start {
                let span = self.span(&timeline.regions[region as usize], depth, &time);
                spans.entry(event.location).or_default().push(span);
            }
        }
        for (location, spans) in spans {
            let stream =
                timeline.locations.get(location as usize).filter(|track| track.device.is_some());
            let label =
                stream.map_or(format!("rank {rank}"), |stream| format!("{} stream", stream.name));
            self.lanes.push(Lane { label, spans: self.tidied(spans) });
        }
        Ok(())
    }

    fn span(&self, region: &Region, depth: usize, time_ns: &Range<u64>) -> Span {
        let (begin_s, end_s) = (self.seconds(time_ns.start), self.seconds(time_ns.end));
        Span {
            name: region.name.to_string(),
            category: Category::of(region.role),
            depth,
            begin_s,
            end_s,
            entered_s: 1e-9 * (i128::from(time_ns.start) - i128::from(self.window.start)) as f64,
            duration_s: 1e-9 * time_ns.end.saturating_sub(time_ns.start) as f64,
        }
    }

    /// Drops the callers that fill the whole window, and the shortest spans of a crowded lane.
    fn tidied(&self, mut spans: Vec<Span>) -> Vec<Span> {
        let length = |span: &Span| span.end_s - span.begin_s;
        let inner = spans.iter().filter(|span| length(span) < self.seconds(self.window.end));
        let top = inner.map(|span| span.depth).min().unwrap_or(0);
        spans.retain(|span| span.depth >= top);
        spans.iter_mut().for_each(|span| span.depth -= top);
        spans.sort_by(|a, b| length(b).total_cmp(&length(a)));
        spans.truncate(MAX_SPANS);
        spans
    }
}
