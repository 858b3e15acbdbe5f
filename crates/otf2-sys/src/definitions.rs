//! An archive's global definitions, gathered while its events are written.

use std::ffi::CString;
use std::io;
use std::ops::Range;

use crate::communicators::Communicators;
use crate::numbering::Numbering;
use crate::{check, ffi};

const MACHINE: u32 = 0;

/// A thread or a CUDA stream.
#[derive(Clone, Copy, Debug)]
pub struct Location<'a> {
    /// Its name.
    pub name: &'a str,
    /// The GPU's ordinal for a stream.
    pub device: Option<u32>,
}

/// A named stretch of code.
#[derive(Clone, Copy, Debug)]
pub struct Region<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its source file, or nothing.
    pub file: &'a str,
    /// Its line, or 0.
    pub line: u32,
    /// How viewers group it.
    pub kind: RegionKind,
}

/// How viewers group a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RegionKind {
    /// The program's own code.
    User,
    /// Communication between ranks.
    Mpi,
    /// Work on a stream.
    Cuda,
    /// A barrier.
    MpiBarrier,
    /// A collective from a root.
    MpiOneToAll,
    /// A collective to a root.
    MpiAllToOne,
    /// A collective in which all give and get.
    MpiAllToAll,
    /// Any other collective.
    MpiOtherCollective,
    /// One-sided communication.
    MpiOneSided,
    /// MPI-IO.
    MpiFile,
    /// Any other call of MPI.
    MpiOther,
}

/// A region's number in its archive.
#[derive(Clone, Copy, Debug)]
pub struct RegionId(pub(crate) u32);

/// Every `u32` that stands for text is a string's number.
#[derive(Debug, Default)]
pub(crate) struct Definitions {
    strings: Numbering<String>,
    regions: Numbering<(u32, RegionKind)>,
    /// Each region's file and line.
    sources: Vec<(u32, u32)>,
    /// Each name and type.
    parameters: Numbering<(u32, u8)>,
    hosts: Numbering<u32>,
    groups: Vec<Group>,
    locations: Vec<DefinedLocation>,
    /// Each rank's first location.
    ranks: Vec<u64>,
    span_ns: Option<(u64, u64)>,
    pub(crate) communicators: Communicators,
}

/// A process, or one of its GPUs.
#[derive(Debug)]
struct Group {
    name: u32,
    kind: u8,
    host: u32,
    creator: u32,
}

#[derive(Debug)]
struct DefinedLocation {
    name: u32,
    kind: u8,
    group: u32,
    events: u64,
}

impl Definitions {
    pub(crate) fn string(&mut self, text: &str) -> u32 {
        self.strings.number(text.replace('\0', " "))
    }

    pub(crate) fn parameter(&mut self, name: &str, kind: u8) -> u32 {
        let name = self.string(name);
        self.parameters.number((name, kind))
    }

    pub(crate) fn region(&mut self, region: Region<'_>) -> RegionId {
        let (name, file) = (self.string(region.name), self.string(region.file));
        let number = self.regions.number((name, region.kind));
        self.sources.resize(self.regions.len(), (file, region.line));
        RegionId(number)
    }

    /// Returns the numbers of the rank's locations.
    pub(crate) fn add_rank(&mut self, host: &str, locations: &[Location<'_>]) -> Range<u64> {
        let (rank, first) = (self.ranks.len(), self.location_count());
        self.ranks.push(first);
        let host = self.string(host);
        let host = MACHINE + 1 + self.hosts.number(host);
        let (process, mut devices) = (self.groups.len() as u32, Numbering::default());
        for &Location { name, device } in locations {
            let group = process + devices.number(device);
            if group as usize == self.groups.len() {
                let (name, kind, creator) = match device {
                    None => (
                        format!("MPI Rank {rank}"),
                        ffi::LOCATION_GROUP_TYPE_PROCESS,
                        ffi::UNDEFINED,
                    ),
                    Some(device) => (
                        format!("GPU {device} of rank {rank}"),
                        ffi::LOCATION_GROUP_TYPE_ACCELERATOR,
                        process,
                    ),
                };
                let name = self.string(&name);
                self.groups.push(Group { name, kind, host, creator });
            }
            let kind = device
                .map_or(ffi::LOCATION_TYPE_CPU_THREAD, |_| ffi::LOCATION_TYPE_ACCELERATOR_STREAM);
            let name = self.string(name);
            self.locations.push(DefinedLocation { name, kind, group, events: 0 });
        }
        first..self.location_count()
    }

    pub(crate) fn location_count(&self) -> u64 {
        self.locations.len() as u64
    }

    /// `location` is one of the latest rank's.
    pub(crate) fn count_event(&mut self, location: usize, time_ns: u64) {
        self.locations[self.ranks.last().map_or(0, |&first| first as usize) + location].events += 1;
        let (first, last) = self.span_ns.unwrap_or((time_ns, time_ns));
        self.span_ns = Some((first.min(time_ns), last.max(time_ns)));
    }

    /// Writes each definition after those that it refers to.
    ///
    /// # Safety
    /// `writer` is an open writer of global definitions.
    pub(crate) unsafe fn write(&mut self, writer: ffi::Handle) -> io::Result<()> {
        use ffi::*;
        let [empty, machine, node, world, window] =
            ["", "machine", "node", "MPI_COMM_WORLD", "MPI window"].map(|text| self.string(text));
        let (first, last) = self.span_ns.unwrap_or_default();
        // SAFETY: the caller vouches for the writer. The calls copy what the pointers lead to.
        unsafe {
            check(define_clock_properties(writer, 1_000_000_000, first, last - first, first))?;
            for (text, id) in self.strings.in_order() {
                check(define_string(writer, id, CString::new(&**text)?.as_ptr()))?;
            }
            check(define_system_tree_node(writer, MACHINE, machine, machine, UNDEFINED))?;
            for (&name, host) in self.hosts.in_order() {
                check(define_system_tree_node(writer, MACHINE + 1 + host, name, node, MACHINE))?;
            }
            for (&Group { name, kind, host, creator }, id) in self.groups.iter().zip(0..) {
                check(define_location_group(writer, id, name, kind, host, creator))?;
            }
            for (&DefinedLocation { name, kind, group, events }, id) in
                self.locations.iter().zip(0..)
            {
                check(define_location(writer, id, name, kind, events, group))?;
            }
            for ((&(name, kind), id), &(file, line)) in
                self.regions.in_order().into_iter().zip(&self.sources)
            {
                let (role, paradigm) = kind.role_and_paradigm();
                check(define_region(
                    writer, id, name, name, empty, role, paradigm, NO_FLAGS, file, line, line,
                ))?;
            }
            for (&(name, kind), id) in self.parameters.in_order() {
                check(define_parameter(writer, id, name, kind))?;
            }
            self.communicators.write(writer, &self.ranks, [empty, world, window])
        }
    }
}

impl RegionKind {
    fn role_and_paradigm(self) -> (u8, u8) {
        match self {
            Self::User => (ffi::REGION_ROLE_FUNCTION, ffi::PARADIGM_USER),
            Self::Mpi => (ffi::REGION_ROLE_POINT2POINT, ffi::PARADIGM_MPI),
            Self::Cuda => (ffi::REGION_ROLE_FUNCTION, ffi::PARADIGM_CUDA),
            Self::MpiBarrier => (ffi::REGION_ROLE_BARRIER, ffi::PARADIGM_MPI),
            Self::MpiOneToAll => (ffi::REGION_ROLE_COLL_ONE2ALL, ffi::PARADIGM_MPI),
            Self::MpiAllToOne => (ffi::REGION_ROLE_COLL_ALL2ONE, ffi::PARADIGM_MPI),
            Self::MpiAllToAll => (ffi::REGION_ROLE_COLL_ALL2ALL, ffi::PARADIGM_MPI),
            Self::MpiOtherCollective => (ffi::REGION_ROLE_COLL_OTHER, ffi::PARADIGM_MPI),
            Self::MpiOneSided => (ffi::REGION_ROLE_RMA, ffi::PARADIGM_MPI),
            Self::MpiFile => (ffi::REGION_ROLE_FILE_IO, ffi::PARADIGM_MPI),
            Self::MpiOther => (ffi::REGION_ROLE_FUNCTION, ffi::PARADIGM_MPI),
        }
    }
}
