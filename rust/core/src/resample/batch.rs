//! Resamples written out, for statistics that are computed elsewhere.

use super::{Purpose, Sampler, Scheme, Stream, indices};
use crate::{Result, ensure, memory};

/// The numbered resamples of one seed.
#[derive(Debug, Clone)]
pub struct Resamples {
    pub sampler: Sampler,
    pub seed: u64,
}

impl Resamples {
    pub fn stream(&self, replicate: u64) -> Stream {
        Stream::new(self.seed, replicate, Purpose::Resample)
    }

    /// Whether every resample has as many rows as the data.
    pub fn keep_size(&self) -> bool {
        match self.sampler.scheme() {
            Scheme::Poisson | Scheme::Balanced(_) => false,
            Scheme::Cluster(clusters) => {
                clusters.iter().all(|rows| rows.len() == clusters.rows_of(0).len())
            }
            _ => true,
        }
    }

    /// The rows of one resample.
    pub fn rows(&self, replicate: u64) -> Result<Vec<isize>> {
        let mut size = self.sampler.rows();
        if !self.keep_size() {
            size = 0;
            self.sampler.draw(&mut self.stream(replicate), |_| size += 1);
        }
        let mut rows = Vec::new();
        memory::reserve(&mut rows, size)?;
        self.sampler.draw(&mut self.stream(replicate), |row| rows.push(row as isize));
        Ok(rows)
    }

    /// Fills `batch` with consecutive resamples of `column`, from number `first` on.
    pub fn gather<T: Copy>(&self, first: u64, column: &[T], batch: &mut [T]) -> Result<()> {
        let rows = self.sampler.rows();
        ensure!(self.keep_size(), "resamples of different sizes cannot form a batch");
        ensure!(column.len() == rows, "the column has {} values for {rows} rows", column.len());
        for (replicate, resample) in (first..).zip(batch.chunks_exact_mut(rows)) {
            let mut stream = self.stream(replicate);
            if *self.sampler.scheme() == Scheme::Iid {
                indices::gather(stream, column, resample);
            } else {
                let mut slots = resample.iter_mut();
                self.sampler.draw(&mut stream, |row| {
                    if let Some(slot) = slots.next() {
                        *slot = column[row as usize];
                    }
                });
            }
        }
        Ok(())
    }

    /// Fills `batch` with consecutive sets of Bayesian weights, from number `first` on.
    pub fn weights(&self, first: u64, batch: &mut [f64]) {
        for (replicate, weights) in (first..).zip(batch.chunks_exact_mut(self.sampler.rows())) {
            Sampler::dirichlet(&mut self.stream(replicate), weights);
        }
    }
}
