//! `exeat session`. It works on the state folder, whether or not a gate is running.

use std::io::{self, Write};

use anyhow::{Result, bail};
use exeat_gate::{DEFAULT_TTL, NewSession};
use exeat_store::{Grant, Selection, Session, Whom};
use serde_json::json;

use super::Status;
use crate::admin::sessions::describe;
use crate::places::Common;
use crate::terminal::{json_line, notice, printable};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start a session, and print its token
    New {
        /// Only these of the agent's integrations, each as NAME or NAME:read; '' for none [default: all]
        #[arg(long, value_name = "A,B", value_delimiter = ',')]
        with: Option<Vec<String>>,
        /// The customer that the agent works for
        #[arg(long)]
        tenant: Option<String>,
        /// The person or service on whose behalf it acts
        #[arg(long)]
        actor: Option<String>,
        /// A tag for the record
        #[arg(long)]
        workflow: Option<String>,
        /// A fact about the session; may be repeated
        #[arg(long = "claim", value_name = "K=V", value_parser = claim)]
        claims: Vec<(String, String)>,
        /// How long it lasts
        #[arg(long, default_value = DEFAULT_TTL, value_name = "TIME")]
        ttl: String,
    },
    /// List the live sessions
    List,
    /// End a session, all of an agent's with --agent, or all there are, on open streams too
    Revoke {
        #[arg(value_name = "ID_OR_TOKEN", conflicts_with = "all")]
        session: Option<String>,
        /// Every session on this state folder
        #[arg(long)]
        all: bool,
    },
}

pub fn claim(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) =
        text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write it as NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

pub fn run(command: Command, common: &Common) -> Result<Status> {
    let mut out = io::stdout().lock();
    match command {
        Command::New { with, tenant, actor, workflow, claims, ttl } => {
            let named = |list: Vec<String>| {
                list.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect()
            };
            let (agent, integrations, claims) =
                (common.agent.clone(), with.map(named), claims.into_iter().collect());
            let wanted = NewSession { agent, integrations, tenant, actor, workflow, claims, ttl: Some(ttl) };
            let (grant, lifetime) = wanted.check(&common.policy()?).map_err(anyhow::Error::msg)?;
            let (session, token) = common
                .as_operator(&common.store()?, |operator| Ok(operator.start_session(grant, lifetime)?))?;
            if common.json {
                json_line(&mut out, &describe(&session, [("token", token.into())]))
            } else {
                writeln!(out, "{token}")
            }?;
        }
        Command::List => {
            for session in common
                .store()?
                .sessions(&Selection { agent: common.agent.clone(), ..Selection::default() })?
            {
                if common.json {
                    json_line(&mut out, &describe(&session, []))
                } else {
                    writeln!(out, "{}", printable(&summary(&session)))
                }?;
            }
        }
        Command::Revoke { session, all } => return revoke(common, session.as_deref(), all),
    }
    Ok(Status::Good)
}

fn revoke(common: &Common, session: Option<&str>, all: bool) -> Result<Status> {
    let whom = match (session, common.agent.as_deref(), all) {
        (Some(session), None, false) => Whom::Session(session.trim()),
        (None, Some(agent), false) => Whom::Agent(agent),
        (None, None, true) => Whom::Everyone,
        _ => bail!("give exactly one of a session's id or token, --agent NAME and --all"),
    };
    let revoked = common.as_operator(&common.store()?, |operator| Ok(operator.revoke(whom)?))?;
    let mut out = io::stdout().lock();
    for Session { id, grant, .. } in &revoked.sessions {
        if common.json {
            json_line(&mut out, &json!({"id": id, "agent": grant.agent}))
        } else {
            writeln!(out, "revoked {id}  {}", grant.agent)
        }?;
    }
    let found_any = !revoked.sessions.is_empty() || revoked.had_remains;
    if !found_any {
        let place = match common.policy_with_store()? {
            Some(_) => "the shared store",
            None => "this state folder; for replicas, give a policy that has their `store`",
        };
        notice(format_args!("there is no {}session in {place}", if all { "" } else { "such " }));
    }
    Ok(Status::of(found_any || all))
}

fn summary(Session { id, grant, expires, command, .. }: &Session) -> String {
    let Grant { agent, integrations, tenant, actor, workflow, .. } = grant;
    let until = expires.map(|time| humantime::format_rfc3339_seconds(time).to_string());
    let until = until.or(command.as_ref().map(|own| format!("`exeat {}` ends (pid {})", own.name, own.pid)));
    let with = integrations.as_ref().map(|list| if list.is_empty() { "none".into() } else { list.join(",") });
    let labels =
        [("until", &until), ("with", &with), ("tenant", tenant), ("actor", actor), ("workflow", workflow)];
    let labels = labels.into_iter().filter_map(|(name, value)| Some(format!("  {name} {}", value.as_ref()?)));
    format!("{id}  {agent}{}", labels.collect::<String>())
}
