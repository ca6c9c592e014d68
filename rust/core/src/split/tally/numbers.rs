//! The tally of numeric targets, and of two classes taken as 0 and 1.
//!
//! Sums are: weight, rows, each output's weighted sum, then each output's weighted absolute
//! deviation, which bounds how far a sum can stray between two known points.

use std::marker::PhantomData;

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::loss::{Loss, Part};
use super::screen::{Screen, Screening};
use super::{
    CHANNELS, Grid, Loaded, ROWS, Sums, Tally, Verdict, WEIGHT, larger, power_of_two_below,
    smaller, sweep_by_sums,
};
use crate::Result;
use crate::simd::each;
use crate::split::contest::Contest;
use crate::table::{Key, Lanes, Sample, Targets, Weights};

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

/// One output within the node. All but `shift` is in scaled units.
#[derive(Clone, Copy, Default)]
struct Channel {
    shift: f64,
    total: f64,
    mean: f64,
    /// One over the largest deviation from the mean: the least weight per unit of excess.
    weight_per_excess: f64,
}

/// `SINGLE` promises one output, which makes the width a constant.
pub struct Numbers<'a, L, const SINGLE: bool> {
    targets: &'a Targets,
    /// Turns the loss into the criterion's impurity.
    impurity_factor: f64,
    /// Slots by width.
    slots: Sums,
    screen: Screen,
    first: Channel,
    others: Vec<Channel>,
    weight: f64,
    /// The power of two that targets were divided by, to bring them near one.
    unit: f64,
    /// Two classes under squared error, which load as -1 and 1. Their deviations are taken from
    /// zero, to be the same in every node; `tilt` times the sum corrects them.
    is_signs: bool,
    tilt: f64,
    loss: PhantomData<L>,
}

impl<'a, L: Loss, const SINGLE: bool> Numbers<'a, L, SINGLE> {
    pub fn new(targets: &'a Targets, impurity_factor: f64) -> Self {
        let others = vec![Channel::default(); targets.outputs().count() - 1];
        let (slots, first) = (Sums::default(), Channel::default());
        Self {
            targets,
            impurity_factor,
            slots,
            screen: Screen::default(),
            first,
            others,
            weight: 0.0,
            unit: 1.0,
            is_signs: L::IS_SQUARED && !targets.classes().is_empty(),
            tilt: 0.0,
            loss: PhantomData,
        }
    }

    /// The sums of one slot.
    #[inline(always)]
    pub(super) fn slot(&self, slot: u32) -> &[f64] {
        if SINGLE {
            &self.slots.quads()[slot as usize]
        } else {
            &self.slots[slot as usize * self.width()..][..self.width()]
        }
    }

    pub(super) fn unit(&self) -> f64 {
        self.unit
    }

    /// A value of the first output, back in the user's units.
    #[inline(always)]
    pub(super) fn unscaled(&self, value: f64) -> f64 {
        self.first.shift + value * self.unit
    }

    #[inline(always)]
    fn channel(&self, output: usize) -> &Channel {
        if output == 0 { &self.first } else { &self.others[output - 1] }
    }

    #[inline(always)]
    fn channel_mut(&mut self, output: usize) -> &mut Channel {
        if output == 0 { &mut self.first } else { &mut self.others[output - 1] }
    }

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
    fn load_signs<S: Simd>(&mut self, simd: S, samples: &[Sample]) -> Result<Loaded> {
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

    /// With two classes, the sides in between fill a parallelogram whose edges add one class alone.
    /// The gain is convex, so it is highest at a corner.
    #[inline(always)]
    fn corners_reach(&self, before: &[f64], after: &[f64], bar: f64) -> bool {
        let (weight, sum) = (after[WEIGHT] - before[WEIGHT], after[CHANNELS] - before[CHANNELS]);
        let (positive, negative) = (0.5 * (weight + sum), 0.5 * (weight - sum));
        let (weights, sums) = ([0.0, positive, negative, weight], [0.0, positive, -negative, sum]);
        let reaches: [bool; 4] = each(|corner| {
            let own = before[WEIGHT] + weights[corner];
            let (excess, rest) =
                (before[CHANNELS] + sums[corner] - self.first.mean * own, self.weight - own);
            (own * rest > 0.0) & L::reaches(excess, self.first.mean, [own, rest], bar)
        });
        reaches[0] | reaches[1] | reaches[2] | reaches[3] | (bar <= 0.0)
    }

    #[inline(always)]
    fn sum_of_ceilings(
        &self,
        ceiling: impl Fn(usize, &Channel) -> (f64, [f64; 2]),
        bar: f64,
    ) -> bool {
        if SINGLE {
            let (excess, weights) = ceiling(0, &self.first);
            return L::reaches(excess, self.first.mean, weights, bar);
        }
        let each = (0..self.channels()).map(|output| {
            let (excess, weights) = ceiling(output, self.channel(output));
            L::ceiling(excess, self.channel(output).mean, weights)
        });
        // NaN, from a side with no weight, must pass.
        each.sum::<f64>().partial_cmp(&bar) != Some(std::cmp::Ordering::Less)
    }
}

impl<L: Loss, const SINGLE: bool> Tally for Numbers<'_, L, SINGLE> {
    #[inline(always)]
    fn load<S: Simd>(&mut self, simd: S, samples: &[Sample], by: Weights) -> Result<Loaded> {
        if self.is_signs && by.are_whole() {
            return self.load_signs(simd, samples);
        }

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
        let unit = if L::IS_SQUARED { self.unit * self.unit } else { self.unit };
        Ok(Loaded {
            weight: self.weight,
            perfect_gain: if L::IS_SQUARED { squares } else { f64::INFINITY },
            gain_unit: unit * self.impurity_factor / outputs as f64,
            is_portable: false,
        })
    }

    #[inline(always)]
    fn width(&self) -> usize {
        (CHANNELS + 2 * self.channels()).next_multiple_of(4)
    }

    #[inline(always)]
    fn channels(&self) -> usize {
        if SINGLE { 1 } else { 1 + self.others.len() }
    }

    fn orders_levels(&self) -> bool {
        SINGLE && !L::FORBIDS_CUTS
    }

    #[inline(always)]
    fn add(&self, slot: u32, sums: &mut [f64]) {
        let width = self.width();
        let slot = self.slot(slot).as_chunks::<4>().0;
        for (sums, &parts) in sums[..width].as_chunks_mut::<4>().0.iter_mut().zip(slot) {
            *sums = each(|k| sums[k] + parts[k]);
        }
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    unsafe fn add_at<'a, S: Simd>(
        &self,
        simd: S,
        first_slot: usize,
        rows: impl Iterator<Item = &'a [u32]>,
        sums: &mut [f64],
    ) {
        let (quads, sums) = (self.width() / 4, sums.as_mut_ptr());
        for (offsets, slot) in
            rows.zip(self.slots.quads()[first_slot * quads..].chunks_exact(quads))
        {
            for (quad, parts) in slot.iter().enumerate() {
                let parts = f64x4::load_array_ref(simd, parts);
                for &offset in offsets {
                    // SAFETY: the caller vouches for a width after the offset, and a slot is that long.
                    let sums =
                        unsafe { &mut *sums.add(offset as usize).cast::<[f64; 4]>().add(quad) };
                    (f64x4::load_array_ref(simd, sums) + parts).store_array(sums);
                }
            }
        }
    }

    #[inline(always)]
    fn add_all(&self, slots: impl Iterator<Item = u32>, sums: &mut [f64]) {
        if !SINGLE {
            return slots.for_each(|slot| self.add(slot, sums));
        }
        let mut in_registers = [0.0; 4];
        slots.for_each(|slot| self.add(slot, &mut in_registers));
        sums[..4].iter_mut().zip(in_registers).for_each(|(sum, part)| *sum += part);
    }

    #[inline(always)]
    fn screen<S: Simd>(
        &mut self,
        simd: S,
        sorted: &[Lanes],
        leaf_rows: usize,
    ) -> Option<Screening> {
        let slots = (SINGLE && L::IS_SQUARED).then(|| &self.slots.quads()[..sorted.len()])?;
        Some(self.screen.of_numbers(simd, slots, self.weight, self.first.mean, sorted, leaf_rows))
    }

    #[inline(always)]
    fn judge(&self, side: &[f64]) -> Verdict {
        let parts = |output: usize| {
            let own = Part { weight: side[WEIGHT], sum: side[CHANNELS + output] };
            [
                own,
                Part {
                    weight: self.weight - own.weight,
                    sum: self.channel(output).total - own.sum,
                },
            ]
        };
        let gain = (0..self.channels()).map(parts).map(|[own, rest]| L::gain(own, rest)).sum();
        let values = each(|side| self.unscaled(parts(0)[side].sum / parts(0)[side].weight));
        Verdict { gain, rows: side[ROWS], weight: side[WEIGHT], values }
    }

    #[inline(always)]
    fn gain_alone(&self, sums: &[f64]) -> f64 {
        let excess =
            |output: usize| sums[CHANNELS + output] - self.channel(output).mean * sums[WEIGHT];
        let squares: f64 = (0..self.channels()).map(|output| excess(output) * excess(output)).sum();
        if L::IS_SQUARED { squares / sums[WEIGHT] } else { f64::INFINITY }
    }

    #[inline(always)]
    fn may_reach(&self, side: &[f64], bar: f64) -> bool {
        let weights = [side[WEIGHT], self.weight - side[WEIGHT]];
        self.sum_of_ceilings(
            |output, channel| (side[CHANNELS + output] - channel.mean * weights[0], weights),
            bar,
        )
    }

    /// Between the two ends the excess can rise by the rows above the mean and fall by those
    /// below; and a side cannot hold a large excess without some weight.
    #[inline(always)]
    fn may_reach_between(&self, before: &[f64], after: &[f64], bar: f64) -> bool {
        let bound = |output: usize, channel: &Channel| {
            let (sum, deviation) = (CHANNELS + output, CHANNELS + self.channels() + output);
            let ends = (before[sum] + after[sum]) - channel.mean * (before[WEIGHT] + after[WEIGHT]);
            let spread =
                (after[deviation] - before[deviation]) - self.tilt * (after[sum] - before[sum]);
            let excess = 0.5 * (ends.abs() + spread);
            let least = excess * channel.weight_per_excess;
            (excess, [larger(before[WEIGHT], least), larger(self.weight - after[WEIGHT], least)])
        };
        self.sum_of_ceilings(bound, bar)
            && (!self.is_signs || self.corners_reach(before, after, bar))
    }

    #[inline(always)]
    fn sweep(
        &mut self,
        keys: impl Iterator<Item = Key>,
        mut previous: u32,
        side: &mut [f64],
        contest: &mut Contest,
    ) {
        if !SINGLE {
            return sweep_by_sums(self, keys, previous, side, contest);
        }
        // The same steps with the sums in registers, and one branch that is rarely taken.
        let slots = self.slots.quads();
        let (mut weight, mut rows, mut sum) = (side[WEIGHT], side[ROWS], side[CHANNELS]);
        let mut bar = contest.bar;
        for key in keys {
            let needed = std::hint::select_unpredictable(key.rank() == previous, 0, 1_u8);
            if needed & u8::from(self.may_reach(&[weight, 0.0, sum, 0.0], bar)) != 0 {
                self.settle(&[weight, rows, sum, 0.0], previous, contest);
                bar = contest.bar;
            }
            let slot = &slots[key.owner() as usize];
            (weight, rows, sum) = (weight + slot[WEIGHT], rows + slot[ROWS], sum + slot[CHANNELS]);
            previous = key.rank();
        }
        (side[WEIGHT], side[ROWS], side[CHANNELS]) = (weight, rows, sum);
    }
}
