//! What is read off a set of replicates: spread, bias, quantiles and the BCa corrections.

use crate::{Result, ensure, memory};

/// The sum of `term` over the values, in a fixed order with eight additions in flight.
#[inline]
pub(super) fn sum_by(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (groups, rest) = values.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for group in groups {
        sums = std::array::from_fn(|lane| sums[lane] + term(group[lane]));
    }
    sums.iter().sum::<f64>() + rest.iter().map(|&value| term(value)).sum::<f64>()
}

/// Puts the values of ranks `first..=last` in their sorted places, the lower ones before them
/// and the higher ones after. The cost is linear outside that window.
pub(super) fn sort_window(values: &mut [f64], first: usize, last: usize) {
    let (_, _, above) = values.select_nth_unstable_by(first, f64::total_cmp);
    if last > first {
        let (between, _, _) = above.select_nth_unstable_by(last - first - 1, f64::total_cmp);
        between.sort_unstable_by(f64::total_cmp);
    }
}

/// Where a quantile lies among sorted values, by numpy's default (linear) rule.
#[derive(Debug, Clone, Copy)]
pub(super) struct Position {
    pub lower: usize,
    pub upper: usize,
    fraction: f64,
}

impl Position {
    #[inline]
    pub fn of(level: f64, size: usize) -> Self {
        let exact = level * (size - 1) as f64;
        let lower = exact as usize;
        let fraction = exact - lower as f64;
        Self { lower, upper: lower + usize::from(fraction > 0.0), fraction }
    }

    /// The quantile, given the values at ranks `lower` and `upper`.
    #[inline]
    pub fn between(self, low: f64, high: f64) -> f64 {
        let gap = high - low;
        if gap.is_finite() {
            low + gap * self.fraction
        } else if low == high {
            low
        } else {
            low * (1.0 - self.fraction) + high * self.fraction
        }
    }
}

/// Quantiles of values that are not NaN.
pub fn quantiles(values: &[f64], levels: &[f64]) -> Result<Vec<f64>> {
    ensure!(!values.is_empty(), "there are no values to take a quantile of");
    let mut values = memory::collect(values.iter().copied())?;
    let quantile = |&level: &f64| {
        ensure!((0.0..=1.0).contains(&level), "a quantile must be from 0 to 1, got {level}");
        let position = Position::of(level, values.len());
        sort_window(&mut values, position.lower, position.upper);
        Ok(position.between(values[position.lower], values[position.upper]))
    };
    levels.iter().map(quantile).collect()
}

/// How replicates lie around their estimate.
#[derive(Debug, Clone, Copy)]
pub struct Spread {
    pub standard_error: f64,
    pub bias: f64,
    pub mean_squared_error: f64,
    /// The share of replicates below the estimate, with ties counting half.
    pub share_below: f64,
}

impl Spread {
    pub fn of(replicates: &[f64], estimate: f64) -> Self {
        let count = replicates.len() as f64;
        let bias = sum_by(replicates, |value| value - estimate) / count;
        // Squares are taken in this unit so that they neither overflow nor vanish.
        let unit = sum_by(replicates, |value| (value - estimate).abs()) / count;
        let deviation = if unit.is_normal() {
            let per_unit = 1.0 / unit;
            unit * sum_by(replicates, |value| ((value - estimate - bias) * per_unit).powi(2)).sqrt()
        } else {
            unit
        };
        // Values that differ by rounding alone are ties: rescaled data then has the same ones.
        let rounding = 4.0 * f64::EPSILON * estimate.abs();
        let tie = rounding + if unit.is_finite() { 1e-9 * unit } else { 0.0 };
        let halves = sum_by(replicates, |value| {
            let one_if = |condition| if condition { 1.0 } else { 0.0 };
            one_if(value < estimate - tie) + one_if(value <= estimate + tie)
        });
        Self {
            standard_error: deviation / (count - 1.0).sqrt(),
            bias,
            mean_squared_error: deviation * deviation / count + bias * bias,
            share_below: halves / (2.0 * count),
        }
    }
}

/// The length of the influence values of a jackknife, and the sum of their cubes at length one.
///
/// Influence is measured within strata, numbered from 0, if each value has one. Values that are
/// not finite have none.
pub fn influence_shape(left_out: &[f64], strata: Option<&[u32]>) -> Result<(f64, f64)> {
    let count = left_out.len();
    ensure!(strata.is_none_or(|labels| labels.len() == count), "each value needs one stratum");
    let stratum = |index: usize| strata.map_or(0, |labels| labels[index] as usize);
    let usable = || left_out.iter().enumerate().filter(|(_, value)| value.is_finite());
    let origin = usable().next().map_or(0.0, |(_, &value)| value);
    let last_stratum = strata.and_then(|labels| labels.iter().max()).map_or(0, |&last| last);
    let mut totals = memory::filled(last_stratum as usize + 1, (0.0, 0.0))?;
    for (index, value) in usable() {
        let (sum, size) = &mut totals[stratum(index)];
        *sum += value - origin;
        *size += 1.0;
    }
    let means = memory::collect(totals.iter().map(|(sum, size)| sum / size))?;
    let influences = || usable().map(|(index, value)| means[stratum(index)] - (value - origin));
    let largest = influences().fold(0.0, |most, influence| influence.abs().max(most));
    if largest <= 4.0 * f64::EPSILON * origin.abs() || !largest.is_normal() {
        return Ok((0.0, 0.0));
    }
    let (squares, cubes) = influences()
        .map(|influence| influence / largest)
        .fold((0.0, 0.0), |(squares, cubes), u| (squares + u * u, cubes + u * u * u));
    let shrinkage = (count - 1) as f64 / count as f64;
    Ok((shrinkage * largest * squares.sqrt(), cubes / (squares * squares.sqrt())))
}
