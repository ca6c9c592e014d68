//! Finding leaves.
//!
//! One walk is a chain of dependent loads and unpredictable branches. Many walks advanced a level
//! at a time, without branches and dropping those that have arrived, keep the processor full.
#![allow(unsafe_code)] // Bounds checks would be a third of the step.

use super::{Node, Tree};
use crate::table::Tile;

/// Walks in flight: enough to hide a cache miss, few enough for their rows to stay in cache.
const IN_FLIGHT: usize = 256;

impl Tree {
    /// Sets `leaves[i]` to the node where row `rows[i]` of the tile arrives.
    pub fn walk(&self, tile: &Tile, rows: &[u32], leaves: &mut [u32]) {
        if self.level_sets.is_empty() && !tile.has_missing() {
            self.walk_by(tile, rows, leaves, |node, value| value > node.number());
        } else if self.level_sets.is_empty() {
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
        let (values, height) = (tile.values(), tile.rows());
        assert!(self.columns_needed <= tile.columns() && leaves.len() >= rows.len());
        let mut walks = [Walk::default(); IN_FLIGHT];
        let mut waiting = rows.iter().zip(0..);
        let mut live = 0;
        loop {
            for (walk, (&row, place)) in walks[live..].iter_mut().zip(&mut waiting) {
                assert!((row as usize) < height);
                *walk = Walk { node: 0, place, row_start: row as usize * tile.columns() };
                live += 1;
            }
            if live == 0 {
                return;
            }
            let mut kept = 0;
            for index in 0..live {
                // SAFETY: `kept <= index < live <= IN_FLIGHT`. A walk is kept only at a split,
                // whose children the builder made. Rows, columns and places are asserted above.
                unsafe {
                    let walk = *walks.get_unchecked(index);
                    let node = self.nodes.get_unchecked(walk.node as usize);
                    let value = *values.get_unchecked(walk.row_start + node.column());
                    *leaves.get_unchecked_mut(walk.place as usize) = walk.node;
                    let next = node.next + u32::from(goes_right(node, value));
                    *walks.get_unchecked_mut(kept) = Walk { node: next, ..walk };
                    kept += usize::from(!node.is_leaf());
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
