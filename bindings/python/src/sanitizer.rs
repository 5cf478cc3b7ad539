//! Markdown that arrives in pieces.

use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::{sharing, text};

#[pyclass(module = "exeat._native")]
pub struct Sanitizer(pub exeat::Sanitizer);

#[pymethods]
impl Sanitizer {
    fn push(&mut self, piece: &Bound<'_, PyString>) -> PyResult<String> {
        let text = text::well_formed(piece)?;
        Ok(sharing(piece.py(), text.len(), || self.0.push(&text)))
    }

    fn finish(&mut self) -> String {
        self.0.finish()
    }

    fn take_removals(&mut self) -> Vec<(&'static str, Option<String>)> {
        self.0.take_removals().into_iter().map(|removal| (removal.kind.as_str(), removal.url)).collect()
    }
}
