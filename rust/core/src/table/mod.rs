//! The user's numbers, and the columns coded once per fit.

mod matrix;
mod targets;
mod tile;

pub use matrix::{Csr, Dense, MOST_COLUMNS, Matrix};
pub use targets::{Outputs, Targets};
pub use tile::Tile;
