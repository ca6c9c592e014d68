//! The user's numbers, and the columns coded once per fit.

mod coded;
mod column;
mod matrix;
mod ranks;
mod targets;
mod tile;

pub use coded::{Lines, Table};
pub use column::{Column, Key, MISSING};
pub use matrix::{Csr, Dense, MOST_COLUMNS, Matrix};
pub use ranks::{LANES, Lanes, RankTable};
pub use targets::{Outputs, Sample, Targets};
pub use tile::Tile;
