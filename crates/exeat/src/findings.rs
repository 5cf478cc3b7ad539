//! A finding as the operator is shown it: with the fingerprint by which it can be excused.

use std::io::{self, BufRead};

use exeat_inspect::{Finding, Located, locate};
use serde::Serialize;

#[derive(Serialize)]
pub struct Shown {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(flatten)]
    pub located: Located,
    pub fingerprint: String,
}

/// `findings` are those of `input`, in order.
pub fn shown(findings: Vec<Finding>, input: impl BufRead) -> io::Result<Vec<Shown>> {
    let show = |(located, Finding { fingerprint, .. })| Shown {
        path: None,
        located,
        fingerprint: fingerprint.to_string(),
    };
    Ok(locate(&findings, input)?.into_iter().zip(findings).map(show).collect())
}
