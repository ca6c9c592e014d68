//! Where a tree's out-of-bag rows land when a group of columns is permuted among them.
//!
//! The rows are shuffled into a ring, and each borrows from the next. A row keeps its leaf unless
//! its donor would turn the other way at a split on its path. So one walk finds the first such fork
//! of every group, and only the forks are walked on. Like [`Tree::walk`], both stages advance many
//! walks a level at a time, without branches.

use crate::parallel::Workers;
use crate::table::{Matrix, Tile};
use crate::tree::{Node, Tree};
use crate::{Result, ensure, memory};

/// Rows in flight: with their forks they stay in the first-level cache.
const MOST_ROWS: usize = 128;

/// Bytes for noting which groups each row in flight has forked on.
const MOST_MARKS: usize = 1 << 22;

/// A matrix whose cells can be read in any order.
pub(super) enum Cells {
    Dense(Tile),
    /// The stored cells, and where each row's start.
    Sparse(Vec<(u32, f64)>, Vec<usize>),
}

impl Cells {
    pub(super) fn new(matrix: &Matrix) -> Result<Self> {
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
pub(super) struct Fork {
    /// The row's place in its batch.
    pub place: u32,
    pub group: u32,
    pub node: u32,
}

/// Some consecutive rows of the ring, walked to the end.
pub(super) struct Batch<'a> {
    pub rows: &'a [u32],
    pub donors: &'a [usize],
    /// The leaf of each row as it is.
    pub leaves: &'a [u32],
    /// The other leaves that the rows reach.
    pub forks: &'a [Fork],
}

/// Scratch space, reused from tree to tree.
#[derive(Debug, Default)]
pub(super) struct Walker {
    forks: Vec<Fork>,
    arrived: Vec<Fork>,
    /// Rows in flight by groups; all false between batches.
    marks: Vec<bool>,
}

impl Walker {
    /// Walks every row of `ring`, and hands each batch to `visit`.
    pub(super) fn walk(
        &mut self,
        tree: &Tree,
        cells: &Cells,
        groups: &ColumnGroups,
        ring: &[u32],
        workers: &Workers,
        mut visit: impl FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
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
                    let (starts, values) = (members.map(|row| row * tile.columns()), tile.values());
                    self.walk_batch(tree, groups, leaves, |place, column| {
                        values[starts[place] + column]
                    })
                }
                Cells::Sparse(stored, starts) => {
                    self.walk_batch(tree, groups, leaves, |place, column| {
                        let row = &stored[starts[members[place]]..starts[members[place] + 1]];
                        let found = row.binary_search_by_key(&(column as u32), |cell| cell.0);
                        found.map_or(0.0, |at| row[at].1)
                    })
                }
            }?;
            visit(Batch { rows, donors: &members[1..=rows.len()], leaves, forks })?;
        }
        Ok(())
    }

    /// `cell(place, column)` reads a row of the batch; the row at `place + 1` is its donor.
    #[inline(always)]
    fn walk_batch(
        &mut self,
        tree: &Tree,
        groups: &ColumnGroups,
        leaves: &mut [u32],
        cell: impl Fn(usize, usize) -> f64,
    ) -> Result<&[Fork]> {
        let found = self.find_forks(tree, groups, leaves, &cell)?;
        let (nodes, group_of) = (tree.nodes(), &groups.of_column[..]);
        let (forks, arrived) =
            (&mut self.forks[..found], memory::scratch(&mut self.arrived, found)?);
        let (mut live, mut done) = (found, 0);
        while live > 0 {
            let mut kept = 0;
            for index in 0..live {
                let fork = forks[index];
                let node = &nodes[fork.node as usize];
                let borrows = group_of[node.column()] == fork.group;
                let value = cell(fork.place as usize + usize::from(borrows), node.column());
                let next = left_child(node) + u32::from(tree.goes_right(node, value));
                arrived[done] = fork;
                forks[kept] = Fork { node: next, ..fork };
                done += usize::from(node.is_leaf());
                kept += usize::from(!node.is_leaf());
            }
            live = kept;
        }
        Ok(arrived)
    }

    /// Walks the rows as they are. Returns the number of first forks, which start `self.forks`.
    #[inline(always)]
    fn find_forks(
        &mut self,
        tree: &Tree,
        groups: &ColumnGroups,
        leaves: &mut [u32],
        cell: &impl Fn(usize, usize) -> f64,
    ) -> Result<usize> {
        let (nodes, group_of, marks) = (tree.nodes(), &groups.of_column[..], &mut self.marks[..]);
        let mark = |place: u32, group: u32| place as usize * (groups.count + 1) + group as usize;
        let mut walks: [(u32, u32); MOST_ROWS] = std::array::from_fn(|place| (place as u32, 0));
        let (mut live, mut found) = (leaves.len(), 0);
        while live > 0 {
            let forks = memory::scratch(&mut self.forks, found + live)?;
            let mut kept = 0;
            for index in 0..live {
                let (place, at) = walks[index];
                let node = &nodes[at as usize];
                let (left, group) = (left_child(node), group_of[node.column()]);
                let own = tree.goes_right(node, cell(place as usize, node.column()));
                let borrowed = tree.goes_right(node, cell(place as usize + 1, node.column()));
                let parts = (own != borrowed) & !node.is_leaf() & (group as usize != groups.count);
                let has_forked = &mut marks[mark(place, group)];
                forks[found] = Fork { place, group, node: left + u32::from(borrowed) };
                found += usize::from(parts & !*has_forked);
                *has_forked |= parts;
                leaves[place as usize] = at;
                walks[kept] = (place, left + u32::from(own));
                kept += usize::from(!node.is_leaf());
            }
            live = kept;
        }
        self.forks[..found].iter().for_each(|fork| marks[mark(fork.place, fork.group)] = false);
        Ok(found)
    }
}

/// Zero for a leaf, whose walk is dropped anyway.
#[inline(always)]
fn left_child(node: &Node) -> u32 {
    node.children().map_or(0, |[left, _]| left as u32)
}
