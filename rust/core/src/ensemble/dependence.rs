//! Partial dependence: the mean prediction when every row is given the same value in one column.
//!
//! Rows and grid values go down a tree together. A split on the column divides the values and any
//! other split divides the rows, so a leaf serves all its pairs of them at once.

use std::sync::Arc;

use super::Forest;
use super::predict::STEPS_PER_WALK;
use crate::parallel::Workers;
use crate::table::{Matrix, Tile};
use crate::tree::Tree;
use crate::{Result, ensure, memory};

/// Fixed, so that the order of the sums does not depend on the number of threads.
const TREES_PER_TASK: usize = 8;

impl Forest {
    /// Grid values by width. The grid is encoded like the column, and may hold NaN.
    pub fn partial_dependence(
        &self,
        matrix: &Matrix,
        column: usize,
        grid: &[f64],
        hard: bool,
        workers: &Workers,
    ) -> Result<Vec<f64>> {
        self.check_columns(matrix)?;
        ensure!(column < self.columns(), "there is no column {column} among {}", self.columns());
        let (width, height) = (self.outputs().width(), self.tile_height(matrix, 1));
        let mut means = memory::filled(grid.len().saturating_mul(width), 0.0)?;
        let mut tile = Tile::default();
        for first in (0..matrix.rows()).step_by(height) {
            tile.read(matrix, first..matrix.rows().min(first + height))?;
            let of_trees = |_: &mut (), trees: &[Arc<Tree>]| {
                let mut sums = memory::filled(means.len(), 0.0)?;
                let mut value = vec![0.0; width];
                for tree in trees {
                    workers.checkpoint()?;
                    descend(tree, &tile, column, grid, |leaf, rows, points| {
                        value.fill(0.0);
                        tree.value(leaf).vote(self.outputs(), hard, &mut value);
                        for &point in points {
                            let sums = sums[point * width..].iter_mut().zip(&value);
                            sums.for_each(|(sum, value)| *sum += rows as f64 * value);
                        }
                    });
                }
                Ok(sums)
            };
            let steps = 4 * tile.rows() * self.trees().len() * STEPS_PER_WALK;
            for sums in workers.map(self.trees().chunks(TREES_PER_TASK), steps, || (), of_trees)? {
                means.iter_mut().zip(sums).for_each(|(mean, sum)| *mean += sum);
            }
        }
        let pairs = matrix.rows() as f64 * self.trees().len() as f64;
        means.iter_mut().for_each(|mean| *mean /= pairs);
        Ok(means)
    }
}

/// Tells `visit` each leaf, how many rows reach it, and with which places of the grid.
fn descend(
    tree: &Tree,
    tile: &Tile,
    column: usize,
    grid: &[f64],
    mut visit: impl FnMut(usize, usize, &[usize]),
) {
    let mut rows: Vec<usize> = (0..tile.rows()).map(|row| row * tile.columns()).collect();
    let mut points: Vec<usize> = (0..grid.len()).collect();
    // A subtree only reorders within its ranges, so the ranges that wait keep their members.
    let mut waiting = vec![(0, 0..rows.len(), 0..points.len())];
    while let Some((at, some_rows, some_points)) = waiting.pop() {
        if some_rows.is_empty() || some_points.is_empty() {
            continue;
        }
        let node = &tree.nodes()[at];
        let Some([left, right]) = node.children() else {
            visit(at, some_rows.len(), &points[some_points]);
            continue;
        };
        if node.column() == column {
            let goes_right = |point: usize| tree.goes_right(node, grid[point]);
            let cut = some_points.start + partition(&mut points[some_points.clone()], goes_right);
            waiting.push((right, some_rows.clone(), cut..some_points.end));
            waiting.push((left, some_rows, some_points.start..cut));
        } else {
            let goes_right = |row: usize| tree.goes_right(node, tile.values()[row + node.column()]);
            let cut = some_rows.start + partition(&mut rows[some_rows.clone()], goes_right);
            waiting.push((right, cut..some_rows.end, some_points.clone()));
            waiting.push((left, some_rows.start..cut, some_points));
        }
    }
}

/// Moves the items that go left to the front, without branches, and counts them.
#[inline(always)]
fn partition(items: &mut [usize], goes_right: impl Fn(usize) -> bool) -> usize {
    let mut left = 0;
    for index in 0..items.len() {
        let goes_left = !goes_right(items[index]);
        items.swap(left, index);
        left += usize::from(goes_left);
    }
    left
}
