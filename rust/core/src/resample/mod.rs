//! Random streams, and the schemes that turn (seed, replicate number) into a resample.

mod bags;
mod scheme;
mod stream;

pub use bags::{BagPlan, Bags};
pub use scheme::{Groups, Sampler, Scheme};
pub use stream::{Purpose, Stream};
