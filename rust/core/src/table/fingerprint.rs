//! Recognising a matrix later without keeping it.

use super::{Cell, Dense, Matrix};
use crate::Result;
use crate::parallel::Workers;
use crate::resample::scramble;

/// The cells of one task.
const STRIDE: usize = 1 << 16;

impl Matrix<'_> {
    /// A checksum of the values and their places. It is a sum over the cells, to which a zero adds
    /// nothing, so precision, layout, sparsity and threads do not change it. Model files hold it.
    pub fn fingerprint(&self, workers: &Workers) -> Result<u32> {
        let (rows, columns) = (self.rows(), self.columns());
        let parts = match self {
            Self::F32(dense) => sum_dense(dense, rows, columns, workers),
            Self::F64(dense) => sum_dense(dense, rows, columns, workers),
            Self::Sparse(csr) => workers.map(
                (0..rows).step_by(STRIDE / 16),
                rows * columns / 64,
                || (),
                |_, first| {
                    let cells = (first..rows.min(first + STRIDE / 16)).flat_map(|row| {
                        csr.row(row).map(move |(column, value)| (key(row, column), value))
                    });
                    Ok(cells.fold(0, add))
                },
            ),
        };
        let shape = scramble(key(rows, columns));
        Ok(scramble(parts?.into_iter().fold(shape, u64::wrapping_add)) as u32)
    }
}

fn sum_dense<T: Cell>(
    dense: &Dense<T>,
    rows: usize,
    columns: usize,
    workers: &Workers,
) -> Result<Vec<u64>> {
    let key = |line, at| if dense.by_column { key(at, line) } else { key(line, at) };
    let len = if dense.by_column { rows.max(1) } else { columns };
    let step = key(0, 1).wrapping_sub(key(0, 0));
    let lines = STRIDE.div_ceil(len);
    let tasks = dense.values.chunks(lines * len).enumerate();
    workers.map(
        tasks,
        rows * columns / 2,
        || (),
        |_, (task, cells)| {
            Ok(cells.chunks(len).zip(task * lines..).fold(0, |sum, (cells, line)| {
                let keys =
                    std::iter::successors(Some(key(line, 0)), |key| Some(key.wrapping_add(step)));
                keys.zip(cells.iter().map(|&cell| cell.into())).fold(sum, add)
            }))
        },
    )
}

#[inline(always)]
fn key(row: usize, column: usize) -> u64 {
    (row as u64 + 1)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        .wrapping_add((column as u64).wrapping_mul(0xd134_2543_de82_ef95))
}

#[inline(always)]
fn add(sum: u64, (key, value): (u64, f64)) -> u64 {
    // Every NaN counts as infinity, which no table may hold, and the two zeros as one.
    let plain = if value < f64::INFINITY { value + 0.0 } else { f64::INFINITY };
    // Whole numbers end in zero bits, which would leave the product nearly linear in the key.
    let product = u128::from(plain.to_bits() ^ plain.to_bits() >> 48) * u128::from(key);
    sum.wrapping_add(product as u64 ^ (product >> 64) as u64)
}
