//! Geometric block lengths, by inversion with a table that spares most logarithms.

use super::Stream;

/// With blocks of 20, 97% of draws fall in a bucket that holds one length only.
const BUCKET_BITS: u32 = 12;
const BUCKETS: usize = 1 << BUCKET_BITS;

/// The law on 1, 2, ... with a given mean, which is at least 1.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Geometric {
    /// The length for each slice of the unit interval, or 0 where the slice spans several.
    lengths: Box<[u16; BUCKETS]>,
    scale: f64,
}

impl Geometric {
    pub fn new(mean: f64) -> Self {
        let mut lengths = Box::new([0; BUCKETS]);
        let mut upper = BUCKETS as f64;
        for length in 1..=u16::MAX {
            let lower = upper * (1.0 - 1.0 / mean);
            if upper - lower < 1.0 {
                break;
            }
            lengths[lower.ceil() as usize..upper as usize].fill(length);
            upper = lower;
        }
        Self { lengths, scale: 1.0 / libm::log1p(-1.0 / mean) }
    }

    #[inline(always)]
    pub fn draw(&self, stream: &mut Stream) -> usize {
        let word = stream.word();
        match self.lengths[(word >> (64 - BUCKET_BITS)) as usize] {
            0 => self.invert(word),
            length => length.into(),
        }
    }

    #[cold]
    fn invert(&self, word: u64) -> usize {
        1 + (libm::log(Stream::as_uniform(word)) * self.scale) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resample::Purpose;

    #[test]
    fn the_table_agrees_with_inversion() {
        for mean in [1.0, 1.001, 2.0, 2.6, 20.0, 4096.0, 1e9] {
            let law = Geometric::new(mean);
            let mut stream = Stream::new(0, 0, Purpose::Resample);
            for _ in 0..20_000 {
                let inverted = law.invert(stream.clone().word());
                assert_eq!(law.draw(&mut stream), inverted, "mean {mean}");
            }
        }
    }
}
