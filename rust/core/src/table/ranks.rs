//! The rank of every cell, stored for the one thing growth does with it: gathering some columns
//! of a node's rows.
#![allow(unsafe_code)] // The gather is eight loads a row; checking each would double it.

use super::Sample;
use crate::parallel::Workers;
use crate::{Result, memory};

/// Columns that are searched together, one in each lane of a vector.
pub const LANES: usize = 8;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[repr(align(32))]
pub struct Lanes(pub [u32; LANES]);

/// Ranks in the narrowest type that holds them.
#[derive(Debug)]
pub(super) enum Ranks {
    Bytes(Vec<u8>),
    Halves(Vec<u16>),
    Words(Vec<u32>),
}

macro_rules! with_ranks {
    ($ranks:expr, $name:ident => $body:expr) => {
        match $ranks {
            Ranks::Bytes($name) => $body,
            Ranks::Halves($name) => $body,
            Ranks::Words($name) => $body,
        }
    };
}

trait Rank: Copy + Send {
    fn narrow(rank: u32) -> Self;
    fn wide(self) -> u32;
}

macro_rules! rank_type {
    ($($type:ty),*) => {$(
        impl Rank for $type {
            #[inline(always)]
            fn narrow(rank: u32) -> Self {
                rank as Self
            }
            #[inline(always)]
            fn wide(self) -> u32 {
                self.into()
            }
        }
    )*};
}
rank_type!(u8, u16, u32);

impl Ranks {
    fn zeroed(len: usize, highest: u32) -> Result<Self> {
        Ok(match highest {
            0..=0xff => Self::Bytes(memory::filled(len, 0)?),
            0x100..=0xffff => Self::Halves(memory::filled(len, 0)?),
            _ => Self::Words(memory::filled(len, 0)?),
        })
    }

    pub(super) fn widened(&self) -> Result<Vec<u32>> {
        with_ranks!(self, ranks => memory::collect(ranks.iter().map(|rank| rank.wide())))
    }

    pub(super) fn narrowed(ranks: &[u32], highest: u32) -> Result<Self> {
        let mut narrow = Self::zeroed(ranks.len(), highest)?;
        with_ranks!(&mut narrow, out => out.iter_mut().zip(ranks).for_each(|(to, &from)| *to = Rank::narrow(from)));
        Ok(narrow)
    }
}

/// Rows of at most two cache lines are read whole by any gather, so they need no second layout.
const NARROW_ROW_BYTES: usize = 128;

/// A node with at least one row in this many finds several of them in each line of a column.
const DENSE_NODE: usize = 24;

#[derive(Debug)]
pub struct RankTable {
    rows: usize,
    columns: usize,
    /// A small node's rows stay in cache for its whole subtree.
    by_row: Ranks,
    /// For the large nodes of a wide table; otherwise empty.
    by_column: Vec<Ranks>,
}

impl RankTable {
    pub(super) fn new(
        mut by_column: Vec<Ranks>,
        rows: usize,
        highest: u32,
        workers: &Workers,
    ) -> Result<Self> {
        const BAND: usize = 256;
        let columns = by_column.len();
        let mut by_row = Ranks::zeroed(rows * columns, highest)?;
        let row_bytes = with_ranks!(&mut by_row, cells => {
            let bands = cells.chunks_mut(BAND * columns).enumerate();
            workers.for_each(bands, rows * columns, || (), |_, (band, cells)| {
                for (column, ranks) in by_column.iter().enumerate() {
                    with_ranks!(ranks, ranks => {
                        for (row, rank) in cells.chunks_exact_mut(columns).zip(&ranks[band * BAND..]) {
                            row[column] = Rank::narrow(rank.wide());
                        }
                    });
                }
                Ok(())
            })?;
            size_of_val(&cells[..columns])
        });
        if row_bytes <= NARROW_ROW_BYTES {
            by_column.clear();
        }
        Ok(Self { rows, columns, by_row, by_column })
    }

    fn prefers_columns(&self, samples: &[Sample]) -> bool {
        !self.by_column.is_empty() && samples.len() * DENSE_NODE >= self.rows
    }

    #[inline]
    pub fn varies(&self, column: u32, samples: &[Sample]) -> bool {
        with_ranks!(&self.by_row, cells => {
            let rank = |sample: &Sample| cells[sample.row as usize * self.columns + column as usize];
            samples[1..].iter().any(|sample| rank(sample) != rank(&samples[0]))
        })
    }

    /// Fills the first lanes of `block` with the ranks of `columns`, one row per sample.
    #[inline]
    pub fn gather(&self, columns: &[u32], samples: &[Sample], block: &mut [Lanes]) {
        if self.prefers_columns(samples) {
            // In bands, so that the block is written while it is in cache.
            for (samples, block) in samples.chunks(512).zip(block.chunks_mut(512)) {
                for (lane, &column) in columns.iter().enumerate() {
                    self.copy_column(column, samples, lane, block);
                }
            }
            return;
        }
        with_ranks!(&self.by_row, cells => match columns.len() {
            ..=2 => self.copy_rows::<_, 2>(cells, columns, samples, block),
            3..=4 => self.copy_rows::<_, 4>(cells, columns, samples, block),
            5..=6 => self.copy_rows::<_, 6>(cells, columns, samples, block),
            _ => self.copy_rows::<_, LANES>(cells, columns, samples, block),
        });
    }

    /// Fills one lane, and tells whether its ranks differ.
    #[inline]
    pub fn gather_lane(
        &self,
        column: u32,
        samples: &[Sample],
        lane: usize,
        block: &mut [Lanes],
    ) -> bool {
        if self.prefers_columns(samples) {
            return self.copy_column(column, samples, lane, block);
        }
        with_ranks!(&self.by_row, cells => copy_lane(&cells[column as usize..], self.columns, samples, lane, block))
    }

    fn copy_column(
        &self,
        column: u32,
        samples: &[Sample],
        lane: usize,
        block: &mut [Lanes],
    ) -> bool {
        with_ranks!(&self.by_column[column as usize], cells => copy_lane(cells, 1, samples, lane, block))
    }

    #[inline]
    fn copy_rows<R: Rank, const WIDTH: usize>(
        &self,
        cells: &[R],
        columns: &[u32],
        samples: &[Sample],
        block: &mut [Lanes],
    ) {
        let columns: [usize; WIDTH] =
            std::array::from_fn(|lane| columns.get(lane).map_or(0, |&c| c as usize));
        assert!(columns.iter().all(|&column| column < self.columns));
        let (rows, stride) = (self.rows, self.columns);
        for (sample, lanes) in samples.iter().zip(block) {
            assert!((sample.row as usize) < rows);
            let start = sample.row as usize * stride;
            for (to, column) in lanes.0.iter_mut().zip(columns) {
                // SAFETY: `cells` is rows by columns, and both are asserted above.
                *to = unsafe { *cells.as_ptr().add(start).add(column) }.wide();
            }
        }
    }
}

#[inline(always)]
fn copy_lane<R: Rank>(
    cells: &[R],
    stride: usize,
    samples: &[Sample],
    lane: usize,
    block: &mut [Lanes],
) -> bool {
    let (first, mut differences) = (cells[samples[0].row as usize * stride].wide(), 0);
    for (sample, lanes) in samples.iter().zip(block) {
        let rank = cells[sample.row as usize * stride].wide();
        lanes.0[lane % LANES] = rank;
        differences |= rank ^ first;
    }
    differences != 0
}
