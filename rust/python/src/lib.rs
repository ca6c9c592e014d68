//! The module `bagrs._core`: it converts arguments, releases the GIL and maps errors.

mod bootstrap;
mod job;

use pyo3::prelude::*;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    bootstrap::register(module)
}
