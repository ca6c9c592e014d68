//! Random streams. Saved models rebuild their bags from these, so the draws must never change.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

/// What a stream is for: each use of one member's randomness has a stream of its own.
#[derive(Debug, Clone, Copy)]
pub enum Purpose {
    Resample = 1,
    Growth = 2,
    Columns = 3,
    Permutation = 4,
    Shortcut = 5,
}

/// xoshiro256++, keyed by a hash of (seed, member, purpose).
#[derive(Debug, Clone)]
pub struct Stream(Xoshiro256PlusPlus);

/// One step of SplitMix64.
#[inline(always)]
pub fn scramble(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

impl Stream {
    pub fn new(seed: u64, member: u64, purpose: Purpose) -> Self {
        let key = scramble(scramble(scramble(seed) ^ member) ^ purpose as u64);
        Self(Xoshiro256PlusPlus::seed_from_u64(key))
    }

    #[inline(always)]
    pub fn word(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// A word to seed another generator with: hashed, so that the two share no linear structure.
    pub(super) fn scrambled_word(&mut self) -> u64 {
        scramble(self.word())
    }

    /// An integer in `0..bound`, by one wide multiplication; the bias is below `bound / 2^64`.
    #[inline(always)]
    pub fn below(&mut self, bound: u32) -> u32 {
        ((u128::from(self.word()) * u128::from(bound)) >> 64) as u32
    }

    /// A number strictly between 0 and 1.
    #[inline(always)]
    pub fn uniform(&mut self) -> f64 {
        Self::as_uniform(self.word())
    }

    #[inline(always)]
    pub(super) fn as_uniform(word: u64) -> f64 {
        ((word >> 12) as i64 as f64 + 0.5) / (1_u64 << 52) as f64
    }

    /// A standard exponential.
    #[inline]
    pub fn exponential(&mut self) -> f64 {
        -libm::log(self.uniform())
    }

    /// Moves a uniform choice of `count` items to the front, in random order.
    pub fn shuffle_front<T>(&mut self, items: &mut [T], count: usize) {
        for taken in 0..count.min(items.len()) {
            items.swap(taken, taken + self.below((items.len() - taken) as u32) as usize);
        }
    }

    /// The generator, for `rand_distr`. Its draws change between releases: never use it for a model.
    pub fn generator(&mut self) -> &mut Xoshiro256PlusPlus {
        &mut self.0
    }
}
