//! One node: just what a row needs to find its leaf and read its value.

use crate::table::MOST_COLUMNS;

/// What the payload of a node holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Kind {
    /// A threshold: greater values go right.
    Threshold,
    /// The bits of the levels that go right, which are all below 64.
    LevelMask,
    /// The span of a bit set of the levels that go right.
    LevelBits,
    /// The span of a sorted list of the levels that go right.
    LevelList,
    /// A leaf's one number.
    Number,
    /// The class of a pure leaf.
    Class,
    /// Where a leaf's numbers start.
    Vector,
}

/// Siblings are adjacent, and come after their parent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Node {
    pub(super) payload: u64,
    /// The left child, or the leaf's place among the leaves.
    pub(super) next: u32,
    /// The column in the low 24 bits, then the side of missing values, then the kind.
    tag: u32,
}

const MISSING_RIGHT: u32 = MOST_COLUMNS as u32;
const KIND_SHIFT: u32 = 25;

impl Node {
    pub(super) const UNSET: Self = Self { payload: 0, next: u32::MAX, tag: 0 };

    pub(super) fn new(
        kind: Kind,
        column: u32,
        missing_right: bool,
        payload: u64,
        next: u32,
    ) -> Self {
        let tag = column | (u32::from(missing_right) * MISSING_RIGHT) | (kind as u32) << KIND_SHIFT;
        Self { payload, next, tag }
    }

    #[inline(always)]
    pub(super) fn is(&self, kind: Kind) -> bool {
        self.tag >> KIND_SHIFT == kind as u32
    }

    /// Whether this is a split whose levels are kept outside the node.
    #[inline(always)]
    pub(super) fn has_level_set(&self) -> bool {
        self.is(Kind::LevelBits) | self.is(Kind::LevelList)
    }

    #[inline(always)]
    pub fn is_leaf(&self) -> bool {
        self.tag >= (Kind::Number as u32) << KIND_SHIFT
    }

    /// The column of a split; zero for a leaf.
    #[inline(always)]
    pub fn column(&self) -> usize {
        (self.tag & (MISSING_RIGHT - 1)) as usize
    }

    #[inline(always)]
    pub fn missing_goes_right(&self) -> bool {
        self.tag & MISSING_RIGHT != 0
    }

    /// The left and right child, unless this is a leaf.
    #[inline(always)]
    pub fn children(&self) -> Option<[usize; 2]> {
        (!self.is_leaf()).then(|| [self.next as usize, self.next as usize + 1])
    }

    #[inline(always)]
    pub(super) fn number(&self) -> f64 {
        f64::from_bits(self.payload)
    }

    #[inline(always)]
    pub(super) fn span(&self) -> std::ops::Range<usize> {
        self.payload as u32 as usize..(self.payload >> 32) as usize
    }
}
