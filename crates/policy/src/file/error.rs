//! What is wrong with a policy file, and where.

use std::fmt;
use std::path::{Path, PathBuf};

use serde_saphyr::Location;

use super::spanned::Spanned;

/// A fault, before it is tied to its file.
pub struct Fault {
    message: String,
    location: Option<Location>,
}

impl Fault {
    pub fn at<T>(place: &Spanned<T>, message: impl ToString) -> Self {
        Self { message: message.to_string(), location: Some(place.location) }
    }

    pub fn whole_file(message: impl ToString) -> Self {
        Self { message: message.to_string(), location: None }
    }

    pub fn in_file(self, path: &Path, text: &str) -> PolicyError {
        let place = self.location.and_then(|location| {
            let line = usize::try_from(location.line()).ok()?;
            let lines: Vec<_> = text.lines().take(line).collect();
            let source = lines.get(line.checked_sub(1)?)?;
            let heading = lines.iter().rfind(|line| !line.trim_start().starts_with('-'));
            let is_listed_value =
                heading.is_some_and(|heading| heading != source && values_start(heading).is_some());
            let shown = if is_listed_value { 0 } else { values_start(source).unwrap_or(source.len()) };
            Some(Place { line, column: location.column().try_into().ok()?, source: masked(source, shown) })
        });
        // Text that is pasted from a page has them. They look like any space, and the error may be on another line.
        let pasted =
            text.lines().position(|line| line.chars().take_while(|&c| c != '#').any(|c| c == '\u{a0}'));
        let hint =
            pasted.map(|at| format!("; line {} has a no-break space, which is no space to YAML", at + 1));
        PolicyError { path: path.into(), message: self.message + &hint.unwrap_or_default(), place }
    }
}

impl From<serde_saphyr::Error> for Fault {
    fn from(error: serde_saphyr::Error) -> Self {
        let message = match error.without_snippet() {
            serde_saphyr::Error::SerdeUnknownField { field, expected, .. } => {
                let known = format!("known here: {}", expected.join(", "));
                // A URL in braces is read as a key.
                let field = &masked(field, values_start(field).unwrap_or(field.len()));
                match nearest(field, expected.iter().copied()) {
                    Some(nearest) => format!("unknown key `{field}`; the nearest is `{nearest}` ({known})"),
                    None => format!("unknown key `{field}`"),
                }
            }
            other => {
                let rendered = other.render_with_formatter(&serde_saphyr::UserMessageFormatter);
                in_plain_words(rendered.rsplit_once(" at line ").map_or(&rendered, |(message, _)| message))
            }
        };
        Self { message, location: error.location() }
    }
}

fn in_plain_words(parsers: &str) -> String {
    let wanted = match parsers {
        "expected mapping start" => "keys with values, indented below; or `{}` for none",
        "expected sequence start" => "a list, as `[a, b]` or as lines that start with `-`; or `[]` for none",
        "invalid u16" | "invalid u32" | "invalid u64" | "invalid usize" => "a whole number, without quotes",
        _ => return parsers.into(),
    };
    format!("expected {wanted}")
}

/// A registered value, a password or a webhook's URL can have any shape, so all that follows these keys is hidden.
fn values_start(line: &str) -> Option<usize> {
    let keys = [
        "value",
        "secrets",
        "canaries",
        "alerts",
        "url",
        "headers",
        "signing_key",
        "parent_proxy",
        "user",
        "password",
        "secret",
        "token",
        "private_key",
        "access_key",
    ]
    .into_iter()
    .flat_map(|key| [format!("{key}:"), format!("{key}\":")]);
    let has_password = |rest: &str| rest.rsplit_once('@').is_some_and(|(login, _)| login.contains(':'));
    let login = line.split_once("://").filter(|(_, rest)| has_password(rest)).map(|(scheme, _)| scheme.len());
    keys.filter_map(|key| Some(line.find(&key)? + key.len())).chain(login).min()
}

/// Hides what could be a key that was pasted into the file, and all after `shown`. Each column keeps its place.
fn masked(line: &str, shown: usize) -> String {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "-_+=".contains(c);
    let hide = |piece: &str| {
        let word = piece.trim_end_matches(|c| !is_in_word(c));
        let could_be_key = word.len() >= 16 && word.contains(|c: char| c.is_ascii_digit());
        if could_be_key { piece.replacen(word, &"*".repeat(word.len()), 1) } else { piece.into() }
    };
    let (shown, value) = line.split_at(shown);
    shown.split_inclusive(|c| !is_in_word(c)).map(hide).chain(value.chars().map(|_| "*".into())).collect()
}

pub fn nearest<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |name: &str| strsim::jaro_winkler(&typed.to_lowercase(), name);
    known.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

#[derive(Debug, thiserror::Error)]
pub struct PolicyError {
    path: PathBuf,
    message: String,
    place: Option<Place>,
}

#[derive(Debug)]
struct Place {
    line: usize,
    column: usize,
    source: String,
}

impl fmt::Display for PolicyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// A policy in JSON may be one long line.
        const CONTEXT: usize = 60;

        let (path, message) = (self.path.display(), &self.message);
        let Some(Place { line, column, source }) = &self.place else { return write!(f, "{path}: {message}") };
        let skipped = column.saturating_sub(CONTEXT);
        let printable = |c: char| if c.is_control() { ' ' } else { c };
        let shown: String = source.chars().skip(skipped).take(2 * CONTEXT).map(printable).collect();
        write!(
            f,
            "{path}:{line}:{column}: {message}\n{line:>5} | {shown}\n      | {:>1$}",
            "^",
            column - skipped
        )
    }
}
