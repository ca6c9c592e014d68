//! The measures of impurity that a user can ask for.

use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Criterion {
    Gini,
    Entropy,
    SquaredError,
    Poisson,
    AbsoluteError,
}

impl Criterion {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "gini" => Self::Gini,
            "entropy" => Self::Entropy,
            "squared_error" => Self::SquaredError,
            "poisson" => Self::Poisson,
            "absolute_error" => Self::AbsoluteError,
            _ => return Err(Error::Invalid(format!("unknown criterion {name:?}"))),
        })
    }

    pub fn is_for_classes(self) -> bool {
        matches!(self, Self::Gini | Self::Entropy)
    }

    /// The impurity added, per unit of weight, by predicting `pooled` for rows whose mean is
    /// `own`. Medians have no such rule, so trees on absolute error record every node.
    pub fn divergence(self, own: f64, pooled: f64) -> f64 {
        let log_ratio = || if own > 0.0 { own * libm::log(own / pooled) } else { 0.0 };
        match self {
            Self::Gini | Self::SquaredError => (own - pooled) * (own - pooled),
            Self::Entropy => log_ratio() * std::f64::consts::LOG2_E,
            Self::Poisson => log_ratio(),
            Self::AbsoluteError => (own - pooled).abs(),
        }
    }
}
