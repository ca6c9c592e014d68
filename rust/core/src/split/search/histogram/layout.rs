//! Where each lane's bins lie, and filling them.

use fearless_simd::prelude::*;
use fearless_simd::u32x8;

use super::Histograms;
use crate::simd::each;
use crate::split::search::{Extent, Lane};
use crate::split::tally::Tally;
use crate::table::{LANES, Lanes, MISSING};

/// Rows whose bins are computed before any is used, so that vectors and scalars do not wait.
pub const BAND: usize = 64;

/// A lane's histogram. Bin 0 is for missing values and bin 1 for the lowest rank alone, which in
/// counts and amounts has most rows. Each later bin spans `1 << shift` ranks.
#[derive(Debug, Clone, Copy, Default)]
pub struct Layout {
    pub low: u32,
    pub shift: u32,
    /// The last bin, which is never empty.
    pub last: usize,
    /// The place of bin 0 among all bins.
    pub start: usize,
}

impl Layout {
    #[inline(always)]
    pub fn bin(&self, rank: u32) -> usize {
        let above = rank.saturating_sub(self.low) as usize;
        ((above + (1 << self.shift) - 1) >> self.shift) + usize::from(rank != MISSING)
    }

    #[inline(always)]
    pub fn last_rank(&self, bin: usize) -> u32 {
        if bin == 0 { MISSING } else { self.low + ((bin as u32 - 1) << self.shift) }
    }
}

/// The least shift that brings `last` below `count`.
#[inline(always)]
pub fn shift_to_fit(last: usize, count: usize) -> u32 {
    let shift = count.leading_zeros().saturating_sub(last.leading_zeros());
    shift + u32::from(last >> shift >= count)
}

#[inline(always)]
pub fn lay_out(lane: &Lane, rows: usize, width: usize, start: usize) -> Layout {
    let Extent { low, high, .. } = lane.extent;
    let span = high - low;
    let shift = if lane.extent.varies()
        && (lane.as_levels || Histograms::fits_exactly(&lane.extent, rows, width))
    {
        0
    } else {
        // Few enough bins to stay in cache, but where y is noise, ceilings are tight only with
        // about twice the root of the rows.
        let most_bins = match rows {
            ..4096 => (rows / width).clamp(16, 128),
            4096..262_144 => (rows / width).clamp(16, 512),
            _ => (8 * rows.isqrt() / width).max(512).min((rows / width).max(16)),
        };
        shift_to_fit(span as usize, most_bins)
    };
    Layout { low, shift, last: span.div_ceil(1 << shift) as usize + 1, start }
}

/// Adds every row to its bin in each lane. Going across lanes keeps the additions independent
/// even where one bin takes most rows.
#[inline(always)]
#[allow(unsafe_code)]
pub fn count<S: Simd, T: Tally>(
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
