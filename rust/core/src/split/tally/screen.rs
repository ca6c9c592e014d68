//! Screening the sorted lanes of a small node for squared error, in single precision.
//!
//! All eight lanes are swept at once, without a branch. Every estimate errs upwards, so it only
//! rules cuts out: those that remain are judged exactly.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f64x4, u32x8};

use super::{CHANNELS, WEIGHT};
use crate::split::search::{NETWORK_ROWS, unpack};
use crate::table::{LANES, Lanes};

/// Bounds the rounding of up to 256 single-precision additions, relative to the sum of sizes.
const ROUNDING: f32 = (NETWORK_ROWS + 4) as f32 * f32::EPSILON / 2.0;

const PLACE_MASK: u32 = NETWORK_ROWS as u32 - 1;

/// Each lane's two highest estimates. An estimate's bits sort as it does; the lowest eight are
/// replaced by the number of rows left of the cut. Zero stands for no cut.
pub struct Screening {
    best: [u32; LANES],
    second: [u32; LANES],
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
    /// By slot: its weight and its excess, each over the node's weight.
    pairs: Box<[[f32; 2]; NETWORK_ROWS]>,
}

impl Default for Screen {
    fn default() -> Self {
        Self { pairs: Box::new([[0.0; 2]; NETWORK_ROWS]) }
    }
}

impl Screen {
    #[inline(always)]
    pub fn run<S: Simd>(
        &mut self,
        simd: S,
        slots: &[[f64; 4]],
        weight: f64,
        mean: f64,
        sorted: &[Lanes],
        leaf_rows: usize,
    ) -> Screening {
        let (per_weight, mut size) = (1.0 / weight, 0.0);
        for (pair, slot) in self.pairs.iter_mut().zip(slots) {
            let excess = slot[CHANNELS] - mean * slot[WEIGHT];
            *pair = [(slot[WEIGHT] * per_weight) as f32, (excess * per_weight) as f32];
            size += pair[1].abs();
        }
        // The floor covers the rounding of the mean, and keeps squares clear of underflow.
        let slack = size * ROUNDING + 1e-15;
        let mut sums = [f32x8::splat(simd, 0.0); 2];
        let [mut best, mut second] = [u32x8::splat(simd, 0); 2];
        let (none, whole) = (best, f32x8::splat(simd, 1.0 - 3.0 * ROUNDING));
        let cuts = sorted.len().saturating_sub(leaf_rows);
        for (left_rows, rows) in (1_u32..).zip(sorted.windows(2).take(cuts)) {
            let pair = |lane: usize| {
                bytemuck::cast::<_, f64>(self.pairs[unpack(rows[0].0[lane]).owner() as usize])
            };
            let low: f32x8<S> =
                f64x4::load_array(simd, [pair(0), pair(1), pair(2), pair(3)]).bitcast();
            let high: f32x8<S> =
                f64x4::load_array(simd, [pair(4), pair(5), pair(6), pair(7)]).bitcast();
            sums = [sums[0] + low, sums[1] + high];
            let (share, excess) = sums[0].deinterleave(sums[1]);
            if (left_rows as usize) < leaf_rows {
                continue;
            }
            let most = excess.abs() + slack;
            let gain: u32x8<S> = (most * most / (share * (whole - share).max(1e-18))).bitcast();
            let this = u32x8::load_array_ref(simd, &rows[0].0) | PLACE_MASK;
            let next = u32x8::load_array_ref(simd, &rows[1].0) | PLACE_MASK;
            let estimate = this.simd_eq(next).select(none, gain & !PLACE_MASK | left_rows);
            (best, second) = (best.max(estimate), second.max(best.min(estimate)));
        }
        Screening { best: best.to_array(), second: second.to_array(), gain_unit: weight }
    }
}
