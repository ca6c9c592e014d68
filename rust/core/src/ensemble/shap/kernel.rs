//! Tours of a tree for a block of rows, with one row in each vector lane.
//!
//! On the way down, each edge multiplies the chance of arriving. On the way up, it knows the
//! expected value of the leaves below, and credits its column with that times the change that the
//! edge makes to the column's effect; the changes along a path add up to the effect at the leaf.
//! A row meets an edge in one of three ways (it follows, it strays here, it strayed at an earlier
//! split on the column), so rows differ only in which coefficient they select.

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, mask64x8};

use super::plan::{Move, Plan};
use super::quadrature::{POINTS, Points};
use crate::parallel::Workers;
use crate::table::Tile;
use crate::tree::Rule;
use crate::{Result, memory};

const LANES: usize = 8;

/// A set of rows is one word.
pub const MOST_ROWS: usize = 64;

/// One number for each row of a vector and each quadrature point.
type AtPoints<S> = [f64x8<S>; POINTS];

/// The coefficients of an edge at each point, for the rows that follow it and that stray at it.
struct Crossing<S: Simd> {
    follows: u64,
    followed: u64,
    factors: [[f64; POINTS]; 2],
    credits: [[f64; POINTS]; 2],
    /// The factor of the rows that strayed earlier. They earn no credit.
    share: f64x8<S>,
}

impl<S: Simd> Crossing<S> {
    #[inline(always)]
    fn new(simd: S, plan: &Plan, edge: u32, follows: &[u64], points: &Points) -> Self {
        let (here, Points { places, weights }) = (&plan.edges[edge as usize], points);
        let (reach, earlier) = (here.reach, plan.edges[here.previous as usize].reach);
        let (mut factors, mut credits) = ([[0.0; POINTS]; 2], [[0.0; POINTS]; 2]);
        for point in 0..POINTS {
            let (known, unknown) = (places[point], 1.0 - places[point]);
            let (chance, undo) = (known + unknown * reach, 1.0 / (known + unknown * earlier));
            factors[0][point] = chance * undo;
            factors[1][point] = unknown * reach * undo;
            // The differences of (follows - reach) / chance, in a form that does not cancel.
            credits[0][point] = weights[point] * undo * (earlier - reach) / chance;
            credits[1][point] = -weights[point] * undo / unknown;
        }
        Self {
            follows: follows[edge as usize],
            followed: follows[here.previous as usize],
            factors,
            credits,
            share: f64x8::splat(simd, here.share),
        }
    }

    #[inline(always)]
    fn select(
        &self,
        vector: usize,
        [if_follows, if_strays]: &[[f64; POINTS]; 2],
        otherwise: f64x8<S>,
    ) -> AtPoints<S> {
        let simd = self.share.simd;
        let follows = mask64x8::from_bitmask(simd, self.follows >> (vector * LANES));
        let followed = mask64x8::from_bitmask(simd, self.followed >> (vector * LANES));
        let mut chosen = [otherwise; POINTS];
        for point in 0..POINTS {
            let strayed = followed.select(f64x8::splat(simd, if_strays[point]), otherwise);
            chosen[point] = follows.select(f64x8::splat(simd, if_follows[point]), strayed);
        }
        chosen
    }

    /// The chances of arriving below the edge, times `scale`.
    #[inline(always)]
    fn descend(&self, vector: usize, above: &AtPoints<S>, scale: f64) -> AtPoints<S> {
        let mut below = self.select(vector, &self.factors, self.share);
        for point in 0..POINTS {
            below[point] = below[point] * above[point] * scale;
        }
        below
    }

    /// Hands the expected value below the edge to its parent, and returns the column's credit.
    #[inline(always)]
    fn ascend(&self, vector: usize, below: &AtPoints<S>, above: &mut AtPoints<S>) -> f64x8<S> {
        let mut credit = f64x8::splat(self.share.simd, 0.0);
        let credits = self.select(vector, &self.credits, credit);
        for point in 0..POINTS {
            credit += credits[point] * below[point];
            above[point] += below[point];
        }
        credit
    }
}

/// Up to [`MOST_ROWS`] rows and their running totals. Every array ends in the axis of vectors.
pub struct Block<S: Simd> {
    simd: S,
    vectors: usize,
    width: usize,
    /// By column.
    cells: Vec<f64x8<S>>,
    /// By column and number of the prediction.
    totals: Vec<f64x8<S>>,
    /// By edge: the rows that go right below it, and those that obey its column down to it.
    go_right: Vec<u64>,
    follows: Vec<u64>,
    /// By depth: the chance of arriving, and the expected value of the leaves toured so far.
    chances: Vec<AtPoints<S>>,
    expected: Vec<AtPoints<S>>,
}

impl<S: Simd> Block<S> {
    #[inline(always)]
    pub fn new(simd: S, tile: &Tile, width: usize) -> Result<Self> {
        let (vectors, zero) = (tile.rows().div_ceil(LANES), f64x8::splat(simd, 0.0));
        let mut cells = memory::filled(tile.columns() * vectors, zero)?;
        for row in 0..tile.rows() {
            for (column, &value) in tile.row(row).iter().enumerate() {
                cells[column * vectors + row / LANES][row % LANES] = value;
            }
        }
        let totals = memory::filled(cells.len() * width, zero)?;
        let chances = vec![[f64x8::splat(simd, 1.0); POINTS]; vectors];
        let (go_right, follows, expected) = Default::default();
        Ok(Self { simd, vectors, width, cells, totals, go_right, follows, chances, expected })
    }

    /// Adds one tree's Shapley values to the totals.
    #[inline(always)]
    pub fn explain(&mut self, plan: &Plan, rule: &[Points], workers: &Workers) -> Result<()> {
        let zeros = [f64x8::splat(self.simd, 0.0); POINTS];
        memory::resize(&mut self.chances, (plan.depth + 1) * self.vectors, zeros)?;
        memory::resize(&mut self.expected, (plan.depth + 1) * self.vectors, zeros)?;
        self.route(plan)?;
        for output in 0..self.width {
            for points in rule {
                workers.checkpoint()?;
                self.tour(plan, output, points);
            }
        }
        Ok(())
    }

    /// Adds the totals to `values`, which are rows by columns by width.
    pub fn add_to(&self, values: &mut [f64]) {
        for (row, values) in values.chunks_mut(self.totals.len() / self.vectors).enumerate() {
            let totals = self.totals[row / LANES..].iter().step_by(self.vectors);
            values.iter_mut().zip(totals).for_each(|(value, total)| *value += total[row % LANES]);
        }
    }

    #[inline(always)]
    fn route(&mut self, plan: &Plan) -> Result<()> {
        let go_right = memory::scratch(&mut self.go_right, plan.edges.len())?;
        let follows = memory::scratch(&mut self.follows, plan.edges.len())?;
        follows[0] = u64::MAX;
        for (number, edge) in plan.edges.iter().enumerate() {
            if number > 0 {
                let right = go_right[edge.parent as usize];
                let obey = if edge.is_right { right } else { !right };
                follows[number] = follows[edge.previous as usize] & obey;
            }
            let node = &plan.tree.nodes()[edge.node as usize];
            if node.is_leaf() {
                continue;
            }
            let rule = plan.tree.rule(edge.node as usize);
            go_right[number] = 0;
            for vector in 0..self.vectors {
                let cells = self.cells[node.column() * self.vectors + vector];
                let bits = match rule {
                    Rule::Threshold(threshold) if node.missing_goes_right() => {
                        (!cells.simd_le(threshold)).to_bitmask()
                    }
                    Rule::Threshold(threshold) => cells.simd_gt(threshold).to_bitmask(),
                    Rule::Levels(_) => cells.iter().rev().fold(0, |bits, &level| {
                        bits << 1 | u64::from(plan.tree.goes_right(node, level))
                    }),
                };
                go_right[number] |= bits << (vector * LANES);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn tour(&mut self, plan: &Plan, output: usize, points: &Points) {
        let (vectors, zero) = (self.vectors, f64x8::splat(self.simd, 0.0));
        // Where the vectors of the current depth start.
        let mut top = 0;
        for &step in &plan.tours[output] {
            let (Move::Enter(edge) | Move::Leaf(edge, _) | Move::Leave(edge)) = step;
            let crossing = Crossing::new(self.simd, plan, edge, &self.follows, points);
            let column = plan.edges[edge as usize].column as usize;
            let totals = &mut self.totals[(column * self.width + output) * vectors..][..vectors];
            match step {
                Move::Enter(_) => {
                    let (above, below) = self.chances[top..].split_at_mut(vectors);
                    for (vector, (above, below)) in above.iter().zip(below).enumerate() {
                        *below = crossing.descend(vector, above, 1.0);
                    }
                    top += vectors;
                    self.expected[top..][..vectors].fill([zero; POINTS]);
                }
                Move::Leaf(_, value) => {
                    let above = self.chances[top..].iter().zip(&mut self.expected[top..]);
                    for (vector, (total, above)) in totals.iter_mut().zip(above).enumerate() {
                        let below = crossing.descend(vector, above.0, value);
                        *total += crossing.ascend(vector, &below, above.1);
                    }
                }
                Move::Leave(_) => {
                    top -= vectors;
                    let (above, below) = self.expected[top..].split_at_mut(vectors);
                    let both = above.iter_mut().zip(&*below);
                    for (vector, (total, (above, below))) in totals.iter_mut().zip(both).enumerate()
                    {
                        *total += crossing.ascend(vector, below, above);
                    }
                }
            }
        }
    }
}
