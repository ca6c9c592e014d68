//! A fitted tree. Routing is kept apart from statistics, and only leaves keep statistics.

use super::node::Kind;
use super::{Node, Rule, Statistics};
use crate::table::Outputs;

/// What a leaf remembers of its in-bag rows.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Leaf {
    /// Distinct rows.
    pub rows: u32,
    pub weight: f64,
    pub impurity: f64,
}

/// A leaf's prediction, in the shortest form that fits.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum LeafValue<'a> {
    /// A prediction of width one.
    Number(f64),
    /// A share of one for this class, and zero for the others.
    Class(u32),
    Vector(&'a [f64]),
}

/// The class with the largest share; a tie goes to the first.
#[inline]
pub fn leading_class(shares: &[f64]) -> usize {
    (1..shares.len()).fold(0, |best, class| if shares[class] > shares[best] { class } else { best })
}

impl<'a> LeafValue<'a> {
    pub fn of(prediction: &'a [f64], outputs: &Outputs) -> Self {
        match outputs {
            Outputs::Numbers(1) => Self::Number(prediction[0]),
            Outputs::Classes(classes)
                if classes.len() == 1 && prediction.iter().filter(|&&s| s != 0.0).eq(&[1.0]) =>
            {
                Self::Class(leading_class(prediction) as u32)
            }
            _ => Self::Vector(prediction),
        }
    }

    /// Adds the prediction to `sums`.
    #[inline(always)]
    pub fn add_to(self, sums: &mut [f64]) {
        match self {
            Self::Number(number) => sums[0] += number,
            Self::Class(class) => sums[class as usize] += 1.0,
            Self::Vector(values) => sums.iter_mut().zip(values).for_each(|(sum, v)| *sum += v),
        }
    }

    /// Adds the prediction to `sums`; if `hard`, mixed shares count as a vote for their leader.
    #[inline(always)]
    pub fn vote(self, outputs: &Outputs, hard: bool, sums: &mut [f64]) {
        match self {
            Self::Vector(shares) if hard && matches!(outputs, Outputs::Classes(_)) => {
                for span in outputs.class_spans() {
                    sums[span.start + leading_class(&shares[span])] += 1.0;
                }
            }
            _ => self.add_to(sums),
        }
    }
}

/// Only [`super::TreeBuilder`] makes one, so that every index in it is valid. The root is node 0.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Tree {
    pub(super) nodes: Vec<Node>,
    pub(super) leaves: Vec<Leaf>,
    pub(super) vectors: Vec<f64>,
    pub(super) level_sets: Vec<u32>,
    pub(super) has_levels: bool,
    pub(super) width: usize,
    /// One more than the highest column of any split.
    pub(super) columns_needed: usize,
    pub(super) recorded: Option<Box<Statistics>>,
}

impl Tree {
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn columns_needed(&self) -> usize {
        self.columns_needed
    }

    /// The statistics of every node, where they do not follow from the leaves: medians, and
    /// values clipped by monotonic constraints.
    pub fn recorded(&self) -> Option<&Statistics> {
        self.recorded.as_deref()
    }

    /// The statistics of a node that is a leaf.
    pub fn leaf(&self, node: usize) -> &Leaf {
        &self.leaves[self.nodes[node].next as usize]
    }

    /// The prediction of a node that is a leaf.
    #[inline(always)]
    pub fn value(&self, node: usize) -> LeafValue<'_> {
        self.value_of(&self.nodes[node])
    }

    #[inline(always)]
    fn value_of(&self, node: &Node) -> LeafValue<'_> {
        if node.is(Kind::Class) {
            LeafValue::Class(node.payload as u32)
        } else if node.is(Kind::Number) {
            LeafValue::Number(node.number())
        } else {
            LeafValue::Vector(&self.vectors[node.payload as usize..][..self.width])
        }
    }

    /// Adds the prediction of each of these `leaves` to its row of `sums`.
    pub fn vote(&self, leaves: &[u32], outputs: &Outputs, hard: bool, sums: &mut [f64]) {
        let nodes = leaves.iter().map(|&leaf| &self.nodes[leaf as usize]);
        match outputs {
            Outputs::Numbers(1) if self.vectors.is_empty() => {
                sums.iter_mut().zip(nodes).for_each(|(sum, node)| *sum += node.number());
            }
            _ => {
                for (sums, node) in sums.chunks_exact_mut(self.width).zip(nodes) {
                    self.value_of(node).vote(outputs, hard, sums);
                }
            }
        }
    }

    /// The rule of a node that is not a leaf.
    pub fn rule(&self, node: usize) -> Rule {
        let node = &self.nodes[node];
        if node.is(Kind::Threshold) {
            return Rule::Threshold(node.number());
        }
        let mask = [node.payload as u32, (node.payload >> 32) as u32];
        let set = if node.is(Kind::LevelMask) { &mask } else { &self.level_sets[node.span()] };
        Rule::Levels(if node.is(Kind::LevelList) {
            set.to_vec()
        } else {
            (0..set.len() as u32 * 32).filter(|&level| has_bit(set, level)).collect()
        })
    }

    /// Whether a row with `value` in the split's column goes right.
    #[inline(always)]
    pub fn goes_right(&self, node: &Node, value: f64) -> bool {
        // Adding 2^52 leaves a whole number in the low bits; any other number is in no set.
        const WHOLE: f64 = (1_u64 << 52) as f64;
        let level = (value + WHOLE).to_bits().wrapping_sub(WHOLE.to_bits());
        let is_whole = (value + WHOLE) - WHOLE == value;
        let is_right = if node.has_level_set() {
            let (set, level) = (&self.level_sets[node.span()], level.min(u32::MAX.into()) as u32);
            is_whole
                & if node.is(Kind::LevelBits) {
                    has_bit(set, level)
                } else {
                    set.binary_search(&level).is_ok()
                }
        } else {
            let is_in_mask = is_whole & (level < 64) & (node.payload >> (level % 64) & 1 == 1);
            (node.is(Kind::LevelMask) & is_in_mask)
                | (node.is(Kind::Threshold) & (value > node.number()))
        };
        is_right | (value.is_nan() & node.missing_goes_right())
    }

    /// The nodes in depth-first order, left before right: the numbering that users see.
    pub fn preorder(&self) -> Vec<u32> {
        let (mut order, mut stack) = (Vec::with_capacity(self.nodes.len()), vec![0]);
        while let Some(node) = stack.pop() {
            order.push(node as u32);
            if let Some([left, right]) = self.nodes[node].children() {
                stack.extend([right, left]);
            }
        }
        order
    }

    /// Each node's place in [`Self::preorder`].
    pub fn preorder_numbers(&self) -> Vec<u32> {
        let mut numbers = vec![0; self.nodes.len()];
        self.preorder().into_iter().zip(0..).for_each(|(node, at)| numbers[node as usize] = at);
        numbers
    }
}

#[inline(always)]
fn has_bit(words: &[u32], bit: u32) -> bool {
    words.get(bit as usize / 32).unwrap_or(&0) >> (bit % 32) & 1 == 1
}
