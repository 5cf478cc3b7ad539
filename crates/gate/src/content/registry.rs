//! The scanner for a policy: its secrets, its credentials and its canaries, read from where they are.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use exeat_inspect::{Fingerprint, Scanner, Settings};
use exeat_policy::{Integration, Policy, Secret, ValueSource};
use exeat_store::{Canary, StateFolder};

use crate::watched::Watched;
use crate::{Category, Denial, keys, parent};

/// A running gate knows of a new canary, or a changed file of values, within this.
pub const CANARY_DELAY: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq)]
enum Unset {
    Fails,
    IsFine,
}

/// For commands that send nothing, and so do without whatever is not there.
pub fn scanner_for(policy: &Policy, state: Option<&StateFolder>) -> Result<Scanner, String> {
    build(policy, state, Unset::IsFine)
}

pub(crate) struct Registry {
    state: StateFolder,
    scanner: Watched<Result<Arc<Scanner>, String>>,
    minted: keys::Minted,
}

impl Registry {
    pub fn load(policy: &Policy, state: &StateFolder) -> Result<Self, String> {
        let listed = policy.inspect.secrets.iter().chain(&policy.inspect.canaries);
        let listed = listed.filter_map(ValueSource::file).chain(&policy.inspect.public_texts);
        let password =
            policy.network.parent_proxy.iter().filter_map(|parent| parent.password.as_ref()?.file());
        let mut files: Vec<PathBuf> = listed.chain(password).cloned().chain([state.canary_file()]).collect();
        files.extend(integrations(policy).flat_map(keys::watched_files));
        files.sort();
        files.dedup();
        let make = || build(policy, Some(state), Unset::Fails).map(|scanner| Ok(scanner.into()));
        let scanner = Watched::of_many(files, CANARY_DELAY, make)?;
        Ok(Self { state: state.clone(), scanner, minted: Default::default() })
    }

    /// A file of values that has gone bad denies, since what it listed would now pass.
    pub fn scanner(&self, policy: &Policy) -> Result<Arc<Scanner>, Denial> {
        let scanner = self.scanner.get(|_| build(policy, Some(&self.state), Unset::Fails).map(Arc::new));
        Ok(self.minted.add_to(scanner.map_err(|problem| Denial::new(Category::Unavailable, problem))?))
    }
}

fn integrations(policy: &Policy) -> impl Iterator<Item = &Integration> {
    let mut all = policy.integrations();
    policy.defined.iter().for_each(|(name, integration)| _ = all.entry(name).or_insert(integration));
    all.into_values()
}

fn build(policy: &Policy, state: Option<&StateFolder>, unset: Unset) -> Result<Scanner, String> {
    let read = |sources: &[ValueSource], list: &str| {
        let entries = sources.iter().zip(1u64..);
        let values = entries.map(|(source, number)| values(source, (list, number), unset));
        let values = values.collect::<Result<Vec<_>, _>>();
        values.map(|values| values.concat()).map_err(|problem| format!("`inspect.{list}`: {problem}"))
    };
    let (mut secrets, mut canaries) =
        (read(&policy.inspect.secrets, "secrets")?, read(&policy.inspect.canaries, "canaries")?);
    for integration in integrations(policy) {
        let keys = keys::key_values(integration).into_iter().filter(|key| !is_plain_word(key));
        secrets.extend(keys.map(|key| (key, format!("the key of `{}`", integration.name))));
    }
    let url_keys = policy.signals.keys_in_urls(crate::signals::one_value);
    secrets.extend(url_keys.into_iter().map(|key| (key, "the URL of a webhook in `alerts`".into())));
    secrets.extend(parent_secret(policy).map(|secret| (secret, "the parent proxy's password".into())));
    let made = state.map(StateFolder::canaries).transpose().map_err(|error| error.to_string())?;
    for Canary { kind, label, created, values, .. } in made.into_iter().flatten() {
        let name = label.unwrap_or_else(|| format!("the {kind} made at {created}"));
        canaries.extend(values.into_iter().map(|value| (value, name.clone())));
    }
    let names = secrets.iter().chain(&canaries);
    let names = names.map(|(value, name)| (Fingerprint::of(value.as_bytes()), name.clone())).collect();
    let [secrets, canaries] =
        [secrets, canaries].map(|all| all.into_iter().map(|(value, _)| value).collect());
    let public_texts = policy.inspect.public_texts.iter().map(|path| read_file(path, unset));
    let public_texts = public_texts
        .map(|read| read.map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned().into_bytes()))
        .collect::<Result<_, _>>()
        .map_err(|problem| format!("`inspect.public_texts`: {problem}"))?;
    Ok(Scanner::new(Settings {
        public_texts,
        shadowed: policy.inspect.shadowed.clone(),
        secrets,
        canaries,
        names,
        internal_domains: policy.inspect.internal_domains.iter().map(ToString::to_string).collect(),
        patterns: policy.inspect.patterns.clone(),
    }))
}

/// A password that honest text could hold by chance counts only together with its user.
pub fn parent_secret(policy: &Policy) -> Option<String> {
    let (user, password) = parent::credentials(policy.network.parent_proxy.as_ref()?).ok()??;
    match password.len() {
        0 => None,
        length if length < 8 || is_plain_word(&password) => Some(format!("{user}:{password}")),
        _ => Some(password),
    }
    .filter(|secret| secret.len() >= Scanner::MIN_REGISTERED)
}

/// Such as `ollama` or `not-needed`, which a local model server is given. It is no secret elsewhere.
pub(crate) fn is_plain_word(key: &str) -> bool {
    key.len() < 12 && key.bytes().all(|byte| byte.is_ascii_alphabetic() || b"-_".contains(&byte))
}

fn read_file(path: &Path, unset: Unset) -> Result<Vec<u8>, String> {
    match fs::read(path) {
        Err(_) if unset == Unset::IsFine && !path.exists() => Ok(Vec::new()),
        read => read.map_err(|error| format!("{} cannot be read: {error}", path.display())),
    }
}

pub(crate) fn values_of(source: &ValueSource) -> Result<Vec<String>, String> {
    Ok(values(source, ("", 0), Unset::Fails)?.into_iter().map(|(value, _)| value).collect())
}

/// Joining files leaves byte-order marks at the starts of lines, and pasting leaves the others.
fn is_unseen(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'..='\u{200f}' | '\u{2060}')
}

/// Each with the place where it is kept. `entry` is the list that has the source, and its number there.
fn values(source: &ValueSource, entry: (&str, u64), unset: Unset) -> Result<Vec<(String, String)>, String> {
    let checked = |value: &str, place: String| match value.trim_matches(is_unseen) {
        value if value.len() < Scanner::MIN_REGISTERED => {
            Err(format!("{place} is too short to be told from ordinary text"))
        }
        value => Ok((value.to_owned(), place)),
    };
    match source {
        ValueSource::Value(Secret(value)) => {
            Ok(vec![(value.clone(), format!("entry {} of `inspect.{}`", entry.1, entry.0))])
        }
        ValueSource::Passed(name, Secret(value)) => Ok(vec![(value.clone(), format!("the variable {name}"))]),
        ValueSource::Env(name) => match env::var_os(name).filter(|value| !value.is_empty()) {
            Some(value) => Ok(vec![checked(&value.to_string_lossy(), format!("the variable {name}"))?]),
            None if unset == Unset::IsFine => Ok(Vec::new()),
            None => Err(format!("the variable {name} is not set")),
        },
        ValueSource::File(path) => {
            let bytes = read_file(path, unset)?;
            let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
            if is_malformed || text.contains('\0') {
                return Err(format!("{} is not UTF-8 text; save it as UTF-8", path.display()));
            }
            let lines = text
                .lines()
                .flat_map(|line| line.split('\r'))
                .zip(1u64..)
                .filter(|(line, _)| !line.chars().all(is_unseen));
            lines.map(|(line, number)| checked(line, format!("{}:{number}", path.display()))).collect()
        }
    }
}
