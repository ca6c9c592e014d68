//! Voting and averaging. Threads divide the rows and each row adds its trees in order, so the sums
//! do not depend on the number of threads or on the other rows.

use super::Forest;
use crate::parallel::Workers;
use crate::table::{Matrix, Tile};
use crate::tree::{Tree, walk_trees};
use crate::{Result, memory};

/// Below this many rows, trees in flight hide latency better than rows in flight.
const FEW_ROWS: usize = 12;

/// A rough cost of one row in one tree, in nanoseconds.
pub(super) const STEPS_PER_WALK: usize = 25;

impl Forest {
    /// Returns `per_row` values for each row, which start as their default. For every row and each
    /// tree in order, `visit` gets the row's values, the tree's number and the node reached.
    #[inline]
    pub fn fold_leaves<T: Clone + Default + Send>(
        &self,
        matrix: &Matrix,
        per_row: usize,
        workers: &Workers,
        visit: impl Fn(&mut [T], usize, usize) + Sync,
    ) -> Result<Vec<T>> {
        self.fold_trees(matrix, per_row, workers, |results, tree, leaves| {
            for (results, &leaf) in results.chunks_exact_mut(per_row).zip(leaves) {
                visit(results, tree, leaf as usize);
            }
        })
    }

    /// [`Self::fold_leaves`], visiting a run of rows and their nodes at a time.
    #[inline]
    fn fold_trees<T: Clone + Default + Send>(
        &self,
        matrix: &Matrix,
        per_row: usize,
        workers: &Workers,
        visit: impl Fn(&mut [T], usize, &[u32]) + Sync,
    ) -> Result<Vec<T>> {
        self.check_columns(matrix)?;
        let mut results = memory::filled(matrix.rows().saturating_mul(per_row), T::default())?;
        let height = self.tile_height(matrix, workers.threads());
        let steps = matrix.rows() * self.trees().len() * STEPS_PER_WALK;
        let tasks = results.chunks_mut(height * per_row).enumerate();
        workers.for_each(tasks, steps, Tile::default, |tile, (index, results)| {
            let rows = results.len() / per_row;
            tile.read(matrix, index * height..index * height + rows)?;
            if rows < FEW_ROWS {
                let mut leaves = vec![0; self.trees().len()];
                for (row, results) in results.chunks_mut(per_row).enumerate() {
                    walk_trees(self.trees(), tile.row(row), &mut leaves);
                    for (tree, &leaf) in leaves.iter().enumerate() {
                        visit(results, tree, &[leaf]);
                    }
                }
                return Ok(());
            }
            let all: Vec<u32> = (0..rows as u32).collect();
            let mut leaves = vec![0; rows];
            for (number, tree) in self.trees().iter().enumerate() {
                workers.checkpoint()?;
                tree.walk(tile, &all, &mut leaves);
                visit(results, number, &leaves);
            }
            Ok(())
        })?;
        Ok(results)
    }

    /// Rows by width: the mean of the trees' predictions or, if `hard`, of their votes.
    pub fn predict(&self, matrix: &Matrix, hard: bool, workers: &Workers) -> Result<Vec<f64>> {
        let (trees, outputs) = (self.trees(), self.outputs());
        let mut sums =
            self.fold_trees(matrix, outputs.width(), workers, |sums, tree, leaves| {
                let tree: &Tree = &trees[tree];
                tree.vote(leaves, outputs, hard, sums);
            })?;
        sums.iter_mut().for_each(|sum| *sum /= trees.len() as f64);
        if sums.iter().all(|mean| mean.is_finite()) {
            return Ok(sums);
        }
        // Targets near the largest double overflowed: for those rows, divide before adding.
        let means: Vec<f64> =
            self.fold_leaves(matrix, outputs.width(), workers, |means, tree, leaf| {
                let mut own = vec![0.0; means.len()];
                trees[tree].value(leaf).add_to(&mut own);
                means
                    .iter_mut()
                    .zip(own)
                    .for_each(|(mean, value)| *mean += value / trees.len() as f64);
            })?;
        for (sum, mean) in sums.iter_mut().zip(means).filter(|(sum, _)| !sum.is_finite()) {
            *sum = mean.clamp(f64::MIN, f64::MAX);
        }
        Ok(sums)
    }

    /// Rows by trees: the depth-first number of the leaf reached.
    pub fn apply(&self, matrix: &Matrix, workers: &Workers) -> Result<Vec<isize>> {
        let (trees, steps) = (self.trees(), 5 * self.node_count());
        let numbers =
            workers.map(trees.iter(), steps, || (), |_, tree| Ok(tree.preorder_numbers()))?;
        self.fold_leaves(matrix, trees.len(), workers, |leaves, tree, leaf| {
            leaves[tree] = numbers[tree][leaf] as isize;
        })
    }
}
