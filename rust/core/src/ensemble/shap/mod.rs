//! Exact path-dependent TreeSHAP, as an integral.
//!
//! Reveal each column with chance `t`. A row then reaches a leaf with chance `P(t)`, the product
//! over the columns on the path of `t * follows + (1 - t) * reach`: `follows` is 1 if the row
//! obeys all the path's splits on that column, and `reach` is the product of their shares of the
//! training weight. A column's Shapley value is the integral over `t` of the change in the expected
//! prediction when that column is revealed (Owen's multilinear extension). The integrand is a
//! polynomial of a degree below the number of columns on a path, so a Gauss-Legendre rule of half
//! as many points is exact. Every product is a probability, so depth costs no precision.

mod kernel;
mod plan;
mod quadrature;

use std::collections::BTreeMap;
use std::sync::Arc;

use fearless_simd::dispatch;

use self::kernel::{Block, MOST_ROWS};
use self::plan::{Plan, mean_prediction, node_weights};
use super::Forest;
use crate::parallel::Workers;
use crate::table::{Matrix, Tile};
use crate::tree::Tree;
use crate::{Result, memory, simd};

/// Nodes times width of the trees that are planned at once: some 50 MB of plans at most.
const ROUND_SIZE: usize = 1 << 19;

impl Forest {
    /// The prediction when no column is known: the leaves' values, weighted as in training.
    pub fn expected_value(&self, hard: bool, workers: &Workers) -> Result<Vec<f64>> {
        let of_tree = |_: &mut (), tree: &Arc<Tree>| {
            Ok(mean_prediction(tree, &node_weights(tree)?, self.outputs(), hard))
        };
        let means = workers.map(self.trees().iter(), 5 * self.node_count(), || (), of_tree)?;
        let total = |output: usize| means.iter().map(|mean| mean[output]).sum::<f64>();
        Ok((0..self.outputs().width()).map(|output| total(output) / means.len() as f64).collect())
    }

    /// Rows by columns by width. A row's values add up to its prediction less the expected value.
    pub fn shap_values(&self, matrix: &Matrix, hard: bool, workers: &Workers) -> Result<Vec<f64>> {
        self.check_columns(matrix)?;
        let (level, outputs, width) = (simd::level()?, self.outputs(), self.outputs().width());
        let per_row = self.columns() * width;
        let mut values = memory::filled(matrix.rows().saturating_mul(per_row), 0.0)?;
        let height = matrix.rows().div_ceil(workers.threads()).clamp(1, MOST_ROWS);
        let largest = self.trees().iter().map(|tree| tree.nodes().len()).max().unwrap_or(1);
        let mut rules = BTreeMap::new();
        for trees in self.trees().chunks((ROUND_SIZE / (largest * width)).max(1)) {
            let nodes = trees.len() * largest;
            let plan = |_: &mut (), tree| Plan::new(Arc::as_ref(tree), outputs, hard);
            let plans = workers.map(trees.iter(), 30 * nodes, || (), plan)?;
            for Plan { passes, .. } in &plans {
                rules.entry(*passes).or_insert_with(|| quadrature::rule(*passes));
            }
            let tasks = values.chunks_mut(height * per_row).enumerate();
            let steps = nodes.saturating_mul(2 * matrix.rows());
            workers.for_each(tasks, steps, Tile::default, |tile, (index, values)| {
                tile.read(matrix, index * height..index * height + values.len() / per_row)?;
                dispatch!(level, simd => {
                    let mut block = Block::new(simd, tile, width)?;
                    for plan in &plans {
                        block.explain(plan, &rules[&plan.passes], workers)?;
                    }
                    block.add_to(values);
                    Ok(())
                })
            })?;
        }
        values.iter_mut().for_each(|value| *value /= self.trees().len() as f64);
        // Shares add up to one, so the plans leave out each first class: it loses what others gain.
        for span in outputs.class_spans() {
            for shares in values.chunks_exact_mut(width) {
                shares[span.start] -= shares[span.start + 1..span.end].iter().sum::<f64>();
            }
        }
        Ok(values)
    }
}
