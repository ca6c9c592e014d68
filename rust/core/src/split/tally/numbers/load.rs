//! Loading a node's targets: centred, scaled to about one, and put on the grid.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::{Channel, Numbers};
use crate::Result;
use crate::simd::each;
use crate::split::tally::loss::{Loss, Part};
use crate::split::tally::{
    CHANNELS, Grid, Loaded, ROWS, Tally, WEIGHT, larger, power_of_two_below, smaller,
};
use crate::table::{Sample, Targets, Weights};

/// Runs the body on each four samples and on those left over, with the place of the first. A
/// macro, so that the main loop is compiled for exactly four.
macro_rules! in_fours {
    ($samples:expr, |$first:pat_param, $four:ident| $body:block) => {
        let (fours, rest) = $samples.as_chunks::<4>();
        for (index, $four) in fours.iter().enumerate() {
            let $first = 4 * index;
            $body
        }
        if !rest.is_empty() {
            let ($first, $four) = (4 * fours.len(), rest);
            $body
        }
    };
}

/// In one order at every vector level.
#[inline(always)]
fn sum_of<S: Simd>(parts: f64x4<S>) -> f64 {
    (parts[0] + parts[2]) + (parts[1] + parts[3])
}

impl<L: Loss, const SINGLE: bool> Numbers<'_, L, SINGLE> {
    /// The weights and the targets of up to four samples; the places left over weigh nothing.
    #[inline(always)]
    fn four<S: Simd>(
        targets: &Targets,
        simd: S,
        samples: &[Sample],
        by: Weights,
        output: usize,
    ) -> [f64x4<S>; 2] {
        let last = samples.len() - 1;
        let weights = f64x4::load_array(simd, each(|k| by.of(&samples[k.min(last)])));
        let present = f64x4::load_array(simd, [0.0, 1.0, 2.0, 3.0]).simd_le(last as u32 as f64);
        let weights =
            if last == 3 { weights } else { present.select(weights, f64x4::splat(simd, 0.0)) };
        [weights, f64x4::load_array(simd, each(|k| targets.of(&samples[k.min(last)], output)))]
    }

    /// Sets each channel's shift, a rough mean in `mean`, and its half range in `total`.
    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S, samples: &[Sample], by: Weights) -> f64 {
        let mut weight = 0.0;
        for output in 0..self.channels() {
            let origin = self.targets.of(&samples[0], output);
            let [mut low, mut high] = [f64x4::splat(simd, origin); 2];
            let [mut offsets, mut weights] = [f64x4::splat(simd, 0.0); 2];
            in_fours!(samples, |_, four| {
                let [weight, target] = Self::four(self.targets, simd, four, by, output);
                (low, high) = (low.min(target), high.max(target));
                offsets += weight * (target - origin);
                weights += weight;
            });
            let (low, high) = (low.reduce_min(), high.reduce_max());
            let (shift, reach) = match L::IS_SQUARED {
                true => (low / 2.0 + high / 2.0, high / 2.0 - low / 2.0),
                false => (0.0, high),
            };
            weight = sum_of(weights);
            // Clamped, because the offsets of targets near the largest double overflow.
            let mean = smaller(larger(origin + sum_of(offsets) / weight, low), high);
            *self.channel_mut(output) =
                Channel { shift, total: reach, mean, weight_per_excess: 0.0 };
        }
        weight
    }

    /// Loads two classes with whole weights, which need no grid.
    #[inline(always)]
    pub(super) fn load_signs<S: Simd>(&mut self, simd: S, samples: &[Sample]) -> Result<Loaded> {
        let quad = |parts: [f64; 4]| f64x4::load_array(simd, parts);
        let (per_row, per_weight, per_positive) =
            (quad([0.0, 1.0, 0.0, 0.0]), quad([1.0, 0.0, -1.0, 1.0]), quad([0.0, 0.0, 2.0, 0.0]));
        let slots = self.slots.scratch(4 * (samples.len() + 1))?.as_chunks_mut::<4>().0;
        let mut totals = quad([0.0; 4]);
        for (sample, slot) in samples.iter().zip(&mut *slots) {
            let parts = (per_weight + per_positive * sample.target)
                * f64::from(sample.count as i32)
                + per_row;
            parts.store_array(slot);
            totals += parts;
        }
        slots[samples.len()] = [0.0; 4];
        let (weight, total) = (totals[WEIGHT], totals[CHANNELS]);
        let mean = total / weight;
        self.first = Channel { shift: 0.5, total, mean, weight_per_excess: 0.5 };
        (self.weight, self.unit, self.tilt) = (weight, 0.5, mean);
        let perfect_gain = (weight - total) * (weight + total) / weight;
        Ok(Loaded {
            weight,
            perfect_gain,
            gain_unit: 0.25 * self.impurity_factor,
            is_portable: true,
        })
    }

    #[inline(always)]
    pub(super) fn load_on_grid<S: Simd>(
        &mut self,
        simd: S,
        samples: &[Sample],
        by: Weights,
    ) -> Result<Loaded> {
        let (outputs, width) = (self.channels(), self.width());
        let grid = Grid::new(self.measure(simd, samples, by));
        let reach =
            (0..outputs).fold(0.0, |reach, output| larger(reach, self.channel(output).total));
        self.unit = power_of_two_below(reach);
        let scale = 1.0 / self.unit;
        let mut squares = f64x4::splat(simd, 0.0);
        for output in 0..outputs {
            let Channel { shift, mean, total: reach, .. } = *self.channel(output);
            let rough_mean = if self.is_signs { 0.0 } else { (mean - shift) * scale };
            let slots = self.slots.scratch((samples.len() + 4) * width)?;
            let [mut weights, mut sums] = [f64x4::splat(simd, 0.0); 2];
            in_fours!(samples, |first, four| {
                let [weight, target] = Self::four(self.targets, simd, four, by, output);
                // Snapped before it is weighted too, so that a whole weight equals repeated rows.
                let target = grid.snap((target - shift) * scale);
                let snapped = grid.snap(weight).max(grid.step);
                let weight = if four.len() == 4 {
                    snapped
                } else {
                    weight.simd_gt(0.0).select(snapped, weight)
                };
                let (sum, deviation) = (grid.snap(weight * target), (target - rough_mean).abs());
                let spread = weight * deviation;
                let four_slots = &mut slots[first * width..][..4 * width];
                for (k, slot) in four_slots.chunks_exact_mut(width).enumerate() {
                    (slot[WEIGHT], slot[ROWS]) = (weight[k], 1.0);
                    (slot[CHANNELS + output], slot[CHANNELS + outputs + output]) =
                        (sum[k], spread[k]);
                }
                squares += spread * deviation;
                weights += weight;
                sums += sum;
            });
            slots[samples.len() * width..][..width].fill(0.0);
            let total = sum_of(sums);
            self.weight = sum_of(weights);
            let mean = total / self.weight;
            let weight_per_excess = 1.0 / larger(reach * scale + mean.abs(), f64::EPSILON);
            *self.channel_mut(output) = Channel { shift, total, mean, weight_per_excess };
        }
        self.tilt = if self.is_signs { self.first.mean } else { 0.0 };
        let squares = sum_of(squares) - self.tilt * self.first.total;
        let positive = self.first.total;
        let perfect_gain = match (L::IS_SQUARED, self.targets.classes().is_empty()) {
            (true, _) => squares,
            (false, false) => L::gain(
                Part { weight: positive, sum: positive },
                Part { weight: self.weight - positive, sum: 0.0 },
            ),
            (false, true) => f64::INFINITY,
        };
        let unit = if L::IS_SQUARED { self.unit * self.unit } else { self.unit };
        Ok(Loaded {
            weight: self.weight,
            perfect_gain,
            gain_unit: unit * self.impurity_factor / outputs as f64,
            is_portable: false,
        })
    }
}
