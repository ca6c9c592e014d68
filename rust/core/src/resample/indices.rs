//! Several exactly uniform indices from one random word.
//!
//! The word is read as a fraction, and its first digits in the base of the bound are the indices.
//! Rejecting a few words makes all combinations equally likely, as in Lemire's method for one.

use super::Stream;

/// Up to this bound a word gives four indices and under 1 in 256 is rejected; above it, two.
const MOST_FOR_FOUR: usize = 1 << 14;

/// Indices drawn ahead of their use: 8 kB, and a whole number of words.
const STAGED: usize = 1024;

/// `K` indices at a time below a positive bound whose `K`-th power fits in a word.
pub(super) struct Indices<const K: usize> {
    bound: u64,
    outcomes: u64,
    rejected_below: u64,
}

impl<const K: usize> Indices<K> {
    #[inline]
    pub fn below(bound: usize) -> Self {
        let outcomes = (bound as u64).pow(K as u32);
        Self { bound: bound as u64, outcomes, rejected_below: outcomes.wrapping_neg() % outcomes }
    }

    #[inline(always)]
    pub fn draw(&self, stream: &mut Stream) -> [usize; K] {
        let mut fraction = stream.word();
        while fraction.wrapping_mul(self.outcomes) < self.rejected_below {
            fraction = stream.word();
        }
        let mut indices = [0; K];
        for index in &mut indices {
            let product = u128::from(fraction) * u128::from(self.bound);
            (*index, fraction) = ((product >> 64) as usize, product as u64);
        }
        indices
    }

    #[inline(always)]
    fn each(&self, stream: &mut Stream, count: usize, mut emit: impl FnMut(usize)) {
        for _ in 0..count / K {
            self.draw(stream).into_iter().for_each(&mut emit);
        }
        if !count.is_multiple_of(K) {
            self.draw(stream).into_iter().take(count % K).for_each(emit);
        }
    }

    #[inline(always)]
    fn fill<T>(&self, stream: &mut Stream, into: &mut [T], value: impl Fn(usize) -> T) {
        let (groups, rest) = into.as_chunks_mut::<K>();
        for group in groups {
            let indices = self.draw(stream);
            *group = std::array::from_fn(|slot| value(indices[slot]));
        }
        if !rest.is_empty() {
            rest.iter_mut().zip(self.draw(stream)).for_each(|(slot, index)| *slot = value(index));
        }
    }
}

/// Calls `emit` with `count` independent indices below a positive 32-bit `bound`.
#[inline]
pub(super) fn each(stream: &mut Stream, bound: usize, count: usize, emit: impl FnMut(usize)) {
    if bound <= MOST_FOR_FOUR {
        Indices::<4>::below(bound).each(stream, count, emit);
    } else {
        Indices::<2>::below(bound).each(stream, count, emit);
    }
}

/// Fills `into` with the values of `from` at the indices that [`each`] would emit.
#[inline]
pub(super) fn gather<T: Copy>(mut stream: Stream, from: &[T], into: &mut [T]) {
    if from.len() <= MOST_FOR_FOUR {
        return Indices::<4>::below(from.len()).fill(&mut stream, into, |index| from[index]);
    }
    // A loop that does nothing but load keeps many more cache misses in flight.
    let (indices, mut staged) = (Indices::<2>::below(from.len()), [0; STAGED]);
    for part in into.chunks_mut(STAGED) {
        indices.fill(&mut stream, &mut staged[..part.len()], |index| index);
        part.iter_mut().zip(&staged).for_each(|(slot, &index)| *slot = from[index]);
    }
}
