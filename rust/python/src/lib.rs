//! The module `bagrs._core`: it converts arguments, releases the GIL and maps errors.

mod bags;
mod bootstrap;
mod convert;
mod forest;
mod format;
mod insight;
mod job;
mod oob;
mod uncertainty;

use pyo3::prelude::*;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<bags::Bags>()?;
    module.add_class::<forest::Forest>()?;
    module.add_class::<oob::OutOfBag>()?;
    format::register(module)?;
    insight::register(module)?;
    uncertainty::register(module)?;
    bootstrap::register(module)
}
