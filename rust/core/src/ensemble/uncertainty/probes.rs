//! Rows like the training rows, made up from the trees alone, since a model keeps no X.
//!
//! A probe descends several trees in turn. Where the splits passed so far leave its side open, it
//! takes one by the training weight there: at random, or the heavier if an earlier tree has placed
//! that column. What remains is a small box.

use std::collections::BTreeMap;

use crate::ensemble::Forest;
use crate::resample::{Purpose, Stream};
use crate::table::{Csr, Matrix};
use crate::tree::{Rule, Tree};
use crate::{Result, ensure};

/// The first tree places a probe; the others settle the columns that it did not ask about.
const TREES_DESCENDED: usize = 24;

/// What a probe's cell can still be.
enum Cell {
    Missing,
    /// Above the first, and at most the second.
    Between(f64, f64),
    Among(Vec<u32>),
}

impl Cell {
    fn value(&self, stream: &mut Stream) -> f64 {
        match *self {
            Self::Missing => f64::NAN,
            Self::Among(ref levels) => {
                f64::from(levels[stream.below(levels.len() as u32) as usize])
            }
            // An open end is taken to its extreme: at the closed one, trees would disagree.
            Self::Between(low, high) if low.is_infinite() && high.is_infinite() => 0.0,
            Self::Between(low, high) => low.midpoint(high).max(low.next_up()).min(f64::MAX),
        }
    }

    /// Whether the probe goes right at a split; `wish` decides if the cell allows both sides.
    fn narrow(&mut self, tree: &Tree, split: usize, wish: bool) -> bool {
        let node = &tree.nodes()[split];
        match self {
            Self::Missing => node.missing_goes_right(),
            Self::Among(levels) => {
                let side = |level: &u32| tree.goes_right(node, f64::from(*level));
                let right = if levels.iter().any(|l| side(l) == wish) { wish } else { !wish };
                levels.retain(|level| side(level) == right);
                right
            }
            Self::Between(low, high) => {
                let Rule::Threshold(threshold) = tree.rule(split) else { return false };
                let right = threshold <= *low || (threshold < *high && wish);
                if right {
                    *low = low.max(threshold);
                } else {
                    *high = high.min(threshold);
                }
                right
            }
        }
    }
}

/// Sparse rows, so that columns without a split cost nothing.
pub(super) struct Probes {
    values: Vec<f64>,
    indices: Vec<u32>,
    starts: Vec<u64>,
    columns: usize,
}

impl Probes {
    /// `levels` holds each column's number of levels, or zero if it is numeric.
    pub fn new(forest: &Forest, levels: &[u32], count: usize) -> Result<Self> {
        let columns = forest.columns();
        ensure!(levels.len() == columns, "{} level counts for {columns} columns", levels.len());
        let mut boxes: Vec<BTreeMap<usize, Cell>> = (0..count).map(|_| BTreeMap::new()).collect();
        let mut stream = Stream::new(0, 0, Purpose::Resample);
        for (number, tree) in forest.trees().iter().take(TREES_DESCENDED).enumerate() {
            let statistics = forest.statistics(tree)?;
            for cells in &mut boxes {
                let mut at = 0;
                while let Some(children) = tree.nodes()[at].children() {
                    let [left, right] = children.map(|child| statistics.nodes[child].weight);
                    let column = tree.nodes()[at].column();
                    // Fresh chances in every tree would wear a column's commonest value away.
                    let is_placed = number > 0 && cells.contains_key(&column);
                    let draw = if is_placed { 0.5 } else { stream.uniform() };
                    let wish = draw * (left + right) > left;
                    let cell = cells.entry(column).or_insert_with(|| match levels[column] {
                        _ if wish && matches!(tree.rule(at), Rule::Threshold(f64::INFINITY)) => {
                            Cell::Missing
                        }
                        0 => Cell::Between(f64::NEG_INFINITY, f64::INFINITY),
                        count => Cell::Among((0..count).collect()),
                    });
                    at = children[usize::from(cell.narrow(tree, at, wish))];
                }
            }
        }
        let mut probes = Self { values: Vec::new(), indices: Vec::new(), starts: vec![0], columns };
        for cells in boxes {
            probes.indices.extend(cells.keys().map(|&column| column as u32));
            probes.values.extend(cells.values().map(|cell| cell.value(&mut stream)));
            probes.starts.push(probes.values.len() as u64);
        }
        Ok(probes)
    }

    pub fn matrix(&self) -> Result<Matrix<'_>> {
        Csr::new(&self.values, &self.indices, &self.starts, self.columns).map(Matrix::Sparse)
    }
}
