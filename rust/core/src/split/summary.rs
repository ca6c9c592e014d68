//! The prediction and the impurity of a set of rows.

use super::Criterion;
use crate::table::{Sample, Targets, Weights};

/// Writes the prediction into `value` and returns the impurity, averaged over the outputs.
pub fn summarise(
    criterion: Criterion,
    targets: &Targets,
    samples: &[Sample],
    weights: Weights,
    value: &mut [f64],
) -> f64 {
    let weight = weights.total(samples);
    let mut impurity = 0.0;
    if criterion.is_for_classes() {
        value.fill(0.0);
        for (output, span) in targets.outputs().class_spans().enumerate() {
            let shares = &mut value[span];
            samples.iter().for_each(|s| shares[targets.of(s, output) as usize] += weights.of(s));
            for share in shares.iter_mut().filter(|share| **share > 0.0) {
                *share /= weight;
                impurity += *share * criterion.divergence(1.0, *share)
                    + (1.0 - *share) * criterion.divergence(0.0, *share);
            }
        }
    } else {
        for (output, centre) in value.iter_mut().enumerate() {
            let pairs = || samples.iter().map(|s| (targets.of(s, output), weights.of(s)));
            *centre = match criterion {
                Criterion::AbsoluteError => median(pairs().collect(), weight),
                _ => mean(pairs(), weight),
            };
            impurity +=
                pairs().map(|(y, w)| w * criterion.divergence(y, *centre)).sum::<f64>() / weight;
        }
    }
    impurity.max(0.0) / targets.outputs().count() as f64
}

/// Summed as offsets from the lowest target, so that equal targets give exactly themselves.
fn mean(pairs: impl Iterator<Item = (f64, f64)> + Clone, weight: f64) -> f64 {
    let lowest = pairs.clone().fold(f64::INFINITY, |lowest, (y, _)| lowest.min(y));
    let half_offset: f64 = pairs.map(|(y, w)| w / weight * (y / 2.0 - lowest / 2.0)).sum();
    lowest + half_offset + half_offset
}

/// Where half the weight lies on each side of a gap, the middle of that gap.
fn median(mut pairs: Vec<(f64, f64)>, weight: f64) -> f64 {
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut below = 0.0;
    for pair in pairs.windows(2) {
        below += pair[0].1;
        if 2.0 * below >= weight {
            return if 2.0 * below == weight { pair[0].0.midpoint(pair[1].0) } else { pair[0].0 };
        }
    }
    pairs[pairs.len() - 1].0
}
