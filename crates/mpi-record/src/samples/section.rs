//! From the tree's weights to the times of the profile's samples, on the saver's thread.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use indexmap::{IndexMap, IndexSet};
use profile_format::profile::{Profile, RegionKind};
use profile_format::samples::{Activity, Frame, Samples};
use region_recorder::Totals;

use super::collector;
use super::tree::{Tree, Weights};
use crate::host::lock;

/// Lighter frames give their time to their innermost names, so that 10,000 ranks fit a laptop.
const MOST_FRAMES: usize = 1000;

struct State {
    tree: Option<Tree>,
    is_discarded: bool,
}

static STATE: Mutex<State> = Mutex::new(State { tree: None, is_discarded: false });

pub(super) fn with_tree<T>(work: impl FnOnce(&mut Tree) -> T) -> Option<T> {
    let mut state = lock(&STATE);
    if state.is_discarded { None } else { Some(work(state.tree.get_or_insert_default())) }
}

/// Samples of only the run's beginning would pass for the whole.
pub(super) fn discard() {
    *lock(&STATE) = State { tree: None, is_discarded: true };
}

/// By a call site's number, the callers under which most of its samples fell, the innermost first.
pub(crate) fn callers_by_site() -> HashMap<u32, Vec<String>> {
    let callers = with_tree(|tree| {
        let mut busiest = HashMap::new();
        for (&(site, node), &count) in &tree.by_site {
            let best = busiest.entry(site).or_insert((count, node));
            *best = (count, node).max(*best);
        }
        let named = |node| {
            tree.stack(node)
                .skip(1)
                .filter(|name| !name.starts_with('['))
                .map(String::from)
                .collect()
        };
        busiest.into_iter().map(|(site, (_, node))| (site, named(node))).collect()
    });
    callers.unwrap_or_default()
}

pub(super) fn fill(profile: &mut Profile, _: &Totals) {
    profile.samples = with_tree(|tree| {
        if let Some(&method) = super::METHOD.get() {
            collector::collect(tree, method);
        }
        timed(tree, profile)
    });
}

fn timed(tree: &Tree, profile: &Profile) -> Samples {
    let mut mpi_s = mpi_times(profile);
    let outside_s = (profile.running_s() - mpi_s.values().sum::<f64>()).max(0.0);
    let total = |weight: fn(&Weights) -> f64| tree.nodes.values().map(weight).sum::<f64>();
    let (running, idle) = (total(|it| it.running), total(|it| it.idle));
    let (idle_s, queue_s) = off_the_core(profile, outside_s, idle, tree.blocked_elsewhere);
    let running_s = outside_s - idle_s - queue_s;
    let mut in_mpi = vec![0.0; tree.names.len()];
    tree.nodes.iter().for_each(|(&(_, name), weights)| in_mpi[name] += weights.in_mpi);

    let part =
        |weight: f64, all: f64, time_s: f64| if weight > 0.0 { time_s * weight / all } else { 0.0 };
    let own_s = Vec::from_iter(tree.nodes.iter().map(|(&(_, name), it)| {
        let exact_s = mpi_s.get(tree.names[name].0.as_str()).copied().unwrap_or(0.0);
        part(it.running, running, running_s)
            + part(it.idle, idle, idle_s)
            + part(it.in_mpi, in_mpi[name], exact_s)
    }));
    let mut frames = pruned(tree, &own_s);

    for ((name, _), _) in tree.names.iter().zip(&in_mpi).filter(|&(_, &weight)| weight > 0.0) {
        mpi_s.remove(name.as_str());
    }
    for (function, time_s) in mpi_s {
        frames.add_unsampled_call(profile, function, time_s);
    }
    let unsampled_s = if running > 0.0 { 0.0 } else { running_s };
    for (name, activity, time_s) in [
        ("[waiting for a core]", Activity::Idle, queue_s),
        ("[too short to sample]", Activity::Compute, unsampled_s),
    ] {
        if time_s > 0.0 {
            frames.add(None, (name, activity), time_s);
        }
    }
    frames.finish(tree.count + idle as u64)
}

/// The main thread's time in each MPI function.
fn mpi_times(profile: &Profile) -> BTreeMap<&str, f64> {
    use RegionKind::{Collective, FileIo, Management, OneSided, PointToPoint};
    let mut times = BTreeMap::new();
    for path in profile.locations.first().map_or(&[][..], |main| &main.paths) {
        let region = &profile.regions[path.region as usize];
        if matches!(region.kind, Some(PointToPoint | Collective | OneSided | Management | FileIo)) {
            *times.entry(region.name.as_str()).or_default() += path.exclusive_s;
        }
    }
    times
}

/// Of `outside_s`, how long the main thread slept, and how long it waited for its core.
///
/// The kernel knows both for the whole run. The collector has found it asleep `idle` times outside MPI
/// and `elsewhere` times otherwise, which divides the first.
fn off_the_core(profile: &Profile, outside_s: f64, idle: f64, elsewhere: u64) -> (f64, f64) {
    let seen_s = idle * collector::PERIOD.as_secs_f64();
    let (Some(wait), Some(cpu_s)) = (profile.cpu_wait, profile.cpu_s) else {
        return (seen_s.min(outside_s), 0.0);
    };
    let asleep_s = (wait.elapsed_s - cpu_s - wait.waited_s).max(0.0);
    // A virtual machine that is stopped looks asleep as well, but is never found so.
    let idle_s =
        (asleep_s * idle / (idle + elsewhere as f64).max(1.0)).min(2.0 * seen_s).min(outside_s);
    // While the program's own threads take turns on a core, their samples have the time.
    let queue_share = if wait.is_busy() && super::threads::all_buffers().len() == 1 {
        wait.waited_s / (wait.waited_s + cpu_s)
    } else {
        0.0
    };
    (idle_s, queue_share * (outside_s - idle_s))
}

#[derive(Default)]
struct Frames<'a> {
    names: IndexSet<(&'a str, Activity)>,
    own_s: IndexMap<(Option<u32>, u32), f64>,
}

impl<'a> Frames<'a> {
    fn add(&mut self, caller: Option<u32>, name: (&'a str, Activity), own_s: f64) -> u32 {
        let entry = self.own_s.entry((caller, self.names.insert_full(name).0 as u32));
        let place = entry.index() as u32;
        *entry.or_default() += own_s;
        place
    }

    /// Under the callers of its costliest site.
    fn add_unsampled_call(&mut self, profile: &'a Profile, function: &'a str, time_s: f64) {
        let mut caller = None;
        if let Some(mpi) = &profile.mpi
            && let Some(site) = mpi
                .call_sites
                .iter()
                .filter(|it| it.call == function)
                .max_by(|a, b| a.time_s.total_cmp(&b.time_s))
        {
            for &name in site.callers.iter().rev() {
                caller =
                    Some(self.add(caller, (&mpi.names[name as usize], Activity::Compute), 0.0));
            }
        }
        self.add(caller, (function, Activity::Mpi), time_s);
    }

    fn finish(self, count: u64) -> Samples {
        let frame = |((caller, name), own_s): (_, f64)| Frame { caller, name, own_s: own_s as f32 };
        let names =
            self.names.into_iter().map(|(name, activity)| (name.into(), activity)).collect();
        Samples { count, names, frames: self.own_s.into_iter().map(frame).collect() }
    }
}

fn pruned<'a>(tree: &'a Tree, own_s: &[f64]) -> Frames<'a> {
    let mut inclusive_s = own_s.to_vec();
    for (place, &(caller, _)) in tree.nodes.keys().enumerate().rev() {
        if let Some(caller) = caller {
            inclusive_s[caller] += inclusive_s[place];
        }
    }
    let mut falling = inclusive_s.clone();
    falling.sort_by(|a, b| b.total_cmp(a));
    let too_light_s = falling.get(MOST_FRAMES).copied().unwrap_or(0.0);

    let mut frames = Frames::default();
    // For each node, its own frame or that of its nearest caller that has one.
    let mut nearest = Vec::with_capacity(own_s.len());
    for (place, &(caller, name)) in tree.nodes.keys().enumerate() {
        let (caller, (name, activity)) =
            (caller.and_then(|caller| nearest[caller]), &tree.names[name]);
        if inclusive_s[place] > too_light_s {
            nearest.push(Some(frames.add(caller, (name, *activity), own_s[place])));
            continue;
        }
        if own_s[place] > 0.0 {
            frames.add(caller, (name, *activity), own_s[place]);
        }
        nearest.push(caller);
    }
    frames
}
