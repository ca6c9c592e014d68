//! The resampling schemes, shared by the bootstrap and the ensembles.

use super::geometric::Geometric;
use super::{Stream, indices};
use crate::{Result, ensure, memory};

/// The most rows, or draws, that a resample may have: row numbers and counts are 32 bits wide.
const MOST_ROWS: usize = i32::MAX as usize;

/// Rows sorted into strata or clusters. No group is empty.
#[derive(Debug, Clone, PartialEq)]
pub struct Groups {
    rows: Vec<u32>,
    starts: Vec<u32>,
}

impl Groups {
    /// Groups in the order of their labels, from one label per row.
    pub fn from_labels(labels: &[u32]) -> Result<Self> {
        let mut rows = memory::collect(0..labels.len() as u32)?;
        rows.sort_unstable_by_key(|&row| (labels[row as usize], row));
        let mut starts = vec![0];
        for group in rows.chunk_by(|&a, &b| labels[a as usize] == labels[b as usize]) {
            starts.push(starts[starts.len() - 1] + group.len() as u32);
        }
        Ok(Self { rows, starts })
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn rows_of(&self, group: usize) -> &[u32] {
        &self.rows[self.starts[group] as usize..self.starts[group + 1] as usize]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        (0..self.count()).map(|group| self.rows_of(group))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Scheme {
    Iid,
    /// Within each stratum, keeping its size.
    Stratified(Groups),
    /// From each stratum, as many rows as the smallest has.
    Balanced(Groups),
    /// Whole groups.
    Cluster(Groups),
    /// Independent Poisson counts.
    Poisson,
    /// Rubin's flat Dirichlet weights.
    Bayesian,
    /// Blocks of geometric length with this mean, wrapping around the end.
    Stationary(f64),
    /// Blocks of this length, wrapping around the end.
    Circular(usize),
    /// Blocks of this length that lie inside the series.
    Moving(usize),
}

impl Scheme {
    pub fn named(name: &str, labels: Option<&[u32]>, block_length: Option<f64>) -> Result<Self> {
        let groups = || {
            ensure!(labels.is_some(), "scheme {name:?} needs groups");
            Groups::from_labels(labels.unwrap_or_default())
        };
        let length = || {
            ensure!(block_length.is_some(), "scheme {name:?} needs a block_length");
            checked_length(block_length.unwrap_or_default())
        };
        let whole_length = || {
            let length = length()?;
            ensure!(
                length.fract() == 0.0,
                "scheme {name:?} needs a whole block_length, got {length}"
            );
            Ok(length as usize)
        };
        Ok(match name {
            "iid" => Self::Iid,
            "stratified" => Self::Stratified(groups()?),
            "balanced" => Self::Balanced(groups()?),
            "cluster" => Self::Cluster(groups()?),
            "poisson" => Self::Poisson,
            "bayesian" => Self::Bayesian,
            "stationary" => Self::Stationary(length()?),
            "circular" => Self::Circular(whole_length()?),
            "moving" => Self::Moving(whole_length()?),
            _ => return Err(crate::Error::Invalid(format!("unknown scheme {name:?}"))),
        })
    }

    pub fn groups(&self) -> Option<&Groups> {
        match self {
            Self::Stratified(groups) | Self::Balanced(groups) | Self::Cluster(groups) => {
                Some(groups)
            }
            _ => None,
        }
    }

    pub fn block_length(&self) -> Option<f64> {
        match *self {
            Self::Stationary(length) => Some(length),
            Self::Circular(length) | Self::Moving(length) => Some(length as f64),
            _ => None,
        }
    }
}

/// A scheme checked against a number of rows. No resample that it draws is empty.
#[derive(Debug, Clone, PartialEq)]
pub struct Sampler {
    scheme: Scheme,
    rows: usize,
    draws: usize,
    replace: bool,
    random_lengths: Option<Geometric>,
}

impl Sampler {
    /// Resamples of the scheme's usual size.
    pub fn new(scheme: Scheme, rows: usize) -> Result<Self> {
        Self::sized(scheme, rows, rows, true)
    }

    /// Resamples of `draws / rows` times the usual size, with or without replacement.
    pub fn sized(scheme: Scheme, rows: usize, draws: usize, replace: bool) -> Result<Self> {
        ensure!(rows > 0 && draws > 0, "cannot draw {draws} of {rows} rows");
        ensure!(
            rows.max(draws) <= MOST_ROWS,
            "cannot draw {draws} of {rows} rows: the limit is {MOST_ROWS}"
        );
        if let Some(groups) = scheme.groups() {
            let labels = groups.rows.len();
            ensure!(labels == rows, "groups has {labels} labels for {rows} rows");
        }
        if let Some(length) = scheme.block_length() {
            checked_length(length)?;
            ensure!(length <= rows as f64, "block_length {length} exceeds the {rows} rows");
        }
        ensure!(
            scheme != Scheme::Bayesian || draws == rows,
            "scheme \"bayesian\" weights all {rows} rows and cannot draw {draws}"
        );
        ensure!(
            replace || scheme == Scheme::Iid || scheme.groups().is_some(),
            "only the schemes iid, stratified, balanced and cluster can draw without replacement"
        );
        ensure!(replace || draws <= rows, "cannot draw {draws} of {rows} rows without replacement");
        let random_lengths = match scheme {
            Scheme::Stationary(mean) => Some(Geometric::new(mean)),
            _ => None,
        };
        Ok(Self { scheme, rows, draws, replace, random_lengths })
    }

    pub fn scheme(&self) -> &Scheme {
        &self.scheme
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Calls `emit` with each row of one resample, in order. The Bayesian scheme emits every row
    /// once; its randomness is in [`Self::dirichlet`].
    #[inline]
    pub fn draw(&self, stream: &mut Stream, mut emit: impl FnMut(u32)) {
        match &self.scheme {
            Scheme::Iid => self.pick(stream, self.rows, self.draws, emit),
            Scheme::Stratified(strata) | Scheme::Balanced(strata) => {
                let cap = match self.scheme {
                    Scheme::Balanced(_) => strata.iter().map(<[u32]>::len).min(),
                    _ => None,
                };
                for rows in strata.iter() {
                    let count = self.scaled(cap.unwrap_or(rows.len()));
                    self.pick(stream, rows.len(), count, |index| emit(rows[index as usize]));
                }
            }
            Scheme::Cluster(clusters) => {
                self.pick(stream, clusters.count(), self.scaled(clusters.count()), |cluster| {
                    clusters.rows_of(cluster as usize).iter().for_each(|&row| emit(row));
                });
            }
            // Independent Poisson counts are a Poisson number of uniform draws.
            Scheme::Poisson => {
                let total = positive_poisson(stream, self.draws as f64);
                self.pick(stream, self.rows, total, emit);
            }
            Scheme::Bayesian => (0..self.rows as u32).for_each(emit),
            Scheme::Stationary(_) | Scheme::Circular(_) | Scheme::Moving(_) => {
                self.draw_blocks(stream, |start, length| {
                    let before_end = length.min(self.rows - start);
                    (start..start + before_end).for_each(|row| emit(row as u32));
                    (0..length - before_end).for_each(|row| emit((row % self.rows) as u32));
                });
            }
        }
    }

    /// Calls `emit(start, length)` with each block of one resample; a block may wrap around the
    /// end. Schemes without blocks emit nothing.
    #[inline]
    pub fn draw_blocks(&self, stream: &mut Stream, mut emit: impl FnMut(usize, usize)) {
        let (starts, fixed_length) = match self.scheme {
            Scheme::Stationary(_) => (self.rows, 0),
            Scheme::Circular(length) => (self.rows, length),
            Scheme::Moving(length) => (self.rows - length + 1, length),
            _ => return,
        };
        let mut remaining = self.draws;
        while remaining > 0 {
            let start = stream.below(starts as u32) as usize;
            let length = self.random_lengths.as_ref().map_or(fixed_length, |law| law.draw(stream));
            let length = length.min(remaining);
            emit(start, length);
            remaining -= length;
        }
    }

    /// Fills `weights` with a flat Dirichlet draw, which sums to one.
    pub fn dirichlet(stream: &mut Stream, weights: &mut [f64]) {
        weights.fill_with(|| stream.exponential());
        let scale = 1.0 / weights.iter().sum::<f64>();
        weights.iter_mut().for_each(|weight| *weight *= scale);
    }

    fn scaled(&self, size: usize) -> usize {
        ((size * self.draws + self.rows / 2) / self.rows).max(1)
    }

    /// Emits `count` numbers below `size`.
    #[inline]
    fn pick(&self, stream: &mut Stream, size: usize, count: usize, mut emit: impl FnMut(u32)) {
        if self.replace {
            indices::each(stream, size, count, |index| emit(index as u32));
        } else {
            // Selection sampling: one pass and no memory.
            let mut needed = count as u32;
            for index in 0..size as u32 {
                if stream.below(size as u32 - index) < needed {
                    emit(index);
                    needed -= 1;
                }
            }
        }
    }
}

fn checked_length(length: f64) -> Result<f64> {
    ensure!(length >= 1.0, "block_length must be at least 1, got {length}");
    Ok(length)
}

/// A Poisson count given that it is not zero, as a sum of small counts found by inversion.
fn positive_poisson(stream: &mut Stream, mean: f64) -> usize {
    // exp(-64) is far from underflow, and the running sum of probabilities stays accurate.
    let parts = (mean / 64.0).ceil();
    let rate = mean / parts;
    let chance_of_zero = libm::exp(-rate);
    loop {
        let mut total = 0;
        for _ in 0..parts as usize {
            let (mut count, mut chance, mut left) = (0, chance_of_zero, stream.uniform());
            while left > chance && chance > 0.0 {
                left -= chance;
                count += 1;
                chance *= rate / count as f64;
            }
            total += count;
        }
        if total > 0 {
            return total;
        }
    }
}
