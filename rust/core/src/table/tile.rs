//! A run of rows copied into the one layout that trees walk: row-major doubles.

use std::ops::Range;
use std::sync::OnceLock;

use super::Matrix;
use super::matrix::infinity_at;
use crate::{Result, memory};

#[derive(Debug, Clone, Default)]
pub struct Tile {
    values: Vec<f64>,
    columns: usize,
    has_missing: bool,
    level_bits: OnceLock<Vec<u64>>,
    /// The cells set by the last sparse read, so that the next one need not clear them all.
    stored: Option<Vec<usize>>,
}

impl Tile {
    /// Cuts the rows into runs that suit trees of about this many `nodes` and predictions of this
    /// `width`, with enough runs to keep `threads` busy.
    pub fn height(matrix: &Matrix, nodes: usize, width: usize, threads: usize) -> usize {
        // Half a megabyte stays in a core's own cache, but a large tree needs more rows to pay for
        // being fetched.
        let cells = (24 * nodes).clamp(1 << 16, 1 << 19);
        let for_cache = (cells / (matrix.columns() + width)).clamp(256, 1 << 15);
        let tallest = for_cache.min((1 << 22) / matrix.columns()).max(1);
        let tiles = matrix.rows().div_ceil(tallest).next_multiple_of(threads).max(1);
        matrix.rows().div_ceil(tiles).max(tallest.min(16))
    }

    /// Replaces the contents with `rows` of the matrix. Infinity is refused.
    pub fn read(&mut self, matrix: &Matrix, rows: Range<usize>) -> Result<()> {
        let (first, columns) = (rows.start, matrix.columns());
        (self.columns, self.level_bits) = (columns, OnceLock::new());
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

    /// By cell: the bit of its value, if that is a level below 64, and else none.
    pub fn level_bits(&self) -> &[u64] {
        let bit =
            |&value: &f64| u64::from(f64::from(value as u8 % 64) == value) << (value as u8 % 64);
        self.level_bits.get_or_init(|| self.values.iter().map(bit).collect())
    }
}
