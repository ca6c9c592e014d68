//! Breiman's permutation importance: each tree is judged on the rows that its bag left out.

use std::sync::Arc;

use super::Forest;
use super::predict::STEPS_PER_WALK;
use crate::parallel::Workers;
use crate::resample::{Bags, Purpose, Stream};
use crate::table::{Matrix, Outputs, Targets};
use crate::tree::forks::{Batch, Cells, ColumnGroups, Walker};
use crate::tree::{LeafValue, Tree, leading_class};
use crate::{Result, ensure, memory};

/// Which rows judge each member, and in which order they borrow from one another.
#[derive(Debug, Clone)]
pub struct Juries {
    bags: Bags,
    weights: Vec<f64>,
    seed: u64,
}

impl Juries {
    /// Rows of weight zero neither judge nor lend. Without a seed, that of the bags is used.
    pub fn new(bags: Bags, weights: Vec<f64>, seed: Option<u64>) -> Result<Self> {
        let (given, rows) = (weights.len(), bags.plan().rows);
        ensure!(given == rows, "there are {given} weights for {rows} rows");
        Ok(Self { seed: seed.unwrap_or(bags.plan().seed), bags, weights })
    }

    /// Whether the bags leave some rows out more often than others by design.
    pub fn are_uneven(bags: &Bags) -> bool {
        let plan = bags.plan();
        plan.weights.is_some()
            || plan.balance.is_some()
            || plan.scheme.as_deref() == Some("balanced")
    }

    /// The member's out-of-bag rows in random order. Each borrows from the next, and the last from
    /// the first. A lone row has nobody to borrow from, so its ring is empty.
    pub fn ring(&self, member: usize, ring: &mut Vec<u32>) -> Result<()> {
        self.bags.counts(member, ring)?;
        let mut size = 0;
        for (row, &weight) in self.weights.iter().enumerate() {
            let judges = (ring[row] == 0) & (weight > 0.0);
            ring[size] = row as u32;
            size += usize::from(judges);
        }
        ring.truncate(if size > 1 { size } else { 0 });
        Stream::new(self.seed, member as u64, Purpose::Permutation).shuffle_front(ring, size);
        Ok(())
    }
}

/// The training rows, ready to be put to the trees with groups of columns permuted.
pub struct Permutations {
    forest: Forest,
    cells: Cells,
    juries: Juries,
}

/// One member's predictions for its ring, and those that change when a group is permuted.
#[derive(Debug, Clone, Default)]
pub struct PermutedPredictions {
    /// Rows of the ring by width.
    pub intact: Vec<f64>,
    /// For each change: the group, the place in the ring, and the new prediction.
    pub groups: Vec<u32>,
    pub places: Vec<u32>,
    pub changed: Vec<f64>,
}

impl Permutations {
    pub fn new(forest: Forest, matrix: &Matrix, juries: Juries) -> Result<Self> {
        forest.check_columns(matrix)?;
        let (given, rows) = (matrix.rows(), juries.weights.len());
        ensure!(given == rows, "X has {given} rows, but the bags were drawn from {rows}");
        Ok(Self { forest, cells: Cells::new(matrix)?, juries })
    }

    pub fn width(&self) -> usize {
        self.forest.outputs().width()
    }

    /// Trees by groups: the rise in the weighted error rate or squared error, averaged over
    /// outputs. A row counts by its weight times its donor's. NaN for a tree with an empty ring.
    pub fn error_increases(
        &self,
        targets: &Targets,
        groups: &ColumnGroups,
        workers: &Workers,
    ) -> Result<Vec<f64>> {
        self.check(groups)?;
        let (trees, weights) = (self.forest.trees(), &self.juries.weights);
        ensure!(
            targets.rows() == weights.len() && targets.outputs() == self.forest.outputs(),
            "y does not match the trees and their {} training rows",
            weights.len()
        );
        let mut increases = memory::filled(trees.len().saturating_mul(groups.count()), 0.0)?;
        let tasks = trees.iter().map(Arc::as_ref).zip(increases.chunks_mut(groups.count()));
        let steps = 2 * weights.len() * trees.len() * STEPS_PER_WALK;
        let scratch = <(Walker, Vec<u32>, Vec<(f64, f64)>)>::default;
        workers.for_each(
            tasks.enumerate(),
            steps,
            scratch,
            |scratch, (member, (tree, sums))| {
                let (walker, ring, intact) = scratch;
                self.juries.ring(member, ring)?;
                let mut total = 0.0;
                walker.walk(tree, &self.cells, groups, ring, workers, |batch| {
                    let Batch { rows, donors, leaves, forks } = batch;
                    intact.clear();
                    for ((&row, &donor), &leaf) in rows.iter().zip(donors).zip(leaves) {
                        let weight = weights[row as usize] * weights[donor];
                        intact.push((weight, loss(tree, leaf, targets, row)));
                        total += weight;
                    }
                    for fork in forks {
                        let (weight, before) = intact[fork.place as usize];
                        let after = loss(tree, fork.node, targets, rows[fork.place as usize]);
                        sums[fork.group as usize] += weight * (after - before);
                    }
                    Ok(())
                })?;
                sums.iter_mut().for_each(|sum| *sum /= total * targets.outputs().count() as f64);
                Ok(())
            },
        )?;
        Ok(increases)
    }

    /// What any other measure of a member needs. If `hard`, predictions are votes.
    pub fn predictions(
        &self,
        member: usize,
        groups: &ColumnGroups,
        hard: bool,
        workers: &Workers,
    ) -> Result<PermutedPredictions> {
        self.check(groups)?;
        let (tree, width, mut ring) = (self.forest.tree(member)?, self.width(), Vec::new());
        self.juries.ring(member, &mut ring)?;
        let append = |predictions: &mut Vec<f64>, leaf: u32| {
            let start = predictions.len();
            memory::resize(predictions, start + width, 0.0)?;
            tree.value(leaf as usize).vote(self.forest.outputs(), hard, &mut predictions[start..]);
            Ok(())
        };
        let mut all = PermutedPredictions::default();
        Walker::default().walk(tree, &self.cells, groups, &ring, workers, |batch| {
            let first = (all.intact.len() / width) as u32;
            memory::reserve(&mut all.groups, batch.forks.len())?;
            memory::reserve(&mut all.places, batch.forks.len())?;
            for fork in batch.forks {
                all.groups.push(fork.group);
                all.places.push(first + fork.place);
                append(&mut all.changed, fork.node)?;
            }
            batch.leaves.iter().try_for_each(|&leaf| append(&mut all.intact, leaf))
        })?;
        Ok(all)
    }

    fn check(&self, groups: &ColumnGroups) -> Result<()> {
        let (given, columns) = (groups.columns(), self.forest.columns());
        ensure!(given == columns, "the groups cover {given} columns, but the trees have {columns}");
        Ok(())
    }
}

/// The wrong classes, or the squared error, of a leaf's prediction for a row.
#[inline(always)]
fn loss(tree: &Tree, leaf: u32, targets: &Targets, row: u32) -> f64 {
    let (row, outputs) = (row as usize, targets.outputs());
    let squared = |predicted: f64, at: usize| {
        let residual = predicted - targets.numbers()[at];
        residual * residual
    };
    match (tree.value(leaf as usize), outputs) {
        (LeafValue::Class(class), Outputs::Classes(_)) => {
            f64::from(u8::from(class != targets.classes()[row]))
        }
        (LeafValue::Number(number), Outputs::Numbers(_)) => squared(number, row),
        (LeafValue::Vector(numbers), Outputs::Numbers(count)) => {
            numbers.iter().zip(row * count..).map(|(&number, at)| squared(number, at)).sum()
        }
        (LeafValue::Vector(shares), Outputs::Classes(counts)) => {
            let truths = outputs.class_spans().zip(&targets.classes()[row * counts.len()..]);
            truths
                .filter(|(span, class)| leading_class(&shares[span.clone()]) != **class as usize)
                .count() as f64
        }
        // No grown tree has a leaf of the other task.
        _ => f64::NAN,
    }
}
