//! Bagging on a table that is mostly its columns' commonest values.
//!
//! Every list is cut into stretches once per fit, and each row knows the stretches it is in. One
//! pass over a node's rows then sums all columns at once. Where sums do not depend on the node, the
//! larger child takes over its parent's, less the rows of its sibling: such trees are lopsided,
//! so that is a small part of the work.

mod search;

pub use search::{BinSearch, Carried};

use fearless_simd::Simd;

use super::list::{GROUP, parts};
use crate::Result;
use crate::parallel::Workers;
use crate::split::SplitOptions;
use crate::split::tally::Tally;
use crate::table::{Column, Key, Lines, Sample, Table};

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
                    true => column.list_without(1, workers, cells),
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
        let bins_by_row = Lines::new(table.rows(), workers, || {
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
