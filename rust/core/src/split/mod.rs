//! Criteria, and the search for one node's best split.

mod criterion;

pub use criterion::Criterion;
