//! One node's search through the fixed bins, and the sums that it leaves to a child.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::FixedBins;
use crate::parallel::Workers;
use crate::simd::{apart, each};
use crate::split::contest::{Contest, Pass};
use crate::split::search::list::{GROUP, consider_edge, search_stretch};
use crate::split::tally::{ROWS, Sums, Tally, accumulate};
use crate::table::{Sample, Table};
use crate::{Result, memory};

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
        workers: &Workers,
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
                workers.checkpoint_after(keys.len())?;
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
