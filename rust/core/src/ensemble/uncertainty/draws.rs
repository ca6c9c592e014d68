//! How often each tree drew each independent unit: a row, or a cluster of rows.

use std::ops::Range;

use ndarray::ArrayView2;

use crate::parallel::Workers;
use crate::resample::{BagPlan, Bags, Groups};
use crate::{Result, ensure, memory};

pub(super) struct Draws {
    /// Trees by units.
    counts: Vec<u8>,
    means: Vec<f32>,
    /// One with replacement. Without, counts vary less than the sample does, and this makes it up.
    scales: Vec<f32>,
    /// Of each unit's scaled count over the trees, with ddof 1.
    pub variances: Vec<f64>,
}

impl Draws {
    pub fn new(bags: &Bags, trees: usize, workers: &Workers) -> Result<Self> {
        let (bags, rows) = (unweighted(bags.plan())?, bags.plan().rows);
        let strata = unit_rows(bags.plan())?;
        let units: usize = strata.iter().map(Vec::len).sum();
        let mut counts = memory::filled(trees.saturating_mul(units), 0_u8)?;
        let tasks = counts.chunks_mut(units).enumerate();
        workers.for_each(tasks, 3 * trees * rows, Vec::new, |of_rows, (tree, counts)| {
            bags.counts(tree, of_rows)?;
            let mut rest = counts;
            for stratum in &strata {
                let (counts, later) = rest.split_at_mut(stratum.len());
                rest = later;
                for (count, &row) in counts.iter_mut().zip(stratum) {
                    let drawn = of_rows[row as usize];
                    ensure!(
                        drawn <= u32::from(u8::MAX),
                        "a bag holds row {row} {drawn} times, and standard errors allow 255; \
                         lower max_samples"
                    );
                    *count = drawn as u8;
                }
            }
            Ok(())
        })?;

        let mut scales = Vec::new();
        for stratum in &strata {
            let first_bag = &counts[scales.len()..][..stratum.len()];
            let left_out = first_bag.iter().filter(|&&count| count == 0).count();
            ensure!(
                if bags.plan().replace { units > 1 } else { left_out > 0 },
                "standard errors need bags that differ, but every bag holds all {} rows or \
                 clusters of {}",
                stratum.len(),
                if strata.len() > 1 { "one stratum" } else { "the data" }
            );
            let scale =
                if bags.plan().replace { 1.0 } else { stratum.len() as f32 / left_out as f32 };
            let end = scales.len() + stratum.len();
            memory::resize(&mut scales, end, scale)?;
        }

        let mut moments = memory::filled(units, [0_u64; 2])?;
        for counts in counts.chunks(units) {
            workers.checkpoint()?;
            for ([sum, squares], &count) in moments.iter_mut().zip(counts) {
                *sum += u64::from(count);
                *squares += u64::from(count) * u64::from(count);
            }
        }
        let variance = |(&[sum, squares], &scale): (&[u64; 2], &f32)| {
            let around_mean = squares as f64 - sum as f64 * sum as f64 / trees as f64;
            // One tree shows no variance. That of the plain bootstrap serves to advise on more.
            let variance = if trees > 1 { around_mean / (trees - 1) as f64 } else { 1.0 };
            variance * f64::from(scale * scale)
        };
        let variances = memory::collect(moments.iter().zip(&scales).map(variance))?;
        let means = memory::collect(moments.iter().map(|&[sum, _]| sum as f32 / trees as f32))?;
        Ok(Self { counts, means, scales, variances })
    }

    pub fn units(&self) -> usize {
        self.means.len()
    }

    /// The centred and scaled counts of the first `trees` trees, trees by `units`.
    pub fn panel<'a>(
        &self,
        trees: usize,
        units: Range<usize>,
        scratch: &'a mut Vec<f32>,
    ) -> Result<ArrayView2<'a, f32>> {
        let panel = memory::scratch(scratch, trees * units.len())?;
        let (means, scales) = (&self.means[units.clone()], &self.scales[units.clone()]);
        for (line, counts) in panel.chunks_mut(units.len()).zip(self.counts.chunks(self.units())) {
            let cells = line.iter_mut().zip(&counts[units.clone()]).zip(means).zip(scales);
            for (((cell, &count), mean), scale) in cells {
                *cell = (f32::from(count) - mean) * scale;
            }
        }
        Ok(ArrayView2::from_shape((trees, units.len()), panel).expect("the panel has this size"))
    }
}

/// The same bags before weights were rounded in. A weight belongs to its row, and is sampled with it.
fn unweighted(plan: &BagPlan) -> Result<Bags> {
    let flatten = |weights: &Vec<f64>| {
        memory::collect(weights.iter().map(|&weight| f64::from(u8::from(weight > 0.0))))
    };
    let weights = plan.weights.as_ref().map(flatten).transpose()?;
    Bags::new(BagPlan { weights, balance: None, ..plan.clone() })
}

/// For each stratum, one row of positive weight for each of its units.
fn unit_rows(plan: &BagPlan) -> Result<Vec<Vec<u32>>> {
    let scheme = plan.scheme.as_deref();
    ensure!(
        scheme.is_some(),
        "standard errors need bags that differ, but with bootstrap=False and no max_samples \
         below 1.0 every tree sees every row"
    );
    ensure!(
        scheme != Some("bayesian"),
        "standard errors need bags that leave rows out, and scheme 'bayesian' leaves out none: \
         a leaf of one row does not respond to that row's weight"
    );
    ensure!(
        plan.block_length.is_none(),
        "standard errors assume independent rows or clusters, and scheme '{}' is for rows that \
         depend on their neighbours; pass long runs of rows as groups instead",
        scheme.unwrap_or_default()
    );
    let counts = |row: &u32| plan.weights.as_ref().is_none_or(|all| all[*row as usize] > 0.0);
    let Some(labels) = &plan.groups else {
        return Ok(vec![(0..plan.rows as u32).filter(counts).collect()]);
    };
    let groups = Groups::from_labels(labels)?;
    let members = groups.iter().map(|rows| rows.iter().copied().filter(counts));
    Ok(if scheme == Some("cluster") {
        vec![members.filter_map(|mut rows| rows.next()).collect()]
    } else {
        members.map(Vec::from_iter).filter(|rows| !rows.is_empty()).collect()
    })
}
