//! The `evidence` section, and the limits on what is kept. No message quotes a key.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;

use super::budgets::bytes;
use super::error::Fault;
use super::raw::{self, Text, WordOr};
use super::spanned::Spanned;
use super::values::{self, or};
use crate::{Evidence, EvidenceKeys, Rate, Retention, is_private_key};

const UNLIMITED: &str = "unlimited";

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
pub struct RawEvidence {
    /// A public key, a list of them, or `{file: PATH}`.
    key: Option<Spanned<Keys>>,
    /// Short for `key: {file: PATH}`.
    file: Option<Text>,
    /// The default is `denied`.
    covers: Option<Text>,
    /// How much one session may add.
    per_session: PerSession,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged, deny_unknown_fields, expecting = "give a public key, a list of them, or `{file: PATH}`")]
enum Keys {
    One(String),
    Several(Vec<String>),
    File { file: String },
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
struct PerSession {
    /// The default is `256MiB/day`.
    denied: Option<Text>,
    /// The default is `2GiB/day`.
    allowed: Option<Text>,
}

pub fn compile(given: &Spanned<WordOr<RawEvidence>>, folder: &Path) -> Result<Evidence, Fault> {
    let in_file = |path: &str| public(path).map(|path| EvidenceKeys::File(folder.join(path)));
    let (keys, raw) = match &given.value {
        WordOr::Word(key) => (listed([key]).map_err(|why| Fault::at(given, why)), &RawEvidence::default()),
        WordOr::Settings(raw @ RawEvidence { key: None, file: Some(path), .. }) => {
            (values::one(path, in_file), raw)
        }
        WordOr::Settings(raw @ RawEvidence { key: Some(key), file: None, .. }) => {
            let keys = match &key.value {
                Keys::One(one) => listed([one]),
                Keys::Several(several) => listed(several),
                Keys::File { file } => in_file(file),
            };
            (keys.map_err(|why| Fault::at(key, why)), raw)
        }
        WordOr::Settings(_) => return Err(Fault::at(given, "give either a `key` or a `file` of keys")),
    };
    let covers = |word: &str| match word {
        "denied" | "all" => Ok(word == "all"),
        _ => Err("`covers` is `denied` or `all`".into()),
    };
    let daily = |amount| Some(Rate { amount, per: Duration::from_hours(24) });
    Ok(Evidence {
        keys: keys?,
        covers_all: or(&raw.covers, covers, false)?,
        denied: or(&raw.per_session.denied, bytes, daily(256 << 20))?,
        allowed: or(&raw.per_session.allowed, bytes, daily(2 << 30))?,
    })
}

fn public(text: &str) -> Result<&str, String> {
    match is_private_key(text) {
        true => {
            Err("this is a private key, which the gate must not have; give the public one, `age1…`".into())
        }
        false => Ok(text.trim()),
    }
}

fn listed<'a>(keys: impl IntoIterator<Item = &'a String>) -> Result<EvidenceKeys, String> {
    let checked = keys.into_iter().map(|key| match public(key)? {
        key if key.starts_with("age1") => Ok(key.to_owned()),
        _ => Err("a public key is `age1…`; `exeat audit keygen` makes one".to_owned()),
    });
    let keys = Some(checked.collect::<Result<Vec<_>, _>>()?).filter(|keys| !keys.is_empty());
    keys.map(EvidenceKeys::Listed).ok_or("`key` lists no key".into())
}

pub fn retention(raw: &raw::Limits) -> Result<Retention, Fault> {
    let size = |text: &str| if text == UNLIMITED { Ok(Some(u64::MAX)) } else { values::size(text).map(Some) };
    let min_age = |text: &str| match humantime::parse_duration(text) {
        Ok(age) => Ok(Some(age)),
        Err(_) => Err(format!("`{text}` is not an age such as `90d` or `7years`")),
    };
    let age = |text: &str| if text == UNLIMITED { Ok(None) } else { min_age(text) };
    let age = raw.audit_age.as_ref().map(|text| (text, values::one(text, age)));
    Ok(Retention {
        audit_size: or(&raw.audit_size, size, None)?,
        evidence_size: or(&raw.evidence_size, size, None)?,
        age: match age {
            // Elsewhere that often means no limit.
            Some((text, Ok(Some(Duration::ZERO)))) => {
                return Err(Fault::at(text, "this would keep nothing; give an age, or `unlimited`"));
            }
            age => age.map_or(Ok(None), |(_, age)| age)?,
        },
        min_age: or(&raw.audit_min_age, min_age, None)?,
    })
}
