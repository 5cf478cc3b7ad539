//! A policy made ready to enforce, and its reloading.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use exeat_policy::{KeySource, Policy, PolicyError};

use crate::keys::Keyring;
use crate::resolve::Resolver;
use crate::response::Echoes;
use crate::upstream::Upstream;
use crate::watched::Watched;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error(transparent)]
    Policy(#[from] PolicyError),
    #[error("{0}")]
    Other(String),
}

/// Replaced as a whole, so that no answer or connection outlives the settings that it was made under.
pub struct Config {
    pub policy: Policy,
    pub(crate) keys: Keyring,
    pub(crate) guarded: Vec<Echoes>,
    pub(crate) resolver: Resolver,
    pub(crate) upstream: Upstream,
}

impl Config {
    pub fn read_policy(path: &Path) -> Result<Policy, ConfigError> {
        let unreadable = |error: io::Error| format!("the policy {} cannot be read: {error}", path.display());
        Ok(Policy::parse(&fs::read(path).map_err(unreadable).map_err(ConfigError::Other)?, path)?)
    }

    /// `guarded` are secrets that the agent holds and may not send.
    pub fn new(policy: Policy, guarded: &[String]) -> Result<Arc<Self>, ConfigError> {
        Self::prepare(policy, guarded, true).map_err(ConfigError::Other)
    }

    fn load(path: &Path, is_start: bool) -> Result<Arc<Self>, ConfigError> {
        let config = Self::prepare(Self::read_policy(path)?, &[], is_start);
        config
            .and_then(|config| config.resolver.warm_up().and(config.upstream.warm_up()).map(|()| config))
            .map_err(ConfigError::Other)
    }

    fn prepare(policy: Policy, guarded: &[String], is_start: bool) -> Result<Arc<Self>, String> {
        Ok(Arc::new(Self {
            keys: Keyring::load(&policy, is_start)?,
            guarded: guarded.iter().map(|secret| Echoes::of(secret, "")).collect(),
            resolver: Resolver::new(&policy.network.resolvers),
            upstream: Upstream::new(policy.network.extra_roots.as_deref())?,
            policy,
        }))
    }

    /// Bound catalog integrations whose usual variables are unset, with those variables.
    pub fn keyless(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.policy.integrations().into_iter().filter_map(|(name, integration)| match &integration.key {
            Some(KeySource::Usual(variables)) if !self.keys.has(name) => Some((name, variables.as_slice())),
            _ => None,
        })
    }
}

/// Hears of every change to the policy file, good or bad.
type OnReload = fn(Result<&Config, ConfigError>);

pub struct LiveConfig(Source);

enum Source {
    Fixed(Arc<Config>),
    File(Watched<Arc<Config>>, OnReload),
}

impl LiveConfig {
    pub fn fixed(config: Arc<Config>) -> Self {
        Self(Source::Fixed(config))
    }

    pub fn load(path: &Path, on_reload: OnReload) -> Result<Self, ConfigError> {
        Ok(Self(Source::File(Watched::new(path, |path| Config::load(path, true))?, on_reload)))
    }

    /// The last policy that was good.
    pub fn current(&self) -> Arc<Config> {
        match &self.0 {
            Source::Fixed(config) => config.clone(),
            Source::File(file, on_reload) => file.get(|path, old| match Config::load(path, false) {
                Ok(new) => {
                    on_reload(Ok(&new));
                    new
                }
                Err(error) => {
                    on_reload(Err(error));
                    old.clone()
                }
            }),
        }
    }

    pub(crate) fn invalidate(&self) {
        if let Source::File(file, _) = &self.0 {
            file.invalidate();
        }
    }
}
