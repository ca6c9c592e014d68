//! Growing, pruning, the fitted tree, and walking it.

mod builder;
mod fitted;
mod node;
mod prune;
mod statistics;
mod walk;

pub use builder::{Rule, TreeBuilder};
pub use fitted::{Leaf, LeafValue, Tree, leading_class};
pub use node::Node;
pub use statistics::Statistics;
pub use walk::walk_trees;
