//! Coding every column of a matrix, on all threads.

use super::matrix::{Cell, infinity_at};
use super::narrow::Ranks;
use super::ranking::Ranker;
use super::{Column, Csr, Dense, Lines, Matrix};
use crate::parallel::Workers;
use crate::{Result, memory};

/// A rough cost of coding one cell, in nanoseconds.
const STEPS_PER_CELL: usize = 6;

/// A column and, unless the table is sparse, the ranks of all its cells.
type Coded = (Column, Option<Ranks>);

pub(super) fn code(matrix: &Matrix, is_sparse: bool, workers: &Workers) -> Result<Vec<Coded>> {
    match matrix {
        Matrix::F32(dense) => code_dense(dense, matrix, is_sparse, workers),
        Matrix::F64(dense) => code_dense(dense, matrix, is_sparse, workers),
        Matrix::Sparse(csr) => code_sparse(csr, matrix, is_sparse, workers),
    }
}

/// One thread's buffers.
struct Coder<'a, T> {
    workers: &'a Workers<'a>,
    rows: usize,
    is_sparse: bool,
    ranker: Ranker<T>,
    /// The cells that differ from a column's common value, and their rows.
    listed: Vec<T>,
    owners: Vec<u32>,
}

impl<'a, T: Cell> Coder<'a, T> {
    fn new(rows: usize, is_sparse: bool, workers: &'a Workers<'a>) -> Self {
        let (ranker, listed, owners) = Default::default();
        Self { workers, rows, is_sparse, ranker, listed, owners }
    }

    fn code(&mut self, index: usize, cells: &[T]) -> Result<Coded> {
        // The first test has no early exit, so that it runs in vectors.
        if cells.iter().fold(false, |any, cell| any | cell.is_infinite())
            && let Some(row) = cells.iter().position(|cell| cell.is_infinite())
        {
            return Err(infinity_at(row, index, cells[row].into()));
        }
        let common = if self.is_sparse { T::default() } else { majority_candidate(cells) };
        let others = cells.iter().map(|&cell| u32::from(cell != common)).sum::<u32>() as usize;
        if self.is_sparse || 2 * others < self.rows {
            self.list_others(cells, common, others)?;
            return self.code_listed(common, others);
        }
        self.ranker.rank(cells, self.workers)?;
        let column = Column::new(&self.ranker)?;
        let ranks = Ranks::narrowed(&self.ranker.ranks, column.highest_rank())?;
        Ok((column, Some(ranks)))
    }

    fn list_others(&mut self, cells: &[T], common: T, others: usize) -> Result<()> {
        let listed = memory::scratch(&mut self.listed, others)?;
        let owners = memory::scratch(&mut self.owners, others)?;
        let mut places = listed.iter_mut().zip(owners);
        for (cells, first) in cells.chunks(64).zip((0..).step_by(64)) {
            let differs = |(&cell, at): (&T, u32)| u64::from(cell != common) << at;
            let mut bits = cells.iter().zip(0..).map(differs).fold(0, |bits, bit| bits | bit);
            for (cell, owner) in places.by_ref().take(bits.count_ones() as usize) {
                let at = bits.trailing_zeros();
                (*cell, *owner, bits) = (cells[at as usize], first + at, bits & (bits - 1));
            }
        }
        Ok(())
    }

    /// Codes a column from its first `others` listed cells. The rest are `common`.
    fn code_listed(&mut self, common: T, others: usize) -> Result<Coded> {
        let Self { ranker, owners, rows, .. } = self;
        ranker.rank(&self.listed[..others], self.workers)?;
        let below = ranker.values.partition_point(|&value| value < common);
        if others < *rows {
            memory::reserve(&mut ranker.values, 1)?;
            ranker.values.insert(below, T::narrowed(common.into() + 0.0));
            ranker.ranks.iter_mut().for_each(|rank| *rank += u32::from(*rank as usize > below));
        }
        let mut column = Column::new(ranker)?;
        let cells = || ranker.ranks.iter().copied().zip(owners.iter().copied());
        column.common = if others < *rows { below as u32 + 1 } else { 1 };
        column.list = Some(column.list_without(column.common, self.workers, cells)?);
        let ranks = || Ranks::mostly(column.common, *rows, cells(), column.highest_rank());
        let ranks = (!self.is_sparse).then(ranks).transpose()?;
        Ok((column, ranks))
    }
}

/// The value that fills more than half of a sample of the cells, if any does (Boyer and Moore's vote).
fn majority_candidate<T: Cell>(cells: &[T]) -> T {
    let (mut candidate, mut lead) = (0, 0_i32);
    for cell in cells.iter().step_by((cells.len() / 256) | 1) {
        let bits = ((*cell).into() + 0.0).to_bits();
        candidate = std::hint::select_unpredictable(lead == 0, bits, candidate);
        lead += if bits == candidate { 1 } else { -1 };
    }
    T::narrowed(f64::from_bits(candidate))
}

fn code_dense<T: Cell>(
    dense: &Dense<T>,
    matrix: &Matrix,
    is_sparse: bool,
    workers: &Workers,
) -> Result<Vec<Coded>> {
    let (rows, columns) = (matrix.rows(), matrix.columns());
    // Neighbouring columns share cache lines, so read several at once while they fit in 32 MB.
    let together = ((1 << 25) / (rows * size_of::<T>()))
        .min(columns / (3 * workers.threads()))
        .clamp(1, 64 / size_of::<T>());
    let groups = (0..columns).step_by(together).map(|first| first..columns.min(first + together));
    let coded = workers.map(
        groups,
        rows * columns * STEPS_PER_CELL,
        || (Coder::new(rows, is_sparse, workers), Vec::new()),
        |(coder, buffer), group| {
            let cells = dense.columns_in_turn(group.clone(), buffer)?.chunks_exact(rows);
            group.zip(cells).map(|(index, cells)| coder.code(index, cells)).collect()
        },
    )?;
    Ok(coded.into_iter().flat_map(|group: Vec<_>| group).collect())
}

fn code_sparse(
    csr: &Csr,
    matrix: &Matrix,
    is_sparse: bool,
    workers: &Workers,
) -> Result<Vec<Coded>> {
    let (rows, columns) = (matrix.rows(), matrix.columns());
    let by_column = Lines::new(columns, workers, || {
        let cells = (0..rows)
            .flat_map(|row| csr.row(row).map(move |(column, value)| (column, (row as u32, value))));
        cells.filter(|&(_, (_, value))| value != 0.0)
    })?;
    workers.map(
        0..columns,
        by_column.item_count() * STEPS_PER_CELL,
        || (Coder::new(rows, is_sparse, workers), Vec::new()),
        |(coder, cells), index| {
            let stored = by_column.line(index);
            if !is_sparse || stored.iter().any(|(_, value)| value.is_infinite()) {
                cells.clear();
                memory::resize(cells, rows, 0.0)?;
                stored.iter().for_each(|&(row, value)| cells[row as usize] = value);
                return coder.code(index, cells);
            }
            let listed = memory::scratch(&mut coder.listed, stored.len())?;
            let owners = memory::scratch(&mut coder.owners, stored.len())?;
            for ((cell, owner), &pair) in listed.iter_mut().zip(owners).zip(stored) {
                (*owner, *cell) = pair;
            }
            coder.code_listed(0.0, stored.len())
        },
    )
}
