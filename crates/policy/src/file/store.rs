//! The `store` section. No message quotes its URL, which may hold a password.

use std::path::Path;
use std::time::Duration;

use exeat_inspect::Scanner;
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::error::Fault;
use super::raw::{Text, WordOr};
use super::signals::{Setting, source};
use super::spanned::Spanned;
use super::values::{self, or};
use crate::{Secret, SharedStore, ValueSource};

const FORM: &str = "`store` is `embedded`, or a URL such as `rediss://user:password@host:6379/0`, \
    with the password's punctuation percent-encoded";

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct RawStore {
    /// `redis://` or `rediss://`.
    url: Text,
    /// `{env: NAME}` or `{file: PATH}`.
    password: Option<Setting>,
    /// Of every key. The default is `exeat`.
    prefix: Option<Text>,
    /// From `10ms` to `30s`. The default is `1s`.
    timeout: Option<Text>,
}

/// `None` is the embedded store.
pub fn compile(given: &Spanned<WordOr<RawStore>>, folder: &Path) -> Result<Option<SharedStore>, Fault> {
    match settings(given, folder)? {
        // The client would log in as `default`.
        Some(SharedStore { user: Some(_), password: None, .. }) => Err(Fault::at(
            given,
            "a user needs a password; a password alone is written `redis://:PASSWORD@host`",
        )),
        store => Ok(store),
    }
}

fn settings(given: &Spanned<WordOr<RawStore>>, folder: &Path) -> Result<Option<SharedStore>, Fault> {
    let raw = match &given.value {
        WordOr::Word(word) if word == "embedded" => return Ok(None),
        WordOr::Word(word) => return url(word).map(Some).map_err(|why| Fault::at(given, why)),
        WordOr::Settings(raw) => raw,
    };
    let store = values::one(&raw.url, url)?;
    let password = |raw: &Setting| match source(raw, folder)? {
        ValueSource::Value(_) => {
            Err(Fault::at(raw, "a password is given as `{env: NAME}` or `{file: PATH}`"))
        }
        _ if store.password.is_some() => Err(Fault::at(raw, "the URL has a password too")),
        outside => Ok(outside),
    };
    Ok(Some(SharedStore {
        password: raw.password.as_ref().map(password).transpose()?.or(store.password),
        prefix: or(&raw.prefix, values::name, store.prefix)?,
        timeout: or(&raw.timeout, timeout, store.timeout)?,
        ..store
    }))
}

fn url(text: &str) -> Result<SharedStore, String> {
    let scheme = text.split(':').next().unwrap_or_default();
    if scheme.contains("sentinel") || scheme.contains("cluster") {
        return Err(
            "Sentinel and Cluster are not supported; name one primary, with `redis://` or `rediss://`".into(),
        );
    }
    if text.contains("${") {
        return Err("no variable is filled in here; write `store: {url: URL, password: {env: NAME}}`".into());
    }
    let is_plain = |url: &url::Url| {
        matches!(url.scheme(), "redis" | "rediss") && url.query().is_none() && url.fragment().is_none()
    };
    let url = url::Url::parse(text).ok().filter(is_plain).ok_or(FORM)?;
    let decoded = |part: &str| percent_decode_str(part).decode_utf8().map(String::from).map_err(|_| FORM);
    let password = url.password().map(decoded).transpose()?;
    if password.as_ref().is_some_and(|password| password.len() < Scanner::MIN_REGISTERED) {
        return Err("the password is too short to be told from ordinary text".into());
    }
    Ok(SharedStore {
        host: url.host_str().filter(|host| !host.is_empty() && !host.contains(',')).ok_or(FORM)?.into(),
        port: url.port().unwrap_or(6379),
        has_tls: url.scheme() == "rediss",
        user: Some(decoded(url.username())?).filter(|user| !user.is_empty()),
        password: password.map(|password| ValueSource::Value(Secret(password))),
        database: match url.path().trim_matches('/') {
            "" => 0,
            number => number.parse().map_err(|_| FORM)?,
        },
        prefix: "exeat".into(),
        timeout: Duration::from_secs(1),
    })
}

fn timeout(text: &str) -> Result<Duration, String> {
    let is_fit = |time: &Duration| (Duration::from_millis(10)..=Duration::from_secs(30)).contains(time);
    Some(values::duration(text)?).filter(is_fit).ok_or("`timeout` is from 10ms to 30s".into())
}
