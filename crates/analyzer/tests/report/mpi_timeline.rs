//! Made-up timelines of a program under `mpi-record`.

use std::ops::Range;
use std::path::Path;

use profile_format::profile::RegionKind;
use profile_format::profile::{Region, Role};
use profile_format::timeline::*;
use profile_format::{Document, Origin};

use crate::made_up::Tree;

pub(crate) const WORLD: u32 = 0;
/// The ranks of the same parity, in falling order.
pub(crate) const EVEN_OR_ODD: u32 = 1;
/// The intercommunicator between those two.
pub(crate) const ACROSS: u32 = 2;

pub(crate) fn send(peer: u32, communicator: u32, tag: i32, order: u32) -> Mark {
    Mark::TaggedSend { peer, bytes: 8, envelope: Envelope { communicator, tag, order } }
}

pub(crate) fn receive(peer: u32, communicator: u32, tag: i32, order: u32) -> Mark {
    Mark::TaggedReceive { peer, bytes: 8, envelope: Envelope { communicator, tag, order } }
}

pub(crate) fn collective(
    operation: Operation,
    communicator: u32,
    order: u32,
    root: Option<u32>,
    is_blocking: bool,
) -> Mark {
    let (sent, received) = (16, 32);
    Mark::Collective(Collective {
        operation,
        communicator,
        order,
        root,
        sent,
        received,
        is_blocking,
    })
}

/// The role and the kind that `mpi-record` gives a call.
pub(crate) fn describe(call: &str) -> (Option<Role>, RegionKind) {
    match &call["MPI_".len()..] {
        "Init" => (None, RegionKind::Startup),
        "Isend" | "Irecv" => (Some(Role::Start), RegionKind::PointToPoint),
        "Put" => (Some(Role::Start), RegionKind::OneSided),
        "Ibarrier" => (Some(Role::Start), RegionKind::Collective),
        "Wait" | "Waitall" | "Iprobe" => (Some(Role::Wait), RegionKind::PointToPoint),
        "Send" | "Recv" => (Some(Role::Communication), RegionKind::PointToPoint),
        _ => (Some(Role::Communication), RegionKind::Collective),
    }
}

/// One rank's calls, each of which is a region of its own.
pub(crate) struct Calls {
    writer: Writer,
    encoder: Encoder,
    tree: Tree,
}

impl Calls {
    pub(crate) fn call(&mut self, name: &str, microseconds: Range<u64>, marks: &[Mark]) {
        let (role, kind) = describe(name);
        let length_s = 1e-6 * (microseconds.end - microseconds.start) as f64;
        self.tree.add(None, name, role, 1, length_s);
        let regions = &mut self.tree.profile.regions;
        let region = regions.iter().position(|it| it.name == name).unwrap();
        if regions[region].kind.is_none() {
            regions[region].kind = Some(kind);
            self.writer.note(&Note::Region(Region::clone(&regions[region]))).unwrap();
        }
        let ends = |mark: &&Mark| {
            matches!(mark, Mark::TaggedReceive { .. } | Mark::CollectiveCompleted { .. })
        };
        let (last, first): (Vec<Mark>, Vec<Mark>) = marks.iter().partition(ends);
        let first = [&[Mark::Enter { region: region as u32 }], &first[..]].concat();
        let last = [&last[..], &[Mark::Leave]].concat();
        let mut words = Vec::new();
        for (time, marks) in [(microseconds.start, first), (microseconds.end, last)] {
            for mark in marks {
                self.encoder.encode(1000 * time, mark, |word| words.push(word));
            }
        }
        self.writer.marks(0, words).unwrap();
        self.tree.profile.elapsed_s = 1e-6 * microseconds.end as f64;
    }
}

/// Writes each rank's timeline and its profile.
pub(crate) fn save_launch(folder: &Path, ranks: u32, program: impl Fn(u32, &mut Calls)) {
    for rank in 0..ranks {
        let origin = Origin { launch: "first".into(), rank, ranks, host: "node".into() };
        let mut writer = Writer::create(folder, &origin, "solver").unwrap();
        let half = |parity| Vec::from_iter((0..ranks).rev().filter(|other| other % 2 == parity));
        writer.note(&Note::Location { name: "main".into(), device: None }).unwrap();
        for (key, name, members, remote_members) in [
            (10, "MPI_COMM_WORLD", Vec::from_iter(0..ranks), vec![]),
            (11, "half", half(rank % 2), vec![]),
            (12, "across", half(rank % 2), half(1 - rank % 2)),
        ] {
            let communicator = Communicator { key, name: name.into(), members, remote_members };
            writer.note(&Note::Communicator(communicator)).unwrap();
        }
        let tree = Tree::new(origin, "solver");
        let mut calls = Calls { writer, encoder: Encoder::default(), tree };
        program(rank, &mut calls);
        calls.writer.note(&Note::End).unwrap();
        calls.tree.profile.save(folder).unwrap();
    }
}
