//! Screening the sorted lanes of a small node for squared error or Gini, in single precision.
//!
//! All eight lanes are swept at once, without a branch. Every estimate errs upwards, so it only
//! rules cuts out: those that remain are judged exactly.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f64x4, u32x8};

use super::{CHANNELS, WEIGHT};
use crate::simd::each;
use crate::split::search::{NETWORK_ROWS, unpack};
use crate::table::{LANES, Lanes};

/// With more classes in the node, a sweep of each lane costs less.
pub const MOST_CLASSES: usize = 16;

const PLACE_MASK: u32 = NETWORK_ROWS as u32 - 1;

/// A node's rows with every lane sorted.
#[derive(Clone, Copy)]
pub struct Sorted<'a> {
    pub rows: &'a [Lanes],
    /// Cuts that leave fewer rows on a side are passed over.
    pub leaf_rows: usize,
    /// The bit set of the lanes that hold levels.
    pub level_lanes: u32,
    /// Whether only the first half of the lanes is in use.
    pub is_narrow: bool,
}

/// Each lane's two highest estimates. An estimate's bits sort as it does; the lowest eight are
/// replaced by the number of rows left of the cut. Zero stands for no cut.
pub struct Screening {
    best: [u32; LANES],
    second: [u32; LANES],
    /// For lanes of levels: the gain of giving every level a child of its own.
    alone: [f32; LANES],
    gain_unit: f64,
}

impl Screening {
    #[inline(always)]
    fn ceiling(&self, estimate: u32) -> f64 {
        f64::from(f32::from_bits(estimate | PLACE_MASK)) * self.gain_unit
    }

    /// The lane of the bit set `lanes` with the highest estimate, if that may reach `bar`.
    #[inline(always)]
    pub fn leader<S: Simd>(&self, simd: S, lanes: u32, bar: f64) -> Option<usize> {
        let numbers = u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]);
        let is_out = ((u32x8::splat(simd, lanes) >> numbers) & 1).simd_eq(0);
        let tagged = (u32x8::load_array(simd, self.best) & !PLACE_MASK) | (numbers ^ 7);
        let highest = is_out.select(u32x8::splat(simd, 0), tagged).reduce_max();
        (highest > PLACE_MASK && self.ceiling(highest) >= bar).then_some(!highest as usize % LANES)
    }

    /// Whether any subset of a lane's levels may reach `bar`.
    #[inline(always)]
    pub fn has_hopeful_levels(&self, lane: usize, bar: f64) -> bool {
        f64::from(self.alone[lane]) * self.gain_unit >= bar
    }

    /// The rows left of a lane's most promising cut.
    #[inline(always)]
    pub fn left_rows(&self, lane: usize) -> usize {
        (self.best[lane] & PLACE_MASK) as usize
    }

    /// Whether any other cut of the lane may reach `bar`.
    #[inline(always)]
    pub fn has_rival(&self, lane: usize, bar: f64) -> bool {
        (self.second[lane] != 0) & (self.ceiling(self.second[lane]) >= bar)
    }
}

pub struct Screen {
    /// By slot: its share of the node's weight, and its excess or its channel.
    pairs: Box<[[f32; 2]; NETWORK_ROWS]>,
}

impl Default for Screen {
    fn default() -> Self {
        Self { pairs: Box::new([[0.0; 2]; NETWORK_ROWS]) }
    }
}

impl Screen {
    /// For one number, given each slot's sums and the node's weight and mean.
    #[inline(always)]
    pub fn of_numbers<S: Simd>(
        &mut self,
        simd: S,
        slots: &[[f64; 4]],
        weight: f64,
        mean: f64,
        sorted: Sorted,
    ) -> Screening {
        let (per_weight, mut size) = (1.0 / weight, 0.0);
        for (pair, slot) in self.pairs.iter_mut().zip(slots) {
            let excess = slot[CHANNELS] - mean * slot[WEIGHT];
            *pair = [(slot[WEIGHT] * per_weight) as f32, (excess * per_weight) as f32];
            size += pair[1].abs();
        }
        // The floor covers the rounding of the mean, and keeps squares clear of underflow.
        let slack = size * rounding(sorted) + 1e-15;
        let mut excess = f32x8::splat(simd, 0.0);
        self.sweep(
            simd,
            sorted,
            weight,
            #[inline(always)]
            |_, own, kept| {
                excess = excess * kept + own;
                excess.abs() + slack
            },
        )
    }

    /// For classes, given each slot's weight and channel, and each channel's share of the node.
    #[inline(always)]
    pub fn of_classes<S: Simd>(
        &mut self,
        simd: S,
        slots: impl Iterator<Item = (f64, u32)>,
        weight: f64,
        shares: &[f64],
        sorted: Sorted,
    ) -> Screening {
        let per_weight = 1.0 / weight;
        for (pair, (own, channel)) in self.pairs.iter_mut().zip(slots) {
            *pair = [(own * per_weight) as f32, channel as i32 as f32];
        }
        // With a fixed number of channels, their sums stay in registers.
        match shares.len() {
            ..=2 => self.sweep_classes::<S, 2>(simd, weight, shares, sorted),
            3..=4 => self.sweep_classes::<S, 4>(simd, weight, shares, sorted),
            5..=8 => self.sweep_classes::<S, 8>(simd, weight, shares, sorted),
            9..=12 => self.sweep_classes::<S, 12>(simd, weight, shares, sorted),
            _ => self.sweep_classes::<S, MOST_CLASSES>(simd, weight, shares, sorted),
        }
    }

    #[inline(always)]
    fn sweep_classes<S: Simd, const CLASSES: usize>(
        &self,
        simd: S,
        weight: f64,
        shares: &[f64],
        sorted: Sorted,
    ) -> Screening {
        let zero = f32x8::splat(simd, 0.0);
        let last = shares.len() - 1;
        let shares: [f32; CLASSES] = each(|at| shares[at.min(last)] as f32 * f32::from(at <= last));
        let mut excesses = [zero; CLASSES];
        // The channels' sums of sizes add up to at most two.
        let slack = 3.0 * rounding(sorted);
        self.sweep(
            simd,
            sorted,
            weight,
            #[inline(always)]
            |own, channel, kept| {
                let mut squares = zero;
                for (number, (excess, &share)) in excesses.iter_mut().zip(&shares).enumerate() {
                    *excess = *excess * kept
                        + (channel.simd_eq(number as f32).select(own, zero) - own * share);
                    squares += *excess * *excess;
                }
                squares.sqrt() + slack
            },
        )
    }

    /// `add` takes a row of pairs and the factor, 1 or 0, by which to keep the excess so far. It
    /// returns a bound on the size of the new excess.
    #[inline(always)]
    fn sweep<S: Simd>(
        &self,
        simd: S,
        sorted: Sorted,
        weight: f64,
        add: impl FnMut(f32x8<S>, f32x8<S>, f32x8<S>) -> f32x8<S>,
    ) -> Screening {
        match sorted.level_lanes {
            0 => self.sweep_with::<S, false>(simd, sorted, weight, add),
            _ => self.sweep_with::<S, true>(simd, sorted, weight, add),
        }
    }

    /// In a lane of levels the sums start afresh at each level, whose gains alone are added up.
    #[inline(always)]
    fn sweep_with<S: Simd, const LEVELS: bool>(
        &self,
        simd: S,
        sorted: Sorted,
        weight: f64,
        mut add: impl FnMut(f32x8<S>, f32x8<S>, f32x8<S>) -> f32x8<S>,
    ) -> Screening {
        let Sorted { rows, leaf_rows, level_lanes, is_narrow } = sorted;
        let (none, zero, one) =
            (u32x8::splat(simd, 0), f32x8::splat(simd, 0.0), f32x8::splat(simd, 1.0));
        let (mut best, mut second, mut share, mut alone, mut kept) = (none, none, zero, zero, one);
        let whole = one - 4.0 * rounding(sorted);
        let kept_at_end =
            f32x8::load_array(simd, each(|lane| f32::from(level_lanes >> lane & 1 == 0)));
        let last_cut = rows.len().saturating_sub(leaf_rows);
        for (left_rows, row) in (1..).zip(&rows[..if LEVELS { rows.len() } else { last_cut }]) {
            let pair = |lane: usize| {
                bytemuck::cast::<_, f64>(self.pairs[unpack(row.0[lane]).owner() as usize])
            };
            let low: f32x8<S> =
                f64x4::load_array(simd, [pair(0), pair(1), pair(2), pair(3)]).bitcast();
            let high: f32x8<S> = match is_narrow {
                true => low,
                false => f64x4::load_array(simd, [pair(4), pair(5), pair(6), pair(7)]).bitcast(),
            };
            // Adding zero keeps the compiler from taking the pairs apart one number at a time.
            let (own, other) = (low + 0.0).deinterleave(high + 0.0);
            share = share * kept + own;
            let most = add(own, other, kept);
            let next =
                rows.get(left_rows).map_or(none - 1, |next| u32x8::load_array_ref(simd, &next.0));
            let is_tied =
                (u32x8::load_array_ref(simd, &row.0) | PLACE_MASK).simd_eq(next | PLACE_MASK);
            if LEVELS {
                alone += is_tied.select(zero, most * most / (share * whole));
                kept = is_tied.select(one, kept_at_end);
            }
            if left_rows >= leaf_rows && (!LEVELS || left_rows <= last_cut) {
                let gain: u32x8<S> = (most * most / (share * (whole - share).max(1e-18))).bitcast();
                let estimate = is_tied.select(none, gain & !PLACE_MASK | left_rows as u32);
                (best, second) = (best.max(estimate), second.max(best.min(estimate)));
            }
        }
        Screening {
            best: best.to_array(),
            second: second.to_array(),
            alone: alone.to_array(),
            gain_unit: weight,
        }
    }
}

/// Bounds the rounding of a sum over these rows, relative to the sum of the terms' sizes.
#[inline(always)]
fn rounding(sorted: Sorted) -> f32 {
    (sorted.rows.len() + MOST_CLASSES) as i32 as f32 * f32::EPSILON / 2.0
}
