//! numpy arrays to core types and back.

use bagrs_core::split::{Criterion, SplitOptions};
use bagrs_core::table::{Cell, Csr, Dense, Matrix, Targets};
use bagrs_core::tree::GrowthOptions;
use numpy::ndarray::Dimension;
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArray2, PyReadonlyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::job::to_python;

/// The `_Matrix` of the stub.
pub enum MatrixArgument<'py> {
    F32(PyReadonlyArray2<'py, f32>),
    F64(PyReadonlyArray2<'py, f64>),
    Sparse(
        (PyReadonlyArray1<'py, f64>, PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, u64>, usize),
    ),
}

// Written out because the derived form builds an exception for each variant that it passes over.
impl<'py> FromPyObject<'_, 'py> for MatrixArgument<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(if object.is_instance_of::<PyTuple>() {
            Self::Sparse(object.extract()?)
        } else if object.is_instance_of::<PyArray2<f32>>() {
            Self::F32(object.extract()?)
        } else {
            Self::F64(object.extract()?)
        })
    }
}

impl MatrixArgument<'_> {
    pub fn view(&self) -> PyResult<Matrix<'_>> {
        Ok(match self {
            Self::F32(array) => Matrix::F32(dense(array)?),
            Self::F64(array) => Matrix::F64(dense(array)?),
            Self::Sparse((values, indices, starts, columns)) => Matrix::Sparse(
                Csr::new(
                    in_row_order(values)?,
                    in_row_order(indices)?,
                    in_row_order(starts)?,
                    *columns,
                )
                .map_err(to_python)?,
            ),
        })
    }
}

fn dense<'a, T: Element + Cell>(array: &'a PyReadonlyArray2<T>) -> PyResult<Dense<'a, T>> {
    let shape = array.shape();
    Dense::new(array.as_slice()?, shape[0], shape[1], !array.is_c_contiguous()).map_err(to_python)
}

/// `as_slice` alone would accept Fortran order too.
pub fn in_row_order<'a, T: Element, D: Dimension>(
    array: &'a PyReadonlyArray<T, D>,
) -> PyResult<&'a [T]> {
    if !array.is_c_contiguous() {
        return Err(PyValueError::new_err("the array must be C-contiguous"));
    }
    Ok(array.as_slice()?)
}

pub fn copied<T: Element + Copy, D: Dimension>(
    array: Option<PyReadonlyArray<T, D>>,
) -> PyResult<Option<Vec<T>>> {
    let copy = |array| {
        bagrs_core::memory::collect(in_row_order(&array)?.iter().copied()).map_err(to_python)
    };
    array.map(copy).transpose()
}

/// The `_Targets` of the stub, with the number of classes of each output.
pub fn targets(y: &Bound<'_, PyAny>, classes: Option<Vec<u32>>) -> PyResult<Targets> {
    match classes {
        Some(counts) => {
            Targets::of_classes(in_row_order(&y.extract::<PyReadonlyArray2<u32>>()?)?, counts)
        }
        None => {
            let y: PyReadonlyArray2<f64> = y.extract()?;
            Targets::of_numbers(in_row_order(&y)?, y.shape()[1])
        }
    }
    .map_err(to_python)
}

/// Hands the values to numpy, without a copy, as rows of `width`.
pub fn rows_of<T: Element>(
    py: Python<'_>,
    values: Vec<T>,
    width: usize,
) -> PyResult<Bound<'_, PyArray2<T>>> {
    let rows = values.len() / width;
    PyArray1::from_vec(py, values).reshape([rows, width])
}

/// The `_GrowthOptions` of the stub.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct OptionsArgument {
    criterion: String,
    random_thresholds: bool,
    columns_per_split: usize,
    max_depth: Option<usize>,
    min_samples_split: usize,
    min_samples_leaf: usize,
    min_weight_fraction_leaf: f64,
    max_leaf_nodes: Option<usize>,
    min_impurity_decrease: f64,
    ccp_alpha: f64,
    monotonic: Option<Vec<i8>>,
}

impl OptionsArgument {
    pub fn into_core(self) -> PyResult<GrowthOptions> {
        Ok(GrowthOptions {
            criterion: Criterion::named(&self.criterion).map_err(to_python)?,
            split: SplitOptions {
                columns_per_split: self.columns_per_split,
                random_thresholds: self.random_thresholds,
                monotonic: self.monotonic.unwrap_or_default(),
            },
            max_depth: self.max_depth,
            min_samples_split: self.min_samples_split,
            min_samples_leaf: self.min_samples_leaf,
            min_weight_fraction_leaf: self.min_weight_fraction_leaf,
            max_leaf_nodes: self.max_leaf_nodes,
            min_impurity_decrease: self.min_impurity_decrease,
            ccp_alpha: self.ccp_alpha,
        })
    }
}
