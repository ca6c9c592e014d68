//! A forest as uncompressed bytes: one stream of numbers for each property of a node.
//!
//! A tree is stored as its splits in the order they were made, then its leaves in the order of
//! their numbers. Replaying these through [`TreeBuilder`] checks every index and gives every node
//! its old number, on which the order of floating-point sums depends.

use std::sync::Arc;

use super::cursor::{Cursor, narrow, out_of_range};
use super::streams::{Floats, Integers, Pending, check_claim, with_room};
use crate::ensemble::Forest;
use crate::parallel::Workers;
use crate::split::Criterion;
use crate::table::Outputs;
use crate::tree::{Leaf, LeafValue, Rule, Statistics, Tree, TreeBuilder};
use crate::{Result, ensure, memory};

/// A criterion is stored as its place here.
const CRITERIA: [Criterion; 5] = [
    Criterion::Gini,
    Criterion::Entropy,
    Criterion::SquaredError,
    Criterion::Poisson,
    Criterion::AbsoluteError,
];

/// The flags of a split.
const MISSING_RIGHT: u64 = 1;
const ON_LEVELS: u64 = 2;

/// The forms of a leaf's value. A pure leaf has `FIRST_CLASS` plus its class.
const NUMBER: u64 = 0;
const VECTOR: u64 = 1;
const FIRST_CLASS: u64 = 2;

/// A few milliseconds of work.
const NODES_PER_CHECKPOINT: usize = 1 << 16;

/// In the order they are stored.
#[derive(Default)]
struct Streams<I, F> {
    /// The forest's header, then each tree's.
    headers: I,
    /// For each split, how many nodes were newer than its own when it was made.
    ages: I,
    columns: I,
    flags: I,
    /// For each split on levels, their count and then the gaps between them.
    levels: I,
    forms: I,
    rows: I,
    thresholds: F,
    values: F,
    weights: F,
    impurities: F,
}

type Writer = Streams<Pending, Pending>;
type Reader<'a> = Streams<Integers<'a>, Floats<'a>>;

pub fn write(forest: &Forest, workers: &Workers) -> Result<Vec<u8>> {
    let mut all = Writer::default();
    all.push_header(forest)?;
    forest.trees().iter().try_for_each(|tree| all.push_tree(tree, workers))?;
    let mut out = Vec::new();
    for stream in [all.headers, all.ages, all.columns, all.flags, all.levels, all.forms, all.rows] {
        stream.write_integers(&mut out)?;
    }
    for stream in [all.thresholds, all.values, all.weights, all.impurities] {
        workers.checkpoint()?;
        stream.write_floats(&mut out)?;
    }
    Ok(out)
}

pub fn read(plain: &[u8], workers: &Workers) -> Result<Forest> {
    let mut all = Reader::open(plain)?;
    let columns = all.headers.next()?;
    let code: usize = all.headers.next()?;
    let criterion = *CRITERIA.get(code).ok_or_else(|| out_of_range(code as u64))?;
    let count = all.headers.next()?;
    let outputs = if criterion.is_for_classes() {
        Outputs::Classes(all.headers.several(count)?)
    } else {
        Outputs::Numbers(count)
    };
    let (mut trees, width) = (Vec::new(), outputs.width());
    while all.headers.left() > 0 {
        memory::reserve(&mut trees, 1)?;
        trees.push(Arc::new(all.next_tree(width, workers)?));
    }
    all.finish()?;
    Forest::new(trees, columns, criterion, outputs)
}

fn checkpoint(node: usize, workers: &Workers) -> Result<()> {
    if (node + 1).is_multiple_of(NODES_PER_CHECKPOINT) { workers.checkpoint() } else { Ok(()) }
}

impl Writer {
    fn push_header(&mut self, forest: &Forest) -> Result<()> {
        let code = CRITERIA.iter().take_while(|&&other| other != forest.criterion()).count();
        let outputs = forest.outputs();
        let classes = outputs.class_spans().map(|span| span.len());
        let mut header = [forest.columns(), code, outputs.count()].into_iter().chain(classes);
        header.try_for_each(|number| self.headers.push(number as u64))
    }

    fn push_tree(&mut self, tree: &Tree, workers: &Workers) -> Result<()> {
        // Split `k` made nodes `2k + 1` and `2k + 2`.
        let mut splits = memory::filled(tree.nodes().len() / 2, 0)?;
        self.headers.push(splits.len() as u64)?;
        self.headers.push(tree.recorded().is_some().into())?;
        for (index, node) in tree.nodes().iter().enumerate() {
            checkpoint(index, workers)?;
            match node.children() {
                Some([left, _]) => splits[left / 2] = index,
                None => self.push_leaf(tree.leaf(index), tree.value(index))?,
            }
        }
        for (made, &index) in splits.iter().enumerate() {
            checkpoint(made, workers)?;
            self.ages.push((2 * made - index) as u64)?;
            self.push_split(tree, index)?;
        }
        if let Some(recorded) = tree.recorded() {
            recorded.nodes.iter().try_for_each(|node| self.push_summary(node))?;
            self.values.push_floats(&recorded.values)?;
        }
        Ok(())
    }

    fn push_split(&mut self, tree: &Tree, index: usize) -> Result<()> {
        let node = &tree.nodes()[index];
        let mut flags = if node.missing_goes_right() { MISSING_RIGHT } else { 0 };
        match tree.rule(index) {
            Rule::Threshold(threshold) => self.thresholds.push_floats(&[threshold])?,
            Rule::Levels(levels) => {
                flags |= ON_LEVELS;
                self.levels.push(levels.len() as u64)?;
                let mut previous = 0;
                for level in levels {
                    self.levels.push((level - previous).into())?;
                    previous = level;
                }
            }
        }
        self.columns.push(node.column() as u64)?;
        self.flags.push(flags)
    }

    fn push_leaf(&mut self, leaf: &Leaf, value: LeafValue) -> Result<()> {
        let (form, values) = match &value {
            LeafValue::Number(number) => (NUMBER, std::slice::from_ref(number)),
            LeafValue::Vector(values) => (VECTOR, *values),
            LeafValue::Class(class) => (FIRST_CLASS + u64::from(*class), &[][..]),
        };
        self.forms.push(form)?;
        self.values.push_floats(values)?;
        self.push_summary(leaf)
    }

    fn push_summary(&mut self, summary: &Leaf) -> Result<()> {
        self.rows.push(summary.rows.into())?;
        self.weights.push_floats(&[summary.weight])?;
        self.impurities.push_floats(&[summary.impurity])
    }
}

impl<'a> Reader<'a> {
    fn open(plain: &'a [u8]) -> Result<Self> {
        let mut cursor = Cursor(plain);
        let reader = Self {
            headers: Integers::read(&mut cursor)?,
            ages: Integers::read(&mut cursor)?,
            columns: Integers::read(&mut cursor)?,
            flags: Integers::read(&mut cursor)?,
            levels: Integers::read(&mut cursor)?,
            forms: Integers::read(&mut cursor)?,
            rows: Integers::read(&mut cursor)?,
            thresholds: Floats::read(&mut cursor)?,
            values: Floats::read(&mut cursor)?,
            weights: Floats::read(&mut cursor)?,
            impurities: Floats::read(&mut cursor)?,
        };
        cursor.finish().map(|()| reader)
    }

    fn finish(self) -> Result<()> {
        let integers = [self.ages, self.columns, self.flags, self.levels, self.forms, self.rows];
        let floats = [self.thresholds, self.values, self.weights, self.impurities];
        let left = integers.iter().map(Integers::left).chain(floats.iter().map(Floats::left));
        let left: usize = left.sum();
        ensure!(left == 0, "{left} numbers belong to no tree");
        Ok(())
    }

    fn next_tree(&mut self, width: usize, workers: &Workers) -> Result<Tree> {
        let (splits, is_recorded): (usize, u8) = (self.headers.next()?, self.headers.next()?);
        ensure!(is_recorded <= 1, "a tree has the unknown flags {is_recorded}");
        check_claim(splits, self.ages.left())?;
        let nodes = 2 * splits + 1;
        let mut builder = TreeBuilder::new(width);
        builder.reserve(splits + 1)?;
        let mut is_leaf = memory::filled(nodes, true)?;
        for made in 0..splits {
            checkpoint(made, workers)?;
            let age: usize = self.ages.next()?;
            let node = (2 * made).checked_sub(age).ok_or_else(|| out_of_range(age as u64))?;
            let flags: u64 = self.flags.next()?;
            ensure!(flags <= MISSING_RIGHT | ON_LEVELS, "a split has the unknown flags {flags}");
            let rule = if flags & ON_LEVELS == 0 {
                Rule::Threshold(self.thresholds.next()?)
            } else {
                Rule::Levels(self.next_levels()?)
            };
            builder.split(node, self.columns.next()?, &rule, flags & MISSING_RIGHT != 0)?;
            is_leaf[node] = false;
        }
        let mut vector = Vec::new();
        for (done, node) in positions(&is_leaf)?.into_iter().enumerate() {
            checkpoint(done, workers)?;
            let value = match self.forms.next()? {
                NUMBER => LeafValue::Number(self.values.next()?),
                VECTOR => {
                    self.values.fill(&mut vector, width)?;
                    LeafValue::Vector(&vector)
                }
                form => LeafValue::Class(narrow(form - FIRST_CLASS)?),
            };
            builder.leaf(node as usize, self.next_summary()?, value)?;
        }
        builder.finish((is_recorded == 1).then(|| self.next_statistics(nodes, width)).transpose()?)
    }

    fn next_levels(&mut self) -> Result<Vec<u32>> {
        let count = self.levels.next()?;
        let mut levels: Vec<u32> = self.levels.several(count)?;
        for at in 1..count {
            levels[at] = levels[at].saturating_add(levels[at - 1]);
        }
        Ok(levels)
    }

    #[inline(always)]
    fn next_summary(&mut self) -> Result<Leaf> {
        let (rows, weight) = (self.rows.next()?, self.weights.next()?);
        Ok(Leaf { rows, weight, impurity: self.impurities.next()? })
    }

    fn next_statistics(&mut self, nodes: usize, width: usize) -> Result<Statistics> {
        let mut all = Statistics { nodes: with_room(nodes, self.rows.left())?, values: Vec::new() };
        for _ in 0..nodes {
            all.nodes.push(self.next_summary()?);
        }
        self.values.fill(&mut all.values, nodes.saturating_mul(width)).map(|()| all)
    }
}

/// Where `mask` is true. Half of a tree's nodes are leaves, so a branch here would be a coin flip.
fn positions(mask: &[bool]) -> Result<Vec<u32>> {
    let (mut positions, mut found) = (memory::filled(mask.len(), 0)?, 0);
    for (&is_set, position) in mask.iter().zip(0..) {
        positions[found] = position;
        found += usize::from(is_set);
    }
    positions.truncate(found);
    Ok(positions)
}
