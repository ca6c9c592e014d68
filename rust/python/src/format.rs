//! Model files and pickles, as bytes.

use bagrs_core::format;
use bagrs_core::table::Outputs;

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::convert::MatrixArgument;
use crate::forest::Forest;
use crate::job::{self, to_python};

type Bytes<'py> = Bound<'py, PyBytes>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fingerprint, module)?)?;
    module.add_function(wrap_pyfunction!(check_signature, module)?)?;
    module.add_function(wrap_pyfunction!(encode_model, module)?)?;
    module.add_function(wrap_pyfunction!(decode_model, module)?)?;
    module.add_function(wrap_pyfunction!(forest_shape, module)?)?;
    module.add_function(wrap_pyfunction!(unpickle_forest, module)?)
}

#[pyfunction]
fn check_signature(start: &[u8]) -> PyResult<()> {
    format::check_signature(start).map_err(to_python)
}

#[pyfunction]
fn encode_model<'py>(
    py: Python<'py>,
    forest: &Forest,
    attachments: Vec<Bytes<'py>>,
    threads: usize,
) -> PyResult<Bytes<'py>> {
    let attachments: Vec<_> = attachments.iter().map(|bytes| bytes.as_bytes()).collect();
    let file =
        job::run(py, threads, None, |workers| format::encode(&forest.0, &attachments, workers))?;
    to_bytes(py, &file)
}

#[pyfunction]
fn decode_model<'py>(
    py: Python<'py>,
    file: &[u8],
    threads: usize,
) -> PyResult<(Forest, Vec<Bytes<'py>>)> {
    let (forest, attachments) =
        job::run(py, threads, None, |workers| format::decode(file, workers))?;
    let attachments = attachments.into_iter().map(|bytes| to_bytes(py, &bytes));
    Ok((Forest(forest), attachments.collect::<PyResult<_>>()?))
}

#[pyfunction]
fn forest_shape(forest: &Forest) -> (usize, usize, Option<Vec<u32>>) {
    let outputs = forest.0.outputs();
    let classes = if let Outputs::Classes(counts) = outputs { Some(counts.clone()) } else { None };
    (forest.0.columns(), outputs.count(), classes)
}

/// Pickles name this function, so it must keep its name.
#[pyfunction]
fn unpickle_forest(py: Python<'_>, file: &[u8]) -> PyResult<Forest> {
    Ok(decode_model(py, file, default_threads(py)?)?.0)
}

#[pyfunction]
fn fingerprint(py: Python<'_>, x: MatrixArgument, threads: usize) -> PyResult<u32> {
    let matrix = x.view()?;
    job::run(py, threads, None, |workers| matrix.fingerprint(workers))
}

pub type Reduced<'py> = (Bound<'py, PyAny>, (Bytes<'py>,));

pub fn reduce<'py>(py: Python<'py>, forest: &Forest) -> PyResult<Reduced<'py>> {
    let file = encode_model(py, forest, Vec::new(), default_threads(py)?)?;
    Ok((py.import("bagrs._core")?.getattr("unpickle_forest")?, (file,)))
}

/// Pickle has no way to pass `n_jobs`.
fn default_threads(py: Python<'_>) -> PyResult<usize> {
    py.import("bagrs._runtime")?.call_method1("thread_count", (py.None(),))?.extract()
}

/// `PyBytes::new` would panic where this raises MemoryError.
fn to_bytes<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bytes<'py>> {
    PyBytes::new_with(py, bytes.len(), |copy| {
        copy.copy_from_slice(bytes);
        Ok(())
    })
}
