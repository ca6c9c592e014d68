//! The rows and columns of each member of an ensemble, rebuilt on demand from one seed.

use super::{Purpose, Sampler, Scheme, Stream};
use crate::{Result, ensure, memory};

/// Everything that determines the bags.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct BagPlan {
    pub rows: usize,
    pub columns: usize,
    pub seed: u64,
    /// Without a scheme, every member has every row once.
    pub scheme: Option<String>,
    pub draws: Option<usize>,
    pub replace: bool,
    pub groups: Option<Vec<u32>>,
    pub block_length: Option<f64>,
    pub weights: Option<Vec<f64>>,
    /// Rows by outputs: classes that get equal weight within each bag.
    pub balance: Option<Vec<u32>>,
    pub columns_per_member: Option<usize>,
    pub replace_columns: bool,
}

#[derive(Debug, Clone)]
pub struct Bags {
    plan: BagPlan,
    sampler: Option<Sampler>,
    /// The rows of positive weight, if some have none: the sampler knows only these.
    active: Option<Vec<u32>>,
}

impl Bags {
    pub fn new(plan: BagPlan) -> Result<Self> {
        let BagPlan { rows, columns, .. } = plan;
        ensure!(rows > 0, "there are no rows to draw from");
        let drawn = plan.columns_per_member.unwrap_or(columns);
        ensure!((1..=columns).contains(&drawn), "cannot draw {drawn} of {columns} columns");
        if let Some(groups) = &plan.groups {
            ensure!(groups.len() == rows, "groups has {} labels for {rows} rows", groups.len());
        }
        if let Some(classes) = &plan.balance {
            ensure!(
                classes.len().is_multiple_of(rows)
                    && classes.iter().all(|&class| (class as usize) < crate::table::MOST_COLUMNS),
                "the classes to balance do not match the {rows} rows"
            );
        }
        let active = plan.weights.as_ref().map(|w| active_rows(w, rows)).transpose()?.flatten();
        let sampler = plan.scheme.as_ref().map(|name| {
            let kept = active.as_ref().map_or(rows, Vec::len);
            let kept_groups = plan.groups.as_ref().zip(active.as_ref()).map(|(groups, active)| {
                active.iter().map(|&row| groups[row as usize]).collect::<Vec<_>>()
            });
            let groups = kept_groups.as_deref().or(plan.groups.as_deref());
            let draws = plan.draws.map_or(kept, |draws| draws.saturating_mul(kept).div_ceil(rows));
            Sampler::sized(
                Scheme::named(name, groups, plan.block_length)?,
                kept,
                draws,
                plan.replace,
            )
        });
        Ok(Self { sampler: sampler.transpose()?, active, plan })
    }

    pub fn plan(&self) -> &BagPlan {
        &self.plan
    }

    /// How often each row is in the member's bag.
    ///
    /// Weights multiply the drawn counts, which are then rounded at random. Drawing in proportion
    /// to weight would instead put heavy rows in every bag, and leave them no out-of-bag estimate.
    pub fn counts(&self, member: usize, counts: &mut Vec<u32>) -> Result<()> {
        counts.clear();
        memory::resize(counts, self.plan.rows, 0)?;
        let Some(sampler) = self.sampler.as_ref().filter(|s| *s.scheme() != Scheme::Bayesian)
        else {
            match &self.active {
                Some(active) => active.iter().for_each(|&row| counts[row as usize] = 1),
                None => counts.fill(1),
            }
            return Ok(());
        };
        let mut stream = Stream::new(self.plan.seed, member as u64, Purpose::Resample);
        match &self.active {
            Some(active) => {
                sampler.draw(&mut stream, |at| counts[active[at as usize] as usize] += 1)
            }
            None => sampler.draw(&mut stream, |row| counts[row as usize] += 1),
        }
        if !self.keeps_weights_real()
            && let Some(factors) = self.factors(counts)?
        {
            let rounded = round_in(counts, &relative_to_mean(factors), &mut stream)?;
            // Only light rows were drawn and all rounded to nothing: keep them as drawn.
            if rounded.iter().any(|&count| count > 0) {
                *counts = rounded;
            }
        }
        Ok(())
    }

    pub fn are_resamples(&self) -> bool {
        self.sampler.is_some()
    }

    /// Whether every member's weights are its counts.
    pub fn weights_are_counts(&self) -> bool {
        match &self.sampler {
            Some(s) if *s.scheme() == Scheme::Bayesian => false,
            Some(_) if !self.keeps_weights_real() => true,
            _ => self.plan.weights.is_none() && self.plan.balance.is_none(),
        }
    }

    /// The weight of each row in the member's fit, with `counts` as scratch.
    pub fn weights(
        &self,
        member: usize,
        counts: &mut Vec<u32>,
        weights: &mut Vec<f64>,
    ) -> Result<()> {
        self.counts(member, counts)?;
        weights.clear();
        memory::reserve(weights, counts.len())?;
        weights.extend(counts.iter().map(|&count| f64::from(count)));
        let factors = match &self.sampler {
            None => self.factors(counts)?,
            Some(sampler) if self.keeps_weights_real() => {
                if *sampler.scheme() == Scheme::Bayesian {
                    let mut stream = Stream::new(self.plan.seed, member as u64, Purpose::Resample);
                    weights
                        .iter_mut()
                        .filter(|w| **w > 0.0)
                        .for_each(|w| *w = stream.exponential());
                }
                self.factors(counts)?.map(relative_to_mean)
            }
            Some(_) => None,
        };
        weights.iter_mut().zip(factors.unwrap_or_default()).for_each(|(w, factor)| *w *= factor);
        Ok(())
    }

    /// Bayesian weights are real already. In a cluster, a row rounded to nothing would count as out
    /// of bag while its group is in.
    fn keeps_weights_real(&self) -> bool {
        self.sampler
            .as_ref()
            .is_some_and(|s| matches!(s.scheme(), Scheme::Bayesian | Scheme::Cluster(_)))
    }

    /// The columns that the member may split on.
    pub fn columns(&self, member: usize) -> Vec<u32> {
        let BagPlan { columns, replace_columns, .. } = self.plan;
        let count = self.plan.columns_per_member.unwrap_or(columns);
        let mut stream = Stream::new(self.plan.seed, member as u64, Purpose::Columns);
        let mut drawn: Vec<u32> = (0..columns as u32).collect();
        if replace_columns {
            drawn.fill_with(|| stream.below(columns as u32));
        } else if count < columns {
            stream.shuffle_front(&mut drawn, count);
        }
        drawn.truncate(count);
        drawn
    }

    /// The user's weights times those that balance the classes of this bag, if there are any.
    fn factors(&self, counts: &[u32]) -> Result<Option<Vec<f64>>> {
        let mut factors = match (&self.plan.weights, &self.plan.balance) {
            (Some(weights), _) => memory::collect(weights.iter().copied())?,
            (None, Some(_)) => memory::filled(counts.len(), 1.0)?,
            (None, None) => return Ok(None),
        };
        let balance = self.plan.balance.as_deref().unwrap_or_default();
        let outputs = balance.len() / counts.len();
        for output in 0..outputs {
            let classes = || balance[output..].iter().step_by(outputs).map(|&class| class as usize);
            let mut sizes = vec![0.0; classes().max().unwrap_or(0) + 1];
            classes().zip(counts).for_each(|(class, &count)| sizes[class] += f64::from(count));
            let even =
                sizes.iter().sum::<f64>() / sizes.iter().filter(|&&s| s > 0.0).count() as f64;
            for (factor, class) in factors.iter_mut().zip(classes()) {
                *factor *= if sizes[class] > 0.0 { even / sizes[class] } else { 0.0 };
            }
        }
        Ok(Some(factors))
    }
}

fn active_rows(weights: &[f64], rows: usize) -> Result<Option<Vec<u32>>> {
    ensure!(weights.len() == rows, "there are {} weights for {rows} rows", weights.len());
    for (row, weight) in weights.iter().enumerate() {
        ensure!(
            weight.is_finite() && *weight >= 0.0,
            "weights must be finite and not negative, got {weight} in row {row}"
        );
    }
    let mut active = memory::collect(0..rows as u32)?;
    active.retain(|&row| weights[row as usize] > 0.0);
    ensure!(!active.is_empty(), "all weights are zero: at least one must be positive");
    Ok((active.len() < rows).then_some(active))
}

/// Whole counts whose expectations are `counts` times `weights`.
///
/// Drawn by weight, a row would be present with chance 1 - exp(-weight). Light rows are thinned to
/// keep those odds against the typical row, which cannot be present more often than it is drawn.
fn round_in(counts: &[u32], weights: &[f64], stream: &mut Stream) -> Result<Vec<u32>> {
    let typical = weights.iter().map(|w| w * w).sum::<f64>() / weights.iter().sum::<f64>();
    let typical_presence = libm::expm1(-typical);
    // Class weights repeat, so the last two answers serve most rows.
    let mut recent = [(f64::NAN, 0.0); 2];
    memory::collect(counts.iter().zip(weights).map(|(&count, &weight)| {
        if count == 0 {
            return 0;
        }
        if recent.iter().all(|known| known.0 != weight) {
            recent = [(weight, (libm::expm1(-weight) / typical_presence).min(1.0)), recent[0]];
        }
        let kept = recent[usize::from(recent[0].0 != weight)].1;
        let (thinning, rounding) = (stream.uniform(), stream.uniform());
        if thinning < kept { (f64::from(count) * weight / kept + rounding) as u32 } else { 0 }
    }))
}

/// Divides by the mean positive weight; equal weights come out as exactly one.
fn relative_to_mean(mut weights: Vec<f64>) -> Vec<f64> {
    let largest = weights.iter().fold(0.0, |largest, &weight| weight.max(largest));
    weights.iter_mut().for_each(|weight| *weight /= largest);
    let mean = weights.iter().sum::<f64>() / weights.iter().filter(|&&w| w > 0.0).count() as f64;
    weights.iter_mut().for_each(|weight| *weight /= mean);
    weights
}
