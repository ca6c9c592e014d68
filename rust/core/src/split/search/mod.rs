//! Ways to lay out the cuts of a column. Each works with any tally.

mod histogram;
mod levels;
mod network;
mod random;
mod sorted;

pub use random::RandomCut;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u32x8};

use self::histogram::Histograms;
use self::network::{NETWORK_RANKS, NETWORK_ROWS, sort_lanes, unpack};
use self::sorted::Sweeper;
use super::contest::{Contest, Pass};
use super::tally::Tally;
use crate::table::{Key, LANES, Lanes, MISSING};
use crate::{Result, memory};

/// With short sums, histograms overtake the sorting network above this many rows.
const SORTED_ROWS: usize = 96;

/// A column in one lane of the gathered block.
#[derive(Debug, Clone, Copy, Default)]
pub struct Lane {
    pub pass: Pass,
    pub as_levels: bool,
    pub extent: Extent,
}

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
        self.high != MISSING && (self.has_missing || self.low < self.high)
    }
}

/// The searches and their buffers.
pub struct Searches {
    pub level: Level,
    pub sweeper: Sweeper,
    histograms: Histograms,
    sorted: Box<[Lanes; NETWORK_ROWS]>,
    keys: Vec<Key>,
}

impl Searches {
    pub fn new(level: Level) -> Self {
        let sorted = Box::new([Lanes::default(); NETWORK_ROWS]);
        Self {
            level,
            sweeper: Sweeper::default(),
            histograms: Histograms::default(),
            sorted,
            keys: Vec::new(),
        }
    }

    /// Offers the best cut of every lane that varies.
    #[inline]
    pub fn run<T: Tally>(
        &mut self,
        tally: &mut T,
        block: &[Lanes],
        lanes: &[Lane],
        contest: &mut Contest,
    ) -> Result<()> {
        let (rows, width) = (block.len(), tally.width());
        let varying = || lanes.iter().enumerate().filter(|(_, lane)| lane.extent.varies());
        let fits_network =
            rows <= NETWORK_ROWS && lanes.iter().all(|lane| lane.extent.high < NETWORK_RANKS);
        let prefers_bins = || {
            !fits_network
                || width == 4 && rows > SORTED_ROWS
                || lanes.iter().all(|lane| Histograms::fits_exactly(&lane.extent, rows, width))
        };
        let holds =
            |lane: &Lane| !lane.as_levels || Histograms::holds_levels(&lane.extent, rows, width);
        if T::ADDITIVE && prefers_bins() && lanes.iter().all(holds) {
            return self.histograms.search(
                self.level,
                tally,
                block,
                lanes,
                &mut self.sweeper,
                contest,
            );
        }
        if fits_network {
            sort_lanes(self.level, block, &mut self.sorted);
            for (index, lane) in varying() {
                let keys = self.sorted[..rows].iter().map(|row| unpack(row.0[index % LANES]));
                self.sweeper.search_column(tally, lane, keys, contest);
            }
            return Ok(());
        }
        let keys = memory::scratch(&mut self.keys, rows)?;
        for (index, lane) in varying() {
            keys.iter_mut()
                .zip(block)
                .zip(0..)
                .for_each(|((key, row), slot)| *key = Key::new(row.0[index], slot));
            keys.sort_unstable();
            self.sweeper.search_column(tally, lane, keys.iter().copied(), contest);
        }
        Ok(())
    }
}

/// Sets the extent of each of `lanes`.
pub fn measure(level: Level, block: &[Lanes], lanes: &mut [Lane]) {
    let [least, least_present, most] = dispatch!(level, simd => extremes(simd, block));
    for (index, lane) in lanes.iter_mut().enumerate() {
        let low = least_present[index].wrapping_add(1);
        lane.extent = Extent { low, high: most[index], has_missing: least[index] == MISSING };
    }
}

#[inline(always)]
fn extremes<S: Simd>(simd: S, block: &[Lanes]) -> [[u32; 8]; 3] {
    let (mut least, mut most) = (u32x8::splat(simd, u32::MAX), u32x8::splat(simd, 0));
    let mut least_present = least;
    for row in block {
        let ranks = u32x8::load_array_ref(simd, &row.0);
        // One less, so that a missing rank wraps to the top.
        (least, least_present, most) =
            (least.min(ranks), least_present.min(ranks - 1), most.max(ranks));
    }
    [least.to_array(), least_present.to_array(), most.to_array()]
}
