//! Growing members on all threads.

use std::f64::consts::LOG2_E;
use std::ops::Range;
use std::sync::Arc;

use super::Forest;
use crate::parallel::Workers;
use crate::resample::Bags;
use crate::split::tally::{
    Absolute, Bernoulli, Classes, Logarithmic, Numbers, Poisson, Squared, Tally,
};
use crate::split::{Criterion, FixedBins, Splitter};
use crate::table::{Outputs, Table, Targets};
use crate::tree::{Grower, GrowthOptions, Tree};
use crate::{Result, ensure, simd};

/// Everything that the members of one fit share.
#[derive(Clone, Copy)]
pub struct Training<'a> {
    pub table: &'a Table,
    pub targets: &'a Targets,
    pub bags: &'a Bags,
    pub options: &'a GrowthOptions,
}

impl Training<'_> {
    /// A member depends only on its number, so the members of a fit can be grown in any parts.
    pub fn grow(&self, members: Range<usize>, workers: &Workers) -> Result<Forest> {
        self.check()?;
        let Self { targets, options, .. } = *self;
        let outputs = targets.outputs();
        let (is_single, is_binary) =
            (outputs.count() == 1, outputs.count() == 1 && outputs.width() <= 2);
        macro_rules! with {
            ($tally:expr) => {
                self.grow_with(members, workers, || $tally)
            };
        }
        // The Gini impurity of two classes is twice the variance of their indicator.
        let trees = match options.criterion {
            Criterion::Gini if is_binary => with!(Numbers::<Squared, true>::new(targets, 2.0)),
            Criterion::Gini if is_single => with!(Classes::<Squared, true>::new(targets, 1.0)),
            Criterion::Gini => with!(Classes::<Squared, false>::new(targets, 1.0)),
            Criterion::Entropy if is_binary => {
                with!(Numbers::<Bernoulli, true>::new(targets, LOG2_E))
            }
            Criterion::Entropy => with!(Classes::<Logarithmic, false>::new(targets, LOG2_E)),
            Criterion::SquaredError if is_single => {
                with!(Numbers::<Squared, true>::new(targets, 1.0))
            }
            Criterion::SquaredError => with!(Numbers::<Squared, false>::new(targets, 1.0)),
            Criterion::Poisson if is_single => with!(Numbers::<Poisson, true>::new(targets, 1.0)),
            Criterion::Poisson => with!(Numbers::<Poisson, false>::new(targets, 1.0)),
            Criterion::AbsoluteError => with!(Absolute::new(targets)),
        };
        Forest::new(trees?, self.table.columns().len(), options.criterion, outputs.clone())
    }

    fn grow_with<T: Tally>(
        &self,
        members: Range<usize>,
        workers: &Workers,
        new_tally: impl Fn() -> T + Sync,
    ) -> Result<Vec<Arc<Tree>>> {
        let Self { table, targets, bags, options } = *self;
        let level = simd::level()?;
        let are_carried = options.criterion == Criterion::Gini && targets.outputs().width() == 2;
        let bins = FixedBins::if_useful(table, &options.split, are_carried, workers)?;
        let new_grower = || {
            Grower::new(
                targets,
                options,
                bags,
                Splitter::new(table, bins.as_ref(), &options.split, new_tally(), level, workers),
            )
        };
        let steps = (members.len().saturating_mul(table.rows())).saturating_mul(100);
        workers.map(members, steps, new_grower, |grower, member| {
            let tree = grower.grow(member)?;
            workers.advance(1);
            Ok(Arc::new(tree))
        })
    }

    fn check(&self) -> Result<()> {
        let Self { table, targets, bags, options } = *self;
        let (rows, columns, outputs) = (table.rows(), table.columns().len(), targets.outputs());
        ensure!(targets.rows() == rows, "X has {rows} rows, but y has {}", targets.rows());
        ensure!(
            (bags.plan().rows, bags.plan().columns) == (rows, columns),
            "the bags were not made for {rows} rows and {columns} columns"
        );
        let criterion = options.criterion;
        ensure!(
            criterion.is_for_classes() == matches!(outputs, Outputs::Classes(_)),
            "the criterion {criterion:?} does not suit this kind of target"
        );
        if criterion == Criterion::Poisson
            && let Some(negative) = targets.numbers().iter().find(|&&y| y < 0.0)
        {
            ensure!(false, "the Poisson criterion needs y that is not negative, got {negative}");
        }
        let signs = &options.split.monotonic;
        ensure!(
            signs.is_empty()
                || signs.len() == columns && outputs.count() == 1 && outputs.width() <= 2,
            "monotonic constraints need one sign per column, one output and at most two classes"
        );
        for (index, (column, &sign)) in table.columns().iter().zip(signs).enumerate() {
            ensure!(
                sign == 0 || !column.is_categorical,
                "column {index} is categorical: it has no order for a monotonic constraint to follow"
            );
        }
        Ok(())
    }
}
