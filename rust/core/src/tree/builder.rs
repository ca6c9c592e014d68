//! The one way to make a [`Tree`]. Whatever it is fed, the result is safe to walk.

use super::node::Kind;
use super::{Leaf, LeafValue, Node, Rule, Statistics, Tree};
use crate::table::MOST_COLUMNS;
use crate::{Result, ensure, memory};

/// Starts with node 0 open. Every open node must be closed by `split` or `leaf`, in any order.
#[derive(Debug)]
pub struct TreeBuilder {
    tree: Tree,
}

impl TreeBuilder {
    /// For predictions of `width` numbers.
    pub fn new(width: usize) -> Self {
        Self { tree: Tree { nodes: vec![Node::UNSET], width, ..Tree::default() } }
    }

    /// Makes room for a tree of about this many leaves.
    pub fn reserve(&mut self, leaves: usize) -> Result<()> {
        memory::reserve(&mut self.tree.nodes, 2 * leaves)?;
        memory::reserve(&mut self.tree.leaves, leaves)
    }

    /// Makes `node` a split, and returns its two open children.
    #[inline(always)]
    pub fn split(
        &mut self,
        node: usize,
        column: u32,
        rule: &Rule,
        missing_right: bool,
    ) -> Result<[usize; 2]> {
        ensure!((column as usize) < MOST_COLUMNS, "a split names column {column}");
        let (kind, payload) = match rule {
            Rule::Threshold(threshold) => (Kind::Threshold, threshold.to_bits()),
            Rule::Levels(levels) => self.store_levels(levels)?,
        };
        let left = self.tree.nodes.len();
        ensure!(left < u32::MAX as usize - 1, "a tree cannot have {left} nodes");
        self.close(node, Node::new(kind, column, missing_right, payload, left as u32))?;
        memory::reserve(&mut self.tree.nodes, 2)?;
        self.tree.nodes.extend([Node::UNSET; 2]);
        self.tree.columns_needed = self.tree.columns_needed.max(column as usize + 1);
        Ok([left, left + 1])
    }

    #[inline(always)]
    pub fn leaf(&mut self, node: usize, leaf: Leaf, value: LeafValue) -> Result<()> {
        let Tree { vectors, leaves, width, .. } = &mut self.tree;
        let (kind, payload, fits) = match value {
            LeafValue::Number(number) => (Kind::Number, number.to_bits(), *width == 1),
            LeafValue::Class(class) => (Kind::Class, class.into(), (class as usize) < *width),
            LeafValue::Vector(values) => {
                memory::reserve(vectors, values.len())?;
                vectors.extend_from_slice(values);
                (Kind::Vector, (vectors.len() - values.len()) as u64, values.len() == *width)
            }
        };
        ensure!(fits, "a leaf's value does not fit a prediction of {width} numbers");
        memory::reserve(leaves, 1)?;
        leaves.push(leaf);
        let number = leaves.len() as u32 - 1;
        self.close(node, Node::new(kind, 0, false, payload, number))
    }

    /// Changes the threshold of a node that has one.
    #[inline]
    pub(super) fn set_threshold(&mut self, node: usize, threshold: f64) {
        debug_assert!(self.tree.nodes[node].is(Kind::Threshold));
        self.tree.nodes[node].payload = threshold.to_bits();
    }

    /// `recorded` is for statistics that do not follow from the leaves.
    pub fn finish(self, recorded: Option<Statistics>) -> Result<Tree> {
        let mut tree = self.tree;
        let nodes = tree.nodes.len();
        ensure!(nodes + 1 == 2 * tree.leaves.len(), "a tree has nodes that were never set");
        ensure!(
            recorded.as_ref().is_none_or(|all| all.has_shape(nodes, tree.width)),
            "a tree's statistics do not match its {nodes} nodes"
        );
        tree.recorded = recorded.map(Box::new);
        tree.nodes.shrink_to_fit();
        tree.leaves.shrink_to_fit();
        tree.vectors.shrink_to_fit();
        tree.level_sets.shrink_to_fit();
        Ok(tree)
    }

    #[inline(always)]
    fn close(&mut self, at: usize, node: Node) -> Result<()> {
        ensure!(self.tree.nodes.get(at) == Some(&Node::UNSET), "node {at} is not open");
        self.tree.nodes[at] = node;
        Ok(())
    }

    fn store_levels(&mut self, levels: &[u32]) -> Result<(Kind, u64)> {
        let highest = levels.last().map_or(0, |&level| level as usize);
        ensure!(
            levels.is_sorted_by(|a, b| a < b) && highest < MOST_COLUMNS,
            "a split's levels are out of order or out of range"
        );
        self.tree.has_levels = true;
        if highest < 64 {
            return Ok((Kind::LevelMask, levels.iter().fold(0, |mask, level| mask | 1 << level)));
        }
        let sets = &mut self.tree.level_sets;
        let (start, words) = (sets.len(), highest / 32 + 1);
        // Bits are quicker to test, so they may take a little more room than the list would.
        let kind = if words <= levels.len() + 8 {
            memory::resize(sets, start + words, 0)?;
            levels.iter().for_each(|&level| sets[start + level as usize / 32] |= 1 << (level % 32));
            Kind::LevelBits
        } else {
            memory::reserve(sets, levels.len())?;
            sets.extend_from_slice(levels);
            Kind::LevelList
        };
        ensure!(sets.len() <= u32::MAX as usize, "a tree has too many sets of levels");
        Ok((kind, (sets.len() as u64) << 32 | start as u64))
    }
}
