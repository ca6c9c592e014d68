//! Many trees: growing them, voting, out-of-bag accounts, and what is derived from them.

mod dependence;
mod forest;
mod grow;
mod importance;
mod oob;
mod predict;
mod proximity;
mod shap;
pub mod uncertainty;

pub use forest::Forest;
pub use grow::Training;
pub use importance::{Juries, Permutations, PermutedPredictions};
pub use oob::OutOfBag;
pub use proximity::{Nearest, Proximity};
