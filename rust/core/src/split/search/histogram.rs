//! Large nodes: histogram, bound, refine.
//!
//! Each column's ranks in the node are cut into bins of equal span. The sums at the edges of the
//! bins give real cuts, which raise the bar, and a ceiling on every cut in between. Only bins whose
//! ceiling reaches the bar are sorted and swept, so the result is exact.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u32x8};

use super::{Extent, Lane, Sweeper};
use crate::split::contest::{Contest, Pass};
use crate::split::tally::{ROWS, Tally};
use crate::table::{Key, LANES, Lanes, MISSING};
use crate::{Result, memory};

/// Bins that are bounded together before any of them is looked at.
const GROUP: usize = 8;

/// A lane's histogram. Bin 0 is for missing values; bin `b` starts at `low + ((b - 1) << shift)`.
#[derive(Debug, Clone, Copy, Default)]
struct Layout {
    low: u32,
    shift: u32,
    /// The last bin, which is never empty.
    last: usize,
    /// The place of bin 0 among all bins.
    start: usize,
}

impl Layout {
    #[inline(always)]
    fn bin(&self, rank: u32) -> usize {
        (rank.saturating_sub(self.low) >> self.shift) as usize + usize::from(rank != MISSING)
    }

    #[inline(always)]
    fn last_rank(&self, bin: usize) -> u32 {
        if bin == 0 { MISSING } else { self.low - 1 + ((bin as u32) << self.shift) }
    }
}

/// One pass over a lane's running sums.
#[derive(Clone, Copy)]
struct Profile {
    lane: usize,
    pass: Pass,
    layout: Layout,
}

#[derive(Default)]
pub struct Histograms {
    sums: Vec<f64>,
    profiles: Vec<Profile>,
    hopeful: Vec<bool>,
    keys: Vec<Key>,
    side: Vec<f64>,
}

impl Histograms {
    /// Whether a bin for each rank costs no more than the rows do.
    #[inline(always)]
    pub fn fits_exactly(extent: &Extent, rows: usize, width: usize) -> bool {
        (extent.high - extent.low) as usize * width <= (2 * rows).min(4096)
    }

    /// Whether levels, which cannot share bins, are few enough to be counted rather than sorted.
    pub fn holds_levels(extent: &Extent, rows: usize, width: usize) -> bool {
        (extent.high - extent.low) as usize * width <= 32 * rows
    }

    /// Searches the lanes whose ranks vary.
    pub fn search<T: Tally>(
        &mut self,
        level: Level,
        tally: &mut T,
        block: &[Lanes],
        lanes: &[Lane],
        sweeper: &mut Sweeper,
        contest: &mut Contest,
    ) -> Result<()> {
        dispatch!(level, simd => self.search_with(simd, tally, block, lanes, sweeper, contest))
    }

    #[inline(always)]
    fn search_with<S: Simd, T: Tally>(
        &mut self,
        simd: S,
        tally: &mut T,
        block: &[Lanes],
        lanes: &[Lane],
        sweeper: &mut Sweeper,
        contest: &mut Contest,
    ) -> Result<()> {
        let width = tally.width();
        let mut layouts = [Layout::default(); LANES];
        let mut bins = 0;
        for (layout, lane) in layouts.iter_mut().zip(lanes) {
            *layout = lay_out(lane, block.len(), width, bins);
            // Missing values take a second copy, for the pass that sends them right.
            bins += (layout.last + 1) << usize::from(lane.extent.has_missing);
        }
        let mut buffer = std::mem::take(&mut self.sums);
        let sums = memory::scratch(&mut buffer, bins * width + 3)?;
        // Aligned, so that no vector of sums straddles two cache lines.
        let skipped = sums.as_ptr().align_offset(32).min(3);
        let sums = &mut sums[skipped..][..bins * width];
        sums.fill(0.0);
        count(simd, tally, block, &layouts, lanes.len(), sums);

        self.profiles.clear();
        for (index, (lane, &layout)) in lanes.iter().zip(&layouts).enumerate() {
            let (own, rest) = sums[layout.start * width..].split_at_mut((layout.last + 1) * width);
            if !lane.extent.varies() {
                continue;
            } else if lane.as_levels {
                contest.pass = lane.pass;
                let bins = own
                    .chunks_exact(width)
                    .enumerate()
                    .map(|(bin, sums)| (layout.last_rank(bin), sums));
                sweeper.levels.search_bins(tally, bins, contest);
                continue;
            }
            if lane.extent.has_missing {
                rest[width..own.len()].copy_from_slice(&own[width..]);
                accumulate(&mut rest[..own.len()], width);
                let layout = Layout { start: layout.start + layout.last + 1, ..layout };
                self.profiles.push(Profile {
                    lane: index,
                    pass: Pass { missing_right: true, ..lane.pass },
                    layout,
                });
            }
            accumulate(own, width);
            self.profiles.push(Profile { lane: index, pass: lane.pass, layout });
        }

        // Coarse edges first, then fine ones, then rows: each stage starts with a higher bar.
        for Profile { pass, layout, .. } in &self.profiles {
            contest.pass = *pass;
            let first = if sums[layout.start * width + ROWS] > 0.0 { 0 } else { GROUP };
            for bin in (first..layout.last).step_by(GROUP) {
                tally.consider(
                    &sums[(layout.start + bin) * width..][..width],
                    layout.last_rank(bin),
                    contest,
                );
            }
        }
        let hopeful = memory::scratch(&mut self.hopeful, bins)?;
        hopeful.fill(false);
        let mut any_hopeful = [false; 2 * LANES];
        for (Profile { pass, layout, .. }, any_hopeful) in
            self.profiles.iter().zip(&mut any_hopeful)
        {
            contest.pass = *pass;
            let through = |bin: usize| &sums[(layout.start + bin) * width..][..width];
            for before in (0..layout.last).step_by(GROUP) {
                let end = layout.last.min(before + GROUP);
                if end - before > 2
                    && !tally.may_reach_between(through(before), through(end), contest.bar)
                {
                    continue;
                }
                for bin in before + 1..=end {
                    let is_hopeful = layout.shift > 0
                        && tally.may_reach_between(through(bin - 1), through(bin), contest.bar);
                    hopeful[layout.start + bin] = is_hopeful;
                    *any_hopeful |= is_hopeful;
                    if (is_hopeful || layout.shift == 0) && bin < layout.last {
                        tally.consider(through(bin), layout.last_rank(bin), contest);
                    }
                }
            }
        }
        for index in (0..self.profiles.len()).filter(|&index| any_hopeful[index]) {
            self.refine(self.profiles[index], tally, block, sums, contest)?;
        }
        self.sums = buffer;
        Ok(())
    }

    /// Sorts and sweeps the rows of the bins that are still hopeful.
    #[inline(never)]
    fn refine<T: Tally>(
        &mut self,
        profile: Profile,
        tally: &mut T,
        block: &[Lanes],
        sums: &[f64],
        contest: &mut Contest,
    ) -> Result<()> {
        let (Profile { lane, pass, layout }, width) = (profile, tally.width());
        let through = |bin: usize| &sums[(layout.start + bin) * width..][..width];
        let hopeful = &mut self.hopeful[layout.start..=layout.start + layout.last];
        let mut rows = 0;
        for (bin, hopeful) in hopeful.iter_mut().enumerate().filter(|(_, hopeful)| **hopeful) {
            let inside = (through(bin)[ROWS] - through(bin - 1)[ROWS]) as usize;
            *hopeful =
                inside > 1 && tally.may_reach_between(through(bin - 1), through(bin), contest.bar);
            rows += if *hopeful { inside } else { 0 };
        }
        if rows == 0 {
            return Ok(());
        }
        let keys = memory::scratch(&mut self.keys, rows + 1)?;
        let mut kept = 0;
        for (row, slot) in block.iter().zip(0..) {
            let rank = row.0[lane % LANES];
            keys[kept] = Key::new(rank, slot);
            kept += usize::from(hopeful[layout.bin(rank)]);
        }
        let mut keys = &mut keys[..rows];
        keys.sort_unstable();
        contest.pass = pass;
        while let Some(first) = keys.first() {
            let (rank, bin) = (first.rank(), layout.bin(first.rank()));
            let inside;
            (inside, keys) =
                keys.split_at_mut((through(bin)[ROWS] - through(bin - 1)[ROWS]) as usize);
            self.side.clear();
            self.side.extend_from_slice(through(bin - 1));
            tally.sweep(inside.iter().copied(), rank, &mut self.side, contest);
        }
        Ok(())
    }
}

#[inline(always)]
fn lay_out(lane: &Lane, rows: usize, width: usize, start: usize) -> Layout {
    let Extent { low, high, .. } = lane.extent;
    let span = high - low;
    let shift = if lane.extent.varies()
        && (lane.as_levels || Histograms::fits_exactly(&lane.extent, rows, width))
    {
        0
    } else {
        // Enough bins for tight ceilings, and few enough to stay in the first-level cache.
        let most_bins = (rows / width).clamp(16, if rows < 1 << 14 { 128 } else { 256 });
        (span / most_bins as u32).checked_ilog2().map_or(0, |bits| bits + 1)
    };
    Layout { low, shift, last: (span >> shift) as usize + 1, start }
}

/// Adds every row to its bin in each lane. Going across lanes keeps the additions independent
/// even where one bin takes most rows.
#[inline(always)]
fn count<S: Simd, T: Tally>(
    simd: S,
    tally: &T,
    block: &[Lanes],
    layouts: &[Layout; LANES],
    lanes: usize,
    sums: &mut [f64],
) {
    const BAND: usize = 64;
    let width = tally.width();
    let lows = u32x8::load_array(simd, layouts.map(|layout| layout.low));
    let shifts = u32x8::load_array(simd, layouts.map(|layout| layout.shift));
    let starts = u32x8::load_array(simd, layouts.map(|layout| layout.start as u32));
    let mut bins = [Lanes::default(); BAND];
    for (rows, first_slot) in block.chunks(BAND).zip((0..).step_by(BAND)) {
        for (row, bins) in rows.iter().zip(&mut bins) {
            let ranks = u32x8::load_array_ref(simd, &row.0);
            (starts + ((ranks.max(lows) - lows) >> shifts) + ranks.min(1)).store_array(&mut bins.0);
        }
        let bins = &bins[..rows.len()];
        match lanes {
            1 => add_rows::<T, 1>(tally, bins, first_slot, width, sums),
            2 => add_rows::<T, 2>(tally, bins, first_slot, width, sums),
            3 => add_rows::<T, 3>(tally, bins, first_slot, width, sums),
            4 => add_rows::<T, 4>(tally, bins, first_slot, width, sums),
            5 => add_rows::<T, 5>(tally, bins, first_slot, width, sums),
            6 => add_rows::<T, 6>(tally, bins, first_slot, width, sums),
            7 => add_rows::<T, 7>(tally, bins, first_slot, width, sums),
            _ => add_rows::<T, LANES>(tally, bins, first_slot, width, sums),
        }
    }
}

#[inline(always)]
fn add_rows<T: Tally, const USED: usize>(
    tally: &T,
    bins: &[Lanes],
    first_slot: u32,
    width: usize,
    sums: &mut [f64],
) {
    for (bins, slot) in bins.iter().zip(first_slot..) {
        for &bin in &bins.0[..USED] {
            tally.add(slot, &mut sums[bin as usize * width..][..width]);
        }
    }
}

/// Turns bins into running sums.
#[inline(always)]
fn accumulate(bins: &mut [f64], width: usize) {
    let (quads, stride) = (bins.as_chunks_mut::<4>().0, width / 4);
    for first in 0..stride {
        let mut running = [0.0; 4];
        for quad in quads[first..].iter_mut().step_by(stride) {
            running = std::array::from_fn(|k| running[k] + quad[k]);
            *quad = running;
        }
    }
}
