//! One member's rows and weights, in the form that a tree is grown from.

use crate::resample::Bags;
use crate::split::tally::power_of_two_below;
use crate::table::{Sample, Targets, Weights};
use crate::{Result, memory};

const MOST_WHOLE_WEIGHT: f64 = i32::MAX as f64;

#[derive(Default)]
pub(super) struct Bag {
    counts: Vec<u32>,
    /// By row; empty if the weights are the counts.
    weights: Vec<f64>,
    /// The total of the weights, and what they were divided by.
    pub weight: f64,
    pub weight_unit: f64,
}

impl Bag {
    #[inline(always)]
    pub fn weights(&self) -> Weights<'_> {
        Weights((!self.weights.is_empty()).then_some(&self.weights))
    }

    /// Loads the member's rows into `samples`.
    #[inline(never)]
    pub fn fill(
        &mut self,
        bags: &Bags,
        member: usize,
        targets: &Targets,
        samples: &mut Vec<Sample>,
    ) -> Result<()> {
        self.weight_unit = 1.0;
        self.weights.clear();
        if bags.weights_are_counts() {
            bags.counts(member, &mut self.counts)?;
        }
        let total = |counts: &[u32]| counts.iter().map(|&count| u64::from(count)).sum::<u64>();
        if !bags.weights_are_counts() || total(&self.counts) > MOST_WHOLE_WEIGHT as u64 {
            bags.weights(member, &mut self.counts, &mut self.weights)?;
            self.normalise_weights();
        }
        let rows = self.counts.iter().filter(|&&count| count > 0).count();
        memory::resize(samples, rows + 1, Sample::default())?;
        let (into, mut kept) = (&mut samples[..], 0);
        for (&count, row) in self.counts.iter().zip(0..) {
            into[kept] = Sample { row, count, target: targets.get(row, 0) };
            kept += usize::from(count > 0);
        }
        samples.truncate(rows);
        self.weight = self.weights().total(samples);
        Ok(())
    }

    /// Equal weights become exactly one, so that they give the same tree as none, and whole ones
    /// move to `counts`. Any others are brought near one.
    fn normalise_weights(&mut self) {
        /// Lighter rows count as this much, so that products of weights do not underflow.
        const LIGHTEST: f64 = 1e-60;
        let positive = || self.weights.iter().filter(|&&weight| weight > 0.0);
        let heaviest = positive().fold(0.0, |most, weight| weight.max(most));
        let are_equal = positive().all(|&weight| weight == heaviest);
        let are_whole = positive().all(|weight| weight.fract() == 0.0)
            && positive().sum::<f64>() <= MOST_WHOLE_WEIGHT;
        self.weight_unit = match (are_equal, are_whole) {
            (true, _) => heaviest,
            (false, true) => 1.0,
            (false, false) => power_of_two_below(heaviest),
        };
        for (weight, count) in self.weights.iter_mut().zip(&mut self.counts) {
            *weight = if *weight > 0.0 { (*weight / self.weight_unit).max(LIGHTEST) } else { 0.0 };
            *count = weight.ceil() as u32;
        }
        if are_equal || are_whole {
            self.weights.clear();
        }
    }
}
