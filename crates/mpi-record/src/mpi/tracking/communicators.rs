//! The program's communicators, in the ranks of `MPI_COMM_WORLD`.
//!
//! All members must know a communicator by one key, and agree on it without a message. They can,
//! because they make the communicators of one parent in the same order.

use std::ffi::c_int;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use profile_format::timeline;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::mpi::library::abi::Handle;
use crate::mpi::library::topology::Neighbors;
use crate::mpi::library::{Group, Mpi};
use crate::mpi::losses::Loss;

/// All that a message needs of its communicator, which the program may free while it is under way.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Context {
    /// The world ranks of those that it can address. Empty if there was no room for them.
    peers: &'static [u32],
    /// Tells it from the rank's other communicators.
    serial: u32,
    /// Its number on the timeline.
    pub(crate) number: Option<u32>,
}

impl Context {
    /// For messages that the timeline shows as their collective alone.
    pub(crate) fn off_the_timeline(self) -> Self {
        Self { number: None, ..self }
    }

    /// Nothing for `MPI_PROC_NULL`, or for any other of MPI's constants, which are all negative.
    #[inline(always)]
    pub(crate) fn world_rank(&self, rank: c_int) -> Option<u32> {
        Some(self.peers.get(usize::try_from(rank).ok()?).copied().unwrap_or(u32::MAX))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Communicator {
    pub(crate) context: Context,
    pub(crate) rank: u32,
    pub(crate) size: u32,
    /// The size of the other group of an intercommunicator.
    pub(crate) remote_size: Option<u32>,
    pub(crate) neighbors: Option<Arc<Neighbors>>,
    members: &'static [u32],
    key: u64,
    children: u64,
}

pub(crate) struct Communicators {
    mpi: &'static Mpi,
    world: Group,
    has_timeline: bool,
    made: u32,
    known: FxHashMap<Handle, Communicator>,
    /// Most calls name the same communicator as the one before.
    latest: Option<(Handle, Context)>,
    /// Each list of members is kept once, and for good.
    member_lists: FxHashSet<&'static [u32]>,
    /// How many communicators without a parent each pair of groups has had.
    formed: FxHashMap<u64, u64>,
    /// How many collectives each of the timeline's communicators has had.
    collectives: Vec<u32>,
}

impl Communicators {
    pub(crate) fn new(mpi: &'static Mpi, world: Group, has_timeline: bool) -> Self {
        Self {
            mpi,
            world,
            has_timeline,
            made: 0,
            known: FxHashMap::default(),
            latest: None,
            member_lists: FxHashSet::default(),
            formed: FxHashMap::default(),
            collectives: Vec::new(),
        }
    }

    #[inline(always)]
    pub(crate) fn context(&mut self, comm: Handle) -> Context {
        match self.latest {
            Some((latest, context)) if latest == comm => context,
            _ => {
                let context = self.get(comm).context;
                self.latest.insert((comm, context)).1
            }
        }
    }

    /// One that no wrapped call has made, such as `MPI_COMM_SELF`, is described on its first use.
    #[inline]
    pub(crate) fn get(&mut self, comm: Handle) -> &mut Communicator {
        if !self.known.contains_key(&comm) {
            self.add_formed(comm, &self.mpi.communicator_name(comm));
        }
        self.known.entry(comm).or_default()
    }

    /// After `MPI_Comm_idup`, the duplicate may not be asked about yet.
    pub(crate) fn add_duplicate(&mut self, parent: Handle, new: Handle, name: &str) {
        let lineage = self.next_child(parent);
        let duplicate = Communicator { children: 0, ..self.get(parent).clone() };
        self.insert(new, duplicate, lineage, name);
    }

    /// All of the parent's members call this, also those that are not in the new one.
    pub(crate) fn add_derived(&mut self, parent: Handle, new: Handle, name: &str) {
        let lineage = self.next_child(parent);
        if let Some(communicator) = self.describe(new) {
            self.insert(new, communicator, lineage, name);
        }
    }

    /// For one that only its own members take part in making.
    #[cold]
    pub(crate) fn add_formed(&mut self, new: Handle, name: &str) {
        if let Some(communicator) = self.describe(new) {
            let count = self.formed.entry(communicator.groups_hash()).or_default();
            *count += 1;
            let lineage = *count;
            self.insert(new, communicator, lineage, name);
        }
    }

    /// After MPI has ended and a new session has begun, the old handles mean nothing.
    pub(crate) fn start_anew(&mut self, world: Group) {
        std::mem::forget(std::mem::replace(&mut self.world, world));
        self.known.clear();
        self.latest = None;
    }

    /// Nothing once the program has freed it.
    pub(crate) fn handle_of(&self, context: Context) -> Option<Handle> {
        let is_it = |it: &Context| it.serial == context.serial;
        self.known.iter().find(|(_, known)| is_it(&known.context)).map(|(&handle, _)| handle)
    }

    pub(crate) fn remove(&mut self, comm: Handle) {
        self.known.remove(&comm);
        self.latest = None;
    }

    /// The place of a collective among those of the timeline's communicator `number`.
    pub(crate) fn next_collective(&mut self, number: u32) -> u32 {
        let Some(count) = self.collectives.get_mut(number as usize) else { return 0 };
        std::mem::replace(count, count.wrapping_add(1))
    }

    fn next_child(&mut self, parent: Handle) -> u64 {
        let parent = self.get(parent);
        parent.children += 1;
        hash((parent.key, parent.children))
    }

    fn describe(&mut self, comm: Handle) -> Option<Communicator> {
        if comm == self.mpi.comm_null {
            return None;
        }
        let (local, remote) = self.mpi.groups(comm)?;
        let members = self.member_list(&local);
        let peers = remote.as_ref().map_or(members, |remote| self.member_list(remote));
        Some(Communicator {
            context: Context { peers, ..Context::default() },
            rank: local.rank(),
            size: local.size(),
            remote_size: remote.as_ref().map(Group::size),
            members,
            ..Communicator::default()
        })
    }

    fn member_list(&mut self, group: &Group) -> &'static [u32] {
        let ranks = group.ranks_in(&self.world);
        if let Some(known) = self.member_lists.get(&*ranks) {
            return known;
        }
        if !Loss::Peer.has_room_for(size_of_val(&*ranks) + size_of::<Communicator>()) {
            return &[];
        }
        let ranks = &*ranks.leak();
        self.member_lists.insert(ranks);
        ranks
    }

    fn insert(&mut self, comm: Handle, mut new: Communicator, lineage: u64, name: &str) {
        new.key = hash((lineage, new.groups_hash()));
        new.context.number = if self.has_timeline { self.define(&new, name) } else { None };
        self.made = self.made.wrapping_add(1);
        new.context.serial = self.made;
        self.known.insert(comm, new);
        self.latest = None;
    }

    fn define(&mut self, new: &Communicator, name: &str) -> Option<u32> {
        let (ranks, groups) = (self.world.size(), [new.members, new.context.peers]);
        let is_in_world = |group: &&[u32]| group.iter().max().is_some_and(|&rank| rank < ranks);
        if !groups.iter().all(is_in_world) || !Loss::Peer.has_room_for(2 * size_of::<u32>()) {
            return None;
        }
        let number = region_recorder::define_communicator(timeline::Communicator {
            key: new.key,
            name: name.to_owned(),
            members: new.members.to_vec(),
            remote_members: new.remote_size.map_or(Vec::new(), |_| new.context.peers.to_vec()),
        })?;
        self.collectives.resize(number as usize + 1, 0);
        Some(number)
    }
}

impl Communicator {
    /// The same on both sides of an intercommunicator.
    fn groups_hash(&self) -> u64 {
        hash(self.members).wrapping_add(hash(self.context.peers))
    }
}

/// The same on all ranks, since they run one build of this library.
fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
