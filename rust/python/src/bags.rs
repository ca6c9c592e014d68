//! `Bags`: the rows and columns of each member.

use bagrs_core::memory;
use bagrs_core::resample::{self, BagPlan};
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::{copied, rows_of};
use crate::job::{self, to_python};

#[pyclass(frozen, module = "bagrs._core")]
pub struct Bags(pub resample::Bags);

#[pymethods]
impl Bags {
    #[new]
    #[pyo3(signature = (
        n_rows, n_columns, seed, *, scheme=None, n_draws=None, replace=true, groups=None,
        block_length=None, weights=None, balance=None, columns_per_member=None, replace_columns=false
    ))]
    #[allow(clippy::too_many_arguments)] // Python keywords.
    fn new(
        n_rows: usize,
        n_columns: usize,
        seed: u64,
        scheme: Option<String>,
        n_draws: Option<usize>,
        replace: bool,
        groups: Option<PyReadonlyArray1<u32>>,
        block_length: Option<f64>,
        weights: Option<PyReadonlyArray1<f64>>,
        balance: Option<PyReadonlyArray2<u32>>,
        columns_per_member: Option<usize>,
        replace_columns: bool,
    ) -> PyResult<Self> {
        let plan = BagPlan {
            rows: n_rows,
            columns: n_columns,
            seed,
            scheme,
            draws: n_draws,
            replace,
            groups: copied(groups)?,
            block_length,
            weights: copied(weights)?,
            balance: copied(balance)?,
            columns_per_member,
            replace_columns,
        };
        resample::Bags::new(plan).map(Self).map_err(to_python)
    }

    fn __getnewargs_ex__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<((usize, usize, u64), Bound<'py, PyDict>)> {
        let plan = self.0.plan();
        let balance =
            plan.balance.as_ref().map(|all| rows_of(py, all.clone(), all.len() / plan.rows));
        let keywords = PyDict::new(py);
        keywords.set_item("scheme", &plan.scheme)?;
        keywords.set_item("n_draws", plan.draws)?;
        keywords.set_item("replace", plan.replace)?;
        keywords
            .set_item("groups", plan.groups.as_ref().map(|all| PyArray1::from_slice(py, all)))?;
        keywords.set_item("block_length", plan.block_length)?;
        keywords
            .set_item("weights", plan.weights.as_ref().map(|all| PyArray1::from_slice(py, all)))?;
        keywords.set_item("balance", balance.transpose()?)?;
        keywords.set_item("columns_per_member", plan.columns_per_member)?;
        keywords.set_item("replace_columns", plan.replace_columns)?;
        Ok(((plan.rows, plan.columns, plan.seed), keywords))
    }

    fn counts<'py>(
        &self,
        py: Python<'py>,
        start: usize,
        stop: usize,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray2<u32>>> {
        let rows = self.0.plan().rows;
        let counts = job::run(py, threads, None, |workers| {
            let mut all = memory::filled(stop.saturating_sub(start).saturating_mul(rows), 0)?;
            let steps = 3 * all.len();
            workers.for_each(
                all.chunks_mut(rows).zip(start..stop),
                steps,
                Vec::new,
                |counts, (out, member)| {
                    self.0.counts(member, counts).map(|()| out.copy_from_slice(counts))
                },
            )?;
            Ok(all)
        })?;
        rows_of(py, counts, rows)
    }

    fn weights<'py>(&self, py: Python<'py>, member: usize) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let mut weights = Vec::new();
        py.detach(|| self.0.weights(member, &mut Vec::new(), &mut weights)).map_err(to_python)?;
        Ok(PyArray1::from_vec(py, weights))
    }

    fn columns<'py>(&self, py: Python<'py>, member: usize) -> Bound<'py, PyArray1<u32>> {
        PyArray1::from_vec(py, self.0.columns(member))
    }
}
