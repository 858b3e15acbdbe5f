//! The samples so far, as a tree of named call stacks. It stops growing at a bound.

use std::ptr;

use indexmap::{IndexMap, IndexSet};
use profile_format::samples::{Activity, RECORDER};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::handler::Sample;
use crate::host::loader::{self, Object};
use crate::host::stacks::Place;

const MOST_NODES: usize = 50_000;
const NODE_BYTES: usize = 96;
/// Instructions whose function is remembered. After that many, they are looked up anew.
const MOST_ADDRESSES: usize = 50_000;

/// The C library's functions that call `main`, or a thread's first function.
const STARTERS: [&str; 3] = ["__libc_start_main", "__libc_start_call_main", "start_thread"];

/// The samples of one call stack, in three kinds that are scaled apart.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Weights {
    /// On a core, outside the main thread's timed MPI calls.
    pub(super) running: f64,
    /// In those calls.
    pub(super) in_mpi: f64,
    /// Off the core.
    pub(super) idle: f64,
}

/// An instruction's object, and its function's place among the names.
type Code = (Option<&'static Object>, Option<usize>);

#[derive(Default)]
pub(super) struct Tree {
    pub(super) names: IndexSet<(String, Activity), FxBuildHasher>,
    /// By caller and name. Callers come first.
    pub(super) nodes: IndexMap<(Option<usize>, usize), Weights, FxBuildHasher>,
    /// How many samples fell outside MPI.
    pub(super) count: u64,
    /// How often the main thread was off its core in MPI, or while other threads ran.
    pub(super) blocked_elsewhere: u64,
    /// How many samples each call site has had under each node.
    pub(super) by_site: FxHashMap<(u32, usize), u64>,
    code: FxHashMap<u64, Code>,
    /// The loader's count of unloads, for which `code` holds.
    unloads: u64,
}

impl Tree {
    pub(super) fn add(&mut self, sample: &Sample, weight: f64) {
        let Some(site) = sample.call else {
            let names = match self.is_our_work(&sample.frames) {
                // Our own code between two tests is the waiting that MPI's time holds already.
                true if sample.is_polling => return,
                true => vec![self.name(RECORDER, Activity::Compute)],
                false => self.names_of(&sample.frames),
            };
            let node = self.node_of(&names);
            self.nodes[node].running += weight;
            self.count += 1;
            return;
        };
        if site.function.kind.is_apart() {
            return;
        }
        let call = sample.frames.iter().position(|&frame| frame + 1 == site.return_address as u64);
        let mut names = match call {
            Some(call) => self.names_of(&sample.frames[call..]),
            // The walk did not get out of MPI's own code.
            None => self.outermost_first(Vec::from_iter(
                site.first_callers.iter().map(|&it| (Some(it.object), it.function())),
            )),
        };
        names.push(self.name(site.function.name, Activity::Mpi));
        let node = self.node_of(&names);
        *self.by_site.entry((site.number, node)).or_default() += 1;
        match sample.is_main && site.key.is_some() {
            true => self.nodes[node].in_mpi += 1.0,
            false => self.nodes[node].running += weight,
        }
    }

    pub(super) fn add_idle(&mut self, cause: &str, frames: &[u64]) {
        let mut names = self.names_of(frames);
        names.push(self.name(cause, Activity::Idle));
        let node = self.node_of(&names);
        self.nodes[node].idle += 1.0;
    }

    /// The names from `node` up to its outermost caller.
    pub(super) fn stack(&self, node: usize) -> impl Iterator<Item = &str> {
        let key = |node: usize| self.nodes.get_index(node).map(|(&key, _)| key);
        let keys = std::iter::successors(key(node), move |&(caller, _)| key(caller?));
        keys.map(|(_, name)| self.names[name].0.as_str())
    }

    /// Such as a function's hooks. The loader works for us when it finds our thread-local values.
    fn is_our_work(&mut self, frames: &[u64]) -> bool {
        for &frame in frames {
            let Some(object) = self.code_at(frame).0 else { return false };
            if !object.file_name().starts_with("ld-linux") {
                return object.is_ours();
            }
        }
        false
    }

    fn name(&mut self, name: &str, activity: Activity) -> usize {
        self.names.insert_full((name.to_owned(), activity)).0
    }

    fn code_at(&mut self, address: u64) -> Code {
        if self.unloads != loader::unloads() || self.code.len() > MOST_ADDRESSES {
            self.code.clear();
            self.unloads = loader::unloads();
        }
        if let Some(&code) = self.code.get(&address) {
            return code;
        }
        // Code that is in no file may be in one that is about to be seen, so that is not remembered.
        let Some(place) = Place::of(address) else { return (None, None) };
        let function = if place.object.is_ours() { None } else { place.function() };
        let code = (Some(place.object), function.map(|name| self.name(&name, Activity::Compute)));
        self.code.insert(address, code);
        code
    }

    /// The outermost first, from frames that have the innermost first.
    fn names_of(&mut self, frames: &[u64]) -> Vec<usize> {
        let codes = Vec::from_iter(frames.iter().map(|&frame| self.code_at(frame)));
        self.fold(&codes)
    }

    fn outermost_first(
        &mut self,
        frames: Vec<(Option<&'static Object>, Option<String>)>,
    ) -> Vec<usize> {
        let code = |(object, name): (_, Option<String>)| {
            (object, name.map(|it| self.name(&it, Activity::Compute)))
        };
        let codes = Vec::from_iter(frames.into_iter().map(code));
        self.fold(&codes)
    }

    /// A function without a symbol counts as its nearest caller in the same library, as PETSc's
    /// kernel for a product counts as `MatMult`. Without such a caller it goes by its library's name.
    fn fold(&mut self, codes: &[Code]) -> Vec<usize> {
        let (mut names, mut outer) = (Vec::new(), None::<&Object>);
        for &(object, function) in codes.iter().rev() {
            let is_as_before =
                object.map(ptr::from_ref) == outer.map(ptr::from_ref) && !names.is_empty();
            let name = match (object, function) {
                (Some(object), _) if object.is_ours() => continue,
                (_, Some(function)) => function,
                _ if is_as_before => continue,
                (Some(object), None)
                    if object.file_name().starts_with("linux-vdso") && !names.is_empty() =>
                {
                    continue;
                }
                (Some(object), None) => {
                    self.name(&format!("[{}]", object.file_name()), Activity::Compute)
                }
                (None, None) => self.name("[code in no file]", Activity::Compute),
            };
            // What the C library does before `main`, and to start a thread, is no caller of interest.
            if self.names[name].0 == "main" && names.len() < 4 {
                names.clear();
            }
            if STARTERS.contains(&&*self.names[name].0) && names.len() < 4 {
                names.clear();
                outer = None;
                continue;
            }
            // A recursion is one frame, and so is a function with the copy that it calls.
            if names.last() != Some(&name) {
                names.push(name);
            }
            outer = object;
        }
        if names.is_empty() {
            names.push(self.name(RECORDER, Activity::Compute));
        }
        names
    }

    /// Once the tree is full, a new stack keeps its innermost name, under the callers that are there.
    fn node_of(&mut self, names: &[usize]) -> usize {
        let mut caller = None;
        for &name in names {
            let is_known = self.nodes.contains_key(&(caller, name));
            let has_room =
                || self.nodes.len() < MOST_NODES && region_recorder::take_memory(NODE_BYTES);
            if !is_known && !has_room() {
                let leaf = names[names.len() - 1];
                let caller =
                    caller.filter(|&caller| self.nodes.contains_key(&(Some(caller), leaf)));
                return self.insert(caller, leaf);
            }
            caller = Some(self.insert(caller, name));
        }
        caller.unwrap_or(0)
    }

    fn insert(&mut self, caller: Option<usize>, name: usize) -> usize {
        let entry = self.nodes.entry((caller, name));
        let place = entry.index();
        entry.or_default();
        place
    }
}
