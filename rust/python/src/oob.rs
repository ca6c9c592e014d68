//! `OutOfBag`: the running out-of-bag accounts.

use bagrs_core::ensemble;
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::bags::Bags;
use crate::convert::{MatrixArgument, copied, in_row_order, rows_of, targets};
use crate::forest::Forest;
use crate::job::{self, to_python};

#[pyclass(module = "bagrs._core")]
pub struct OutOfBag(ensemble::OutOfBag);

#[pymethods]
impl OutOfBag {
    #[new]
    fn new(
        y: &Bound<'_, PyAny>,
        classes: Option<Vec<u32>>,
        weights: Option<PyReadonlyArray1<f64>>,
        hard: bool,
    ) -> PyResult<Self> {
        ensemble::OutOfBag::new(targets(y, classes)?, copied(weights)?, hard)
            .map(Self)
            .map_err(to_python)
    }

    fn add_trees(
        &mut self,
        py: Python<'_>,
        forest: &Forest,
        x: MatrixArgument,
        bags: &Bags,
        start: usize,
        threads: usize,
    ) -> PyResult<()> {
        let matrix = x.view()?;
        job::run(py, threads, None, |workers| {
            self.0.add_trees(&forest.0, &matrix, &bags.0, start, workers)
        })
    }

    fn add_member(
        &mut self,
        rows: PyReadonlyArray1<u32>,
        predictions: PyReadonlyArray2<f64>,
    ) -> PyResult<()> {
        self.0.add_member(in_row_order(&rows)?, in_row_order(&predictions)?).map_err(to_python)
    }

    fn predictions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        rows_of(py, self.0.predictions().map_err(to_python)?, self.0.outputs().width())
    }

    fn spread<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        rows_of(py, self.0.spread().map_err(to_python)?, self.0.outputs().width())
    }

    fn counts<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u32>> {
        PyArray1::from_vec(py, self.0.counts())
    }

    fn curve<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_slice(py, self.0.curve())
    }
}
