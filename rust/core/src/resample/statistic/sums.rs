//! Sums of per-row terms over resamples, by the quickest exact route for each scheme.

use rand_distr::{Distribution, Exp1};

use super::pool::{Draws, Pool, add, subtract};
use super::{Task, in_batches, poisson_size};
use crate::parallel::Workers;
use crate::resample::batch::Resamples;
use crate::resample::{Groups, Scheme};
use crate::{Error, Result, memory};

/// Replicates that draw from one chunk of a pool while it is in the cache.
const REPLICATES_PER_PASS: usize = 8;

/// The statistic, given the means of the terms and the size of the sample.
type Finish<'a, const W: usize> = &'a (dyn Fn([f64; W], f64) -> f64 + Sync);

/// A statistic as `W` terms for each row and a function of their means.
pub(super) struct Terms<'a, const W: usize> {
    rows: Vec<[f64; W]>,
    finish: Finish<'a, W>,
}

impl<'a, const W: usize> Terms<'a, W> {
    pub fn new(
        rows: impl ExactSizeIterator<Item = [f64; W]>,
        finish: Finish<'a, W>,
    ) -> Result<Self> {
        Ok(Self { rows: memory::collect(rows)?, finish })
    }

    pub fn compute(&self, task: Task, out: &mut [f64], workers: &Workers) -> Result<()> {
        let size = self.rows.len() as f64;
        match task {
            Task::Replicates(resamples) => return self.replicates(resamples, out, workers),
            Task::Estimate => out.fill(self.value(total(&self.rows), size)),
            Task::Jackknife(None) => {
                let total = total(&self.rows);
                for (out, &row) in out.iter_mut().zip(&self.rows) {
                    *out = self.value(subtract(total, row), size - 1.0);
                }
            }
            Task::Jackknife(Some(groups)) => {
                let total = total(&self.rows);
                for (out, rows) in out.iter_mut().zip(groups.iter()) {
                    *out = self.value(subtract(total, self.sum_of(rows)), size - rows.len() as f64);
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn value(&self, sums: [f64; W], size: f64) -> f64 {
        (self.finish)(sums.map(|sum| sum / size), size)
    }

    fn sum_of(&self, rows: &[u32]) -> [f64; W] {
        rows.iter().fold([0.0; W], |sum, &row| add(sum, self.rows[row as usize]))
    }

    fn replicates(&self, resamples: &Resamples, out: &mut [f64], workers: &Workers) -> Result<()> {
        match resamples.sampler.scheme() {
            Scheme::Iid | Scheme::Poisson => self.of_rows(resamples, out, workers),
            Scheme::Stratified(strata) => self.of_strata(strata, resamples, out, workers),
            Scheme::Cluster(clusters) => self.of_clusters(clusters, resamples, out, workers),
            Scheme::Bayesian => self.of_weights(resamples, out, workers),
            Scheme::Stationary(_) | Scheme::Circular(_) | Scheme::Moving(_) => {
                self.of_blocks(resamples, out, workers)
            }
            Scheme::Balanced(_) => {
                Err(Error::Invalid("scheme \"balanced\" is for classifiers only".into()))
            }
        }
    }

    fn of_rows(&self, resamples: &Resamples, out: &mut [f64], workers: &Workers) -> Result<()> {
        let size = self.rows.len();
        let pool = Pool::with_pairs(&self.rows);
        let poisson = *resamples.sampler.scheme() == Scheme::Poisson;
        in_batches(resamples, pooled_cost(size), out, workers, |mut stream, out| {
            let mut draw_size = || if poisson { poisson_size(&mut stream, size) } else { Ok(size) };
            let sizes = out.iter().map(|_| draw_size()).collect::<Result<Vec<_>>>()?;
            let mut sums = vec![[0.0; W]; out.len()];
            pool.add_draws(&mut Draws::new(stream)?, &mut sizes.clone(), &mut sums, workers)?;
            self.fill(out, &sums, |replicate| sizes[replicate] as f64);
            Ok(())
        })
    }

    fn of_strata(
        &self,
        strata: &Groups,
        resamples: &Resamples,
        out: &mut [f64],
        workers: &Workers,
    ) -> Result<()> {
        let size = self.rows.len();
        let mut sorted = Vec::new();
        memory::reserve(&mut sorted, size)?;
        sorted.extend(strata.iter().flatten().map(|&row| self.rows[row as usize]));
        let mut rest = sorted.as_slice();
        let pools = strata.iter().map(|rows| rest.split_off(..rows.len()).unwrap_or_default());
        let pools = memory::collect(pools.map(Pool::new))?;
        in_batches(resamples, pooled_cost(size), out, workers, |stream, out| {
            let mut draws = Draws::new(stream)?;
            let (mut counts, mut sums) = (vec![0; out.len()], vec![[0.0; W]; out.len()]);
            for (pool, rows) in pools.iter().zip(strata.iter()) {
                counts.fill(rows.len());
                pool.add_draws(&mut draws, &mut counts, &mut sums, workers)?;
            }
            self.fill(out, &sums, |_| size as f64);
            Ok(())
        })
    }

    /// Draws cluster totals, and with the same draws the clusters' sizes.
    fn of_clusters(
        &self,
        clusters: &Groups,
        resamples: &Resamples,
        out: &mut [f64],
        workers: &Workers,
    ) -> Result<()> {
        let totals = memory::collect(clusters.iter().map(|rows| self.sum_of(rows)))?;
        let sizes = memory::collect(clusters.iter().map(|rows| [rows.len() as f64]))?;
        let (totals, sizes) = (Pool::with_pairs(&totals), Pool::with_pairs(&sizes));
        in_batches(resamples, pooled_cost(2 * clusters.count()), out, workers, |stream, out| {
            let mut draws = Draws::new(stream)?;
            let mut counts = vec![clusters.count(); out.len()];
            let (mut sums, mut rows) = (vec![[0.0; W]; out.len()], vec![[0.0]; out.len()]);
            totals.add_draws(&mut draws.clone(), &mut counts.clone(), &mut sums, workers)?;
            sizes.add_draws(&mut draws, &mut counts, &mut rows, workers)?;
            self.fill(out, &sums, |replicate| rows[replicate][0]);
            Ok(())
        })
    }

    /// Exponential weights divided by their sum are flat Dirichlet weights.
    fn of_weights(&self, resamples: &Resamples, out: &mut [f64], workers: &Workers) -> Result<()> {
        in_batches(resamples, (4 * self.rows.len(), 1), out, workers, |mut stream, out| {
            out.fill_with(|| {
                let (mut sums, mut total_weight) = ([0.0; W], 0.0);
                for row in &self.rows {
                    let weight: f64 = Exp1.sample(stream.generator());
                    sums = add(sums, row.map(|term| term * weight));
                    total_weight += weight;
                }
                self.value(sums, total_weight)
            });
            Ok(())
        })
    }

    /// A block's sum is a difference of running sums, which go round the series twice.
    fn of_blocks(&self, resamples: &Resamples, out: &mut [f64], workers: &Workers) -> Result<()> {
        let size = self.rows.len();
        let mut running = memory::filled(2 * size + 1, [0.0; W])?;
        let mut sum = [0.0; W];
        for (slot, &row) in running[1..].iter_mut().zip(self.rows.iter().chain(&self.rows)) {
            sum = add(sum, row);
            *slot = sum;
        }
        let length = resamples.sampler.scheme().block_length().unwrap_or(1.0);
        let steps = 20 + 4 * (size as f64 / length) as usize;
        in_batches(resamples, (steps, 1), out, workers, |mut stream, out| {
            out.fill_with(|| {
                let mut sums = [0.0; W];
                resamples.sampler.draw_blocks(&mut stream, |start, length| {
                    sums = add(sums, subtract(running[start + length], running[start]));
                });
                self.value(sums, size as f64)
            });
            Ok(())
        })
    }

    fn fill(&self, out: &mut [f64], sums: &[[f64; W]], size_of: impl Fn(usize) -> f64) {
        for (replicate, (out, &sums)) in out.iter_mut().zip(sums).enumerate() {
            *out = self.value(sums, size_of(replicate));
        }
    }
}

/// The same for every width, so that all statistics of moments see the same draws.
fn pooled_cost(draws: usize) -> (usize, usize) {
    (10 + draws / 2, REPLICATES_PER_PASS)
}

/// A pairwise sum, whose rounding error hardly grows with the rows.
fn total<const W: usize>(rows: &[[f64; W]]) -> [f64; W] {
    if rows.len() <= 32 {
        return rows.iter().copied().fold([0.0; W], add);
    }
    let (left, right) = rows.split_at(rows.len() / 2);
    add(total(left), total(right))
}
