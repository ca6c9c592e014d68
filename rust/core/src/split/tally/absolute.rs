//! The tally of absolute error.
//!
//! Each output's rows are sorted by target once per node. A sweep then keeps a weighted median for
//! each side as a cursor into that order, which moves about one step for each row that crosses.

use fearless_simd::Simd;

use super::loss::Squared;
use super::{CHANNELS, Loaded, Numbers, Tally, Verdict, WEIGHT};
use crate::split::contest::Contest;
use crate::table::{Key, Sample, Targets, Weights};
use crate::{Result, memory};

#[derive(Clone, Copy, Default)]
struct Point {
    target: f64,
    weight: f64,
    sum: f64,
    slot: u32,
}

/// One side of a cut, as a set of places in the order of targets.
#[derive(Clone, Default)]
struct Side {
    members: Vec<u64>,
    weight: f64,
    sum: f64,
    cursor: usize,
    /// Of the members before the cursor.
    weight_before: f64,
    sum_before: f64,
}

impl Side {
    fn fill_from(&mut self, other: &Self) {
        let mut members = std::mem::take(&mut self.members);
        members.clone_from(&other.members);
        *self = Self { members, ..*other };
    }

    fn empty(&mut self, places: usize) {
        let mut members = std::mem::take(&mut self.members);
        members.clear();
        members.resize(places.div_ceil(64), 0);
        *self = Self { members, ..Self::default() };
    }

    /// Adds the point with `sign` 1, or removes it with -1.
    #[inline(always)]
    fn change(&mut self, place: usize, point: &Point, sign: f64) {
        self.members[place / 64] ^= 1 << (place % 64);
        self.weight += sign * point.weight;
        self.sum += sign * point.sum;
        let sign_before = sign * f64::from(u8::from(place < self.cursor));
        self.weight_before += sign_before * point.weight;
        self.sum_before += sign_before * point.sum;
    }

    #[inline(always)]
    fn member_from(&self, place: usize) -> usize {
        let (mut word, mut bits) = (place / 64, self.members[place / 64] & (!0 << (place % 64)));
        while bits == 0 {
            word += 1;
            bits = self.members[word];
        }
        word * 64 + bits.trailing_zeros() as usize
    }

    #[inline(always)]
    fn member_before(&self, place: usize) -> usize {
        let (mut word, mut bits) = (place / 64, self.members[place / 64] & !(!0 << (place % 64)));
        while bits == 0 {
            word -= 1;
            bits = self.members[word];
        }
        word * 64 + bits.ilog2() as usize
    }

    /// Moves the cursor to the lower median of a side that is not empty, and returns its error.
    #[inline(always)]
    fn error(&mut self, points: &[Point]) -> f64 {
        while 2.0 * self.weight_before >= self.weight {
            self.cursor = self.member_before(self.cursor);
            self.weight_before -= points[self.cursor].weight;
            self.sum_before -= points[self.cursor].sum;
        }
        loop {
            self.cursor = self.member_from(self.cursor);
            let point = &points[self.cursor];
            if 2.0 * (self.weight_before + point.weight) >= self.weight {
                return (self.sum - 2.0 * self.sum_before)
                    - point.target * (self.weight - 2.0 * self.weight_before);
            }
            self.weight_before += point.weight;
            self.sum_before += point.sum;
            self.cursor += 1;
        }
    }

    /// The median as a leaf would predict it, once `error` has placed the cursor.
    fn median(&self, points: &[Point]) -> f64 {
        let point = &points[self.cursor];
        if 2.0 * (self.weight_before + point.weight) > self.weight {
            return point.target;
        }
        point.target.midpoint(points[self.member_from(self.cursor + 1)].target)
    }
}

#[derive(Clone, Default)]
struct Output {
    points: Vec<Point>,
    place_of: Vec<u32>,
    whole: Side,
    sides: [Side; 2],
}

pub struct Absolute<'a> {
    /// Puts the targets on the grid, and gives the sums by which levels are ordered.
    numbers: Numbers<'a, Squared, false>,
    outputs: Vec<Output>,
    error: f64,
}

impl<'a> Absolute<'a> {
    pub fn new(targets: &'a Targets) -> Self {
        let outputs = vec![Output::default(); targets.outputs().count()];
        Self { numbers: Numbers::new(targets, 1.0), outputs, error: 0.0 }
    }
}

impl Tally for Absolute<'_> {
    const ADDITIVE: bool = false;

    fn load<S: Simd>(&mut self, simd: S, samples: &[Sample], weights: Weights) -> Result<Loaded> {
        let loaded = self.numbers.load(simd, samples, weights)?;
        self.error = 0.0;
        for (index, output) in self.outputs.iter_mut().enumerate() {
            let points = memory::scratch(&mut output.points, samples.len())?;
            for (point, slot) in points.iter_mut().zip(0..) {
                let sums = self.numbers.slot(slot);
                let (weight, sum) = (sums[WEIGHT], sums[CHANNELS + index]);
                *point = Point { target: sum / weight, weight, sum, slot };
            }
            points.sort_unstable_by(|a, b| a.target.total_cmp(&b.target));
            let place_of = memory::scratch(&mut output.place_of, samples.len())?;
            output.whole.empty(samples.len());
            for (place, point) in points.iter().enumerate() {
                place_of[point.slot as usize] = place as u32;
                output.whole.change(place, point, 1.0);
            }
            self.error += output.whole.error(points);
        }
        let gain_unit = self.numbers.unit() / self.outputs.len() as f64;
        Ok(Loaded { perfect_gain: self.error, gain_unit, ..loaded })
    }

    fn width(&self) -> usize {
        self.numbers.width()
    }

    fn channels(&self) -> usize {
        self.numbers.channels()
    }

    fn orders_levels(&self) -> bool {
        false
    }

    fn add(&self, slot: u32, sums: &mut [f64]) {
        self.numbers.add(slot, sums);
    }

    #[allow(unsafe_code)]
    unsafe fn add_at<S: Simd>(
        &self,
        simd: S,
        first_slot: usize,
        rows: impl Iterator<Item = impl Iterator<Item = u32> + Clone>,
        sums: &mut [f64],
    ) {
        // SAFETY: the widths are the same.
        unsafe { self.numbers.add_at(simd, first_slot, rows, sums) }
    }

    fn add_all(&self, slots: impl Iterator<Item = u32>, sums: &mut [f64]) {
        self.numbers.add_all(slots, sums);
    }

    fn judge(&self, _: &[f64]) -> Verdict {
        unreachable!("absolute error does not follow from sums")
    }

    fn may_reach(&self, _: &[f64], _: f64) -> bool {
        true
    }

    fn may_reach_between(&self, _: &[f64], _: &[f64], _: f64) -> bool {
        true
    }

    fn sweep(
        &mut self,
        keys: impl Iterator<Item = Key>,
        mut previous: u32,
        _: &mut [f64],
        contest: &mut Contest,
    ) {
        for Output { whole, sides: [left, right], .. } in &mut self.outputs {
            left.empty(whole.members.len() * 64);
            right.fill_from(whole);
        }
        // Moving a row gains at most its weight times the range of the targets, so after a poor
        // cut the next ones need no medians.
        let mut ceiling = 0.0;
        let range: f64 = self
            .outputs
            .iter()
            .map(|output| {
                let rows: u32 = output.whole.members.iter().map(|word| word.count_ones()).sum();
                output.points[rows as usize - 1].target - output.points[0].target
            })
            .sum();
        for (key, rows) in keys.zip(0_u32..) {
            let (rows, weight) = (f64::from(rows), self.outputs[0].sides[0].weight);
            if (key.rank() != previous) & (ceiling >= contest.bar) && contest.allows(rows, weight) {
                let errors = self.outputs.iter_mut().map(
                    |Output { points, sides: [left, right], .. }| {
                        left.error(points) + right.error(points)
                    },
                );
                let gain = (self.error - errors.sum::<f64>()).max(0.0);
                if gain >= contest.bar {
                    let Output { points, sides, .. } = &self.outputs[0];
                    let values =
                        sides.each_ref().map(|side| self.numbers.unscaled(side.median(points)));
                    contest.offer(Verdict { gain, rows, weight, values }, previous);
                }
                ceiling = gain;
            }
            for Output { points, place_of, sides: [left, right], .. } in &mut self.outputs {
                let place = place_of[key.owner() as usize] as usize;
                left.change(place, &points[place], 1.0);
                right.change(place, &points[place], -1.0);
            }
            ceiling += (self.outputs[0].sides[0].weight - weight) * range;
            previous = key.rank();
        }
    }
}
