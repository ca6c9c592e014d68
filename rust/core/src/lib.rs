//! The algorithms of bagrs. Imports run one way: `ensemble`, `tree`, `split`, then `table` and
//! `resample`.

pub mod error;
pub mod memory;
pub mod parallel;
pub mod resample;
pub mod simd;

pub use error::{Error, Result};
