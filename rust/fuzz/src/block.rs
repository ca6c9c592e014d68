//! Feeds the loader blocks as they are behind the checksum and the compression. Whatever loads must
//! predict, explain and prune without a panic or a hang, and must survive being saved again.
#![no_main]

use bagrs_core::ensemble::Forest;
use bagrs_core::format::block;
use bagrs_core::parallel::Workers;
use bagrs_core::table::{Dense, Matrix};
use bagrs_core::{Error, Result};

/// Enough rows to walk them in a batch. One row takes another path.
const ROWS: usize = 13;
const CELLS: [f64; 11] = [0.0, 1.0, 2.0, 3.0, 31.0, 70e3, -1.0, 0.5, f64::NAN, f64::MAX, f64::MIN];

/// A header may rightly claim 16 million columns or classes, and using those is merely slow.
const WIDEST: usize = 1 << 12;

libfuzzer_sys::fuzz_target!(|plain: &[u8]| {
    let workers = Workers::new(1);
    match block::read(plain, &workers) {
        Ok(forest) => {
            let saved = block::write(&forest, &workers).unwrap();
            let loaded = block::read(&saved, &workers).unwrap();
            assert!(block::write(&loaded, &workers).unwrap() == saved);
            if forest.columns().max(forest.outputs().width()) <= WIDEST {
                exercise(&forest, &workers).unwrap();
            }
        }
        Err(error) => assert!(matches!(error, Error::Invalid(_)), "{error}"),
    }
});

fn exercise(forest: &Forest, workers: &Workers) -> Result<()> {
    let columns = forest.columns();
    for rows in [1, ROWS] {
        let cell = |at: usize| CELLS[(at / columns + at % columns * 3) % CELLS.len()];
        let cells: Vec<_> = (0..rows * columns).map(cell).collect();
        let matrix = Matrix::F64(Dense::new(&cells, rows, columns, false)?);
        forest.predict(&matrix, false, workers)?;
        forest.predict(&matrix, true, workers)?;
        forest.apply(&matrix, workers)?;
    }
    forest.importances(workers)?;
    forest.tree(0)?.pruning_path(forest.criterion(), forest.outputs(), workers)?;
    forest.pruned(0.01, workers).map(drop)
}
