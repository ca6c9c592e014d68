//! A borrowed table of numbers. NaN is a missing value.

use std::ops::Range;

use crate::{Error, Result, ensure, memory};

/// A node keeps its column in 24 bits. Levels and classes have the same limit.
pub const MOST_COLUMNS: usize = 1 << 24;

/// The two precisions that a dense matrix may have.
pub trait Cell: Copy + Default + PartialOrd + Into<f64> + Send + Sync {
    fn narrowed(value: f64) -> Self;

    #[inline(always)]
    fn is_infinite(&self) -> bool {
        (*self == Self::narrowed(f64::INFINITY)) | (*self == Self::narrowed(f64::NEG_INFINITY))
    }
}

impl Cell for f32 {
    #[inline(always)]
    fn narrowed(value: f64) -> Self {
        value as Self
    }
}

impl Cell for f64 {
    #[inline(always)]
    fn narrowed(value: f64) -> Self {
        value
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Dense<'a, T> {
    pub(super) values: &'a [T],
    rows: usize,
    columns: usize,
    pub(super) by_column: bool,
}

impl<'a, T: Cell> Dense<'a, T> {
    pub fn new(values: &'a [T], rows: usize, columns: usize, by_column: bool) -> Result<Self> {
        check_shape(rows, columns)?;
        let len = values.len();
        ensure!(len == rows * columns, "{len} values do not fill {rows} rows of {columns} columns");
        Ok(Self { values, rows, columns, by_column })
    }

    /// The cells of these columns, one column after another; in `buffer` if they lie otherwise.
    pub(super) fn columns_in_turn<'b>(
        &'b self,
        columns: Range<usize>,
        buffer: &'b mut Vec<T>,
    ) -> Result<&'b [T]> {
        if self.by_column {
            return Ok(&self.values[columns.start * self.rows..columns.end * self.rows]);
        }
        let cells = memory::scratch(buffer, self.rows * columns.len())?;
        self.copy_block(0..self.rows, columns, (1, self.rows), cells, |cell| cell);
        Ok(cells)
    }

    /// Copies a block, so that `(row, column)` lands at `row * steps.0 + column * steps.1`.
    /// One of the steps is 1.
    #[inline]
    pub(super) fn copy_block<U>(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        steps: (usize, usize),
        out: &mut [U],
        convert: impl Fn(T) -> U,
    ) {
        let (outer, inner, stride, (outer_step, inner_step)) = match self.by_column {
            true => (columns, rows, self.rows, (steps.1, steps.0)),
            false => (rows, columns, self.columns, steps),
        };
        if inner_step == 1 {
            for (index, line) in outer.enumerate() {
                let source = &self.values[line * stride..][inner.clone()];
                out[index * outer_step..]
                    .iter_mut()
                    .zip(source)
                    .for_each(|(to, &from)| *to = convert(from));
            }
            return;
        }
        // A transposition, in bands of lines that stay in cache while the next band is fetched.
        const BAND: usize = 32;
        for first in outer.clone().step_by(BAND) {
            let band = first..outer.end.min(first + BAND);
            for line in band.clone() {
                let ahead = self.values.as_ptr().wrapping_add((line + BAND) * stride);
                memory::prefetch(ahead.wrapping_add(inner.start));
                memory::prefetch(ahead.wrapping_add(inner.end - 1));
            }
            for (index, across) in inner.clone().enumerate() {
                let out = &mut out[index * inner_step + (first - outer.start) * outer_step..]
                    [..band.len()];
                out.iter_mut()
                    .zip(band.clone())
                    .for_each(|(to, line)| *to = convert(self.values[line * stride + across]));
            }
        }
    }
}

/// Compressed sparse rows, with the columns of each row in rising order. Absent cells are zero.
#[derive(Debug, Clone, Copy)]
pub struct Csr<'a> {
    values: &'a [f64],
    indices: &'a [u32],
    starts: &'a [u64],
    columns: usize,
}

impl<'a> Csr<'a> {
    pub fn new(
        values: &'a [f64],
        indices: &'a [u32],
        starts: &'a [u64],
        columns: usize,
    ) -> Result<Self> {
        check_shape(starts.len().saturating_sub(1), columns)?;
        let csr = Self { values, indices, starts, columns };
        let is_canonical = |row| {
            let indices = &indices[csr.span(row)];
            indices.is_sorted_by(|a, b| a < b)
                && indices.last().is_none_or(|&c| (c as usize) < columns)
        };
        ensure!(
            values.len() == indices.len()
                && starts.is_sorted()
                && starts.last().is_some_and(|&end| end <= values.len() as u64)
                && (0..starts.len() - 1).all(is_canonical),
            "the sparse matrix has indices that are out of range, unsorted or repeated"
        );
        Ok(csr)
    }

    fn span(&self, row: usize) -> Range<usize> {
        self.starts[row] as usize..self.starts[row + 1] as usize
    }

    /// The stored (column, value) pairs of a row.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        self.span(row).map(|at| (self.indices[at] as usize, self.values[at]))
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Matrix<'a> {
    F32(Dense<'a, f32>),
    F64(Dense<'a, f64>),
    Sparse(Csr<'a>),
}

impl Matrix<'_> {
    pub fn rows(&self) -> usize {
        match self {
            Self::F32(dense) => dense.rows,
            Self::F64(dense) => dense.rows,
            Self::Sparse(csr) => csr.starts.len() - 1,
        }
    }

    pub fn columns(&self) -> usize {
        match self {
            Self::F32(dense) => dense.columns,
            Self::F64(dense) => dense.columns,
            Self::Sparse(csr) => csr.columns,
        }
    }

    /// Whether more than `count` cells are not zero.
    pub(super) fn has_non_zeros(&self, count: usize) -> bool {
        fn among<T: Cell>(values: &[T], count: usize) -> bool {
            let mut found = 0;
            values.chunks(4096).any(|values| {
                found += values.iter().map(|&value| u32::from(value != T::default())).sum::<u32>()
                    as usize;
                found > count
            })
        }
        match self {
            Self::F32(dense) => among(dense.values, count),
            Self::F64(dense) => among(dense.values, count),
            Self::Sparse(csr) => among(csr.values, count),
        }
    }
}

fn check_shape(rows: usize, columns: usize) -> Result<()> {
    ensure!(rows <= i32::MAX as usize, "X has {rows} rows; the limit is {}", i32::MAX);
    ensure!(
        (1..=MOST_COLUMNS).contains(&columns),
        "X has {columns} columns; it needs between 1 and {MOST_COLUMNS}"
    );
    Ok(())
}

pub(super) fn infinity_at(row: usize, column: usize, value: f64) -> Error {
    Error::Invalid(format!(
        "Input X contains infinity: {value} in row {row}, column {column}. \
         Use NaN for a missing value."
    ))
}
