//! Gauss-Legendre rules on the unit interval.

use std::f64::consts::PI;

/// The points taken in one pass over a tree: their coefficients just fit the vector registers.
pub const POINTS: usize = 4;

/// Newton's method doubles the digits of a start that already has two.
const NEWTON_STEPS: usize = 6;

#[derive(Debug, Clone, Copy, Default)]
pub struct Points {
    pub places: [f64; POINTS],
    pub weights: [f64; POINTS],
}

/// The rule that is exact for polynomials of a degree below `2 * POINTS * passes`.
pub fn rule(passes: usize) -> Vec<Points> {
    let count = passes * POINTS;
    let mut rule = vec![Points::default(); passes];
    for index in 0..count {
        let mut root = libm::cos(PI * (index as f64 + 0.75) / (count as f64 + 0.5));
        for _ in 0..NEWTON_STEPS {
            let (value, slope) = legendre(count, root);
            root -= value / slope;
        }
        let (points, slope) = (&mut rule[index / POINTS], legendre(count, root).1);
        points.places[index % POINTS] = (1.0 - root) / 2.0;
        points.weights[index % POINTS] = 1.0 / ((1.0 - root) * (1.0 + root) * slope * slope);
    }
    rule
}

/// The value and the slope of a Legendre polynomial.
fn legendre(degree: usize, x: f64) -> (f64, f64) {
    let (mut lower, mut value) = (1.0, x);
    for n in (2..=degree).map(|n| n as f64) {
        (lower, value) = (value, ((2.0 * n - 1.0) * x * value - (n - 1.0) * lower) / n);
    }
    (value, degree as f64 * (lower - x * value) / ((1.0 - x) * (1.0 + x)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_integrates_every_power_up_to_its_degree() {
        for passes in [1, 2, 5, 60] {
            let rule = rule(passes);
            for power in 0..(2 * POINTS * passes) as i32 {
                let points =
                    rule.iter().flat_map(|points| points.places.iter().zip(points.weights));
                let integral: f64 = points.map(|(place, weight)| weight * place.powi(power)).sum();
                assert!((integral * f64::from(power + 1) - 1.0).abs() < 1e-12, "{passes} {power}");
            }
        }
    }
}
