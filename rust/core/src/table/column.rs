//! One column, coded as the ranks of its distinct values. Growth never sees a float.

use crate::parallel::Workers;
use crate::{Result, memory};

/// The rank of a missing value. Present values have ranks from 1.
pub const MISSING: u32 = 0;

/// A rank and what it belongs to (a row, or a slot in a node), in one word that sorts by rank.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(u64);

impl Key {
    #[inline(always)]
    pub fn new(rank: u32, owner: u32) -> Self {
        Self(u64::from(rank) << 32 | u64::from(owner))
    }

    #[inline(always)]
    pub fn rank(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline(always)]
    pub fn owner(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    pub fn with_owner(self, owner: u32) -> Self {
        Self(self.0 & !u64::from(u32::MAX) | u64::from(owner))
    }
}

/// Distinct values in rising order, in single precision where that loses nothing.
#[derive(Debug)]
enum Values {
    Single(Vec<f32>),
    Double(Vec<f64>),
}

/// Buffers for coding, reused from column to column.
#[derive(Default)]
pub(super) struct Scratch {
    words: Vec<u64>,
    values: Vec<f64>,
}

#[derive(Debug)]
pub struct Column {
    values: Values,
    pub has_missing: bool,
    pub is_categorical: bool,
    /// Categorical, with more than two levels if missing counts as one.
    pub has_many_levels: bool,
    /// The rank that `list` leaves out.
    pub common: u32,
    /// For a column that is mostly one value, the other rows in sorted order. Ranks above the
    /// common one are complemented: then both parts run from an end of the column towards it.
    pub list: Option<Vec<Key>>,
}

impl Column {
    /// Codes `cells` into `ranks`. A further `zeros` cells are zero, as in a sparse column; the
    /// common rank is then theirs.
    pub(super) fn code(
        cells: &[f64],
        zeros: usize,
        ranks: &mut Vec<u32>,
        scratch: &mut Scratch,
        workers: &Workers,
    ) -> Result<Self> {
        ranks.clear();
        memory::resize(ranks, cells.len(), MISSING)?;
        let Scratch { words, values } = scratch;
        match rank_few_values(cells, ranks) {
            Some(few) => values.clone_from(&few),
            None => rank_by_sorting(cells, ranks, words, values, workers)?,
        }
        let common = if zeros > 0 {
            let below = values.partition_point(|&value| value < 0.0);
            if values.get(below) != Some(&0.0) {
                values.insert(below, 0.0);
                ranks.iter_mut().for_each(|rank| *rank += u32::from(*rank as usize > below));
            }
            below as u32 + 1
        } else {
            majority_candidate(ranks)
        };
        let values = if values.iter().all(|&value| f64::from(value as f32) == value) {
            Values::Single(memory::collect(values.iter().map(|&value| value as f32))?)
        } else {
            Values::Double(memory::collect(values.iter().copied())?)
        };
        let has_missing = ranks.contains(&MISSING);
        Ok(Self {
            values,
            has_missing,
            is_categorical: false,
            has_many_levels: false,
            common,
            list: None,
        })
    }

    /// Makes the list, from the rank and the row of every cell that is not a sparse zero.
    pub(super) fn make_list(
        &mut self,
        ranks: &[u32],
        rows: impl Iterator<Item = u32>,
        workers: &Workers,
    ) -> Result<()> {
        let mut list = Vec::new();
        memory::reserve(&mut list, ranks.iter().filter(|&&rank| rank != self.common).count())?;
        let others = ranks.iter().zip(rows).filter(|&(&rank, _)| rank != self.common);
        list.extend(
            others.map(|(&rank, row)| Key::new(if rank > self.common { !rank } else { rank }, row)),
        );
        workers.sort(&mut list)?;
        self.list = Some(list);
        Ok(())
    }

    /// Whether a rank in the list is complemented.
    #[inline(always)]
    pub fn is_above_common(listed: u32) -> bool {
        listed > i32::MAX as u32
    }

    /// The true rank behind one in the list.
    #[inline(always)]
    pub fn unlisted(listed: u32) -> u32 {
        listed.min(!listed)
    }

    /// Whether the column's cuts are those between its ranks, taken once in order.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        !self.has_missing && !self.has_many_levels
    }

    #[inline(always)]
    pub fn highest_rank(&self) -> u32 {
        match &self.values {
            Values::Single(values) => values.len() as u32,
            Values::Double(values) => values.len() as u32,
        }
    }

    /// The value of a rank that is not [`MISSING`].
    #[inline]
    pub fn value(&self, rank: u32) -> f64 {
        match &self.values {
            Values::Single(values) => f64::from(values[rank as usize - 1]),
            Values::Double(values) => values[rank as usize - 1],
        }
    }

    /// A threshold that is at least the value of `below`, and less than that of `above`.
    #[inline]
    pub fn threshold_between(&self, below: u32, above: u32) -> f64 {
        let (low, high) = (self.value(below), self.value(above));
        let middle = low / 2.0 + high / 2.0;
        if low <= middle && middle < high { middle } else { low }
    }

    /// The last rank in `low..high` whose value is at most `threshold`, given that `low` is one.
    #[inline]
    pub fn last_rank_within(&self, threshold: f64, low: u32, high: u32) -> u32 {
        let span = low as usize..high as usize - 1;
        low + match &self.values {
            Values::Single(values) => values[span].partition_point(|&v| f64::from(v) <= threshold),
            Values::Double(values) => values[span].partition_point(|&v| v <= threshold),
        } as u32
    }
}

/// Bits that sort as the number does, with the two zeros made one.
#[inline(always)]
fn sortable(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

/// Ranks through a hash table, and gives up once there are too many values for it.
fn rank_few_values(cells: &[f64], ranks: &mut [u32]) -> Option<Vec<f64>> {
    // A quarter full at most, so probes are short; 4,096 places stay in the first-level cache.
    let places = (cells.len() / 2).next_power_of_two().clamp(16, 4096);
    let mut table = vec![0_u16; places];
    let mut seen = vec![f64::NAN];
    for (cell, rank) in cells.iter().zip(ranks.iter_mut()).filter(|(cell, _)| !cell.is_nan()) {
        let bits = sortable(*cell);
        let mut place = ((bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 52) as usize;
        loop {
            place &= places - 1;
            if seen[usize::from(table[place])] == *cell {
                break;
            } else if table[place] == 0 {
                if seen.len() > places / 4 {
                    return None;
                }
                table[place] = seen.len() as u16;
                seen.push(*cell + 0.0);
                break;
            }
            place += 1;
        }
        *rank = table[place].into();
    }
    let mut order: Vec<usize> = (1..seen.len()).collect();
    order.sort_unstable_by_key(|&index| sortable(seen[index]));
    let mut rank_of = vec![MISSING; seen.len()];
    order.iter().zip(1..).for_each(|(&index, rank)| rank_of[index] = rank);
    ranks.iter_mut().for_each(|rank| *rank = rank_of[*rank as usize]);
    Some(order.iter().map(|&index| seen[index]).collect())
}

/// Sorts single words, the cell's number below the leading bits of its value, and then settles
/// the rare runs that those bits could not tell apart.
fn rank_by_sorting(
    cells: &[f64],
    ranks: &mut [u32],
    words: &mut Vec<u64>,
    values: &mut Vec<f64>,
    workers: &Workers,
) -> Result<()> {
    let index_mask = cells.len().next_power_of_two() as u64 - 1;
    let cell = |word: u64| cells[(word & index_mask) as usize];
    words.clear();
    memory::reserve(words, cells.len())?;
    let present = cells.iter().zip(0..).filter(|(value, _)| !value.is_nan());
    words.extend(present.map(|(&value, index)| sortable(value) & !index_mask | index));
    workers.sort(words)?;
    values.clear();
    memory::reserve(values, words.len())?;
    for (index, run) in words.chunk_by_mut(|a, b| a ^ b <= index_mask).enumerate() {
        workers.checkpoint_every(index)?;
        if run.len() > 1 {
            run.sort_unstable_by_key(|&word| sortable(cell(word)));
        }
        for &word in &*run {
            if values.last() != Some(&cell(word)) {
                values.push(cell(word) + 0.0);
            }
            ranks[(word & index_mask) as usize] = values.len() as u32;
        }
    }
    Ok(())
}

/// The rank that fills more than half of a sample of the column, if any does (Boyer and Moore's vote).
fn majority_candidate(ranks: &[u32]) -> u32 {
    let (mut candidate, mut lead) = (MISSING, 0_i32);
    for &rank in ranks.iter().step_by((ranks.len() / 512) | 1) {
        candidate = std::hint::select_unpredictable(lead == 0, rank, candidate);
        lead += if rank == candidate { 1 } else { -1 };
    }
    candidate
}
