//! Nodes of a few rows, where setting up a search would cost more than the search.
//!
//! Such a node has so few partitions that all are scored first. A column then only has to say
//! which it can make, and drawing stops at the first column that makes the best.

use std::hint::select_unpredictable;

use super::{Node, Splitter};
use crate::simd::each;
use crate::split::partition::Rule;
use crate::split::search::RandomCut;
use crate::split::tally::{larger, power_of_two_below, smaller};
use crate::table::{MISSING, Sample};

/// With one more, scoring every partition takes as long as a search.
pub const FEW_ROWS: usize = 5;

/// Which nodes may be split here. Every split of such a node must be allowed, and nobody may need
/// its gain. Past two rows, the criterion must be Gini or squared error of one output, thresholds
/// not random, and the columns all numbers without holes.
#[derive(Debug, Clone, Copy, Default)]
pub struct Shortcut {
    pub most_rows: usize,
    pub has_classes: bool,
}

impl<T> Splitter<'_, T> {
    /// None, with nothing drawn, if the node needs the full search.
    #[inline]
    pub(super) fn split_few(&mut self, node: &Node, children: &mut [Sample]) -> Option<bool> {
        let found = match node.samples.len() {
            2 => self.split_exactly::<2, 4>(node, children),
            3 => self.split_exactly::<3, 8>(node, children),
            4 => self.split_exactly::<4, 16>(node, children),

            _ => self.split_exactly::<FEW_ROWS, 32>(node, children),
        };
        self.heirs = [self.columns.finish(true); 2];
        found
    }

    #[inline(never)]
    fn split_exactly<const ROWS: usize, const SETS: usize>(
        &mut self,
        node: &Node,
        children: &mut [Sample],
    ) -> Option<bool> {
        let (table, samples): (_, &[Sample; ROWS]) =
            (self.table.ranks()?, node.samples.try_into().ok()?);
        let weights: [f64; ROWS] = each(|row| node.weights.of(&samples[row]));
        let costs = impurities::<ROWS, SETS>(samples, weights, node.shortcut.has_classes);
        let least = costs.into_iter().fold(f64::INFINITY, smaller);

        let (mut best, mut chosen, mut wanted) = (f64::INFINITY, 0, self.options.columns_per_split);
        while wanted > 0
            && best > least
            && let Some((index, _)) = self.columns.draw(self.key)
        {
            let ranks = table.ranks_of(samples, index);
            let cost = left_sets(ranks).map(|set| costs[set % SETS]);
            let cost = cost.into_iter().fold(f64::INFINITY, smaller);
            wanted -= usize::from(cost < f64::INFINITY);
            (best, chosen) = select_unpredictable(cost < best, (cost, index), (best, chosen));
        }
        let (column, ranks) = (self.table.column(chosen), table.ranks_of(samples, chosen));
        if best == f64::INFINITY {
            return Some(false);
        } else if column.is_categorical || ranks.contains(&MISSING) {
            return None;
        }

        let sets = left_sets(ranks);
        let pick = |left, set: usize| select_unpredictable(costs[set % SETS] == best, set, left);
        let left = sets.into_iter().fold(0, pick);
        let left_rows = (0..ROWS).map(|row| left >> row & 1).sum();
        let (mut right, mut balance, mut between) = (left_rows, 0.0, [0, u32::MAX]);
        for row in 0..ROWS {
            let is_left = left >> row & 1 == 1;
            children[select_unpredictable(is_left, row + left_rows - right, right)] = samples[row];
            right += usize::from(!is_left);
            balance += weights[row] * (2.0 * f64::from(is_left) - 1.0);
            between[0] = between[0].max(select_unpredictable(is_left, ranks[row], 0));
            between[1] = between[1].min(select_unpredictable(is_left, u32::MAX, ranks[row]));
        }
        let split = &mut self.found;
        (split.column, split.left_rows, split.gain) = (chosen, left_rows, f64::INFINITY);
        (split.rule, split.between) = (Rule::Threshold(f64::NAN), Some(between));
        split.missing_right = balance < 0.0;
        if self.options.random_thresholds {
            let threshold = RandomCut::threshold(self.key, chosen, column, between[0], between[1]);
            (split.rule, split.between) = (Rule::Threshold(threshold), None);
        }
        Some(true)
    }
}

/// For each row, the bit set of the rows left of the cut that follows it.
#[inline(always)]
fn left_sets<const ROWS: usize>(ranks: [u32; ROWS]) -> [usize; ROWS] {
    let mut sets = [0; ROWS];
    for (other, &rank) in ranks.iter().enumerate() {
        sets = each(|row| sets[row] | u32::from(rank as i32 <= ranks[row] as i32) << other);
    }
    sets.map(|set| set as usize)
}

/// By the bit set of the left rows: the weighted impurity of both children, in some unit, or
/// infinity if one is empty. A child's is the sum over its pairs of rows of their weights times
/// their squared distance, over its weight: no subtraction, so nothing cancels.
#[inline(always)]
fn impurities<const ROWS: usize, const SETS: usize>(
    samples: &[Sample; ROWS],
    weights: [f64; ROWS],
    has_classes: bool,
) -> [f64; SETS] {
    if ROWS == 2 {
        return each(|left| if left % 3 == 0 { f64::INFINITY } else { 0.0 });
    }
    let halves: [f64; ROWS] = each(|row| samples[row].target / 2.0);
    let reach = halves.iter().fold(0.0, |reach, half| larger(reach, (half - halves[0]).abs()));
    // Classes are a half apart or more, which the cap makes all the same.
    let (scale, cap) =
        if has_classes { (2.0, 1.0) } else { (1.0 / power_of_two_below(reach), f64::INFINITY) };
    // Each row doubles the sets made so far.
    let (mut totals, mut pairs, mut pull) = ([0.0; SETS], [0.0; SETS], [0.0; SETS]);
    for row in 0..ROWS {
        for other in 0..row {
            let distance = (halves[row] - halves[other]) * scale;
            let term = weights[row] * weights[other] * smaller(distance * distance, cap);
            (0..1 << other).for_each(|set| pull[set | 1 << other] = pull[set] + term);
        }
        for set in 0..1 << row {
            totals[set | 1 << row] = totals[set] + weights[row];
            pairs[set | 1 << row] = pairs[set] + pull[set];
        }
    }
    let mut costs = [f64::INFINITY; SETS];
    for left in 1..SETS / 2 {
        let right = SETS - 1 - left;
        // One division, so that equal costs of whole numbers come out equal.
        costs[left] = (pairs[left] * totals[right] + pairs[right] * totals[left])
            / (totals[left] * totals[right]);
        costs[right] = costs[left];
    }
    costs
}
