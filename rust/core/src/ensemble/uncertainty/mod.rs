//! How sure a forest is: the spread of its trees, quantiles and standard errors.

mod blocks;
mod draws;
mod influence;
mod jackknife;
mod leaf_targets;
mod probes;
mod quantiles;
mod shrinkage;
mod spread;

pub use jackknife::Jackknife;
pub use leaf_targets::{Entry, LeafTargets};
