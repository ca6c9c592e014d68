//! Large nodes: histogram, bound, refine.
//!
//! Each column's ranks in the node are cut into bins of equal span. The sums at the edges of the
//! bins give real cuts, which raise the bar, and a ceiling on every cut in between. Only bins whose
//! ceiling reaches the bar are sorted and swept, so the result is exact.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{i32x8, u8x64, u32x8};

use super::sorted::zeroed;
use super::{Extent, Lane, Sweeper};
use crate::simd::{apart, each};
use crate::split::contest::{Contest, Pass};
use crate::split::tally::{ROWS, Sums, Tally, accumulate};
use crate::table::{Key, LANES, Lanes, MISSING};
use crate::{Result, memory};

/// Bins that are bounded together before any of them is looked at.
const GROUP: usize = 8;

/// A lane's histogram. Bin 0 is for missing values and bin 1 for the lowest rank alone, which in
/// counts and amounts has most rows. Each later bin spans `1 << shift` ranks.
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
        let above = rank.saturating_sub(self.low) as usize;
        ((above + (1 << self.shift) - 1) >> self.shift) + usize::from(rank != MISSING)
    }

    #[inline(always)]
    fn last_rank(&self, bin: usize) -> u32 {
        if bin == 0 { MISSING } else { self.low + ((bin as u32 - 1) << self.shift) }
    }
}

/// One pass over a lane's running sums.
#[derive(Clone, Copy)]
struct Profile {
    lane: usize,
    pass: Pass,
    layout: Layout,
}

/// A bin that may hold a better cut than any edge.
struct Hopeful {
    profile: usize,
    bin: usize,
    keys: Range<usize>,
}

const UNWANTED: u32 = u32::MAX;

/// Rows whose bins are computed before any is used, so that vectors and scalars do not wait.
const BAND: usize = 64;

#[derive(Default)]
pub struct Histograms {
    sums: Sums,
    profiles: Vec<Profile>,
    hopeful: Vec<Hopeful>,
    places: Vec<u32>,
    offsets: Option<Box<[Lanes; BAND]>>,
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
        (extent.high - extent.low) as usize * width <= (32 * rows).min(1 << 24)
    }

    /// Searches the lanes whose ranks vary.
    #[inline(always)]
    pub fn search<S: Simd, T: Tally>(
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
        let sums = buffer.scratch(bins * width)?;
        sums.fill(0.0);
        let offsets = self.offsets.get_or_insert_with(|| Box::new([Lanes::default(); BAND]));
        tally.open_bins(sums.len(), block.len() * lanes.len());
        apart!(simd, count(simd, tally, block, &layouts, lanes.len(), offsets, sums));
        tally.close_bins(sums);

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
                accumulate(Some(&own[width..]), &mut rest[width..own.len()], width);
                let layout = Layout { start: layout.start + layout.last + 1, ..layout };
                self.profiles.push(Profile {
                    lane: index,
                    pass: Pass { missing_right: true, ..lane.pass },
                    layout,
                });
            }
            accumulate(None, own, width);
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
        self.hopeful.clear();
        for (profile, Profile { pass, layout, .. }) in self.profiles.iter().enumerate() {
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
                    let is_exact = layout.shift == 0 || bin == 1;
                    let is_hopeful = !is_exact
                        && tally.may_reach_between(through(bin - 1), through(bin), contest.bar);
                    if is_hopeful {
                        self.hopeful.push(Hopeful { profile, bin, keys: 0..0 });
                    }
                    if (is_hopeful || is_exact) && bin < layout.last {
                        tally.consider(through(bin), layout.last_rank(bin), contest);
                    }
                }
            }
        }
        if !self.hopeful.is_empty() {
            apart!(simd, self.refine(simd, tally, block, &layouts, sums, contest))?;
        }
        self.sums = buffer;
        Ok(())
    }

    /// Sorts and sweeps the rows of the bins that are still hopeful.
    #[inline(always)]
    fn refine<S: Simd, T: Tally>(
        &mut self,
        simd: S,
        tally: &mut T,
        block: &[Lanes],
        layouts: &[Layout; LANES],
        sums: &[f64],
        contest: &mut Contest,
    ) -> Result<()> {
        let width = tally.width();
        let through = |layout: &Layout, bin: usize| &sums[(layout.start + bin) * width..][..width];
        // By bin of a lane's first profile: where its next key goes, if it is wanted.
        let places = memory::scratch(&mut self.places, sums.len() / width)?;
        places.fill(UNWANTED);
        let (mut spans, mut rows) = ([(usize::MAX, 0); LANES], 0);
        self.hopeful.retain_mut(|Hopeful { profile, bin, keys }| {
            let Profile { lane, layout, .. } = &self.profiles[*profile];
            let (before, after) = (through(layout, *bin - 1), through(layout, *bin));
            let inside = (after[ROWS] - before[ROWS]) as u32;
            if inside < 2 || !tally.may_reach_between(before, after, contest.bar) {
                return false;
            }
            let place = &mut places[layouts[*lane].start + *bin];
            if *place == UNWANTED {
                (*place, rows) = (rows, rows + inside);
            }
            *keys = *place as usize..(*place + inside) as usize;
            spans[*lane] = (spans[*lane].0.min(*bin), spans[*lane].1.max(*bin));
            true
        });
        if rows == 0 {
            return Ok(());
        }

        let keys = memory::scratch(&mut self.keys, rows as usize + 1)?;
        // A bit for each 31st of a lane's hopeful span, so that a vector shift tests a whole row.
        let (mut lows, mut shifts, mut wanted) = ([0; LANES], [0; LANES], [0; LANES]);
        for Hopeful { profile, bin, .. } in &self.hopeful {
            let Profile { lane, layout, .. } = self.profiles[*profile];
            let (first, last) = spans[lane];
            let coarsening = shift_to_fit(last - first, 31);
            (lows[lane], shifts[lane]) =
                (layout.last_rank(first - 1) + 1, layout.shift + coarsening);
            wanted[lane] |= 1 << 31 >> ((bin - first) >> coarsening);
        }
        let (lows, shifts) = (u32x8::load_array(simd, lows), u32x8::load_array(simd, shifts));
        let wanted = u32x8::load_array(simd, wanted);
        let mut hits = [0_u8; BAND];
        for (band, first_slot) in block.chunks(BAND).zip((0..).step_by(BAND)) {
            for (row, hit) in band.iter().zip(&mut hits) {
                let parts = (u32x8::load_array_ref(simd, &row.0) - lows) >> shifts;
                let bits: i32x8<S> = (wanted << parts.min(31)).bitcast();
                *hit = bits.simd_lt(0).to_bitmask() as u8;
            }
            hits[band.len()..].fill(0);
            let mut hit_rows = u8x64::load_array(simd, hits).simd_gt(0).to_bitmask();
            while hit_rows != 0 {
                let row = hit_rows.trailing_zeros() as usize;
                let lane = hits[row].trailing_zeros() as usize % LANES;
                let (rank, layout) = (band[row].0[lane], &layouts[lane]);
                let place = &mut places[layout.start + layout.bin(rank)];
                keys[(*place).min(rows) as usize] = Key::new(rank, first_slot + row as u32);
                *place = place.saturating_add(1);
                hits[row] &= hits[row] - 1;
                hit_rows ^= u64::from(hits[row] == 0) << row;
            }
        }

        for Hopeful { profile, bin, keys: span } in &self.hopeful {
            let Profile { pass, layout, .. } = &self.profiles[*profile];
            let (before, keys) = (through(layout, bin - 1), &mut keys[span.clone()]);
            if tally.may_reach_between(before, through(layout, *bin), contest.bar) {
                keys.sort_unstable();
                contest.pass = *pass;
                let side = zeroed(&mut self.side, width);
                side.copy_from_slice(before);
                tally.sweep(keys.iter().copied(), keys[0].rank(), side, contest);
            }
        }
        Ok(())
    }
}

/// The least shift that brings `last` below `count`.
#[inline(always)]
fn shift_to_fit(last: usize, count: usize) -> u32 {
    let shift = count.leading_zeros().saturating_sub(last.leading_zeros());
    shift + u32::from(last >> shift >= count)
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
        let most_bins = (rows / width).clamp(16, if rows < 1 << 12 { 128 } else { 512 });
        shift_to_fit(span as usize, most_bins)
    };
    Layout { low, shift, last: span.div_ceil(1 << shift) as usize + 1, start }
}

/// Adds every row to its bin in each lane. Going across lanes keeps the additions independent
/// even where one bin takes most rows.
#[inline(always)]
#[allow(unsafe_code)]
fn count<S: Simd, T: Tally>(
    simd: S,
    tally: &T,
    block: &[Lanes],
    layouts: &[Layout; LANES],
    lanes: usize,
    bins: &mut [Lanes; BAND],
    sums: &mut [f64],
) {
    let width = tally.width();
    let of_layouts =
        |field: fn(&Layout) -> u32| u32x8::load_array(simd, each(|lane| field(&layouts[lane])));
    let origins = of_layouts(|layout| layout.low.wrapping_add(1).wrapping_sub(2 << layout.shift));
    let (shifts, lasts) =
        (of_layouts(|layout| layout.shift), of_layouts(|layout| layout.last as u32));
    let starts = of_layouts(|layout| layout.start as u32) * width as u32;
    assert!(layouts.iter().all(
        |layout| (layout.start + layout.last + 1) * width <= sums.len().min(u32::MAX as usize)
    ));
    for (rows, first_slot) in block.chunks(BAND).zip((0..).step_by(BAND)) {
        for (row, bins) in rows.iter().zip(&mut *bins) {
            let ranks = u32x8::load_array_ref(simd, &row.0);
            let above = ranks.simd_eq(MISSING).select(ranks, ranks - origins);
            (starts + (above >> shifts).min(lasts) * width as u32).store_array(&mut bins.0);
        }
        let bins = &bins[..rows.len()];
        macro_rules! add_rows {
            ($($used:literal)*) => {
                match lanes {
                    // SAFETY: no offset passes its lane's last bin, which is asserted to fit.
                    $($used => unsafe {
                        tally.add_at(simd, first_slot, bins.iter().map(|row| row.0[..$used].iter().copied()), sums)
                    },)*
                    _ => unreachable!("a batch has one to eight lanes"),
                }
            };
        }
        // One loop for each number of lanes, so that they are unrolled.
        add_rows!(1 2 3 4 5 6 7 8);
    }
}
