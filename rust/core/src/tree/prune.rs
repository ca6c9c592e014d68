//! Minimal cost-complexity pruning (Breiman, Friedman, Olshen and Stone, 1984).
//!
//! A link is a set of splits that fall together, at the price per split of the risk they remove.
//! Going up the tree, a split absorbs the strongest links below it while they outlast it: they
//! cannot stand once it has fallen. What remains at the root is the whole pruning path.

use std::collections::BinaryHeap;

use super::{LeafValue, Statistics, Tree, TreeBuilder};
use crate::Result;
use crate::parallel::Workers;
use crate::split::Criterion;
use crate::table::Outputs;

/// Ordered by alpha: floats that are not negative sort as their bits do.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Link {
    alpha_bits: u64,
    splits: u32,
}

impl Link {
    fn alpha(&self) -> f64 {
        f64::from_bits(self.alpha_bits)
    }
}

impl Tree {
    /// The alpha at which each split falls, and the links from weakest to strongest.
    fn links(&self, statistics: &Statistics, workers: &Workers) -> Result<(Vec<f64>, Vec<Link>)> {
        let mut alphas = vec![0.0; self.nodes.len()];
        let mut below: Vec<BinaryHeap<Link>> =
            self.nodes.iter().map(|_| BinaryHeap::new()).collect();
        for (index, node) in self.nodes.iter().enumerate().rev() {
            workers.checkpoint_every(index)?;
            let Some(children) = node.children() else { continue };
            let [mut links, mut others] = children.map(|child| std::mem::take(&mut below[child]));
            links.append(&mut others);
            let mut gain = statistics.gain(index, children) / statistics.nodes[0].weight;
            let mut splits = 1;
            while let Some(link) =
                links.peek().filter(|link| link.alpha() > gain / f64::from(splits))
            {
                gain += link.alpha() * f64::from(link.splits);
                splits += link.splits;
                links.pop();
            }
            alphas[index] = gain / f64::from(splits);
            links.push(Link { alpha_bits: alphas[index].to_bits(), splits });
            below[index] = links;
        }
        let mut links = below.swap_remove(0).into_vec();
        workers.sort(&mut links)?;
        Ok((alphas, links))
    }

    /// Each alpha at which the tree shrinks, starting from zero, and the impurity it then has.
    pub fn pruning_path(
        &self,
        criterion: Criterion,
        outputs: &Outputs,
        workers: &Workers,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let statistics = self.statistics(criterion, outputs)?;
        let leaves = (0..self.nodes.len()).filter(|&node| self.nodes[node].is_leaf());
        let mut impurity =
            leaves.map(|leaf| statistics.risk(leaf)).sum::<f64>() / statistics.nodes[0].weight;
        let (mut alphas, mut impurities) = (vec![0.0], vec![impurity]);
        for link in self.links(&statistics, workers)?.1 {
            impurity += link.alpha() * f64::from(link.splits);
            alphas.push(link.alpha());
            impurities.push(impurity);
        }
        Ok((alphas, impurities))
    }

    /// The smallest subtree of least impurity plus `alpha` per leaf. Zero prunes nothing.
    pub fn pruned(
        &self,
        alpha: f64,
        criterion: Criterion,
        outputs: &Outputs,
        workers: &Workers,
    ) -> Result<Self> {
        let statistics = self.statistics(criterion, outputs)?;
        let falls_at = self.links(&statistics, workers)?.0;
        let mut builder = TreeBuilder::new(self.width);
        let mut originals = vec![0];
        let mut stack = vec![0];
        while let Some(new) = stack.pop() {
            workers.checkpoint_every(new)?;
            let old = originals[new];
            let node = &self.nodes[old];
            match node.children().filter(|_| alpha == 0.0 || falls_at[old] > alpha) {
                Some(children) => {
                    let (column, rule) = (node.column() as u32, self.rule(old));
                    let [left, right] =
                        builder.split(new, column, &rule, node.missing_goes_right())?;
                    originals.extend(children);
                    stack.extend([right, left]);
                }
                None => {
                    let value = LeafValue::of(statistics.value(old), outputs);
                    builder.leaf(new, statistics.nodes[old], value)?;
                }
            }
        }
        builder.finish(self.recorded().map(|all| Statistics {
            nodes: originals.iter().map(|&old| all.nodes[old]).collect(),
            values: originals.iter().flat_map(|&old| all.value(old)).copied().collect(),
        }))
    }
}
