//! The squared length of N'd, where N holds the centred draws (trees by units) and d the trees'
//! centred answers.
//!
//! With few trees it is cheaper as d'(NN')d, whose cost per answer does not grow with the training
//! rows. The shape of the model alone picks the way, so no result depends on the batch.

use std::ops::Range;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, Zip, s};

use super::draws::Draws;
use crate::parallel::Workers;
use crate::{Result, memory};

/// Lines multiplied at once: enough to pay for packing the other factor.
const STRIP: usize = 256;

/// The triangle of NN' for this many trees takes 140 MB.
const MOST_GRAM_TREES: usize = 8192;

/// A rough count of multiplications a nanosecond.
const PRODUCTS_PER_STEP: usize = 20;

pub(super) enum Influence {
    /// NN' in strips that end at the diagonal. Cells left of a strip's square are doubled, to
    /// stand for their mirror images.
    Gram(Vec<Array2<f32>>),
    Direct(Draws),
}

impl Influence {
    pub fn new(draws: Draws, trees: usize, workers: &Workers) -> Result<Self> {
        if trees > MOST_GRAM_TREES.min(2 * draws.units()) {
            return Ok(Self::Direct(draws));
        }
        let multiply = |scratch: &mut Vec<f32>, lines: Range<usize>| {
            let mut strip = zeros(lines.len(), lines.end)?;
            for units in strips(draws.units()) {
                workers.checkpoint()?;
                let panel = draws.panel(lines.end, units, scratch)?;
                let own = panel.slice(s![lines.start.., ..]);
                general_mat_mul(1.0, &own, &panel.t(), 1.0, &mut strip);
            }
            strip.slice_mut(s![.., ..lines.start]).mapv_inplace(|cell| 2.0 * cell);
            Ok(strip)
        };
        let steps = trees * trees * draws.units() / PRODUCTS_PER_STEP;
        // The longest first, so that the threads finish together.
        workers.map(strips(trees).rev(), steps, Vec::new, multiply).map(Self::Gram)
    }

    /// One squared length for each column of `answers`, which is trees by queries.
    pub fn squared_lengths(
        &self,
        answers: ArrayView2<f32>,
        scratch: &mut Vec<f32>,
        workers: &Workers,
    ) -> Result<Vec<f64>> {
        let mut lengths = vec![0.0; answers.ncols()];
        let mut add_products = |left: ArrayView2<f32>, right: ArrayView2<f32>| {
            for (left, right) in left.rows().into_iter().zip(right.rows()) {
                Zip::from(&mut lengths[..]).and(left).and(right).for_each(|sum, &left, &right| {
                    *sum += f64::from(left) * f64::from(right);
                });
            }
            workers.checkpoint()
        };
        let mut products = zeros(STRIP, answers.ncols())?;
        match self {
            Self::Gram(gram) => {
                for strip in gram {
                    let (height, end) = strip.dim();
                    let mut product = products.slice_mut(s![..height, ..]);
                    general_mat_mul(1.0, strip, &answers.slice(s![..end, ..]), 0.0, &mut product);
                    add_products(product.view(), answers.slice(s![end - height..end, ..]))?;
                }
            }
            Self::Direct(draws) => {
                for units in strips(draws.units()) {
                    let mut product = products.slice_mut(s![..units.len(), ..]);
                    let panel = draws.panel(answers.nrows(), units, scratch)?;
                    general_mat_mul(1.0, &panel.t(), &answers, 0.0, &mut product);
                    add_products(product.view(), product.view())?;
                }
            }
        }
        Ok(lengths)
    }
}

fn strips(lines: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    (0..lines).step_by(STRIP).map(move |start| start..lines.min(start + STRIP))
}

fn zeros(rows: usize, columns: usize) -> Result<Array2<f32>> {
    let cells = memory::filled(rows * columns, 0.0)?;
    Ok(Array2::from_shape_vec((rows, columns), cells).expect("the cells fill this shape"))
}
