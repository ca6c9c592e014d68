//! Running core work from Python: without the GIL, open to Ctrl-C, with errors mapped.

use std::sync::OnceLock;

use bagrs_core::Error;
use bagrs_core::parallel::Workers;
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyValueError};
use pyo3::prelude::*;

pub fn to_python(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Invalid(_) => PyValueError::new_err(message),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}

/// Runs `work` on up to `threads` threads. Meanwhile this thread handles signals and calls
/// `progress` with the units done; an exception from either cancels the work and is raised.
pub fn run<T: Send>(
    py: Python<'_>,
    threads: usize,
    progress: Option<Py<PyAny>>,
    work: impl FnOnce(&Workers) -> bagrs_core::Result<T> + Send,
) -> PyResult<T> {
    let raised = OnceLock::new();
    let observer = |done: u64| {
        let outcome = Python::attach(|py| {
            py.check_signals()?;
            progress.as_ref().map_or(Ok(()), |report| report.call1(py, (done,)).map(drop))
        });
        outcome.map_err(|exception| raised.set(exception)).is_ok()
    };
    let result = py.detach(|| work(&Workers::observed(threads, &observer)));
    raised.into_inner().map_or_else(|| result.map_err(to_python), Err)
}
