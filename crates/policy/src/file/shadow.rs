//! `inspect.shadow`, and why the rest cannot be put in shadow.

use exeat_inspect::{Class, GUARDED_WORD, Pattern, REGISTERED_SECRET, Shadowed, UNREADABLE};
use serde::de::IgnoredAny;

use super::error::{Fault, nearest};
use super::spanned::Spanned;
use super::{inspect, raw, values};
use crate::Detector;

const MATRIX: &str = "the destination matrix cannot be put in shadow: it is what holds when a detector misses. \
                      One of an integration's `rules` takes `shadow: true`, and `inspect.shadow` names detectors";

/// What people may call it.
const MATRIX_WORDS: &[&str] = &[
    "matrix",
    "destination",
    "destinations",
    "reads",
    "methods",
    "hosts",
    "deny_hosts",
    "plain_http",
    "private_addresses",
];

/// For `shadow` as a key of a whole policy, an agent or an integration.
pub fn refuse(key: Option<&Spanned<IgnoredAny>>) -> Result<(), Fault> {
    key.map_or(Ok(()), |key| Err(Fault::at(key, MATRIX)))
}

pub fn compile(raw: &raw::Inspect, patterns: &[Pattern]) -> Result<Shadowed, Fault> {
    let detector = |typed: &str| {
        let typed = typed.to_lowercase();
        let rule = inspect::rules(patterns).find(|rule| rule.name.eq_ignore_ascii_case(&typed));
        let why = match rule {
            Some(rule) if rule.class == Class::Canary => "a canary cannot be put in shadow: no honest agent sends one".into(),
            Some(rule) if *rule == UNREADABLE => "what cannot be inspected cannot be put in shadow: anything could be hidden in it".into(),
            _ if rule.is_some_and(|rule| [&REGISTERED_SECRET, &GUARDED_WORD].contains(&rule)) || typed.starts_with("credential") => {
                "registered secrets and credentials cannot be put in shadow: they are known values, and no guess to be tried out".into()
            }
            Some(rule) => return Ok(rule.name.to_string()),
            None if typed == Detector::NAME && raw.detector.is_some() => return Ok(typed),
            None if typed == Detector::NAME => "there is no `inspect.detector` to put in shadow".into(),
            None if typed.parse::<Class>().is_ok() => format!("`{typed}` is a class; name single detectors, which `exeat scan --rules` lists"),
            None if MATRIX_WORDS.contains(&&*typed) => MATRIX.into(),
            None => {
                let known = inspect::rules(patterns).map(|rule| &*rule.name).chain([Detector::NAME]);
                let nearest = nearest(&typed, known).unwrap_or_default();
                format!("`{typed}` is no detector; the nearest is `{nearest}`, and `exeat scan --rules` lists them")
            }
        };
        Err(why)
    };
    values::each(&raw.shadow, detector).map(Shadowed::new)
}
