//! Fitted trees that answer the same question.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::parallel::Workers;
use crate::split::Criterion;
use crate::table::{MOST_COLUMNS, Matrix, Outputs, Tile};
use crate::tree::{Statistics, Tree};
use crate::{Result, ensure};

/// At least one tree. Slices and joins share the trees.
#[derive(Debug, Clone, PartialEq)]
pub struct Forest {
    trees: Vec<Arc<Tree>>,
    columns: usize,
    criterion: Criterion,
    outputs: Outputs,
}

impl Forest {
    pub fn new(
        trees: Vec<Arc<Tree>>,
        columns: usize,
        criterion: Criterion,
        outputs: Outputs,
    ) -> Result<Self> {
        ensure!(!trees.is_empty(), "a forest needs at least one tree");
        ensure!((1..=MOST_COLUMNS).contains(&columns), "a forest cannot have {columns} columns");
        let width = outputs.width();
        ensure!(
            (1..=MOST_COLUMNS).contains(&width)
                && outputs.class_spans().all(|span| !span.is_empty()),
            "a forest cannot have the outputs {outputs:?}"
        );
        ensure!(
            trees.iter().all(|tree| tree.width() == width && tree.columns_needed() <= columns),
            "a tree does not fit a forest of {columns} columns and {width} numbers a prediction"
        );
        Ok(Self { trees, columns, criterion, outputs })
    }

    pub fn join(parts: &[&Self]) -> Result<Self> {
        ensure!(!parts.is_empty(), "there are no forests to join");
        let first = parts[0];
        ensure!(
            parts.iter().all(|part| (part.columns, part.criterion, &part.outputs)
                == (first.columns, first.criterion, &first.outputs)),
            "cannot join trees that differ in their columns, criterion or classes"
        );
        first.with_trees(parts.iter().flat_map(|part| part.trees.iter().cloned()).collect())
    }

    pub fn slice(&self, range: Range<usize>) -> Result<Self> {
        self.with_trees(self.trees.get(range).unwrap_or_default().to_vec())
    }

    pub fn pruned(&self, alpha: f64, workers: &Workers) -> Result<Self> {
        let prune = |tree: &Arc<Tree>| {
            tree.pruned(alpha, self.criterion, &self.outputs, workers).map(Arc::new)
        };
        self.with_trees(self.trees.iter().map(prune).collect::<Result<_>>()?)
    }

    fn with_trees(&self, trees: Vec<Arc<Tree>>) -> Result<Self> {
        Self::new(trees, self.columns, self.criterion, self.outputs.clone())
    }

    pub fn trees(&self) -> &[Arc<Tree>] {
        &self.trees
    }

    pub fn tree(&self, index: usize) -> Result<&Tree> {
        ensure!(index < self.trees.len(), "there is no tree {index} among {}", self.trees.len());
        Ok(&self.trees[index])
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    pub fn criterion(&self) -> Criterion {
        self.criterion
    }

    pub fn outputs(&self) -> &Outputs {
        &self.outputs
    }

    pub fn node_count(&self) -> usize {
        self.trees.iter().map(|tree| tree.nodes().len()).sum()
    }

    /// The rows to walk at a time.
    pub(super) fn tile_height(&self, matrix: &Matrix, threads: usize) -> usize {
        Tile::height(matrix, self.trees[0].nodes().len(), self.outputs.width(), threads)
    }

    pub fn statistics<'a>(&self, tree: &'a Tree) -> Result<Cow<'a, Statistics>> {
        tree.statistics(self.criterion, &self.outputs)
    }

    pub fn check_columns(&self, matrix: &Matrix) -> Result<()> {
        let given = matrix.columns();
        ensure!(
            given == self.columns,
            "X has {given} columns, but the trees need {}",
            self.columns
        );
        Ok(())
    }

    /// Each column's share of the impurity removed, with every tree counting the same.
    pub fn importances(&self, workers: &Workers) -> Result<Vec<f64>> {
        let of_tree = |_: &mut (), tree: &Arc<Tree>| {
            let statistics = self.statistics(tree)?;
            // The squares of very large or small targets would overflow or vanish.
            let is_squared = self.criterion == Criterion::SquaredError && tree.recorded().is_none();
            let unit = is_squared.then(|| {
                statistics
                    .values
                    .iter()
                    .fold(f64::MIN_POSITIVE, |most, value| value.abs().max(most))
            });
            let mut gains = vec![0.0; tree.columns_needed()];
            for (index, node) in tree.nodes().iter().enumerate() {
                if let Some(children) = node.children() {
                    gains[node.column()] += match unit {
                        Some(unit) => statistics.squared_gain(children, unit),
                        None => statistics.gain(index, children),
                    };
                }
            }
            let shares = normalised(gains).into_iter().enumerate();
            Ok(shares.filter(|&(_, share)| share > 0.0).collect::<Vec<_>>())
        };
        let mut total = vec![0.0; self.columns];
        let per_tree = workers.map(self.trees.iter(), 20 * self.node_count(), || (), of_tree)?;
        per_tree.into_iter().flatten().for_each(|(column, share)| total[column] += share);
        Ok(normalised(total))
    }
}

fn normalised(mut parts: Vec<f64>) -> Vec<f64> {
    let total: f64 = parts.iter().sum();
    if total > 0.0 {
        parts.iter_mut().for_each(|part| *part /= total);
    }
    parts
}
