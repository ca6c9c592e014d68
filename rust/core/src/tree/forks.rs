//! Where a tree's out-of-bag rows land when a group of columns is permuted among them.
//!
//! The rows are shuffled into a ring, and each borrows from the next. A row keeps its leaf unless
//! its donor would turn the other way at a split on its path. So one walk finds the first such fork
//! of every group, and only the forks are walked on. Like [`Tree::walk`], both stages advance many
//! walks a level at a time, without branches.
#![allow(unsafe_code)] // Bounds checks would be a third of the step.

use super::{Node, Tree};
use crate::parallel::Workers;
use crate::table::{Matrix, Tile};
use crate::{Result, ensure, memory};

/// Rows in flight: with their forks they stay in the first-level cache.
const MOST_ROWS: usize = 128;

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
        memory::resize(&mut self.marks, height * (groups.count + 1), false)?;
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
                    let lines = members.map(|row| tile.row(row).as_ptr());
                    // SAFETY: `walk_batch` asks only for places of the batch, or one more, and for
                    // the columns of the tree, which the assertions put inside a row of the tile.
                    let cell =
                        |place: usize, column| unsafe { *lines.get_unchecked(place).add(column) };
                    if !tree.has_levels && !tile.has_missing() {
                        self.walk_batch(tree, groups, leaves, |node, place| {
                            cell(place, node.column()) > node.number()
                        })
                    } else {
                        self.walk_batch(tree, groups, leaves, |node, place| {
                            tree.goes_right(node, cell(place, node.column()))
                        })
                    }
                }
                Cells::Sparse(stored, starts) => {
                    self.walk_batch(tree, groups, leaves, |node, place| {
                        let row = &stored[starts[members[place]]..starts[members[place] + 1]];
                        let found =
                            row.binary_search_by_key(&node.column(), |cell| cell.0 as usize);
                        tree.goes_right(node, found.map_or(0.0, |at| row[at].1))
                    })
                }
            }?;
            visit(Batch { rows, donors: &members[1..=rows.len()], leaves, forks })?;
        }
        Ok(())
    }

    /// `goes_right(node, place)` routes a row of the batch; the row at `place + 1` is its donor.
    #[inline(never)] // Each loop needs all the registers.
    fn walk_batch(
        &mut self,
        tree: &Tree,
        groups: &ColumnGroups,
        leaves: &mut [u32],
        goes_right: impl Fn(&Node, usize) -> bool + Copy,
    ) -> Result<&[Fork]> {
        let found = self.find_forks(tree, groups, leaves, goes_right)?;
        let (nodes, group_of) = (tree.nodes(), &groups.of_column[..]);
        let forks = &mut self.forks[..found];
        let arrived = memory::scratch(&mut self.arrived, found)?;
        let (mut live, mut done) = (found, 0);
        while live > 0 {
            let mut kept = 0;
            for index in 0..live {
                // SAFETY: `kept <= index < live <= found`, and `done < found` as this fork has not
                // arrived. A fork moves only to a split's child. `walk` asserts the columns.
                unsafe {
                    let fork = *forks.get_unchecked(index);
                    let node = nodes.get_unchecked(fork.node as usize);
                    let borrows = *group_of.get_unchecked(node.column()) == fork.group;
                    let right = goes_right(node, fork.place as usize + usize::from(borrows));
                    *arrived.get_unchecked_mut(done) = fork;
                    *forks.get_unchecked_mut(kept) =
                        Fork { node: node.next + u32::from(right), ..fork };
                    done += usize::from(node.is_leaf());
                    kept += usize::from(!node.is_leaf());
                }
            }
            live = kept;
        }
        Ok(arrived)
    }

    /// Walks the rows as they are. Returns the number of first forks, which start `self.forks`.
    #[inline(never)]
    fn find_forks(
        &mut self,
        tree: &Tree,
        groups: &ColumnGroups,
        leaves: &mut [u32],
        goes_right: impl Fn(&Node, usize) -> bool,
    ) -> Result<usize> {
        let mut walks: [(u32, u32); MOST_ROWS] = std::array::from_fn(|place| (place as u32, 0));
        let (nodes, mut live, mut found) = (tree.nodes(), leaves.len(), 0);
        while live > 0 {
            let forks = memory::scratch(&mut self.forks, found + live)?;
            let mut kept = 0;
            for index in 0..live {
                // SAFETY: `kept <= index < live <= leaves.len() <= MOST_ROWS`, and there is room
                // for a fork of every walk. A walk is kept only at a split, which has children.
                unsafe {
                    let (place, at) = *walks.get_unchecked(index);
                    let node = nodes.get_unchecked(at as usize);
                    let own = goes_right(node, place as usize);
                    let borrowed = goes_right(node, place as usize + 1);
                    // The column stands in for the group until the forks are sifted.
                    let (group, other) = (node.column() as u32, node.next + u32::from(borrowed));
                    *forks.get_unchecked_mut(found) = Fork { place, group, node: other };
                    found += usize::from((own != borrowed) & !node.is_leaf());
                    *leaves.get_unchecked_mut(place as usize) = at;
                    *walks.get_unchecked_mut(kept) = (place, node.next + u32::from(own));
                    kept += usize::from(!node.is_leaf());
                }
            }
            live = kept;
        }
        Ok(keep_first_forks(&mut self.forks[..found], groups, &mut self.marks))
    }
}

/// Turns columns into groups, moves each row's first fork of each group to the front, and counts
/// those. A later one is not on the row's path once the group is permuted.
fn keep_first_forks(forks: &mut [Fork], groups: &ColumnGroups, marks: &mut [bool]) -> usize {
    let mark = |fork: &Fork| fork.place as usize * (groups.count + 1) + fork.group as usize;
    let mut kept = 0;
    for index in 0..forks.len() {
        let fork = Fork { group: groups.of_column[forks[index].group as usize], ..forks[index] };
        let is_permuted = fork.group as usize != groups.count;
        let has_forked = std::mem::replace(&mut marks[mark(&fork)], is_permuted);
        forks[kept] = fork;
        kept += usize::from(is_permuted & !has_forked);
    }
    forks[..kept].iter().for_each(|fork| marks[mark(fork)] = false);
    kept
}
