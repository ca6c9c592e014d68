//! Built-in statistics: their value, their replicates under any scheme, and their jackknife.

mod moments;
mod order;
mod pool;
mod ranks;
mod sums;

use rand_distr::{Distribution, Poisson};

use self::moments::Moment;
use self::order::Order;
use super::batch::Resamples;
use super::{Groups, Purpose, Stream};
use crate::parallel::Workers;
use crate::{Error, Result, ensure};

/// A batch of replicates costs about this many nanoseconds: enough to hide its queueing.
const STEPS_PER_BATCH: usize = 30_000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Statistic(Family);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Family {
    Moment(Moment),
    Order(Order),
}

/// What to compute of a statistic.
#[derive(Clone, Copy)]
pub enum Task<'a> {
    /// Its one value on the data.
    Estimate,
    /// Its values on resamples. Statistics of moments see the same draws for the same seed.
    Replicates(&'a Resamples),
    /// Its values with each row left out in turn, or each group of rows.
    Jackknife(Option<&'a Groups>),
}

impl Statistic {
    /// `parameter` is the level of a quantile or the cut of a trimmed mean. A name that ends in
    /// `_error` is the standard error of that statistic for independent rows.
    pub fn named(name: &str, parameter: f64) -> Result<Self> {
        let moment = match name {
            "mean" => Moment::Mean,
            "var" => Moment::Variance,
            "std" => Moment::Deviation,
            "ratio" => Moment::Ratio,
            "correlation" => Moment::Correlation,
            "mean_error" => Moment::MeanError,
            "var_error" => Moment::VarianceError,
            "std_error" => Moment::DeviationError,
            "ratio_error" => Moment::RatioError,
            "quantile" => {
                ensure!((0.0..=1.0).contains(&parameter), "q must be from 0 to 1, got {parameter}");
                return Ok(Self(Family::Order(Order::Quantile(parameter))));
            }
            "trimmed_mean" => {
                ensure!(
                    (0.0..0.5).contains(&parameter),
                    "cut must be at least 0 and below 0.5, got {parameter}"
                );
                return Ok(Self(Family::Order(Order::TrimmedMean(parameter))));
            }
            _ => return Err(Error::Invalid(format!("unknown statistic {name:?}"))),
        };
        Ok(Self(Family::Moment(moment)))
    }

    /// The columns that one value is computed from.
    pub fn arity(self) -> usize {
        match self.0 {
            Family::Moment(Moment::Ratio | Moment::RatioError | Moment::Correlation) => 2,
            _ => 1,
        }
    }

    /// Does `task` for each column, or pair of columns, filling an equal part of `out` for each.
    ///
    /// `data` holds columns of `rows` values one after another, and all are resampled together.
    /// A column with a NaN gives NaN.
    pub fn compute(
        self,
        data: &[f64],
        rows: usize,
        task: Task,
        out: &mut [f64],
        workers: &Workers,
    ) -> Result<()> {
        let input_size = rows * self.arity();
        ensure!(
            !data.is_empty() && data.len().is_multiple_of(input_size),
            "{} values are not whole sets of {} columns of {rows} rows",
            data.len(),
            self.arity()
        );
        let inputs = data.len() / input_size;
        let each = out.len() / inputs;
        let fits = match task {
            Task::Estimate => each == 1,
            Task::Replicates(resamples) => each > 0 && resamples.sampler.rows() == rows,
            Task::Jackknife(None) => each == rows && rows > 1,
            Task::Jackknife(Some(groups)) => {
                each == groups.count() && each > 1 && groups.iter().flatten().count() == rows
            }
        };
        ensure!(fits, "cannot compute {each} such values from {rows} rows");
        for (input, out) in data.chunks(input_size).zip(out.chunks_mut(each)) {
            workers.checkpoint()?;
            let (x, y) = (&input[..rows], &input[input_size - rows..]);
            match self.0 {
                _ if input.iter().any(|value| value.is_nan()) => out.fill(f64::NAN),
                Family::Moment(moment) => moment.compute(x, y, task, out, workers)?,
                Family::Order(order) => order.compute(x, inputs == 1, task, out, workers)?,
            }
        }
        Ok(())
    }
}

/// Fills `out` in batches of at least `least` replicates that cost `steps` nanoseconds each.
/// A batch has a stream of its own, and its size does not depend on the threads.
fn in_batches<T: Send>(
    resamples: &Resamples,
    (steps, least): (usize, usize),
    out: &mut [T],
    workers: &Workers,
    fill: impl Fn(Stream, &mut [T]) -> Result<()> + Sync,
) -> Result<()> {
    let total = steps.saturating_mul(out.len());
    let batches = out.chunks_mut((STEPS_PER_BATCH / steps).max(least)).zip(0..u32::MAX);
    workers.for_each(
        batches,
        total,
        || (),
        |_, (batch, number)| {
            fill(Stream::new(resamples.seed, number.into(), Purpose::Shortcut), batch)?;
            workers.advance(batch.len());
            Ok(())
        },
    )
}

/// The size of a Poisson resample of `rows` rows, in constant time. It is never zero.
fn poisson_size(stream: &mut Stream, rows: usize) -> Result<usize> {
    let law = Poisson::new(rows as f64).map_err(invalid)?;
    loop {
        let size = law.sample(stream.generator()) as usize;
        if size > 0 {
            return Ok(size);
        }
    }
}

/// For the parameters of a `rand_distr` law.
fn invalid(error: impl ToString) -> Error {
    Error::Invalid(error.to_string())
}
