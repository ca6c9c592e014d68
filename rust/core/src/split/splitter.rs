//! One node's search: draw columns, and give each to the quickest search for it.

use fearless_simd::Level;

use super::columns::{Columns, Inherited, NodeKey};
use super::contest::{Contest, Limits, Pass};
use super::partition::{Divider, Split, Winner};
use super::search::{self, Extent, Lane, RandomCut, Searches};
use super::tally::Tally;
use crate::parallel::Workers;
use crate::table::{Column, Key, LANES, Lanes, Sample, Table};
use crate::{Result, memory};

#[derive(Debug, Clone, Default)]
pub struct SplitOptions {
    /// Columns that are constant in the node do not count.
    pub columns_per_split: usize,
    pub random_thresholds: bool,
    /// By column: the sign that predictions must follow, or 0. Empty if all are free.
    pub monotonic: Vec<i8>,
}

/// A gain this close to the node's whole impurity ends the search.
const PERFECT: f64 = 1.0 - 1e-12;

/// Cells searched between two looks for Ctrl-C: about a millisecond.
const CELLS_PER_CHECKPOINT: usize = 1 << 18;

pub struct Splitter<'a, T> {
    table: &'a Table,
    options: &'a SplitOptions,
    workers: &'a Workers<'a>,
    tally: T,
    columns: Columns,
    contest: Contest,
    searches: Searches,
    divider: Divider,
    /// The gathered ranks of the node, and the columns in its first `used` lanes.
    block: Vec<Lanes>,
    lanes: [Lane; LANES],
    used: usize,
    sides: Vec<Lanes>,
    keys: Vec<Key>,
    random_cut: Option<RandomCut>,
    key: NodeKey,
    wanted: usize,
    unchecked_cells: usize,
}

impl<'a, T: Tally> Splitter<'a, T> {
    pub fn new(
        table: &'a Table,
        options: &'a SplitOptions,
        tally: T,
        level: Level,
        workers: &'a Workers<'a>,
    ) -> Self {
        Self {
            table,
            options,
            workers,
            tally,
            columns: Columns::default(),
            contest: Contest::default(),
            searches: Searches::new(level),
            divider: Divider::default(),
            block: Vec::new(),
            lanes: [Lane::default(); LANES],
            used: 0,
            sides: Vec::new(),
            keys: Vec::new(),
            random_cut: None,
            key: NodeKey::default(),
            wanted: 0,
            unchecked_cells: 0,
        }
    }

    /// Begins a tree that may split on `allowed`, and returns what its root inherits.
    pub fn start(&mut self, allowed: Vec<u32>) -> Inherited {
        self.columns.start(self.table, allowed)
    }

    /// Finds the best split of `samples`, whose targets differ, and divides them into `children`.
    /// `inherited` comes from an ancestor, and every search since must have been below that
    /// ancestor. It becomes what the children inherit.
    pub fn split(
        &mut self,
        samples: &[Sample],
        children: &mut [Sample],
        key: NodeKey,
        limits: Limits,
        inherited: &mut Inherited,
    ) -> Result<Option<Split>> {
        let loaded = self.tally.load(samples)?;
        self.contest.open(limits, samples.len(), loaded.weight);
        (self.key, self.wanted) = (key, self.options.columns_per_split);
        self.columns.return_to(*inherited);
        if self.table.ranks().is_none() {
            self.columns.relist_if_cheaper(self.table, samples, self.wanted)?;
        }
        memory::scratch(&mut self.block, samples.len())?;
        self.used = 0;
        let is_perfect = |contest: &Contest| {
            contest.best.is_some_and(|best| best.left.gain >= PERFECT * loaded.perfect_gain)
        };
        while !is_perfect(&self.contest) && self.gather_batch(samples)? {
            self.search_batch(samples.len())?;
        }
        *inherited = self.columns.finish(is_perfect(&self.contest));

        let Some(candidate) = self.contest.best else { return Ok(None) };
        let index = candidate.pass.column;
        let gathered = self.lanes[..self.used].iter().position(|lane| lane.pass.column == index);
        if gathered.is_none() {
            self.gather_lane(index, 0, samples)?;
        }
        let (lane, column) = (gathered.unwrap_or(0) % LANES, self.table.column(index));
        let winner = Winner {
            candidate,
            column,
            left_levels: self.searches_levels(column).then_some(&self.contest.left_levels),
            random_cut: self.random_cut,
            weight: loaded.weight,
            gain_unit: loaded.gain_unit,
        };
        let ranks = self.block[..samples.len()].iter().map(|row| row.0[lane]);
        Ok(Some(self.divider.divide(&winner, ranks, samples, children)))
    }

    /// Two levels have only one cut, which the searches for numbers find sooner.
    #[inline(always)]
    fn searches_levels(&self, column: &Column) -> bool {
        column.is_categorical
            && !self.options.random_thresholds
            && column.highest_rank() + u32::from(column.has_missing) > 2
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

    /// Draws until a column needs a lane. Those with a short list are searched on the way.
    #[inline(always)]
    fn draw_for_lane(&mut self, samples: &[Sample]) -> Result<Option<Lane>> {
        while self.wanted > 0
            && let Some((index, order)) = self.columns.draw(self.key)
        {
            self.wanted -= 1;
            let direction = self.options.monotonic.get(index as usize).copied().unwrap_or(0);
            let pass = Pass { column: index, order, direction, ..Pass::default() };
            let column = self.table.column(index);
            let as_levels = self.searches_levels(column);
            let is_short = |len: usize| len <= 2 * samples.len() || self.table.ranks().is_none();
            let is_plain = T::ADDITIVE
                && !column.has_missing
                && !as_levels
                && !(column.is_categorical && self.options.random_thresholds);
            if !(self.columns.list_len(self.table, index).is_some_and(is_short) && is_plain) {
                return Ok(Some(Lane { pass, as_levels, extent: Extent::default() }));
            }
            self.search_list(pass, samples)?;
        }
        Ok(None)
    }

    #[inline(never)]
    fn search_list(&mut self, pass: Pass, samples: &[Sample]) -> Result<()> {
        let mut keys = self.columns.list(self.table, pass.column, samples, &mut self.keys)?;
        let cells = keys.len() + LANES;
        if keys.is_empty()
            || keys.len() == samples.len() && keys[0].rank() == keys[keys.len() - 1].rank()
        {
            self.note_constant(pass);
            return self.spend(cells);
        }
        let mut cut = None;
        if self.options.random_thresholds {
            let column = self.table.column(pass.column);
            cut = Some(RandomCut::draw_for_list(
                self.key,
                pass.column,
                column,
                &mut keys,
                samples.len(),
            ));
        }
        self.contest.pass = pass;
        self.searches.sweeper.search_list(&mut self.tally, keys, &mut self.contest);
        if self.contest.best.is_some_and(|best| best.pass.order == pass.order) {
            self.random_cut = cut;
        }
        self.spend(cells)
    }

    /// Fills one lane, and tells whether its ranks differ.
    fn gather_lane(&mut self, column: u32, lane: usize, samples: &[Sample]) -> Result<bool> {
        let block = &mut self.block[..samples.len()];
        if let Some(ranks) = self.table.ranks() {
            return Ok(ranks.gather_lane(column, samples, lane, block));
        }
        let keys = self.columns.list(self.table, column, samples, &mut self.keys)?;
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
    fn gather_batch(&mut self, samples: &[Sample]) -> Result<bool> {
        let (mut count, mut columns) = (0, [0; LANES]);
        // Any column that varies splits two rows perfectly.
        let most = if samples.len() == 2 { 1 } else { LANES };
        if let Some(ranks) = self.table.ranks().filter(|_| most > 1) {
            while count < most
                && let Some(lane) = self.draw_for_lane(samples)?
            {
                (self.lanes[count], columns[count]) = (lane, lane.pass.column);
                count += 1;
            }
            if count == 0 {
                return Ok(false);
            }
            let block = &mut self.block[..samples.len()];
            ranks.gather(&columns[..count], samples, block);
            search::measure(self.searches.level, block, &mut self.lanes[..count]);
        }
        let mut vacant = ((1_u32 << most) - 1) >> count << count;
        for index in 0..count {
            if !self.lanes[index].extent.varies() {
                self.note_constant(self.lanes[index].pass);
                vacant |= 1 << index;
            }
        }
        let mut is_measured = true;
        while vacant != 0
            && let Some(lane) = self.draw_for_lane(samples)?
        {
            let index = vacant.trailing_zeros() as usize;
            (self.lanes[index], count, is_measured) = (lane, count.max(index + 1), false);
            if self.gather_lane(lane.pass.column, index, samples)? {
                vacant &= vacant - 1;
            } else {
                self.note_constant(lane.pass);
            }
            self.spend(samples.len())?;
        }
        if count == 0 {
            return Ok(false);
        }
        self.used = (u32::BITS - (!vacant & ((1 << count) - 1)).leading_zeros()) as usize;
        if !is_measured {
            search::measure(
                self.searches.level,
                &self.block[..samples.len()],
                &mut self.lanes[..self.used],
            );
        }
        self.spend(samples.len() * count + 64)?;
        Ok(true)
    }

    #[inline(always)]
    fn search_batch(&mut self, rows: usize) -> Result<()> {
        if self.used == 0 {
            return Ok(());
        } else if !self.options.random_thresholds {
            let (block, lanes) = (&self.block[..rows], &self.lanes[..self.used]);
            return self.searches.run(&mut self.tally, block, lanes, &mut self.contest);
        }
        let (mut lanes, mut cuts) = (self.lanes, [None; LANES]);
        let sides = memory::scratch(&mut self.sides, rows)?;
        for (lane, cut) in lanes[..self.used].iter_mut().zip(&mut cuts) {
            if lane.extent.varies() {
                let column = self.table.column(lane.pass.column);
                *cut = Some(RandomCut::draw(self.key, lane.pass.column, column, lane.extent));
                lane.extent = RandomCut::SIDES;
            }
        }
        RandomCut::apply(self.searches.level, &cuts, &self.block[..rows], sides);
        self.searches.run(&mut self.tally, sides, &lanes[..self.used], &mut self.contest)?;
        if let Some(best) = self.contest.best
            && let Some(lane) =
                lanes[..self.used].iter().position(|lane| lane.pass.order == best.pass.order)
        {
            self.random_cut = cuts[lane];
        }
        Ok(())
    }
}
