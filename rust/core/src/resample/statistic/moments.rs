//! Statistics that are functions of a few sums over the rows.

use super::Task;
use super::sums::Terms;
use crate::parallel::Workers;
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
        let first = Column::new(x)?;
        let (unit, centre) = (first.unit, first.centre);
        match self {
            Self::Mean => {
                let finish = |[mean]: [f64; 1], _| (centre + mean) * unit;
                Terms::new(first.centred().map(|d| [d]), &finish)?.compute(task, out, workers)
            }
            Self::Variance | Self::Deviation | Self::MeanError => {
                let finish = |[mean, square]: [f64; 2], size: f64| match self {
                    Self::Variance => variance(mean, square) * unit * unit,
                    Self::Deviation => variance(mean, square).sqrt() * unit,
                    _ => error_of_mean(variance(mean, square), size) * unit,
                };
                Terms::new(first.centred().map(|d| [d, d * d]), &finish)?
                    .compute(task, out, workers)
            }
            Self::VarianceError | Self::DeviationError => {
                let finish = |[m1, m2, m3, m4]: [f64; 4], size: f64| {
                    let second = variance(m1, m2);
                    let fourth = m4 - m1 * (4.0 * m3 - m1 * (6.0 * m2 - 3.0 * m1 * m1));
                    let error = error_of_mean(variance(second, fourth), size);
                    match self {
                        _ if second == 0.0 => 0.0,
                        Self::VarianceError => error * unit * unit,
                        _ => error / (2.0 * second.sqrt()) * unit,
                    }
                };
                let powers = first.centred().map(|d| [d, d * d, d * d * d, d * d * d * d]);
                Terms::new(powers, &finish)?.compute(task, out, workers)
            }
            Self::Ratio => {
                let second = Column::new(y)?;
                let finish = |[x, y]: [f64; 2], _| x / y * (unit / second.unit);
                let terms = first.scaled().zip(second.scaled()).map(|(x, y)| [x, y]);
                Terms::new(terms, &finish)?.compute(task, out, workers)
            }
            Self::RatioError => {
                let second = Column::new(y)?;
                let ratio = first.scaled().sum::<f64>() / second.scaled().sum::<f64>();
                let finish = |[e, y, ee, yy, ey]: [f64; 5], size: f64| {
                    let change = e / y;
                    let residual = ee - change * (2.0 * ey - change * yy);
                    error_of_mean(residual.max(0.0), size) / y.abs() * (unit / second.unit)
                };
                let pairs = first.scaled().zip(second.scaled());
                let residuals = pairs.map(|(x, y)| products(x - ratio * y, y));
                Terms::new(residuals, &finish)?.compute(task, out, workers)
            }
            Self::Correlation => {
                let second = Column::new(y)?;
                let finish = |[x, y, xx, yy, xy]: [f64; 5], _| {
                    let scale = variance(x, xx).sqrt() * variance(y, yy).sqrt();
                    if scale > 0.0 { ((xy - x * y) / scale).clamp(-1.0, 1.0) } else { f64::NAN }
                };
                let terms = first.centred().zip(second.centred()).map(|(x, y)| products(x, y));
                Terms::new(terms, &finish)?.compute(task, out, workers)
            }
        }
    }
}

/// Values in a unit, and around a centre, in which their powers can be summed safely.
struct Column<'a> {
    values: &'a [f64],
    /// A power of two near the largest value: it changes no digit, and no power overflows.
    unit: f64,
    /// The median of a few rows, in that unit. Sums around it lose no digits to an offset, an
    /// outlier cannot drag it away from the other rows, and whole numbers stay exact.
    centre: f64,
}

impl<'a> Column<'a> {
    fn new(values: &'a [f64]) -> Result<Self> {
        let exponent_bits = f64::INFINITY.to_bits();
        let largest = values.iter().map(|value| value.to_bits() & exponent_bits).max().unwrap_or(0);
        ensure!(largest != exponent_bits, "the data contains infinity, so it has no moments");
        let unit = f64::from_bits(largest).max(f64::MIN_POSITIVE);
        let mut few: [f64; 15] = std::array::from_fn(|index| values[index * values.len() / 15]);
        let centre = *few.select_nth_unstable_by(7, f64::total_cmp).1 / unit;
        Ok(Self { values, unit, centre })
    }

    fn scaled(&self) -> impl ExactSizeIterator<Item = f64> {
        let per_unit = 1.0 / self.unit;
        self.values.iter().map(move |value| value * per_unit)
    }

    fn centred(&self) -> impl ExactSizeIterator<Item = f64> {
        self.scaled().map(|value| value - self.centre)
    }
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
