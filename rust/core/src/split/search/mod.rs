//! Ways to lay out the cuts of a column. Each works with any tally.

mod fixed_bins;
mod histogram;
mod levels;
mod list;
mod network;
mod random;
mod sorted;

pub use fixed_bins::{BinSearch, Carried, FixedBins};
pub use list::ListSearch;
pub use network::{NETWORK_ROWS, unpack};
pub use random::RandomCut;

use fearless_simd::Simd;

use self::histogram::Histograms;
use self::network::{NETWORK_RANKS, sort_lanes};
use self::sorted::Sweeper;
use super::contest::{Contest, Pass};
use super::tally::Tally;
use crate::parallel::Workers;
use crate::simd::apart;
use crate::table::{Extent, Key, Lanes};
use crate::{Result, memory};

/// With short sums, histograms overtake the sorting network above this many rows.
const SORTED_ROWS: usize = 192;

/// Up to this many rows, even columns of few values are sorted sooner than counted.
const ALWAYS_SORTED_ROWS: usize = 48;

/// A column in one lane of the gathered block.
#[derive(Debug, Clone, Copy, Default)]
pub struct Lane {
    pub pass: Pass,
    pub as_levels: bool,
    pub extent: Extent,
}

/// The searches and their buffers.
pub struct Searches {
    sweeper: Sweeper,
    histograms: Histograms,
    sorted: Box<[Lanes; NETWORK_ROWS]>,
    keys: Vec<Key>,
}

impl Default for Searches {
    fn default() -> Self {
        let sorted = Box::new([Lanes::default(); NETWORK_ROWS]);
        Self {
            sweeper: Sweeper::default(),
            histograms: Histograms::default(),
            sorted,
            keys: Vec::new(),
        }
    }
}

impl Searches {
    /// Offers the best cut of every lane that varies.
    #[inline(always)]
    pub fn run<S: Simd, T: Tally>(
        &mut self,
        simd: S,
        tally: &mut T,
        block: &[Lanes],
        lanes: &[Lane],
        contest: &mut Contest,
        workers: &Workers,
    ) -> Result<()> {
        let (rows, width) = (block.len(), tally.width());

        let fits_network =
            rows <= NETWORK_ROWS && lanes.iter().all(|lane| lane.extent.high < NETWORK_RANKS);
        let prefers_bins = || {
            !fits_network
                || width == 4 && rows > SORTED_ROWS
                || rows > ALWAYS_SORTED_ROWS
                    && lanes.iter().all(|lane| Histograms::fits_exactly(&lane.extent, rows, width))
        };
        let holds =
            |lane: &Lane| !lane.as_levels || Histograms::holds_levels(&lane.extent, rows, width);
        if T::ADDITIVE && prefers_bins() && lanes.iter().all(holds) {
            return apart!(
                simd,
                self.histograms.search(
                    simd,
                    tally,
                    block,
                    lanes,
                    &mut self.sweeper,
                    contest,
                    workers
                )
            );
        }
        if fits_network {
            apart!(simd, {
                sort_lanes(simd, block, &mut self.sorted);
                self.sweeper.search_lanes(simd, tally, &self.sorted[..rows], lanes, contest)
            });
            return Ok(());
        }
        let keys = memory::scratch(&mut self.keys, rows)?;
        for (index, lane) in lanes.iter().enumerate().filter(|(_, lane)| lane.extent.varies()) {
            keys.iter_mut()
                .zip(block)
                .zip(0..)
                .for_each(|((key, row), slot)| *key = Key::new(row.0[index], slot));
            workers.sort(keys)?;
            self.sweeper.search_column(tally, lane, keys.iter().copied(), contest);
        }
        Ok(())
    }
}
