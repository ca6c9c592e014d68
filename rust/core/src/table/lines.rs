//! Many short lists in one vector.

use crate::parallel::Workers;
use crate::{Result, memory};

#[derive(Debug, Default)]
pub struct Lines<T> {
    items: Vec<T>,
    starts: Vec<usize>,
}

impl<T: Copy + Default> Lines<T> {
    /// A counting sort of the (line, item) pairs, which `pairs` yields afresh at each call.
    pub fn new<I: Iterator<Item = (usize, T)>>(
        lines: usize,
        workers: &Workers,
        pairs: impl Fn() -> I,
    ) -> Result<Self> {
        let mut starts = memory::filled(lines + 2, 0)?;
        pairs().enumerate().try_for_each(|(step, (line, _))| {
            starts[line + 2] += 1;
            workers.checkpoint_every(step)
        })?;
        (1..starts.len()).for_each(|line| starts[line] += starts[line - 1]);
        let mut items = Vec::new();
        workers.scratch(&mut items, starts[lines + 1])?;
        pairs().enumerate().try_for_each(|(step, (line, item))| {
            items[starts[line + 1]] = item;
            starts[line + 1] += 1;
            workers.checkpoint_every(step)
        })?;
        Ok(Self { items, starts })
    }

    #[inline(always)]
    pub fn line(&self, line: usize) -> &[T] {
        &self.items[self.starts[line]..self.starts[line + 1]]
    }

    pub fn item_count(&self) -> usize {
        self.items.len()
    }

    pub fn into_items(self) -> Vec<T> {
        self.items
    }
}
