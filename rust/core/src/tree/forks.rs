//! Where a tree's out-of-bag rows land when a group of columns is permuted among them.
//!
//! The rows are shuffled into a ring, and each borrows from the next. A row keeps its leaf unless
//! its donor would turn the other way at a split on its path. So one walk finds the first such fork
//! of every group, and only the forks are walked on. Like [`Tree::walk`], both stages advance many
//! walks a level at a time, without branches.
//!
//! Walks are sifted by bit masks, apart from the steps. A store whose address depends on a step
//! can hold up the loads of all the steps after it.
#![allow(unsafe_code)] // Bounds checks would be a third of the step.

mod routes;

use self::routes::{ByRule, Keyed, Route};
use super::{Node, Tree};
use crate::parallel::Workers;
use crate::simd::each;
use crate::table::{Matrix, Tile};
use crate::{Result, ensure, memory};

/// Rows in flight: with their forks they stay in the first-level cache.
const MOST_ROWS: usize = 128;

/// Arrivals are dropped only this often.
const LEVELS_PER_ROUND: usize = 4;

/// Walks that one mask describes.
const MASK_BITS: usize = u64::BITS as usize;

/// Bytes for noting which groups each row in flight has forked on.
const MOST_MARKS: usize = 1 << 22;

/// A matrix whose cells can be read in any order.
pub(crate) enum Cells {
    Dense(Tile),
    /// The stored cells, and where each row's start.
    Sparse(Vec<(u32, f64)>, Vec<usize>),
}

impl Cells {
    pub(crate) fn new(matrix: &Matrix) -> Result<Self> {
        let Matrix::Sparse(csr) = matrix else {
            let mut tile = Tile::default();
            return tile.read(matrix, 0..matrix.rows()).map(|()| Self::Dense(tile));
        };
        let (mut stored, mut starts) = (Vec::new(), memory::filled(matrix.rows() + 1, 0)?);
        for row in 0..matrix.rows() {
            memory::reserve(&mut stored, csr.row(row).size_hint().0)?;
            stored.extend(csr.row(row).map(|(column, value)| (column as u32, value)));
            starts[row + 1] = stored.len();
        }
        Ok(Self::Sparse(stored, starts))
    }
}

/// Columns that are permuted together. No column is in two groups.
#[derive(Debug, Clone)]
pub struct ColumnGroups {
    /// `count` stands for no group.
    of_column: Vec<u32>,
    count: usize,
}

impl ColumnGroups {
    /// From the group of each column; a column whose group is `count` is never permuted.
    pub fn new(of_column: Vec<u32>, count: usize) -> Result<Self> {
        ensure!(
            (1..=of_column.len()).contains(&count)
                && of_column.iter().all(|&group| group as usize <= count),
            "cannot divide {} columns into these {count} groups",
            of_column.len()
        );
        Ok(Self { of_column, count })
    }

    pub fn columns(&self) -> usize {
        self.of_column.len()
    }

    pub fn count(&self) -> usize {
        self.count
    }
}

/// A row that has left its own path because of one group.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(16))] // One store copies it.
pub(crate) struct Fork {
    /// The row's place in its batch.
    pub place: u32,
    pub group: u32,
    pub node: u32,
}

/// Some consecutive rows of the ring, walked to the end.
pub(crate) struct Batch<'a> {
    pub rows: &'a [u32],
    pub donors: &'a [usize],
    /// The leaf of each row as it is.
    pub leaves: &'a [u32],
    /// The other leaves that the rows reach.
    pub forks: &'a [Fork],
}

/// Scratch space, reused from tree to tree.
#[derive(Debug, Default)]
pub(crate) struct Walker {
    keyed: Keyed,
    walks: Walks,
}

#[derive(Debug, Default)]
struct Walks {
    forks: Vec<Fork>,
    arrived: Vec<Fork>,
    /// Rows in flight by groups; all false between batches.
    marks: Vec<bool>,
}

impl Walker {
    /// Walks every row of `ring`, and hands each batch to `visit`.
    pub(crate) fn walk(
        &mut self,
        tree: &Tree,
        cells: &Cells,
        groups: &ColumnGroups,
        ring: &[u32],
        workers: &Workers,
        mut visit: impl FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        assert!(tree.columns_needed <= groups.columns());
        let height = (MOST_MARKS / (groups.count + 1)).clamp(1, MOST_ROWS);
        let Self { keyed, walks } = self;
        memory::resize(&mut walks.marks, height * (groups.count + 1), false)?;
        let (nodes, group_of) = (tree.nodes(), &groups.of_column[..]);
        let is_keyed = matches!(cells, Cells::Dense(tile) if Keyed::suits(tree, tile));
        if is_keyed {
            keyed.set_tree(tree, group_of)?;
        } else if 32 * ring.len() > nodes.len() {
            nodes.iter().step_by(4).for_each(|node| memory::prefetch(node));
        }
        let mut leaves = [0; MOST_ROWS];
        for (index, rows) in ring.chunks(height).enumerate() {
            workers.checkpoint()?;
            let mut members = [0; MOST_ROWS + 1];
            members.iter_mut().zip(rows).for_each(|(member, &row)| *member = row as usize);
            members[rows.len()] = *ring.get((index + 1) * height).unwrap_or(&ring[0]) as usize;
            let leaves = &mut leaves[..rows.len()];
            let forks = match cells {
                Cells::Dense(tile) => {
                    assert!(groups.columns() == tile.columns());
                    if is_keyed {
                        walks.run(keyed.route(tile, &members[..=rows.len()]), groups, leaves)
                    } else {
                        let lines: [_; MOST_ROWS + 1] = each(|at| tile.row(members[at]).as_ptr());
                        // SAFETY: a route is asked only for places of the batch, or one more, and
                        // the assertions put the columns of the tree inside a row of the tile.
                        let cell = |node: &Node, place: usize| unsafe {
                            *lines.get_unchecked(place).add(node.column())
                        };
                        if !tree.has_levels && !tile.has_missing() {
                            let goes_right = |node: &Node, at| cell(node, at) > node.number();
                            walks.run(ByRule { nodes, group_of, goes_right }, groups, leaves)
                        } else {
                            let goes_right =
                                |node: &Node, at| tree.goes_right(node, cell(node, at));
                            walks.run(ByRule { nodes, group_of, goes_right }, groups, leaves)
                        }
                    }
                }
                Cells::Sparse(stored, starts) => {
                    let goes_right = |node: &Node, place: usize| {
                        let row = &stored[starts[members[place]]..starts[members[place] + 1]];
                        let found =
                            row.binary_search_by_key(&node.column(), |cell| cell.0 as usize);
                        tree.goes_right(node, found.map_or(0.0, |at| row[at].1))
                    };
                    walks.run(ByRule { nodes, group_of, goes_right }, groups, leaves)
                }
            }?;
            visit(Batch { rows, donors: &members[1..=rows.len()], leaves, forks })?;
        }
        Ok(())
    }
}

impl Walks {
    /// Walks one batch, in which the row at `place + 1` is the donor. Returns the forks' leaves.
    #[inline(never)] // Each loop needs all the registers.
    fn run(
        &mut self,
        route: impl Route,
        groups: &ColumnGroups,
        leaves: &mut [u32],
    ) -> Result<&[Fork]> {
        let found = self.find_forks(route, leaves)?;
        let found = keep_first_forks(&mut self.forks[..found], groups.count, &mut self.marks);
        let mut live = &mut self.forks[..found];
        let (arrived, mut done) = (memory::scratch(&mut self.arrived, found)?, 0);
        while !live.is_empty() {
            for _ in 0..LEVELS_PER_ROUND {
                for fork in &mut *live {
                    // SAFETY: the route gave the node, and the place is of the batch.
                    fork.node = unsafe {
                        let borrows = route.group(fork.node) == fork.group;
                        route.child(fork.node, fork.place as usize + usize::from(borrows))
                    };
                }
            }
            live = drop_arrivals(live, route, |fork| {
                arrived[done] = fork;
                done += 1;
            });
        }
        Ok(arrived)
    }

    /// Walks the rows as they are. Returns the number of their forks, which start `self.forks`.
    #[inline(never)]
    fn find_forks(&mut self, route: impl Route, leaves: &mut [u32]) -> Result<usize> {
        let mut walks: [Fork; MOST_ROWS] =
            each(|place| Fork { place: place as u32, group: 0, node: 0 });
        let (mut live, mut found) = (&mut walks[..leaves.len()], 0);
        let mut turns = [(0, 0); MASK_BITS];
        while !live.is_empty() {
            let forks = memory::scratch(&mut self.forks, found + LEVELS_PER_ROUND * live.len())?;
            for _ in 0..LEVELS_PER_ROUND {
                for walks in live.chunks_mut(MASK_BITS) {
                    let mut differ = 0;
                    for (walk, turn) in walks.iter_mut().zip(&mut turns).rev() {
                        let (at, place) = (walk.node, walk.place as usize);
                        // SAFETY: `at` is the root or from the route, and the place is of the batch.
                        let (own, borrowed, group) = unsafe {
                            (route.child(at, place), route.child(at, place + 1), route.group(at))
                        };
                        differ = 2 * differ + u64::from(own != borrowed);
                        (walk.node, *turn) = (own, (group, borrowed));
                    }
                    for_each_one(differ, |bit| {
                        let (group, node) = turns[bit];
                        forks[found] = Fork { place: walks[bit].place, group, node };
                        found += 1;
                    });
                }
            }
            live = drop_arrivals(live, route, |walk| leaves[walk.place as usize] = walk.node);
        }
        Ok(found)
    }
}

#[inline(always)]
fn for_each_one(mut mask: u64, mut visit: impl FnMut(usize)) {
    while mask != 0 {
        visit(mask.trailing_zeros() as usize);
        mask &= mask - 1;
    }
}

/// Moves the forks that `stays` to the front, in order, and counts them. `leave` gets the others.
#[inline(always)]
fn sift(
    forks: &mut [Fork],
    mut stays: impl FnMut(&Fork) -> bool,
    mut leave: impl FnMut(Fork),
) -> usize {
    let mut kept = 0;
    for first in (0..forks.len()).step_by(MASK_BITS) {
        let run = &forks[first..forks.len().min(first + MASK_BITS)];
        let unused = MASK_BITS - run.len();
        let mask = run.iter().fold(0, |mask, fork| 2 * mask + u64::from(stays(fork)));
        let mask = (mask << unused).reverse_bits();
        for_each_one(!mask & u64::MAX >> unused, |bit| leave(run[bit]));
        for_each_one(mask, |bit| {
            forks[kept] = forks[first + bit];
            kept += 1;
        });
    }
    kept
}

/// Hands the walks that are at a leaf to `arrive`, and returns the others.
#[inline(always)]
fn drop_arrivals(walks: &mut [Fork], route: impl Route, arrive: impl FnMut(Fork)) -> &mut [Fork] {
    let kept = sift(walks, |walk| !route.is_leaf(walk.node), arrive);
    &mut walks[..kept]
}

/// Moves each row's first fork of each group to the front, and counts those. A later one is not on
/// the row's path once the group is permuted.
#[inline(never)]
fn keep_first_forks(forks: &mut [Fork], groups: usize, marks: &mut [bool]) -> usize {
    let mark = |fork: &Fork| fork.place as usize * (groups + 1) + fork.group as usize;
    let is_first = |fork: &Fork| {
        let is_permuted = fork.group as usize != groups;
        is_permuted & !std::mem::replace(&mut marks[mark(fork)], is_permuted)
    };
    let kept = sift(forks, is_first, |_| ());
    forks[..kept].iter().for_each(|fork| marks[mark(fork)] = false);
    kept
}
