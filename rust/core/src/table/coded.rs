//! The table as trees are grown from it. Its form follows from the values alone, so that dense
//! and sparse input give the same model.

use super::column::Scratch;
use super::matrix::infinity_at;
use super::ranks::Ranks;
use super::{Column, Csr, Dense, Key, MOST_COLUMNS, Matrix, RankTable};
use crate::parallel::Workers;
use crate::{Result, ensure, memory};

/// A wide table with under one non-zero cell in this many is kept as lists alone.
const SPARSE_BELOW: usize = 32;
const SPARSE_FROM_COLUMNS: usize = 128;

/// A rough cost of coding one cell, in nanoseconds.
const STEPS_PER_CELL: usize = 15;

#[derive(Debug)]
pub struct Table {
    rows: usize,
    columns: Vec<Column>,
    ranks: Option<RankTable>,
    /// Without `ranks`: each row's listed ranks, owned by their columns.
    listed_by_row: Lines<Key>,
}

/// Many short lists in one vector.
#[derive(Debug, Default)]
pub struct Lines<T> {
    items: Vec<T>,
    starts: Vec<usize>,
}

impl<T: Copy + Default> Lines<T> {
    /// A counting sort of the (line, item) pairs, which `pairs` yields afresh at each call.
    pub fn new<I: Iterator<Item = (usize, T)>>(
        lines: usize,
        pairs: impl Fn() -> I,
    ) -> Result<Self> {
        let mut starts = memory::filled(lines + 2, 0)?;
        pairs().for_each(|(line, _)| starts[line + 2] += 1);
        (1..starts.len()).for_each(|line| starts[line] += starts[line - 1]);
        let mut items = memory::filled(starts[lines + 1], T::default())?;
        pairs().for_each(|(line, item)| {
            items[starts[line + 1]] = item;
            starts[line + 1] += 1;
        });
        Ok(Self { items, starts })
    }

    #[inline(always)]
    pub fn line(&self, line: usize) -> &[T] {
        &self.items[self.starts[line]..self.starts[line + 1]]
    }
}

/// One thread's buffers for coding columns.
struct Coder<'a> {
    workers: &'a Workers<'a>,
    cells: Vec<f64>,
    ranks: Vec<u32>,
    scratch: Scratch,
}

type Coded = (Column, Option<Ranks>);

impl<'a> Coder<'a> {
    fn new(workers: &'a Workers<'a>) -> Self {
        Self { workers, cells: Vec::new(), ranks: Vec::new(), scratch: Scratch::default() }
    }

    /// Codes the column that starts at `start` in the cells. A sparse table has only the cells of
    /// `listed` rows; the rest are zero.
    fn code(
        &mut self,
        index: usize,
        start: usize,
        rows: usize,
        listed: Option<&[u32]>,
    ) -> Result<Coded> {
        let cells = &self.cells[start..][..listed.map_or(rows, <[u32]>::len)];
        // The first test has no early exit, so that it runs in vectors.
        if cells.iter().fold(false, |any, cell| any | cell.is_infinite())
            && let Some(at) = cells.iter().position(|cell| cell.is_infinite())
        {
            return Err(infinity_at(listed.map_or(at, |rows| rows[at] as usize), index, cells[at]));
        }
        let mut column = Column::code(
            cells,
            rows - cells.len(),
            &mut self.ranks,
            &mut self.scratch,
            self.workers,
        )?;
        if let Some(listed) = listed {
            column.make_list(&self.ranks, listed.iter().copied(), self.workers)?;
            return Ok((column, None));
        }
        if 2 * self.ranks.iter().filter(|&&rank| rank == column.common).count() > rows {
            column.make_list(&self.ranks, 0.., self.workers)?;
        }
        let ranks = Ranks::narrowed(&self.ranks, column.highest_rank())?;
        Ok((column, Some(ranks)))
    }
}

impl Table {
    /// `levels` has the number of levels of each column, or 0 if it is numeric.
    pub fn new(matrix: &Matrix, levels: &[u32], workers: &Workers) -> Result<Self> {
        let (rows, count) = (matrix.rows(), matrix.columns());
        ensure!(rows > 0, "X has no rows");
        ensure!(levels.len() == count, "X has {count} columns, but {} are described", levels.len());
        let is_sparse =
            count >= SPARSE_FROM_COLUMNS && !matrix.has_non_zeros(rows * count / SPARSE_BELOW);
        let coded = match matrix {
            Matrix::F32(dense) => code_dense(dense, matrix, is_sparse, workers),
            Matrix::F64(dense) => code_dense(dense, matrix, is_sparse, workers),
            Matrix::Sparse(csr) => code_sparse(csr, matrix, is_sparse, workers),
        };
        let (mut columns, ranks): (Vec<_>, Vec<_>) = coded?.into_iter().unzip();
        for (index, (column, &levels)) in columns.iter_mut().zip(levels).enumerate() {
            column.is_categorical = levels > 0;
            column.has_many_levels =
                levels > 0 && column.highest_rank() + u32::from(column.has_missing) > 2;
            ensure!(
                levels as usize <= MOST_COLUMNS,
                "column {index} has {levels} levels; the limit is {MOST_COLUMNS}"
            );
            for rank in (1..=column.highest_rank()).take_while(|_| levels > 0) {
                let value = column.value(rank);
                ensure!(
                    f64::from(value as u32) == value && (value as u32) < levels,
                    "column {index} holds {value}, which is not one of its {levels} level numbers"
                );
            }
        }
        let mut table = Self { rows, columns, ranks: None, listed_by_row: Lines::default() };
        if is_sparse {
            table.listed_by_row = Lines::new(rows, || {
                table.columns.iter().zip(0..).flat_map(|(column, index)| {
                    column
                        .list
                        .iter()
                        .flatten()
                        .map(move |key| (key.owner() as usize, key.with_owner(index)))
                })
            })?;
        } else {
            let ranks: Vec<Ranks> = ranks.into_iter().flatten().collect();
            table.list_the_rest_if_few(&ranks, workers)?;
            let highest = table.columns.iter().map(Column::highest_rank).max().unwrap_or(0);
            table.ranks = Some(RankTable::new(ranks, rows, highest, workers)?);
        }
        Ok(table)
    }

    /// Where a few full columns stand among many that are mostly one value, lists them too, so
    /// that one search serves all.
    fn list_the_rest_if_few(&mut self, ranks: &[Ranks], workers: &Workers) -> Result<()> {
        let unlisted = self.columns.iter().filter(|column| column.list.is_none()).count();
        if 5 * unlisted > self.columns.len() {
            return Ok(());
        }
        let rest = self.columns.iter_mut().zip(ranks).filter(|(column, _)| column.list.is_none());
        workers.for_each(
            rest,
            unlisted * self.rows * STEPS_PER_CELL,
            || (),
            |_, (column, ranks)| {
                // Run down from the top, as for counts and amounts, where the tail tells the most.
                column.common = 1;
                column.make_list(&ranks.widened()?, 0.., workers)
            },
        )
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    #[inline(always)]
    pub fn column(&self, column: u32) -> &Column {
        &self.columns[column as usize]
    }

    /// Every cell's rank; a sparse table has only its columns' lists.
    pub fn ranks(&self) -> Option<&RankTable> {
        self.ranks.as_ref()
    }

    /// In a sparse table, a row's listed ranks, owned by their columns.
    pub fn listed_in_row(&self, row: u32) -> &[Key] {
        self.listed_by_row.line(row as usize)
    }

    /// In a sparse table, the share of cells that are listed.
    pub fn density(&self) -> f64 {
        self.listed_by_row.items.len() as f64 / self.rows as f64 / self.columns.len() as f64
    }
}

fn code_dense<T: Copy + Into<f64> + Sync>(
    dense: &Dense<T>,
    matrix: &Matrix,
    is_sparse: bool,
    workers: &Workers,
) -> Result<Vec<Coded>> {
    let (rows, columns) = (matrix.rows(), matrix.columns());
    // Neighbouring columns share cache lines, so read several at once while they fit in 16 MB.
    let together = ((1 << 21) / rows).min(columns / (3 * workers.threads())).clamp(1, 8);
    let groups = (0..columns).step_by(together).map(|first| first..columns.min(first + together));
    let coded = workers.map(
        groups,
        rows * columns * STEPS_PER_CELL,
        || Coder::new(workers),
        |coder, group| {
            let cells = memory::scratch(&mut coder.cells, rows * group.len())?;
            dense.copy_block(0..rows, group.clone(), (1, rows), cells, Into::into);
            let code = |(place, index)| {
                let start = place * rows;
                let listed = is_sparse.then(|| {
                    let cells = &mut coder.cells[start..][..rows];
                    let listed: Vec<u32> =
                        (0..rows as u32).filter(|&row| cells[row as usize] != 0.0).collect();
                    listed
                        .iter()
                        .enumerate()
                        .for_each(|(to, &from)| cells[to] = cells[from as usize]);
                    listed
                });
                coder.code(index, start, rows, listed.as_deref())
            };
            group.enumerate().map(code).collect::<Result<Vec<_>>>()
        },
    )?;
    Ok(coded.into_iter().flatten().collect())
}

fn code_sparse(
    csr: &Csr,
    matrix: &Matrix,
    is_sparse: bool,
    workers: &Workers,
) -> Result<Vec<Coded>> {
    let (rows, columns) = (matrix.rows(), matrix.columns());
    let by_column = Lines::new(columns, || {
        let cells = (0..rows)
            .flat_map(|row| csr.row(row).map(move |(column, value)| (column, (row as u32, value))));
        cells.filter(|&(_, (_, value))| value != 0.0)
    })?;
    workers.map(
        0..columns,
        by_column.items.len() * STEPS_PER_CELL,
        || Coder::new(workers),
        |coder, index| {
            let stored = by_column.line(index);
            coder.cells.clear();
            if is_sparse {
                let listed: Vec<u32> = stored.iter().map(|&(row, _)| row).collect();
                coder.cells.extend(stored.iter().map(|&(_, value)| value));
                return coder.code(index, 0, rows, Some(&listed));
            }
            memory::resize(&mut coder.cells, rows, 0.0)?;
            stored.iter().for_each(|&(row, value)| coder.cells[row as usize] = value);
            coder.code(index, 0, rows, None)
        },
    )
}
