//! Automatic block lengths: Politis and White (2004), corrected by Patton, Politis and White (2009).

use super::summary::sum_by;
use crate::parallel::Workers;
use crate::{Result, ensure, memory};

/// Lengths that minimise the mean squared error of the estimated variance of a mean.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BlockLengths {
    pub stationary: f64,
    pub circular: f64,
}

pub fn optimal(series: &[f64], workers: &Workers) -> Result<BlockLengths> {
    ensure!(!series.is_empty(), "the series is empty");
    let unusable = series.iter().find(|value| !value.is_finite());
    ensure!(
        unusable.is_none(),
        "an automatic block length needs finite values, got {}",
        unusable.unwrap_or(&0.0)
    );
    let size = series.len() as f64;
    let range = series.iter().fold(0.0, |most: f64, value| most.max((value - series[0]).abs()));
    if range == 0.0 {
        return Ok(BlockLengths { stationary: 1.0, circular: 1.0 });
    }
    let mut centred = memory::collect(series.iter().map(|value| (value - series[0]) / range))?;
    let mean = sum_by(&centred, |value| value) / size;
    centred.iter_mut().for_each(|value| *value -= mean);

    let covariances = relevant_covariances(&centred, workers)?;
    let bandwidth = (covariances.len() - 1) as f64;
    let (mut long_run_variance, mut lag_moment) = (covariances[0], 0.0);
    for (lag, covariance) in covariances.iter().enumerate().skip(1) {
        let flat_top = (2.0 * (1.0 - lag as f64 / bandwidth)).min(1.0);
        long_run_variance += 2.0 * flat_top * covariance;
        lag_moment += 2.0 * flat_top * lag as f64 * covariance;
    }
    let longest = (3.0 * size.sqrt()).min(size / 3.0).ceil();
    let length = |factor: f64| {
        let length = libm::cbrt(factor * (lag_moment / long_run_variance).powi(2) * size);
        if length.is_nan() { 1.0 } else { length.clamp(1.0, longest) }
    };
    Ok(BlockLengths { stationary: length(1.0), circular: length(1.5) })
}

/// Autocovariances (times the size) up to twice the lag at which a run of negligible ones begins.
fn relevant_covariances(centred: &[f64], workers: &Workers) -> Result<Vec<f64>> {
    let size = centred.len() as f64;
    let run = (libm::log10(size) as usize).max(5);
    let mut last_lag = size.sqrt().ceil() as usize + run;
    let negligible = 2.0 * (libm::log10(size) / size).sqrt();
    let mut covariances = Vec::new();
    let (mut quiet_lags, mut found) = (0, false);
    while covariances.len() <= last_lag {
        workers.checkpoint()?;
        let lag = covariances.len();
        let later = centred.get(lag..).unwrap_or_default();
        covariances.push(later.iter().zip(centred).map(|(a, b)| a * b).sum::<f64>());
        let quiet = covariances[lag].abs() < negligible * covariances[0];
        quiet_lags = if quiet { quiet_lags + 1 } else { 0 };
        if quiet_lags == run && !found {
            found = true;
            last_lag = last_lag.min(2 * (lag + 1 - run).max(1));
        }
    }
    covariances.truncate(last_lag + 1);
    Ok(covariances)
}
