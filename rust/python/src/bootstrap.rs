//! Resamples and built-in statistics.

use bagrs_core::memory;
use bagrs_core::resample::statistic::{Statistic, Task};
use bagrs_core::resample::summary::{self, Spread};
use bagrs_core::resample::{Groups, Sampler, Scheme, batch, block_length};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadwriteArray1};
use pyo3::prelude::*;

use crate::job::{self, to_python};

type Labels<'py> = Option<PyReadonlyArray1<'py, u32>>;

fn label_slice<'a>(labels: &'a Labels) -> PyResult<Option<&'a [u32]>> {
    Ok(labels.as_ref().map(|labels| labels.as_slice()).transpose()?)
}

#[pyclass(frozen, module = "bagrs._core")]
struct Resamples(batch::Resamples);

#[pymethods]
impl Resamples {
    #[new]
    fn new(
        scheme: &str,
        rows: usize,
        labels: Labels,
        block_length: Option<f64>,
        seed: u64,
    ) -> PyResult<Self> {
        let scheme = Scheme::named(scheme, label_slice(&labels)?, block_length);
        let sampler = scheme.and_then(|scheme| Sampler::new(scheme, rows)).map_err(to_python)?;
        Ok(Self(batch::Resamples { sampler, seed }))
    }

    fn keep_size(&self) -> bool {
        self.0.keep_size()
    }

    fn rows<'py>(&self, py: Python<'py>, replicate: u64) -> PyResult<Bound<'py, PyArray1<isize>>> {
        Ok(py.detach(|| self.0.rows(replicate)).map_err(to_python)?.into_pyarray(py))
    }

    fn gather(
        &self,
        py: Python<'_>,
        first: u64,
        column: PyReadonlyArray1<u64>,
        mut out: PyReadwriteArray1<u64>,
    ) -> PyResult<()> {
        let (column, out) = (column.as_slice()?, out.as_slice_mut()?);
        py.detach(|| self.0.gather(first, column, out)).map_err(to_python)
    }

    fn weights(&self, py: Python<'_>, first: u64, mut out: PyReadwriteArray1<f64>) -> PyResult<()> {
        let out = out.as_slice_mut()?;
        py.detach(|| self.0.weights(first, out));
        Ok(())
    }
}

/// A built-in statistic of columns that lie one after another in a flat array.
#[pyclass(frozen, module = "bagrs._core", name = "Statistic")]
struct BuiltIn(Statistic);

impl BuiltIn {
    /// `each` results for every column, or pair of columns, in a flat array.
    fn compute<'py>(
        &self,
        (data, rows): (PyReadonlyArray1<'py, f64>, usize),
        (task, each): (Task, usize),
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let (py, data) = (data.py(), data.as_slice()?);
        let inputs = data.len().checked_div(rows.saturating_mul(self.0.arity())).unwrap_or(0);
        let values = job::run(py, threads, progress, |workers| {
            let mut out = memory::filled(inputs.saturating_mul(each), 0.0)?;
            self.0.compute(data, rows, task, &mut out, workers)?;
            Ok(out)
        })?;
        Ok(values.into_pyarray(py))
    }
}

#[pymethods]
impl BuiltIn {
    #[new]
    fn new(name: &str, parameter: f64) -> PyResult<Self> {
        Statistic::named(name, parameter).map(Self).map_err(to_python)
    }

    fn estimate<'py>(
        &self,
        data: PyReadonlyArray1<'py, f64>,
        rows: usize,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        self.compute((data, rows), (Task::Estimate, 1), 1, None)
    }

    fn replicates<'py>(
        &self,
        data: PyReadonlyArray1<'py, f64>,
        resamples: &Resamples,
        count: usize,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let rows = resamples.0.sampler.rows();
        self.compute((data, rows), (Task::Replicates(&resamples.0), count), threads, progress)
    }

    fn jackknife<'py>(
        &self,
        data: PyReadonlyArray1<'py, f64>,
        rows: usize,
        units: Labels,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let units = label_slice(&units)?.map(Groups::from_labels).transpose().map_err(to_python)?;
        let count = units.as_ref().map_or(rows, Groups::count);
        self.compute((data, rows), (Task::Jackknife(units.as_ref()), count), threads, None)
    }
}

#[pyfunction]
fn replicate_spread(
    replicates: PyReadonlyArray1<f64>,
    estimate: f64,
) -> PyResult<(f64, f64, f64, f64)> {
    let spread = Spread::of(replicates.as_slice()?, estimate);
    Ok((spread.standard_error, spread.bias, spread.mean_squared_error, spread.share_below))
}

#[pyfunction]
fn replicate_quantiles(replicates: PyReadonlyArray1<f64>, levels: Vec<f64>) -> PyResult<Vec<f64>> {
    summary::quantiles(replicates.as_slice()?, &levels).map_err(to_python)
}

#[pyfunction]
fn influence_shape(left_out: PyReadonlyArray1<f64>, strata: Labels) -> PyResult<(f64, f64)> {
    summary::influence_shape(left_out.as_slice()?, label_slice(&strata)?).map_err(to_python)
}

#[pyfunction]
fn block_lengths(py: Python<'_>, series: PyReadonlyArray1<f64>) -> PyResult<(f64, f64)> {
    let series = series.as_slice()?;
    let lengths = job::run(py, 1, None, |workers| block_length::optimal(series, workers))?;
    Ok((lengths.stationary, lengths.circular))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Resamples>()?;
    module.add_class::<BuiltIn>()?;
    module.add_function(wrap_pyfunction!(replicate_spread, module)?)?;
    module.add_function(wrap_pyfunction!(replicate_quantiles, module)?)?;
    module.add_function(wrap_pyfunction!(influence_shape, module)?)?;
    module.add_function(wrap_pyfunction!(block_lengths, module)?)
}
