//! Bagging on a table that is mostly its columns' commonest values.
//!
//! Every list is cut into stretches once per fit, and each row knows the stretches it is in. One
//! pass over a node's rows then sums all columns at once. Where sums do not depend on the node, the
//! larger child takes over its parent's, less the rows of its sibling: such trees are lopsided,
//! so that is a small part of the work.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::list::{GROUP, consider_edge, parts, search_stretch};
use crate::parallel::Workers;
use crate::simd::{apart, each};
use crate::split::SplitOptions;
use crate::split::contest::{Contest, Pass};
use crate::split::tally::{ROWS, Sums, Tally, accumulate};
use crate::table::{Column, Key, Lines, Sample, Table};
use crate::{Result, memory};

/// A stretch is this many times the square root of the keys before it: ceilings are loosest near
/// the end of a column, where a side is light.
const STRETCH_PER_ROOT: f64 = 4.0;

/// Longer lists get longer stretches, to keep to about this many.
const MOST_STRETCHES: f64 = 128.0;

/// The bins of one part of a list, padded with empty ones to whole groups.
#[derive(Clone, Copy, Default)]
struct Part {
    first: usize,
    count: usize,
}

pub struct FixedBins {
    /// By column; both are empty if the column is searched in another way.
    parts: Vec<[Part; 2]>,
    /// By column: its list, if the table keeps none.
    full_lists: Vec<Vec<Key>>,
    /// By bin: its end within its part.
    ends: Vec<u32>,
    /// Twice the column, plus one for the part above the common value.
    part_of_group: Vec<u32>,
    /// Each row's bins, times four: their offsets if sums are four wide.
    bins_by_row: Lines<u32>,
    longest: usize,
}

impl FixedBins {
    /// `are_carried` tells whether children will take over their parents' sums.
    pub fn if_useful(
        table: &Table,
        options: &SplitOptions,
        are_carried: bool,
        workers: &Workers,
    ) -> Result<Option<Self>> {
        let columns = table.columns();
        let has_list = |column: &Column| {
            column.is_plain() && column.list.as_ref().is_some_and(|list| !list.is_empty())
        };
        let Some(ranks) = table.ranks().filter(|_| {
            !options.random_thresholds
                && 2 * options.columns_per_split >= columns.len()
                && columns.iter().any(has_list)
        }) else {
            return Ok(None);
        };
        // A few full columns among the rest are listed too, so that one search serves all.
        let full = columns.iter().filter(|column| column.list.is_none()).count();
        let takes_full = are_carried && 5 * full <= columns.len();
        let steps = usize::from(takes_full) * full * table.rows() * 10;
        let full_lists = workers.map(
            columns.iter().zip(0..),
            steps,
            || (),
            |_, (column, index)| {
                let cells = || (0..table.rows() as u32).map(|row| (ranks.rank(row, index), row));
                match takes_full && column.list.is_none() && column.is_plain() {
                    // Down from the top, as for counts and amounts, where the tail tells the most.
                    true => column.list_without(1, cells),
                    false => Ok(Vec::new()),
                }
            },
        )?;
        let lists = || {
            columns.iter().zip(&full_lists).map(|(column, full)| {
                column.list.as_ref().filter(|_| column.is_plain()).unwrap_or(full).as_slice()
            })
        };
        let (mut ends, mut longest) = (Vec::new(), 0);
        let mut cut = |keys: &[Key]| {
            let factor = STRETCH_PER_ROOT.max(2.0 * (keys.len() as f64).sqrt() / MOST_STRETCHES);
            let (first, mut end) = (ends.len(), 0);
            while end < keys.len() {
                let (start, wanted) = (end, (factor * ((end + 4) as f64).sqrt()) as usize);
                // Stretches end between ranks. One that is a single rank never needs a sweep.
                let rank = keys[(start + wanted).min(keys.len() - 1)].rank();
                end = keys
                    .partition_point(|key| key.rank() < rank || key.rank() == keys[start].rank());
                if start + wanted >= keys.len() {
                    end = keys.len();
                }
                longest = longest.max(wanted);
                ends.push(end as u32);
            }
            ends.resize(ends.len().next_multiple_of(GROUP), end as u32);
            Part { first, count: ends.len() - first }
        };
        let cuts: Vec<[Part; 2]> = lists().map(|list| parts(list).map(&mut cut)).collect();
        let bins_by_row = Lines::new(table.rows(), || {
            let all = lists().zip(&cuts).flat_map(|(list, cuts)| parts(list).into_iter().zip(cuts));
            all.flat_map(|(keys, part)| {
                let (ends, mut bin) = (&ends, part.first);
                keys.iter().zip(0..).map(move |(key, place)| {
                    bin += usize::from(place == ends[bin]);
                    (key.owner() as usize, 4 * bin as u32)
                })
            })
        })?;
        let part_of_group = cuts
            .as_flattened()
            .iter()
            .zip(0..)
            .flat_map(|(part, index)| std::iter::repeat_n(index, part.count / GROUP))
            .collect();
        Ok(Some(Self { parts: cuts, full_lists, part_of_group, ends, bins_by_row, longest }))
    }

    #[inline(always)]
    pub fn covers(&self, column: u32) -> bool {
        self.parts[column as usize].iter().any(|part| part.count > 0)
    }

    /// Whether going through all bins costs less than gathering this many cells.
    #[inline(always)]
    pub fn pays_for(&self, cells: usize, width: usize) -> bool {
        let sums = self.ends.len() * width;
        cells > sums / 3 + 8 * self.longest && sums < 1 << 22
    }

    /// Adds the slots of the `samples` to their bins.
    #[inline(always)]
    #[allow(unsafe_code)]
    fn count<S: Simd, T: Tally>(&self, simd: S, tally: &T, samples: &[Sample], sums: &mut [f64]) {
        let width = tally.width();
        assert!(sums.len() >= self.ends.len() * width && u32::try_from(sums.len()).is_ok());
        let offsets = |sample: &Sample| {
            let bins = self.bins_by_row.line(sample.row as usize).iter();
            bins.map(|offset| offset * (width / 4) as u32)
        };
        // SAFETY: bins are below `ends.len()`, and the assertion leaves a width for each.
        unsafe { tally.add_at(simd, 0, samples.iter().map(offsets), sums) };
    }
}

/// A node's claim on the stack of bin sums.
#[derive(Debug, Clone, Copy, Default)]
pub struct Carried {
    /// Levels below this one belong to nodes that are waiting.
    level: usize,
    /// One or zero. A `bool` leaves padding, whose copying stalls every node.
    filled: usize,
}

impl Carried {
    pub fn emptied(self) -> Self {
        Self { filled: 0, ..self }
    }
}

#[derive(Default)]
pub struct BinSearch {
    stack: Vec<Sums>,
    /// By group: the sums of its part before it, then after it.
    running: Sums,
    /// By column: its pass, if the node drew it.
    passes: Vec<Option<Pass>>,
    within_group: Sums,

    side: Vec<f64>,
    level: usize,
}

impl BinSearch {
    #[inline(always)]
    pub fn open<S: Simd, T: Tally>(
        &mut self,
        simd: S,
        bins: &FixedBins,
        tally: &T,
        samples: &[Sample],
        carried: Carried,
    ) -> Result<()> {
        self.level = carried.level;

        self.passes.clear();
        self.passes.resize(bins.parts.len(), None);
        if carried.filled == 0 {
            let sums = &mut memory::scratch(&mut self.stack, self.level + 1)?[self.level];
            let sums = sums.scratch(bins.ends.len() * tally.width())?;
            sums.fill(0.0);
            apart!(simd, bins.count(simd, tally, samples, sums));
        }
        // All columns in one loop: a loop for each would end at a mispredicted branch.
        let quads = tally.width() / 4;
        let running = self
            .running
            .scratch(2 * bins.part_of_group.len() * tally.width())?
            .as_chunks_mut::<4>()
            .0;
        for quad in 0..quads {
            let (mut sums, mut previous) = (f64x4::splat(simd, 0.0), u32::MAX);
            let groups =
                self.stack[self.level].quads().chunks_exact(GROUP * quads).zip(&bins.part_of_group);
            for ((group, &part), ends) in groups.zip(running.chunks_exact_mut(2 * quads)) {
                let own: [_; GROUP] =
                    each(|bin| f64x4::load_array_ref(simd, &group[bin * quads + quad]));
                sums *= f64::from(u8::from(part == previous));
                sums.store_array(&mut ends[quad]);
                sums += (own[0] + own[1]) + (own[2] + own[3]);
                sums.store_array(&mut ends[quads + quad]);
                previous = part;
            }
        }
        Ok(())
    }

    /// Enters a column for [`Self::finish`], and returns how many of its listed rows are in the node.
    #[inline(always)]
    pub fn enter(&mut self, bins: &FixedBins, pass: Pass, width: usize) -> usize {
        self.passes[pass.column as usize] = Some(pass);
        let parts = bins.parts[pass.column as usize].iter().filter(|part| part.count > 0);
        parts
            .map(|part| {
                self.running[(2 * (part.first + part.count) / GROUP - 1) * width + ROWS] as usize
            })
            .sum()
    }

    /// Searches the columns entered: first the edges of all groups, then the hopeful groups.
    #[inline(always)]
    pub fn finish<T: Tally>(
        &mut self,
        bins: &FixedBins,
        table: &Table,
        tally: &mut T,
        slot_of: impl Fn(u32) -> u32,
        contest: &mut Contest,
    ) -> Result<()> {
        let width = tally.width();
        let groups = || {
            self.running
                .chunks_exact(2 * width)
                .take(bins.part_of_group.len())
                .map(|ends| ends.split_at(width))
                .enumerate()
        };
        // Sets the pass of a group's part, and returns the part's keys and its first bin.
        let visit = |group: usize, contest: &mut Contest| {
            let (column, side) =
                (bins.part_of_group[group] as usize / 2, bins.part_of_group[group] as usize % 2);
            contest.pass = Pass { descending: side == 1, ..self.passes[column]? };
            let part = bins.parts[column][side];
            let list = table.columns()[column].list.as_ref().unwrap_or(&bins.full_lists[column]);
            let len = bins.ends[part.first + part.count - 1] as usize;
            Some((if side == 1 { &list[list.len() - len..] } else { &list[..len] }, part.first))
        };
        for (group, (before, after)) in groups() {
            if (before[ROWS] < after[ROWS]) & tally.may_reach(after, contest.bar)
                && let Some((keys, _)) = visit(group, contest)
            {
                consider_edge(
                    tally,
                    keys,
                    bins.ends[GROUP * (group + 1) - 1] as usize,
                    after,
                    contest,
                );
            }
        }
        let running = self.within_group.scratch((GROUP + 1) * width)?;
        for (group, (before, after)) in groups() {
            if (before[ROWS] + 1.0 < after[ROWS])
                & tally.may_reach_between(before, after, contest.bar)
                && let Some((keys, first)) = visit(group, contest)
            {
                running[..width].copy_from_slice(before);
                running[width..].copy_from_slice(
                    &self.stack[self.level][group * GROUP * width..][..GROUP * width],
                );
                accumulate(None, running, width);
                for (bin, ends) in (group * GROUP..).zip(running.windows(2 * width).step_by(width))
                {
                    let stretch = if bin == first { 0 } else { bins.ends[bin - 1] as usize }
                        ..bins.ends[bin] as usize;
                    search_stretch(
                        tally,
                        keys,
                        stretch,
                        ends.split_at(width).into(),
                        &slot_of,
                        &mut self.side,
                        contest,
                    );
                }
            }
        }
        Ok(())
    }

    /// Leaves the node's sums, which must be portable, to its larger child, and returns what the left
    /// and the right child carry.
    #[inline(always)]
    pub fn bequeath<S: Simd, T: Tally>(
        &mut self,
        simd: S,
        bins: &FixedBins,
        tally: &T,
        children: [&[Sample]; 2],
        slot_of: impl Fn(u32) -> u32,
    ) -> [Carried; 2] {
        let mut carried = [Carried { level: self.level, filled: 0 }; 2];
        let larger = usize::from(children[1].len() > children[0].len());
        let leaving = children[1 - larger].iter().map(|sample| (sample, slot_of(sample.row)));
        for (sample, slot) in leaving {
            let mut parts = [0.0; 4];
            tally.add(slot, &mut parts);
            let sums = self.stack[self.level].as_chunks_mut::<4>().0;
            for &bin in bins.bins_by_row.line(sample.row as usize) {
                let sums = &mut sums[bin as usize / 4];
                (f64x4::load_array_ref(simd, sums) - f64x4::load_array(simd, parts))
                    .store_array(sums);
            }
        }
        carried[larger].filled = 1;
        // The left child is grown first, and must not overwrite what the right one waits for.
        carried[0].level += larger;
        carried
    }
}
