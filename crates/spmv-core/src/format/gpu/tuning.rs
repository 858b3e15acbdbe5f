//! Every number that the GPU's speed depends on and its results do not.

/// `scripts/gpu-check` times the [alternatives](Self::alternatives) beside the defaults.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct GpuTuning {
    /// A multiple of a warp.
    pub(super) block_threads: usize,
    /// The loads that a thread keeps in flight. It divides a warp.
    pub(super) batch: usize,
    /// CSRG shares a longer row among warps. At most 65,535, and at least a warp's batches.
    pub(super) piece_entries: usize,
    /// AUTO gives a thread a row only if this share of a warp's lanes then has work.
    pub(super) least_busy_lanes_percent: usize,
    /// Rows up to this length are done in about the time that a launch takes anyway.
    pub(super) short_row: usize,
    /// A lone warp takes about as long over one step as the whole device over this many entries.
    pub(super) entries_a_step: usize,
    /// A slice is stored by diagonals while they number at most this share of its longest row.
    /// Past that, idle lanes cost more than stored indices.
    pub(super) most_diagonals_percent: usize,
    /// The L2 cache over the piece of x that a strip reads. The cache is two halves that each keep
    /// their own copy, and the matrix streams through it too.
    pub(super) cache_over_strip: usize,
    /// Each strip reads and writes all of y, which a row needs this many entries in it to pay for.
    pub(super) entries_a_strip: usize,
}

impl Default for GpuTuning {
    fn default() -> Self {
        Self {
            block_threads: 128,
            batch: 8,
            piece_entries: 2048,
            least_busy_lanes_percent: 50,
            short_row: 32,
            entries_a_step: 40_000,
            most_diagonals_percent: 150,
            cache_over_strip: 4,
            entries_a_strip: 3,
        }
    }
}

#[cfg(any(test, feature = "unstable-tuning"))]
impl GpuTuning {
    /// The defaults with one value changed, each named by that change.
    pub(crate) fn alternatives() -> Vec<(String, Self)> {
        let mut all = Vec::new();
        macro_rules! vary {
            ($($field:ident: $values:expr,)+) => {$(
                for $field in $values {
                    let name = format!("{}={}", stringify!($field), $field);
                    all.push((name, Self { $field, ..Self::default() }));
                }
            )+};
        }
        vary! {
            block_threads: [64, 256],
            batch: [4, 16],
            piece_entries: [512, 8192],
            least_busy_lanes_percent: [20, 80, 101],
            short_row: [4096],
            entries_a_step: [400_000],
            most_diagonals_percent: [0, 300],
            cache_over_strip: [2, 8],
            entries_a_strip: [1, 1000],
        }
        all
    }
}
