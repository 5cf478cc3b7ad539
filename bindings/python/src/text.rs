//! Python's strings as UTF-8. One may hold lone surrogates, which UTF-8 cannot.

use std::borrow::Cow;

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PySlice, PyString};

/// In characters.
const PIECE: usize = 8192;

/// What can be scanned.
pub enum Text<'py> {
    Str(Bound<'py, PyString>),
    Bytes(Bound<'py, PyBytes>),
}

impl<'py> FromPyObject<'_, 'py> for Text<'py> {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(string) = value.cast::<PyString>() {
            Ok(Self::Str(string.to_owned()))
        } else if let Ok(bytes) = value.cast::<PyBytes>() {
            Ok(Self::Bytes(bytes.to_owned()))
        } else {
            Err(PyTypeError::new_err(format!("expected str or bytes, not {}", value.get_type().name()?)))
        }
    }
}

/// Fails for a lone surrogate. One wide character makes Python encode a whole string slowly, and keep
/// the result. Most pieces of it are ASCII, and are only copied.
pub fn utf8<'a>(string: &'a Bound<'_, PyString>) -> PyResult<Cow<'a, str>> {
    let (py, length) = (string.py(), string.len()?);
    let is_long_and_plain = length > 8 * PIECE && string.is_exact_instance_of::<PyString>();
    if !is_long_and_plain || string.call_method0(intern!(py, "isascii"))?.is_truthy()? {
        return string.to_str().map(Cow::from);
    }
    let mut text = String::with_capacity(length + length / 8);
    for start in (0..length as isize).step_by(PIECE) {
        let piece = string.get_item(PySlice::new(py, start, start + PIECE as isize, 1))?;
        text += piece.cast::<PyString>()?.to_str()?;
    }
    Ok(text.into())
}

/// A lone surrogate becomes its three bytes.
pub fn encode<'py>(string: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyBytes>> {
    let py = string.py();
    // A subclass's own method could give anything.
    let arguments = (string, intern!(py, "utf-8"), intern!(py, "surrogatepass"));
    Ok(py.get_type::<PyString>().call_method1(intern!(py, "encode"), arguments)?.cast_into()?)
}

pub fn decode<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyString>> {
    PyString::from_encoded_object(&PyBytes::new(py, bytes), Some(c"utf-8"), Some(c"surrogatepass"))
}

/// A lone surrogate becomes one U+FFFD, as it would when drawn.
pub fn well_formed<'a>(string: &'a Bound<'_, PyString>) -> PyResult<Cow<'a, str>> {
    if let Ok(text) = utf8(string) {
        return Ok(text);
    }
    let replacement = |invalid: &[u8]| if invalid == [0xed] { "\u{fffd}" } else { "" };
    let bytes = encode(string)?;
    let chunks = bytes.as_bytes().utf8_chunks();
    Ok(chunks.flat_map(|chunk| [chunk.valid(), replacement(chunk.invalid())]).collect::<String>().into())
}
