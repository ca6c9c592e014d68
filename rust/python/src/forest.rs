//! `Forest`: growing trees, and asking them.

use bagrs_core::ensemble::{self, Training};
use bagrs_core::table::Table;
use bagrs_core::tree::Rule;
use numpy::{PyArray1, PyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::bags::Bags;
use crate::convert::{MatrixArgument, OptionsArgument, rows_of, targets};
use crate::job::{self, to_python};

type Floats<'py> = Bound<'py, PyArray1<f64>>;

#[pyclass(frozen, module = "bagrs._core")]
pub struct Forest(pub ensemble::Forest);

#[pymethods]
impl Forest {
    #[staticmethod]
    #[pyo3(signature = (x, levels, y, classes, bags, options, start, stop, threads, progress=None))]
    #[allow(clippy::too_many_arguments)] // Python arguments.
    fn grow(
        x: MatrixArgument,
        levels: Vec<u32>,
        y: &Bound<'_, PyAny>,
        classes: Option<Vec<u32>>,
        bags: &Bags,
        options: OptionsArgument,
        start: usize,
        stop: usize,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let (matrix, targets, options) = (x.view()?, &targets(y, classes)?, &options.into_core()?);
        let forest = job::run(y.py(), threads, progress, |workers| {
            let table = &Table::new(&matrix, &levels, workers)?;
            Training { table, targets, bags: &bags.0, options }.grow(start..stop, workers)
        });
        forest.map(Self)
    }

    #[staticmethod]
    fn join(parts: Vec<Bound<'_, Self>>) -> PyResult<Self> {
        let parts: Vec<_> = parts.iter().map(|part| &part.get().0).collect();
        ensemble::Forest::join(&parts).map(Self).map_err(to_python)
    }

    fn slice(&self, start: usize, stop: usize) -> PyResult<Self> {
        self.0.slice(start..stop).map(Self).map_err(to_python)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<crate::format::Reduced<'py>> {
        crate::format::reduce(py, self)
    }

    fn __len__(&self) -> usize {
        self.0.trees().len()
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        x: MatrixArgument,
        hard: bool,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let matrix = x.view()?;
        let means = job::run(py, threads, None, |workers| self.0.predict(&matrix, hard, workers))?;
        rows_of(py, means, self.0.outputs().width())
    }

    fn apply<'py>(
        &self,
        py: Python<'py>,
        x: MatrixArgument,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray2<isize>>> {
        let matrix = x.view()?;
        let leaves = job::run(py, threads, None, |workers| self.0.apply(&matrix, workers))?;
        rows_of(py, leaves, self.0.trees().len())
    }

    fn importances<'py>(&self, py: Python<'py>, threads: usize) -> PyResult<Floats<'py>> {
        Ok(PyArray1::from_vec(
            py,
            job::run(py, threads, None, |workers| self.0.importances(workers))?,
        ))
    }

    fn pruning_path<'py>(
        &self,
        py: Python<'py>,
        tree: usize,
    ) -> PyResult<(Floats<'py>, Floats<'py>)> {
        let (alphas, impurities) = job::run(py, 1, None, |workers| {
            self.0.tree(tree)?.pruning_path(self.0.criterion(), self.0.outputs(), workers)
        })?;
        Ok((PyArray1::from_vec(py, alphas), PyArray1::from_vec(py, impurities)))
    }

    fn pruned(&self, py: Python<'_>, ccp_alpha: f64) -> PyResult<Self> {
        job::run(py, 1, None, |workers| self.0.pruned(ccp_alpha, workers)).map(Self)
    }

    fn tree_arrays<'py>(&self, py: Python<'py>, tree: usize) -> PyResult<Bound<'py, PyDict>> {
        // scikit-learn's markers for a leaf's children, and for its column and threshold.
        const NO_CHILD: isize = -1;
        const UNDEFINED: isize = -2;
        let tree = self.0.tree(tree).map_err(to_python)?;
        let statistics = self.0.statistics(tree).map_err(to_python)?;
        let (order, numbers) = (tree.preorder(), tree.preorder_numbers());
        let indices = || order.iter().map(|&index| index as usize);
        let nodes = || indices().map(|index| &tree.nodes()[index]);
        let summaries = || indices().map(|index| &statistics.nodes[index]);

        let (arrays, right_levels) = (PyDict::new(py), PyDict::new(py));
        for (side, name) in ["children_left", "children_right"].into_iter().enumerate() {
            let children =
                nodes().map(|n| n.children().map_or(NO_CHILD, |c| numbers[c[side]] as isize));
            arrays.set_item(name, PyArray1::from_iter(py, children))?;
        }
        let mut thresholds = vec![UNDEFINED as f64; order.len()];
        for index in indices().filter(|&index| !tree.nodes()[index].is_leaf()) {
            thresholds[numbers[index] as usize] = match tree.rule(index) {
                Rule::Threshold(threshold) => threshold,
                Rule::Levels(levels) => {
                    right_levels.set_item(numbers[index], levels).map(|()| f64::NAN)?
                }
            };
        }
        let columns =
            nodes().map(|node| if node.is_leaf() { UNDEFINED } else { node.column() as isize });
        let missing_left =
            nodes().map(|node| u8::from(!node.is_leaf() && !node.missing_goes_right()));
        let values = indices().flat_map(|index| statistics.value(index)).copied().collect();
        arrays.set_item("feature", PyArray1::from_iter(py, columns))?;
        arrays.set_item("threshold", PyArray1::from_vec(py, thresholds))?;
        arrays.set_item("missing_go_to_left", PyArray1::from_iter(py, missing_left))?;
        arrays.set_item("impurity", PyArray1::from_iter(py, summaries().map(|s| s.impurity)))?;
        arrays.set_item(
            "n_node_samples",
            PyArray1::from_iter(py, summaries().map(|s| s.rows as isize)),
        )?;
        arrays.set_item(
            "weighted_n_node_samples",
            PyArray1::from_iter(py, summaries().map(|s| s.weight)),
        )?;
        arrays.set_item("value", rows_of(py, values, tree.width())?)?;
        arrays.set_item("right_levels", right_levels)?;
        Ok(arrays)
    }
}
