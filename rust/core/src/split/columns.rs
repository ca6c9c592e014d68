//! What a node inherits about the columns: which may still vary, and their sorted lists.
//!
//! Both only shrink on the way down a tree, so they live on stacks that are cut back when growth
//! returns to an earlier node.

use super::search::Carried;
use crate::resample::scramble;
use crate::table::{Key, Sample, Table};
use crate::{Result, memory};

/// The source of a node's random choices. It depends on the path from the root alone, so choices
/// do not shift with how other nodes were searched.
#[derive(Debug, Clone, Copy, Default)]
pub struct NodeKey(pub u64);

impl NodeKey {
    /// Labels 0 and 1 are the children's.
    #[inline(always)]
    pub fn derive(self, label: u64) -> Self {
        Self(scramble(self.0 ^ label.wrapping_mul(0xd134_2543_de82_ef95)))
    }

    #[inline(always)]
    pub(super) fn of_column(self, column: u32) -> Self {
        self.derive(2 + u64::from(column))
    }

    #[inline(always)]
    fn below(self, bound: usize) -> usize {
        ((u128::from(self.0) * bound as u128) >> 64) as usize
    }

    pub(super) fn uniform(self) -> f64 {
        (self.0 >> 11) as i64 as f64 / (1_u64 << 53) as f64
    }

    pub(super) fn coin(self) -> bool {
        self.0 & 1 == 1
    }
}

/// A state of [`Columns`] to return to.
#[derive(Debug, Clone, Copy, Default)]
pub struct Inherited {
    /// The span of the columns that may vary.
    live: (usize, usize),
    /// The heights of the three stacks.
    order_len: usize,
    keys: usize,
    changes: usize,
    /// The rows of the node for which all lists were last made.
    listed_rows: usize,
    pub(super) carried: Carried,
}

impl Inherited {
    /// The same, for use by many nodes in any order.
    pub fn shareable(self) -> Self {
        Self { carried: Carried::default(), ..self }
    }

    pub(super) fn live_columns(&self) -> usize {
        self.live.1 - self.live.0
    }
}

/// A list shorter than this is not worth shortening.
const SHORT_LIST: usize = 8;

/// The span of a column's list on the stack of keys, if it has left the table's own.
type ListSpan = Option<(usize, usize)>;

#[derive(Default)]
pub struct Columns {
    state: Inherited,
    order: Vec<u32>,
    is_allowed: Vec<bool>,
    /// This node's swaps in `order`, and the draws that proved constant.
    swaps: Vec<u32>,
    constants: Vec<u32>,
    lists: Vec<ListSpan>,
    keys: Vec<Key>,
    changes: Vec<(u32, ListSpan)>,
    /// By row: its slot while the node is searched, and otherwise more than any slot.
    slots: Vec<u32>,
    has_slots: bool,
    counts: Vec<u32>,
}

impl Columns {
    /// Begins a tree that may split on `allowed`.
    pub fn start(&mut self, table: &Table, allowed: Vec<u32>) -> Inherited {
        self.return_to(&Inherited::default());
        self.lists.resize(table.columns().len(), None);
        if table.ranks().is_none() {
            self.is_allowed.clear();
            self.is_allowed.resize(table.columns().len(), false);
            allowed.iter().for_each(|&column| self.is_allowed[column as usize] = true);
        }
        self.order = allowed;
        let order_len = self.order.len();
        Inherited {
            live: (0, order_len),
            order_len,
            listed_rows: table.rows(),
            ..Inherited::default()
        }
    }

    /// Begins a node.
    #[inline(always)]
    pub fn return_to(&mut self, state: &Inherited) {
        while self.changes.len() > state.changes
            && let Some((column, span)) = self.changes.pop()
        {
            self.lists[column as usize] = span;
        }
        self.swaps.clear();
        self.constants.clear();
        self.state = *state;
    }

    /// The next column in the node's random order, and its place in that order.
    #[inline(always)]
    pub fn draw(&mut self, key: NodeKey) -> Option<(u32, u32)> {
        let (live, place) =
            (&mut self.order[self.state.live.0..self.state.live.1], self.swaps.len());
        if place == live.len() {
            return None;
        }
        let other = place + key.derive(!(place as u64)).below(live.len() - place);
        live.swap(place, other);
        self.swaps.push(other as u32);
        Some((live[place], place as u32))
    }

    #[inline(always)]
    pub fn mark_constant(&mut self, place: u32) {
        self.constants.push(place);
    }

    #[inline(always)]
    fn undo_draws(&mut self) {
        let live = &mut self.order[self.state.live.0..];
        while let Some(other) = self.swaps.pop() {
            live.swap(self.swaps.len(), other as usize);
        }
    }

    /// Ends a node, and returns what its children inherit. A search that may have stopped early
    /// leaves no trace: where it stopped depends on how the columns were batched.
    #[inline(always)]
    pub fn finish(&mut self, may_have_stopped_early: bool) -> Inherited {
        if may_have_stopped_early {
            self.undo_draws();
        } else if !self.constants.is_empty() {
            let live = &mut self.order[self.state.live.0..];
            self.constants.sort_unstable();
            for &place in self.constants.iter().rev() {
                self.state.live.1 -= 1;
                live.swap(place as usize, self.state.live.1 - self.state.live.0);
            }
        }
        Inherited {
            changes: self.changes.len(),
            carried: self.state.carried.emptied(),
            ..self.state
        }
    }

    /// The length of the list that the node inherits, if the column has one.
    #[inline(always)]
    pub fn list_len(&self, table: &Table, column: u32) -> Option<usize> {
        let whole = table.column(column).list.as_ref()?;
        Some(self.lists[column as usize].map_or(whole.len(), |(start, end)| end - start))
    }

    #[inline(always)]
    pub fn give_slots(&mut self, table: &Table, samples: &[Sample]) -> Result<()> {
        if !self.has_slots {
            memory::resize(&mut self.slots, table.rows(), u32::MAX)?;
            let slots = &mut self.slots[..];
            set_slots(slots, samples, 0..);
            self.has_slots = true;
        }
        Ok(())
    }

    /// Once slots are given: the slot of a row, or the empty slot for one outside the node.
    #[inline(always)]
    pub fn slot_of<'a>(&'a self, samples: &[Sample]) -> impl Fn(u32) -> u32 + use<'a> {
        let (slots, empty) = (&self.slots[..], samples.len() as u32);
        move |row: u32| slots[row as usize].min(empty)
    }

    /// The list that the node inherits for a column, and [`Self::slot_of`].
    #[inline(always)]
    pub fn inherited_list<'a>(
        &'a mut self,
        table: &'a Table,
        column: u32,
        samples: &[Sample],
    ) -> Result<(&'a [Key], impl Fn(u32) -> u32)> {
        self.give_slots(table, samples)?;
        let list = match self.lists[column as usize] {
            Some((start, end)) => &self.keys[start..end],
            None => table.column(column).list.as_deref().unwrap_or_default(),
        };
        Ok((list, self.slot_of(samples)))
    }

    /// The node's own part of a column's list, owned by slots.
    #[inline]
    pub fn own_list<'a>(
        &mut self,
        table: &Table,
        column: u32,
        samples: &[Sample],
        out: &'a mut Vec<Key>,
    ) -> Result<&'a mut [Key]> {
        let (list, slot_of) = self.inherited_list(table, column, samples)?;
        let (out, mut kept) = (memory::scratch(out, list.len())?, 0);
        for key in list {
            out[kept] = key.with_owner(slot_of(key.owner()));
            kept += usize::from((out[kept].owner() as usize) < samples.len());
        }
        Ok(&mut out[..kept])
    }

    /// Passes on just the node's `listed` rows of a column, if that halves its list. Halving
    /// also keeps the stack shorter than the table's own lists.
    #[inline(always)]
    pub fn shorten_list(&mut self, table: &Table, column: u32, listed: usize) -> Result<()> {
        if self.list_len(table, column).is_none_or(|len| len < (2 * listed).max(SHORT_LIST)) {
            return Ok(());
        }
        let start = self.state.keys;
        let (older, newer) =
            memory::scratch(&mut self.keys, start + listed + 1)?.split_at_mut(start);
        let list = match self.lists[column as usize] {
            Some((start, end)) => &older[start..end],
            None => table.column(column).list.as_deref().unwrap_or_default(),
        };
        let (slots, mut kept) = (&self.slots[..], 0);
        for &key in list {
            newer[kept] = key;
            kept += usize::from(slots[key.owner() as usize] != u32::MAX);
        }
        self.replace_list(column, start, start + listed);
        Ok(())
    }

    /// Forgets the slots of a node's rows.
    #[inline(always)]
    pub fn release(&mut self, samples: &[Sample]) {
        if std::mem::take(&mut self.has_slots) {
            let slots = &mut self.slots[..];
            set_slots(slots, samples, std::iter::repeat(u32::MAX));
        }
    }

    #[inline(always)]
    fn replace_list(&mut self, column: u32, start: usize, end: usize) {
        self.changes.push((column, self.lists[column as usize].replace((start, end))));
        self.state.keys = end;
    }

    /// In a sparse table, a small node would draw thousands of columns to find `wanted` that vary.
    /// If it is cheaper, this reads the node's rows instead, and makes all lists afresh.
    pub fn relist_if_cheaper(
        &mut self,
        table: &Table,
        samples: &[Sample],
        wanted: usize,
    ) -> Result<()> {
        /// Listing a cell costs about as much as filtering this many.
        const LISTING_COST: f64 = 10.0;
        let (rows, (start, end)) = (samples.len() as f64, self.state.live);
        let (columns, density) = (table.columns().len() as f64, table.density());
        let live_share = (rows * density * columns / (end - start) as f64).min(1.0);
        let draws = (wanted as f64 / live_share).min((end - start) as f64);
        let filtering = draws * (self.state.listed_rows as f64 * density + LISTING_COST);
        if LISTING_COST * rows * density * columns >= filtering
            || 2 * samples.len() > self.state.listed_rows
        {
            return Ok(());
        }
        let cells = || {
            samples.iter().flat_map(|s| table.listed_in_row(s.row).iter().map(|key| (s.row, *key)))
        };
        self.counts.resize(table.columns().len(), 0);
        let top = self.state.order_len;
        self.order.truncate(top);
        for column in cells().map(|(_, key)| key.owner()).filter(|&c| self.is_allowed[c as usize]) {
            if self.counts[column as usize] == 0 {
                self.order.push(column);
            }
            self.counts[column as usize] += 1;
        }
        for place in top..self.order.len() {
            let (column, start) = (self.order[place], self.state.keys);
            self.replace_list(column, start, start + self.counts[column as usize] as usize);
        }
        memory::scratch(&mut self.keys, self.state.keys)?;
        for (row, key) in cells() {
            let column = key.owner() as usize;
            if let Some((start, _)) = self.lists[column].filter(|_| self.counts[column] > 0) {
                self.counts[column] -= 1;
                self.keys[start + self.counts[column] as usize] = key.with_owner(row);
            }
        }
        for (start, end) in
            self.order[top..].iter().filter_map(|&column| self.lists[column as usize])
        {
            self.keys[start..end].sort_unstable();
        }
        let order_len = self.order.len();
        self.state = Inherited {
            live: (top, order_len),
            order_len,
            listed_rows: samples.len(),
            ..self.state
        };
        Ok(())
    }
}

#[inline(never)]
fn set_slots(by_row: &mut [u32], samples: &[Sample], slots: impl Iterator<Item = u32>) {
    samples.iter().zip(slots).for_each(|(sample, slot)| by_row[sample.row as usize] = slot);
}
