//! Bytes and messages by peer and by size. The tracker's holder writes them, and the saver reads.

use std::sync::OnceLock;

use profile_format::exchange::Transfer;
use profile_format::mpi_calls::{Peer, SizeBin, Volume};
use region_recorder::Counter;

use crate::mpi::losses::Loss;

#[derive(Debug, Default)]
struct Tally {
    messages: Counter,
    bytes: Counter,
}

impl Tally {
    #[inline(always)]
    fn add(&self, bytes: u64) {
        self.messages.add(1);
        self.bytes.add(bytes);
    }

    fn volume(&self) -> Volume {
        Volume { messages: self.messages.get(), bytes: self.bytes.get() }
    }
}

/// By [`Transfer`].
type Tallies = [Tally; 4];

#[derive(Debug)]
pub(crate) struct Traffic {
    ranks: u32,
    /// By rank, or empty if there was no room.
    peers: Box<[OnceLock<Box<Tallies>>]>,
    /// By the number of bits in the size.
    sizes: [Tally; 65],
}

impl Traffic {
    pub(crate) fn new(ranks: u32) -> Self {
        let has_room =
            Loss::Peer.has_room_for(ranks as usize * size_of::<OnceLock<Box<Tallies>>>());
        let peers = (0..if has_room { ranks } else { 0 }).map(|_| OnceLock::new()).collect();
        Self { ranks, peers, sizes: std::array::from_fn(|_| Tally::default()) }
    }

    /// Counts a transfer, and returns how many of its kind there were with this peer before it.
    /// In a pause nothing is counted.
    #[inline(always)]
    pub(crate) fn count(&self, transfer: Transfer, peer: u32, bytes: u64) -> Option<u64> {
        if region_recorder::is_paused() {
            return None;
        }
        let known = self.peers.get(peer as usize).and_then(OnceLock::get);
        let tally = &known.map(Box::as_ref).or_else(|| self.add_peer(peer))?[transfer as usize];
        let before = tally.messages.get();
        tally.add(bytes);
        if transfer != Transfer::Receive {
            self.sizes[(u64::BITS - bytes.leading_zeros()) as usize].add(bytes);
        }
        Some(before)
    }

    #[cold]
    fn add_peer(&self, peer: u32) -> Option<&Tallies> {
        let Some(place) = self.peers.get(peer as usize) else {
            if peer < self.ranks || peer == u32::MAX { Loss::Peer } else { Loss::Foreign }.count();
            return None;
        };
        if !Loss::Peer.has_room_for(size_of::<Tallies>()) {
            return None;
        }
        Some(place.get_or_init(Box::default))
    }

    pub(crate) fn peers(&self) -> Vec<Peer> {
        let stored = |(rank, tallies): (u32, &OnceLock<Box<Tallies>>)| {
            let [sent, received, put, got] = tallies.get()?.each_ref().map(Tally::volume);
            Some(Peer { rank, sent, received, put, got })
        };
        (0..).zip(&self.peers).filter_map(stored).collect()
    }

    pub(crate) fn sizes(&self) -> Vec<SizeBin> {
        let bin = |(bits, tally): (u32, &Tally)| SizeBin {
            least_bytes: bits.checked_sub(1).map_or(0, |shift| 1 << shift),
            volume: tally.volume(),
        };
        (0..).zip(&self.sizes).map(bin).filter(|bin| !bin.volume.is_empty()).collect()
    }
}
