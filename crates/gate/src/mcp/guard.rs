//! A tool that the agent's own program runs. Its call is put as MCP's, and so decided as one is.

use std::sync::Arc;
use std::time::Duration;

use exeat_audit::{EventId, Fix, Found};
use exeat_policy::{Action, Binding};
use http::HeaderValue;

use super::json;
use super::message::{Head, MAX_NAME, Message, Side};
use super::peer::Peer;
use crate::decide::withheld;
use crate::denial::quoted;
use crate::{Caller, Category, Denial, Gate, without_stalling};

#[derive(Clone)]
pub struct ToolUse<'a> {
    pub tool: &'a str,
    pub workflow: Option<HeaderValue>,
}

pub struct GuardedCall {
    /// `Allow` or `Redact`.
    pub action: Action,
    /// As JSON. These are the ones to call the tool with.
    pub args: String,
    pub findings: Vec<Found>,
    pub event: Option<EventId>,
}

pub struct GuardedResult {
    pub findings: Vec<Found>,
    /// The screen could not finish, and the policy lets that pass.
    pub is_unchecked: bool,
    /// What to put before the result, for the model.
    pub warning: Option<&'static str>,
}

impl Gate {
    /// `args` is valid JSON.
    pub async fn guard_call(
        self: &Arc<Self>,
        caller: &Caller,
        tool: ToolUse<'_>,
        args: &str,
    ) -> Result<GuardedCall, Denial> {
        match self.decide_call(caller, tool.clone(), args, None).await {
            Err(denial) if denial.waits() => {
                let hold = self.await_verdict(&caller.session, &denial, Duration::MAX).await.ok_or(denial)?;
                self.decide_call(caller, tool, args, Some(hold)).await
            }
            decided => decided,
        }
    }

    async fn decide_call(
        self: &Arc<Self>,
        caller: &Caller,
        tool: ToolUse<'_>,
        args: &str,
        hold: Option<String>,
    ) -> Result<GuardedCall, Denial> {
        let name = crate::json::quoted(tool.tool);
        let text =
            format!(r#"{{"id":0,"method":"tools/call","params":{{"name":{name},"arguments":{args}}}}}"#);
        let (peer, known) = self.owner_of(caller, tool);
        let mut message = without_stalling(text.len(), || Message::read(&text, Side::Client));
        message.flaw = message.flaw.or(known.err());
        message.head.method = None;
        let passed = peer.decide(&message, text.as_bytes(), hold).await;
        let passed = self.settled(caller, passed).await?;
        let args = match passed.action {
            Action::Redact => {
                Message::read(&passed.text, Side::Client).params.get("arguments").unwrap_or("{}")
            }
            _ => args,
        };
        Ok(GuardedCall {
            action: passed.action,
            args: args.into(),
            findings: passed.findings.into_iter().map(|found| Found { name: None, ..found }).collect(),
            event: passed.event,
        })
    }

    /// `result` is valid JSON.
    pub async fn guard_result(
        self: &Arc<Self>,
        caller: &Caller,
        tool: ToolUse<'_>,
        result: &str,
    ) -> Result<GuardedResult, Denial> {
        let head = Head::of_tool(tool.tool);
        let (peer, known) = self.owner_of(caller, tool);
        let known = known.and(caller.session.catch_up().await);
        known.and_then(|()| peer.note_read(result)).map_err(|denial| peer.refuse(&head, denial))?;
        let words = without_stalling(result.len(), || json::words(result, &[]));
        let screen = peer.screened(words, "result", head.tool.as_deref()).await;
        let screen = self.settled(caller, screen).await?;
        let warning = super::results::warning_of(&screen);
        Ok(GuardedResult { findings: screen.findings, is_unchecked: screen.is_unchecked, warning })
    }

    /// The first of the agent's integrations that lists the tool.
    fn owner_of(
        self: &Arc<Self>,
        caller: &Caller,
        ToolUse { tool, workflow }: ToolUse<'_>,
    ) -> (Peer, Result<(), Denial>) {
        let in_force = self.in_force();
        let owner = self.context(&in_force, &caller.session).and_then(|context| {
            let has_it = |binding: &&Binding| {
                !binding.read_only && binding.integration.tools.iter().any(|listed| listed == tool)
            };
            let owner = context.agent.bindings.iter().find(has_it);
            owner.map(|binding| binding.integration.name.clone()).ok_or_else(|| {
                let denial =
                    Denial::new(Category::NotAuthorized, format!("this agent has no tool {}", quoted(tool)));
                match context.agent.withheld.iter().find(has_it) {
                    Some(binding) => withheld(denial, binding.spelling()),
                    None => denial.with_fix(Fix::Tool { name: tool.into() }),
                }
            })
        });
        let server = owner.clone().unwrap_or_default();
        (Peer::new(self, caller.clone(), server, workflow), owner.map(drop))
    }
}

impl Head {
    pub(super) fn of_tool(name: &str) -> Self {
        let mut head = Self::default();
        head.tool = (name.len() <= MAX_NAME).then(|| name.into());
        head
    }
}
