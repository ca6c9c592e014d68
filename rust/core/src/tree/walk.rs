//! Finding leaves.
//!
//! One walk is a chain of dependent loads and unpredictable branches. Many walks advanced a level
//! at a time, without branches and dropping those that have arrived, keep the processor full.
#![allow(unsafe_code)] // Bounds checks would be a third of the step.

use std::hint::select_unpredictable;

use super::{Node, Tree};
use crate::memory;
use crate::table::Tile;

/// Walks in flight: enough to hide a cache miss, few enough for their rows to stay in cache.
const IN_FLIGHT: usize = 256;

/// Dropping arrivals costs about as much as a level, so it is done only this often.
const LEVELS_PER_ROUND: usize = 4;

impl Tree {
    /// Sets `leaves[i]` to the node where row `rows[i]` of the tile arrives.
    pub fn walk(&self, tile: &Tile, rows: &[u32], leaves: &mut [u32]) {
        if !self.has_levels && !tile.has_missing() {
            self.walk_by(tile, rows, leaves, |node, value| value > node.number());
        } else if !self.has_levels {
            self.walk_by(tile, rows, leaves, |node, value| {
                (value > node.number()) | (value.is_nan() & node.missing_goes_right())
            });
        } else {
            self.walk_by(tile, rows, leaves, |node, value| self.goes_right(node, value));
        }
    }

    #[inline(always)]
    fn walk_by(
        &self,
        tile: &Tile,
        rows: &[u32],
        leaves: &mut [u32],
        goes_right: impl Fn(&Node, f64) -> bool,
    ) {
        #[derive(Clone, Copy, Default)]
        struct Walk {
            node: u32,
            place: u32,
            row_start: usize,
        }
        let (nodes, values, height) = (&self.nodes[..], tile.values(), tile.rows());
        assert!(self.columns_needed <= tile.columns() && leaves.len() >= rows.len());
        // Read in order, a tree comes into cache far sooner than by the walks' own misses.
        if 8 * rows.len() > nodes.len() / 4 {
            nodes.iter().step_by(4).for_each(|node| memory::prefetch(node));
        }
        let mut walks = [Walk::default(); IN_FLIGHT];
        let mut waiting = rows.iter().zip(0..);
        let mut live = 0;
        loop {
            for (walk, (&row, place)) in walks[live..].iter_mut().zip(&mut waiting) {
                assert!((row as usize) < height);
                *walk = Walk { node: 0, place, row_start: row as usize * tile.columns() };
                memory::prefetch(values.as_ptr().wrapping_add(walk.row_start));
                live += 1;
            }
            if live == 0 {
                return;
            }
            for _ in 0..LEVELS_PER_ROUND / 2 {
                for walk in &mut walks[..live] {
                    // SAFETY: a walk stays at a leaf, and the builder made the children of every
                    // split. Rows and columns are asserted above.
                    let step = |at: u32| unsafe {
                        let node = nodes.get_unchecked(at as usize);
                        let value = *values.as_ptr().add(walk.row_start).add(node.column());
                        select_unpredictable(
                            node.is_leaf(),
                            at,
                            node.next + u32::from(goes_right(node, value)),
                        )
                    };
                    walk.node = step(step(walk.node));
                }
            }
            let mut kept = 0;
            for index in 0..live {
                let walk = walks[index];
                leaves[walk.place as usize] = walk.node;
                walks[kept % IN_FLIGHT] = walk;
                kept += usize::from(!nodes[walk.node as usize].is_leaf());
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
