//! The native part of the package. Its values are tuples, which the Python part gives names.

mod inspector;
mod sanitizer;
mod text;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

pyo3::import_exception!(exeat._errors, PolicyError);
pyo3::import_exception!(exeat._errors, Unreadable);
pyo3::import_exception!(exeat._errors, Unredactable);

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{inspector::Inspector, sanitizer::Sanitizer};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

fn raised(error: exeat::Error) -> PyErr {
    match error {
        exeat::Error::Unredactable(why) => Unredactable::new_err(why),
        exeat::Error::Setup(why) => PolicyError::new_err(why),
        exeat::Error::Messages(why) => Unreadable::new_err(why),
        other => PyRuntimeError::new_err(other.to_string()),
    }
}

/// Lets other threads run, unless the input is so short that getting the GIL back would cost more than the work.
fn sharing<T: Send>(py: Python<'_>, bytes: usize, work: impl FnOnce() -> T + Send) -> T {
    if bytes < 4096 { work() } else { py.detach(work) }
}
