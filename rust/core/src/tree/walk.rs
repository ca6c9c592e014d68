//! Finding leaves.
//!
//! One walk is a chain of dependent loads and unpredictable branches. Many walks advanced a level
//! at a time, without branches and dropping those that have arrived, keep the processor full.
#![allow(unsafe_code)] // Bounds checks would be a third of the step.

use std::hint::select_unpredictable;

use super::node::Kind;
use super::{Node, Tree};
use crate::memory;
use crate::table::Tile;

/// Walks in flight: enough to hide the cache misses of a large tree.
const IN_FLIGHT: usize = 256;

/// A tree of up to this many nodes has few misses, and fewer walks keep their rows in cache.
const SMALL_TREE: usize = 1 << 13;

/// Dropping arrivals costs about as much as a level, so it is done only this often.
const LEVELS_PER_ROUND: usize = 4;

impl Tree {
    /// Sets `leaves[i]` to the node where row `rows[i]` of the tile arrives.
    pub fn walk(&self, tile: &Tile, rows: &[u32], leaves: &mut [u32]) {
        match (self.has_levels, tile.has_missing()) {
            (false, false) => self.walk_by::<false, false>(tile, rows, leaves),
            (false, true) => self.walk_by::<false, true>(tile, rows, leaves),
            (true, false) => self.walk_by::<true, false>(tile, rows, leaves),
            (true, true) => self.walk_by::<true, true>(tile, rows, leaves),
        }
    }

    /// [`Self::goes_right`] without the tests that the tree or the tile makes needless.
    #[inline(always)]
    #[allow(clippy::neg_cmp_op_on_partial_ord)]
    fn turns_right<const LEVELS: bool, const MISSING: bool>(
        &self,
        node: &Node,
        value: f64,
        level_bit: impl Fn() -> u64,
    ) -> bool {
        if LEVELS && node.has_level_set() {
            return self.goes_right(node, value);
        }
        // Negated, the comparison ends in the carry flag, which one instruction adds.
        let mut is_right = !(node.number() >= value);
        if LEVELS {
            is_right = select_unpredictable(
                node.is(Kind::Threshold),
                is_right,
                node.payload & level_bit() != 0,
            );
        }
        select_unpredictable(MISSING && value.is_nan(), node.missing_goes_right(), is_right)
    }

    #[inline(never)]
    fn walk_by<const LEVELS: bool, const MISSING: bool>(
        &self,
        tile: &Tile,
        rows: &[u32],
        leaves: &mut [u32],
    ) {
        #[derive(Clone, Copy)]
        struct Walk {
            node: u32,
            place: u32,
            row: *const f64,
        }
        let (nodes, values, height) = (&self.nodes[..], tile.values().as_ptr(), tile.rows());
        let (columns, level_bits) = (tile.columns(), if LEVELS { tile.level_bits() } else { &[] });
        assert!(self.columns_needed <= columns && leaves.len() >= rows.len());
        // Read in order, a tree comes into cache far sooner than by the walks' own misses.
        if 8 * rows.len() > nodes.len() / 4 {
            nodes.iter().step_by(4).for_each(|node| memory::prefetch(node));
        }
        let in_flight = if nodes.len() <= SMALL_TREE { IN_FLIGHT / 4 } else { IN_FLIGHT };
        let mut walks = [Walk { node: 0, place: 0, row: values }; IN_FLIGHT];
        let (mut started, mut live) = (0, 0);
        loop {
            let fresh = &rows[started..rows.len().min(started + in_flight - live)];
            for ((walk, &row), place) in walks[live..].iter_mut().zip(fresh).zip(started as u32..) {
                assert!((row as usize) < height);
                *walk = Walk { node: 0, place, row: values.wrapping_add(row as usize * columns) };
                memory::prefetch(walk.row);
            }
            (started, live) = (started + fresh.len(), live + fresh.len());
            if live == 0 {
                return;
            }
            for _ in 0..LEVELS_PER_ROUND {
                // In fours, to share the cost of the loop. The walks past `live` are old but valid.
                for four in &mut walks.as_chunks_mut::<4>().0[..live.div_ceil(4)] {
                    for walk in four {
                        // SAFETY: a walk stays at a leaf, and the builder made the children of
                        // every split. Rows and columns are asserted above.
                        unsafe {
                            let node = nodes.get_unchecked(walk.node as usize);
                            let cell = walk.row.add(node.column());
                            let bit =
                                || *level_bits.get_unchecked(cell.offset_from_unsigned(values));
                            let turn = self.turns_right::<LEVELS, MISSING>(node, *cell, bit);
                            let child = node.next + u32::from(turn);
                            walk.node = select_unpredictable(node.is_leaf(), walk.node, child);
                        }
                    }
                }
            }
            let mut kept = 0;
            for index in 0..live.min(IN_FLIGHT) {
                let walk = walks[index];
                // SAFETY: places are those of `rows`, and `kept` never passes `index`.
                unsafe {
                    *leaves.get_unchecked_mut(walk.place as usize) = walk.node;
                    *walks.get_unchecked_mut(kept) = walk;
                    kept += usize::from(!nodes.get_unchecked(walk.node as usize).is_leaf());
                }
            }
            live = kept;
        }
    }
}

/// Sets `leaves[i]` to the node where one row arrives in `trees[i]`, with many trees in flight.
pub fn walk_trees<T: AsRef<Tree>>(trees: &[T], row: &[f64], leaves: &mut [u32]) {
    for (trees, leaves) in trees.chunks(IN_FLIGHT).zip(leaves.chunks_mut(IN_FLIGHT)) {
        let mut walks: [(u32, u32); IN_FLIGHT] = std::array::from_fn(|tree| (tree as u32, 0));
        let mut live = trees.len();
        while live > 0 {
            let mut kept = 0;
            for index in 0..live {
                let (place, at) = walks[index];
                let tree = trees[place as usize].as_ref();
                let node = &tree.nodes[at as usize];
                leaves[place as usize] = at;
                walks[kept] =
                    (place, node.next + u32::from(tree.goes_right(node, row[node.column()])));
                kept += usize::from(!node.is_leaf());
            }
            live = kept;
        }
    }
}
