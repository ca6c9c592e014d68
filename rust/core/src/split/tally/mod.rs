//! Scoring cuts. A tally loads a node's rows into slots, and scores the sums of any set of slots.
//!
//! Weights and targets are rounded to a grid, set by the node, on which every sum is exact. So a
//! gain does not depend on the order in which a search adds the rows, and a tie is a true tie.

mod absolute;
mod classes;
mod loss;
mod numbers;
mod screen;
mod sums;

pub use absolute::Absolute;
pub use classes::Classes;
pub use loss::{Bernoulli, Logarithmic, Poisson, Squared};
pub use numbers::Numbers;

pub use screen::{Screening, Sorted};
pub(super) use sums::{Sums, accumulate};

use std::ops::{Add, Sub};

use fearless_simd::Simd;

use super::contest::Contest;
use crate::Result;
use crate::table::{Key, Sample, Weights};

/// Sums start with the weight and the number of rows; the tally's channels follow.
pub(super) const WEIGHT: usize = 0;
pub(super) const ROWS: usize = 1;
pub(super) const CHANNELS: usize = 2;

/// One side of a cut, judged exactly.
#[derive(Debug, Clone, Copy)]
pub struct Verdict {
    /// Negative if the criterion forbids the cut.
    pub gain: f64,
    pub rows: f64,
    pub weight: f64,
    /// The predictions of this side and the other, where monotonic constraints can apply.
    pub values: [f64; 2],
}

impl Verdict {
    pub(super) fn mirrored(self, rows: f64, weight: f64) -> Self {
        let values = [self.values[1], self.values[0]];
        Self { gain: self.gain, rows: rows - self.rows, weight: weight - self.weight, values }
    }
}

/// What loading a node found.
#[derive(Debug, Clone, Copy, Default)]
pub struct Loaded {
    pub weight: f64,
    /// The gain of a split into pure children, or infinity if it is not worth knowing.
    pub perfect_gain: f64,
    /// Turns a gain into weighted impurity.
    pub gain_unit: f64,
    /// Whether the rows have the same four sums in every node below this one.
    pub is_portable: bool,
}

pub trait Tally {
    /// Whether a gain follows from sums. If not, only a `sweep` from an empty side can find it.
    const ADDITIVE: bool = true;

    /// Gives slot `i` to `samples[i]`, whose targets are not all equal. The next slot is empty.
    fn load<S: Simd>(&mut self, simd: S, samples: &[Sample], weights: Weights) -> Result<Loaded>;

    /// The length of a side's sums in this node, a multiple of four.
    fn width(&self) -> usize;

    /// How many of the sums, from `CHANNELS` on, are sums of targets.
    fn channels(&self) -> usize;

    /// Whether ordering levels by their mean in the first channel is sure to find the best subset.
    fn orders_levels(&self) -> bool;

    fn add(&self, slot: u32, sums: &mut [f64]);

    /// Adds each slot from `first_slot` on to the sums that start at each offset of its row.
    ///
    /// # Safety
    /// A whole width of `sums` must follow each offset.
    #[allow(unsafe_code)] // Checks would double the cost of filling a histogram.
    unsafe fn add_at<S: Simd>(
        &self,
        simd: S,
        first_slot: usize,
        rows: impl Iterator<Item = impl Iterator<Item = u32> + Clone>,
        sums: &mut [f64],
    );

    /// Begins a histogram of `len` numbers, which will take this many `additions`. Until
    /// [`Self::close_bins`], `add_at` may write sums in a form of its own.
    #[inline(always)]
    fn open_bins(&mut self, _len: usize, _additions: usize) {}

    #[inline(always)]
    fn close_bins(&mut self, _sums: &mut [f64]) {}

    fn add_all(&self, slots: impl Iterator<Item = u32>, sums: &mut [f64]);

    /// Every slot's sums, if they are four wide and stored as such.
    #[inline(always)]
    fn quads(&self) -> Option<&[[f64; 4]]> {
        None
    }

    /// Estimates the best cuts of the sorted lanes of a small node, if this tally can do so in
    /// vectors.
    #[inline(always)]
    fn screen<S: Simd>(&mut self, _simd: S, _sorted: Sorted) -> Option<Screening> {
        None
    }

    fn judge(&self, side: &[f64]) -> Verdict;

    /// At least what these rows add to the gain of a split into many children, as one of them.
    #[inline(always)]
    fn gain_alone(&self, _sums: &[f64]) -> f64 {
        f64::INFINITY
    }

    /// False only if the side's gain is below `bar`. Quick: no logarithm.
    fn may_reach(&self, side: &[f64], bar: f64) -> bool;

    /// False only if every side that contains `before` and lies within `after` is below `bar`.
    fn may_reach_between(&self, before: &[f64], after: &[f64], bar: f64) -> bool;

    /// Moves the slots of `keys`, which are sorted, to `side` one by one. Before each whose rank
    /// differs from the `previous` one, it offers the cut.
    #[inline(always)]
    fn sweep(
        &mut self,
        keys: impl Iterator<Item = Key>,
        previous: u32,
        side: &mut [f64],
        contest: &mut Contest,
    ) {
        sweep_by_sums(self, keys, previous, side, contest);
    }

    /// Offers the cut after `rank` if it may lead, and tells whether it does.
    #[inline(always)]
    fn consider(&self, side: &[f64], rank: u32, contest: &mut Contest) -> bool {
        self.may_reach(side, contest.bar) && self.settle(side, rank, contest)
    }

    #[inline(never)]
    fn settle(&self, side: &[f64], rank: u32, contest: &mut Contest) -> bool {
        contest.allows(side[ROWS], side[WEIGHT]) && contest.offer(self.judge(side), rank)
    }
}

#[inline(always)]
fn sweep_by_sums<T: Tally + ?Sized>(
    tally: &T,
    keys: impl Iterator<Item = Key>,
    mut previous: u32,
    side: &mut [f64],
    contest: &mut Contest,
) {
    for key in keys {
        if key.rank() != previous {
            tally.consider(side, previous, contest);
        }
        tally.add(key.owner(), side);
        previous = key.rank();
    }
}

/// The largest power of two that is at most `number`, within the normal range.
#[inline(always)]
pub fn power_of_two_below(number: f64) -> f64 {
    f64::from_bits((number.to_bits() >> 52).clamp(1, 2045) << 52)
}

/// Multiples of a power of two, so fine that sums up to eight times the node's weight just fit.
#[derive(Clone, Copy)]
struct Grid {
    anchor: f64,
    step: f64,
}

impl Grid {
    #[inline(always)]
    fn new(weight: f64) -> Self {
        let power = 8.0 * power_of_two_below(weight);
        Self { anchor: 1.5 * power, step: power * f64::EPSILON }
    }

    #[inline(always)]
    fn snap<N: Add<f64, Output = N> + Sub<f64, Output = N>>(self, number: N) -> N {
        (number + self.anchor) - self.anchor
    }
}

/// `f64::max` without its care for NaN: one instruction.
#[inline(always)]
pub(super) fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
pub(super) fn smaller(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}
