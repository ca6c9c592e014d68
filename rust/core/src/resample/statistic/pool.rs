//! Sums of uniform draws from a table: the inner loop of the bootstrap of a mean.
//!
//! The draws are split among chunks of the table by a multinomial. A chunk stays in the
//! first-level cache, and as its size is a power of two, any random bits are an index into it.
//! The rows after the last whole chunk get four indices from each random word. Every step is exact.

use std::array::from_fn;

use fearless_simd::{Level, dispatch, prelude::*, u16x16, u64x4};
use rand_distr::{Binomial, Distribution};

use super::invalid;
use crate::parallel::Workers;
use crate::resample::Stream;
use crate::resample::indices::Indices;
use crate::{Result, simd};

/// 16 kB of single terms: half a first-level cache.
const CHUNK: usize = 2048;

/// Tables up to this size also list the sums of all their pairs, which halves the draws.
const MOST_PAIRED: usize = 128;

/// Random indices made at a time.
const BUFFER: usize = 512;

#[inline(always)]
pub(super) fn add<const W: usize>(mut a: [f64; W], b: [f64; W]) -> [f64; W] {
    a.iter_mut().zip(b).for_each(|(a, b)| *a += b);
    a
}

#[inline(always)]
pub(super) fn subtract<const W: usize>(a: [f64; W], b: [f64; W]) -> [f64; W] {
    add(a, b.map(|term| -term))
}

/// One stream, and four more xoshiro256++ generators that step together in vector lanes.
#[derive(Clone)]
pub(super) struct Draws {
    stream: Stream,
    lanes: [[u64; 4]; 4],
    level: Level,
}

impl Draws {
    pub fn new(mut stream: Stream) -> Result<Self> {
        let lanes = from_fn(|_| from_fn(|_| stream.scrambled_word()));
        Ok(Self { stream, lanes, level: simd::level()? })
    }

    fn fill(&mut self, bits: &mut [[u16; 16]]) {
        let lanes = &mut self.lanes;
        dispatch!(self.level, simd => step_lanes(simd, lanes, bits));
    }

    fn sum_from_chunk<const W: usize>(
        &mut self,
        chunk: &[[f64; W]; CHUNK],
        mut count: usize,
    ) -> [f64; W] {
        let mut buffer = [[0; 16]; BUFFER / 16];
        let mut sums = [[0.0; W]; 8];
        while count > 0 {
            let taken = count.min(BUFFER);
            self.fill(&mut buffer[..taken.div_ceil(16)]);
            let (groups, rest) = buffer.as_flattened()[..taken].as_chunks::<8>();
            for group in groups {
                for (sum, &bits) in sums.iter_mut().zip(group) {
                    *sum = add(*sum, chunk[usize::from(bits) % CHUNK]);
                }
            }
            for &bits in rest {
                sums[0] = add(sums[0], chunk[usize::from(bits) % CHUNK]);
            }
            count -= taken;
        }
        sums.into_iter().fold([0.0; W], add)
    }
}

#[inline(always)]
fn step_lanes<S: Simd>(simd: S, lanes: &mut [[u64; 4]; 4], bits: &mut [[u16; 16]]) {
    let mut a = u64x4::from_slice(simd, &lanes[0]);
    let mut b = u64x4::from_slice(simd, &lanes[1]);
    let mut c = u64x4::from_slice(simd, &lanes[2]);
    let mut d = u64x4::from_slice(simd, &lanes[3]);
    for out in bits {
        let sum = a + d;
        let words: u16x16<S> = (((sum << 23) | (sum >> 41)) + a).bitcast();
        words.store_slice(out);
        let shifted = b << 17;
        c ^= a;
        d ^= b;
        b ^= c;
        a ^= d;
        c ^= shifted;
        d = (d << 45) | (d >> 19);
    }
    for (state, lane) in [a, b, c, d].into_iter().zip(lanes) {
        state.store_slice(lane);
    }
}

/// A table to draw from with replacement.
pub(super) struct Pool<'a, const W: usize> {
    rows: &'a [[f64; W]],
    pairs: Vec<[f64; W]>,
}

impl<'a, const W: usize> Pool<'a, W> {
    pub fn new(rows: &'a [[f64; W]]) -> Self {
        Self { rows, pairs: Vec::new() }
    }

    pub fn with_pairs(rows: &'a [[f64; W]]) -> Self {
        let mut pairs = Vec::new();
        if rows.len() <= MOST_PAIRED {
            pairs.reserve(rows.len() * rows.len());
            for &first in rows {
                pairs.extend(rows.iter().map(|&second| add(first, second)));
            }
        }
        Self { rows, pairs }
    }

    /// Adds `counts[i]` draws to `sums[i]`, using up the counts. Which rows are drawn depends
    /// only on the generators, the counts and the size of the table.
    pub fn add_draws(
        &self,
        draws: &mut Draws,
        counts: &mut [usize],
        sums: &mut [[f64; W]],
        workers: &Workers,
    ) -> Result<()> {
        let (chunks, rest) = self.rows.as_chunks::<CHUNK>();
        for (done, chunk) in chunks.iter().enumerate() {
            workers.checkpoint()?;
            let share = CHUNK as f64 / (self.rows.len() - done * CHUNK) as f64;
            for (count, sum) in counts.iter_mut().zip(&mut *sums) {
                let law = Binomial::new(*count as u64, share).map_err(invalid)?;
                let here = law.sample(draws.stream.generator()) as usize;
                *sum = add(*sum, draws.sum_from_chunk(chunk, here));
                *count -= here;
            }
        }
        if rest.is_empty() {
            return Ok(());
        }
        let paired = !self.pairs.is_empty();
        let table = if paired { &self.pairs } else { rest };
        let indices = Indices::below(table.len());
        let mut stream = draws.stream.clone();
        for (&count, sum) in counts.iter().zip(sums) {
            let entries = if paired { count / 2 } else { count };
            *sum = add(*sum, sum_from_table(table, &indices, &mut stream, entries));
            if paired && count % 2 == 1 {
                *sum = add(*sum, rest[stream.below(rest.len() as u32) as usize]);
            }
        }
        draws.stream = stream;
        Ok(())
    }
}

#[inline(always)]
fn sum_from_table<const W: usize>(
    table: &[[f64; W]],
    indices: &Indices<4>,
    stream: &mut Stream,
    count: usize,
) -> [f64; W] {
    let mut sums = [[0.0; W]; 4];
    for _ in 0..count / 4 {
        for (sum, index) in sums.iter_mut().zip(indices.draw(stream)) {
            *sum = add(*sum, table[index]);
        }
    }
    let sum = add(add(sums[0], sums[1]), add(sums[2], sums[3]));
    indices.draw(stream)[..count % 4].iter().fold(sum, |sum, &index| add(sum, table[index]))
}
