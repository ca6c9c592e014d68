//! A run of rows copied into the one layout that trees walk: row-major doubles.

use std::ops::Range;

use super::Matrix;
use super::matrix::infinity_at;
use crate::{Result, memory};

#[derive(Debug, Clone, Default)]
pub struct Tile {
    values: Vec<f64>,
    columns: usize,
    has_missing: bool,
    /// The cells set by the last sparse read, so that the next one need not clear them all.
    stored: Option<Vec<usize>>,
}

impl Tile {
    /// Cuts the rows into runs that suit a tile, with enough of them to keep `threads` busy.
    pub fn height(matrix: &Matrix, threads: usize) -> usize {
        // Tall enough to reuse a tree once it is in cache, within 2 MB if the rows allow.
        let for_cache = ((1 << 18) / matrix.columns()).clamp(256, 1 << 14);
        let tallest = for_cache.min((1 << 22) / matrix.columns()).max(1);
        let tiles = matrix.rows().div_ceil(tallest).next_multiple_of(threads).max(1);
        matrix.rows().div_ceil(tiles).max(tallest.min(16))
    }

    /// Replaces the contents with `rows` of the matrix. Infinity is refused.
    pub fn read(&mut self, matrix: &Matrix, rows: Range<usize>) -> Result<()> {
        let (first, columns) = (rows.start, matrix.columns());
        self.columns = columns;
        if matches!(matrix, Matrix::Sparse(_)) {
            match &mut self.stored {
                Some(cells) => cells.drain(..).for_each(|cell| self.values[cell] = 0.0),
                None => self.values.clear(),
            }
        } else {
            self.stored = None;
        }
        memory::resize(&mut self.values, rows.len() * columns, 0.0)?;
        let (out, steps) = (&mut self.values, (columns, 1));
        match matrix {
            Matrix::F32(dense) => dense.copy_block(rows, 0..columns, steps, out, f64::from),
            Matrix::F64(dense) => dense.copy_block(rows, 0..columns, steps, out, |value| value),
            Matrix::Sparse(csr) => {
                let stored = self.stored.get_or_insert_default();
                for row in rows {
                    for (column, value) in csr.row(row) {
                        stored.push((row - first) * columns + column);
                        out[(row - first) * columns + column] = value;
                    }
                }
            }
        }
        self.has_missing = match &self.stored {
            Some(cells) => cells.iter().any(|&cell| !self.values[cell].is_finite()),
            None => self.values.iter().fold(false, |any, value| any | !value.is_finite()),
        };
        if self.has_missing
            && let Some(cell) = self.values.iter().position(|value| value.is_infinite())
        {
            return Err(infinity_at(first + cell / columns, cell % columns, self.values[cell]));
        }
        Ok(())
    }

    pub fn rows(&self) -> usize {
        self.values.len().checked_div(self.columns).unwrap_or(0)
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    pub fn has_missing(&self) -> bool {
        self.has_missing
    }

    pub fn values(&self) -> &[f64] {
        &self.values
    }

    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.columns..][..self.columns]
    }

    pub fn set(&mut self, row: usize, column: usize, value: f64) {
        let cell = row * self.columns + column;
        self.values[cell] = value;
        self.has_missing |= value.is_nan();
        if let Some(stored) = &mut self.stored {
            stored.push(cell);
        }
    }
}
