//! Meinshausen's quantiles: those of the equal mixture of the leaves that a row reaches.
//!
//! Small leaves are pooled and sorted. Large ones are searched where they lie, by bisection on the
//! rank. Both add the same integers, so they give the same answer.

use super::leaf_targets::{Entry, LeafTargets, WHOLE};
use crate::ensemble::Forest;
use crate::parallel::Workers;
use crate::table::Matrix;
use crate::{Error, Result, ensure, memory};

/// Sorting this many entries costs about as much as bisecting one leaf for one quantile.
const ENTRIES_PER_BISECTION: usize = 6;

/// Rows between checks for Ctrl-C.
const ROWS_PER_CHECK: usize = 16;

/// One tree's part of the [`LeafTargets`].
struct Shelf<'a> {
    bounds: &'a [u32],
    entries: std::ops::Range<usize>,
}

#[derive(Default)]
struct Scratch {
    /// Rows by trees: where the entries of the leaf reached start and end.
    spans: Vec<[u32; 2]>,
    pool: Vec<u64>,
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
            let spans = memory::scratch(&mut scratch.spans, block.rows() * trees)?;
            block.walk(|tree, nodes| {
                let bounds = shelves[tree].bounds;
                for (spans, &node) in spans.chunks_exact_mut(trees).zip(nodes) {
                    spans[tree] = [bounds[node as usize], bounds[node as usize + 1]];
                }
            })?;
            let mut leaves = Vec::with_capacity(trees);
            for (at, results) in results.chunks_mut(goals.len()).enumerate() {
                if at % ROWS_PER_CHECK == 0 {
                    workers.checkpoint()?;
                }
                let (row, output) = (at / outputs, at % outputs);
                let entries = &self.entries[output * per_output..];
                leaves.clear();
                for (shelf, &[start, end]) in shelves.iter().zip(&spans[row * trees..]) {
                    let leaf = entries[shelf.entries.clone()].get(start as usize..end as usize);
                    leaves.push(leaf.ok_or_else(mismatch)?);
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
    pool: &mut Vec<u64>,
    results: &mut [f64],
) -> Result<()> {
    let size: usize = leaves.iter().map(|leaf| leaf.len()).sum();
    let value = |rank: Option<usize>| rank.and_then(|at| values.get(at)).ok_or_else(mismatch);
    if size > ENTRIES_PER_BISECTION * goals.len() * leaves.len() {
        for (result, &goal) in results.iter_mut().zip(goals) {
            *result = *value(Some(bisect(leaves, goal, values.len())))?;
        }
        return Ok(());
    }
    let pool = memory::scratch(pool, size)?;
    let mut slots = pool.iter_mut();
    for leaf in leaves {
        let mut before = 0;
        for (&[rank, share], slot) in leaf.iter().zip(&mut slots) {
            *slot = u64::from(rank) << 32 | u64::from(share.saturating_sub(before));
            before = share;
        }
    }
    pool.sort_unstable();
    // Rising goals carry on from where the last one stopped.
    let (mut taken, mut sum, mut last_goal) = (0, 0, 0);
    for (result, &goal) in results.iter_mut().zip(goals) {
        if goal < last_goal {
            (taken, sum) = (0, 0);
        }
        while sum < goal && taken < size {
            sum += u64::from(pool[taken] as u32);
            taken += 1;
        }
        *result = *value((sum >= goal).then(|| (pool[taken - 1] >> 32) as usize))?;
        last_goal = goal;
    }
    Ok(())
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
