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

/// Ranks of one to four bytes each, followed by enough padding to read a word at any of them.
#[derive(Debug)]
pub(super) struct Ranks {
    bytes: Vec<u8>,
    size: usize,
}

/// Compiles the body for each size, under the given name.
macro_rules! with_size {
    ($ranks:expr, $size:ident => $body:expr) => {
        with_size!(@ $ranks, $size, $body, 1 2 3)
    };
    (@ $ranks:expr, $size:ident, $body:expr, $($bytes:literal)*) => {
        match $ranks.size {
            $($bytes => {
                const $size: usize = $bytes;
                $body
            })*
            _ => {
                const $size: usize = 4;
                $body
            }
        }
    };
}

impl Ranks {
    fn zeroed(len: usize, highest: u32) -> Result<Self> {
        let size = highest.max(1).ilog2() as usize / 8 + 1;
        Ok(Self { bytes: memory::filled(len * size + 3, 0)?, size })
    }

    pub(super) fn narrowed(ranks: &[u32], highest: u32) -> Result<Self> {
        let mut narrow = Self::zeroed(ranks.len(), highest)?;
        with_size!(narrow, SIZE => {
            for (cell, rank) in narrow.bytes.as_chunks_mut::<SIZE>().0.iter_mut().zip(ranks) {
                cell.copy_from_slice(&rank.to_le_bytes()[..SIZE]);
            }
        });
        Ok(narrow)
    }

    pub(super) fn widened(&self) -> Result<Vec<u32>> {
        let len = (self.bytes.len() - 3) / self.size;
        with_size!(self, SIZE => memory::collect((0..len).map(|cell| self.get::<SIZE>(cell))))
    }

    #[inline(always)]
    fn get<const SIZE: usize>(&self, cell: usize) -> u32 {
        assert!(cell * SIZE + 3 < self.bytes.len());
        // SAFETY: asserted above.
        unsafe { read::<SIZE>(self.bytes.as_ptr().add(cell * SIZE)) }
    }
}

/// # Safety
/// Four bytes at `cell` must be readable.
#[inline(always)]
unsafe fn read<const SIZE: usize>(cell: *const u8) -> u32 {
    // SAFETY: the caller's promise.
    u32::from_le(unsafe { cell.cast::<u32>().read_unaligned() }) & (u32::MAX >> (32 - 8 * SIZE))
}

/// About a core's own cache.
const CACHE_BYTES: usize = 1 << 19;

/// Rows that are not in cache are asked for this many ahead.
const AHEAD: usize = 16;

#[derive(Debug)]
pub struct RankTable {
    rows: usize,
    columns: usize,
    /// A small node's rows stay in cache for its whole subtree.
    by_row: Ranks,
    /// A node of at least `dense_node` rows finds several of them in each line of a column.
    by_column: Vec<Ranks>,
    dense_node: usize,
}

impl RankTable {
    pub(super) fn new(
        by_column: Vec<Ranks>,
        rows: usize,
        highest: u32,
        workers: &Workers,
    ) -> Result<Self> {
        const BAND: usize = 128;
        let columns = by_column.len();
        let mut by_row = Ranks::zeroed(rows * columns, highest)?;
        with_size!(by_row, SIZE => {
            let bands = by_row.bytes.as_chunks_mut::<SIZE>().0[..rows * columns].chunks_mut(BAND * columns);
            workers.for_each(bands.enumerate(), rows * columns, || (), |_, (band, cells)| {
                for (column, ranks) in by_column.iter().enumerate() {
                    with_size!(ranks, OWN_SIZE => {
                        for (cells, row) in cells.chunks_exact_mut(columns).zip(band * BAND..) {
                            cells[column].copy_from_slice(&ranks.get::<OWN_SIZE>(row).to_le_bytes()[..SIZE]);
                        }
                    });
                }
                Ok(())
            })?
        });
        let dense_node = match columns * by_row.size {
            _ if by_row.bytes.len() <= 2 * CACHE_BYTES => usize::MAX,
            // Any gather reads rows this short whole.
            ..=128 => rows / 12,
            _ => rows / 24,
        };
        Ok(Self { rows, columns, by_row, by_column, dense_node })
    }

    #[inline]
    pub fn varies(&self, column: u32, samples: &[Sample]) -> bool {
        with_size!(self.by_row, SIZE => {
            let rank = |sample: &Sample| self.by_row.get::<SIZE>(sample.row as usize * self.columns + column as usize);
            samples[1..].iter().any(|sample| rank(sample) != rank(&samples[0]))
        })
    }

    /// Fills the first lanes of `block` with the ranks of `columns`, one row per sample.
    #[inline]
    pub fn gather(&self, columns: &[u32], samples: &[Sample], block: &mut [Lanes]) {
        if samples.len() >= self.dense_node {
            // In bands, so that the block is written while it is in cache.
            for (samples, block) in samples.chunks(256).zip(block.chunks_mut(256)) {
                for (lane, &column) in columns.iter().enumerate() {
                    self.gather_lane_from(
                        &self.by_column[column as usize],
                        0,
                        1,
                        samples,
                        lane,
                        block,
                    );
                }
            }
            return;
        }
        with_size!(self.by_row, SIZE => match columns.len() {
            ..=2 => self.copy_rows::<SIZE, 2>(columns, samples, block),
            3 => self.copy_rows::<SIZE, 3>(columns, samples, block),
            4 => self.copy_rows::<SIZE, 4>(columns, samples, block),
            5 => self.copy_rows::<SIZE, 5>(columns, samples, block),
            6 => self.copy_rows::<SIZE, 6>(columns, samples, block),
            _ => self.copy_rows::<SIZE, LANES>(columns, samples, block),
        });
    }

    #[inline]
    pub fn gather_lane(&self, column: u32, samples: &[Sample], lane: usize, block: &mut [Lanes]) {
        // One column of a dense node is far less to read than its rows.
        match samples.len() >= self.dense_node.min(self.rows / 16).max(64) {
            true => {
                self.gather_lane_from(&self.by_column[column as usize], 0, 1, samples, lane, block)
            }
            false => self.gather_lane_from(
                &self.by_row,
                column as usize,
                self.columns,
                samples,
                lane,
                block,
            ),
        }
    }

    #[inline(always)]
    fn gather_lane_from(
        &self,
        ranks: &Ranks,
        first: usize,
        stride: usize,
        samples: &[Sample],
        lane: usize,
        block: &mut [Lanes],
    ) {
        let (cells, rows) = (ranks.bytes.as_ptr(), self.rows);
        assert!((first + (rows - 1) * stride) * ranks.size + 3 < ranks.bytes.len());
        with_size!(ranks, SIZE => for (sample, lanes) in samples.iter().zip(block) {
            assert!((sample.row as usize) < rows);
            // SAFETY: the last row's cell is asserted above to be readable.
            lanes.0[lane % LANES] = unsafe { read::<SIZE>(cells.add((first + sample.row as usize * stride) * SIZE)) };
        });
    }

    #[inline(never)]
    fn copy_rows<const SIZE: usize, const WIDTH: usize>(
        &self,
        columns: &[u32],
        samples: &[Sample],
        block: &mut [Lanes],
    ) {
        let (mut offsets, mut first, mut last) = ([0; WIDTH], usize::MAX, 0);
        for (offset, &column) in offsets.iter_mut().zip(columns) {
            *offset = column as usize * SIZE;
            (first, last) = (first.min(*offset), last.max(*offset));
        }
        let (cells, rows, stride) = (self.by_row.bytes.as_ptr(), self.rows, self.columns * SIZE);
        assert!(last < stride);
        let copy = |sample: &Sample, lanes: &mut Lanes| {
            assert!((sample.row as usize) < rows);
            for (rank, &offset) in lanes.0.iter_mut().zip(&offsets) {
                // SAFETY: the row and the column are asserted above, and the cells are padded.
                *rank =
                    unsafe { read::<SIZE>(cells.add(sample.row as usize * stride).add(offset)) };
            }
        };
        let is_cached = rows * stride <= CACHE_BYTES || samples.len() * stride <= CACHE_BYTES / 16;
        let prefetched = if is_cached { 0 } else { samples.len().saturating_sub(AHEAD) };
        let ahead = &samples[samples.len() - prefetched..];
        for ((sample, lanes), ahead) in samples.iter().zip(&mut *block).zip(ahead) {
            let row = cells.wrapping_add(ahead.row as usize * stride);
            memory::prefetch(row.wrapping_add(first));
            memory::prefetch(row.wrapping_add(last));
            copy(sample, lanes);
        }
        for (sample, lanes) in samples[prefetched..].iter().zip(&mut block[prefetched..]) {
            copy(sample, lanes);
        }
    }
}
