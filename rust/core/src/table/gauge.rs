//! A first guess at the rank of a number, from an even grid over a column's range.

use std::ops::Range;

use super::Column;

/// Only every so many ranks are noted, which leaves a few cache lines of values to search.
const STEP: u32 = 4;

#[derive(Debug)]
pub(super) struct Gauge {
    least: f64,
    cells_per_unit: f64,
    /// By cell, and one more: the last noted rank in an earlier cell.
    before: Vec<u32>,
}

impl Gauge {
    /// For a column that has values.
    pub fn new(column: &Column) -> Self {
        let (least, highest) = (column.value(1), column.highest_rank());
        let cells = (highest / (2 * STEP)).clamp(1, 1 << 16) as usize;
        let cells_per_unit = cells as f64 / (column.value(highest) - least);
        let mut gauge = Self { least, cells_per_unit, before: vec![0; cells + 1] };
        for rank in (STEP..=highest).step_by(STEP as usize) {
            let cell = gauge.cell(column.value(rank));
            gauge.before[cell + 1] = rank;
        }
        for cell in 1..=cells {
            gauge.before[cell] = gauge.before[cell].max(gauge.before[cell - 1]);
        }
        gauge
    }

    /// Never falls as the value rises, even where the range overflows or vanishes.
    #[inline(always)]
    fn cell(&self, value: f64) -> usize {
        (((value - self.least) * self.cells_per_unit) as u32 as usize).min(self.before.len() - 2)
    }

    /// The number of values that are at most `value` is within this range.
    #[inline(always)]
    pub fn bracket(&self, value: f64) -> Range<u32> {
        let cell = self.cell(value);
        self.before[cell]..self.before[cell + 1] + STEP
    }
}
