//! Ranks in as few bytes as they need.
#![allow(unsafe_code)] // A rank of any size is read as one unaligned word.

use std::ops::Range;

use crate::simd::each;
use crate::{Result, memory};

/// A read may start at any rank and take this many bytes.
const PADDING: usize = 16;

/// Ranks of one to four bytes each, followed by padding.
#[derive(Debug)]
pub(super) struct Ranks {
    pub bytes: Vec<u8>,
    pub size: usize,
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
pub(super) use with_size;

impl Ranks {
    pub fn zeroed(len: usize, highest: u32) -> Result<Self> {
        let size = highest.max(1).ilog2() as usize / 8 + 1;
        Ok(Self { bytes: memory::filled(len * size + PADDING, 0)?, size })
    }

    pub fn narrowed(ranks: &[u32], highest: u32) -> Result<Self> {
        let mut narrow = Self::zeroed(ranks.len(), highest)?;
        with_size!(narrow, SIZE => {
            for (cell, rank) in narrow.bytes.as_chunks_mut::<SIZE>().0.iter_mut().zip(ranks) {
                cell.copy_from_slice(&rank.to_le_bytes()[..SIZE]);
            }
        });
        Ok(narrow)
    }

    /// `len` cells of one rank, but for the `others`, which are pairs of a rank and its cell.
    pub fn mostly(
        common: u32,
        len: usize,
        others: impl Iterator<Item = (u32, u32)>,
        highest: u32,
    ) -> Result<Self> {
        let mut ranks = Self::zeroed(len, highest)?;
        with_size!(ranks, SIZE => {
            let cells = ranks.bytes.as_chunks_mut::<SIZE>().0;
            let narrow = |rank: u32| each(|byte| rank.to_le_bytes()[byte]);
            cells.fill(narrow(common));
            others.for_each(|(rank, cell)| cells[cell as usize] = narrow(rank));
        });
        Ok(ranks)
    }

    #[inline(always)]
    pub fn prefetch(&self, cells: Range<usize>) {
        let lines = (cells.start * self.size..cells.end * self.size).step_by(64);
        lines.for_each(|byte| memory::prefetch(self.bytes.as_ptr().wrapping_add(byte)));
    }

    #[inline(always)]
    pub fn get<const SIZE: usize>(&self, cell: usize) -> u32 {
        assert!(cell * SIZE + 3 < self.bytes.len());
        // SAFETY: asserted above.
        unsafe { read::<SIZE>(self.bytes.as_ptr().add(cell * SIZE)) }
    }
}

/// # Safety
/// Four bytes at `cell` must be readable.
#[inline(always)]
pub(super) unsafe fn read<const SIZE: usize>(cell: *const u8) -> u32 {
    // SAFETY: the caller's promise.
    u32::from_le(unsafe { cell.cast::<u32>().read_unaligned() }) & (u32::MAX >> (32 - 8 * SIZE))
}
