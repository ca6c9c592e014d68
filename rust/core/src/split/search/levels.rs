//! Searching subsets of a categorical column's levels. A missing value is one more level.

use super::sorted::zeroed;
use crate::simd::each;
use crate::split::contest::Contest;
use crate::split::tally::{CHANNELS, ROWS, Tally, WEIGHT};
use crate::table::Key;

/// Up to this many levels in the node, every subset is tried where ordering is not exact.
const EXHAUSTIVE_LEVELS: usize = 10;

/// Steps of the power method; the order of the levels settles long before the vector does.
const POWER_STEPS: usize = 8;

/// The axis has settled once a step leaves this much of it.
const SETTLED: f64 = 0.9999;

#[derive(Default)]
pub struct LevelSearch {
    /// The levels present in the node, and their sums.
    ranks: Vec<u32>,
    sums: Vec<f64>,
    /// For tallies that are not additive: all keys, and where each level's start.
    keys: Vec<Key>,
    starts: Vec<usize>,
    order: Vec<(f64, u32)>,
    side: Vec<f64>,
    axis: Vec<f64>,
    deviations: Vec<f64>,
}

impl LevelSearch {
    #[inline(always)]
    pub fn search_sorted<T: Tally>(
        &mut self,
        tally: &mut T,
        keys: impl Iterator<Item = Key>,
        most_levels: usize,
        contest: &mut Contest,
    ) {
        let width = tally.width();
        self.clear();
        // Without a branch on where a level ends.
        let (ranks, sums) = (&mut self.ranks, &mut self.sums);
        ranks.resize(most_levels + 1, 0);
        sums.resize((most_levels + 1) * width, 0.0);
        let (mut level, mut previous) = (usize::MAX, u32::MAX);
        for key in keys {
            level = level.wrapping_add(usize::from(key.rank() != previous));
            (ranks[level], previous) = (key.rank(), key.rank());
            tally.add(key.owner(), &mut sums[level * width..]);
            if !T::ADDITIVE {
                self.starts.resize(level + 1, self.keys.len());
                self.keys.push(key);
            }
        }
        ranks.truncate(level + 1);
        sums.truncate((level + 1) * width);
        self.starts.push(self.keys.len());
        self.search(tally, contest);
    }

    /// Takes the rank and the sums of each bin of a histogram.
    #[inline(always)]
    pub fn search_bins<'a, T: Tally>(
        &mut self,
        tally: &mut T,
        bins: impl Iterator<Item = (u32, &'a [f64])>,
        contest: &mut Contest,
    ) {
        self.clear();
        for (rank, sums) in bins.filter(|(_, sums)| sums[ROWS] > 0.0) {
            self.ranks.push(rank);
            self.sums.extend_from_slice(&sums[..tally.width()]);
        }
        self.search(tally, contest);
    }

    fn clear(&mut self) {
        self.ranks.clear();
        self.sums.clear();
        self.keys.clear();
        self.starts.clear();
    }

    #[inline(always)]
    fn search<T: Tally>(&mut self, tally: &mut T, contest: &mut Contest) {
        let exhaustive =
            self.ranks.len() <= if tally.orders_levels() { 3 } else { EXHAUSTIVE_LEVELS };

        if !self.may_lead(tally, contest) {
            return;
        }
        if exhaustive {
            self.try_subsets(tally, contest)
        } else {
            self.try_order(tally, contest)
        }
        let Some(best) = contest.best.filter(|best| best.pass.order == contest.pass.order) else {
            return;
        };
        contest.left_levels.clear();
        if exhaustive {
            let chosen = (0..self.ranks.len()).filter(|level| best.last_left >> level & 1 == 1);
            contest.left_levels.extend(chosen.map(|level| self.ranks[level]));
        } else {
            let chosen = &self.order[..=best.last_left as usize];
            contest.left_levels.extend(chosen.iter().map(|&(_, level)| self.ranks[level as usize]));
        }
    }

    /// No subset gains more than giving every level a child of its own.
    #[inline(always)]
    fn may_lead<T: Tally>(&self, tally: &T, contest: &Contest) -> bool {
        let levels = self.sums.chunks_exact(tally.width());
        levels.map(|sums| tally.gain_alone(sums)).sum::<f64>() >= contest.bar
    }

    /// The keys of one level, under another rank.
    fn keys_as(&self, level: usize, rank: u32) -> impl Iterator<Item = Key> {
        self.keys[self.starts[level]..self.starts[level + 1]]
            .iter()
            .map(move |key| Key::new(rank, key.owner()))
    }

    /// In Gray code order, where one level changes sides at each step. The last level stays right.
    #[inline(always)]
    fn try_subsets<T: Tally>(&mut self, tally: &mut T, contest: &mut Contest) {
        let (width, last) = (tally.width(), self.ranks.len() - 1);
        zeroed(&mut self.side, width);
        for step in 1..1_u32 << last {
            let (subset, moved) = (step ^ (step >> 1), step.trailing_zeros() as usize);
            if T::ADDITIVE {
                let sign = if subset >> moved & 1 == 1 { 1.0 } else { -1.0 };
                let sums = &self.sums[moved * width..][..width];
                add_times(&mut self.side[..width], sums, sign);
                tally.consider(&self.side, subset, contest);
            } else {
                let members = (0..last).filter(|level| subset >> level & 1 == 1);
                let keys = members.flat_map(|level| self.keys_as(level, subset));
                tally.sweep(keys.chain(self.keys_as(last, 0).take(1)), subset, &mut [], contest);
            }
        }
    }

    #[inline(always)]
    fn try_order<T: Tally>(&mut self, tally: &mut T, contest: &mut Contest) {
        let width = tally.width();
        let channels = if tally.orders_levels() { 1 } else { tally.channels() };
        self.find_axis(width, channels);
        let position = |sums: &[f64]| dot(sums, &self.axis) / sums[WEIGHT];
        self.order.clear();
        self.order.extend(self.sums.chunks_exact(width).map(position).zip(0..));
        self.order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        if T::ADDITIVE {
            let side = zeroed(&mut self.side, width);
            for (&(_, level), place) in self.order[..self.order.len() - 1].iter().zip(0..) {
                let sums = &self.sums[level as usize * width..][..width];
                add_times(side, sums, 1.0);
                tally.consider(side, place, contest);
            }
        } else {
            let keys = self
                .order
                .iter()
                .zip(0..)
                .flat_map(|(&(_, level), place)| self.keys_as(level as usize, place));
            tally.sweep(keys, 0, &mut [], contest);
        }
    }

    /// The first principal component of the levels' means, each weighted by its level. Vectors
    /// are as wide as the sums and zero off the channels, so that they go in whole quads.
    #[inline(always)]
    fn find_axis(&mut self, width: usize, channels: usize) {
        self.axis.clear();
        self.axis.resize(width, 0.0);
        self.axis[CHANNELS..][..channels].fill(1.0);
        if channels == 1 {
            return;
        }
        let (totals, next) = zeroed(&mut self.side, 2 * width).split_at_mut(width);
        self.sums.chunks_exact(width).for_each(|sums| add_times(totals, sums, 1.0));
        // Each level's excess over the root of its weight. The longest is a start that the
        // component cannot be blind to.
        let (mut start, mut longest) = (0, 0.0);
        self.deviations.clone_from(&self.sums);
        for (level, deviation) in self.deviations.chunks_exact_mut(width).enumerate() {
            let (share, scale) =
                (deviation[WEIGHT] / totals[WEIGHT], 1.0 / deviation[WEIGHT].sqrt());
            add_times(deviation, totals, -share);
            deviation
                .iter_mut()
                .zip(&self.axis)
                .for_each(|(part, is_channel)| *part *= scale * is_channel);
            let length = dot(deviation, deviation);
            if length > longest {
                (start, longest) = (level, length);
            }
        }
        self.axis.copy_from_slice(&self.deviations[start * width..][..width]);
        for _ in 0..POWER_STEPS {
            next.fill(0.0);
            for deviation in self.deviations.chunks_exact(width) {
                add_times(next, deviation, dot(deviation, &self.axis));
            }
            let (length, along) = (dot(next, next).sqrt(), dot(next, &self.axis));
            if along >= SETTLED * length * dot(&self.axis, &self.axis).sqrt() {
                break;
            }
            self.axis.fill(0.0);
            add_times(&mut self.axis, next, 1.0 / length);
        }
    }
}

#[inline(always)]
fn add_times(sums: &mut [f64], parts: &[f64], factor: f64) {
    for (sums, &parts) in sums.as_chunks_mut::<4>().0.iter_mut().zip(parts.as_chunks::<4>().0) {
        *sums = each(|k| sums[k] + factor * parts[k]);
    }
}

#[inline(always)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let quads = a.as_chunks::<4>().0.iter().zip(b.as_chunks::<4>().0);
    let parts = quads.fold([0.0; 4], |parts, (a, b)| each(|k| parts[k] + a[k] * b[k]));
    (parts[0] + parts[2]) + (parts[1] + parts[3])
}
