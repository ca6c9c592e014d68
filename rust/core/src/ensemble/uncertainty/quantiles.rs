//! Meinshausen's quantiles: those of the equal mixture of the leaves that a row reaches.
//!
//! Small leaves are pooled, and a histogram over ranks tells which few entries need sorting. Large
//! ones are searched where they lie, by bisection on the rank. Both add the same integers, so they
//! give the same answer.

use super::leaf_targets::{Entry, LeafTargets, WHOLE};
use crate::ensemble::Forest;
use crate::parallel::Workers;
use crate::table::Matrix;
use crate::{Error, Result, ensure, memory};

/// Pooling this many entries costs about as much as one step of bisection in one leaf.
const ENTRIES_PER_HALVING: usize = 8;

/// The most buckets of the histogram: they stay in the first-level cache.
const MOST_BUCKETS: usize = 1024;

const ENTRIES_PER_CACHE_LINE: usize = 8;

/// Rows between checks for Ctrl-C.
const ROWS_PER_CHECK: usize = 16;

/// One tree's part of the [`LeafTargets`].
struct Shelf<'a> {
    bounds: &'a [u32],
    entries: std::ops::Range<usize>,
}

#[derive(Default)]
struct Scratch {
    /// Trees by rows: where the entries of the leaf reached start and end.
    spans: Vec<[u32; 2]>,
    pool: Pool,
}

/// Scratch space for selecting among the entries of many leaves.
#[derive(Default)]
struct Pool {
    /// Each is a rank in the high half, and its own share in the low half.
    entries: Vec<u64>,
    /// For each bucket of ranks, the shares of all lower buckets.
    below: Vec<u64>,
    holds_goal: Vec<bool>,
    /// For each sorted entry, the shares up to and including it.
    reached: Vec<u64>,
}

fn mismatch() -> Error {
    Error::Invalid("the kept targets do not match the trees".into())
}

impl LeafTargets<'_> {
    /// Rows by outputs by quantiles: the least of `values`, the targets in order of rank, at which
    /// the distribution function reaches the quantile.
    pub fn quantiles(
        &self,
        forest: &Forest,
        values: &[f64],
        matrix: &Matrix,
        quantiles: &[f64],
        workers: &Workers,
    ) -> Result<Vec<f64>> {
        ensure!(!quantiles.is_empty(), "quantiles is empty; give at least one");
        let (trees, outputs) = (forest.trees().len(), forest.outputs().count());
        let goals = quantiles.iter().map(|&q| goal(q, trees)).collect::<Result<Vec<_>>>()?;
        let shelves = self.shelves(forest).ok_or_else(mismatch)?;
        let per_output = self.entries.len() / outputs;
        let per_row = outputs * goals.len();
        forest.map_blocks(matrix, per_row, workers, |scratch: &mut Scratch, block, results| {
            let rows = block.rows();
            let spans = memory::scratch(&mut scratch.spans, rows * trees)?;
            block.walk(|tree, nodes| {
                let bounds = shelves[tree].bounds;
                for (span, &node) in spans[tree * rows..].iter_mut().zip(nodes) {
                    *span = [bounds[node as usize], bounds[node as usize + 1]];
                }
            })?;
            let mut leaves = vec![&[][..]; trees];
            for (at, results) in results.chunks_mut(goals.len()).enumerate() {
                if at % ROWS_PER_CHECK == 0 {
                    workers.checkpoint()?;
                }
                let (row, output) = (at / outputs, at % outputs);
                let entries = &self.entries[output * per_output..];
                for (tree, (leaf, shelf)) in leaves.iter_mut().zip(&shelves).enumerate() {
                    let span = &spans[tree * rows + row];
                    memory::prefetch(std::ptr::from_ref(span).wrapping_add(ENTRIES_PER_CACHE_LINE));
                    let span = span[0] as usize..span[1] as usize;
                    *leaf = entries[shelf.entries.clone()].get(span).ok_or_else(mismatch)?;
                    memory::prefetch(leaf.as_ptr());
                }
                read_off(&leaves, &goals, values, &mut scratch.pool, results)?;
            }
            Ok(())
        })
    }

    fn shelves(&self, forest: &Forest) -> Option<Vec<Shelf<'_>>> {
        let (mut shelves, mut rest, mut end) = (Vec::new(), &self.bounds[..], 0);
        for tree in forest.trees() {
            let bounds = rest.split_off(..tree.nodes().len() + 1)?;
            let start = end;
            end += *bounds.last()? as usize;
            shelves.push(Shelf { bounds, entries: start..end });
        }
        let is_used_up = end.checked_mul(forest.outputs().count())? == self.entries.len();
        (rest.is_empty() && is_used_up).then_some(shelves)
    }
}

/// The sum of shares, over all trees, at which a quantile is reached.
fn goal(quantile: f64, trees: usize) -> Result<u64> {
    ensure!((0.0..=1.0).contains(&quantile), "quantiles must lie in [0, 1], got {quantile}");
    // The double nearest to 0.1 is a little more than a tenth.
    let intended = quantile * (1.0 - 2.0 * f64::EPSILON);
    Ok(((intended * trees as f64 * f64::from(WHOLE)).ceil() as u64).max(1))
}

fn read_off(
    leaves: &[&[Entry]],
    goals: &[u64],
    values: &[f64],
    pool: &mut Pool,
    results: &mut [f64],
) -> Result<()> {
    let size: usize = leaves.iter().map(|leaf| leaf.len()).sum();
    let halvings = values.len().max(2).ilog2() as usize;
    let is_pooled = size <= ENTRIES_PER_HALVING * halvings * goals.len() * leaves.len();
    if is_pooled {
        let (low, high) = pool.fill(leaves, size)?;
        pool.sort_near(goals, size, low, high)?;
    }
    for (result, &goal) in results.iter_mut().zip(goals) {
        let rank =
            if is_pooled { pool.rank(goal) } else { Some(bisect(leaves, goal, values.len())) };
        *result = *rank.and_then(|at| values.get(at)).ok_or_else(mismatch)?;
    }
    Ok(())
}

impl Pool {
    /// Takes the `size` entries of the leaves. Returns the lowest and highest rank.
    #[inline(never)]
    fn fill(&mut self, leaves: &[&[Entry]], size: usize) -> Result<(u32, u32)> {
        let pack = |rank: u32, share: u32| u64::from(rank) << 32 | u64::from(share);
        let (mut free, mut low, mut high) =
            (memory::scratch(&mut self.entries, size)?, u32::MAX, 0);
        for (tree, leaf) in leaves.iter().enumerate() {
            let Some((&[rank, share], later)) = leaf.split_first() else { continue };
            let slots;
            (slots, free) = free.split_at_mut(leaf.len());
            slots[0] = pack(rank, share);
            (low, high) = (low.min(rank), high.max(leaf[later.len()][0]));
            if later.is_empty() {
                continue;
            }
            let soon = leaves.get(tree + 4).unwrap_or(leaf).as_ptr();
            (1..6).for_each(|line| {
                memory::prefetch(soon.wrapping_add(line * ENTRIES_PER_CACHE_LINE))
            });
            for ((slot, &[rank, share]), &[_, before]) in
                slots[1..].iter_mut().zip(later).zip(*leaf)
            {
                *slot = pack(rank, share.wrapping_sub(before));
            }
        }
        Ok((low, high))
    }

    /// Keeps only the buckets in which a goal is reached, and sorts their entries.
    #[inline(never)]
    fn sort_near(&mut self, goals: &[u64], size: usize, low: u32, high: u32) -> Result<()> {
        let range = high.saturating_sub(low) as usize;
        let shift = (range / (size / 4).clamp(128, MOST_BUCKETS) + 1).next_power_of_two().ilog2();
        let last = range >> shift;
        // Only a damaged leaf has ranks outside `low..=high`.
        let bucket =
            |entry: u64| (((entry >> 32) as usize).wrapping_sub(low as usize) >> shift).min(last);
        let share = |entry: u64| u64::from(entry as u32);
        let entries = &mut self.entries[..size];
        let below = memory::scratch(&mut self.below, last + 1)?;
        let holds_goal = memory::scratch(&mut self.holds_goal, last + 1)?;
        below.fill(0);
        holds_goal.fill(false);

        // Four are read before any is written, as a load may wait for earlier stores' addresses.
        let (fours, rest) = entries.as_chunks::<4>();
        for &four in fours {
            four.iter().for_each(|&entry| below[bucket(entry)] += share(entry));
        }
        rest.iter().for_each(|&entry| below[bucket(entry)] += share(entry));
        below.iter_mut().fold(0, |sum, own| sum + std::mem::replace(own, sum));
        for &goal in goals {
            holds_goal[below[1..].partition_point(|&sum| sum < goal)] = true;
        }

        let mut kept = 0;
        for index in 0..size {
            if holds_goal[bucket(entries[index])] {
                entries[kept] = entries[index];
                kept += 1;
            }
        }
        entries[..kept].sort_unstable();
        memory::resize(&mut self.reached, kept, 0)?;
        for (reached, &entry) in self.reached.iter_mut().zip(&*entries) {
            below[bucket(entry)] += share(entry);
            *reached = below[bucket(entry)];
        }
        Ok(())
    }

    /// The least rank whose shares reach one of the goals of [`Self::sort_near`].
    fn rank(&self, goal: u64) -> Option<usize> {
        let at = self.reached.partition_point(|&sum| sum < goal);
        (at < self.reached.len()).then(|| (self.entries[at] >> 32) as usize)
    }
}

/// The least rank below `ranks` whose shares reach `goal`.
fn bisect(leaves: &[&[Entry]], goal: u64, ranks: usize) -> usize {
    // A leaf's window holds its entries with ranks in `low..high`.
    let (mut low, mut high) = (0, ranks);
    let mut windows: Vec<_> = leaves.iter().map(|leaf| 0..leaf.len()).collect();
    let mut cuts = vec![0; leaves.len()];
    while high - low > 1 {
        let middle = low.midpoint(high);
        let mut sum = 0;
        for ((leaf, window), cut) in leaves.iter().zip(&windows).zip(&mut cuts) {
            let below = leaf[window.clone()].partition_point(|&[rank, _]| (rank as usize) < middle);
            *cut = window.start + below;
            sum += leaf[..*cut].last().map_or(0, |&[_, share]| u64::from(share));
        }
        if sum >= goal {
            high = middle;
            windows.iter_mut().zip(&cuts).for_each(|(window, &cut)| window.end = cut);
        } else {
            low = middle;
            windows.iter_mut().zip(&cuts).for_each(|(window, &cut)| window.start = cut);
        }
    }
    low
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resample::{Purpose, Stream};

    #[test]
    fn pooling_and_bisection_agree() {
        let (mut stream, mut pool) = (Stream::new(0, 0, Purpose::Permutation), Pool::default());
        for (ranks, longest) in [(1, 3), (7, 40), (129, 1), (5000, 1), (5000, 300), (1 << 30, 9)] {
            let mut leaf = |_| {
                let size = 1 + stream.below(longest);
                let mut drawn: Vec<_> = (0..size).map(|_| stream.below(ranks)).collect();
                drawn.sort_unstable();
                let entry = |(rank, count)| [rank, WHOLE - (size - count) * (WHOLE / size)];
                drawn.into_iter().zip(1..).map(entry).collect()
            };
            let owned: Vec<Vec<Entry>> = (0..30).map(&mut leaf).collect();
            let leaves: Vec<_> = owned.iter().map(Vec::as_slice).collect();
            let goals = [0.5, 0.0, 1.0, 0.1, 0.1, 0.97].map(|q| goal(q, leaves.len()).unwrap());
            let size = leaves.concat().len();
            let (low, high) = pool.fill(&leaves, size).unwrap();
            pool.sort_near(&goals, size, low, high).unwrap();
            for goal in goals {
                assert_eq!(pool.rank(goal), Some(bisect(&leaves, goal, ranks as usize)));
            }
        }
    }
}
