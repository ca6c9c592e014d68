//! Statistics that are functions of a few sums over the rows.

use super::Task;
use super::sums::Terms;
use crate::parallel::Workers;
use crate::resample::summary::sum_by;
use crate::{Result, ensure};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Moment {
    Mean,
    Variance,
    Deviation,
    Ratio,
    Correlation,
    MeanError,
    VarianceError,
    DeviationError,
    RatioError,
}

impl Moment {
    /// A statistic of one column ignores `y`.
    pub fn compute(
        self,
        x: &[f64],
        y: &[f64],
        task: Task,
        out: &mut [f64],
        workers: &Workers,
    ) -> Result<()> {
        ensure!(
            !x.iter().chain(y).any(|value| value.is_infinite()),
            "the data contains infinity, so its moments are not finite"
        );
        let centre = typical_value(x);
        let centred = x.iter().map(|value| value - centre);
        let pairs = x.iter().zip(y);
        match self {
            Self::Mean => Terms::new(centred.map(|d| [d]), &|[mean], _| centre + mean)?
                .compute(task, out, workers),
            Self::Variance | Self::Deviation | Self::MeanError => {
                let finish = |[mean, square]: [f64; 2], size: f64| match self {
                    Self::Variance => variance(mean, square),
                    Self::Deviation => variance(mean, square).sqrt(),
                    _ => error_of_mean(variance(mean, square), size),
                };
                Terms::new(centred.map(|d| [d, d * d]), &finish)?.compute(task, out, workers)
            }
            Self::VarianceError | Self::DeviationError => {
                let finish = |[m1, m2, m3, m4]: [f64; 4], size: f64| {
                    let second = variance(m1, m2);
                    let fourth = m4 - m1 * (4.0 * m3 - m1 * (6.0 * m2 - 3.0 * m1 * m1));
                    let error = error_of_mean(variance(second, fourth), size);
                    match self {
                        _ if second == 0.0 => 0.0,
                        Self::VarianceError => error,
                        _ => error / (2.0 * second.sqrt()),
                    }
                };
                let powers = centred.map(|d| [d, d * d, d * d * d, d * d * d * d]);
                Terms::new(powers, &finish)?.compute(task, out, workers)
            }
            Self::Ratio => Terms::new(pairs.map(|(&x, &y)| [x, y]), &|[x, y], _| x / y)?
                .compute(task, out, workers),
            Self::RatioError => {
                let ratio = sum_by(x, |value| value) / sum_by(y, |value| value);
                let finish = |[e, y, ee, yy, ey]: [f64; 5], size: f64| {
                    let change = e / y;
                    let residual = ee - change * (2.0 * ey - change * yy);
                    error_of_mean(residual.max(0.0), size) / y.abs()
                };
                let residuals = pairs.map(|(&x, &y)| products(x - ratio * y, y));
                Terms::new(residuals, &finish)?.compute(task, out, workers)
            }
            Self::Correlation => {
                let y_centre = typical_value(y);
                let finish = |[x, y, xx, yy, xy]: [f64; 5], _| {
                    let scale = variance(x, xx).sqrt() * variance(y, yy).sqrt();
                    if scale > 0.0 { ((xy - x * y) / scale).clamp(-1.0, 1.0) } else { f64::NAN }
                };
                let terms = pairs.map(|(x, y)| products(x - centre, y - y_centre));
                Terms::new(terms, &finish)?.compute(task, out, workers)
            }
        }
    }
}

/// The median of a few rows. Sums around it lose no digits to an offset, an outlier cannot drag
/// it away from the other rows, and whole numbers stay whole.
fn typical_value(values: &[f64]) -> f64 {
    let mut few: [f64; 15] = std::array::from_fn(|index| values[index * values.len() / 15]);
    *few.select_nth_unstable_by(7, f64::total_cmp).1
}

fn products(x: f64, y: f64) -> [f64; 5] {
    [x, y, x * x, y * y, x * y]
}

/// Exactly zero where the difference is only rounding, as in a resample of one repeated value.
fn variance(mean: f64, mean_square: f64) -> f64 {
    let difference = mean_square - mean * mean;
    if difference < 32.0 * f64::EPSILON * mean_square { 0.0 } else { difference }
}

fn error_of_mean(variance: f64, size: f64) -> f64 {
    (variance / (size - 1.0).max(1.0)).sqrt()
}
