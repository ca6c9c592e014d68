//! Turning a column's cells into the ranks of their distinct values.

use super::MISSING;
use super::matrix::Cell;
use crate::parallel::Workers;
use crate::{Result, memory};

/// The cells between two looks for Ctrl-C.
const STRIDE: usize = 1 << 18;

/// The results of the last column, and buffers for the next.
#[derive(Default)]
pub(super) struct Ranker<T> {
    /// By cell.
    pub ranks: Vec<u32>,
    /// Distinct and rising.
    pub values: Vec<T>,
    words: Vec<u64>,
    spare: Vec<u64>,
    counts: Vec<u32>,
}

impl<T: Cell> Ranker<T> {
    pub fn rank(&mut self, cells: &[T], workers: &Workers) -> Result<()> {
        memory::resize(&mut self.ranks, cells.len(), MISSING)?;
        if self.rank_by_hashing(cells)? { Ok(()) } else { self.rank_by_sorting(cells, workers) }
    }

    /// Gives up, and returns false, once there are too many values for its table.
    fn rank_by_hashing(&mut self, cells: &[T]) -> Result<bool> {
        /// The bits of a NaN that no cell has once it is made plain.
        const VACANT: u64 = u64::MAX;
        let plain = |cell: f64| if cell.is_nan() { f64::NAN } else { cell + 0.0 };
        let places = (cells.len() / 2).next_power_of_two().clamp(16, 1 << 14);
        let (table, mut seen) = (memory::scratch(&mut self.words, places)?, Vec::new());
        table.fill(VACANT);
        let shift = u64::BITS - places.ilog2();
        for (&cell, rank) in cells.iter().zip(&mut self.ranks) {
            let bits = plain(cell.into()).to_bits();
            let mut place =
                ((bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> shift) as usize;
            while table[place] != bits {
                if table[place] != VACANT {
                    place = (place + 1) & (places - 1);
                } else if seen.len() < places / 8 {
                    // An eighth full at most, so that few cells need a second probe.
                    table[place] = bits;
                    seen.push((f64::from_bits(bits), place));
                } else {
                    return Ok(false);
                }
            }
            *rank = place as u32;
        }
        seen.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        self.values.clear();
        for (value, place) in seen {
            self.values.extend((!value.is_nan()).then(|| T::narrowed(value)));
            table[place] = if value.is_nan() { MISSING.into() } else { self.values.len() as u64 };
        }
        self.ranks.iter_mut().for_each(|rank| *rank = table[*rank as usize] as u32);
        Ok(true)
    }

    /// Sorts single words, the cell's number below its value in single precision, and then
    /// settles the rare runs which that precision cannot tell apart.
    fn rank_by_sorting(&mut self, cells: &[T], workers: &Workers) -> Result<()> {
        let words = memory::scratch(&mut self.words, cells.len())?;
        let mut missing = 0;
        for ((word, &cell), index) in words.iter_mut().zip(cells).zip(0..) {
            let single = cell.into() as f32;
            let key = if single.is_nan() { u32::MAX } else { sortable(single) };
            *word = u64::from(key) << 32 | index;
            missing += usize::from(single.is_nan());
        }
        let spare = memory::scratch(&mut self.spare, cells.len())?;
        let words = sort_by_high_half(words, spare, &mut self.counts, workers)?;
        let (words, absent) = words.split_at_mut(cells.len() - missing);
        absent.iter().for_each(|&word| self.ranks[word as u32 as usize] = MISSING);

        let value = |word: u64| match size_of::<T>() {
            4 => unsortable((word >> 32) as u32).into(),
            _ => cells[word as u32 as usize].into() + 0.0,
        };
        memory::resize(&mut self.values, words.len(), T::default())?;
        for (values, words) in self.values.chunks_mut(STRIDE).zip(words.chunks(STRIDE)) {
            workers.checkpoint()?;
            values.iter_mut().zip(words).for_each(|(to, &word)| *to = T::narrowed(value(word)));
        }
        if size_of::<T>() > 4 {
            settle_runs(words, &mut self.values, workers)?;
        }
        let (values, ranks) = (&mut self.values[..], &mut self.ranks[..]);
        let (mut distinct, mut previous) = (0, T::narrowed(f64::NAN));
        for (words, first) in words.chunks(STRIDE).zip((0..).step_by(STRIDE)) {
            workers.checkpoint()?;
            for (&word, at) in words.iter().zip(first..) {
                let value = values[at];
                values[distinct] = value;
                distinct += usize::from(value != previous);
                (ranks[word as u32 as usize], previous) = (distinct as u32, value);
            }
        }
        self.values.truncate(distinct);
        Ok(())
    }
}

/// Sorts by value each run of words with one high half that is out of order.
fn settle_runs<T: Cell>(words: &mut [u64], values: &mut [T], workers: &Workers) -> Result<()> {
    let (mut run, mut from) = (Vec::new(), 0);
    while let Some(step) = values[from..].windows(2).position(|pair| pair[0] > pair[1]) {
        let (at, key) = (from + step, words[from + step] >> 32);
        let alike = |word: &&u64| **word >> 32 == key;
        let start = at - words[..at].iter().rev().take_while(alike).count();
        from = at + words[at..].iter().take_while(alike).count();
        run.clear();
        memory::reserve(&mut run, from - start)?;
        run.extend((start..from).map(|at| (in_order(values[at].into().to_bits()), words[at])));
        workers.sort(&mut run)?;
        for (at, &(bits, word)) in (start..).zip(&run) {
            (values[at], words[at]) =
                (T::narrowed(f64::from_bits(in_order(bits as u64) as u64)), word);
        }
        workers.checkpoint_every(at)?;
    }
    Ok(())
}

/// The bits of a double as an integer that sorts as the double does. It is its own inverse.
fn in_order(bits: u64) -> i64 {
    (bits ^ (bits as i64 >> 63) as u64 >> 1) as i64
}

/// Bits that sort as the number does, with the two zeros made one.
#[inline(always)]
fn sortable(value: f32) -> u32 {
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits as i32 >> 31) as u32 | 1 << 31)
}

#[inline(always)]
fn unsortable(key: u32) -> f32 {
    f32::from_bits(key ^ ((!key as i32 >> 31) as u32 | 1 << 31))
}

/// A stable radix sort. Returns whichever of the two slices holds the result.
fn sort_by_high_half<'a>(
    words: &'a mut [u64],
    spare: &'a mut [u64],
    counts: &mut Vec<u32>,
    workers: &Workers,
) -> Result<&'a mut [u64]> {
    match words.len() {
        ..128 => {
            words.sort_unstable();
            Ok(words)
        }
        // Fewer passes pay for their longer tables of counts only on longer columns.
        128..4096 => sort_by_digits::<4, 256>(words, spare, counts, workers),
        _ => sort_by_digits::<3, 2048>(words, spare, counts, workers),
    }
}

fn sort_by_digits<'a, const PASSES: usize, const BASE: usize>(
    mut words: &'a mut [u64],
    mut spare: &'a mut [u64],
    counts: &mut Vec<u32>,
    workers: &Workers,
) -> Result<&'a mut [u64]> {
    let digit =
        |word: u64, pass: usize| (word >> (32 + pass as u32 * BASE.ilog2())) as usize % BASE;
    counts.clear();
    counts.resize(PASSES * BASE, 0);
    let counts = &mut counts.as_chunks_mut::<BASE>().0[..PASSES];
    for &word in &*words {
        (0..PASSES).for_each(|pass| counts[pass][digit(word, pass)] += 1);
    }
    for (pass, places) in counts.iter_mut().enumerate() {
        if places[digit(words[0], pass)] as usize == words.len() {
            continue;
        }
        places.iter_mut().fold(0, |start, place| start + std::mem::replace(place, start));
        for words in words.chunks(STRIDE) {
            workers.checkpoint()?;
            for &word in words {
                let place = &mut places[digit(word, pass)];
                spare[*place as usize] = word;
                *place += 1;
            }
        }
        std::mem::swap(&mut words, &mut spare);
    }
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resample::{Purpose, Stream};

    fn assert_ranked<T: Cell>(ranker: &mut Ranker<T>, cells: &[f64]) {
        let cells: Vec<T> = cells.iter().map(|&cell| T::narrowed(cell)).collect();
        ranker.rank(&cells, &Workers::new(1)).unwrap();
        let mut distinct: Vec<f64> = cells.iter().map(|&cell| cell.into()).collect();
        distinct.retain(|cell| !cell.is_nan());
        distinct.sort_by(f64::total_cmp);
        distinct.dedup();
        assert!(ranker.values.iter().map(|&value| value.into()).eq(distinct.iter().copied()));
        for (&cell, &rank) in cells.iter().zip(&ranker.ranks) {
            assert_eq!(rank as usize, distinct.partition_point(|&value| value <= cell.into()));
        }
    }

    #[test]
    fn every_method_gives_the_ranks_of_a_plain_sort() {
        let mut stream = Stream::new(0, 0, Purpose::Growth);
        let (mut singles, mut doubles) = (Ranker::<f32>::default(), Ranker::<f64>::default());
        let odd = [f64::NAN, -f64::NAN, 0.0, -0.0, 1e-320, -1e-320, 3e38, -3e38];
        for rows in [0, 1, 5, 127, 128, 4095, 4096, 30_000] {
            for (values, origin, step) in
                [(3, -1.0, 1.0), (900, -4.0, 0.01), (1 << 30, -5e5, 1e-3), (1 << 16, -1.7e9, 0.01)]
            {
                let mut cell = |_| match stream.below(100) as usize {
                    pick @ ..8 => odd[pick],
                    _ => origin + f64::from(stream.below(values)) * step,
                };
                let cells: Vec<f64> = (0..rows).map(&mut cell).collect();
                assert_ranked(&mut singles, &cells);
                assert_ranked(&mut doubles, &cells);
            }
        }
    }
}
