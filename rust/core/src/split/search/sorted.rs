//! Searching a column whose rows are in sorted order.

use fearless_simd::Simd;

use super::levels::LevelSearch;
use super::{Lane, unpack};
use crate::simd::apart;
use crate::split::contest::Contest;
use crate::split::tally::{Screening, Sorted, Tally};
use crate::table::{Key, LANES, Lanes, MISSING};

#[derive(Default)]
pub struct Sweeper {
    side: Vec<f64>,
    pub(super) levels: LevelSearch,
}

impl Sweeper {
    /// Searches the lanes of a small node that the network has sorted.
    #[inline(always)]
    pub fn search_lanes<S: Simd, T: Tally>(
        &mut self,
        simd: S,
        tally: &mut T,
        sorted: &[Lanes],
        lanes: &[Lane],
        contest: &mut Contest,
    ) {
        let keys = |lane: usize| sorted.iter().map(move |row| unpack(row.0[lane % LANES]));
        let (mut unsearched, mut plain, mut level_lanes) = (0_u32, 0, 0);
        for (index, lane) in lanes.iter().enumerate() {
            unsearched |= u32::from(lane.extent.varies()) << index;
            level_lanes |= u32::from(lane.as_levels) << index;
            plain |= u32::from(!lane.as_levels & !lane.extent.has_missing) << index;
        }
        plain &= unsearched;
        let (leaf_rows, mut screening) = (contest.limits().leaf_rows, None);
        if plain | level_lanes != 0 && sorted.len() > 2 {
            let is_narrow = lanes.len() <= LANES / 2;
            screening =
                tally.screen(simd, Sorted { rows: sorted, leaf_rows, level_lanes, is_narrow });
        }
        if let Some(screening) = &screening {
            unsearched &= !plain;
            while let Some(lane) = screening.leader(simd, plain, contest.bar) {
                let (left_rows, side) =
                    (screening.left_rows(lane), zeroed(&mut self.side, tally.width()));
                tally.add_all(keys(lane).take(left_rows).map(Key::owner), side);
                contest.pass = lanes[lane].pass;
                let rank = |place: usize| unpack(sorted[place].0[lane]).rank();
                if tally.settle(side, rank(left_rows - 1), contest) {
                    contest.note_first_right(rank(left_rows));
                }
                unsearched |= u32::from(screening.has_rival(lane, contest.bar)) << lane;
                plain ^= 1 << lane;
            }
        }
        while unsearched != 0 {
            let lane = unsearched.trailing_zeros() as usize;
            let is_hopeless = |screening: &Screening| {
                lanes[lane].as_levels && !screening.has_hopeful_levels(lane, contest.bar)
            };
            if !screening.as_ref().is_some_and(is_hopeless) {
                apart!(simd, self.search_column(tally, &lanes[lane], keys(lane), contest));
            }
            unsearched &= unsearched - 1;
        }
    }

    /// Searches a column, given all the node's rows.
    #[inline(always)]
    pub fn search_column<T: Tally>(
        &mut self,
        tally: &mut T,
        lane: &Lane,
        keys: impl ExactSizeIterator<Item = Key> + Clone,
        contest: &mut Contest,
    ) {
        contest.pass = lane.pass;
        if lane.as_levels {
            let most_levels = keys.len().min((lane.extent.high - lane.extent.low) as usize + 2);
            return self.levels.search_sorted(tally, keys, most_levels, contest);
        }
        let first = if lane.extent.has_missing { MISSING } else { lane.extent.low };
        tally.sweep(keys.clone(), first, zeroed(&mut self.side, tally.width()), contest);
        if lane.extent.has_missing {
            contest.pass.missing_right = true;
            let present = keys.skip_while(|key| key.rank() == MISSING);
            tally.sweep(present, lane.extent.low, zeroed(&mut self.side, tally.width()), contest);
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
