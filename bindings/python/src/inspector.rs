//! Checks of whole texts.

use std::borrow::Cow;
use std::path::PathBuf;

use exeat::{Class, Finding, Links, Policy, Reason, Unit, recount};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::sanitizer::Sanitizer;
use crate::text::{self, Text};
use crate::{raised, sharing};

type Name = Cow<'static, str>;
type FindingRow = (&'static str, Name, usize, usize, usize, Option<String>);
type ReasonRow = (Name, Name, Name, u64);

#[pyclass(frozen, module = "exeat._native")]
pub struct Inspector(exeat::Inspector);

#[pymethods]
impl Inspector {
    #[staticmethod]
    fn built_in() -> Self {
        Self(exeat::Inspector::built_in().clone())
    }

    #[staticmethod]
    fn of_policy(py: Python<'_>, path: PathBuf, agent: Option<&str>) -> PyResult<Self> {
        py.detach(|| Policy::load(path)?.inspector(agent)).map(Self).map_err(raised)
    }

    /// No `links` means any.
    #[staticmethod]
    fn allowing(images: Vec<String>, links: Option<Vec<String>>) -> PyResult<Self> {
        exeat::Inspector::allowing(&images, links.map_or(Links::Any, Links::Under)).map(Self).map_err(raised)
    }

    fn scan(&self, py: Python<'_>, text: Text<'_>, classes: Vec<String>) -> PyResult<Vec<FindingRow>> {
        let classes = parsed(&classes)?;
        let (plain, encoded);
        let (bytes, length) = match &text {
            Text::Bytes(bytes) => (bytes.as_bytes(), bytes.as_bytes().len()),
            Text::Str(string) if let Ok(text) = text::utf8(string) => {
                plain = text;
                (plain.as_bytes(), string.len()?)
            }
            Text::Str(string) => {
                encoded = text::encode(string)?;
                (encoded.as_bytes(), string.len()?)
            }
        };
        Ok(sharing(py, bytes.len(), || {
            let mut findings = self.0.scan(bytes, &classes);
            if length != bytes.len() {
                recount(&mut findings, bytes, Unit::CodePoint);
            }
            let row = |Finding { class, rule, start, end, line, file, .. }| {
                (class.as_str(), rule, start, end, line, file)
            };
            findings.into_iter().map(row).collect()
        }))
    }

    /// Text with nothing to take out comes back as the same object.
    fn redact<'py>(
        &self,
        py: Python<'py>,
        text: Text<'py>,
        classes: Vec<String>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let classes = parsed(&classes)?;
        let redacted = |bytes: &[u8]| {
            sharing(py, bytes.len(), || self.0.redact_bytes(bytes, &classes).map(changed)).map_err(raised)
        };
        Ok(match text {
            Text::Bytes(bytes) => {
                redacted(bytes.as_bytes())?.map_or(bytes, |clean| PyBytes::new(py, &clean)).into_any()
            }
            Text::Str(string) => {
                let clean = match text::utf8(&string) {
                    Ok(text) => sharing(py, text.len(), || self.0.redact(&text, &classes).map(changed))
                        .map_err(raised)?
                        .map(|clean| PyString::new(py, &clean)),
                    Err(_) => {
                        let clean = redacted(text::encode(&string)?.as_bytes())?;
                        clean.map(|clean| text::decode(py, &clean)).transpose()?
                    }
                };
                clean.unwrap_or(string).into_any()
            }
        })
    }

    fn sanitize<'py>(&self, markdown: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyString>> {
        let (py, text) = (markdown.py(), text::well_formed(markdown)?);
        let clean = sharing(py, text.len(), || self.0.sanitize(&text));
        // A lone surrogate has been replaced, if there is such a character.
        let is_same = text == clean && !clean.contains(char::REPLACEMENT_CHARACTER);
        Ok(if is_same { markdown.clone() } else { PyString::new(py, &clean) })
    }

    fn sanitizer(&self) -> Sanitizer {
        Sanitizer(self.0.sanitizer())
    }

    /// The action, the reasons, and both as a sentence.
    fn classify(&self, py: Python<'_>, json: &str) -> PyResult<(&'static str, Vec<ReasonRow>, String)> {
        let found = sharing(py, json.len(), || self.0.classify_json(json.into())).map_err(raised)?;
        let sentence = found.to_string();
        let row = |Reason { class, rule, action, count, .. }| (class, rule, action, count);
        Ok((found.action.as_str(), found.reasons.into_iter().map(row).collect(), sentence))
    }
}

fn parsed(classes: &[String]) -> PyResult<Vec<Class>> {
    classes.iter().map(|name| name.parse().map_err(PyValueError::new_err)).collect()
}

fn changed<T: ToOwned + ?Sized>(text: Cow<'_, T>) -> Option<T::Owned> {
    match text {
        Cow::Borrowed(_) => None,
        Cow::Owned(clean) => Some(clean),
    }
}
