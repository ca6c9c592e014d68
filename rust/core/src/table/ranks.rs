//! The rank of every cell, stored for the one thing growth does with it: gathering some columns
//! of a node's rows.
#![allow(unsafe_code)] // The gather is eight loads a row; checking each would double it.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x32, u32x8};

use super::narrow::{Ranks, read, with_size};
use super::{Extents, LANES, Lanes, Sample};
use crate::parallel::Workers;
use crate::simd::{apart, each, has_byte_shuffle};
use crate::{Result, memory};

/// About a core's own cache.
const CACHE_BYTES: usize = 1 << 19;

/// Rows that are not in cache are asked for this many ahead.
const AHEAD: usize = 32;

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
            row_bytes if row_bytes <= 48 || by_row.bytes.len() <= 2 * CACHE_BYTES => usize::MAX,
            // Any gather reads rows this short whole.
            ..=128 => rows / 12,
            _ => rows / 24,
        };
        Ok(Self { rows, columns, by_row, by_column, dense_node })
    }

    #[inline]
    pub fn rank(&self, row: u32, column: u32) -> u32 {
        with_size!(self.by_row, SIZE => self.by_row.get::<SIZE>(row as usize * self.columns + column as usize))
    }

    #[inline(always)]
    pub fn ranks_of<const ROWS: usize>(
        &self,
        samples: &[Sample; ROWS],
        column: u32,
    ) -> [u32; ROWS] {
        let cell = |row: usize| samples[row].row as usize * self.columns + column as usize;
        with_size!(self.by_row, SIZE => each(|row| self.by_row.get::<SIZE>(cell(row))))
    }

    #[inline]
    pub fn varies(&self, column: u32, samples: &[Sample]) -> bool {
        with_size!(self.by_row, SIZE => {
            let rank = |sample: &Sample| self.by_row.get::<SIZE>(sample.row as usize * self.columns + column as usize);
            samples[1..].iter().any(|sample| rank(sample) != rank(&samples[0]))
        })
    }

    /// Fills the first `used` lanes of `block` with the ranks of `columns`, one row per sample.
    #[inline(always)]
    pub fn gather<S: Simd>(
        &self,
        simd: S,
        columns: &[u32; LANES],
        used: usize,
        samples: &[Sample],
        block: &mut [Lanes],
    ) -> Extents<S> {
        apart!(simd, self.gather_with(simd, columns, used, samples, block))
    }

    #[inline(always)]
    fn gather_with<S: Simd>(
        &self,
        simd: S,
        columns: &[u32; LANES],
        used: usize,
        samples: &[Sample],
        block: &mut [Lanes],
    ) -> Extents<S> {
        if samples.len() >= self.dense_node {
            return match used {
                ..=3 => self.gather_by_column::<S, 3>(simd, columns, used, samples, block),
                4..=5 => self.gather_by_column::<S, 5>(simd, columns, used, samples, block),
                _ => self.gather_by_column::<S, LANES>(simd, columns, used, samples, block),
            };
        }
        let (size, stride) = (self.by_row.size as u32, self.columns * self.by_row.size);
        let offsets = u32x8::load_array_ref(simd, columns) * size;
        assert!((u32x8::load_array_ref(simd, columns).reduce_max() as usize) < self.columns);
        let mask = u32::MAX >> (32 - 8 * size);
        // Short rows are read whole, 16 bytes at a time, and shuffled into the lanes.
        macro_rules! shuffled {
            ($pieces:literal) => {{
                let bytes: u8x32<S> = (offsets * 0x0101_0101 + 0x0302_0100).bitcast();
                let pieces: u8x32<S> =
                    (bytes >> 4) | u32x8::splat(simd, !mask).bitcast::<u8x32<S>>();
                let keep: [u8x32<S>; $pieces] = each(
                    #[inline(always)]
                    |piece| {
                        pieces
                            .simd_eq(piece as u8)
                            .select(u8x32::splat(simd, 0xff), u8x32::splat(simd, 0))
                    },
                );
                self.copy_rows(
                    simd,
                    samples,
                    block,
                    || [0, stride - 1],
                    #[inline(always)]
                    |row| {
                        let mut ranks = u8x32::splat(simd, 0);
                        for (piece, &keep) in keep.iter().enumerate() {
                            // SAFETY: each piece starts within the row, and the rows are padded.
                            let piece = u8x16::load_array(simd, unsafe {
                                row.add(16 * piece).cast::<[u8; 16]>().read()
                            });
                            ranks |= u8x32::block_splat(piece)
                                .swizzle_dyn_within_blocks(bytes & 15)
                                & keep;
                        }
                        ranks.bitcast()
                    },
                )
            }};
        }
        let offsets = offsets.to_array();
        let span = || {
            offsets[..used].iter().fold([usize::MAX, 0], |[low, high], &offset| {
                [low.min(offset as usize), high.max(offset as usize)]
            })
        };
        macro_rules! picked {
            ($lanes:literal) => {
                self.copy_rows(simd, samples, block, span, #[inline(always)] |row| {
                    // SAFETY: the columns are asserted above to lie within a row, and rows are padded.
                    let word = |lane: usize| unsafe { read::<4>(row.add(offsets[lane] as usize)) };
                    u32x8::load_array(simd, each(|lane| if lane < $lanes { word(lane) } else { 0 })) & mask
                })
            };
        }
        match (if has_byte_shuffle(simd) { stride.div_ceil(16) } else { 0 }, used) {
            (1, _) => shuffled!(1),
            (2, _) => shuffled!(2),
            (3, 5..) => shuffled!(3),
            (_, ..=4) => picked!(4),
            (_, 5) => picked!(5),
            _ => picked!(8),
        }
    }

    #[inline(always)]
    fn gather_by_column<S: Simd, const READ: usize>(
        &self,
        simd: S,
        columns: &[u32; LANES],
        used: usize,
        samples: &[Sample],
        block: &mut [Lanes],
    ) -> Extents<S> {
        let sources: [&Ranks; READ] =
            each(|lane| &self.by_column[columns[lane.min(used - 1)] as usize]);
        let (starts, sizes): ([_; READ], [_; READ]) =
            (each(|lane| sources[lane].bytes.as_ptr()), each(|lane| sources[lane].size));
        let masks = u32x8::load_array(simd, each(|lane| u32::MAX >> (32 - 8 * sizes[lane % READ])));
        let mut extents = Extents::empty(simd);
        for (samples, block) in samples.chunks(256).zip(block.chunks_mut(256)) {
            let rows = samples[0].row as usize..samples[samples.len() - 1].row as usize;
            sources[..used].iter().for_each(|ranks| ranks.prefetch(rows.clone()));
            for (sample, lanes) in samples.iter().zip(block) {
                let row = sample.row as usize;
                assert!(row < self.rows);
                // SAFETY: every column has a rank for each row, and padding.
                let word = |lane: usize| unsafe { read::<4>(starts[lane].add(row * sizes[lane])) };
                let ranks =
                    u32x8::load_array(simd, each(|lane| if lane < READ { word(lane) } else { 0 }))
                        & masks;
                ranks.store_array(&mut lanes.0);
                extents.include(ranks);
            }
        }
        extents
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

    /// `pick` gets the start of a row, and reads between the two `span` bytes of it.
    #[inline(always)]
    fn copy_rows<S: Simd>(
        &self,
        simd: S,
        samples: &[Sample],
        block: &mut [Lanes],
        span: impl Fn() -> [usize; 2],
        pick: impl Fn(*const u8) -> u32x8<S>,
    ) -> Extents<S> {
        let (cells, rows, stride) =
            (self.by_row.bytes.as_ptr(), self.rows, self.columns * self.by_row.size);
        let is_cached =
            rows * stride <= 2 * CACHE_BYTES || samples.len() * stride <= CACHE_BYTES / 16;
        let prefetched = if is_cached { 0 } else { samples.len().saturating_sub(AHEAD) };
        let mut extents = Extents::empty(simd);
        macro_rules! copy {
            ($sample:ident, $lanes:ident) => {
                assert!(($sample.row as usize) < rows);
                let ranks = pick(cells.wrapping_add($sample.row as usize * stride));
                ranks.store_array(&mut $lanes.0);
                extents.include(ranks);
            };
        }
        let ahead = &samples[samples.len() - prefetched..];
        let span = if prefetched > 0 { span() } else { [0; 2] };
        for ((sample, lanes), ahead) in samples.iter().zip(&mut *block).zip(ahead) {
            let row = cells.wrapping_add(ahead.row as usize * stride);
            memory::prefetch(row.wrapping_add(span[0]));
            memory::prefetch(row.wrapping_add(span[1]));
            copy!(sample, lanes);
        }
        for (sample, lanes) in samples[prefetched..].iter().zip(&mut block[prefetched..]) {
            copy!(sample, lanes);
        }
        extents
    }
}
