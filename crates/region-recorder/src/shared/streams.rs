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
    let recorded = with_call_stack(recorder, |stack| {
        let mut nodes = lock(&recorder.stream_nodes);
        let (place, location) = location(recorder, work.device, &work.stream)?;
        let (path, new) =
            ((place, region, stack.phase()), || Node::on_stream(region, stack.phase()));
        let node = match nodes.get(&path) {
            Some(node) => node,
            None => *nodes.entry(path).or_insert(location.grow(&recorder.budget, new)?),
        };
        let StreamWork { age_ns, duration_ns, bytes, .. } = *work;
        node.visits.add(1);
        node.times.add(duration_ns);
        node.bytes.add(bytes);
        stack.mark(
            Mark::Work { region: region.into(), stream: place as u32, age_ns, duration_ns },
            At::Now,
        );
        Some(())
    });
    recorded?.ok_or(Cause::Memory)
}

fn location(
    recorder: &Recorder,
    device: u32,
    name: &str,
) -> Option<(usize, &'static LiveLocation)> {
    let mut locations = lock(&recorder.locations);
    let known = locations.iter().position(|it| it.device == Some(device) && it.name == name);
    let place = known.or_else(|| {
        recorder.budget.take(LOCATION_BYTES).then(|| {
            let (name, device) = (name.to_owned(), Some(device));
            locations.push(Box::leak(Box::new(LiveLocation {
                name,
                device,
                ..Default::default()
            })));
            locations.len() - 1
        })
    })?;
    Some((place, locations[place]))
}
