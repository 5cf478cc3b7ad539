//! Putting placeholders where findings were, and leaving every other byte alone.

use std::ops::Range;

use serde::de::IgnoredAny;

use crate::bytes::Around;
use crate::scanner::{Options, Scanner};
use crate::{Class, Finding, Rule, ends_in_string};

/// Taking one value out can bring the halves of another together, but not for ever.
const ROUNDS: usize = 3;

impl Rule {
    /// It does not tell a canary from a secret.
    pub fn placeholder(&self) -> String {
        match self.class {
            Class::Canary | Class::Secret => "<secret>".into(),
            Class::Injection => "<injection>".into(),
            Class::Sensitive | Class::Internal | Class::Pii => format!("<{}>", self.name),
        }
    }
}

/// A stretch that is to go.
pub struct Cut<'a> {
    pub range: Range<usize>,
    /// The gravest of those that overlap here.
    pub finding: &'a Finding,
    pub is_in_json_string: bool,
}

/// What one redaction takes out, and what it puts in.
pub trait Redactor {
    /// What is still to be taken out of a text that has been spliced, in order.
    fn find(&mut self, text: &[u8]) -> Vec<Finding>;

    /// Asked for each cut in order. `None` if it cannot be made.
    fn placeholder(&mut self, _text: &[u8], cut: &Cut<'_>) -> Option<String> {
        Some(cut.finding.rule.placeholder())
    }
}

impl<F: FnMut(&[u8]) -> Vec<Finding>> Redactor for F {
    fn find(&mut self, text: &[u8]) -> Vec<Finding> {
        self(text)
    }
}

/// Takes out `findings`, and whatever is found after that. Fails with one that cannot be taken out.
pub fn redact(
    text: &[u8],
    mut findings: Vec<Finding>,
    redactor: &mut dyn Redactor,
) -> Result<Vec<u8>, Box<Finding>> {
    let (mut text, was_json) = (text.to_vec(), !findings.is_empty() && is_json(text));
    for round in 0.. {
        let Some(first) = findings.iter().find(|finding| !finding.can_splice).or(findings.first()) else {
            break;
        };
        let spliced = (first.can_splice && round < ROUNDS)
            .then(|| splice(&text, &findings, was_json, |cut| redactor.placeholder(&text, cut)));
        text = spliced.flatten().filter(|text| !was_json || is_json(text)).ok_or_else(|| first.clone())?;
        findings = redactor.find(&text);
    }
    Ok(text)
}

impl Scanner {
    /// Takes out those of the text's `findings` that are `chosen`, and scans again.
    pub fn redact(
        &self,
        text: &[u8],
        findings: Vec<Finding>,
        options: Options<'_>,
        chosen: impl Fn(&Finding) -> bool,
    ) -> Result<Vec<u8>, Box<Finding>> {
        let choose = |findings: Vec<Finding>| findings.into_iter().filter(&chosen).collect();
        redact(text, choose(findings), &mut |text: &[u8]| choose(self.scan(text, options)))
    }
}

/// For a message or a log, where nothing has to parse afterwards. The findings are in order.
pub fn masked(text: &str, findings: &[Finding]) -> String {
    let spliced = splice(text.as_bytes(), findings, false, |cut| Some(cut.finding.rule.placeholder()));
    String::from_utf8_lossy(&spliced.unwrap_or_default()).into_owned()
}

/// One document, or one a line.
fn is_json(text: &[u8]) -> bool {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    matches!(text.trim_ascii_start().first(), Some(b'{' | b'['))
        && serde_json::Deserializer::from_slice(text)
            .into_iter::<IgnoredAny>()
            .all(|document| document.is_ok())
}

fn splice(
    text: &[u8],
    findings: &[Finding],
    is_json: bool,
    mut placeholder: impl FnMut(&Cut<'_>) -> Option<String>,
) -> Option<Vec<u8>> {
    let (mut spliced, mut copied, mut is_in_string) = (Vec::with_capacity(text.len()), 0, false);
    for (range, finding) in cuts(findings) {
        is_in_string = is_json && ends_in_string(text.part(copied..range.start), is_in_string);
        // A number becomes a string.
        let quote = if is_json && !is_in_string { "\"" } else { "" };
        spliced.extend_from_slice(text.part(copied..range.start));
        copied = range.end;
        let placeholder = placeholder(&Cut { range, finding, is_in_json_string: is_in_string })?;
        spliced.extend(format!("{quote}{placeholder}{quote}").into_bytes());
    }
    spliced.extend_from_slice(text.part(copied..text.len()));
    Some(spliced)
}

/// Findings that overlap make one cut, named for the gravest.
fn cuts(findings: &[Finding]) -> Vec<(Range<usize>, &Finding)> {
    let mut cuts = Vec::<(Range<usize>, &Finding)>::new();
    for finding in findings {
        match cuts.last_mut() {
            Some((cut, named)) if finding.range.start < cut.end => {
                cut.end = cut.end.max(finding.range.end);
                *named = std::cmp::min_by_key(*named, finding, |finding| &finding.rule);
            }
            _ => cuts.push((finding.range.clone(), finding)),
        }
    }
    cuts
}
