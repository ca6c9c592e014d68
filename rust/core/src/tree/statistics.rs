//! The statistics of every node, derived from those of the leaves.

use std::borrow::Cow;

use super::{Leaf, Tree};
use crate::split::Criterion;
use crate::table::Outputs;
use crate::{Result, memory};

#[derive(Debug, Clone, PartialEq, Default)]
pub struct Statistics {
    /// What each node would hold if it were a leaf.
    pub nodes: Vec<Leaf>,
    /// Nodes by width.
    pub values: Vec<f64>,
}

impl Statistics {
    pub(super) fn has_shape(&self, nodes: usize, width: usize) -> bool {
        self.nodes.len() == nodes && self.values.len() == nodes * width
    }

    pub fn value(&self, node: usize) -> &[f64] {
        let width = self.values.len() / self.nodes.len();
        &self.values[node * width..][..width]
    }

    /// The weighted impurity of a node.
    pub fn risk(&self, node: usize) -> f64 {
        self.nodes[node].weight * self.nodes[node].impurity
    }

    /// The squared error that a split removes, from its children's means in the given unit.
    pub fn squared_gain(&self, [left, right]: [usize; 2], unit: f64) -> f64 {
        let gaps = self.value(left).iter().zip(self.value(right)).map(|(a, b)| a / unit - b / unit);
        gaps.map(|gap| gap * gap).sum::<f64>()
            / (1.0 / self.nodes[left].weight + 1.0 / self.nodes[right].weight)
    }

    /// The weighted impurity that a split removes.
    pub fn gain(&self, node: usize, [left, right]: [usize; 2]) -> f64 {
        (self.risk(node) - self.risk(left) - self.risk(right)).max(0.0)
    }
}

impl Tree {
    pub fn statistics(
        &self,
        criterion: Criterion,
        outputs: &Outputs,
    ) -> Result<Cow<'_, Statistics>> {
        if let Some(recorded) = self.recorded() {
            return Ok(Cow::Borrowed(recorded));
        }
        let width = self.width;
        let mut nodes = memory::filled(self.nodes.len(), Leaf::default())?;
        let mut values = memory::filled(self.nodes.len() * width, 0.0)?;
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let Some([left, right]) = node.children() else {
                nodes[index] = *self.leaf(index);
                self.value(index).add_to(&mut values[index * width..][..width]);
                continue;
            };
            let (a, b) = (nodes[left], nodes[right]);
            let weight = a.weight + b.weight;
            let (share_a, share_b) = (a.weight / weight, b.weight / weight);
            let mut between = 0.0;
            for k in 0..width {
                let (mean_a, mean_b) = (values[left * width + k], values[right * width + k]);
                let mean =
                    if mean_a == mean_b { mean_a } else { share_a * mean_a + share_b * mean_b };
                values[index * width + k] = mean;
                between += share_a * criterion.divergence(mean_a, mean)
                    + share_b * criterion.divergence(mean_b, mean);
            }
            let within = share_a * a.impurity + share_b * b.impurity;
            let impurity = within + between / outputs.count() as f64;
            nodes[index] = Leaf { rows: a.rows.saturating_add(b.rows), weight, impurity };
        }
        Ok(Cow::Owned(Statistics { nodes, values }))
    }
}
