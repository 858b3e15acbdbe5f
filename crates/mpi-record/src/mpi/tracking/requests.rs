//! The requests that are under way, by their handles.
//!
//! A handle does not name one request. MPI may give a completed request's handle to another thread
//! before we have noted the completion. So a handle may be here several times, and a wait takes the newest entry that was
//! there when it began.

use region_recorder::{Counter, spread};

use crate::mpi::library::abi::Handle;
use crate::mpi::losses::Loss;

const NONE: u32 = u32::MAX;
const FIRST_SIZE: usize = 16;
/// A program that never completes its requests must not use up the memory of all else.
const LARGEST_SIZE: usize = 1 << 17;

#[derive(Debug)]
struct Entry<T> {
    handle: Handle,
    added: u64,
    /// The next older entry in its bucket, or the next free one.
    next: u32,
    value: T,
}

#[derive(Debug)]
pub(crate) struct Requests<T> {
    /// How many have been added. A wait reads it without the tracker's lock.
    added: &'static Counter,
    buckets: Vec<u32>,
    entries: Vec<Entry<T>>,
    free: u32,
}

impl<T: Copy + Default> Requests<T> {
    pub(crate) fn new(added: &'static Counter) -> Self {
        let mut requests = Self { added, buckets: Vec::new(), entries: Vec::new(), free: NONE };
        requests.resize(FIRST_SIZE);
        requests
    }

    /// Says whether there was room for it.
    #[inline(always)]
    pub(crate) fn add(&mut self, handle: Handle, value: T) -> bool {
        if self.free == NONE && !self.grow() {
            return false;
        }
        let (place, bucket) = (self.free, self.bucket(handle));
        let next = std::mem::replace(&mut self.buckets[bucket], place);
        let entry = &mut self.entries[place as usize];
        self.free = std::mem::replace(&mut entry.next, next);
        (entry.handle, entry.added, entry.value) = (handle, self.added.get(), value);
        self.added.add(1);
        true
    }

    /// Removes the request that had this handle when `added` had been added.
    #[inline(always)]
    pub(crate) fn take(&mut self, handle: Handle, added: u64) -> Option<T> {
        let (newer, place) = self.find(handle, added)?;
        let (bucket, entry) = (self.bucket(handle), &mut self.entries[place as usize]);
        let (value, older) = (entry.value, entry.next);
        entry.next = std::mem::replace(&mut self.free, place);
        match self.entries.get_mut(newer as usize) {
            Some(newer) => newer.next = older,
            None => self.buckets[bucket] = older,
        }
        Some(value)
    }

    /// The places of the entry before it in its bucket, and of itself.
    #[inline(always)]
    fn find(&self, handle: Handle, added: u64) -> Option<(u32, u32)> {
        let (mut newer, mut place) = (NONE, self.buckets[self.bucket(handle)]);
        loop {
            let entry = self.entries.get(place as usize)?;
            if entry.handle == handle && entry.added < added {
                return Some((newer, place));
            }
            (newer, place) = (place, entry.next);
        }
    }

    #[inline(always)]
    fn bucket(&self, handle: Handle) -> usize {
        spread(handle.0 as u64, self.buckets.len())
    }

    #[cold]
    fn grow(&mut self) -> bool {
        let size = self.entries.len();
        if size >= LARGEST_SIZE {
            Loss::TooManyRequests.count();
            return false;
        }
        let has_room =
            Loss::Request.has_room_for(size * (size_of::<Entry<T>>() + 4 * size_of::<u32>()));
        if has_room {
            self.resize(2 * size);
        }
        has_room
    }

    /// Every entry is in use when this is called.
    fn resize(&mut self, size: usize) {
        self.buckets = vec![NONE; 4 * size];
        self.entries.sort_unstable_by_key(|entry| entry.added);
        for place in 0..self.entries.len() {
            let bucket = self.bucket(self.entries[place].handle);
            self.entries[place].next = std::mem::replace(&mut self.buckets[bucket], place as u32);
        }
        for place in self.entries.len()..size {
            let next = std::mem::replace(&mut self.free, place as u32);
            self.entries.push(Entry { handle: Handle(0), added: 0, next, value: T::default() });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_takes_the_newest_request_that_it_can_have_meant() {
        static ADDED: Counter = Counter::new(0);
        let mut requests = Requests::new(&ADDED);
        for value in 0..1000 {
            // Without a recording there is no memory to ask for.
            if requests.free == NONE {
                requests.resize(2 * value);
            }
            assert!(requests.add(Handle(value % 250), value));
        }
        assert_eq!(requests.take(Handle(7), 500), Some(257));
        let rest = Vec::from_iter(std::iter::from_fn(|| requests.take(Handle(7), ADDED.get())));
        assert_eq!(rest, [757, 507, 7]);
        assert_eq!(requests.take(Handle(250), ADDED.get()), None);
        assert!((8..250).all(|handle| requests.take(Handle(handle), 1000) == Some(750 + handle)));
    }
}
