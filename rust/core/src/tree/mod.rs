//! Growing, pruning, the fitted tree, and walking it.

mod bag;
mod builder;
mod fitted;
pub mod forks;
mod grow;
mod node;
mod prune;
mod statistics;
mod walk;

pub use crate::split::Rule;
pub use builder::TreeBuilder;
pub use fitted::{Leaf, LeafValue, Tree, leading_class};
pub use grow::{Grower, GrowthOptions};
pub use node::Node;
pub use statistics::Statistics;
pub use walk::walk_trees;
