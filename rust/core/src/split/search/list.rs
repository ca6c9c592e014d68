//! Searching a column from a sorted list of the rows that differ from its commonest value.
//!
//! Each part of a list runs from an end of the column towards that value and is one side of its
//! cuts, so the common rows are never touched. A list may hold rows from outside the node: they
//! have the empty slot. It is summed in stretches, and only hopeful stretches are swept.

use std::ops::Range;

use super::sorted::zeroed;
use crate::Result;
use crate::split::contest::Contest;
use crate::split::tally::{ROWS, Sums, Tally};
use crate::table::{Column, Key};

const STRETCH: usize = 16;

/// Stretches that are bounded together before any of them is looked at.
pub(super) const GROUP: usize = 4;

/// Searches the cuts within a `stretch` of `keys` and the one after it, given the sums at its ends.
#[inline(always)]
pub(super) fn search_stretch<T: Tally>(
    tally: &mut T,
    keys: &[Key],
    stretch: Range<usize>,
    [before, after]: [&[f64]; 2],
    slot_of: impl Fn(u32) -> u32,
    side: &mut Vec<f64>,
    contest: &mut Contest,
) {
    if stretch.is_empty() || !tally.may_reach_between(before, after, contest.bar) {
        return;
    }
    let (first, last) = (keys[stretch.start].rank(), keys[stretch.end - 1].rank());
    if first != last && before[ROWS] == after[ROWS] {
        // No row of the node is here, but the edges may both lie within ranks.
        tally.consider(before, first, contest);
    } else if first != last {
        let side = zeroed(side, before.len());
        side.copy_from_slice(before);
        let owned = keys[stretch.clone()].iter().map(|key| key.with_owner(slot_of(key.owner())));
        tally.sweep(owned, first, side, contest);
    }
    consider_edge(tally, keys, stretch.end, after, contest);
}

/// Offers the cut after the first `end` keys, unless that would part equal ranks.
#[inline(always)]
pub(super) fn consider_edge<T: Tally>(
    tally: &T,
    keys: &[Key],
    end: usize,
    side: &[f64],
    contest: &mut Contest,
) {
    if tally.may_reach(side, contest.bar)
        && keys.get(end).is_none_or(|next| next.rank() != keys[end - 1].rank())
    {
        tally.settle(side, keys[end - 1].rank(), contest);
    }
}

/// The part of a list below the common value, and the part above.
#[inline(always)]
pub(super) fn parts(list: &[Key]) -> [&[Key]; 2] {
    let is_below = |key: &Key| !Column::is_above_common(key.rank());
    list.split_at(if list.first().is_some_and(is_below) {
        list.partition_point(is_below)
    } else {
        0
    })
    .into()
}

#[derive(Default)]
pub struct ListSearch {
    running: Sums,
    side: Vec<f64>,
}

impl ListSearch {
    /// Returns how many of the listed rows are in the node.
    #[inline(always)]
    pub fn search<T: Tally>(
        &mut self,
        tally: &mut T,
        list: &[Key],
        slot_of: impl Fn(u32) -> u32,
        contest: &mut Contest,
    ) -> Result<usize> {
        let (width, mut listed) = (tally.width(), 0);
        for (keys, descending) in
            parts(list).into_iter().zip([false, true]).filter(|(keys, _)| !keys.is_empty())
        {
            let count = keys.len().div_ceil(STRETCH);
            let running = self.running.scratch((count + 1) * width)?;
            running[..width].fill(0.0);
            for (index, stretch) in keys.chunks(STRETCH).enumerate() {
                let (before, after) = running[index * width..][..2 * width].split_at_mut(width);
                after.copy_from_slice(before);
                tally.add_all(stretch.iter().map(|key| slot_of(key.owner())), after);
            }
            let rows = running[count * width + ROWS] as usize;
            if rows > 0 {
                let start = |stretch: usize| keys.len().min(stretch * STRETCH);
                let before = |stretch: usize| &running[stretch * width..][..width];
                contest.pass.descending = descending;
                // A few edges first, to raise the bar cheaply.
                for edge in (1..=count).rev().step_by(2 * GROUP) {
                    consider_edge(tally, keys, start(edge), before(edge), contest);
                }
                for first in (0..count).step_by(GROUP) {
                    let end = count.min(first + GROUP);
                    if end - first == 1
                        || tally.may_reach_between(before(first), before(end), contest.bar)
                    {
                        for at in first..end {
                            search_stretch(
                                tally,
                                keys,
                                start(at)..start(at + 1),
                                [before(at), before(at + 1)],
                                &slot_of,
                                &mut self.side,
                                contest,
                            );
                        }
                    }
                }
            }
            listed += rows;
        }
        Ok(listed)
    }
}
