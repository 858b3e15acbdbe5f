//! A hash table for what is decided once and looked up at every visit.

use std::sync::OnceLock;

const FIRST_PLACES: usize = 256;
/// How many places a key may lie in before it goes to the next, larger array.
const PROBES: usize = 8;

/// Fibonacci hashing: a place in a table of `size` entries, a power of two.
#[inline(always)]
pub fn spread(value: u64, size: usize) -> usize {
    (value.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - size.ilog2())) as usize
}

/// FNV-1a, which is the same in every build.
#[inline]
pub(crate) fn hash(bytes: &[u8]) -> u64 {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, step)
}

/// A map that only grows, and is read without a lock. Its keys are addresses or other numbers.
///
/// ```
/// static SQUARES: region_recorder::Table<u64> = region_recorder::Table::new();
///
/// for key in 0..5000 {
///     SQUARES.get_or_insert_with(key, || key * key);
/// }
/// assert!((0..5000).all(|key| *SQUARES.get_or_insert_with(key, || 0) == key * key));
/// assert_eq!((SQUARES.get(4999), SQUARES.get(5000)), (Some(&24_990_001), None));
/// ```
#[derive(Debug)]
pub struct Table<T>(OnceLock<Box<Array<T>>>);

#[derive(Debug)]
struct Array<T> {
    places: Box<[OnceLock<(u64, T)>]>,
    next: Table<T>,
}

impl<T> Table<T> {
    /// An empty one, which has allocated nothing.
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// The value of `key`.
    #[inline]
    pub fn get(&self, key: u64) -> Option<&T> {
        let mut array = self.0.get()?;
        loop {
            for place in array.probe(key) {
                let (found, value) = place.get()?;
                if *found == key {
                    return Some(value);
                }
            }
            array = array.next.0.get()?;
        }
    }

    /// The value of `key`, which `make` makes once however many threads ask. `make` must not
    /// insert into this table.
    pub fn get_or_insert_with(&self, key: u64, mut make: impl FnMut() -> T) -> &T {
        let (mut table, mut size) = (self, FIRST_PLACES);
        loop {
            let places = || std::iter::repeat_with(OnceLock::new).take(size).collect();
            let array =
                table.0.get_or_init(|| Box::new(Array { places: places(), next: Self::new() }));
            for place in array.probe(key) {
                let (found, value) = place.get_or_init(|| (key, make()));
                if *found == key {
                    return value;
                }
            }
            (table, size) = (&array.next, size * 4);
        }
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Array<T> {
    #[inline]
    fn probe(&self, key: u64) -> impl Iterator<Item = &OnceLock<(u64, T)>> {
        let (first, mask) = (spread(key, self.places.len()), self.places.len() - 1);
        (first..first + PROBES).map(move |place| &self.places[place & mask])
    }
}
