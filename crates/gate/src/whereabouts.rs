//! Asking GitHub where a write would land.
//!
//! The gate writes the question itself, so no answer that the agent shaped is believed. It asks anew for
//! each write, so nothing goes stale when an issue or a repository moves.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use exeat_policy::{Repositories, Repository, RepositoryPattern};
use http::Request;
use http::header::{CONTENT_TYPE, USER_AGENT};
use http_body_util::{BodyExt, Limited};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::decide::github::{self, Place, Whereabouts};
use crate::gate::InForce;
use crate::intent::{Intent, Scope};
use crate::record::Subject;
use crate::{Gate, LiveSession};

const API: &str = "https://api.github.com";
const MAX_ANSWER: usize = 1 << 20;

/// GitHub gives up on a query after ten seconds.
const PATIENCE: Duration = Duration::from_secs(15);

/// Issues, pull requests, and their comments and reviews are each a `RepositoryNode`.
const HOME: &str = "fragment home on Node { ...name \
    ... on RepositoryNode { repository { ...name } } \
    ... on PullRequestReviewThread { repository { ...name } } \
    ... on Label { repository { ...name } } \
    ... on Milestone { repository { ...name } } \
    ... on Ref { repository { ...name } } \
    ... on Release { repository { ...name } } \
    ... on DiscussionComment { discussion { repository { ...name } } } } \
    fragment name on Repository { nameWithOwner }";

const NAME_AT: &[&str] =
    &["/nameWithOwner", "/repository/nameWithOwner", "/discussion/repository/nameWithOwner"];

/// The values of `RepositoryPermission` that include pushing.
const CAN_PUSH: &[&str] = &["ADMIN", "MAINTAIN", "WRITE"];

/// Its requests go through the pipeline like the agent's own reads.
struct Asker<'a> {
    gate: &'a Gate,
    in_force: &'a InForce,
    session: &'a Arc<LiveSession>,
    subject: &'a Subject,
    integration: &'a str,
}

impl Gate {
    /// Leaves what GitHub says with the intent, if its decision depends on that.
    pub(crate) async fn find_whereabouts(
        &self,
        in_force: &InForce,
        session: &Arc<LiveSession>,
        subject: &Subject,
        intent: &Intent,
    ) {
        if !intent.target.host().as_str().ends_with("github.com") || intent.whereabouts.get().is_some() {
            return;
        }
        let doubts =
            || self.context(in_force, session).ok().and_then(|context| github::doubts(context, intent));
        let doubts = session.share.turns.reading(intent.payload.len(), doubts).await;
        if let Some(github::Doubts { integration, repositories, places }) = doubts {
            let asker = Asker { gate: self, in_force, session, subject, integration };
            let _ = intent.whereabouts.set(asker.whereabouts(repositories, &places).await);
        }
    }
}

impl Asker<'_> {
    /// Boxed, as it sends from within `send`.
    fn whereabouts<'a>(
        &'a self,
        repositories: &'a Repositories,
        places: &'a [Place],
    ) -> Pin<Box<dyn Future<Output = Whereabouts> + Send + 'a>> {
        Box::pin(async move {
            let (mut found, mut fields) = (Whereabouts::default(), Vec::new());
            for (index, place) in places.iter().enumerate() {
                match place {
                    Place::Node(id) => fields.push(format!("node{index}: node(id: \"{id}\") {{ ...home }}")),
                    Place::Numbered(number) => {
                        let answer = self.ask(&format!("/repositories/{number}"), None).await;
                        found
                            .homes
                            .extend(name_at(&answer, "/full_name").map(|home| (number.to_string(), home)));
                    }
                    Place::Named(_) => {}
                }
            }
            // A fragment that nothing uses is an error.
            let fragments = if fields.is_empty() { "" } else { HOME };
            let candidates = candidates(repositories);
            fields.extend(candidates.iter().enumerate().map(|(index, repository)| {
                let (owner, name) = (repository.owner(), repository.name());
                format!(
                    "ours{index}: repository(owner: \"{owner}\", name: \"{name}\") {{ nameWithOwner viewerPermission }}"
                )
            }));
            if fields.is_empty() {
                return found;
            }
            let query = format!("query ExeatWhereabouts {{ {} }} {fragments}", fields.join(" "));
            let answer = self.ask("/graphql", Some(json!({"query": query}))).await;
            for (index, place) in places.iter().enumerate() {
                let Place::Node(id) = place else { continue };
                let home = NAME_AT.iter().find_map(|at| name_at(&answer, &format!("/data/node{index}{at}")));
                found.homes.extend(home.map(|home| (id.clone(), home)));
            }
            for (index, repository) in candidates.iter().enumerate() {
                let permission = answer.pointer(&format!("/data/ours{index}/viewerPermission"));
                let can_push = permission.and_then(Value::as_str).is_some_and(|it| CAN_PUSH.contains(&it));
                let now = name_at(&answer, &format!("/data/ours{index}/nameWithOwner"));
                // Under a new name it may have a new owner, so being listed is not enough.
                found.ours.extend(
                    now.filter(|_| can_push).into_iter().flat_map(|now| [now, (*repository).clone()]),
                );
            }
            found
        })
    }

    /// Null if there is no answer. The record has the reason.
    async fn ask(&self, path: &str, body: Option<Value>) -> Value {
        let asking = async {
            let request = match body {
                Some(_) => Request::post("/").header(CONTENT_TYPE, "application/json"),
                None => Request::get("/"),
            };
            let (head, ()) = request.header(USER_AGENT, "exeat").body(()).ok()?.into_parts();
            let body = Bytes::from(body.as_ref().map(Value::to_string).unwrap_or_default());
            let intent = Intent {
                scope: Scope::Integration(self.integration.into()),
                ..Intent::new(format!("{API}{path}").parse().ok()?, head, body.into())
            };
            let subject = Subject {
                method: Some(intent.head.method.clone()),
                target: Some(intent.target.clone()),
                purpose: None,
                hold: None,
                ..self.subject.clone()
            };
            let screened = self.gate.send_now(self.in_force, self.session, &subject, &intent).await.ok()?;
            let body = Limited::new(screened.relay().await.ok()?.into_body(), MAX_ANSWER);
            serde_json::from_slice(&body.collect().await.ok()?.to_bytes()).ok()
        };
        timeout(PATIENCE, asking).await.ok().flatten().unwrap_or_default()
    }
}

/// Those that may have been renamed, and those that depend on a permission.
fn candidates(repositories: &Repositories) -> Vec<&Repository> {
    let named = repositories.listed.iter().filter_map(|pattern| match pattern {
        RepositoryPattern::One(repository) => Some(repository),
        _ => None,
    });
    named.chain(&repositories.if_writable).collect()
}

fn name_at(answer: &Value, pointer: &str) -> Option<Repository> {
    Repository::parse(answer.pointer(pointer)?.as_str()?)
}
