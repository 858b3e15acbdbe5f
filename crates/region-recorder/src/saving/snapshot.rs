//! The recording as it stands, read while the threads go on.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use profile_format::profile::{CallPath, Lifetime, Location, Profile, RegionKind};

use crate::hot::call_tree::communication_chain;
use crate::shared::location::LiveLocation;
use crate::shared::recorder::Recorder;
use crate::shared::section::Totals;
use crate::shared::sync::lock;
use crate::signal_safe::state;

/// Fills in the times and the names. `heading` has the fields that do not change.
pub(crate) fn take(recorder: &Recorder, heading: &Profile, is_urgent: bool) -> Profile {
    let Recorder { clock, began, definitions, .. } = recorder;
    let tick_s = clock.read().tick_s_since(*began);
    let since_began_s = |ticks: u64| ticks.saturating_sub(began.ticks) as f64 * tick_s;
    let totals = Totals { tick_s, is_urgent, ..Totals::default() };
    let mut reader = TreeReader { totals, chain: communication_chain() };
    let live = recorder.locations();
    let mut locations =
        Vec::from_iter(live.iter().map(|it| reader.read(it, state::now(*clock).unpaused)));

    // The clock and the names are read after the trees, so that they cover all that is in them.
    let now = state::now(*clock);
    let regions = definitions.regions(0);
    for (location, live) in locations.iter_mut().zip(live).filter(|(it, _)| it.device.is_none()) {
        let mut times = *lock(&live.thread_times);
        times.stop(now.unpaused);
        let [first_s, last_s] = [times.first.unwrap_or(0), times.last].map(since_began_s);
        location.lifetime =
            Some(Lifetime { first_s, last_s, alive_s: times.alive as f64 * tick_s });
        for path in &mut location.paths {
            // The hot path has one counter for both.
            if regions[path.region as usize].kind == Some(RegionKind::PetscEvent) {
                path.flops = std::mem::take(&mut path.bytes);
            }
        }
    }
    let meter = recorder.cpu_wait.get();
    let mut profile = Profile {
        elapsed_s: since_began_s(now.ticks),
        locations,
        regions,
        phases: definitions.phases(0),
        filter: definitions.filter_use(),
        began_ns: began.ns,
        paused_s: now.ticks.saturating_sub(now.unpaused) as f64 * tick_s,
        communication_chain_s: Some(reader.chain as f64 * tick_s),
        cpu_wait: meter.and_then(|meter| meter.read()),
        cpu_s: meter.and_then(|meter| meter.cpu_s()),
        emulated: recorder.is_emulated.load(Relaxed),
        ..heading.clone()
    };
    let own_setup_s = recorder.setup_ticks.get() as f64 * tick_s;
    profile.startup_s = profile.outermost_s(RegionKind::Startup) + own_setup_s;
    profile.shutdown_s = profile.outermost_s(RegionKind::Shutdown);

    let sections = lock(&recorder.sections).clone();
    for fill in sections {
        fill(&mut profile, &reader.totals);
    }
    profile
}

struct TreeReader {
    totals: Totals,
    chain: u64,
}

impl TreeReader {
    /// A location's tree without excluded nodes, and with the call sites of a region merged.
    fn read(&mut self, location: &LiveLocation, now: u64) -> Location {
        let tick_s = if location.device.is_some() { 1e-9 } else { self.totals.tick_s };
        let nodes = lock(&location.nodes).clone();
        let (mut paths, mut places) = (Vec::new(), HashMap::new());
        let mut place_of_node = vec![None];
        for node in nodes {
            let parent = node.parent.and_then(|parent| place_of_node[parent.number as usize]);
            let Some(region) = node.target.region else {
                place_of_node.push(parent);
                continue;
            };
            let (phase, launched_by) = (node.phase.map(u32::from), node.launched_by);
            let place = *places.entry((parent, region, phase, launched_by)).or_insert_with(|| {
                paths.push(CallPath {
                    parent,
                    region,
                    phase,
                    launched_by,
                    min_s: f64::MAX,
                    ..Default::default()
                });
                paths.len() - 1
            });
            place_of_node.push(Some(place as u32));

            let (path, times) = (&mut paths[place], node.times_at(now));
            let (visits, bytes, inclusive_s) =
                (node.visits.get(), node.bytes.get(), times.total as f64 * tick_s);
            let open_s = times.open.map(|ticks| ticks as f64 * tick_s);
            path.open_s = path.open_s.or(open_s);
            path.visits += visits;
            path.bytes = path.bytes.saturating_add(bytes);
            path.inclusive_s += inclusive_s;
            path.min_s = path.min_s.min(times.min as f64 * tick_s);
            path.max_s = path.max_s.max(times.max as f64 * tick_s);
            self.chain = self.chain.max(times.chain);
            if let Some(site) = node.site() {
                let total = self.totals.sites.entry(site).or_default();
                total.open_s = total.open_s.or(open_s);
                total.visits += visits;
                total.bytes = total.bytes.saturating_add(bytes);
                total.inclusive_s += inclusive_s;
            }
        }
        subtract_children(&mut paths);
        Location { name: location.name.clone(), device: location.device, paths, lifetime: None }
    }
}

fn subtract_children(paths: &mut [CallPath]) {
    let mut children_s = vec![0.0; paths.len()];
    for (place, path) in paths.iter_mut().enumerate().rev() {
        // A running thread gets further while its nodes are read.
        path.inclusive_s = path.inclusive_s.max(children_s[place]);
        path.exclusive_s = path.inclusive_s - children_s[place];
        if let Some(parent) = path.parent {
            children_s[parent as usize] += path.inclusive_s;
        }
    }
}
