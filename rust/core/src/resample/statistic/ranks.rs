//! The shortcut for a quantile: a replicate in constant time, whatever the size of the data.

use rand_distr::{Binomial, Distribution, Exp1, Gamma};

use super::{in_batches, invalid, poisson_size};
use crate::parallel::Workers;
use crate::resample::batch::Resamples;
use crate::resample::summary::{Position, sort_window};
use crate::resample::{Scheme, Stream};
use crate::{Result, memory};

/// Draws the ranks in the data of the one or two values that each replicate rests on, then sorts
/// only the window of ranks that came up. For the iid, Poisson and Bayesian schemes.
pub(super) fn drawn_quantiles(
    values: &[f64],
    level: f64,
    resamples: &Resamples,
    out: &mut [f64],
    workers: &Workers,
) -> Result<()> {
    let rows = values.len();
    let usual = RankLaw::new(level, rows)?;
    let mut drawn = memory::filled(out.len(), (0, 0, rows as u32))?;
    in_batches(resamples, (30, 1), &mut drawn, workers, |mut stream, batch| {
        for (lower, upper, size) in batch {
            (*lower, *upper) = match resamples.sampler.scheme() {
                // Running Dirichlet weights are sorted uniforms: count those below the level.
                Scheme::Bayesian => {
                    let law = Binomial::new(rows as u64 - 1, level).map_err(invalid)?;
                    let rank = law.sample(stream.generator()) as u32;
                    (rank, rank)
                }
                Scheme::Poisson => {
                    *size = poisson_size(&mut stream, rows)? as u32;
                    RankLaw::new(level, *size as usize)?.draw(&mut stream, rows)
                }
                _ => usual.draw(&mut stream, rows),
            };
        }
        Ok(())
    })?;
    let (first, last) = drawn.iter().fold((u32::MAX, 0), |(first, last), &(lower, upper, _)| {
        (first.min(lower), last.max(upper))
    });
    let mut sorted = memory::collect(values.iter().copied())?;
    sort_window(&mut sorted, first as usize, last as usize);
    for (out, &(lower, upper, size)) in out.iter_mut().zip(&drawn) {
        let usual_size = size as usize == rows;
        let position = if usual_size { usual.position } else { Position::of(level, size as usize) };
        *out = position.between(sorted[lower as usize], sorted[upper as usize]);
    }
    Ok(())
}

/// A resample's k-th smallest value has rank floor(nU) in the data, where U is the k-th smallest
/// of as many uniforms. The gaps between sorted uniforms are exponentials over their sum.
struct RankLaw {
    position: Position,
    gaps_below: Gamma<f64>,
    gaps_above: Gamma<f64>,
}

impl RankLaw {
    fn new(level: f64, size: usize) -> Result<Self> {
        let position = Position::of(level, size);
        let gaps = |count: usize| Gamma::new(count as f64, 1.0).map_err(invalid);
        let (gaps_below, gaps_above) = (gaps(position.lower + 1)?, gaps(size - position.upper)?);
        Ok(Self { position, gaps_below, gaps_above })
    }

    #[inline]
    fn draw(&self, stream: &mut Stream, rows: usize) -> (u32, u32) {
        let generator = stream.generator();
        let lower = self.gaps_below.sample(generator);
        let interpolates = self.position.upper > self.position.lower;
        let gap: f64 = if interpolates { Exp1.sample(generator) } else { 0.0 };
        let scale = rows as f64 / (lower + gap + self.gaps_above.sample(generator));
        let rank = |uniform: f64| ((uniform * scale) as u32).min(rows as u32 - 1);
        (rank(lower), rank(lower + gap))
    }
}
