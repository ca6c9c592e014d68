use std::sync::Arc;

use super::*;
use crate::resample::{Purpose, Stream};
use crate::split::Criterion;
use crate::table::Outputs;
use crate::tree::{Leaf, LeafValue, Rule, Statistics, Tree, TreeBuilder};

/// A tree of three classes with every kind of node, whose splits are made in a random order.
fn random_tree(seed: u64, splits: usize) -> Arc<Tree> {
    let mut stream = Stream::new(seed, 0, Purpose::Resample);
    let mut below = |bound: usize| (stream.uniform() * bound as f64) as usize;
    let (mut builder, mut open) = (TreeBuilder::new(3), vec![0]);
    for _ in 0..splits {
        let rule = match below(5) {
            0 => Rule::Levels(vec![0, 3 + below(40) as u32]),
            1 => Rule::Levels(vec![70_000]),
            2 => Rule::Threshold(f64::INFINITY),
            _ => Rule::Threshold(below(1000) as f64 / 7.0 - 50.0),
        };
        let node = open.swap_remove(below(open.len()));
        open.extend(builder.split(node, below(300) as u32, &rule, below(2) == 1).unwrap());
    }
    open.sort_unstable();
    let summary = |rows: usize| Leaf { rows: rows as u32, weight: 0.3, impurity: 0.1 };
    for node in open {
        let value = match below(4) {
            3 => LeafValue::Vector(&[0.25, 0.0, 0.75]),
            class => LeafValue::Class(class as u32),
        };
        builder.leaf(node, summary(below(70_000)), value).unwrap();
    }
    let nodes = 2 * splits + 1;
    let recorded = seed.is_multiple_of(2).then(|| Statistics {
        nodes: (0..nodes).map(summary).collect(),
        values: (0..3 * nodes).map(|at| at as f64 / 3.0).collect(),
    });
    Arc::new(builder.finish(recorded).unwrap())
}

fn random_forest(splits: &[usize]) -> Forest {
    let trees = splits.iter().zip(0..).map(|(&splits, seed)| random_tree(seed, splits)).collect();
    Forest::new(trees, 300, Criterion::Entropy, Outputs::Classes(vec![3])).unwrap()
}

fn refusal(file: &[u8]) -> String {
    decode(file, &Workers::new(1)).unwrap_err().to_string()
}

#[test]
fn a_forest_of_several_blocks_comes_back_node_for_node_at_any_thread_count() {
    let forest = random_forest(&[0, 1, 50, NODES_PER_BLOCK / 2, 7, 0]);
    assert_eq!(block_ranges(&forest), [0..4, 4..6]);
    let file = encode(&forest, &[b"first", b""], &Workers::new(1)).unwrap();
    assert!(file == encode(&forest, &[b"first", b""], &Workers::new(3)).unwrap());
    let (loaded, attachments) = decode(&file, &Workers::new(3)).unwrap();
    assert!(loaded == forest);
    assert_eq!(attachments, [&b"first"[..], b""]);
}

#[test]
fn a_section_of_zeros_is_padded_and_still_opens() {
    let zeros = vec![0; 1 << 20];
    let file = encode(&random_forest(&[0]), &[&zeros], &Workers::new(1)).unwrap();
    assert!(file.len() > zeros.len() / 256);
    assert!(decode(&file, &Workers::new(1)).unwrap().1 == [zeros]);
}

#[test]
fn a_section_that_claims_a_vast_length_is_refused_before_any_allocation() {
    let mut section = envelope::compress(b"small").unwrap();
    section[..8].copy_from_slice(&cursor::length_bytes(1 << 50));
    assert!(refusal(&envelope::seal(&[section], &[]).unwrap()).contains("damaged"));
}

#[test]
fn a_file_without_trees_is_damaged() {
    assert!(refusal(&envelope::seal(&[], &[]).unwrap()).contains("damaged"));
}

#[test]
fn behind_the_checksum_a_cut_block_is_refused_and_a_changed_one_is_refused_or_sound() {
    let workers = Workers::new(1);
    let plain = block::write(&random_forest(&[6, 9]), &workers).unwrap();
    for at in 0..plain.len() {
        assert!(block::read(&plain[..at], &workers).is_err());
        for change in [0x01, 0x80, 0xff] {
            let mut changed = plain.clone();
            changed[at] ^= change;
            match block::read(&changed, &workers) {
                Ok(forest) => assert_eq!(forest.node_count(), 32),
                Err(error) => assert!(matches!(error, Error::Invalid(_))),
            }
        }
    }
}
