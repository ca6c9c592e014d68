//! Criteria, and the search for one node's best split.
//!
//! Three things compose here. A `tally` scores one side of a cut for some criterion. A `search`
//! lays out the cuts of a column. The `contest` applies the limits and keeps the winner. Sums are
//! exact, so every search finds the same winner; the splitter picks the quickest for each node.

mod columns;
mod contest;
mod criterion;
mod partition;
mod search;
mod splitter;
mod summary;
pub mod tally;

pub use columns::{Inherited, NodeKey};
pub use contest::Limits;
pub use criterion::Criterion;
pub use partition::{Rule, Split};
pub use search::FixedBins;
pub use splitter::{FEW_ROWS, Node, Shortcut, SplitOptions, Splitter};
pub use summary::summarise;
