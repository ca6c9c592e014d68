//! One node's search, from loading its rows to dividing them.

mod batch;
mod few;

pub use few::{FEW_ROWS, Shortcut};

use fearless_simd::{Level, Simd};

use super::columns::{Columns, Inherited, NodeKey};
use super::contest::{Contest, Limits};
use super::partition::{Divider, Split, Winner};
use super::search::{BinSearch, FixedBins, Lane, ListSearch, RandomCut, Searches};
use super::tally::Tally;
use crate::Result;
use crate::parallel::Workers;
use crate::simd::{apart, avx2_or_baseline};
use crate::table::{Key, LANES, Lanes, Sample, Table, Weights};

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

/// A node to be split.
pub struct Node<'a> {
    pub samples: &'a [Sample],
    pub weights: Weights<'a>,
    pub key: NodeKey,
    pub limits: Limits,
    /// From an ancestor. Every search since must have been below that ancestor.
    pub inherited: &'a Inherited,
    pub shortcut: Shortcut,
}

pub struct Splitter<'a, T> {
    pub table: &'a Table,
    options: &'a SplitOptions,
    pub workers: &'a Workers<'a>,
    level: Level,
    tally: T,
    columns: Columns,
    contest: Contest,
    searches: Searches,
    lists: ListSearch,
    fixed_bins: Option<&'a FixedBins>,
    /// The fixed bins, if this node uses them.
    bins: Option<&'a FixedBins>,
    bin_search: BinSearch,
    divider: Divider,
    /// The last split found, and what its children inherit. They are large, so they stay in place.
    pub found: Split,
    pub heirs: [Inherited; 2],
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
        fixed_bins: Option<&'a FixedBins>,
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
            level,
            searches: Searches::default(),
            lists: ListSearch::default(),
            fixed_bins,
            bins: None,
            bin_search: BinSearch::default(),
            divider: Divider::default(),
            found: Split::default(),
            heirs: Default::default(),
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

    /// Finds the best split of the node, whose targets differ, and divides its rows into
    /// `children`; false if it has none.
    #[inline(always)]
    pub fn split(&mut self, node: &Node, children: &mut [Sample]) -> Result<bool> {
        (self.key, self.used) = (node.key, 0);
        self.columns.return_to(node.inherited);
        if node.samples.len() <= node.shortcut.most_rows
            && let Some(found) = self.split_few(node, children)
        {
            return Ok(found);
        }
        self.wanted = self.options.columns_per_split;
        let found = avx2_or_baseline!(self.level, simd => self.search(simd, node, children));
        self.columns.release(node.samples);
        found
    }

    #[inline(always)]
    fn search<S: Simd>(&mut self, simd: S, node: &Node, children: &mut [Sample]) -> Result<bool> {
        let samples = node.samples;
        let loaded = apart!(simd, self.tally.load(simd, samples, node.weights))?;
        self.contest.open(node.limits, samples.len(), loaded.weight);
        if self.table.ranks().is_none() {
            self.columns.relist_if_cheaper(self.table, samples, self.wanted)?;
        }
        self.workers.checkpoint_after(samples.len())?;
        self.workers.scratch(&mut self.block, samples.len())?;
        let cells = samples.len() * node.inherited.live_columns().min(self.wanted);
        self.bins =
            self.fixed_bins.filter(|bins| T::ADDITIVE && bins.pays_for(cells, self.tally.width()));
        if let Some(bins) = self.bins {
            self.columns.give_slots(self.table, samples)?;
            apart!(
                simd,
                self.bin_search.open(simd, bins, &self.tally, samples, node.inherited.carried)
            )?;
        }
        let is_perfect = |contest: &Contest| {
            contest
                .best
                .as_ref()
                .is_some_and(|best| best.left.gain >= PERFECT * loaded.perfect_gain)
        };
        while self.wanted > 0 && !is_perfect(&self.contest) && self.gather_batch(simd, samples)? {
            self.search_batch(simd, samples.len())?;
        }
        if let Some(bins) = self.bins {
            let (tally, slot_of) = (&mut self.tally, self.columns.slot_of(samples));
            apart!(
                simd,
                self.bin_search.finish(
                    bins,
                    self.table,
                    tally,
                    slot_of,
                    &mut self.contest,
                    self.workers
                )
            )?;
        }
        self.heirs = [self.columns.finish(is_perfect(&self.contest)); 2];

        let Some(index) = self.contest.best.as_ref().map(|best| best.pass.column) else {
            return Ok(false);
        };
        let gathered = self.lanes[..self.used].iter().position(|lane| lane.pass.column == index);
        if gathered.is_none() {
            self.gather_if_varying(index, 0, samples)?;
        }
        self.workers.checkpoint_after(samples.len())?;
        let column = self.table.column(index);
        let Some(candidate) = &self.contest.best else { return Ok(false) };
        let winner = Winner {
            candidate,
            column,
            left_levels: self.searches_levels(column).then_some(&self.contest.left_levels),
            random_cut: self.random_cut.as_ref(),
            weight: loaded.weight,
            gain_unit: loaded.gain_unit,
            block: &self.block[..samples.len()],
            lane: gathered.unwrap_or(0),
        };
        self.divider.divide(simd, &winner, samples, children, &mut self.found);
        if let Some(bins) = self.bins.filter(|_| loaded.is_portable) {
            let (children, slot_of) =
                (children.split_at(self.found.left_rows).into(), self.columns.slot_of(samples));
            [self.heirs[0].carried, self.heirs[1].carried] =
                apart!(simd, self.bin_search.bequeath(simd, bins, &self.tally, children, slot_of));
        }
        Ok(true)
    }
}
