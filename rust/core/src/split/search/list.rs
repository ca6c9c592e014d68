//! Searching a column from a sorted list of the rows that differ from its commonest value.
//!
//! Each part of a list runs from an end of the column towards that value and is one side of its
//! cuts, so the common rows are never touched. A list may hold rows from outside the node: they
//! have the empty slot. It is summed in stretches, and only hopeful stretches are swept.

use super::sorted::zeroed;
use crate::Result;
use crate::split::contest::Contest;
use crate::split::tally::{ROWS, Sums, Tally};
use crate::table::{Column, Key};

const STRETCH: usize = 16;

/// Stretches that are bounded together before any of them is looked at.
const GROUP: usize = 4;

/// One part of a list, with its sums before each stretch and after the last.
pub(super) struct Stretches<'a, F> {
    pub keys: &'a [Key],
    /// Where a stretch starts among the keys.
    pub start: F,
    pub count: usize,
    pub running: &'a [f64],
}

impl<F: Fn(usize) -> usize> Stretches<'_, F> {
    #[inline(always)]
    fn rank_before(&self, stretch: usize) -> u32 {
        self.keys[(self.start)(stretch).max(1) - 1].rank()
    }

    /// Offers the cut that closes the part and a few others, to raise the bar cheaply.
    #[inline(always)]
    pub fn offer_edges<T: Tally>(&self, tally: &T, contest: &mut Contest) {
        let width = tally.width();
        let mut edge = self.count;
        while edge > 0 {
            let side = &self.running[edge * width..][..width];
            if tally.may_reach(side, contest.bar) {
                let rank = self.rank_before(edge);
                if self.keys.get((self.start)(edge)).is_none_or(|next| next.rank() != rank) {
                    tally.settle(side, rank, contest);
                }
            }
            edge = edge.saturating_sub(2 * GROUP);
        }
    }

    #[inline(always)]
    pub fn sweep_hopeful<T: Tally>(
        &self,
        tally: &mut T,
        slot_of: impl Fn(u32) -> u32,
        side: &mut Vec<f64>,
        contest: &mut Contest,
    ) {
        let width = tally.width();
        let before = |stretch: usize| &self.running[stretch * width..][..width];
        for first in (0..self.count).step_by(GROUP) {
            let end = self.count.min(first + GROUP);
            if !tally.may_reach_between(before(first), before(end), contest.bar) {
                continue;
            }
            for stretch in first..end {
                let (from, to) = (before(stretch), before(stretch + 1));
                if !tally.may_reach_between(from, to, contest.bar) {
                    continue;
                }
                let keys = &self.keys[(self.start)(stretch)..(self.start)(stretch + 1)];
                let last = keys[keys.len() - 1].rank();
                if (keys[0].rank() != last) & (from[ROWS] < to[ROWS]) {
                    let side = zeroed(side, width);
                    side.copy_from_slice(from);
                    let owned = keys.iter().map(|key| key.with_owner(slot_of(key.owner())));
                    tally.sweep(owned, keys[0].rank(), side, contest);
                }
                if self.keys.get((self.start)(stretch + 1)).is_none_or(|next| next.rank() != last) {
                    tally.consider(to, last, contest);
                }
            }
        }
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
                let stretches = Stretches { keys, start, count, running };
                contest.pass.descending = descending;
                stretches.offer_edges(tally, contest);
                stretches.sweep_hopeful(tally, &slot_of, &mut self.side, contest);
            }
            listed += rows;
        }
        Ok(listed)
    }
}
