//! The distribution of the in-bag targets of every leaf.

use std::borrow::Cow;

use crate::ensemble::Forest;
use crate::parallel::Workers;
use crate::resample::Bags;
use crate::table::Matrix;
use crate::{Result, ensure, memory};

/// A leaf's whole weight. Shares are integers so that their sums are exact in any order.
pub(super) const WHOLE: u32 = 1 << 31;

/// Trees whose leaves are found in one pass over the rows: a cache line of nodes for each row.
const TREES_PER_PASS: usize = 16;

/// A target's rank, and the share of its leaf's weight up to and including it.
pub type Entry = [u32; 2];

/// Each leaf has one entry per in-bag row, in rising order of target. Targets are known by rank.
#[derive(Debug, Clone, Default)]
pub struct LeafTargets<'a> {
    /// For each tree, a zero and then where the entries of each node end within the tree's.
    pub bounds: Cow<'a, [u32]>,
    /// For each output, the entries of every tree.
    pub entries: Cow<'a, [Entry]>,
}

impl LeafTargets<'_> {
    /// For the trees of `forest`, which are the first members of `bags`.
    /// `ranks` holds those of the training targets, rows by outputs.
    pub fn collect(
        forest: &Forest,
        matrix: &Matrix,
        ranks: &[u32],
        bags: &Bags,
        workers: &Workers,
    ) -> Result<Self> {
        let (rows, outputs) = (matrix.rows(), forest.outputs().count());
        ensure!(
            bags.plan().rows == rows && ranks.len() == rows * outputs,
            "the bags and targets do not match the {rows} rows of X"
        );
        let sort = |_: &mut (), output: usize| {
            let ranks = ranks[output..].iter().step_by(outputs);
            let mut order = memory::collect(ranks.copied().zip(0..rows as u32))?;
            order.sort_unstable();
            Ok(order)
        };
        let orders = workers.map(0..outputs, 20 * ranks.len(), || (), sort)?;

        let (mut bounds, mut entries) = (Vec::new(), vec![Vec::new(); outputs]);
        let (trees, per_pass) = (forest.trees().len(), TREES_PER_PASS.max(workers.threads()));
        for first in (0..trees).step_by(per_pass) {
            let count = per_pass.min(trees - first);
            let part = forest.slice(first..first + count)?;
            let note = |row: &mut [u32], tree: usize, leaf: usize| row[tree] = leaf as u32;
            let reached = part.fold_leaves(matrix, count, workers, note)?;
            let fill = |(counts, weights): &mut (Vec<u32>, Vec<f64>), tree: usize| {
                bags.weights(first + tree, counts, weights)?;
                let leaves = memory::collect(reached.chunks_exact(count).map(|row| row[tree]))?;
                let bounds = node_bounds(part.trees()[tree].nodes().len(), &leaves, weights)?;
                let of_output = |order: &Vec<_>| sorted_entries(&bounds, &leaves, weights, order);
                let entries = orders.iter().map(of_output).collect::<Result<Vec<_>>>()?;
                Ok((bounds, entries))
            };
            for filled in workers.map(0..count, 20 * count * ranks.len(), <_>::default, fill)? {
                append(&mut bounds, &filled.0)?;
                entries.iter_mut().zip(&filled.1).try_for_each(|(all, new)| append(all, new))?;
            }
        }
        let mut joined = entries.remove(0);
        entries.into_iter().try_for_each(|output| append(&mut joined, &output))?;
        bounds.shrink_to_fit();
        joined.shrink_to_fit();
        Ok(Self { bounds: bounds.into(), entries: joined.into() })
    }
}

fn append<T: Copy>(all: &mut Vec<T>, new: &[T]) -> Result<()> {
    memory::reserve(all, new.len()).map(|()| all.extend_from_slice(new))
}

fn node_bounds(nodes: usize, leaves: &[u32], weights: &[f64]) -> Result<Vec<u32>> {
    let mut bounds = memory::filled(nodes + 1, 0)?;
    for (&leaf, &weight) in leaves.iter().zip(weights) {
        bounds[leaf as usize + 1] += u32::from(weight > 0.0);
    }
    (1..=nodes).for_each(|node| bounds[node] += bounds[node - 1]);
    Ok(bounds)
}

/// Deals the rows to their leaves in the order of (rank, row) pairs, which leaves each sorted.
fn sorted_entries(
    bounds: &[u32],
    leaves: &[u32],
    weights: &[f64],
    order: &[(u32, u32)],
) -> Result<Vec<Entry>> {
    let mut next = memory::collect(bounds.iter().copied())?;
    let mut entries = memory::filled(bounds[bounds.len() - 1] as usize, [0; 2])?;
    for &(rank, row) in order.iter().filter(|&&(_, row)| weights[row as usize] > 0.0) {
        let place = &mut next[leaves[row as usize] as usize];
        entries[*place as usize] = [rank, row];
        *place += 1;
    }
    for span in bounds.windows(2) {
        let leaf = &mut entries[span[0] as usize..span[1] as usize];
        let total: f64 = leaf.iter().map(|&[_, row]| weights[row as usize]).sum();
        let Some((last, others)) = leaf.split_last_mut() else { continue };
        let mut running = 0.0;
        for [_, row_then_share] in others {
            running += weights[*row_then_share as usize];
            // Rounded up, so that a quantile which is reached exactly counts as reached.
            let share = (running / total * f64::from(WHOLE)).ceil() as u32;
            *row_then_share = share.clamp(1, WHOLE - 1);
        }
        last[1] = WHOLE;
    }
    Ok(entries)
}
