//! Runs of numbers, laid out to compress well and to be read without being unpacked.
//!
//! Integers are stored as byte planes: every number's lowest byte, then every second byte, and so
//! on while any is not zero. Floats repeat (thresholds lie between the same training values, and
//! pure leaves hold the targets), so they are stored as indices into their sorted distinct values.

use super::cursor::{Cursor, length_bytes, narrow, out_of_range};
use crate::{Error, Result, ensure, memory};

/// A stream being written. Floats are held as their bits, so every one comes back exactly.
#[derive(Default)]
pub struct Pending(Vec<u64>);

impl Pending {
    #[inline]
    pub fn push(&mut self, number: u64) -> Result<()> {
        memory::reserve(&mut self.0, 1)?;
        self.0.push(number);
        Ok(())
    }

    #[inline]
    pub fn push_floats(&mut self, floats: &[f64]) -> Result<()> {
        floats.iter().try_for_each(|float| self.push(float.to_bits()))
    }

    pub fn write_integers(self, out: &mut Vec<u8>) -> Result<()> {
        let any_bits = self.0.iter().fold(1, |bits, number| bits | number);
        let planes = any_bits.ilog2() as usize / 8 + 1;
        memory::reserve(out, 9 + planes * self.0.len())?;
        out.extend(length_bytes(self.0.len()));
        out.push(planes as u8);
        for plane in 0..planes {
            out.extend(self.0.iter().map(|number| (number >> (8 * plane)) as u8));
        }
        Ok(())
    }

    pub fn write_floats(mut self, out: &mut Vec<u8>) -> Result<()> {
        let mut sorted = memory::collect(self.0.iter().copied().enumerate())?;
        sorted.sort_unstable_by_key(|&(_, bits)| bits);
        let (mut gaps, mut previous) = (Self::default(), 0);
        for (equals, index) in sorted.chunk_by(|a, b| a.1 == b.1).zip(0..) {
            gaps.push(equals[0].1 - previous)?;
            previous = equals[0].1;
            equals.iter().for_each(|&(place, _)| self.0[place] = index);
        }
        gaps.write_integers(out)?;
        self.write_integers(out)
    }
}

/// There is at least one plane, so a stream has no more numbers than bytes.
pub struct Integers<'a> {
    planes: &'a [u8],
    count: usize,
    taken: usize,
    /// The run of numbers that the next one is in.
    run: [u64; RUN],
}

/// Numbers put together from their planes at once, which runs in vectors.
const RUN: usize = 256;

impl<'a> Integers<'a> {
    pub fn read(cursor: &mut Cursor<'a>) -> Result<Self> {
        let (count, planes) = (cursor.length()?, cursor.take(1)?[0]);
        ensure!((1..=8).contains(&planes), "a stream has numbers of {planes} bytes");
        Ok(Self {
            planes: cursor.take(count.saturating_mul(planes.into()))?,
            count,
            taken: 0,
            run: [0; RUN],
        })
    }

    pub fn left(&self) -> usize {
        self.count - self.taken
    }

    #[inline(always)]
    pub fn next<T: TryFrom<u64>>(&mut self) -> Result<T> {
        if self.taken == self.count {
            return Err(exhausted());
        }
        if self.taken.is_multiple_of(RUN) {
            self.join_planes();
        }
        self.taken += 1;
        narrow(self.run[(self.taken - 1) % RUN])
    }

    #[inline(never)]
    fn join_planes(&mut self) {
        self.run.fill(0);
        for plane in self.planes.rchunks_exact(self.count) {
            for (number, &byte) in self.run.iter_mut().zip(&plane[self.taken..]) {
                *number = *number << 8 | u64::from(byte);
            }
        }
    }

    pub fn several<T: TryFrom<u64>>(&mut self, count: usize) -> Result<Vec<T>> {
        let mut numbers = with_room(count, self.left())?;
        for _ in 0..count {
            numbers.push(self.next()?);
        }
        Ok(numbers)
    }
}

pub struct Floats<'a> {
    distinct: Vec<u64>,
    indices: Integers<'a>,
}

impl<'a> Floats<'a> {
    pub fn read(cursor: &mut Cursor<'a>) -> Result<Self> {
        let mut gaps = Integers::read(cursor)?;
        let mut distinct: Vec<u64> = gaps.several(gaps.left())?;
        let mut bits = 0_u64;
        for entry in &mut distinct {
            bits = bits.wrapping_add(*entry);
            *entry = bits;
        }
        Ok(Self { distinct, indices: Integers::read(cursor)? })
    }

    pub fn left(&self) -> usize {
        self.indices.left()
    }

    #[inline(always)]
    pub fn next(&mut self) -> Result<f64> {
        let index: usize = self.indices.next()?;
        let bits = self.distinct.get(index).ok_or_else(|| out_of_range(index as u64))?;
        Ok(f64::from_bits(*bits))
    }

    /// Replaces `floats` with the next `count`.
    pub fn fill(&mut self, floats: &mut Vec<f64>, count: usize) -> Result<()> {
        check_claim(count, self.left())?;
        memory::resize(floats, count, 0.0)?;
        floats.iter_mut().try_for_each(|float| self.next().map(|next| *float = next))
    }
}

/// Call before allocating for a count that the file claims.
pub fn check_claim(count: usize, left: usize) -> Result<()> {
    if count <= left { Ok(()) } else { Err(exhausted()) }
}

/// An empty vector for `count` items, each of which takes one of the `left` numbers of a stream.
pub fn with_room<T>(count: usize, left: usize) -> Result<Vec<T>> {
    check_claim(count, left)?;
    let mut items = Vec::new();
    memory::reserve(&mut items, count).map(|()| items)
}

#[cold]
fn exhausted() -> Error {
    Error::Invalid("a stream of numbers ends too soon".into())
}
