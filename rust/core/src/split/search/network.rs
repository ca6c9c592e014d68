//! Sorting eight columns of a small node at once.
//!
//! With a column in each lane, a sorting network needs only vector minima and maxima: no shuffles
//! and no branches. Rows are sorted in runs of four, and Batcher's network then works on runs,
//! merging two in registers where it would compare two numbers.

use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::u32x8;

use crate::table::{Key, Lanes};

/// A sorted word holds the slot below the rank.
const SLOT_BITS: u32 = 8;
pub const NETWORK_ROWS: usize = 1 << SLOT_BITS;
/// Ranks must be below this, which also leaves the highest word for padding.
pub const NETWORK_RANKS: u32 = u32::MAX >> SLOT_BITS;

const RUN: usize = 4;
const MOST_RUNS: usize = NETWORK_ROWS / RUN;

#[inline(always)]
pub fn unpack(word: u32) -> Key {
    Key::new(word >> SLOT_BITS, word % NETWORK_ROWS as u32)
}

static NETWORKS: LazyLock<[Vec<[u8; 2]>; MOST_RUNS + 1]> =
    LazyLock::new(|| std::array::from_fn(merge_exchange));

macro_rules! order {
    ($rows:ident: $(($low:literal, $high:literal))*) => {$(
        ($rows[$low], $rows[$high]) = ($rows[$low].min($rows[$high]), $rows[$low].max($rows[$high]));
    )*};
}

/// Writes each lane of `block` to `sorted` in rising order, as words for [`unpack`].
#[inline(always)]
pub fn sort_lanes<S: Simd>(simd: S, block: &[Lanes], sorted: &mut [Lanes; NETWORK_ROWS]) {
    let runs = sorted.as_chunks_mut::<RUN>().0;
    let padding = u32x8::splat(simd, u32::MAX);
    for (index, run) in runs[..block.len().div_ceil(RUN)].iter_mut().enumerate() {
        let mut rows = [padding; RUN];
        for (offset, row) in rows.iter_mut().enumerate() {
            let slot = index * RUN + offset;
            let words = (u32x8::load_array_ref(simd, &block[slot.min(block.len() - 1)].0)
                << SLOT_BITS)
                | slot as u32;
            *row = words | u32::from(slot >= block.len()).wrapping_neg();
        }
        order!(rows: (0, 1) (2, 3) (0, 2) (1, 3) (1, 2));
        for offset in 0..RUN {
            rows[offset].store_array(&mut run[offset].0);
        }
    }
    for pair in &NETWORKS[block.len().div_ceil(RUN)] {
        let pair = [usize::from(pair[0]) % MOST_RUNS, usize::from(pair[1]) % MOST_RUNS];
        let mut rows = [padding; 2 * RUN];
        for (at, row) in rows.iter_mut().enumerate() {
            *row = u32x8::load_array_ref(simd, &runs[pair[at / RUN]][at % RUN].0);
        }
        order!(rows: (0, 4) (1, 5) (2, 6) (3, 7) (2, 4) (3, 5) (1, 2) (3, 4) (5, 6));
        for (at, row) in rows.iter().enumerate() {
            row.store_array(&mut runs[pair[at / RUN]][at % RUN].0);
        }
    }
}

/// The comparisons of Batcher's merge exchange, which sorts any number of items.
fn merge_exchange(items: usize) -> Vec<[u8; 2]> {
    let mut pairs = Vec::new();
    let top = items.next_power_of_two() / 2;
    let mut bit = top;
    while bit > 0 {
        let (mut outer, mut wanted, mut distance) = (top, 0, bit);
        loop {
            let lows = (0..items - distance).filter(|low| low & bit == wanted);
            pairs.extend(lows.map(|low| [low as u8, (low + distance) as u8]));
            if outer == bit {
                break;
            }
            (distance, outer, wanted) = (outer - bit, outer / 2, bit);
        }
        bit /= 2;
    }
    pairs
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;
    use crate::resample::{Purpose, Stream};
    use crate::table::LANES;

    #[test]
    fn every_lane_is_sorted_at_every_size() {
        let mut stream = Stream::new(0, 0, Purpose::Growth);
        let mut sorted = [Lanes::default(); NETWORK_ROWS];
        for rows in 1..=NETWORK_ROWS {
            let row = |_| Lanes(std::array::from_fn(|lane| stream.below(2 << (3 * lane))));
            let block: Vec<Lanes> = (0..rows).map(row).collect();
            for level in [Level::baseline(), Level::new()] {
                dispatch!(level, simd => sort_lanes(simd, &block, &mut sorted));
                for lane in 0..LANES {
                    let mut keys: Vec<Key> =
                        block.iter().zip(0..).map(|(r, slot)| Key::new(r.0[lane], slot)).collect();
                    keys.sort();
                    assert!(sorted[..rows].iter().map(|row| unpack(row.0[lane])).eq(keys));
                }
            }
        }
    }
}
