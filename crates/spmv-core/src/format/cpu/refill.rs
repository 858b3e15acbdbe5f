//! New values for a segment whose pattern stays.

use super::segment::Segment;
use super::simd::{fetch_line, prefetch_far};
use super::symmetry::all_pairs;
use crate::csr::Csr;
use crate::format::buffer::{Buffer, CACHE_LINE};
use crate::format::sources::{sources, value_of};

const LINE: usize = CACHE_LINE / size_of::<f64>();
/// How many entries ahead the new values are prefetched. A layout reads them in nearly their own
/// order, but not nearly enough for the hardware to see it.
const ENTRIES_AHEAD: usize = 2048;
/// Mirror images lie a bandwidth back, so each is prefetched by itself, this many places ahead.
const IMAGES_AHEAD: usize = 192;

/// Where a segment's values come from, for each of its arrays.
pub(super) struct Refill(Vec<ArrayRefill>);

struct ArrayRefill {
    sources: Buffer<u32>,
    /// Under half storage, the entry that must equal each source.
    images: Option<Buffer<u32>>,
}

impl Refill {
    /// For a segment that was converted from `numbered`.
    pub(super) fn new(segment: &mut Segment, numbered: &Csr) -> Self {
        let entries = numbered.span(segment.rows.clone());
        let image_of = segment.is_folded.then(|| {
            let mut image_of = Vec::from_iter(entries.start as u32..entries.end as u32);
            all_pairs(numbered, segment.rows.clone(), |entry, image| {
                image_of.swap(entry - entries.start, image - entries.start);
                true
            });
            image_of
        });
        let array = |numbers: &mut [f64]| {
            let sources = sources(numbers);
            let images = image_of.as_ref().map(|image_of| {
                let mut images = Buffer::copy_of(&sources);
                for entry in images.iter_mut() {
                    *entry = *image_of.get(*entry as usize - entries.start).unwrap_or(entry);
                }
                images
            });
            ArrayRefill { sources, images }
        };
        Self(segment.values_mut().into_iter().map(array).collect())
    }

    /// Stores the block's `values`, and says whether half storage could hold them.
    pub(super) fn apply(&self, segment: &mut Segment, values: &[f64]) -> bool {
        let fetch = |entry: usize| fetch_line::<false>(values.as_ptr().wrapping_add(entry).cast());
        let mut differences = 0;
        for (array, stored) in self.0.iter().zip(segment.values_mut()) {
            let (sources, images) = (&array.sources[..], array.images.as_deref());
            for (index, (place, &entry)) in stored.iter_mut().zip(sources).enumerate() {
                if index % LINE == 0 {
                    prefetch_far(place, LINE);
                    prefetch_far(&sources[index], LINE);
                    prefetch_far(
                        images.unwrap_or(sources).as_ptr().wrapping_add(index + IMAGES_AHEAD),
                        LINE,
                    );
                }
                fetch(entry as usize + ENTRIES_AHEAD);
                *place = value_of(values, entry);
                if let Some(images) = images {
                    fetch(*images.get(index + IMAGES_AHEAD).unwrap_or(&0) as usize);
                    differences |= place.to_bits() ^ value_of(values, images[index]).to_bits();
                }
            }
        }
        differences == 0
    }
}
