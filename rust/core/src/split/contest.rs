//! The best split so far, among those that the limits allow.

use std::num::NonZeroU32;

use super::tally::Verdict;

/// What any split of a node must respect.
#[derive(Debug, Clone, Copy, Default)]
pub struct Limits {
    pub leaf_rows: usize,
    pub leaf_weight: f64,
    /// The range that a split on a monotonic column must keep its children in. Others are clipped.
    pub bounds: [f64; 2],
}

/// How a search is going through a column.
#[derive(Debug, Clone, Copy, Default)]
pub struct Pass {
    pub column: u32,
    /// The column's place in the node's random order, which breaks ties.
    pub order: u32,
    /// The sign that right minus left must have; 0 if it is free.
    pub direction: i8,
    /// Missing values are left out of the pass, so that they end on the right.
    pub missing_right: bool,
    /// The pass runs down from the top, over complemented ranks.
    pub descending: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Candidate {
    pub pass: Pass,
    /// Present ranks up to this go left. A search over levels keeps its own meaning in it.
    pub last_left: u32,
    /// If known, `last_left` is the rank of one of the node's rows, and this is the next such.
    pub first_right: Option<NonZeroU32>,
    pub left: Verdict,
}

/// Estimates are a few roundings off, so whatever comes this close to the best is judged exactly.
const NEAR: f64 = 1.0 - 1e-9;

#[derive(Debug, Default)]
pub struct Contest {
    /// A cut whose gain is surely below this need not be offered.
    pub bar: f64,
    pub best: Option<Candidate>,
    /// If the best is a split on levels, the ranks that go left.
    pub left_levels: Vec<u32>,
    pub pass: Pass,
    limits: Limits,
    rows: f64,
    weight: f64,
}

impl Contest {
    pub fn open(&mut self, limits: Limits, rows: usize, weight: f64) {
        (self.bar, self.best) = (-1.0, None);
        (self.limits, self.rows, self.weight) = (limits, rows as f64, weight);
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Whether a side of this size leaves enough in both children.
    #[inline(always)]
    pub fn allows(&self, rows: f64, weight: f64) -> bool {
        let Limits { leaf_rows, leaf_weight, .. } = self.limits;
        (rows >= leaf_rows as f64)
            & (self.rows - rows >= leaf_rows as f64)
            & (weight >= leaf_weight)
            & (self.weight - weight >= leaf_weight)
    }

    /// Spares the winner a pass over the rows to find where its threshold lies.
    #[inline(always)]
    pub fn note_first_right(&mut self, rank: u32) {
        if let Some(best) = &mut self.best {
            best.first_right = NonZeroU32::new(rank);
        }
    }

    /// Offers the cut after `rank`, whose sizes are allowed, and tells whether it now leads.
    #[inline]
    pub fn offer(&mut self, side: Verdict, rank: u32) -> bool {
        let pass = self.pass;
        let (left, last_left) = match pass.descending {
            false => (side, rank),
            true => (side.mirrored(self.rows, self.weight), !rank - 1),
        };
        let precedence =
            |pass: &Pass, left: &Verdict| (pass.order, !pass.missing_right, left.weight);
        let leads = self.best.as_ref().map_or(left.gain >= 0.0, |best| {
            left.gain > best.left.gain
                || left.gain == best.left.gain
                    && precedence(&pass, &left) < precedence(&best.pass, &best.left)
        });
        let ([low, high], [a, b]) = (self.limits.bounds, left.values);
        let is_ordered =
            || (b - a) * f64::from(pass.direction) >= 0.0 && a.min(b) >= low && a.max(b) <= high;
        if !leads || pass.direction != 0 && !is_ordered() {
            return false;
        }
        self.best = Some(Candidate { pass, last_left, first_right: None, left });
        self.bar = self.bar.max(left.gain * NEAR);
        true
    }
}
