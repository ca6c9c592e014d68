//! Statistics of the sorted values: quantiles and trimmed means.

use super::ranks::drawn_quantiles;
use super::{STEPS_PER_BATCH, Task};
use crate::parallel::Workers;
use crate::resample::batch::Resamples;
use crate::resample::summary::{Position, quantiles, sort_window, sum_by};
use crate::resample::{Sampler, Scheme};
use crate::{Result, memory};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Order {
    Quantile(f64),
    /// The mean after this share of the values, rounded down, is cut from each end.
    TrimmedMean(f64),
}

impl Order {
    /// `alone` says that no other column must see the same resamples, which allows a shortcut.
    pub fn compute(
        self,
        values: &[f64],
        alone: bool,
        task: Task,
        out: &mut [f64],
        workers: &Workers,
    ) -> Result<()> {
        match (task, self) {
            (Task::Estimate, Self::Quantile(level)) => out.fill(quantiles(values, &[level])?[0]),
            (Task::Estimate, Self::TrimmedMean(cut)) => {
                let middle = middle_values(values, (cut * values.len() as f64) as usize)?;
                let centre = middle[middle.len() / 2];
                out.fill(centre + sum_by(&middle, |value| value - centre) / middle.len() as f64);
            }
            (Task::Jackknife(None), _) => self.without_each_row(values, out)?,
            (Task::Jackknife(Some(groups)), _) => {
                Ranked::new(values)?.fill(out, workers, |ranked, group, scratch| {
                    let counts = &mut scratch[..values.len()];
                    counts.fill(1.0);
                    let rows = groups.rows_of(group);
                    rows.iter().for_each(|&row| counts[ranked.rank(row)] = 0.0);
                    self.of_counts(&ranked.sorted, counts, values.len() - rows.len())
                })?;
            }
            (Task::Replicates(resamples), Self::Quantile(level))
                if alone
                    && matches!(
                        resamples.sampler.scheme(),
                        Scheme::Iid | Scheme::Poisson | Scheme::Bayesian
                    ) =>
            {
                drawn_quantiles(values, level, resamples, out, workers)?;
            }
            (Task::Replicates(resamples), _) => {
                Ranked::new(values)?.fill(out, workers, |ranked, replicate, weights| {
                    self.of_resample(ranked, resamples, replicate as u64, weights)
                })?;
            }
        }
        Ok(())
    }

    /// Leaving a row out moves the higher values down one rank, so one window serves all rows.
    fn without_each_row(self, values: &[f64], out: &mut [f64]) -> Result<()> {
        let left = values.len() - 1;
        let rows = out.iter_mut().zip(values);
        match self {
            Self::Quantile(level) => {
                let position = Position::of(level, left);
                let mut sorted = memory::collect(values.iter().copied())?;
                sort_window(&mut sorted, position.lower, position.upper + 1);
                for (out, &value) in rows {
                    let at = |rank: usize| sorted[rank + usize::from(value <= sorted[rank])];
                    *out = position.between(at(position.lower), at(position.upper));
                }
            }
            Self::TrimmedMean(cut) => {
                let middle = middle_values(values, (cut * left as f64) as usize)?;
                let (kept, centre) = (middle.len() - 1, middle[middle.len() / 2]);
                let total = sum_by(&middle, |value| value - centre);
                for (out, value) in rows {
                    let removed = value.clamp(middle[0], middle[kept]) - centre;
                    *out = centre + (total - removed) / kept as f64;
                }
            }
        }
        Ok(())
    }

    fn of_resample(
        self,
        ranked: &Ranked,
        resamples: &Resamples,
        replicate: u64,
        weights: &mut [f64],
    ) -> f64 {
        let mut stream = resamples.stream(replicate);
        if *resamples.sampler.scheme() == Scheme::Bayesian {
            // The first half of the scratch space is in rank order, the second in row order.
            let (by_rank, by_row) = weights.split_at_mut(ranked.sorted.len());
            Sampler::dirichlet(&mut stream, by_row);
            (0..).zip(by_row).for_each(|(row, weight)| by_rank[ranked.rank(row)] = *weight);
            return match self {
                Self::Quantile(level) => ranked.sorted[first_beyond(by_rank, level).0],
                Self::TrimmedMean(cut) => mean_between(&ranked.sorted, by_rank, cut, 1.0 - cut),
            };
        }
        let counts = &mut weights[..ranked.sorted.len()];
        counts.fill(0.0);
        let mut size = 0;
        resamples.sampler.draw(&mut stream, |row| {
            counts[ranked.rank(row)] += 1.0;
            size += 1;
        });
        self.of_counts(&ranked.sorted, counts, size)
    }

    /// The statistic of a sample of `size` values that holds `sorted[i]` `counts[i]` times.
    fn of_counts(self, sorted: &[f64], counts: &[f64], size: usize) -> f64 {
        match self {
            Self::Quantile(level) => {
                let position = Position::of(level, size);
                let (lower, before) = first_beyond(counts, position.lower as f64);
                let (further, _) = first_beyond(&counts[lower..], position.upper as f64 - before);
                position.between(sorted[lower], sorted[lower + further])
            }
            Self::TrimmedMean(cut) => {
                let dropped = (cut * size as f64).floor();
                mean_between(sorted, counts, dropped, size as f64 - dropped)
            }
        }
    }
}

/// The sorted values without `dropped` at each end.
fn middle_values(values: &[f64], dropped: usize) -> Result<Vec<f64>> {
    let mut sorted = memory::collect(values.iter().copied())?;
    sorted.sort_unstable_by(f64::total_cmp);
    sorted.truncate(values.len() - dropped);
    sorted.drain(..dropped);
    Ok(sorted)
}

/// The first index at which the running weight exceeds `limit` (else the last index), and the
/// weight before it.
fn first_beyond(weights: &[f64], limit: f64) -> (usize, f64) {
    let mut before = 0.0;
    for (index, weight) in weights[..weights.len() - 1].iter().enumerate() {
        if before + weight > limit {
            return (index, before);
        }
        before += weight;
    }
    (weights.len() - 1, before)
}

/// The weighted mean of the values whose running weight lies between `from` and `to`.
fn mean_between(sorted: &[f64], weights: &[f64], from: f64, to: f64) -> f64 {
    let (first, before) = first_beyond(weights, from);
    let centre = sorted[first];
    let (mut passed, mut sum) = (before + weights[first], 0.0);
    for (value, &weight) in sorted.iter().zip(weights).skip(first + 1) {
        if passed >= to {
            break;
        }
        // A value that was not drawn must not count even if it is infinite.
        sum += if weight > 0.0 { (value - centre) * weight.min(to - passed) } else { 0.0 };
        passed += weight;
    }
    if centre.is_finite() { centre + sum / (to - from) } else { centre }
}

struct Ranked {
    sorted: Vec<f64>,
    ranks: Vec<u32>,
}

impl Ranked {
    fn new(values: &[f64]) -> Result<Self> {
        let mut order = memory::collect(values.iter().copied().zip(0..values.len() as u32))?;
        order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut ranks = memory::filled(values.len(), 0)?;
        (0..).zip(&order).for_each(|(rank, &(_, row))| ranks[row as usize] = rank);
        Ok(Self { sorted: memory::collect(order.iter().map(|&(value, _)| value))?, ranks })
    }

    #[inline]
    fn rank(&self, row: u32) -> usize {
        self.ranks[row as usize] as usize
    }

    /// Sets `out[i]` to `value(self, i, scratch)`, where `scratch` has two numbers for each row.
    fn fill(
        &self,
        out: &mut [f64],
        workers: &Workers,
        value: impl Fn(&Self, usize, &mut [f64]) -> f64 + Sync,
    ) -> Result<()> {
        let steps = 4 * self.sorted.len();
        let (total, batch_size) =
            (steps.saturating_mul(out.len()), STEPS_PER_BATCH.div_ceil(steps));
        let batches = out.chunks_mut(batch_size).enumerate();
        workers.for_each(batches, total, Vec::new, |scratch, (number, batch)| {
            let scratch = memory::scratch(scratch, 2 * self.sorted.len())?;
            for (index, out) in (number * batch_size..).zip(&mut *batch) {
                *out = value(self, index, scratch);
            }
            workers.advance(batch.len());
            Ok(())
        })
    }
}
