//! The tally of numeric targets, and of two classes taken as 0 and 1.
//!
//! Sums are: weight, rows, each output's weighted sum, then each output's weighted absolute
//! deviation, which bounds how far a sum can stray between two known points.

mod load;

use std::marker::PhantomData;

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::loss::{Loss, Part};
use super::screen::{Screen, Screening, Sorted};
use super::{CHANNELS, Loaded, ROWS, Sums, Tally, Verdict, WEIGHT, larger, sweep_by_sums};
use crate::Result;
use crate::simd::each;
use crate::split::contest::Contest;
use crate::table::{Key, Sample, Targets, Weights};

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
            self.load_signs(simd, samples)
        } else {
            self.load_on_grid(simd, samples, by)
        }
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
    unsafe fn add_at<S: Simd>(
        &self,
        simd: S,
        first_slot: usize,
        rows: impl Iterator<Item = impl Iterator<Item = u32> + Clone>,
        sums: &mut [f64],
    ) {
        let (quads, sums) = (self.width() / 4, sums.as_mut_ptr());
        for (offsets, slot) in
            rows.zip(self.slots.quads()[first_slot * quads..].chunks_exact(quads))
        {
            for (quad, parts) in slot.iter().enumerate() {
                let parts = f64x4::load_array_ref(simd, parts);
                for offset in offsets.clone() {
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
    fn quads(&self) -> Option<&[[f64; 4]]> {
        SINGLE.then(|| self.slots.quads())
    }

    #[inline(always)]
    fn screen<S: Simd>(&mut self, simd: S, sorted: Sorted) -> Option<Screening> {
        let slots = (SINGLE && L::IS_SQUARED).then(|| &self.slots.quads()[..sorted.rows.len()])?;
        Some(self.screen.of_numbers(simd, slots, self.weight, self.first.mean, sorted))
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
