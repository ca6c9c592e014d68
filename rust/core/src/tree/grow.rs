//! The one grower: depth first, or best first when the number of leaves is limited.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::ops::Range;

use super::bag::Bag;
use super::{Leaf, LeafValue, Statistics, Tree, TreeBuilder};
use crate::resample::{Bags, Purpose, Stream};
use crate::split::tally::Tally;
use crate::split::{
    Criterion, FEW_ROWS, Inherited, Limits, Node, NodeKey, Shortcut, Split, SplitOptions, Splitter,
    summarise,
};
use crate::table::{Outputs, Sample, Table, Targets};
use crate::{Result, memory};

/// Sizes count distinct in-bag rows.
#[derive(Debug, Clone)]
pub struct GrowthOptions {
    pub criterion: Criterion,
    pub split: SplitOptions,
    pub max_depth: Option<usize>,
    pub min_samples_split: usize,
    pub min_samples_leaf: usize,
    pub min_weight_fraction_leaf: f64,
    pub max_leaf_nodes: Option<usize>,
    pub min_impurity_decrease: f64,
    pub ccp_alpha: f64,
}

/// A node that is not yet a leaf or a split.
#[derive(Debug, Clone)]
struct Open {
    node: usize,
    /// Its rows, in the buffer for its depth.
    span: Range<usize>,
    depth: usize,
    key: NodeKey,
    bounds: [f64; 2],
    inherited: Inherited,
}

/// The tree being grown.
struct Draft {
    builder: TreeBuilder,
    /// Nodes whose thresholds are still to be looked up: their columns, and the ranks each side.
    thresholds: Vec<(usize, u32, [u32; 2])>,
}

pub struct Grower<'a, T> {
    targets: &'a Targets,
    options: &'a GrowthOptions,
    bags: &'a Bags,
    splitter: Splitter<'a, T>,
    /// Rows move between the two buffers at each level, keeping their span.
    buffers: [Vec<Sample>; 2],
    bag: Bag,
    value: Vec<f64>,
    draft: Draft,
    last_leaves: usize,
    shortcut: Shortcut,
    recorded: Option<Statistics>,
}

impl<'a, T: Tally> Grower<'a, T> {
    pub fn new(
        targets: &'a Targets,
        options: &'a GrowthOptions,
        bags: &'a Bags,
        splitter: Splitter<'a, T>,
    ) -> Self {
        let width = targets.outputs().width();
        Self {
            targets,
            options,
            bags,
            buffers: Default::default(),
            bag: Bag::default(),
            value: vec![0.0; width],
            draft: Draft { builder: TreeBuilder::new(width), thresholds: Vec::new() },
            shortcut: shortcut(options, targets, splitter.table, bags),
            last_leaves: 0,
            recorded: None,
            splitter,
        }
    }

    pub fn grow(&mut self, member: usize) -> Result<Tree> {
        let (bags, [samples, spare]) = (self.bags, &mut self.buffers);
        self.bag.fill(bags, member, self.targets, samples)?;
        self.splitter.workers.scratch(spare, samples.len())?;
        self.draft.builder.reserve(self.last_leaves + self.last_leaves / 8)?;
        let follows_from_leaves = T::ADDITIVE && self.options.split.monotonic.is_empty();
        self.recorded = (!follows_from_leaves).then(Statistics::default);
        let root = Open {
            node: 0,
            span: 0..self.buffers[0].len(),
            depth: 0,
            key: NodeKey(Stream::new(bags.plan().seed, member as u64, Purpose::Growth).word()),
            bounds: [f64::NEG_INFINITY, f64::INFINITY],
            inherited: self.splitter.start(bags.columns(member)),
        };
        match self.options.max_leaf_nodes {
            None => self.grow_depth_first(root),
            Some(leaves) => self.grow_best_first(root, leaves),
        }?;
        // In one go, so that the cache misses overlap.
        for (node, column, [below, above]) in self.draft.thresholds.drain(..) {
            self.draft.builder.set_threshold(
                node,
                self.splitter.table.column(column).threshold_between(below, above),
            );
        }
        let builder =
            std::mem::replace(&mut self.draft.builder, TreeBuilder::new(self.value.len()));
        let tree = builder.finish(self.recorded.take())?;
        self.last_leaves = tree.leaves.len();
        let GrowthOptions { ccp_alpha, criterion, .. } = *self.options;
        if ccp_alpha > 0.0 {
            tree.pruned(ccp_alpha, criterion, self.targets.outputs(), self.splitter.workers)
        } else {
            Ok(tree)
        }
    }

    fn grow_depth_first(&mut self, root: Open) -> Result<()> {
        let mut stack = vec![root];
        while let Some(open) = stack.last_mut() {
            if self.split_or_close(open)? {
                let Splitter { found, heirs, .. } = &self.splitter;
                let left = branch(&mut self.draft, self.options, open, found, heirs)?;
                stack.push(left);
            } else {
                stack.pop();
            }
        }
        Ok(())
    }

    fn grow_best_first(&mut self, root: Open, most_leaves: usize) -> Result<()> {
        let (mut waiting, mut queue) = (Vec::new(), BinaryHeap::new());
        let mut fresh = vec![root];
        let mut from_root = None;
        for leaves in 1.. {
            for open in fresh.drain(..) {
                if leaves >= most_leaves {
                    self.close(&open)?;
                } else if self.split_or_close(&open)? {
                    let split = self.splitter.found.clone();
                    // The order jumps between branches, so only what the root learnt still holds.
                    let heir = *from_root.get_or_insert(self.splitter.heirs[0].shareable());
                    // Gains are not negative, so their bits sort as they do.
                    queue.push((split.gain.to_bits(), Reverse(waiting.len())));
                    waiting.push((open, split, heir));
                }
            }
            match (leaves < most_leaves).then(|| queue.pop()).flatten() {
                Some((_, Reverse(best))) => {
                    let (open, split, heir) = &mut waiting[best];
                    let left = branch(&mut self.draft, self.options, open, split, &[*heir; 2])?;
                    fresh.extend([left, open.clone()]);
                }
                None => break,
            }
        }
        queue.into_iter().try_for_each(|(_, place)| self.close(&waiting[place.0].0))
    }

    /// Makes the node a leaf, unless it has a split that is allowed and gains enough.
    #[inline(always)]
    fn split_or_close(&mut self, open: &Open) -> Result<bool> {
        let options = self.options;
        let [even, odd] = &mut self.buffers;
        let (own, next) = if open.depth.is_multiple_of(2) { (even, odd) } else { (odd, even) };
        let samples = &own[open.span.clone()];
        if samples.len()
            >= options.min_samples_split.max(options.min_samples_leaf.saturating_mul(2))
            && options.max_depth.is_none_or(|most| open.depth < most)
            && !self.targets.all_equal(samples)
        {
            let limits = Limits {
                leaf_rows: options.min_samples_leaf.max(1),
                leaf_weight: options.min_weight_fraction_leaf * self.bag.weight,
                bounds: open.bounds,
            };

            let weights = self.bag.weights();
            let node = Node {
                samples,
                weights,
                key: open.key,
                limits,
                inherited: &open.inherited,
                shortcut: self.shortcut,
            };
            let least_gain = options.min_impurity_decrease * self.bag.weight * (1.0 - 1e-12);
            if self.splitter.split(&node, &mut next[open.span.clone()])?
                && self.splitter.found.gain.partial_cmp(&least_gain) != Some(Ordering::Less)
            {
                if self.recorded.is_some() {
                    self.summarise(open)?;
                }
                return Ok(true);
            }
        }
        self.close(open).map(|()| false)
    }

    #[inline(always)]
    fn close(&mut self, open: &Open) -> Result<()> {
        let samples = &self.buffers[open.depth % 2][open.span.clone()];
        let outputs = self.targets.outputs();
        if !(outputs.count() == 1 && self.recorded.is_none() && self.targets.all_equal(samples)) {
            let leaf = self.summarise(open)?;
            return self.draft.builder.leaf(open.node, leaf, LeafValue::of(&self.value, outputs));
        }
        let value = match outputs {
            Outputs::Numbers(_) => LeafValue::Number(samples[0].target),
            Outputs::Classes(_) => LeafValue::Class(samples[0].target as u32),
        };
        self.draft.builder.leaf(open.node, self.leaf(samples, 0.0), value)
    }

    #[inline(always)]
    fn leaf(&self, samples: &[Sample], impurity: f64) -> Leaf {
        let weight = self.bag.weights().total(samples) * self.bag.weight_unit;
        Leaf { rows: samples.len() as u32, weight, impurity }
    }

    /// Leaves the node's prediction in `value`, and records it if all nodes are recorded.
    fn summarise(&mut self, open: &Open) -> Result<Leaf> {
        let samples = &self.buffers[open.depth % 2][open.span.clone()];
        let impurity = summarise(
            self.options.criterion,
            self.targets,
            samples,
            self.bag.weights(),
            &mut self.value,
        );
        if !self.options.split.monotonic.is_empty() {
            // The bounds are on the target, or on the share of the second class.
            let last = self.value.len() - 1;
            self.value[last] = self.value[last].max(open.bounds[0]).min(open.bounds[1]);
            if last == 1 {
                self.value[0] = 1.0 - self.value[1];
            }
        }
        let leaf = self.leaf(samples, impurity);
        if let Some(Statistics { nodes, values }) = &mut self.recorded {
            let width = self.value.len();
            memory::scratch(nodes, open.node + 1)?[open.node] = leaf;
            memory::scratch(values, (open.node + 1) * width)?[open.node * width..]
                .copy_from_slice(&self.value);
        }
        Ok(leaf)
    }
}

/// Records the split, turns `open` into its right child, and returns the left one.
#[inline(always)]
fn branch(
    draft: &mut Draft,
    options: &GrowthOptions,
    open: &mut Open,
    split: &Split,
    heirs: &[Inherited; 2],
) -> Result<Open> {
    let nodes = draft.builder.split(open.node, split.column, &split.rule, split.missing_right)?;
    if let Some(ranks) = split.between {
        memory::reserve(&mut draft.thresholds, 1)?;
        draft.thresholds.push((open.node, split.column, ranks));
    }
    let mut bounds = open.bounds;
    if let Some(&sign) =
        options.split.monotonic.get(split.column as usize).filter(|&&sign| sign != 0)
    {
        // By the values, since a split on missingness can go either way; by the sign if tied.
        let rises = usize::from((split.values[0], 0) < (split.values[1], sign));
        let middle = split.values[0] / 2.0 + split.values[1] / 2.0;
        (bounds[rises], open.bounds[1 - rises]) = (middle, middle);
    }
    let (span, key) = (open.span.start..open.span.start + split.left_rows, open.key.derive(0));
    (open.node, open.span.start, open.key) = (nodes[1], span.end, open.key.derive(1));
    (open.depth, open.inherited) = (open.depth + 1, heirs[1]);
    Ok(Open { node: nodes[0], span, depth: open.depth, key, bounds, inherited: heirs[0] })
}

fn shortcut(options: &GrowthOptions, targets: &Targets, table: &Table, bags: &Bags) -> Shortcut {
    let is_any_split_allowed = options.criterion != Criterion::Poisson
        && options.split.monotonic.is_empty()
        && options.min_samples_leaf <= 1
        && options.min_weight_fraction_leaf == 0.0;
    let is_gain_needed = options.max_leaf_nodes.is_some() || options.min_impurity_decrease != 0.0;
    // It breaks ties in its own way, and without resampling a weight must do just what copies do.
    let takes_more = bags.are_resamples()
        && matches!(options.criterion, Criterion::Gini | Criterion::SquaredError)
        && targets.outputs().count() == 1
        && !options.split.random_thresholds
        && table.columns().iter().all(|column| !column.has_missing && !column.has_many_levels);
    let most_rows = match (is_any_split_allowed && !is_gain_needed, takes_more) {
        (false, _) => 0,
        (true, false) => 2,
        (true, true) => FEW_ROWS,
    };
    Shortcut { most_rows, has_classes: options.criterion.is_for_classes() }
}
