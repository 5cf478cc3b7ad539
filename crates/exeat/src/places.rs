//! The options that every command takes, and where the policy and the state are found.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;
use exeat_gate::{Config, Operator};
use exeat_inspect::Scanner;
use exeat_policy::Policy;
use exeat_store::{StateFolder, Store};

const BUILT_IN_POLICY: &str = include_str!("../policies/built-in.yaml");

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// The policy [default: exeat/policy.yaml in your configuration folder]
    #[arg(long, global = true, env = "EXEAT_POLICY", value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Where the CA, the sessions and the record are kept [default: exeat in your state folder];
    /// `audit` and `learn` take one for each replica
    #[arg(long, global = true, env = "EXEAT_STATE", value_name = "DIR")]
    state: Vec<PathBuf>,
    /// The admin listener's token, for replicas to share [default: admin.token in the state folder]
    #[arg(long, global = true, env = "EXEAT_ADMIN_TOKEN_FILE", value_name = "FILE", hide_short_help = true)]
    admin_token_file: Option<PathBuf>,
    /// The key that signs the record, for replicas to share [default: audit.key in the state folder]
    #[arg(long, global = true, env = "EXEAT_AUDIT_KEY_FILE", value_name = "FILE", hide_short_help = true)]
    audit_key_file: Option<PathBuf>,
    /// The agent in the policy, if it has several
    #[arg(long, global = true, value_name = "NAME")]
    pub agent: Option<String>,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    pub json: bool,
}

impl Common {
    /// Never the working directory's, which the agent may be able to write.
    pub fn policy_path(&self) -> Result<PathBuf> {
        match &self.policy {
            Some(named) => Ok(named.clone()),
            None => Ok(user_folders()?.config_dir().join("exeat/policy.yaml")),
        }
    }

    pub fn is_policy_default(&self) -> bool {
        self.policy.is_none()
    }

    /// For commands that have no built-in policy.
    pub fn existing_policy_path(&self) -> Result<PathBuf> {
        let path = self.policy_path()?;
        ensure!(
            !is_absent(&path),
            "there is no policy at {}; write one with `exeat init`, or name one with --policy",
            path.display()
        );
        Ok(path)
    }

    /// `None` when none was named and the user has none.
    pub fn policy_file(&self) -> Option<PathBuf> {
        self.policy_path().ok().filter(|path| self.policy.is_some() || !is_absent(path))
    }

    pub fn policy(&self) -> Result<Policy> {
        match self.policy_file() {
            Some(path) => Ok(Config::read_policy(&path)?),
            None => built_in_policy(),
        }
    }

    /// With the canaries of the state folder, if there is one.
    pub fn scanner(&self, policy: &Policy) -> Result<Arc<Scanner>> {
        Ok(exeat_gate::scanner_for(policy, self.state().ok().as_ref()).map_err(anyhow::Error::msg)?.into())
    }

    pub fn states(&self) -> Result<Vec<StateFolder>> {
        match self.state.as_slice() {
            [] | [_] => Ok(vec![self.state()?]),
            several => Ok(several.iter().cloned().map(StateFolder::at).collect()),
        }
    }

    pub fn state(&self) -> Result<StateFolder> {
        ensure!(self.state.len() < 2, "only `audit` and `learn` take more than one --state");
        let default =
            || user_folders().map(|folders| folders.state_dir().unwrap_or(folders.data_dir()).join("exeat"));
        Ok(StateFolder::at(self.state.first().cloned().map_or_else(default, Ok)?)
            .with_secret("admin.token", self.admin_token_file.clone())
            .with_secret("audit.key", self.audit_key_file.clone()))
    }

    /// Acts as the user who ran the command.
    pub fn as_operator<T>(&self, store: &Store, work: impl FnOnce(&Operator<'_>) -> Result<T>) -> Result<T> {
        Operator::new(user(), &self.state()?, store, None).act(work)
    }

    pub fn store(&self) -> Result<Store> {
        Ok(exeat_gate::open_store(self.policy_with_store()?.as_ref(), &self.state()?)?)
    }

    /// `None` for the embedded store.
    pub fn policy_with_store(&self) -> Result<Option<Policy>> {
        let Some(path) = self.policy_file().filter(|path| !is_absent(path)) else { return Ok(None) };
        let bytes =
            std::fs::read(&path).with_context(|| format!("the policy {} cannot be read", path.display()))?;
        Ok(Policy::of_store(&bytes, &path)?)
    }
}

pub fn built_in_policy() -> Result<Policy> {
    Ok(Policy::parse(BUILT_IN_POLICY.as_bytes(), Path::new("the built-in policy"))?)
}

/// Who ran the command, as the record names them.
pub fn user() -> String {
    let name = std::env::var("USER").map(|name| name + ", ").unwrap_or_default();
    format!("{name}uid {}", rustix::process::getuid().as_raw())
}

/// A dangling link or an unreadable folder is a policy gone wrong, not one left out.
fn is_absent(path: &Path) -> bool {
    path.symlink_metadata().is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound)
}

fn user_folders() -> Result<impl BaseStrategy> {
    let folders = etcetera::choose_base_strategy().ok().filter(|folders| folders.home_dir().is_absolute());
    folders.context("there is no home folder; give --policy and --state")
}
