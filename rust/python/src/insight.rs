//! Permutation importance, partial dependence, proximity and SHAP values.

use bagrs_core::ensemble::{self, Proximity};
use bagrs_core::tree::forks::ColumnGroups;
use numpy::{PyArray1, PyArray2, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::bags::Bags;
use crate::convert::{MatrixArgument, in_row_order, rows_of, targets};
use crate::forest::Forest;
use crate::job::{self, to_python};

type Floats<'py> = Bound<'py, PyArray1<f64>>;
type Codes<'py> = Bound<'py, PyArray1<u32>>;
type Rows<'py> = Bound<'py, PyArray2<f64>>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Juries>()?;
    module.add_class::<Permutations>()?;
    module.add_function(wrap_pyfunction!(partial_dependence, module)?)?;
    module.add_function(wrap_pyfunction!(proximity, module)?)?;
    module.add_function(wrap_pyfunction!(nearest_rows, module)?)?;
    module.add_function(wrap_pyfunction!(shap_values, module)?)?;
    module.add_function(wrap_pyfunction!(expected_value, module)?)
}

#[pyclass(frozen, module = "bagrs._core")]
struct Juries(ensemble::Juries);

#[pymethods]
impl Juries {
    #[new]
    fn new(bags: &Bags, weights: PyReadonlyArray1<f64>, seed: Option<u64>) -> PyResult<Self> {
        let weights = in_row_order(&weights)?.to_vec();
        ensemble::Juries::new(bags.0.clone(), weights, seed).map(Self).map_err(to_python)
    }

    #[staticmethod]
    fn are_uneven(bags: &Bags) -> bool {
        ensemble::Juries::are_uneven(&bags.0)
    }

    fn ring<'py>(&self, py: Python<'py>, member: usize) -> PyResult<Codes<'py>> {
        let mut ring = Vec::new();
        py.detach(|| self.0.ring(member, &mut ring)).map_err(to_python)?;
        Ok(PyArray1::from_vec(py, ring))
    }
}

#[pyclass(frozen, module = "bagrs._core")]
struct Permutations(ensemble::Permutations);

#[pymethods]
impl Permutations {
    #[new]
    fn new(py: Python<'_>, forest: &Forest, x: MatrixArgument, juries: &Juries) -> PyResult<Self> {
        let matrix = x.view()?;
        job::run(py, 1, None, |_| {
            ensemble::Permutations::new(forest.0.clone(), &matrix, juries.0.clone()).map(Self)
        })
    }

    fn error_increases<'py>(
        &self,
        y: &Bound<'py, PyAny>,
        classes: Option<Vec<u32>>,
        group_of: PyReadonlyArray1<u32>,
        n_groups: usize,
        threads: usize,
    ) -> PyResult<Rows<'py>> {
        let (targets, groups) = (targets(y, classes)?, groups(&group_of, n_groups)?);
        let increases = job::run(y.py(), threads, None, |workers| {
            self.0.error_increases(&targets, &groups, workers)
        })?;
        rows_of(y.py(), increases, n_groups)
    }

    fn predictions<'py>(
        &self,
        py: Python<'py>,
        member: usize,
        group_of: PyReadonlyArray1<u32>,
        n_groups: usize,
        hard: bool,
    ) -> PyResult<(Rows<'py>, Codes<'py>, Codes<'py>, Rows<'py>)> {
        let (groups, width) = (groups(&group_of, n_groups)?, self.0.width());
        let all =
            job::run(py, 1, None, |workers| self.0.predictions(member, &groups, hard, workers))?;
        Ok((
            rows_of(py, all.intact, width)?,
            PyArray1::from_vec(py, all.groups),
            PyArray1::from_vec(py, all.places),
            rows_of(py, all.changed, width)?,
        ))
    }
}

fn groups(group_of: &PyReadonlyArray1<u32>, count: usize) -> PyResult<ColumnGroups> {
    ColumnGroups::new(in_row_order(group_of)?.to_vec(), count).map_err(to_python)
}

#[pyfunction]
fn partial_dependence<'py>(
    py: Python<'py>,
    forest: &Forest,
    x: MatrixArgument,
    column: usize,
    grid: PyReadonlyArray1<f64>,
    hard: bool,
    threads: usize,
) -> PyResult<Rows<'py>> {
    let (matrix, grid) = (x.view()?, in_row_order(&grid)?);
    let means = job::run(py, threads, None, |workers| {
        forest.0.partial_dependence(&matrix, column, grid, hard, workers)
    })?;
    rows_of(py, means, forest.0.outputs().width())
}

#[pyfunction]
fn proximity<'py>(
    py: Python<'py>,
    forest: &Forest,
    x: MatrixArgument,
    y: Option<MatrixArgument>,
    threads: usize,
) -> PyResult<Floats<'py>> {
    let (queries, references) = (x.view()?, y.as_ref().map(MatrixArgument::view).transpose()?);
    let shares = job::run(py, threads, None, |workers| {
        Proximity::new(&forest.0, &queries, references.as_ref(), workers)?.dense(workers)
    })?;
    Ok(PyArray1::from_vec(py, shares))
}

#[pyfunction]
fn nearest_rows<'py>(
    py: Python<'py>,
    forest: &Forest,
    x: MatrixArgument,
    y: Option<MatrixArgument>,
    k: usize,
    threads: usize,
) -> PyResult<(Floats<'py>, Codes<'py>, Codes<'py>)> {
    let (queries, references) = (x.view()?, y.as_ref().map(MatrixArgument::view).transpose()?);
    let nearest = job::run(py, threads, None, |workers| {
        Proximity::new(&forest.0, &queries, references.as_ref(), workers)?.nearest(k, workers)
    })?;
    Ok((
        PyArray1::from_vec(py, nearest.shares),
        PyArray1::from_vec(py, nearest.rows),
        PyArray1::from_vec(py, nearest.counts),
    ))
}

#[pyfunction]
fn shap_values<'py>(
    py: Python<'py>,
    forest: &Forest,
    x: MatrixArgument,
    hard: bool,
    threads: usize,
) -> PyResult<Rows<'py>> {
    let matrix = x.view()?;
    let values =
        job::run(py, threads, None, |workers| forest.0.shap_values(&matrix, hard, workers))?;
    rows_of(py, values, forest.0.outputs().width())
}

#[pyfunction]
fn expected_value<'py>(
    py: Python<'py>,
    forest: &Forest,
    hard: bool,
    threads: usize,
) -> PyResult<Floats<'py>> {
    let means = job::run(py, threads, None, |workers| forest.0.expected_value(hard, workers))?;
    Ok(PyArray1::from_vec(py, means))
}
