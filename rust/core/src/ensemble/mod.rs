//! Many trees: growing them, voting, out-of-bag accounts, and what is derived from them.

mod forest;
mod oob;
mod predict;

pub use forest::Forest;
pub use oob::OutOfBag;
