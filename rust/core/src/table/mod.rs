//! The user's numbers, and the columns coded once per fit.

mod coded;
mod coder;
mod column;
mod fingerprint;
mod lines;
mod narrow;
mod ranking;

mod gauge;
mod lanes;
mod matrix;
mod ranks;
mod targets;
mod tile;

pub use coded::Table;
pub use column::{Column, Key, MISSING};
pub use lanes::{Extent, Extents, LANES, Lanes};
pub use lines::Lines;
pub use matrix::{Cell, Csr, Dense, MOST_COLUMNS, Matrix};
pub use ranks::RankTable;
pub use targets::{Outputs, Sample, Targets, Weights};
pub use tile::Tile;
