//! The admin listener: sessions, for a platform that starts agents. No agent can reach it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use exeat_gate::Reply;
use exeat_policy::Policy;
use exeat_store::{Grant, Session, Store};
use http::{Method, Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use serde::Deserialize;
use serde_json::{Value, json};

use super::connection::{self, Protocol};
use super::socket::Socket;
use super::{Server, answer, front};

pub const DEFAULT_TTL: &str = "24h";
const MAX_TTL: Duration = Duration::from_hours(24 * 366);
const MAX_BODY: usize = 64 << 10;

/// They are repeated in every line of the record.
const MAX_LABEL: usize = 256;

type Refusal = (StatusCode, String);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewSession {
    pub agent: Option<String>,
    pub tenant: Option<String>,
    pub actor: Option<String>,
    pub workflow: Option<String>,
    #[serde(default)]
    pub claims: BTreeMap<String, String>,
    pub ttl: Option<String>,
}

impl NewSession {
    pub fn check(self, policy: &Policy) -> Result<(Grant, Duration), String> {
        let Self { agent, tenant, actor, workflow, claims, ttl } = self;
        let agent = policy.choose_agent(agent.as_deref())?.name.clone();
        let ttl = humantime::parse_duration(ttl.as_deref().unwrap_or(DEFAULT_TTL)).ok();
        let ttl = ttl
            .filter(|ttl| !ttl.is_zero() && *ttl <= MAX_TTL)
            .ok_or("the ttl is a time of up to a year, such as 30m or 7d")?;
        if [&tenant, &actor, &workflow].into_iter().flatten().any(|label| label.len() > MAX_LABEL) {
            return Err(format!("a tenant, actor or workflow has at most {MAX_LABEL} bytes"));
        }
        Ok((Grant { agent, tenant, actor, workflow, claims }, ttl))
    }
}

pub fn describe(session: &Session, token: Option<&str>) -> Value {
    let Grant { agent, tenant, actor, workflow, claims } = &session.grant;
    let facts = [
        ("id", json!(session.id)),
        ("agent", json!(agent)),
        ("tenant", json!(tenant)),
        ("actor", json!(actor)),
        ("workflow", json!(workflow)),
        ("claims", json!(claims)),
        ("expires", json!(humantime::format_rfc3339_seconds(session.expires).to_string())),
    ];
    facts.into_iter().chain(token.map(|token| ("token", json!(token)))).collect()
}

pub(super) async fn serve(server: Arc<Server>, socket: Socket, token: Arc<str>) {
    let activity = socket.activity.clone();
    let handle = |request| {
        let (server, token) = (server.clone(), token.clone());
        async move {
            route(&server, &token, request)
                .await
                .unwrap_or_else(|(status, why)| answer::json(status, &json!({"error": why})))
        }
    };
    // The record is of agents, so an operator's malformed request has no place in it.
    let _ = connection::serve(&server, socket, &activity, Protocol::Http1, handle).await;
}

async fn route(server: &Server, token: &str, request: Request<Incoming>) -> Result<Response<Reply>, Refusal> {
    let (head, body) = request.into_parts();
    if head.uri.path() == "/healthz" {
        return Ok(front::health(server));
    }
    let bearer =
        head.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    verify_slices_are_equal(bearer.unwrap_or_default().1.trim().as_bytes(), token.as_bytes()).map_err(
        |_| (StatusCode::UNAUTHORIZED, "give admin.token from the state folder as a bearer token".into()),
    )?;

    let bad = |why: String| (StatusCode::BAD_REQUEST, why);
    let segments: Vec<_> = head.uri.path().split('/').skip(1).collect();
    match (&head.method, segments.as_slice()) {
        (&Method::POST, ["v1", "sessions"]) => {
            let body =
                Limited::new(body, MAX_BODY).collect().await.map_err(|error| bad(error.to_string()))?;
            let wanted: NewSession =
                serde_json::from_slice(&body.to_bytes()).map_err(|error| bad(error.to_string()))?;
            let (grant, ttl) = wanted.check(&server.gate.config().policy).map_err(bad)?;
            let (session, token) = with_store(server, move |store| store.create_session(grant, ttl)).await?;
            Ok(answer::json(StatusCode::CREATED, &describe(&session, Some(&token))))
        }
        (&Method::GET, ["v1", "sessions"]) => {
            let sessions: Value = with_store(server, Store::sessions)
                .await?
                .iter()
                .map(|session| describe(session, None))
                .collect();
            Ok(answer::json(StatusCode::OK, &json!({"sessions": sessions})))
        }
        (&Method::DELETE, ["v1", "sessions", id]) => {
            let id = id.to_string();
            let revoked = with_store(server, move |store| store.revoke(&id)).await?;
            revoked
                .then(|| answer::json(StatusCode::OK, &json!({"revoked": true})))
                .ok_or((StatusCode::NOT_FOUND, "no such session".into()))
        }
        _ => Err((
            StatusCode::NOT_FOUND,
            "there are POST and GET /v1/sessions, and DELETE /v1/sessions/ID".into(),
        )),
    }
}

async fn with_store<T: Send + 'static>(
    server: &Server,
    work: impl FnOnce(&Store) -> Result<T, exeat_store::Error> + Send + 'static,
) -> Result<T, Refusal> {
    let store = server.gate.store().clone();
    let done = tokio::task::spawn_blocking(move || work(&store).map_err(|error| error.to_string())).await;
    done.unwrap_or_else(|error| Err(error.to_string())).map_err(|why| (StatusCode::SERVICE_UNAVAILABLE, why))
}
