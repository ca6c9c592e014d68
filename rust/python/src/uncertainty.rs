//! The spread of the trees, quantiles and standard errors.

use bagrs_core::ensemble::uncertainty::{self, LeafTargets};
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyArray3, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::bags::Bags;
use crate::convert::{MatrixArgument, in_row_order, rows_of};
use crate::forest::Forest;
use crate::job;

type Rows<'py> = Bound<'py, PyArray2<f64>>;
type BoundsAndEntries<'py> = (Bound<'py, PyArray1<u32>>, Bound<'py, PyArray3<u32>>);

#[pyfunction]
fn mean_and_spread<'py>(
    py: Python<'py>,
    forest: &Forest,
    x: MatrixArgument,
    threads: usize,
) -> PyResult<(Rows<'py>, Rows<'py>)> {
    let (matrix, width) = (x.view()?, forest.0.outputs().width());
    let [means, spreads] =
        job::run(py, threads, None, |workers| forest.0.mean_and_spread(&matrix, workers))?;
    Ok((rows_of(py, means, width)?, rows_of(py, spreads, width)?))
}

#[pyfunction]
fn leaf_targets<'py>(
    py: Python<'py>,
    forest: &Forest,
    x: MatrixArgument,
    ranks: PyReadonlyArray2<u32>,
    bags: &Bags,
    threads: usize,
) -> PyResult<BoundsAndEntries<'py>> {
    let (matrix, ranks) = (x.view()?, in_row_order(&ranks)?);
    let kept = job::run(py, threads, None, |workers| {
        LeafTargets::collect(&forest.0, &matrix, ranks, &bags.0, workers)
    })?;
    let outputs = forest.0.outputs().count();
    let shape = [outputs, kept.entries.len() / outputs, 2];
    let entries = PyArray1::from_vec(py, kept.entries.into_owned().into_flattened());
    Ok((PyArray1::from_vec(py, kept.bounds.into_owned()), entries.reshape(shape)?))
}

#[pyfunction]
fn leaf_quantiles<'py>(
    forest: &Bound<'py, Forest>,
    x: MatrixArgument,
    quantiles: Vec<f64>,
    values: PyReadonlyArray1<f64>,
    bounds: PyReadonlyArray1<u32>,
    entries: PyReadonlyArray3<u32>,
    threads: usize,
) -> PyResult<Rows<'py>> {
    let (py, forest) = (forest.py(), &forest.get().0);
    let (matrix, values) = (x.view()?, in_row_order(&values)?);
    let kept = LeafTargets {
        bounds: in_row_order(&bounds)?.into(),
        entries: in_row_order(&entries)?.as_chunks().0.into(),
    };
    let found = job::run(py, threads, None, |workers| {
        kept.quantiles(forest, values, &matrix, &quantiles, workers)
    })?;
    rows_of(py, found, forest.outputs().count() * quantiles.len())
}

#[pyclass(frozen, module = "bagrs._core")]
struct Jackknife(uncertainty::Jackknife);

#[pymethods]
impl Jackknife {
    #[new]
    fn new(
        py: Python<'_>,
        forest: &Forest,
        bags: &Bags,
        levels: Vec<u32>,
        hard: bool,
        threads: usize,
    ) -> PyResult<Self> {
        job::run(py, threads, None, |workers| {
            uncertainty::Jackknife::new(&forest.0, &bags.0, &levels, hard, workers).map(Self)
        })
    }

    fn prior(&self) -> [f64; 3] {
        self.0.prior()
    }

    fn unbiased_variances<'py>(
        &self,
        py: Python<'py>,
        x: MatrixArgument,
        threads: usize,
    ) -> PyResult<Rows<'py>> {
        let matrix = x.view()?;
        let found =
            job::run(py, threads, None, |workers| self.0.unbiased_variances(&matrix, workers))?;
        rows_of(py, found, self.0.width())
    }

    fn standard_errors<'py>(
        &self,
        py: Python<'py>,
        x: MatrixArgument,
        threads: usize,
    ) -> PyResult<Rows<'py>> {
        let matrix = x.view()?;
        let found =
            job::run(py, threads, None, |workers| self.0.standard_errors(&matrix, workers))?;
        rows_of(py, found, self.0.width())
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(mean_and_spread, module)?)?;
    module.add_function(wrap_pyfunction!(leaf_targets, module)?)?;
    module.add_function(wrap_pyfunction!(leaf_quantiles, module)?)?;
    module.add_class::<Jackknife>()
}
