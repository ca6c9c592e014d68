//! Telling the sampling variance from Monte Carlo noise.
//!
//! Everything is a *ratio*: the forest's sampling variance at a row over the variance between its
//! trees there. Ratios are alike from row to row, and the noise in their estimates is known.

use std::f64::consts::{FRAC_2_PI, SQRT_2};

/// The least standard deviation of the prior, as a share of its mean: probes may be too alike.
const LEAST_VARIETY: f64 = 1.0 / 3.0;

/// And as a multiple of the noise's: where a class is rare, the probes' typical ratio can be a third
/// of that of real rows. On seven tables this gave the truest errors for single rows.
const LEAST_WIDTH: f64 = 1.5;

/// The ratio to plan for when noise hides it: typical of forests that try few columns a split.
const CAUTIOUS_RATIO: f64 = 0.03;

/// The advice aims this far past the point of refusal, so that following it is enough.
const MARGIN: f64 = 1.5;

/// Too few trees to estimate a covariance, whatever the data.
const FEWEST_TREES: usize = 30;

/// A tree per unit is not ample if it comes to fewer than this.
const FEWEST_AMPLE_TREES: f64 = 100.0;

/// One row's corrected, but not yet shrunk, estimate.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Estimate {
    /// The standard deviation of the trees' answers, with ddof 1.
    pub spread: f64,
    /// Unbiased, and so possibly negative.
    pub ratio: f64,
}

/// The Monte Carlo variance of a ratio r from B trees is `chance / B² + signal * r / B`.
#[derive(Debug, Clone, Copy)]
struct Noise {
    chance: f64,
    signal: f64,
}

impl Noise {
    fn variance(self, ratio: f64, trees: f64) -> f64 {
        self.chance / (trees * trees) + self.signal * ratio.max(0.0) / trees
    }

    /// The trees at which the noise's standard deviation is `ratio / MARGIN`.
    fn trees_to_see(self, ratio: f64) -> f64 {
        let (allowed, linear) = (ratio * ratio / (MARGIN * MARGIN), self.signal * ratio);
        (linear + (linear * linear + 4.0 * allowed * self.chance).sqrt()) / (2.0 * allowed)
    }
}

/// A normal prior for the ratios, cut off at zero, and the noise that it is weighed against.
#[derive(Debug, Clone, Copy)]
pub(super) struct Shrinkage {
    pub mean: f64,
    pub variance: f64,
    pub noise_variance: f64,
    /// Set if there are too few trees.
    pub trees_needed: Option<u64>,
    trees: f64,
}

impl Shrinkage {
    /// `unit_variances` are those of each unit's count over the trees.
    pub fn fit(probes: &[Estimate], unit_variances: &[f64], count: usize) -> Self {
        let squares: f64 = unit_variances.iter().map(|variance| variance * variance).sum();
        let total = unit_variances.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let (noise, trees) =
            (Noise { chance: 2.0 * squares, signal: 4.0 * squares / total }, count as f64);

        // Weighting by the trees' variance makes the typical ratio right for the mean variance.
        let widest = probes.iter().fold(f64::MIN_POSITIVE, |most, probe| probe.spread.max(most));
        let importance = |probe: &Estimate| (probe.spread / widest) * (probe.spread / widest);
        let weight: f64 = probes.iter().map(importance).sum();
        let average = |of: &dyn Fn(&Estimate) -> f64| -> f64 {
            probes.iter().map(|probe| importance(probe) / weight * of(probe)).sum()
        };
        let (mean, observed, concentration) = if weight > 0.0 {
            let mean = average(&|probe| probe.ratio);
            let observed = average(&|probe| (probe.ratio - mean) * (probe.ratio - mean));
            (mean, observed, average(&|probe| importance(probe) / weight))
        } else {
            (0.0, 1.0, 1.0)
        };
        let noise_variance = noise.variance(mean, trees);
        let doubt = (observed.max(noise_variance) * concentration).sqrt().max(f64::EPSILON);

        // With a tree per unit the probes together pin down the typical ratio, even where single
        // rows are drowned. Counts that vary more than the bootstrap's need more in proportion.
        let units = unit_variances.len() as f64;
        let ample = (units * (total / units).round().max(1.0)).max(FEWEST_AMPLE_TREES);
        let is_drowned = weight > 0.0 && noise_variance.sqrt() >= mean && trees < ample;
        let trees_needed = (is_drowned || count < FEWEST_TREES).then(|| {
            let cautious = CAUTIOUS_RATIO.min((mean.max(0.0) + 2.0 * doubt) / 4.0);
            let needed = noise.trees_to_see(cautious.max(mean - 2.0 * doubt));
            round_up(needed.max(MARGIN * trees).max(FEWEST_TREES as f64).min(ample))
        });

        let mean = doubt * mean_above_zero(mean / doubt);
        let least = (LEAST_VARIETY * mean).max(LEAST_WIDTH * noise_variance.sqrt()).max(doubt);
        let variance = (observed - noise_variance).max(least * least);
        Self { mean, variance, noise_variance, trees_needed, trees }
    }

    /// From the posterior mean of the ratio, plus the variance of a mean of finitely many trees.
    pub fn standard_error(&self, estimate: Estimate) -> f64 {
        let trust = self.variance / (self.variance + self.noise_variance);
        let centre = self.mean + trust * (estimate.ratio - self.mean);
        let deviation = (trust * self.noise_variance).sqrt().max(f64::EPSILON);
        let ratio = deviation * mean_above_zero(centre / deviation);
        estimate.spread * (ratio + 1.0 / self.trees).sqrt()
    }
}

/// The mean of a normal variable of unit variance around `centre`, given that it is positive.
fn mean_above_zero(centre: f64) -> f64 {
    if centre < -30.0 {
        // The density and the tail both underflow out here.
        return -1.0 / (centre + 2.0 / centre);
    }
    centre + FRAC_2_PI.sqrt() * libm::exp(-0.5 * centre * centre) / libm::erfc(-centre / SQRT_2)
}

/// To two significant digits.
fn round_up(number: f64) -> u64 {
    let whole = (number.min(1e15).ceil() as u64).max(10);
    whole.next_multiple_of(10_u64.pow(whole.ilog10() - 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_truncated_mean_is_positive_and_has_no_jump() {
        assert!((mean_above_zero(0.0) - FRAC_2_PI.sqrt()).abs() < 1e-15);
        assert!((mean_above_zero(-30.0) / mean_above_zero(-30.000_001) - 1.0).abs() < 1e-4);
        assert!(mean_above_zero(-1e9) > 0.0);
        assert_eq!(mean_above_zero(50.0), 50.0);
    }
}
