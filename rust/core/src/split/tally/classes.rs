//! The tally of any number of classes and outputs. Only the classes present in the node get a
//! channel, so deep nodes are cheap however many classes there are.

use std::marker::PhantomData;

use fearless_simd::f64x2;
use fearless_simd::prelude::*;

use super::loss::{Loss, Part};
use super::{CHANNELS, Grid, Loaded, ROWS, Tally, Verdict, WEIGHT, larger, smaller, sweep_by_sums};
use crate::split::contest::Contest;
use crate::table::{Key, Sample, Targets};
use crate::{Result, memory};

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Slot {
    weight: f64,
    rows: f64,
    /// The place of the class in a side's sums.
    place: usize,
}

/// A cast without the saturation of `as`: adding 2^52 leaves a whole number in the low bits.
#[inline(always)]
fn whole_number(number: f64) -> usize {
    (number + (1_u64 << 52) as f64).to_bits() as u32 as usize
}

/// `SINGLE` promises one output.
pub struct Classes<'a, L, const SINGLE: bool> {
    targets: &'a Targets,
    impurity_factor: f64,
    /// Where each output's classes start among all classes.
    first_class: Vec<usize>,
    /// By class: its place in the sums, or 0. All zero between loads.
    place_of: Vec<u32>,
    /// By place: the class, the node's total, and its share. The last two are zero off the channels.
    class_at: Vec<u32>,
    totals: Vec<f64>,
    shares: Vec<f64>,
    /// Slots by outputs.
    slots: Vec<Slot>,
    channels: usize,
    weight: f64,
    lightest: f64,
    squared_shares: f64,
    loss: PhantomData<L>,
}

impl<'a, L: Loss, const SINGLE: bool> Classes<'a, L, SINGLE> {
    pub fn new(targets: &'a Targets, impurity_factor: f64) -> Self {
        let places = targets.outputs().width() + CHANNELS + 4;
        Self {
            targets,
            impurity_factor,
            first_class: targets.outputs().class_spans().map(|span| span.start).collect(),
            place_of: vec![0; places],
            class_at: vec![0; places],
            totals: vec![0.0; places],
            shares: vec![0.0; places],
            slots: Vec::new(),
            channels: 0,
            weight: 0.0,
            lightest: 0.0,
            squared_shares: 0.0,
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
    fn load<S: Simd>(&mut self, _: S, samples: &[Sample]) -> Result<Loaded> {
        let (outputs, old_width) = (self.outputs(), self.width());
        self.totals[..old_width].fill(0.0);
        self.shares[..old_width].fill(0.0);
        let mut parts = [0.0; 4];
        for samples in samples.chunks(4) {
            parts.iter_mut().zip(samples).for_each(|(part, sample)| *part += sample.weight);
        }
        let grid = Grid::new(parts.iter().sum());
        let slots = memory::scratch(&mut self.slots, (samples.len() + 1) * outputs)?;
        slots[samples.len() * outputs..].fill(Slot { weight: 0.0, rows: 0.0, place: WEIGHT });
        let (place_of, totals) = (&mut self.place_of[..], &mut self.totals[..]);
        let (mut weight, mut lightest, mut next) = (0.0, f64::INFINITY, CHANNELS as u32);
        for (sample, slots) in samples.iter().zip(slots.chunks_exact_mut(outputs)) {
            let own_weight = grid.snap_weight(sample.weight);
            (weight, lightest) = (weight + own_weight, smaller(lightest, own_weight));
            for (output, slot) in slots.iter_mut().enumerate() {
                let first = if SINGLE { 0 } else { self.first_class[output] };
                let class = first + whole_number(self.targets.of(sample, output));
                if place_of[class] == 0 {
                    (place_of[class], self.class_at[next as usize]) = (next, class as u32);
                    next += 1;
                }
                *slot = Slot { weight: own_weight, rows: 1.0, place: place_of[class] as usize };
                totals[slot.place] += own_weight;
            }
        }
        (self.weight, self.lightest, self.channels) = (weight, lightest, next as usize - CHANNELS);
        let mut impurity = 0.0;
        self.squared_shares = 0.0;
        for place in CHANNELS..next as usize {
            self.place_of[self.class_at[place] as usize] = 0;
            self.shares[place] = self.totals[place] / weight;
            self.squared_shares += self.shares[place] * self.shares[place];
            impurity += self.shares[place] * (weight - self.totals[place]);
        }
        let perfect_gain = if L::IS_SQUARED { impurity } else { f64::INFINITY };
        Ok(Loaded { weight, perfect_gain, gain_unit: self.impurity_factor / outputs as f64 })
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
        *head = [head[WEIGHT] + slots[0].weight, head[ROWS] + slots[0].rows];
        slots.iter().for_each(|slot| sums[slot.place] += slot.weight);
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    unsafe fn add_at<S: Simd>(&self, simd: S, slot: u32, offsets: &[u32], sums: &mut [f64]) {
        let (slots, sums) = (self.slots_of(slot), sums.as_mut_ptr());
        let (weight, first_place) = (slots[0].weight, slots[0].place);
        let head = f64x2::load_array(simd, [weight, slots[0].rows]);
        // A slot left over from an earlier node could lie beyond this node's width.
        assert!(slots.iter().all(|slot| slot.place < CHANNELS + self.channels));
        for &offset in offsets {
            // SAFETY: the caller vouches for a width after the offset, and places lie within it.
            unsafe {
                let sums = sums.add(offset as usize);
                let pair = &mut *sums.cast::<[f64; 2]>();
                (f64x2::load_array_ref(simd, pair) + head).store_array(pair);
                *sums.add(first_place) += weight;
                slots[1..].iter().for_each(|slot| *sums.add(slot.place) += weight);
            }
        }
    }

    #[inline(always)]
    fn add_all(&self, slots: impl Iterator<Item = u32>, sums: &mut [f64]) {
        let (mut weight, mut rows) = (sums[WEIGHT], sums[ROWS]);
        for slots in slots.map(|slot| self.slots_of(slot)) {
            (weight, rows) = (weight + slots[0].weight, rows + slots[0].rows);
            slots.iter().for_each(|slot| sums[slot.place] += slot.weight);
        }
        (sums[WEIGHT], sums[ROWS]) = (weight, rows);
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
                let sum = &mut side[slot.place];
                squares += slot.weight * (2.0 * *sum + slot.weight);
                cross += slot.weight * self.shares[slot.place];
                *sum += slot.weight;
            }
            (weight, rows, previous) = (weight + slots[0].weight, rows + slots[0].rows, key.rank());
        }
        (side[WEIGHT], side[ROWS]) = (weight, rows);
    }
}
