//! Random streams, and the schemes that turn (seed, replicate number) into a resample.

mod bags;
pub mod batch;
pub mod block_length;
mod geometric;
mod indices;
mod scheme;
pub mod statistic;
mod stream;
pub mod summary;

pub use bags::{BagPlan, Bags};
pub use scheme::{Groups, Sampler, Scheme};
pub use stream::{Purpose, Stream, scramble};
