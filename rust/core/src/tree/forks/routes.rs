//! Two ways to take one step down a tree with a row of a batch.

use std::hint::select_unpredictable;

use super::MOST_ROWS;
use crate::table::Tile;
use crate::tree::{Node, Tree};
use crate::{Result, memory};

/// Past this many columns, copying a row costs more than the steps save.
const MOST_KEYED_COLUMNS: usize = 128;

/// Keys of one column: a batch and its last donor.
const KEYS_PER_COLUMN: usize = MOST_ROWS + 1;

/// The rows of a ring lie anywhere, so each is asked for this long before it is copied.
const ROWS_AHEAD: usize = 8;

pub(super) trait Route: Copy {
    fn is_leaf(self, at: u32) -> bool;

    /// The group of a split's column; any group for a leaf.
    ///
    /// # Safety
    /// `at` is a node of the tree.
    unsafe fn group(self, at: u32) -> u32;

    /// The node that the row goes to. At a leaf it stays.
    ///
    /// # Safety
    /// `at` is a node of the tree, and `place` is in the batch or one more.
    unsafe fn child(self, at: u32, place: usize) -> u32;
}

/// For any tree and table. `group_of` covers the columns of the tree.
#[derive(Clone, Copy)]
pub(super) struct ByRule<'a, F> {
    pub nodes: &'a [Node],
    pub group_of: &'a [u32],
    pub goes_right: F,
}

impl<F: Fn(&Node, usize) -> bool + Copy> Route for ByRule<'_, F> {
    #[inline(always)]
    fn is_leaf(self, at: u32) -> bool {
        self.nodes[at as usize].is_leaf()
    }

    #[inline(always)]
    unsafe fn group(self, at: u32) -> u32 {
        // SAFETY: `at` is a node, and its column is covered.
        unsafe { *self.group_of.get_unchecked(self.nodes.get_unchecked(at as usize).column()) }
    }

    #[inline(always)]
    unsafe fn child(self, at: u32, place: usize) -> u32 {
        // SAFETY: `at` is a node.
        let node = unsafe { self.nodes.get_unchecked(at as usize) };
        let child = node.next + u32::from((self.goes_right)(node, place));
        select_unpredictable(node.is_leaf(), at, child)
    }
}

/// A node with all that a step needs. A leaf is its own left child, and no key exceeds its own.
#[derive(Debug, Clone, Copy, Default)]
struct Step {
    threshold: i64,
    left: u32,
    first_key: u16,
    group: u16,
}

/// For plain numbers in few columns: a copy of the tree and of the batch, compared as integers.
/// That halves the instructions of a step.
#[derive(Debug, Default)]
pub(super) struct Keyed {
    steps: Vec<Step>,
    /// Columns by places.
    keys: Vec<i64>,
}

/// Orders as the numbers do, with one key for both zeros.
#[inline(always)]
fn key(number: f64) -> i64 {
    let magnitude = number.abs().to_bits() as i64;
    select_unpredictable(number.is_sign_negative(), -magnitude, magnitude)
}

impl Keyed {
    pub fn suits(tree: &Tree, tile: &Tile) -> bool {
        !tree.has_levels && !tile.has_missing() && tile.columns() <= MOST_KEYED_COLUMNS
    }

    pub fn set_tree(&mut self, tree: &Tree, group_of: &[u32]) -> Result<()> {
        memory::resize(&mut self.keys, group_of.len() * KEYS_PER_COLUMN, 0)?;
        let steps = memory::scratch(&mut self.steps, tree.nodes().len())?;
        for ((step, node), at) in steps.iter_mut().zip(tree.nodes()).zip(0..) {
            *step = Step {
                threshold: select_unpredictable(node.is_leaf(), i64::MAX, key(node.number())),
                left: select_unpredictable(node.is_leaf(), at, node.next),
                first_key: (node.column() * KEYS_PER_COLUMN) as u16,
                group: group_of[node.column()] as u16,
            };
        }
        Ok(())
    }

    /// Takes the rows of a batch and their last donor.
    pub fn route(&mut self, tile: &Tile, members: &[usize]) -> ByKey<'_> {
        let columns = self.keys.as_chunks_mut::<KEYS_PER_COLUMN>().0;
        for (place, &row) in (0..KEYS_PER_COLUMN).zip(members) {
            let soon = tile.row(*members.get(place + ROWS_AHEAD).unwrap_or(&row)).as_ptr_range();
            memory::prefetch(soon.start);
            memory::prefetch(soon.end.wrapping_sub(1));
            columns.iter_mut().zip(tile.row(row)).for_each(|(keys, &cell)| keys[place] = key(cell));
        }
        ByKey { steps: &self.steps, keys: &self.keys }
    }
}

#[derive(Clone, Copy)]
pub(super) struct ByKey<'a> {
    steps: &'a [Step],
    keys: &'a [i64],
}

impl Route for ByKey<'_> {
    #[inline(always)]
    fn is_leaf(self, at: u32) -> bool {
        self.steps[at as usize].left == at
    }

    #[inline(always)]
    unsafe fn group(self, at: u32) -> u32 {
        // SAFETY: every node has a step.
        unsafe { self.steps.get_unchecked(at as usize).group.into() }
    }

    #[inline(always)]
    unsafe fn child(self, at: u32, place: usize) -> u32 {
        // SAFETY: every node has a step, and its column has a key for every place.
        unsafe {
            let step = self.steps.get_unchecked(at as usize);
            let key = *self.keys.get_unchecked(usize::from(step.first_key) + place);
            step.left + u32::from(key > step.threshold)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::key;

    #[test]
    fn keys_order_as_numbers_do() {
        let sizes = [0.0, 5e-324, 1.0, 1.0 + f64::EPSILON, f64::MAX, f64::INFINITY];
        let numbers: Vec<f64> = sizes.iter().flat_map(|&size| [size, -size]).collect();
        for &one in &numbers {
            assert!(numbers.iter().all(|&other| (key(one) > key(other)) == (one > other)));
        }
    }
}
