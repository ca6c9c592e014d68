//! Random streams, and the schemes that turn (seed, replicate number) into a resample.

mod scheme;
mod stream;

pub use scheme::{Groups, Sampler, Scheme};
pub use stream::{Purpose, Stream};
