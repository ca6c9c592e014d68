//! Storage for many sides' sums.

use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};

use crate::simd::each;
use crate::{Result, memory};

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(32))]
struct Quad([f64; 4]);

/// A buffer that only grows, aligned so that no vector of sums straddles two cache lines.
#[derive(Clone, Default)]
pub struct Sums(Vec<Quad>);

impl Sums {
    /// The first `len` numbers, a multiple of four. Their values are left over.
    #[inline(always)]
    pub fn scratch(&mut self, len: usize) -> Result<&mut [f64]> {
        memory::scratch(&mut self.0, len / 4).map(bytemuck::cast_slice_mut)
    }

    #[inline(always)]
    pub fn quads(&self) -> &[[f64; 4]] {
        bytemuck::cast_slice(&self.0)
    }
}

impl Deref for Sums {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for Sums {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// Makes `running` the running sums of `bins` or, without them, of its own contents.
#[inline(always)]
pub fn accumulate(bins: Option<&[f64]>, running: &mut [f64], width: usize) {
    let (quads, stride) = (running.as_chunks_mut::<4>().0, width / 4);
    let bins = bins.map(|bins| &bins.as_chunks::<4>().0[..quads.len()]);
    let mut last = [0.0; 4];
    for at in 0..quads.len() {
        let own = bins.map_or(quads[at], |bins| bins[at]);
        // With one quad to a bin, the sum stays in a register.
        let before = if stride == 1 {
            last
        } else {
            at.checked_sub(stride).map_or([0.0; 4], |at| quads[at])
        };
        last = each(|k| before[k] + own[k]);
        quads[at] = last;
    }
}
