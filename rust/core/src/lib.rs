//! The algorithms of bagrs. Imports run one way: `ensemble`, `tree`, `split`, then `table` and
//! `resample`.

pub mod ensemble;
pub mod error;
pub mod format;
pub mod memory;
pub mod parallel;
pub mod resample;
pub mod simd;
pub mod split;
pub mod table;
pub mod tree;

pub use error::{Error, Result};
