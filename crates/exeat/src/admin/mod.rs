//! The admin listener: the operator's API and console. No agent can reach it.

mod access;
mod call;
mod console;
pub mod holds;
mod metrics;
pub mod sessions;

use std::io::{self, IsTerminal};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ops::Deref;
use std::sync::Arc;

use anyhow::Result;
use exeat_gate::{Config, Gate, Operator, Reply, Wire};
use exeat_policy::{Host, Policy};
use exeat_store::{Presence, StateFolder, Store};
use http::header::{self, HeaderValue};
use http::{Request, Response, StatusCode};
use hyper::body::Incoming;
use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::commands::serve::DEFAULT_ADMIN;
use crate::places::Common;
use crate::server::connection::{self, Protocol};
use crate::server::socket::Socket;
use crate::server::tls::Tls;
use crate::server::{self, front};
use crate::terminal::notice;
use access::Access;
use call::{Answer, Call, Refusal};

const MAX_CONNECTIONS: usize = 256;

/// It runs on a thread where it may block.
type Handler = fn(&Admin, &Call) -> Answer;

/// These need the token. `openapi.json` describes each, and a test holds the two together.
const ROUTES: &[(&str, &str, Handler)] = &[
    ("GET", "/v1/openapi.json", |_, _| Ok(call::typed("application/json", include_str!("openapi.json")))),
    ("GET", "/metrics", metrics::scrape),
    ("POST", "/v1/sessions", sessions::start),
    ("GET", "/v1/sessions", sessions::list),
    ("GET", "/v1/sessions/{id}", sessions::show),
    ("DELETE", "/v1/sessions/{id}", sessions::revoke),
    ("POST", "/v1/revoke", sessions::revoke_many),
    ("GET", "/v1/holds", holds::list),
    ("GET", "/v1/holds/{id}", holds::show),
    ("POST", "/v1/holds/{id}/approve", holds::approve),
    ("POST", "/v1/holds/{id}/deny", holds::deny),
    ("GET", "/v1/events", console::events::list),
    ("GET", "/v1/events/{id}/trace", console::events::trace),
    ("GET", "/v1/events/{id}/fix", console::events::fix),
    ("GET", "/v1/activity", console::activity::chart),
    ("GET", "/v1/activity/sessions", console::activity::sessions),
];

#[derive(clap::Args)]
pub struct Options {
    /// Where the operator's API and console are
    #[arg(long, default_value_t = DEFAULT_ADMIN, value_name = "ADDR")]
    pub admin: SocketAddr,
    /// A name by which it is reached, besides addresses and localhost; may be repeated
    #[arg(long = "admin-host", value_name = "NAME")]
    hosts: Vec<Host>,
}

pub struct Admin {
    pub state: StateFolder,
    pub store: Arc<Store>,
    /// `None` under `exeat console`.
    pub gate: Option<Arc<Gate>>,
    common: Common,
    console: console::Console,
    access: Access,
    address: SocketAddr,
    tls: Option<Arc<Tls>>,
    draining: CancellationToken,
    sockets: TaskTracker,
    _presence: Presence,
}

pub enum CurrentPolicy {
    InForce(Arc<Config>),
    Read(Box<Policy>),
}

impl Deref for CurrentPolicy {
    type Target = Policy;

    fn deref(&self) -> &Policy {
        match self {
            Self::InForce(config) => &config.policy,
            Self::Read(policy) => policy,
        }
    }
}

impl Admin {
    pub fn listen(
        listener: TcpListener,
        options: &Options,
        common: &Common,
        gate: Option<Arc<Gate>>,
        tls: Option<Arc<Tls>>,
    ) -> Result<Arc<Self>> {
        let (state, address) = (common.state()?, listener.local_addr()?);
        let admin = Arc::new(Self {
            // Its own, so that a long list keeps no agent's request waiting.
            store: common.store()?.into(),
            _presence: state.announce_listener(address)?,
            access: Access::new(state.secret("admin.token")?, address, options.hosts.clone()),
            draining: gate.as_ref().map(|gate| gate.draining.clone()).unwrap_or_default(),
            sockets: TaskTracker::new(),
            common: common.clone(),
            console: Default::default(),
            state,
            gate,
            address,
            tls,
        });
        tokio::spawn(admin.clone().accept(listener));
        Ok(admin)
    }

    /// Says where the console is. What is not a terminal may be a service's log, and gets no token.
    pub fn announce(&self) {
        let mut address = self.address;
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        // A container that is given a terminal has it copied to its log, and there this is the first process.
        if io::stderr().is_terminal() && std::process::id() != 1 {
            notice(format_args!("the console is at {scheme}://{address}/#token={}", self.access.token));
        } else {
            let file = self.state.secret_file("admin.token");
            notice(format_args!(
                "the console is at {scheme}://{address}/, and its token in {}",
                file.display()
            ));
        }
    }

    /// Takes no more connections, and returns when the open ones have finished their requests.
    pub async fn drain(&self) {
        self.draining.cancel();
        self.sockets.close();
        self.sockets.wait().await;
    }

    /// The gate's. With no gate, the one that `exeat run` would read now, which may be the built-in one.
    pub fn policy(&self) -> Result<CurrentPolicy, Refusal> {
        Ok(match &self.gate {
            Some(gate) => CurrentPolicy::InForce(gate.config()),
            None => CurrentPolicy::Read(self.common.policy()?.into()),
        })
    }

    /// Whoever made this call, as the record will name them.
    fn operator(&self, call: &Call) -> Result<Operator<'_>, Refusal> {
        Ok(Operator::new(call.caller()?, &self.state, &self.store, self.gate.as_deref()))
    }

    async fn accept(self: Arc<Self>, listener: TcpListener) {
        while let Some(stream) = server::accept(&listener, &self.draining).await {
            let Ok(peer) = stream.peer_addr() else { continue };
            if self.sockets.len() < MAX_CONNECTIONS {
                let (admin, counted, limits) = (self.clone(), self.sockets.token(), Default::default());
                tokio::spawn(async move {
                    let wire = match &admin.tls {
                        Some(tls) => tls.secure(stream, limits, &admin.draining).await,
                        None => Some(Ok(Wire::plain(stream))),
                    };
                    if let Some(Ok(wire)) = wire {
                        admin
                            .serve(
                                Socket::new(wire, server::Ticket { counted, place: None }, limits),
                                peer.ip().to_canonical(),
                            )
                            .await;
                    }
                });
            }
        }
    }

    async fn serve(self: Arc<Self>, socket: Socket, peer: IpAddr) {
        let activity = socket.activity.clone();
        let handle = |request| {
            let routing = self.clone().route(request, peer);
            async move {
                let mut response = routing.await.unwrap_or_else(Refusal::into_response);
                let headers = response.headers_mut();
                headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
                headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
                response
            }
        };
        // The record is of agents, so an operator's malformed request has no place in it.
        let _ = connection::serve(&self.draining, socket, &activity, Protocol::Http1, handle).await;
    }

    async fn route(self: Arc<Self>, request: Request<Incoming>, peer: IpAddr) -> Answer {
        if request.uri().path() == "/healthz" {
            return Ok(self.health());
        }
        self.access.check_host(request.headers())?;
        if let Some(file) = console::file(&request) {
            return Ok(file);
        }
        self.access.check_caller(request.headers())?;
        let (handler, id) = find_route(request.method().as_str(), request.uri().path())?;
        let takes_query = request.method() == http::Method::GET;
        let call = Call::read(request, id, peer).await?;
        // A limit that is put there must not seem to have been taken.
        if !takes_query {
            call.query(&[])?;
        }
        tokio::task::spawn_blocking(move || handler(&self, &call)).await?
    }

    fn health(&self) -> Response<Reply> {
        self.gate.as_deref().map_or_else(|| call::json(&json!({"status": "ok"})), front::health)
    }
}

/// The handler, and what stands for `{id}` in its path.
fn find_route(method: &str, path: &str) -> Result<(Handler, String), Refusal> {
    let id_in = |pattern: &str| match pattern.split_once("{id}") {
        Some((before, after)) => {
            path.strip_prefix(before)?.strip_suffix(after).filter(|id| !id.is_empty() && !id.contains('/'))
        }
        None => (pattern == path).then_some(""),
    };
    let here: Vec<_> = ROUTES.iter().filter_map(|route| Some((route, id_in(route.1)?))).collect();
    if let Some(((.., handler), id)) = here.iter().find(|(route, _)| route.0 == method) {
        return Ok((*handler, percent_encoding::percent_decode_str(id).decode_utf8_lossy().into()));
    }
    if here.is_empty() {
        let all: Vec<_> = ROUTES.iter().map(|(method, path, _)| format!("{method} {path}")).collect();
        return Err(Refusal::not_found(format!("there is no such route; there are {}", all.join(", "))));
    }
    let methods = here.iter().map(|(route, _)| route.0).collect::<Vec<_>>().join(", ");
    let refusal = Refusal::new(StatusCode::METHOD_NOT_ALLOWED, format!("this path takes {methods}"));
    Err(refusal.with_header(header::ALLOW, &methods))
}
