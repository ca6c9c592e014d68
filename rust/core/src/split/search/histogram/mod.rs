//! Large nodes: histogram, bound, refine.
//!
//! Each column's ranks in the node are cut into bins of equal span. The sums at the edges of the
//! bins give real cuts, which raise the bar, and a ceiling on every cut in between. Only bins whose
//! ceiling reaches the bar are sorted and swept, so the result is exact.

mod layout;

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{i32x8, u8x64, u32x8};

use self::layout::{BAND, Layout, count, lay_out, shift_to_fit};
use super::sorted::zeroed;
use super::{Extent, Lane, Sweeper};
use crate::parallel::Workers;
use crate::simd::apart;
use crate::split::contest::{Contest, Pass};
use crate::split::tally::{ROWS, Sums, Tally, accumulate};
use crate::table::{Key, LANES, Lanes};
use crate::{Result, memory};

/// Bins that are bounded together before any of them is looked at.
const GROUP: usize = 8;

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
    #[allow(clippy::too_many_arguments)] // Each is borrowed apart.
    pub fn search<S: Simd, T: Tally>(
        &mut self,
        simd: S,
        tally: &mut T,
        block: &[Lanes],
        lanes: &[Lane],
        sweeper: &mut Sweeper,
        contest: &mut Contest,
        workers: &Workers,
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
        workers.checkpoint_after(block.len())?;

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
            apart!(simd, self.refine(simd, tally, block, &layouts, sums, contest, workers))?;
        }
        self.sums = buffer;
        Ok(())
    }

    /// Sorts and sweeps the rows of the bins that are still hopeful.
    #[inline(always)]
    #[allow(clippy::too_many_arguments)] // Each is borrowed apart.
    fn refine<S: Simd, T: Tally>(
        &mut self,
        simd: S,
        tally: &mut T,
        block: &[Lanes],
        layouts: &[Layout; LANES],
        sums: &[f64],
        contest: &mut Contest,
        workers: &Workers,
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

        let keys = workers.scratch(&mut self.keys, rows as usize + 1)?;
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
            workers.checkpoint_every(first_slot as usize)?;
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
                workers.checkpoint_after(block.len())?;
                workers.sort(keys)?;
                contest.pass = *pass;
                let side = zeroed(&mut self.side, width);
                side.copy_from_slice(before);
                tally.sweep(keys.iter().copied(), keys[0].rank(), side, contest);
                if let Some(best) =
                    contest.best.as_ref().filter(|best| best.pass.order == pass.order)
                {
                    let after = keys.partition_point(|key| key.rank() <= best.last_left);
                    if (1..keys.len()).contains(&after) && keys[after - 1].rank() == best.last_left
                    {
                        contest.note_first_right(keys[after].rank());
                    }
                }
            }
        }
        Ok(())
    }
}
