//! Proximity: the share of trees in which two rows reach the same leaf.
//!
//! The reference rows are listed by leaf, so a query meets only the rows that it shares one with.

use std::cmp::Reverse;

use super::Forest;
use crate::parallel::Workers;
use crate::table::Matrix;
use crate::{Result, memory};

/// Queries in a task: enough to pay for the task, few enough to share the work evenly.
const QUERIES_PER_TASK: usize = 32;

/// A rough cost of one query in one tree, in nanoseconds.
const STEPS_PER_LEAF: usize = 30;

/// Each query's nearest reference rows, in the order of their numbers, as a sparse matrix.
#[derive(Debug, Clone, Default)]
pub struct Nearest {
    pub shares: Vec<f64>,
    pub rows: Vec<u32>,
    /// How many of the above belong to each query.
    pub counts: Vec<u32>,
}

/// The reference rows in each node of one tree.
struct Residents {
    rows: Vec<u32>,
    starts: Vec<u32>,
}

impl Residents {
    fn new(nodes: usize, leaves: &[u32]) -> Result<Self> {
        let mut starts = memory::filled(nodes + 1, 0_u32)?;
        leaves.iter().for_each(|&leaf| starts[leaf as usize] += 1);
        (1..=nodes).for_each(|node| starts[node] += starts[node - 1]);
        let mut rows = memory::filled(leaves.len(), 0)?;
        for (row, &leaf) in leaves.iter().enumerate().rev() {
            starts[leaf as usize] -= 1;
            rows[starts[leaf as usize] as usize] = row as u32;
        }
        Ok(Self { rows, starts })
    }

    fn of(&self, leaf: u32) -> &[u32] {
        &self.rows[self.starts[leaf as usize] as usize..self.starts[leaf as usize + 1] as usize]
    }
}

/// Queries and reference rows, placed in the leaves of a forest.
pub struct Proximity {
    /// Queries by trees.
    leaves: Vec<u32>,
    trees: Vec<Residents>,
    references: usize,
    queries_are_references: bool,
}

impl Proximity {
    /// Without `references`, the queries are compared with one another.
    pub fn new(
        forest: &Forest,
        queries: &Matrix,
        references: Option<&Matrix>,
        workers: &Workers,
    ) -> Result<Self> {
        let count = forest.trees().len();
        let leaves_of = |matrix| {
            forest.fold_leaves(matrix, count, workers, |row, tree, leaf| row[tree] = leaf as u32)
        };
        let mut leaves = leaves_of(references.unwrap_or(queries))?;
        let list = |_: &mut (), tree: usize| {
            let of_tree = memory::collect(leaves.chunks_exact(count).map(|row| row[tree]))?;
            Residents::new(forest.trees()[tree].nodes().len(), &of_tree)
        };
        let trees = workers.map(0..count, 10 * leaves.len(), || (), list)?;
        if references.is_some() {
            drop(leaves);
            leaves = leaves_of(queries)?;
        }
        let (queries_are_references, references) =
            (references.is_none(), references.unwrap_or(queries).rows());
        Ok(Self { leaves, trees, references, queries_are_references })
    }

    /// Queries by reference rows.
    pub fn dense(&self, workers: &Workers) -> Result<Vec<f64>> {
        let trees = self.trees.len();
        let size = (self.leaves.len() / trees).saturating_mul(self.references);
        let mut shares = memory::filled(size, 0.0)?;
        let tasks = shares.chunks_mut(self.references.max(1)).zip(self.leaves.chunks(trees));
        let steps = size + self.leaves.len() * STEPS_PER_LEAF;
        workers.for_each(
            tasks,
            steps,
            || (),
            |_, (shares, leaves)| {
                self.meet(leaves, |row| shares[row as usize] += 1.0);
                shares.iter_mut().for_each(|share| *share /= trees as f64);
                Ok(())
            },
        )?;
        Ok(shares)
    }

    /// Up to `k` rows for each query, never itself. Of equally near rows, the first are kept.
    pub fn nearest(&self, k: usize, workers: &Workers) -> Result<Nearest> {
        let trees = self.trees.len();
        let search = |(tally, met): &mut (Vec<u32>, Vec<u32>), (task, leaves): (usize, &[u32])| {
            // The tally is all zeros between queries.
            let tally = memory::scratch(tally, self.references)?;
            let met = memory::scratch(met, self.references + 1)?;
            let mut found = Nearest::default();
            for (leaves, query) in leaves.chunks(trees).zip(task * QUERIES_PER_TASK..) {
                workers.checkpoint()?;
                let own = if self.queries_are_references { query as u32 } else { u32::MAX };
                let mut count = 0;
                self.meet(leaves, |row| {
                    met[count] = row;
                    count += usize::from((tally[row as usize] == 0) & (row != own));
                    tally[row as usize] += u32::from(row != own);
                });
                let met = &mut met[..count];
                if k < count {
                    met.select_nth_unstable_by_key(k, |&row| (Reverse(tally[row as usize]), row));
                }
                let kept = &mut met[..k.min(count)];
                kept.sort_unstable();
                let share = |&row: &u32| f64::from(tally[row as usize]) / trees as f64;
                found.extend(kept.iter().map(share), kept, &[kept.len() as u32])?;
                met.iter().for_each(|&row| tally[row as usize] = 0);
            }
            Ok(found)
        };
        let tasks = self.leaves.chunks(QUERIES_PER_TASK * trees).enumerate();
        let mut all = Nearest::default();
        for part in
            workers.map(tasks, self.leaves.len() * STEPS_PER_LEAF, Default::default, search)?
        {
            all.extend(part.shares.into_iter(), &part.rows, &part.counts)?;
        }
        Ok(all)
    }

    /// Calls `visit` with each reference row, once for every one of `leaves` that it is in.
    #[inline(always)]
    fn meet(&self, leaves: &[u32], mut visit: impl FnMut(u32)) {
        for (residents, &leaf) in self.trees.iter().zip(leaves) {
            residents.of(leaf).iter().for_each(|&row| visit(row));
        }
    }
}

impl Nearest {
    fn extend(
        &mut self,
        shares: impl Iterator<Item = f64>,
        rows: &[u32],
        counts: &[u32],
    ) -> Result<()> {
        memory::reserve(&mut self.shares, rows.len())?;
        memory::reserve(&mut self.rows, rows.len())?;
        memory::reserve(&mut self.counts, counts.len())?;
        self.shares.extend(shares);
        self.rows.extend(rows);
        self.counts.extend(counts);
        Ok(())
    }
}
