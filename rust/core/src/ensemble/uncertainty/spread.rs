//! How far the trees disagree.

use crate::ensemble::Forest;
use crate::parallel::Workers;
use crate::table::Matrix;
use crate::tree::LeafValue;
use crate::{Result, memory};

/// Squares are taken around the first tree's answer, so that an offset costs no precision.
#[derive(Debug, Clone, Copy, Default)]
struct Moments {
    sum: f64,
    first: f64,
    squares: f64,
}

impl Moments {
    #[inline(always)]
    fn hear(&mut self, tree: usize, number: f64) {
        if tree == 0 {
            self.first = number;
        }
        self.sum += number;
        self.squares += (number - self.first) * (number - self.first);
    }
}

impl Forest {
    /// For numbers, rows by outputs: the mean of the trees and their standard deviation (ddof 0).
    pub fn mean_and_spread(&self, matrix: &Matrix, workers: &Workers) -> Result<[Vec<f64>; 2]> {
        let trees = self.trees();
        let hear = |row: &mut [Moments], tree: usize, leaf: usize| match trees[tree].value(leaf) {
            LeafValue::Number(number) => row[0].hear(tree, number),
            LeafValue::Vector(numbers) => {
                row.iter_mut().zip(numbers).for_each(|(output, &number)| output.hear(tree, number));
            }
            LeafValue::Class(_) => {}
        };
        let moments = self.fold_leaves(matrix, self.outputs().width(), workers, hear)?;
        let count = trees.len() as f64;
        let spread = |of: &Moments| {
            let offset = of.sum / count - of.first;
            (of.squares / count - offset * offset).max(0.0).sqrt()
        };
        Ok([
            memory::collect(moments.iter().map(|of| of.sum / count))?,
            memory::collect(moments.iter().map(spread))?,
        ])
    }
}
