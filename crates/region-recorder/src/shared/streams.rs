//! Work on CUDA streams, which is reported after the fact.

use std::sync::atomic::Ordering::Relaxed;

use profile_format::timeline::Mark;
use profile_format::warning::Cause;

use crate::hot::call_tree::Node;
use crate::shared::location::LiveLocation;
use crate::shared::recorder::{LOCATION_BYTES, Recorder};
use crate::shared::request::StreamWork;
use crate::shared::sync::lock;
use crate::shared::threads::with_call_stack;
use crate::signal_safe::key::At;

/// Adds `work` to its stream, in the calling thread's phase.
pub(crate) fn record(recorder: &'static Recorder, work: &StreamWork) -> Result<(), Cause> {
    recorder.is_emulated.fetch_or(work.emulated, Relaxed);
    let Some(region) = recorder.definitions.region_named(&work.region, work.role)? else {
        return Ok(());
    };
    let launched_by = work.launched_by.and_then(|site| recorder.definitions.target(site).region);
    with_call_stack(recorder, |stack| {
        let mut nodes = lock(&recorder.stream_nodes);
        let (place, location) =
            location(recorder, work.device, &work.stream).ok_or(Cause::Memory)?;
        let path = (place, region, stack.phase(), launched_by);
        let node = match nodes.get(&path) {
            Some(node) => node,
            None => {
                let new = || Node::on_stream(region, stack.phase(), launched_by);
                *nodes
                    .entry(path)
                    .or_insert(location.grow(&recorder.budget, new).ok_or(Cause::Memory)?)
            }
        };
        let StreamWork { age_ns, duration_ns, bytes, .. } = *work;
        node.visits.add(1);
        node.times.add(duration_ns);
        node.bytes.add(bytes);
        stack.mark(Mark::Work { region, stream: place as u32, age_ns, duration_ns }, At::Now);
        Ok(())
    })?
}

fn location(
    recorder: &Recorder,
    device: u32,
    name: &str,
) -> Option<(usize, &'static LiveLocation)> {
    let mut locations = lock(&recorder.locations);
    let known = locations.iter().position(|it| it.device == Some(device) && it.name == name);
    if let Some(place) = known {
        return Some((place, locations[place]));
    }
    if !recorder.budget.take(LOCATION_BYTES) {
        return None;
    }
    let new = LiveLocation { name: name.to_owned(), device: Some(device), ..Default::default() };
    let new = &*Box::leak(Box::new(new));
    locations.push(new);
    Some((locations.len() - 1, new))
}
