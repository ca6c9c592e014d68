//! Turning the winning cut into a rule on values, and dividing the node's rows by it.

use std::hint::select_unpredictable;

use fearless_simd::prelude::*;
use fearless_simd::u32x8;

use super::contest::Candidate;
use super::search::RandomCut;
use crate::table::{Column, LANES, Lanes, MISSING, Sample};

/// Which present values go right.
#[derive(Debug, Clone, PartialEq)]
pub enum Rule {
    /// Those above the threshold. An infinite one splits on missingness alone.
    Threshold(f64),
    /// These levels, in rising order. Right is the lighter child, so that levels which the node
    /// never saw follow the majority.
    Levels(Vec<u32>),
}

impl Default for Rule {
    fn default() -> Self {
        Self::Threshold(f64::NAN)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Split {
    pub column: u32,
    pub rule: Rule,
    /// The ranks on each side of a threshold that is still to be looked up.
    pub between: Option<[u32; 2]>,
    pub missing_right: bool,
    pub left_rows: usize,
    /// The weighted impurity removed.
    pub gain: f64,
    /// The children's predictions, where monotonic constraints can apply.
    pub values: [f64; 2],
}

/// A node's winner, with what is needed to apply it.
pub struct Winner<'a> {
    pub candidate: &'a Candidate,
    pub column: &'a Column,
    pub left_levels: Option<&'a [u32]>,
    pub random_cut: Option<&'a RandomCut>,
    pub weight: f64,
    pub gain_unit: f64,
    /// Where the column's ranks are.
    pub block: &'a [Lanes],
    pub lane: usize,
}

#[derive(Default)]
pub struct Divider {
    /// By rank: whether the level was seen, then whether it goes right. False between splits.
    marks: Vec<bool>,
    ranks: Vec<u32>,
}

impl Divider {
    /// Writes the left rows and then the right rows to `children`, each in their order.
    #[inline(always)]
    pub fn divide<S: Simd>(
        &mut self,
        simd: S,
        winner: &Winner,
        samples: &[Sample],
        children: &mut [Sample],
        split: &mut Split,
    ) {
        let Winner { block, lane, .. } = *winner;
        let mut ranks = block.iter().map(move |row| row.0[lane % LANES]);
        let Candidate { pass, last_left, first_right, left } = *winner.candidate;
        let mirrored = left.mirrored(samples.len() as f64, winner.weight);
        let is_left_lighter = left.weight < mirrored.weight;
        let only_missing_left = last_left == MISSING && winner.random_cut.is_none();
        let swaps = if winner.column.is_categorical { is_left_lighter } else { only_missing_left };
        let left = if swaps { mirrored } else { left };
        let left_rows = left.rows as usize;

        let mut between = None;
        let (rule, missing_right) = if winner.column.is_categorical {
            let marks_len = winner.column.highest_rank() as usize + 1;
            self.marks.resize(self.marks.len().max(marks_len), false);
            let Self { marks, ranks: right } = self;
            // The levels seen, each once.
            right.clear();
            if marks_len <= samples.len() {
                ranks.clone().for_each(|rank| marks[rank as usize] = true);
                right.extend((0..marks_len as u32).filter(|&rank| marks[rank as usize]));
            } else {
                right.extend(
                    ranks
                        .clone()
                        .filter(|&rank| !std::mem::replace(&mut marks[rank as usize], true)),
                );
            }
            for &rank in &*right {
                marks[rank as usize] = swaps
                    ^ winner
                        .random_cut
                        .map_or(winner.left_levels.is_some() || rank > last_left, |cut| {
                            cut.goes_right(rank)
                        });
            }
            winner.left_levels.into_iter().flatten().for_each(|&rank| marks[rank as usize] = swaps);
            let sides = &marks[..];
            distribute(block, lane, move |rank| sides[rank as usize], samples, left_rows, children);
            right.retain(|&rank| std::mem::take(&mut marks[rank as usize]));
            right.sort_unstable();
            let missing_right = right[0] == MISSING;
            let levels = right[usize::from(missing_right)..]
                .iter()
                .map(|&rank| winner.column.value(rank) as u32);
            (Rule::Levels(levels.collect()), missing_right)
        } else {
            let (last_left, missing_right) = match winner.random_cut {
                Some(&RandomCut { threshold: Some((_, last)), missing_right, .. }) => {
                    (last, missing_right)
                }
                _ if only_missing_left => (u32::MAX - 1, true),
                _ => (last_left, pass.missing_right),
            };
            // Lowering every rank by one wraps the missing ones to the top.
            let lowered = u32::from(missing_right);
            let goes_right = move |rank: u32| rank.wrapping_sub(lowered) > last_left - lowered;
            distribute(block, lane, goes_right, samples, left_rows, children);
            let saw_missing = winner.column.has_missing && ranks.any(|rank| rank == MISSING);
            let threshold = match winner.random_cut.and_then(|cut| cut.threshold) {
                Some((threshold, _)) => threshold,
                None if only_missing_left => f64::INFINITY,
                None => {
                    between = Some(match first_right {
                        Some(first_right) => [last_left, first_right.get()],
                        None => neighbours(simd, block, lane % LANES, last_left),
                    });
                    f64::NAN
                }
            };
            (Rule::Threshold(threshold), if saw_missing { missing_right } else { is_left_lighter })
        };
        (split.column, split.rule, split.between, split.missing_right) =
            (pass.column, rule, between, missing_right);
        (split.left_rows, split.gain, split.values) =
            (left_rows, left.gain * winner.gain_unit, left.values);
    }
}

#[inline(never)]
fn distribute(
    block: &[Lanes],
    lane: usize,
    goes_right: impl Fn(u32) -> bool,
    samples: &[Sample],
    left_rows: usize,
    children: &mut [Sample],
) {
    let mut right = left_rows;
    for (place, (row, sample)) in (left_rows..).zip(block.iter().zip(samples)) {
        let is_right = goes_right(row.0[lane % LANES]);
        children[select_unpredictable(is_right, right, place - right)] = *sample;
        right += usize::from(is_right);
    }
    debug_assert_eq!(right, samples.len());
}

/// In one lane, the nearest rank on each side of the cut after `last_left`.
#[inline(always)]
fn neighbours<S: Simd>(simd: S, block: &[Lanes], lane: usize, last_left: u32) -> [u32; 2] {
    let (left, right) = (u32x8::splat(simd, last_left), u32x8::splat(simd, last_left + 1));
    let [mut down, mut up] = [u32x8::splat(simd, u32::MAX); 2];
    for rows in block.chunks(64) {
        for row in rows {
            // A distance from the wrong side wraps around, and loses.
            let ranks = u32x8::load_array_ref(simd, &row.0);
            (down, up) = (down.min(left - ranks), up.min(ranks - right));
        }
        if (down | up)[lane] == 0 {
            break;
        }
    }
    [last_left - down[lane], last_left + 1 + up[lane]]
}
