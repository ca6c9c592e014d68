//! The losses whose gain is a sum over channels. A channel is a target, or a class's indicator:
//! on indicators, squared error is Gini impurity and Poisson deviance is entropy.

use super::larger;

/// The weight of one side of a cut, and its weighted sum in one channel.
#[derive(Clone, Copy)]
pub struct Part {
    pub weight: f64,
    pub sum: f64,
}

pub trait Loss {
    /// Whether this is squared error: shifting the targets is free, and `reaches` is exact.
    const IS_SQUARED: bool = false;

    /// Whether some cuts are forbidden; the best of the rest need not follow the order of means.
    const FORBIDS_CUTS: bool = false;

    /// One channel's gain, the same to the bit when the sides are swapped.
    fn gain(a: Part, b: Part) -> f64;

    /// An upper bound on one channel's gain, if a side's sum exceeds its share at the node's
    /// `mean` by at most `excess` in size, and the sides have at least the `weights`.
    fn ceiling(excess: f64, mean: f64, weights: [f64; 2]) -> f64;

    #[inline(always)]
    fn reaches(excess: f64, mean: f64, weights: [f64; 2], bar: f64) -> bool {
        Self::ceiling(excess, mean, weights) >= bar
    }
}

pub struct Squared;

impl Loss for Squared {
    const IS_SQUARED: bool = true;

    #[inline(always)]
    fn gain(a: Part, b: Part) -> f64 {
        let contrast = a.sum * b.weight - b.sum * a.weight;
        contrast * contrast / (a.weight * b.weight * (a.weight + b.weight))
    }

    #[inline(always)]
    fn ceiling(excess: f64, _: f64, [a, b]: [f64; 2]) -> f64 {
        excess * excess * ((a + b) / (a * b))
    }

    #[inline(always)]
    fn reaches(excess: f64, _: f64, [a, b]: [f64; 2], bar: f64) -> bool {
        excess * excess * (a + b) >= bar * (a * b)
    }
}

pub struct Logarithmic;

impl Loss for Logarithmic {
    #[inline]
    fn gain(a: Part, b: Part) -> f64 {
        let mean = (a.sum + b.sum) / (a.weight + b.weight);
        let term = |part: Part| match part.sum > 0.0 {
            true => part.sum * libm::log(part.sum / (part.weight * mean)),
            false => 0.0,
        };
        larger(term(a) + term(b), 0.0)
    }

    /// With m expected and x seen, x ln(x/m) - (x - m) is at most (x - m)^2 / (m + min(x, m)).
    #[inline(always)]
    fn ceiling(excess: f64, mean: f64, weights: [f64; 2]) -> f64 {
        let room = |expected: f64| expected + larger(expected - excess.abs(), 0.0);
        let (a, b) = (room(weights[0] * mean), room(weights[1] * mean));
        excess * excess * (a + b) / larger(a * b, f64::MIN_POSITIVE)
    }
}

/// Poisson deviance, which forbids a side whose targets are all zero: it would predict zero.
pub struct Poisson;

impl Loss for Poisson {
    const FORBIDS_CUTS: bool = true;

    #[inline]
    fn gain(a: Part, b: Part) -> f64 {
        if (a.sum > 0.0) == (b.sum > 0.0) { Logarithmic::gain(a, b) } else { f64::NEG_INFINITY }
    }

    #[inline(always)]
    fn ceiling(excess: f64, mean: f64, weights: [f64; 2]) -> f64 {
        Logarithmic::ceiling(excess, mean, weights)
    }
}

/// The entropy of two classes, from the indicator of one.
pub struct Bernoulli;

impl Loss for Bernoulli {
    #[inline]
    fn gain(a: Part, b: Part) -> f64 {
        let other = |part: Part| Part { sum: part.weight - part.sum, ..part };
        Logarithmic::gain(a, b) + Logarithmic::gain(other(a), other(b))
    }

    #[inline(always)]
    fn ceiling(excess: f64, mean: f64, weights: [f64; 2]) -> f64 {
        Logarithmic::ceiling(excess, mean, weights)
            + Logarithmic::ceiling(excess, 1.0 - mean, weights)
    }
}
