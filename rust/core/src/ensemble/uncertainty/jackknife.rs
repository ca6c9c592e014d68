//! The infinitesimal jackknife of Wager, Hastie and Efron (2014): a prediction's sampling variance
//! is the sum, over the units drawn, of the squared covariance of a unit's count with a tree's answer.

use ndarray::ArrayView2;

use super::blocks::Block;
use super::draws::Draws;
use super::influence::Influence;
use super::probes::Probes;
use super::shrinkage::{Estimate, Shrinkage};
use crate::ensemble::Forest;
use crate::parallel::Workers;
use crate::resample::Bags;
use crate::table::{Matrix, Outputs};
use crate::{Result, ensure, memory};

/// Where the noise is just bearable, this many find the typical ratio to about a twentieth.
const PROBES: usize = 512;

/// What the standard errors of one forest share, whatever the rows asked about.
pub struct Jackknife {
    estimator: Estimator,
    shrinkage: Shrinkage,
}

struct Estimator {
    forest: Forest,
    hard: bool,
    influence: Influence,
    /// The summed variance of the units' counts: chance alone puts this in a squared length.
    chance: f64,
}

#[derive(Default)]
struct Scratch {
    answers: Vec<f64>,
    directions: Vec<f32>,
    panel: Vec<f32>,
}

impl Jackknife {
    /// The trees of `forest` are the first members of `bags`. `levels` is as for growing.
    pub fn new(
        forest: &Forest,
        bags: &Bags,
        levels: &[u32],
        hard: bool,
        workers: &Workers,
    ) -> Result<Self> {
        let trees = forest.trees().len();
        let mut draws = Draws::new(bags, trees, workers)?;
        let variances = std::mem::take(&mut draws.variances);
        let influence = Influence::new(draws, trees, workers)?;
        let estimator =
            Estimator { forest: forest.clone(), hard, influence, chance: variances.iter().sum() };
        let probes = Probes::new(forest, levels, PROBES)?;
        let estimates = estimator.estimates(&probes.matrix()?, workers)?;
        Ok(Self { estimator, shrinkage: Shrinkage::fit(&estimates, &variances, trees) })
    }

    /// The numbers in one prediction.
    pub fn width(&self) -> usize {
        self.estimator.forest.outputs().width()
    }

    /// The prior's mean and variance, and the noise's variance, relative to the trees' variance.
    pub fn prior(&self) -> [f64; 3] {
        [self.shrinkage.mean, self.shrinkage.variance, self.shrinkage.noise_variance]
    }

    /// Rows by width: variances with the Monte Carlo correction but no shrinkage. Some are negative.
    pub fn unbiased_variances(&self, matrix: &Matrix, workers: &Workers) -> Result<Vec<f64>> {
        let estimates = self.estimator.estimates(matrix, workers)?;
        memory::collect(estimates.iter().map(|each| each.ratio * each.spread * each.spread))
    }

    /// Rows by width. Fails if Monte Carlo noise would dominate.
    pub fn standard_errors(&self, matrix: &Matrix, workers: &Workers) -> Result<Vec<f64>> {
        let (trees, needed) = (self.estimator.forest.trees().len(), self.shrinkage.trees_needed);
        ensure!(
            needed.is_none(),
            "with {trees} trees, standard errors would be mostly Monte Carlo noise; they need \
             about n_estimators={} (warm_start=True keeps the trees that you have)",
            needed.unwrap_or_default()
        );
        let estimates = self.estimator.estimates(matrix, workers)?;
        memory::collect(estimates.iter().map(|&each| self.shrinkage.standard_error(each)))
    }
}

impl Estimator {
    /// Rows by width.
    fn estimates(&self, matrix: &Matrix, workers: &Workers) -> Result<Vec<Estimate>> {
        let (trees, outputs) = (self.forest.trees().len(), self.forest.outputs());
        let freedom = (trees.max(2) - 1) as f64;
        // The shares of two classes mirror each other, so one of them answers for both.
        let copies = if *outputs == Outputs::Classes(vec![2]) { 2 } else { 1 };
        let work = |scratch: &mut Scratch, block: &Block, results: &mut [Estimate]| {
            let queries = results.len() / copies;
            let answers = memory::scratch(&mut scratch.answers, trees * queries)?;
            self.gather(block, copies, answers)?;
            let directions = memory::scratch(&mut scratch.directions, trees * queries)?;
            let norms = normalise(answers, queries, directions);
            let directions = ArrayView2::from_shape((trees, queries), &*directions)
                .expect("the directions have this size");
            let lengths =
                self.influence.squared_lengths(directions, &mut scratch.panel, workers)?;
            for ((results, norm), length) in results.chunks_mut(copies).zip(norms).zip(lengths) {
                let ratio = (length - self.chance) / freedom;
                results.fill(Estimate { spread: norm / freedom.sqrt(), ratio });
            }
            Ok(())
        };
        self.forest.map_blocks(matrix, outputs.width(), workers, work)
    }

    /// Fills `answers`, trees by queries, with every `step`th number of the trees' predictions.
    fn gather(&self, block: &Block, step: usize, answers: &mut [f64]) -> Result<()> {
        let (trees, outputs) = (self.forest.trees(), self.forest.outputs());
        let width = outputs.width();
        let mut line = memory::filled(block.rows() * width, 0.0)?;
        let queries = line.len() / step;
        block.walk(|tree, leaves| {
            line.fill(0.0);
            for (answer, &leaf) in line.chunks_exact_mut(width).zip(leaves) {
                trees[tree].value(leaf as usize).vote(outputs, self.hard, answer);
            }
            let kept = answers[tree * queries..].iter_mut().zip(line.chunks_exact(step));
            kept.for_each(|(answer, numbers)| *answer = numbers[0]);
        })
    }
}

/// Centres each column and writes it to `directions` with unit length, which single precision
/// holds whatever the targets' offset and scale. Returns the lengths.
fn normalise(answers: &mut [f64], queries: usize, directions: &mut [f32]) -> Vec<f64> {
    let trees = (answers.len() / queries) as f64;
    // Taking the first tree off first makes a unanimous answer exactly zero.
    let first = answers[..queries].to_vec();
    let (mut means, mut squares) = (vec![0.0; queries], vec![0.0; queries]);
    for line in answers.chunks_mut(queries) {
        for ((answer, first), sum) in line.iter_mut().zip(&first).zip(&mut means) {
            *answer -= first;
            *sum += *answer;
        }
    }
    means.iter_mut().for_each(|sum| *sum /= trees);
    for line in answers.chunks_mut(queries) {
        for ((answer, mean), sum) in line.iter_mut().zip(&means).zip(&mut squares) {
            *answer -= mean;
            *sum += *answer * *answer;
        }
    }
    let norms: Vec<f64> = squares.into_iter().map(f64::sqrt).collect();
    let scales: Vec<f64> = norms.iter().map(|&n| if n > 0.0 { 1.0 / n } else { 0.0 }).collect();
    for (line, directions) in answers.chunks(queries).zip(directions.chunks_mut(queries)) {
        for ((answer, scale), direction) in line.iter().zip(&scales).zip(directions) {
            *direction = (answer * scale) as f32;
        }
    }
    norms
}
