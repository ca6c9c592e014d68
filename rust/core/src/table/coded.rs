//! The table as trees are grown from it. Its form follows from the values alone, so that dense
//! and sparse input give the same model.

use super::coder;
use super::narrow::Ranks;
use super::{Column, Key, Lines, MOST_COLUMNS, Matrix, RankTable};
use crate::parallel::Workers;
use crate::{Result, ensure};

/// A wide table with under one non-zero cell in this many is kept as lists alone.
const SPARSE_BELOW: usize = 32;
const SPARSE_FROM_COLUMNS: usize = 128;

#[derive(Debug)]
pub struct Table {
    rows: usize,
    columns: Vec<Column>,
    ranks: Option<RankTable>,
    /// Without `ranks`: each row's listed ranks, owned by their columns.
    listed_by_row: Lines<Key>,
}

impl Table {
    /// `levels` has the number of levels of each column, or 0 if it is numeric.
    pub fn new(matrix: &Matrix, levels: &[u32], workers: &Workers) -> Result<Self> {
        let (rows, count) = (matrix.rows(), matrix.columns());
        ensure!(rows > 0, "X has no rows");
        ensure!(levels.len() == count, "X has {count} columns, but {} are described", levels.len());
        let is_sparse =
            count >= SPARSE_FROM_COLUMNS && !matrix.has_non_zeros(rows * count / SPARSE_BELOW);
        let coded = coder::code(matrix, is_sparse, workers)?;
        let (mut columns, ranks): (Vec<_>, Vec<_>) = coded.into_iter().unzip();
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
            table.listed_by_row = Lines::new(rows, workers, || {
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

            let highest = table.columns.iter().map(Column::highest_rank).max().unwrap_or(0);
            table.ranks = Some(RankTable::new(ranks, rows, highest, workers)?);
        }
        Ok(table)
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
        self.listed_by_row.item_count() as f64 / self.rows as f64 / self.columns.len() as f64
    }
}
