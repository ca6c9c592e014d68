//! Large nodes: histogram, bound, refine.
//!
//! Each column's ranks in the node are cut into bins of equal span. The sums at the edges of the
//! bins give real cuts, which raise the bar, and a ceiling on every cut in between. Only bins whose
//! ceiling reaches the bar are sorted and swept, so the result is exact.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{i32x8, u32x8};

use super::sorted::zeroed;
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
    sums: Vec<f64>,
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
        let sums = memory::scratch(&mut buffer, bins * width + 3)?;
        // Aligned, so that no vector of sums straddles two cache lines.
        let skipped = sums.as_ptr().align_offset(32).min(3);
        let sums = &mut sums[skipped..][..bins * width];
        sums.fill(0.0);
        count(
            simd,
            tally,
            block,
            &layouts,
            lanes.len(),
            self.offsets.get_or_insert_with(|| Box::new([Lanes::default(); BAND])),
            sums,
        );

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
                    let is_hopeful = layout.shift > 0
                        && tally.may_reach_between(through(bin - 1), through(bin), contest.bar);
                    if is_hopeful {
                        self.hopeful.push(Hopeful { profile, bin, keys: 0..0 });
                    }
                    if (is_hopeful || layout.shift == 0) && bin < layout.last {
                        tally.consider(through(bin), layout.last_rank(bin), contest);
                    }
                }
            }
        }
        if !self.hopeful.is_empty() {
            self.refine(simd, tally, block, &layouts, sums, contest)?;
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
        // One bit for each 32nd of a lane's bins, so that a vector shift tests all lanes of a row.
        let coarsening = layouts
            .map(|layout| (layout.last as u32 / 32).checked_ilog2().map_or(0, |bits| bits + 1));
        let (mut wanted, mut rows) = ([0_u32; LANES], 0);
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
            wanted[*lane] |= 1 << ((*bin - 1) >> coarsening[*lane]);
            true
        });
        if rows == 0 {
            return Ok(());
        }

        let keys = memory::scratch(&mut self.keys, rows as usize + 1)?;
        let lows = u32x8::load_array(simd, layouts.map(|layout| layout.low));
        let shifts = u32x8::from_fn(simd, |lane| layouts[lane].shift + coarsening[lane]);
        let wanted = u32x8::load_array(simd, wanted);
        let mut hits = [0_u8; BAND];
        for (band, first_slot) in block.chunks(BAND).zip((0..).step_by(BAND)) {
            for (row, hit) in band.iter().zip(&mut hits) {
                let parts = (u32x8::load_array_ref(simd, &row.0) - lows) >> shifts;
                let bits: i32x8<S> = ((wanted >> parts) << 31).bitcast();
                *hit = bits.simd_lt(0).to_bitmask() as u8;
            }
            hits[band.len()..].fill(0);
            for (eight, first_row) in hits.as_chunks::<8>().0.iter().zip((0..band.len()).step_by(8))
            {
                let mut cells = u64::from_le_bytes(*eight);
                while cells != 0 {
                    let cell = cells.trailing_zeros() as usize;
                    let (row, layout) = (first_row + cell / LANES, &layouts[cell % LANES]);
                    let rank = band[row].0[cell % LANES];
                    let place = &mut places[layout.start + layout.bin(rank)];
                    keys[(*place).min(rows) as usize] = Key::new(rank, first_slot + row as u32);
                    *place = place.saturating_add(1);
                    cells &= cells - 1;
                }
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
    let lows = u32x8::load_array(simd, layouts.map(|layout| layout.low));
    let shifts = u32x8::load_array(simd, layouts.map(|layout| layout.shift));
    let starts = u32x8::load_array(simd, layouts.map(|layout| layout.start as u32));
    let last = u32::try_from(sums.len() - width).expect("the bins are few") / width as u32;
    for (rows, first_slot) in block.chunks(BAND).zip((0..).step_by(BAND)) {
        for (row, bins) in rows.iter().zip(&mut *bins) {
            let ranks = u32x8::load_array_ref(simd, &row.0);
            let bin = starts + ((ranks.max(lows) - lows) >> shifts) + ranks.min(1);
            (bin.min(last) * width as u32).store_array(&mut bins.0);
        }
        let bins = &bins[..rows.len()];
        macro_rules! add_rows {
            ($($used:literal)*) => {
                match lanes {
                    $($used => for (offsets, slot) in bins.iter().zip(first_slot..) {
                        // SAFETY: the offsets were capped above at the last whole width.
                        unsafe { tally.add_at(simd, slot, &offsets.0[..$used], sums) };
                    })*
                    _ => unreachable!("a batch has one to eight lanes"),
                }
            };
        }
        // One loop for each number of lanes, so that they are unrolled.
        add_rows!(1 2 3 4 5 6 7 8);
    }
}

/// Turns bins into running sums.
#[inline(always)]
pub(super) fn accumulate(bins: &mut [f64], width: usize) {
    let (quads, stride) = (bins.as_chunks_mut::<4>().0, width / 4);
    if stride == 1 {
        let mut running = [0.0; 4];
        for quad in quads {
            running = std::array::from_fn(|k| running[k] + quad[k]);
            *quad = running;
        }
    } else {
        for at in stride..quads.len() {
            quads[at] = std::array::from_fn(|k| quads[at - stride][k] + quads[at][k]);
        }
    }
}
