//! Findings in SARIF 2.1.0, which code hosts show beside the lines.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::inputs::Report;
use crate::findings::Shown;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub fn document(report: &Report) -> Value {
    let rules: BTreeMap<_, _> =
        report.findings.iter().map(|finding| (&finding.located.rule, finding.located.class)).collect();
    let rules = rules.into_iter().map(|(rule, class)| {
        json!({"id": rule, "shortDescription": {"text": format!("{} ({rule})", class.as_str())}, "properties": {"tags": ["security", class]}})
    });
    let problems = report.unread.iter().chain(&report.failures);
    let problems: Vec<_> =
        problems.map(|text| json!({"level": "error", "message": {"text": literal(text)}})).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "exeat", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Value>()}},
            "invocations": [{"executionSuccessful": problems.is_empty(), "toolExecutionNotifications": problems}],
            "results": report.findings.iter().map(result).collect::<Value>(),
        }],
    })
}

fn result(Shown { path, located, fingerprint }: &Shown) -> Value {
    let exeat_inspect::Located { line, start, end, class, rule, file, .. } = located;
    let path = path.as_deref().unwrap_or_default();
    let uri = format!(
        "{}{}",
        if path.starts_with('/') { "file://" } else { "" },
        utf8_percent_encode(path, ESCAPED)
    );
    let inside = file.as_ref().map(|file| format!(", in {}", literal(file))).unwrap_or_default();
    json!({
        "ruleId": rule,
        "level": "error",
        "message": {"text": format!("A finding of class {} ({rule}){inside}.", class.as_str())},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri},
            "region": {"startLine": line, "byteOffset": start, "byteLength": end - start},
        }}],
        "partialFingerprints": {"exeat/v1": fingerprint},
    })
}

/// In a message, brackets make a link and braces a parameter.
fn literal(text: &str) -> String {
    text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")
}
