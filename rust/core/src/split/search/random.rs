//! Random cuts, as in extremely randomised trees. A cut turns its column into one of two ranks,
//! which any search can then score.

use std::hint::select_unpredictable;

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, i32x8, u32x8};

use super::{Extent, Lane};
use crate::simd::each;
use crate::split::NodeKey;
use crate::split::tally::{CHANNELS, ROWS, WEIGHT};
use crate::table::{Column, Key, LANES, Lanes, MISSING, Table};

/// Up to this many rows, their own values are read, which their subtree will need again.
const FEW_ROWS: usize = 16;

#[derive(Debug, Clone, Copy)]
pub struct RandomCut {
    key: NodeKey,
    extent: Extent,
    /// For numbers: the threshold and the last rank within it.
    pub threshold: Option<(f64, u32)>,
    pub missing_right: bool,
}

impl RandomCut {
    /// The ranks that a cut leaves.
    pub const SIDES: Extent = Extent { low: 1, high: 2, has_missing: false };

    /// The same cut whenever it is drawn for this node and column. Both sides get rows. The last
    /// rank within a threshold is still to be found.
    #[inline(always)]
    fn draw(node: NodeKey, index: u32, column: &Column, extent: Extent) -> Self {
        let key = node.of_column(index);
        let Extent { low, high, .. } = extent;
        let threshold = (!column.is_categorical).then(|| match low == high {
            true => (f64::INFINITY, low),
            false => (Self::threshold(node, index, column, low, high), low),
        });
        Self { key, extent, threshold, missing_right: (low == high) | key.coin() }
    }

    /// A cut for each lane that varies. The lanes look for their ranks in step, so that their
    /// cache misses overlap.
    #[inline(always)]
    pub fn draw_for_lanes<const USED: usize>(
        node: NodeKey,
        table: &Table,
        lanes: &[Lane],
        block: &[Lanes],
        cuts: &mut [Option<Self>; LANES],
    ) {
        let is_small = block.len() <= FEW_ROWS;
        for (at, lane) in lanes.iter().enumerate().take(USED) {
            let column = table.column(lane.pass.column);
            match is_small {
                true => block.iter().for_each(|row| column.prefetch(row.0[at])),
                false => [lane.extent.low, lane.extent.high]
                    .into_iter()
                    .for_each(|rank| column.prefetch(rank)),
            }
        }
        // Lanes without a threshold go through the motions on a column that has values.
        let Some(first) = lanes.iter().find(|lane| lane.extent.varies()) else { return };
        let mut columns = [table.column(first.pass.column); USED];
        let (mut thresholds, mut lasts, mut highs) = ([f64::NAN; USED], [1; USED], [1; USED]);

        for (at, lane) in
            lanes.iter().enumerate().take(USED).filter(|(_, lane)| lane.extent.varies())
        {
            let column = table.column(lane.pass.column);
            let cut = Self::draw(node, lane.pass.column, column, lane.extent);
            if let Some((threshold, low)) = cut.threshold {
                (columns[at], thresholds[at]) = (column, threshold);
                (lasts[at], highs[at]) = (low, lane.extent.high);
            }
            cuts[at] = Some(cut);
        }
        let step = |at: usize, rank: u32, last: u32| {
            select_unpredictable(columns[at].value(rank) <= thresholds[at], rank, last)
        };
        if is_small {
            for row in block {
                for (at, last) in lasts.iter_mut().enumerate() {
                    *last = step(at, row.0[at].min(highs[at]).max(1), 0).max(*last);
                }
            }
        } else {
            let mut spans = [1; USED];
            for at in (0..USED).filter(|&at| thresholds[at].is_finite()) {
                let ranks = columns[at].bracket(thresholds[at], lasts[at]..highs[at]);
                [ranks.start, ranks.end].into_iter().for_each(|rank| columns[at].prefetch(rank));
                (lasts[at], spans[at]) = (ranks.start, ranks.end - ranks.start);
            }
            for _ in 0..spans.into_iter().fold(1, u32::max).next_power_of_two().ilog2() {
                for (at, (last, span)) in lasts.iter_mut().zip(&mut spans).enumerate() {
                    (*last, *span) = (step(at, *last + *span / 2, *last), *span - *span / 2);
                }
            }
        }
        for (cut, last) in cuts.iter_mut().zip(lasts) {
            if let Some(Self { threshold: Some((_, own)), .. }) = cut {
                *own = last;
            }
        }
    }

    /// Uniform from the value of rank `low` up to, but not including, that of `high`.
    #[inline(always)]
    pub fn threshold(node: NodeKey, index: u32, column: &Column, low: u32, high: u32) -> f64 {
        let (least, most, share) =
            (column.value(low), column.value(high), node.of_column(index).uniform());
        let drawn = least * (1.0 - share) + most * share;
        if least <= drawn && drawn < most { drawn } else { least }
    }

    /// Draws a cut for a column's list in a node of `rows`, and gives the listed rows on the far
    /// side of it one rank. The rest are dropped.
    pub fn draw_for_list(
        node: NodeKey,
        index: u32,
        column: &Column,
        keys: &mut &mut [Key],
        rows: usize,
    ) -> Self {
        let ranks = keys.iter().map(|key| Column::unlisted(key.rank()));
        let ranks = ranks.chain((keys.len() < rows).then_some(column.common));
        let (low, high) =
            ranks.clone().fold((u32::MAX, 0), |(low, high), rank| (low.min(rank), high.max(rank)));
        let mut cut = Self::draw(node, index, column, Extent { low, high, has_missing: false });
        if let Some((threshold, last)) = &mut cut.threshold {
            // The ranks of the node's own rows are all that the cut will be asked about.
            let within = |&rank: &u32| column.value(rank) <= *threshold;
            *last = ranks.filter(within).fold(low, u32::max);
        }
        let is_common_right = cut.goes_right(column.common);
        let mut kept = 0;
        for at in 0..keys.len() {
            let key = keys[at];
            keys[kept] = Key::new(
                if is_common_right { Self::SIDES.low } else { !Self::SIDES.high },
                key.owner(),
            );
            kept += usize::from(cut.goes_right(Column::unlisted(key.rank())) != is_common_right);
        }
        *keys = &mut std::mem::take(keys)[..kept];
        cut
    }

    /// The weight, rows and one channel's sum on the left of each lane's threshold.
    #[inline(always)]
    pub fn left_sums<S: Simd, const USED: usize>(
        simd: S,
        cuts: &[Option<Self>; LANES],
        block: &[Lanes],
        slots: &[[f64; 4]],
        sums: &mut [[f64; 4]; LANES],
    ) {
        // Lowering every rank by one wraps the missing ones to the top.
        let lowered = u32x8::load_array(
            simd,
            each(|lane| u32::from(cuts[lane].is_some_and(|cut| cut.missing_right))),
        );
        let lasts =
            u32x8::load_array(simd, each(|lane| cuts[lane].map_or(0, |cut| cut.last_left())))
                - lowered;
        let (all, none) = (i32x8::splat(simd, -1), i32x8::splat(simd, 0));
        let (mut rows, mut weights, mut totals) =
            (none, [f64x4::splat(simd, 0.0); 2], [f64x4::splat(simd, 0.0); 2]);
        for (row, slot) in block.iter().zip(slots) {
            let is_left =
                (u32x8::load_array_ref(simd, &row.0) - lowered).simd_le(lasts).select(all, none);
            rows -= is_left;
            let (low, high) = is_left.widen();
            for (half, is_left) in [low, high].into_iter().enumerate().take(USED / 4) {
                weights[half] += (is_left & slot[WEIGHT].to_bits() as i64).bitcast::<f64x4<S>>();
                totals[half] += (is_left & slot[CHANNELS].to_bits() as i64).bitcast::<f64x4<S>>();
            }
        }
        for (lane, sums) in sums.iter_mut().enumerate().take(USED) {
            (sums[WEIGHT], sums[ROWS]) = (weights[lane / 4][lane % 4], rows[lane].into());
            sums[CHANNELS] = totals[lane / 4][lane % 4];
        }
    }

    #[inline(always)]
    fn last_left(&self) -> u32 {
        self.threshold.map_or(0, |(_, last)| last)
    }

    /// Writes the side of each cell; a lane without a cut keeps its ranks.
    #[inline(always)]
    pub fn apply(cuts: &[Option<Self>; LANES], block: &[Lanes], sides: &mut [Lanes]) {
        let lasts: [_; LANES] = each(|lane| cuts[lane].map_or(0, |cut| cut.last_left()));
        let missing: [_; LANES] =
            each(|lane| 1 + u32::from(cuts[lane].is_some_and(|cut| cut.missing_right)));
        let is_cut: [_; LANES] = each(|lane| cuts[lane].is_some());
        for (row, sides) in block.iter().zip(&mut *sides) {
            for lane in 0..LANES {
                let rank = row.0[lane];
                let side =
                    if rank == MISSING { missing[lane] } else { 1 + u32::from(rank > lasts[lane]) };
                sides.0[lane] = if is_cut[lane] { side } else { rank };
            }
        }
        for (lane, cut) in cuts.iter().enumerate() {
            if let Some(cut) = cut.filter(|cut| cut.threshold.is_none()) {
                for (row, sides) in block.iter().zip(&mut *sides) {
                    sides.0[lane] = 1 + u32::from(cut.goes_right(row.0[lane]));
                }
            }
        }
    }

    #[inline(always)]
    pub fn goes_right(&self, rank: u32) -> bool {
        match self.threshold {
            _ if rank == MISSING => self.missing_right,
            Some((_, last_left)) => rank > last_left,
            None if rank == self.extent.low => false,
            None => rank == self.extent.high || self.key.derive(rank.into()).coin(),
        }
    }
}
