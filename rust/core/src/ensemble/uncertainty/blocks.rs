//! For work that needs the answers of all trees for a row at once, in bounded memory.

use crate::ensemble::Forest;
use crate::ensemble::predict::STEPS_PER_WALK;
use crate::parallel::Workers;
use crate::table::{Matrix, Tile};
use crate::{Result, memory};

/// Answers that one thread holds at once: 16 MB of doubles.
const ANSWERS_PER_BLOCK: usize = 1 << 21;

/// Answers per tree, however many trees there are: fewer would starve a matrix product.
const FEWEST_PER_TREE: usize = 256;

/// A run of rows, ready to be walked.
pub(super) struct Block<'a> {
    forest: &'a Forest,
    tile: &'a Tile,
    workers: &'a Workers<'a>,
}

impl Block<'_> {
    pub fn rows(&self) -> usize {
        self.tile.rows()
    }

    /// Calls `visit` with each tree's number and the node that each row reaches in it.
    pub fn walk(&self, mut visit: impl FnMut(usize, &[u32])) -> Result<()> {
        let all: Vec<u32> = (0..self.rows() as u32).collect();
        let mut leaves = vec![0; all.len()];
        for (number, tree) in self.forest.trees().iter().enumerate() {
            self.workers.checkpoint()?;
            tree.walk(self.tile, &all, &mut leaves);
            visit(number, &leaves);
        }
        Ok(())
    }
}

impl Forest {
    /// Returns `per_row` values for each row, which `work` fills a block at a time.
    pub(super) fn map_blocks<S: Default, T: Clone + Default + Send>(
        &self,
        matrix: &Matrix,
        per_row: usize,
        workers: &Workers,
        work: impl Fn(&mut S, &Block, &mut [T]) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        self.check_columns(matrix)?;
        let (trees, width) = (self.trees().len(), self.outputs().width());
        let tallest = (ANSWERS_PER_BLOCK / trees).max(FEWEST_PER_TREE).div_ceil(width);
        let blocks = matrix.rows().div_ceil(tallest).next_multiple_of(workers.threads()).max(1);
        let height =
            self.tile_height(matrix, workers.threads()).min(matrix.rows().div_ceil(blocks));
        let height = height.max(1);
        let mut results = memory::filled(matrix.rows().saturating_mul(per_row), T::default())?;
        let tasks = results.chunks_mut(height * per_row).zip((0..).step_by(height));
        let steps = 2 * matrix.rows() * trees * STEPS_PER_WALK;
        workers.for_each(
            tasks,
            steps,
            <(Tile, S)>::default,
            |(tile, state), (results, first)| {
                tile.read(matrix, first..first + results.len() / per_row)?;
                work(state, &Block { forest: self, tile, workers }, results)
            },
        )?;
        Ok(results)
    }
}
