//! What explaining a tree needs, whatever the row.

use super::quadrature::POINTS;
use crate::table::Outputs;
use crate::tree::Tree;
use crate::{Result, memory};

/// A node with the edge that leads to it. Edges are in depth-first order; number 0 is the root,
/// which every row follows and whose reach is one.
#[derive(Debug, Clone, Copy, Default)]
pub struct Edge {
    pub node: u32,
    pub parent: u32,
    /// The nearest edge above that splits the same column, or else the root.
    pub previous: u32,
    pub column: u32,
    /// The edge after the last one below this.
    end: u32,
    pub is_right: bool,
    /// The node's part of its parent's weight.
    pub share: f64,
    /// The product of the shares of this edge and of those above on the same column.
    pub reach: f64,
}

/// One move of a depth-first tour.
#[derive(Debug, Clone, Copy)]
pub enum Move {
    Enter(u32),
    Leaf(u32, f64),
    Leave(u32),
}

#[derive(Debug)]
pub struct Plan<'a> {
    pub tree: &'a Tree,
    pub edges: Vec<Edge>,
    /// For each number of a prediction, a tour of just the leaves where it is not zero.
    pub tours: Vec<Vec<Move>>,
    pub depth: usize,
    /// How many sets of quadrature points make the integral exact.
    pub passes: usize,
}

impl<'a> Plan<'a> {
    pub fn new(tree: &'a Tree, outputs: &Outputs, hard: bool) -> Result<Self> {
        let weights = node_weights(tree)?;
        let mut plan = Self { tree, edges: Vec::new(), tours: Vec::new(), depth: 0, passes: 0 };
        plan.list_edges(&weights)?;
        // A constant changes no Shapley value: taking out the mean saves the digits of numbers.
        let centre = match outputs {
            Outputs::Numbers(_) => mean_prediction(tree, &weights, outputs, hard),
            Outputs::Classes(_) => vec![0.0; tree.width()],
        };
        plan.list_tours(&centre, outputs, hard)?;
        Ok(plan)
    }

    fn list_edges(&mut self, weights: &[f64]) -> Result<()> {
        let (nodes, edges) = (self.tree.nodes(), &mut self.edges);
        memory::reserve(edges, nodes.len())?;
        edges.push(Edge { end: nodes.len() as u32, share: 1.0, reach: 1.0, ..Edge::default() });
        let mut latest = memory::filled(self.tree.columns_needed(), 0_u32)?;
        // The open edges, each with the number of distinct columns down to it and its next side.
        let mut path = vec![(0, 0, 0)];
        while let Some((parent, columns, side)) = path.last_mut() {
            let above = edges[*parent];
            let split = &nodes[above.node as usize];
            let Some(&node) = split.children().as_ref().and_then(|both| both.get(*side)) else {
                if *parent > 0 {
                    latest[above.column as usize] = above.previous;
                    edges[*parent].end = edges.len() as u32;
                }
                path.pop();
                continue;
            };
            let (number, whole) = (edges.len(), weights[above.node as usize]);
            let previous = std::mem::replace(&mut latest[split.column()], number as u32);
            let share = if whole > 0.0 { weights[node] / whole } else { 0.5 };
            edges.push(Edge {
                node: node as u32,
                parent: *parent as u32,
                previous,
                column: split.column() as u32,
                end: 0,
                is_right: *side == 1,
                share,
                reach: share * edges[previous as usize].reach,
            });
            *side += 1;
            let columns = *columns + usize::from(previous == 0);
            self.passes = self.passes.max(columns.div_ceil(2 * POINTS));
            self.depth = self.depth.max(path.len());
            path.push((number, columns, 0));
        }
        Ok(())
    }

    fn list_tours(&mut self, centre: &[f64], outputs: &Outputs, hard: bool) -> Result<()> {
        let (tree, edges) = (self.tree, &self.edges);
        self.tours = vec![Vec::new(); centre.len()];
        // The edge under which each tour stands.
        let mut places = vec![0; centre.len()];
        let mut values = vec![0.0; centre.len()];
        for (edge, leaf) in edges.iter().zip(0..).skip(1) {
            if !tree.nodes()[edge.node as usize].is_leaf() {
                continue;
            }
            values.iter_mut().zip(centre).for_each(|(value, centre)| *value = -centre);
            tree.value(edge.node as usize).vote(outputs, hard, &mut values);
            outputs.class_spans().for_each(|span| values[span.start] = 0.0);
            for (output, &value) in values.iter().enumerate().filter(|(_, value)| **value != 0.0) {
                let tour = &mut self.tours[output];
                memory::reserve(tour, 2 * self.depth + 1)?;
                travel(edges, places[output], edge.parent, tour);
                tour.push(Move::Leaf(leaf, value));
                places[output] = edge.parent;
            }
        }
        self.tours.iter_mut().zip(places).for_each(|(tour, place)| travel(edges, place, 0, tour));
        Ok(())
    }
}

/// Adds the moves from under one edge to under another.
fn travel(edges: &[Edge], mut from: u32, mut to: u32, tour: &mut Vec<Move>) {
    while !(from..edges[from as usize].end).contains(&to) {
        tour.push(Move::Leave(from));
        from = edges[from as usize].parent;
    }
    let descent = tour.len();
    while to != from {
        tour.push(Move::Enter(to));
        to = edges[to as usize].parent;
    }
    tour[descent..].reverse();
}

/// The training weight under each node.
pub fn node_weights(tree: &Tree) -> Result<Vec<f64>> {
    let mut weights = memory::filled(tree.nodes().len(), 0.0)?;
    for (index, node) in tree.nodes().iter().enumerate().rev() {
        weights[index] = match node.children() {
            Some([left, right]) => weights[left] + weights[right],
            None => tree.leaf(index).weight,
        };
    }
    Ok(weights)
}

/// The weighted mean of the leaves. The root's own value may be a median, or a share of no votes.
pub fn mean_prediction(tree: &Tree, weights: &[f64], outputs: &Outputs, hard: bool) -> Vec<f64> {
    let (mut mean, mut value) = (vec![0.0; tree.width()], vec![0.0; tree.width()]);
    for (leaf, _) in tree.nodes().iter().enumerate().filter(|(_, node)| node.is_leaf()) {
        value.fill(0.0);
        tree.value(leaf).vote(outputs, hard, &mut value);
        let share = weights[leaf] / weights[0];
        mean.iter_mut().zip(&value).for_each(|(mean, value)| *mean += share * value);
    }
    mean
}
