//! The tally of numeric targets, and of two classes taken as 0 and 1.
//!
//! Sums are: weight, rows, each output's weighted sum, then each output's weighted absolute
//! deviation, which bounds how far a sum can stray between two known points.

use std::marker::PhantomData;

use super::loss::{Loss, Part};
use super::{
    CHANNELS, Grid, Loaded, ROWS, Tally, Verdict, WEIGHT, larger, power_of_two_below, smaller,
    sweep_by_sums,
};
use crate::split::contest::Contest;
use crate::table::{Key, Sample, Targets};
use crate::{Result, memory};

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
    slots: Vec<f64>,
    first: Channel,
    others: Vec<Channel>,
    weight: f64,
    /// The power of two that targets were divided by, to bring them near one.
    unit: f64,
    loss: PhantomData<L>,
}

impl<'a, L: Loss, const SINGLE: bool> Numbers<'a, L, SINGLE> {
    pub fn new(targets: &'a Targets, impurity_factor: f64) -> Self {
        let others = vec![Channel::default(); targets.outputs().count() - 1];
        let (slots, first) = (Vec::new(), Channel::default());
        Self {
            targets,
            impurity_factor,
            slots,
            first,
            others,
            weight: 0.0,
            unit: 1.0,
            loss: PhantomData,
        }
    }

    /// The sums of one slot.
    #[inline(always)]
    pub(super) fn slot(&self, slot: u32) -> &[f64] {
        &self.slots[slot as usize * self.width()..][..self.width()]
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

    /// Sets each channel's shift, a rough mean in `mean`, and its half range in `total`.
    #[inline(always)]
    fn measure(&mut self, samples: &[Sample]) -> f64 {
        let mut weight = 0.0;
        for output in 0..self.channels() {
            let origin = self.targets.of(&samples[0], output);
            let (mut low, mut high, mut offsets) = (origin, origin, 0.0);
            weight = 0.0;
            for sample in samples {
                let target = self.targets.of(sample, output);
                (low, high) = (smaller(low, target), larger(high, target));
                offsets += sample.weight * (target - origin);
                weight += sample.weight;
            }
            let (shift, reach) = match L::IS_SQUARED {
                true => (low / 2.0 + high / 2.0, high / 2.0 - low / 2.0),
                false => (0.0, high),
            };
            // Clamped, because the offsets of targets near the largest double overflow.
            let mean = smaller(larger(origin + offsets / weight, low), high);
            *self.channel_mut(output) =
                Channel { shift, total: reach, mean, weight_per_excess: 0.0 };
        }
        weight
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
    fn load(&mut self, samples: &[Sample]) -> Result<Loaded> {
        let (outputs, width) = (self.channels(), self.width());
        let grid = Grid::new(self.measure(samples));
        let reach =
            (0..outputs).fold(0.0, |reach, output| larger(reach, self.channel(output).total));
        self.unit = power_of_two_below(reach);
        let scale = 1.0 / self.unit;
        let mut squares = 0.0;
        for output in 0..outputs {
            let Channel { shift, mean, total: reach, .. } = *self.channel(output);
            let rough_mean = (mean - shift) * scale;
            let slots = memory::scratch(&mut self.slots, samples.len() * width)?;
            let (mut weight, mut total) = (0.0, 0.0);
            for (sample, slot) in samples.iter().zip(slots.chunks_exact_mut(width)) {
                // Snapped before it is weighted too, so that a whole weight equals repeated rows.
                let target = grid.snap((self.targets.of(sample, output) - shift) * scale);
                let own_weight = grid.snap_weight(sample.weight);
                let (sum, deviation) = (grid.snap(own_weight * target), target - rough_mean);
                (slot[WEIGHT], slot[ROWS]) = (own_weight, 1.0);
                slot[CHANNELS + output] = sum;
                slot[CHANNELS + outputs + output] = own_weight * deviation.abs();
                squares += own_weight * deviation * deviation;
                weight += own_weight;
                total += sum;
            }
            let mean = total / weight;
            let weight_per_excess = 1.0 / larger(reach * scale + mean.abs(), f64::EPSILON);
            *self.channel_mut(output) = Channel { shift, total, mean, weight_per_excess };
            self.weight = weight;
        }
        let unit = if L::IS_SQUARED { self.unit * self.unit } else { self.unit };
        Ok(Loaded {
            weight: self.weight,
            perfect_gain: if L::IS_SQUARED { squares } else { f64::INFINITY },
            gain_unit: unit * self.impurity_factor / outputs as f64,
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
        SINGLE
    }

    #[inline(always)]
    fn add(&self, slot: u32, sums: &mut [f64]) {
        let width = self.width();
        let slot = self.slot(slot).as_chunks::<4>().0;
        for (sums, &parts) in sums[..width].as_chunks_mut::<4>().0.iter_mut().zip(slot) {
            *sums = std::array::from_fn(|k| sums[k] + parts[k]);
        }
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
        let values = parts(0).map(|part| self.unscaled(part.sum / part.weight));
        Verdict { gain, rows: side[ROWS], weight: side[WEIGHT], values }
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
            let excess = 0.5 * (ends.abs() + (after[deviation] - before[deviation]));
            let least = excess * channel.weight_per_excess;
            (excess, [larger(before[WEIGHT], least), larger(self.weight - after[WEIGHT], least)])
        };
        self.sum_of_ceilings(bound, bar)
    }

    #[inline]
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
        let slots = self.slots.as_chunks::<4>().0;
        let (mut weight, mut rows, mut sum) = (side[WEIGHT], side[ROWS] as u32, side[CHANNELS]);
        let mut bar = contest.bar;
        for key in keys {
            let needed = std::hint::select_unpredictable(key.rank() == previous, 0, 1_u8);
            if needed & u8::from(self.may_reach(&[weight, 0.0, sum, 0.0], bar)) != 0 {
                self.settle(&[weight, f64::from(rows), sum, 0.0], previous, contest);
                bar = contest.bar;
            }
            let slot = &slots[key.owner() as usize];
            (weight, rows, sum) = (weight + slot[WEIGHT], rows + 1, sum + slot[CHANNELS]);
            previous = key.rank();
        }
        (side[WEIGHT], side[ROWS], side[CHANNELS]) = (weight, f64::from(rows), sum);
    }
}
