//! The recording as it stands, read while the threads go on.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use profile_format::details::{Details, Lifetime, RegionKind};
use profile_format::profile::{CallPath, Location, Profile};

use crate::hot::call_tree::communication_chain;
use crate::shared::location::LiveLocation;
use crate::shared::recorder::Recorder;
use crate::shared::section::Totals;
use crate::shared::sync::lock;
use crate::signal_safe::state;

/// Fills in the times and the names. `heading` has the fields that do not change.
pub(crate) fn take(recorder: &Recorder, heading: &Profile) -> (Profile, Details) {
    let Recorder { clock, began, definitions, .. } = recorder;
    let tick_s = clock.read().tick_s_since(*began);
    let since_began_s = |ticks: u64| ticks.saturating_sub(began.ticks) as f64 * tick_s;
    let mut reader =
        TreeReader { totals: Totals { tick_s, ..Totals::default() }, chain: communication_chain() };
    let live = recorder.locations();
    let locations =
        Vec::from_iter(live.iter().map(|it| reader.read(it, state::now(*clock).unpaused)));
    // The clock and the names are read after the trees, so that they cover all that is in them.
    let now = state::now(*clock);
    let (regions, region_kinds) =
        definitions.regions(0).into_iter().map(|it| (it.region, it.kind)).unzip();

    let mut details = Details::default();
    details.region_kinds = region_kinds;
    details.began_ns = began.ns;
    [details.startup_s, details.shutdown_s] =
        startup_and_shutdown_s(&locations, &details.region_kinds);
    details.startup_s += recorder.setup_ticks.get() as f64 * tick_s;
    details.paused_s = now.ticks.saturating_sub(now.unpaused) as f64 * tick_s;
    details.communication_chain_s = reader.chain as f64 * tick_s;
    details.cpu_wait = recorder.cpu_wait.get().and_then(|meter| meter.read());
    details.emulated = recorder.is_emulated.load(Relaxed);
    details.lifetimes.extend(live.iter().map(|location| {
        let mut times = *lock(&location.thread_times);
        times.stop(now.unpaused);
        let [first_s, last_s] = [times.first.unwrap_or(0), times.last].map(since_began_s);
        Lifetime { first_s, last_s, alive_s: times.alive as f64 * tick_s }
    }));
    let sections = lock(&recorder.sections).clone();
    sections.iter().for_each(|fill| fill(&mut details, &reader.totals));

    let profile = Profile {
        elapsed_s: since_began_s(now.ticks),
        locations,
        regions,
        phases: definitions.phases(0),
        filter: definitions.filter_use(),
        ..heading.clone()
    };
    (profile, details)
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
            let (region, phase) = (region.into(), node.phase.map(u32::from));
            let place = *places.entry((parent, region, phase)).or_insert_with(|| {
                paths.push(CallPath {
                    parent,
                    region,
                    phase,
                    min_s: f64::MAX,
                    ..Default::default()
                });
                paths.len() - 1
            });
            place_of_node.push(Some(place as u32));

            let (path, times) = (&mut paths[place], node.times_at(now));
            let (visits, bytes, inclusive_s) =
                (node.visits.get(), node.bytes.get(), times.total as f64 * tick_s);
            path.visits += visits;
            path.bytes = path.bytes.saturating_add(bytes);
            path.inclusive_s += inclusive_s;
            path.min_s = path.min_s.min(times.min as f64 * tick_s);
            path.max_s = path.max_s.max(times.max as f64 * tick_s);
            self.chain = self.chain.max(times.chain);
            if let Some(site) = node.site() {
                let total = self.totals.sites.entry(site).or_default();
                total.visits += visits;
                total.bytes = total.bytes.saturating_add(bytes);
                total.inclusive_s += inclusive_s;
            }
        }
        subtract_children(&mut paths);
        Location { name: location.name.clone(), device: location.device, paths }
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

/// The time in the outermost regions of each kind, on the thread that has most of it.
fn startup_and_shutdown_s(locations: &[Location], kinds: &[Option<RegionKind>]) -> [f64; 2] {
    const APART: [RegionKind; 2] = [RegionKind::Startup, RegionKind::Shutdown];
    let mut longest_s = [0.0_f64; 2];
    for location in locations.iter().filter(|location| location.device.is_none()) {
        let (mut total_s, mut is_apart) = ([0.0; 2], Vec::<bool>::new());
        for path in &location.paths {
            let is_inside = path.parent.is_some_and(|parent| is_apart[parent as usize]);
            let kind = APART.iter().position(|&kind| kinds[path.region as usize] == Some(kind));
            kind.filter(|_| !is_inside).inspect(|&kind| total_s[kind] += path.inclusive_s);
            is_apart.push(is_inside || kind.is_some());
        }
        longest_s = [0, 1].map(|kind| longest_s[kind].max(total_s[kind]));
    }
    longest_s
}
