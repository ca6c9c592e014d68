//! The model file, which docs/format.md describes byte by byte.
//!
//! A file is an envelope of compressed sections: blocks of trees, then attachments that only the
//! caller understands. Each block is a whole forest, so blocks are written and read in parallel.

pub mod block;
mod cursor;
mod envelope;
mod streams;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use envelope::check_signature;
use envelope::{Contents, Section};

use crate::ensemble::Forest;
use crate::parallel::Workers;
use crate::{Error, Result};

/// Enough nodes for trees to share thresholds and values, few enough for a block to stay in cache.
const NODES_PER_BLOCK: usize = 1 << 17;

/// Rough costs in nanoseconds.
const STEPS_PER_NODE_WRITTEN: usize = 50;
const STEPS_PER_BYTE: usize = 3;

/// The bytes of a file. They do not depend on the number of threads.
pub fn encode(forest: &Forest, attachments: &[&[u8]], workers: &Workers) -> Result<Vec<u8>> {
    let blocks = workers.map(
        block_ranges(forest).into_iter(),
        STEPS_PER_NODE_WRITTEN * forest.node_count(),
        || (),
        |_, trees| envelope::compress(&block::write(&forest.slice(trees)?, workers)?),
    )?;
    let steps = STEPS_PER_BYTE * attachments.iter().map(|bytes| bytes.len()).sum::<usize>();
    let attachments =
        workers.map(attachments.iter(), steps, || (), |_, bytes| envelope::compress(bytes))?;
    envelope::seal(&blocks, &attachments)
}

/// The forest and the attachments of a file. An error says whether the file is foreign, newer or
/// damaged.
pub fn decode(file: &[u8], workers: &Workers) -> Result<(Forest, Vec<Vec<u8>>)> {
    let body = envelope::unseal(file)?;
    decode_body(body, workers).map_err(|error| match error {
        Error::Invalid(cause) => envelope::damaged(&cause),
        other => other,
    })
}

fn decode_body(body: &[u8], workers: &Workers) -> Result<(Forest, Vec<Vec<u8>>)> {
    let Contents { blocks, attachments } = Contents::read(body)?;
    let steps = |sections: &[Section]| {
        STEPS_PER_BYTE * sections.iter().map(|section| section.plain_length).sum::<usize>()
    };
    let parts = workers.map(blocks.iter(), steps(&blocks), Vec::new, |plain, section| {
        section.expand_into(plain)?;
        block::read(plain, workers)
    })?;
    let forest = Forest::join(&parts.iter().collect::<Vec<_>>())?;
    let expand = |_: &mut (), section: &Section| {
        let mut plain = Vec::new();
        section.expand_into(&mut plain).map(|()| plain)
    };
    Ok((forest, workers.map(attachments.iter(), steps(&attachments), || (), expand)?))
}

fn block_ranges(forest: &Forest) -> Vec<Range<usize>> {
    let (mut ranges, mut start, mut nodes) = (Vec::new(), 0, 0);
    for (tree, end) in forest.trees().iter().zip(1..) {
        nodes += tree.nodes().len();
        if nodes >= NODES_PER_BLOCK || end == forest.trees().len() {
            ranges.push(start..end);
            (start, nodes) = (end, 0);
        }
    }
    ranges
}
