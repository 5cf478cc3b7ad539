//! A finding as users are shown it.

use std::borrow::Cow;
use std::io::{self, BufRead};

use serde::Serialize;

use crate::{Class, Finding};

/// What was found and where. It never holds the value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Located {
    /// Counted from 1.
    pub line: usize,
    /// In bytes. For an encoded value, the range is that of the encoding which holds it.
    pub start: usize,
    /// Just past its last byte.
    pub end: usize,
    /// What kind of thing it is.
    pub class: Class,
    /// Such as `github-token`. A part that could not be read, and so may hold anything, is `unreadable`.
    pub rule: Cow<'static, str>,
    /// Within an archive.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

/// `findings` are those of `input`, in order.
pub fn locate(findings: &[Finding], mut input: impl BufRead) -> io::Result<Vec<Located>> {
    let (mut line, mut counted) = (1, 0);
    let locate = |Finding { rule, range, file, .. }: &Finding| {
        while counted < range.start {
            let ahead = input.fill_buf()?;
            let ahead = ahead.get(..range.start - counted).unwrap_or(ahead);
            let (breaks, length) = (memchr::memchr_iter(b'\n', ahead).count(), ahead.len());
            (line, counted) = (line + breaks, if length == 0 { usize::MAX } else { counted + length });
            input.consume(length);
        }
        let (rule, class, file) = (rule.name.clone(), rule.class, file.as_deref().map(String::from));
        Ok(Located { line, start: range.start, end: range.end, class, rule, file })
    };
    findings.iter().map(locate).collect()
}
