//! Drawing a node's columns, and giving each to the quickest search for it.

use fearless_simd::Simd;

use super::Splitter;
use crate::simd::apart;
use crate::split::contest::Pass;
use crate::split::search::RandomCut;
use crate::split::tally::Tally;
use crate::table::{Column, Extents, LANES, Sample};
use crate::{Result, memory};

/// Cells searched between two looks for Ctrl-C: about a millisecond.
const CELLS_PER_CHECKPOINT: usize = 1 << 18;

impl<T: Tally> Splitter<'_, T> {
    /// Two levels have only one cut, which the searches for numbers find sooner.
    #[inline(always)]
    pub(super) fn searches_levels(&self, column: &Column) -> bool {
        column.has_many_levels & !self.options.random_thresholds
    }

    #[inline(always)]
    fn spend(&mut self, cells: usize) -> Result<()> {
        self.unchecked_cells += cells;
        if self.unchecked_cells < CELLS_PER_CHECKPOINT {
            return Ok(());
        }
        self.unchecked_cells = 0;
        self.workers.checkpoint()
    }

    #[inline(always)]
    fn note_constant(&mut self, pass: Pass) {
        self.columns.mark_constant(pass.order);
        self.wanted += 1;
    }

    #[inline(always)]
    fn prefers_list(&self, index: u32, rows: usize) -> bool {
        // An entry of a list costs about as much as gathering two rows.
        let affordable = if self.table.ranks().is_some() { rows / 2 } else { usize::MAX };
        let column = self.table.column(index);
        T::ADDITIVE
            && self.columns.list_len(self.table, index).is_some_and(|len| len <= affordable)
            && column.is_plain()
            && !(column.is_categorical && self.options.random_thresholds)
    }

    /// Draws until a column needs a lane, and puts it in `lane`. Those with a short list are searched on the way.
    #[inline(always)]
    fn draw_for_lane<S: Simd>(
        &mut self,
        simd: S,
        lane: usize,
        samples: &[Sample],
    ) -> Result<Option<u32>> {
        while self.wanted > 0
            && let Some((index, order)) = self.columns.draw(self.key)
        {
            self.wanted -= 1;
            let column = self.table.column(index);
            let direction = self.options.monotonic.get(index as usize).copied().unwrap_or(0);
            let bins = self.bins.filter(|bins| bins.covers(index));
            if bins.is_none() && (column.list.is_none() || !self.prefers_list(index, samples.len()))
            {
                // Field by field: a whole new lane is built in memory and stalls when it is copied.
                let as_levels = self.searches_levels(column);
                let lane = &mut self.lanes[lane % LANES];
                (lane.pass.column, lane.pass.order, lane.pass.direction) =
                    (index, order, direction);
                lane.as_levels = as_levels;
                return Ok(Some(index));
            }
            let pass = Pass { column: index, order, direction, ..Pass::default() };
            match bins.zip(self.table.ranks()) {
                Some((bins, ranks)) => {
                    let listed = self.bin_search.enter(bins, pass, self.tally.width());
                    if listed == 0 || listed == samples.len() && !ranks.varies(index, samples) {
                        self.note_constant(pass);
                    }
                    self.spend(listed)?;
                }
                None => apart!(simd, self.search_list(pass, samples))?,
            }
        }
        Ok(None)
    }

    #[inline(always)]
    fn search_list(&mut self, pass: Pass, samples: &[Sample]) -> Result<()> {
        let table = self.table;
        self.contest.pass = pass;
        let (listed, varies) = if self.options.random_thresholds {
            let mut keys = self.columns.own_list(table, pass.column, samples, &mut self.keys)?;
            let listed = keys.len();
            let varies =
                listed > 0 && (listed < samples.len() || keys[0].rank() != keys[listed - 1].rank());
            if varies {
                let column = table.column(pass.column);
                let cut = RandomCut::draw_for_list(
                    self.key,
                    pass.column,
                    column,
                    &mut keys,
                    samples.len(),
                );
                self.lists.search(&mut self.tally, keys, |slot| slot, &mut self.contest)?;
                if self.contest.best.is_some_and(|best| best.pass.order == pass.order) {
                    self.random_cut = Some(cut);
                }
            }
            (listed, varies)
        } else {
            let (list, slot_of) = self.columns.inherited_list(table, pass.column, samples)?;
            let listed = self.lists.search(&mut self.tally, list, &slot_of, &mut self.contest)?;
            let mut own = list.iter().filter(|key| (slot_of(key.owner()) as usize) < samples.len());
            let mut ends_differ = || match table.ranks() {
                Some(ranks) => ranks.varies(pass.column, samples),
                None => own.next().map(|key| key.rank()) != own.next_back().map(|key| key.rank()),
            };
            (listed, listed > 0 && (listed < samples.len() || ends_differ()))
        };
        self.spend(self.columns.list_len(table, pass.column).unwrap_or(0) + LANES)?;
        if !varies {
            self.note_constant(pass);
        } else {
            self.columns.shorten_list(table, pass.column, listed)?;
        }
        Ok(())
    }

    /// Fills one lane unless the column is constant, and tells whether it did.
    #[inline]
    pub(super) fn gather_if_varying(
        &mut self,
        column: u32,
        lane: usize,
        samples: &[Sample],
    ) -> Result<bool> {
        let block = &mut self.block[..samples.len()];
        if let Some(ranks) = self.table.ranks() {
            let varies = ranks.varies(column, samples);
            if varies {
                ranks.gather_lane(column, samples, lane, block);
            }
            return Ok(varies);
        }
        let keys = self.columns.own_list(self.table, column, samples, &mut self.keys)?;
        if !keys.is_empty() {
            block.iter_mut().for_each(|row| row.0[lane] = self.table.column(column).common);
            keys.iter()
                .for_each(|key| block[key.owner() as usize].0[lane] = Column::unlisted(key.rank()));
        }
        Ok(!keys.is_empty() && block.iter().any(|row| row.0[lane] != block[0].0[lane]))
    }

    /// Gathers and measures the next columns; false if there are no more. A lane whose column
    /// proves constant is refilled, so that searches run on full vectors.
    #[inline(always)]
    pub(super) fn gather_batch<S: Simd>(&mut self, simd: S, samples: &[Sample]) -> Result<bool> {
        let (mut count, mut columns) = (0, [0; LANES]);
        // Any column that varies splits two rows perfectly.
        let most = if samples.len() == 2 { 1 } else { LANES };
        if let Some(ranks) = self.table.ranks().filter(|_| most > 1) {
            while count < most
                && let Some(column) = self.draw_for_lane(simd, count, samples)?
            {
                columns[count] = column;
                count += 1;
            }
            if count == 0 {
                return Ok(false);
            }
            let block = &mut self.block[..samples.len()];
            let extents = ranks.gather(simd, &columns, count, samples, block);
            self.lanes
                .iter_mut()
                .enumerate()
                .for_each(|(index, lane)| lane.extent = extents.of(index));
        }
        let mut vacant = ((1_u32 << most) - 1) >> count << count;
        for index in 0..count {
            if !self.lanes[index].extent.varies() {
                self.note_constant(self.lanes[index].pass);
                vacant |= 1 << index;
            }
        }
        let mut is_measured = true;
        while vacant != 0 && self.wanted > 0 {
            let index = vacant.trailing_zeros() as usize;
            let Some(column) = self.draw_for_lane(simd, index, samples)? else { break };
            (count, is_measured) = (count.max(index + 1), false);
            if self.gather_if_varying(column, index, samples)? {
                vacant &= vacant - 1;
            } else {
                self.note_constant(self.lanes[index].pass);
            }
            self.spend(samples.len())?;
        }
        if count == 0 {
            return Ok(false);
        }
        self.used = (u32::BITS - (!vacant & ((1 << count) - 1)).leading_zeros()) as usize;
        if !is_measured {
            let extents = Extents::measure(simd, &self.block[..samples.len()]);
            self.lanes
                .iter_mut()
                .enumerate()
                .for_each(|(index, lane)| lane.extent = extents.of(index));
        }
        self.spend(samples.len() * count + 64)?;
        Ok(true)
    }

    #[inline(always)]
    pub(super) fn search_batch<S: Simd>(&mut self, simd: S, rows: usize) -> Result<()> {
        let (block, lanes) = (&self.block[..rows], &self.lanes[..self.used]);
        if lanes.is_empty() {
            Ok(())
        } else if self.options.random_thresholds {
            apart!(simd, self.search_at_random(simd, rows))
        } else {
            self.searches.run(simd, &mut self.tally, block, lanes, &mut self.contest, self.workers)
        }
    }

    #[inline(always)]
    fn search_at_random<S: Simd>(&mut self, simd: S, rows: usize) -> Result<()> {
        let (block, lanes) = (&self.block[..rows], &self.lanes[..self.used]);
        let mut cuts = [None; LANES];
        match lanes.len() {
            ..=4 => RandomCut::draw_for_lanes::<4>(self.key, self.table, lanes, block, &mut cuts),
            _ => RandomCut::draw_for_lanes::<LANES>(self.key, self.table, lanes, block, &mut cuts),
        }
        let has_levels = cuts.iter().flatten().any(|cut| cut.threshold.is_none());
        if let Some(slots) = self.tally.quads().filter(|_| !has_levels) {
            let mut sums = [[0.0; 4]; LANES];
            match lanes.len() {
                ..=4 => RandomCut::left_sums::<S, 4>(simd, &cuts, block, slots, &mut sums),
                _ => RandomCut::left_sums::<S, LANES>(simd, &cuts, block, slots, &mut sums),
            }
            for (lane, side) in lanes.iter().zip(&sums).filter(|(lane, _)| lane.extent.varies()) {
                self.contest.pass = lane.pass;
                self.tally.consider(side, RandomCut::SIDES.low, &mut self.contest);
            }
        } else {
            let (mut two_sided, sides) = (self.lanes, memory::scratch(&mut self.sides, rows)?);
            two_sided
                .iter_mut()
                .filter(|lane| lane.extent.varies())
                .for_each(|lane| lane.extent = RandomCut::SIDES);
            RandomCut::apply(&cuts, block, sides);
            self.searches.run(
                simd,
                &mut self.tally,
                sides,
                &two_sided[..self.used],
                &mut self.contest,
                self.workers,
            )?;
        }
        if let Some(best) = &self.contest.best
            && let Some(lane) = lanes.iter().position(|lane| lane.pass.order == best.pass.order)
        {
            self.random_cut = cuts[lane];
        }
        Ok(())
    }
}
