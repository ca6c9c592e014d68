//! The tally of any number of classes and outputs. Only the classes present in the node get a
//! channel, so deep nodes are cheap however many classes there are.

mod load;

use std::marker::PhantomData;

use fearless_simd::f64x2;
use fearless_simd::prelude::*;

use super::loss::{Loss, Part};
use super::screen::{MOST_CLASSES, Screen, Screening, Sorted};
use super::{CHANNELS, Grid, Loaded, ROWS, Tally, Verdict, WEIGHT, larger, sweep_by_sums};
use crate::Result;
use crate::simd::each;
use crate::split::contest::Contest;
use crate::table::{Key, Sample, Targets, Weights};

#[derive(Clone, Copy, Default)]
#[repr(align(16))]
struct Slot {
    weight: f64,
    rows: f32,
    /// The place of the class in a side's sums.
    place: u32,
}

/// What a row adds below the point of a packed sum, whose whole part is the weight. Both are exact
/// while the weight is under a quarter of the inverse.
const PER_ROW: f64 = 1.0 / (1 << 27) as f64;

/// Adding this rounds a number, and leaves it in the low bits.
const WHOLE: f64 = (1_u64 << 52) as f64;

/// `SINGLE` promises one output.
pub struct Classes<'a, L, const SINGLE: bool> {
    targets: &'a Targets,
    impurity_factor: f64,
    /// Where each output's classes start among all classes.
    first_class: Vec<usize>,
    /// By class: its weight in steps, which is zero between loads, and its place in the sums.
    counted: Vec<i64>,
    place_of: Vec<u32>,
    /// By place: the class, the node's total, and its share. Shares are zero off the channels.
    class_at: Vec<u32>,
    totals: Vec<f64>,
    shares: Vec<f64>,
    /// Slots by outputs.
    slots: Vec<Slot>,
    screen: Screen,
    channels: usize,
    weight: f64,
    lightest: f64,
    squared_shares: f64,
    /// Whether a bin counts its rows within its channels, which halves the writes.
    is_packed: bool,
    loss: PhantomData<L>,
}

impl<'a, L: Loss, const SINGLE: bool> Classes<'a, L, SINGLE> {
    pub fn new(targets: &'a Targets, impurity_factor: f64) -> Self {
        let places = targets.outputs().width() + CHANNELS + 4;
        Self {
            targets,
            impurity_factor,
            first_class: targets.outputs().class_spans().map(|span| span.start).collect(),
            counted: vec![0; targets.outputs().width()],
            place_of: vec![0; places],
            class_at: vec![0; places],
            totals: vec![0.0; places],
            shares: vec![0.0; places],
            slots: Vec::new(),
            screen: Screen::default(),
            channels: 0,
            weight: 0.0,
            lightest: 0.0,
            squared_shares: 0.0,
            is_packed: false,
            loss: PhantomData,
        }
    }

    #[inline(always)]
    fn outputs(&self) -> usize {
        if SINGLE { 1 } else { self.first_class.len() }
    }

    #[inline(always)]
    fn slots_of(&self, slot: u32) -> &[Slot] {
        &self.slots[slot as usize * self.outputs()..][..self.outputs()]
    }

    /// Whether the channels' ceilings reach `bar`, given each one's excess from its sums at two
    /// points and its share. Four places are taken at a time, to become one vector.
    #[inline(always)]
    fn ceilings_reach(
        &self,
        points: [&[f64]; 2],
        weights: [f64; 2],
        bar: f64,
        excess: impl Fn(f64, f64, f64) -> f64,
    ) -> bool {
        let quads = self.width() / 4;
        let (before, after) =
            (&points[0].as_chunks::<4>().0[..quads], &points[1].as_chunks::<4>().0[..quads]);
        let shares = &self.shares.as_chunks::<4>().0[..quads];
        let mut sums = [0.0; 4];
        for ((before, after), shares) in before.iter().zip(after).zip(shares) {
            for k in 0..4 {
                let excess = excess(before[k], after[k], shares[k]);
                let term = if L::IS_SQUARED {
                    excess * excess
                } else {
                    L::ceiling(excess, shares[k], weights)
                };
                sums[k] += if shares[k] > 0.0 { term } else { 0.0 };
            }
        }
        let (sum, [a, b]) = ((sums[0] + sums[2]) + (sums[1] + sums[3]), weights);
        if L::IS_SQUARED { sum * (a + b) >= bar * (a * b) } else { sum >= bar }
    }
}

impl<L: Loss, const SINGLE: bool> Tally for Classes<'_, L, SINGLE> {
    #[inline(always)]
    fn load<S: Simd>(&mut self, _: S, samples: &[Sample], weights: Weights) -> Result<Loaded> {
        if weights.are_whole() {
            return self.load_in_steps(samples, 1.0, |sample| sample.count.into());
        }
        let step = Grid::new(weights.total(samples)).step;
        self.load_in_steps(samples, step, |sample| {
            ((weights.of(sample) / step + 0.5) as i64).max(1)
        })
    }

    #[inline(always)]
    fn width(&self) -> usize {
        (CHANNELS + self.channels).next_multiple_of(4)
    }

    fn channels(&self) -> usize {
        self.channels
    }

    fn orders_levels(&self) -> bool {
        SINGLE && self.channels == 2
    }

    #[inline(always)]
    fn add(&self, slot: u32, sums: &mut [f64]) {
        let slots = self.slots_of(slot);
        let head: &mut [f64; 2] = (&mut sums[..CHANNELS]).try_into().expect("two sums");
        *head = [head[WEIGHT] + slots[0].weight, head[ROWS] + f64::from(slots[0].rows)];
        slots.iter().for_each(|slot| sums[slot.place as usize] += slot.weight);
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
        let (outputs, end, sums) = (self.outputs(), CHANNELS + self.channels, sums.as_mut_ptr());
        if SINGLE && self.is_packed {
            for (offsets, slot) in rows.zip(&self.slots[first_slot..]) {
                assert!((slot.place as usize) < end);
                let (class, both) = (sums.wrapping_add(slot.place as usize), slot.weight + PER_ROW);
                // SAFETY: the caller vouches for a width after the offset, and the place is within it.
                offsets.for_each(|offset| unsafe { *class.add(offset as usize) += both });
            }
            return;
        }
        let one_row = f64x2::load_array(simd, [0.0, 1.0]);
        for (offsets, slots) in rows.zip(self.slots[first_slot * outputs..].chunks_exact(outputs)) {
            let weight = slots[0].weight;
            let head = f64x2::load_array(simd, [weight, 0.0]) + one_row;
            for (output, slot) in slots.iter().enumerate() {
                assert!((slot.place as usize) < end);
                let class = sums.wrapping_add(slot.place as usize);
                for offset in offsets.clone() {
                    // SAFETY: the caller vouches for a width after the offset, and the place is within it.
                    unsafe {
                        if output == 0 {
                            let pair = &mut *sums.add(offset as usize).cast::<[f64; 2]>();
                            (f64x2::load_array_ref(simd, pair) + head).store_array(pair);
                        }
                        *class.add(offset as usize) += weight;
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn open_bins(&mut self, len: usize, additions: usize) {
        self.is_packed =
            SINGLE && self.lightest == 1.0 && self.weight < 0.25 / PER_ROW && additions > len;
    }

    #[inline(always)]
    fn close_bins(&mut self, sums: &mut [f64]) {
        if !std::mem::take(&mut self.is_packed) {
            return;
        }
        for bin in sums.chunks_exact_mut(self.width()) {
            let mut totals = [0.0; 4];
            for quad in bin.as_chunks_mut::<4>().0 {
                totals = each(|k| totals[k] + quad[k]);
                *quad = quad.map(|both| (both + WHOLE) - WHOLE);
            }
            let both = (totals[0] + totals[2]) + (totals[1] + totals[3]);
            let weight = (both + WHOLE) - WHOLE;
            bin[..CHANNELS].copy_from_slice(&[weight, (both - weight) / PER_ROW]);
        }
    }

    #[inline(always)]
    fn add_all(&self, slots: impl Iterator<Item = u32>, sums: &mut [f64]) {
        let (mut weight, mut rows) = (sums[WEIGHT], sums[ROWS]);
        for slots in slots.map(|slot| self.slots_of(slot)) {
            (weight, rows) = (weight + slots[0].weight, rows + f64::from(slots[0].rows));
            slots.iter().for_each(|slot| sums[slot.place as usize] += slot.weight);
        }
        (sums[WEIGHT], sums[ROWS]) = (weight, rows);
    }

    #[inline(always)]
    fn screen<S: Simd>(&mut self, simd: S, sorted: Sorted) -> Option<Screening> {
        (SINGLE && L::IS_SQUARED && self.channels <= MOST_CLASSES).then_some(())?;
        let slots = self.slots[..sorted.rows.len()]
            .iter()
            .map(|slot| (slot.weight, slot.place - CHANNELS as u32));
        Some(self.screen.of_classes(
            simd,
            slots,
            self.weight,
            &self.shares[CHANNELS..][..self.channels],
            sorted,
        ))
    }

    #[inline(always)]
    fn judge(&self, side: &[f64]) -> Verdict {
        let (weight, rest) = (side[WEIGHT], self.weight - side[WEIGHT]);
        let channels = side[CHANNELS..][..self.channels].iter().zip(&self.totals[CHANNELS..]);
        let gain = if L::IS_SQUARED {
            let contrasts = channels.map(|(sum, total)| sum * rest - (total - sum) * weight);
            contrasts.map(|contrast| contrast * contrast).sum::<f64>()
                / (weight * rest * self.weight)
        } else {
            channels
                .map(|(&sum, total)| {
                    L::gain(Part { weight, sum }, Part { weight: rest, sum: total - sum })
                })
                .sum()
        };
        Verdict { gain, rows: side[ROWS], weight, values: [0.0; 2] }
    }

    #[inline(always)]
    fn gain_alone(&self, sums: &[f64]) -> f64 {
        let channels = sums[CHANNELS..][..self.channels].iter().zip(&self.shares[CHANNELS..]);
        let squares: f64 = channels.map(|(sum, share)| (sum - share * sums[WEIGHT]).powi(2)).sum();
        if L::IS_SQUARED { squares / sums[WEIGHT] } else { f64::INFINITY }
    }

    #[inline(always)]
    fn may_reach(&self, side: &[f64], bar: f64) -> bool {
        let weight = side[WEIGHT];
        self.ceilings_reach([side; 2], [weight, self.weight - weight], bar, |sum, _, share| {
            sum - share * weight
        })
    }

    /// A class's excess is highest if its rows in between come first, and lowest if they come last.
    #[inline(always)]
    fn may_reach_between(&self, before: &[f64], after: &[f64], bar: f64) -> bool {
        let (start, between) = (before[WEIGHT], after[WEIGHT] - before[WEIGHT]);
        let weights =
            [larger(start, self.lightest), larger(self.weight - after[WEIGHT], self.lightest)];
        self.ceilings_reach([before, after], weights, bar, |before, after, share| {
            let own = after - before;
            larger(after - share * (start + own), share * (start + between - own) - before)
        })
    }

    /// For Gini, the squared excesses follow from two running sums: constant time per row.
    #[inline(always)]
    fn sweep(
        &mut self,
        keys: impl Iterator<Item = Key>,
        mut previous: u32,
        side: &mut [f64],
        contest: &mut Contest,
    ) {
        /// Covers what the running sums lose to rounding and cancellation.
        const SLACK: f64 = 1.0 + 1e-11;
        if !L::IS_SQUARED {
            return sweep_by_sums(self, keys, previous, side, contest);
        }
        let (mut weight, mut rows, mut squares, mut cross) = (side[WEIGHT], side[ROWS], 0.0, 0.0);
        if rows > 0.0 {
            for (sum, share) in
                side[CHANNELS..][..self.channels].iter().zip(&self.shares[CHANNELS..])
            {
                (squares, cross) = (squares + sum * sum, cross + sum * share);
            }
        }
        let mut bar = contest.bar / self.weight;
        for key in keys {
            let excess = squares * SLACK - weight * (2.0 * cross - weight * self.squared_shares);
            if (key.rank() != previous) & (excess >= bar * weight * (self.weight - weight)) {
                (side[WEIGHT], side[ROWS]) = (weight, rows);
                self.settle(side, previous, contest);
                bar = contest.bar / self.weight;
            }
            let slots = self.slots_of(key.owner());
            for slot in slots {
                let sum = &mut side[slot.place as usize];
                squares += slot.weight * (2.0 * *sum + slot.weight);
                cross += slot.weight * self.shares[slot.place as usize];
                *sum += slot.weight;
            }
            (weight, rows, previous) =
                (weight + slots[0].weight, rows + f64::from(slots[0].rows), key.rank());
        }
        (side[WEIGHT], side[ROWS]) = (weight, rows);
    }
}
