//! Columns that are searched together, one in each lane of a vector.

use fearless_simd::prelude::*;
use fearless_simd::u32x8;

use super::MISSING;

pub const LANES: usize = 8;

/// One row's ranks.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[repr(align(32))]
pub struct Lanes(pub [u32; LANES]);

/// The ranks of a column within a node.
#[derive(Debug, Clone, Copy, Default)]
pub struct Extent {
    /// Of the present ranks.
    pub low: u32,
    pub high: u32,
    pub has_missing: bool,
}

impl Extent {
    #[inline(always)]
    pub fn varies(&self) -> bool {
        (self.high != MISSING) & (self.has_missing | (self.low < self.high))
    }
}

/// The extents of all lanes, over the rows included so far.
pub struct Extents<S: Simd> {
    least: u32x8<S>,
    /// Of the ranks less one, where a missing rank wraps to the top.
    least_lowered: u32x8<S>,
    most: u32x8<S>,
}

impl<S: Simd> Extents<S> {
    #[inline(always)]
    pub(super) fn empty(simd: S) -> Self {
        let top = u32x8::splat(simd, u32::MAX);
        Self { least: top, least_lowered: top, most: u32x8::splat(simd, 0) }
    }

    #[inline(always)]
    pub(super) fn include(&mut self, ranks: u32x8<S>) {
        self.least = self.least.min(ranks);
        self.least_lowered = self.least_lowered.min(ranks - 1);
        self.most = self.most.max(ranks);
    }

    #[inline(always)]
    pub fn measure(simd: S, block: &[Lanes]) -> Self {
        let mut extents = Self::empty(simd);
        for row in block {
            extents.include(u32x8::load_array_ref(simd, &row.0));
        }
        extents
    }

    #[inline(always)]
    pub fn of(&self, lane: usize) -> Extent {
        let low = self.least_lowered[lane].wrapping_add(1);
        Extent { low, high: self.most[lane], has_missing: self.least[lane] == MISSING }
    }
}
