//! The native part of the package, which `lib/native.ts` describes.
//!
//! Structures go out as JSON, which JavaScript parses faster than Node-API builds them.

mod text;

use std::borrow::Cow;

use exeat::{Class, Links, Policy, Unit};
use napi::{Error, Result, Status};
use napi_derive::napi;
use serde_json::{Value, json};

use crate::text::{Text, as_str, text_of};

#[napi]
pub struct Inspector(exeat::Inspector);

#[napi]
impl Inspector {
    #[napi(factory, catch_unwind)]
    pub fn built_in() -> Self {
        Self(exeat::Inspector::built_in().clone())
    }

    #[napi(factory, catch_unwind)]
    pub fn under(policy: String, agent: Option<String>) -> Result<Self> {
        Policy::load(policy).and_then(|policy| policy.inspector(agent.as_deref())).map(Self).map_err(failure)
    }

    /// With no list of links, all may stay.
    #[napi(factory, catch_unwind)]
    pub fn allowing(images: Vec<String>, links: Option<Vec<String>>) -> Result<Self> {
        exeat::Inspector::allowing(&images, links.map_or(Links::Any, Links::Under)).map(Self).map_err(failure)
    }

    #[napi(catch_unwind)]
    pub fn scan(&self, text: &[u8], classes: Option<Vec<String>>, in_utf16: bool) -> Result<Option<String>> {
        let mut findings = self.0.scan(text, &parsed(classes)?);
        if findings.is_empty() {
            return Ok(None);
        }
        if in_utf16 {
            exeat::recount(&mut findings, text, Unit::Utf16);
        }
        serde_json::to_string(&findings).map(Some).map_err(failure)
    }

    #[napi(catch_unwind)]
    pub fn redact(&self, text: &[u8], classes: Option<Vec<String>>) -> Result<Option<Text>> {
        Ok(match self.0.redact(&as_str(text), &parsed(classes)?).map_err(failure)? {
            Cow::Borrowed(_) => None,
            Cow::Owned(clean) => Some(text_of(clean)),
        })
    }

    #[napi(catch_unwind)]
    pub fn sanitize(&self, markdown: &[u8]) -> Option<Text> {
        Some(self.0.sanitize(&as_str(markdown))).filter(|clean| clean.as_bytes() != markdown).map(text_of)
    }

    #[napi(catch_unwind)]
    pub fn sanitizer(&self) -> Sanitizer {
        Sanitizer(self.0.sanitizer())
    }

    #[napi(catch_unwind)]
    pub fn classify(&self, messages: &[u8]) -> Result<String> {
        let classification = self.0.classify_json(messages.into()).map_err(failure)?;
        Ok(json!({"classification": classification, "summary": classification.to_string()}).to_string())
    }
}

#[napi]
pub struct Sanitizer(exeat::Sanitizer);

#[napi]
impl Sanitizer {
    #[napi(catch_unwind)]
    pub fn push(&mut self, piece: &[u8]) -> String {
        self.0.push(&as_str(piece))
    }

    #[napi(catch_unwind)]
    pub fn finish(&mut self) -> String {
        self.0.finish()
    }

    #[napi(catch_unwind)]
    pub fn take_removals(&mut self) -> String {
        let removals = self.0.take_removals().into_iter();
        Value::from_iter(removals.map(|it| json!({"kind": it.kind.as_str(), "url": it.url}))).to_string()
    }
}

fn parsed(classes: Option<Vec<String>>) -> Result<Vec<Class>> {
    let parse = |class: String| class.parse().map_err(|why| Error::new(Status::InvalidArg, why));
    classes.into_iter().flatten().map(parse).collect()
}

fn failure(cause: impl ToString) -> Error {
    Error::from_reason(cause.to_string())
}
