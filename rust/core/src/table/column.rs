//! One column, coded as the ranks of its distinct values. Growth never sees a float.

use std::ops::Range;
use std::sync::OnceLock;

use super::Lines;
use super::gauge::Gauge;

use super::matrix::Cell;
use super::ranking::Ranker;
use crate::parallel::Workers;
use crate::{Result, memory};

/// The rank of a missing value. Present values have ranks from 1.
pub const MISSING: u32 = 0;

/// A rank and what it belongs to (a row, or a slot in a node), in one word that sorts by rank.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(u64);

impl Key {
    #[inline(always)]
    pub fn new(rank: u32, owner: u32) -> Self {
        Self(u64::from(rank) << 32 | u64::from(owner))
    }

    #[inline(always)]
    pub fn rank(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline(always)]
    pub fn owner(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    pub fn with_owner(self, owner: u32) -> Self {
        Self(self.0 & !u64::from(u32::MAX) | u64::from(owner))
    }
}

/// Distinct values in rising order, in single precision where that loses nothing.
#[derive(Debug)]
enum Values {
    Single(Vec<f32>),
    Double(Vec<f64>),
}

#[derive(Debug)]
pub struct Column {
    values: Values,
    /// Only random thresholds need it.
    gauge: OnceLock<Gauge>,
    pub has_missing: bool,
    pub is_categorical: bool,
    /// Categorical, with more than two levels if missing counts as one.
    pub has_many_levels: bool,
    /// The rank that `list` leaves out.
    pub common: u32,
    /// For a column that is mostly one value, the other rows in sorted order. Ranks above the
    /// common one are complemented: then both parts run from an end of the column towards it.
    pub list: Option<Vec<Key>>,
}

impl Column {
    pub(super) fn new<T: Cell>(ranked: &Ranker<T>) -> Result<Self> {
        let values = || ranked.values.iter().map(|&value| value.into());
        let values = if values().all(|value: f64| f64::from(value as f32) == value) {
            Values::Single(memory::collect(values().map(|value| value as f32))?)
        } else {
            Values::Double(memory::collect(values())?)
        };
        Ok(Self {
            values,
            gauge: OnceLock::new(),
            has_missing: ranked.ranks.contains(&MISSING),
            is_categorical: false,
            has_many_levels: false,
            common: MISSING,
            list: None,
        })
    }

    /// A list that leaves out `common`, from the rank and the row of at least every other cell.
    pub fn list_without<I: Iterator<Item = (u32, u32)>>(
        &self,
        common: u32,
        workers: &Workers,
        cells: impl Fn() -> I,
    ) -> Result<Vec<Key>> {
        let highest = self.highest_rank().max(common);
        let place_and_key = |(rank, row): (u32, u32)| match rank > common {
            true => ((common + (highest - rank)) as usize, Key::new(!rank, row)),
            false => (rank as usize, Key::new(rank, row)),
        };
        let others = || cells().filter(|&(rank, _)| rank != common).map(place_and_key);
        Ok(Lines::new(highest as usize, workers, others)?.into_items())
    }

    /// Whether a rank in the list is complemented.
    #[inline(always)]
    pub fn is_above_common(listed: u32) -> bool {
        listed > i32::MAX as u32
    }

    /// The true rank behind one in the list.
    #[inline(always)]
    pub fn unlisted(listed: u32) -> u32 {
        listed.min(!listed)
    }

    /// Whether the column's cuts are those between its ranks, taken once in order.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        !self.has_missing && !self.has_many_levels
    }

    #[inline(always)]
    pub fn highest_rank(&self) -> u32 {
        match &self.values {
            Values::Single(values) => values.len() as u32,
            Values::Double(values) => values.len() as u32,
        }
    }

    /// The value of a rank that is not [`MISSING`].
    #[inline(always)]
    pub fn value(&self, rank: u32) -> f64 {
        match &self.values {
            Values::Single(values) => f64::from(values[rank as usize - 1]),
            Values::Double(values) => values[rank as usize - 1],
        }
    }

    /// Starts to load the value of a rank, which may be any number.
    #[inline(always)]
    pub fn prefetch(&self, rank: u32) {
        let at = (rank as usize).wrapping_sub(1);
        match &self.values {
            Values::Single(values) => memory::prefetch(values.as_ptr().wrapping_add(at)),
            Values::Double(values) => memory::prefetch(values.as_ptr().wrapping_add(at)),
        }
    }

    /// A threshold that is at least the value of `below`, and less than that of `above`.
    #[inline]
    pub fn threshold_between(&self, below: u32, above: u32) -> f64 {
        let (low, high) = (self.value(below), self.value(above));
        let middle = low / 2.0 + high / 2.0;
        if low <= middle && middle < high { middle } else { low }
    }

    /// A few of `ranks`, among which is the last whose value is at most `threshold`, given that the
    /// first is such a rank.
    #[inline(always)]
    pub fn bracket(&self, threshold: f64, ranks: Range<u32>) -> Range<u32> {
        let near = self.gauge.get_or_init(|| Gauge::new(self)).bracket(threshold);
        near.start.max(ranks.start)..near.end.min(ranks.end)
    }
}
