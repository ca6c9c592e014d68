//! Searching a column whose rows are in sorted order.

use super::Lane;
use super::levels::LevelSearch;
use crate::split::contest::Contest;
use crate::split::tally::Tally;
use crate::table::{Column, Key, MISSING};

/// Rows whose cuts are bounded together before any of them is scored.
const STRETCH: usize = 16;

#[derive(Default)]
pub struct Sweeper {
    side: Vec<f64>,
    ahead: Vec<f64>,
    pub(super) levels: LevelSearch,
}

impl Sweeper {
    /// Searches a column, given all the node's rows.
    #[inline]
    pub fn search_column<T: Tally>(
        &mut self,
        tally: &mut T,
        lane: &Lane,
        keys: impl Iterator<Item = Key> + Clone,
        contest: &mut Contest,
    ) {
        contest.pass = lane.pass;
        if lane.as_levels {
            return self.levels.search_sorted(tally, keys, contest);
        }
        let first = if lane.extent.has_missing { MISSING } else { lane.extent.low };
        tally.sweep(keys.clone(), first, zeroed(&mut self.side, tally.width()), contest);
        if lane.extent.has_missing {
            contest.pass.missing_right = true;
            let present = keys.skip_while(|key| key.rank() == MISSING);
            tally.sweep(present, lane.extent.low, zeroed(&mut self.side, tally.width()), contest);
        }
    }

    /// Searches a column, given only the rows that differ from its commonest value. Each part of
    /// the list is one side of its cuts, so the common rows are never touched.
    #[inline]
    pub fn search_list<T: Tally>(&mut self, tally: &mut T, keys: &[Key], contest: &mut Contest) {
        let lower = match Column::is_above_common(keys[0].rank()) {
            true => 0,
            false => keys.partition_point(|key| !Column::is_above_common(key.rank())),
        };
        for (keys, descending) in [(&keys[..lower], false), (&keys[lower..], true)] {
            if let Some(last) = keys.last() {
                contest.pass.descending = descending;
                self.sweep_in_stretches(tally, keys, contest);
                tally.consider(&self.side, last.rank(), contest);
            }
        }
    }

    #[inline(always)]
    fn sweep_in_stretches<T: Tally>(&mut self, tally: &mut T, keys: &[Key], contest: &mut Contest) {
        let width = tally.width();
        let (side, ahead) = (zeroed(&mut self.side, width), zeroed(&mut self.ahead, width));
        let mut previous = keys[0].rank();
        for stretch in keys.chunks(STRETCH) {
            tally.add_all(stretch, ahead);
            let last = stretch[stretch.len() - 1].rank();
            if last != previous && tally.may_reach_between(side, ahead, contest.bar) {
                tally.sweep(stretch.iter().copied(), previous, side, contest);
            }
            side.copy_from_slice(ahead);
            previous = last;
        }
    }
}

#[inline(always)]
pub(super) fn zeroed(sums: &mut Vec<f64>, len: usize) -> &mut [f64] {
    if sums.len() < len {
        sums.resize(len, 0.0);
    }
    sums[..len].fill(0.0);
    &mut sums[..len]
}
