//! The program's environment: placeholders for the gate's keys, and no other secret.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use exeat_policy::{PLACEHOLDER_MARK, ValueSource, catalog};

use super::bindings::Bound;
use crate::server::capture::API;
use crate::terminal::{notice, printable};

/// They point at what is outside, or would win over what the sandbox sets. Compared in upper case.
const DROPPED: &[&str] = &[
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "FTP_PROXY",
    "NO_PROXY",
    "NPM_CONFIG_PROXY",
    "NPM_CONFIG_HTTPS_PROXY",
    "NPM_CONFIG_CAFILE",
    "PIP_PROXY",
    "YARN_HTTP_PROXY",
    "YARN_HTTPS_PROXY",
    "CARGO_HTTP_PROXY",
    "CODEX_CA_CERTIFICATE",
    "SSH_AUTH_SOCK",
    "SSH_AGENT_PID",
    "GPG_AGENT_INFO",
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "DOCKER_HOST",
    "EXEAT_URL",
    "EXEAT_TOKEN",
    "EXEAT_POLICY",
    "EXEAT_STATE",
    "EXEAT_ADMIN_TOKEN_FILE",
    "EXEAT_AUDIT_KEY_FILE",
];

/// These keep an encoded copy of the variables that their tool has set.
const DROPPED_PREFIXES: &[&str] = &["DIRENV_", "__MISE_"];

const SECRET_WORDS: &[&str] = &[
    "KEY",
    "KEYS",
    "PASS",
    "PWD",
    "PAT",
    "AUTH",
    "AUTHORIZATION",
    "DSN",
    "COOKIE",
    "JWT",
    "BEARER",
    "WEBHOOK",
    "KUBECONFIG",
    "NETRC",
];
const SECRET_ENDINGS: &[&str] = &[
    "TOKEN",
    "SECRET",
    "SECRETS",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "APIKEY",
    "CREDENTIAL",
    "CREDENTIALS",
    "MNEMONIC",
];

/// A name that ends so is a setting about a secret, and not the secret.
const HARMLESS_ENDINGS: &[&str] = &[
    "URL",
    "URI",
    "HOST",
    "ENDPOINT",
    "DIR",
    "TYPE",
    "MODE",
    "METHOD",
    "NAME",
    "HEADER",
    "ENABLED",
    "TTL",
    "LIMIT",
    "PREFIX",
    "PROVIDER",
    "FORMAT",
    "LENGTH",
    "SIZE",
    "REGION",
    "DOMAIN",
    "USER",
    "USERNAME",
    "ISSUER",
    "AUDIENCE",
    "ALGORITHM",
    "TIMEOUT",
    "PORT",
    "SCOPE",
    "SCOPES",
    "BACKEND",
    "HELPER",
];

/// Before `KEY`, these make it a name to look something up by.
const NOT_SECRET_KEYS: &[&str] = &["CACHE", "STEP", "PROJECT", "GROUP", "PARTITION", "SORT", "PUBLISHABLE"];

const KEY_PREFIXES: &[&str] = &[
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "whsec_",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xapp-",
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "npm_",
    "pypi-",
    "hf_",
    "eyJ",
];

/// A shorter value would be found in honest traffic, and in files, by chance.
const MIN_GUARDED: usize = 8;

/// What only its name marks as secret may be an ordinary word.
const MIN_REPLACED: usize = 16;

#[derive(Default)]
pub struct Environment {
    pub variables: Vec<(OsString, OsString)>,
    /// Secrets that were let in, and may not leave.
    pub guarded: Vec<ValueSource>,
    /// Each secret that was kept out, and what stands for it in a file.
    pub stand_ins: Vec<(String, String)>,
    /// Files that a withheld variable named.
    pub secret_files: Vec<PathBuf>,
}

impl Environment {
    pub fn new(bound: &Bound, passed: &[String]) -> Result<Self> {
        let (mut made, mut withheld) = (Self::default(), Vec::new());
        for name in passed {
            ensure!(
                !bound.placeholders.contains_key(name),
                "--pass-env {name}: that is a key that the gate holds"
            );
            ensure!(env::var_os(name).is_some(), "--pass-env {name}: that variable is not set");
        }
        let keys = bound.placeholders.iter().filter_map(|(name, placeholder)| {
            Some((env::var(name).ok()?.trim().to_owned(), placeholder.clone()))
        });
        made.stand_ins = keys
            .chain(bound.other_keys.iter().cloned())
            .filter(|(key, _)| key.len() >= MIN_GUARDED)
            .collect();
        let held = made.stand_ins.clone();
        let is_registered = |name: &str| {
            bound
                .policy
                .inspect
                .secrets
                .iter()
                .any(|source| matches!(source, ValueSource::Env(known) if known == name))
        };

        // uv's cache and the tree are on two mounts, and it would warn that it cannot link between them.
        made.variables.push(("UV_LINK_MODE".into(), "copy".into()));
        for (name, value) in env::vars_os() {
            let (label, text) = (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned());
            let has_key = held.iter().any(|(key, _)| text.contains(key));
            if bound.placeholders.contains_key(&label) {
                continue;
            } else if passed.contains(&label) && !has_key {
                let secrets = [Some(text.as_str()), url_password(&text)]
                    .into_iter()
                    .flatten()
                    .filter(|secret| secret.len() >= MIN_GUARDED);
                let guard =
                    |secret: &str| ValueSource::Passed(label.clone(), exeat_policy::Secret(secret.into()));
                made.guarded.extend(secrets.filter(|_| !Path::new(&text).exists()).map(guard));
            } else if DROPPED.contains(&label.to_uppercase().as_str())
                || DROPPED_PREFIXES.iter().any(|start| label.starts_with(start))
            {
                continue;
            } else if has_key
                || is_registered(&label)
                || holds_secret(&label, &text)
                || secret_files(&label, &text).next().is_some()
            {
                let known = made.secret_files.len();
                made.secret_files.extend(secret_files(&label, &text));
                if made.secret_files.len() == known && text.len() >= MIN_REPLACED {
                    made.stand_ins.push((text, catalog::placeholder("", 0)));
                }
                withheld.push(printable(&label));
                continue;
            }
            let value = match label.as_str() {
                "TMPDIR" | "TMP" | "TEMP" => "/tmp".into(),
                "GPG_TTY" | "SSH_TTY" => "/dev/console".into(),
                _ => value,
            };
            made.variables.push((name, value));
        }
        made.variables
            .extend(bound.placeholders.iter().map(|(name, placeholder)| (name.into(), placeholder.into())));
        made.variables.push(("EXEAT_URL".into(), format!("http://{API}").into()));
        if !withheld.is_empty() {
            withheld.sort();
            notice(format_args!("withheld {}; --pass-env lets one in", withheld.join(", ")));
        }
        Ok(made)
    }
}

pub fn holds_secret(name: &str, value: &str) -> bool {
    let has_key_shape = |word: &str| {
        word.len() >= 20
            && KEY_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
            && has_long_run(word)
            && !is_placeholder(word)
    };
    // As in a connection string, a query or a list of headers.
    let mut pairs = value.split([';', '&', '?', ',']).filter_map(|pair| pair.split_once(['=', ':']));
    let is_secret_pair = |(name, value): (&str, &str)| {
        let name = name.trim().rsplit([' ', '/']).next().unwrap_or_default();
        // Prose, such as a commit's title, has colons too.
        value.len() >= MIN_GUARDED
            && value.split_whitespace().count() <= 2
            && (is_secret_by_name(name, value.trim()) || name.ends_with("Key"))
    };
    is_secret_by_name(name, value)
        || value.contains("PRIVATE KEY-----")
        || url_password(value).is_some()
        || !value.starts_with('/')
            && (value.split([' ', '=', ':', ',', ';', '"', '@', '/']).any(has_key_shape)
                || pairs.any(is_secret_pair))
}

/// A key has a long stretch with no separator in it, and a branch's name has not.
fn has_long_run(word: &str) -> bool {
    word.split(['-', '_', '.']).any(|part| part.len() >= 12)
}

fn is_secret_by_name(name: &str, value: &str) -> bool {
    let is_number = value.len() < 6 && value.bytes().all(|b| b.is_ascii_digit());
    let is_switch = ["true", "false", "yes", "no", "on", "off"].contains(&value.to_lowercase().as_str());
    let is_path = value.starts_with("~/") || value.starts_with('/') && Path::new(value).exists();
    is_secret_name(name) && !is_number && !is_switch && !is_path && !is_placeholder(value)
}

fn is_placeholder(value: &str) -> bool {
    value.trim_end_matches('0').ends_with(PLACEHOLDER_MARK)
}

fn secret_files(name: &str, value: &str) -> impl Iterator<Item = PathBuf> {
    let paths = is_secret_name(name).then(|| env::split_paths(value)).into_iter().flatten();
    paths.filter(|path| path.is_file()).flat_map(std::path::absolute)
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_uppercase();
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let is_secret = |word: &&str| {
        SECRET_WORDS.contains(word) || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
    };
    // A webhook's URL is its secret. git takes the names of settings in `GIT_CONFIG_KEY_n`.
    let is_harmless =
        words.last().is_some_and(|last| HARMLESS_ENDINGS.contains(last)) && !words.contains(&"WEBHOOK");
    let is_public = words.contains(&"PUBLIC")
        || words.array_windows().any(|[what, key]| *key == "KEY" && NOT_SECRET_KEYS.contains(what));
    words.iter().any(is_secret)
        && !is_harmless
        && !is_public
        && name != "PWD"
        && !name.starts_with("GIT_CONFIG_KEY_")
}

fn url_password(text: &str) -> Option<&str> {
    let authority = text.split_once("://")?.1.split(['/', ' ']).next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1).filter(|password| !password.is_empty())
}
