//! The listeners. They translate what arrives into requests for the gate, and decide nothing.

pub mod answer;
mod api;
mod base_url;
#[cfg(target_os = "linux")]
pub mod capture;
pub mod connection;
mod door;
mod fetch;
mod framing;
pub mod front;
mod guard;
mod identity;
#[cfg(target_os = "linux")]
mod names;
mod raw_targets;
pub mod socket;
mod text;
pub mod tls;
mod tunnel;
mod unread;

use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use door::Door;
pub use door::Ticket;
use exeat_gate::{Category, Denial, Gate, Wire, affordable_connections};
use exeat_policy::Limits;
use futures_util::future::{AbortHandle, Abortable};
pub use identity::Callers;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use socket::Socket;
use tls::Tls;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::authority::Authority;

const BACKLOG: u32 = 4096;

pub struct Server {
    gate: Arc<Gate>,
    authority: Authority,
    callers: Callers,
    /// Counts the open sockets, through tunnels and upgrades.
    agent_sockets: TaskTracker,
    door: Arc<Door>,
}

/// Also raises the limit on descriptors: each connection takes one, and the usual soft limit is 1,024.
pub fn runtime() -> std::io::Result<Runtime> {
    let most = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });
    // On one core too: only this scheduler can hand its tasks on while one of them reads a large message.
    Builder::new_multi_thread().enable_all().build()
}

pub fn bind(address: SocketAddr) -> Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().with_context(|| format!("cannot listen on {address}"))
}

impl Server {
    pub fn new(gate: Arc<Gate>, authority: Authority, callers: Callers) -> Arc<Self> {
        Arc::new(Self { gate, authority, callers, agent_sockets: TaskTracker::new(), door: Arc::default() })
    }

    pub fn listen(self: &Arc<Self>, agents: TcpListener, tls: Option<Arc<Tls>>) {
        let Some(tls) = tls else {
            return drop(tokio::spawn(self.clone().accept_agents(agents, front::serve)));
        };
        tokio::spawn(self.clone().accept_streams(agents, move |server, stream, ticket, limits| {
            let tls = tls.clone();
            async move {
                match tls.secure(stream, limits, &server.gate.draining).await {
                    Some(Ok(wire)) => front::serve(server, Socket::new(wire, ticket, limits)).await,
                    Some(Err(denial)) => drop(server.gate.refuse("listener", None, None, denial)),
                    None => {}
                }
            }
        }));
    }

    /// Takes no more connections, and returns when the open ones have finished their requests.
    pub async fn drain(&self) {
        self.gate.draining.cancel();
        self.agent_sockets.close();
        self.agent_sockets.wait().await;
    }

    async fn accept_agents<F>(self: Arc<Self>, listener: TcpListener, serve: impl Fn(Arc<Self>, Socket) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let start = move |server, stream, ticket, limits| {
            serve(server, Socket::new(Wire::plain(stream), ticket, limits))
        };
        self.accept_streams(listener, start).await;
    }

    /// What `start` returns is spawned, so no client holds up the next.
    async fn accept_streams<F>(
        self: Arc<Self>,
        listener: TcpListener,
        start: impl Fn(Arc<Self>, TcpStream, Ticket, Limits) -> F,
    ) where
        F: Future<Output = ()> + Send + 'static,
    {
        while let Some(stream) = accept(&listener, &self.gate.draining).await {
            let limits = self.gate.config().policy.limits;
            let most = limits.connections.min(affordable_connections());
            if self.agent_sockets.len() >= most {
                let reason = format!(
                    "{most} connections are open: the most that `limits.connections` and the descriptor limit allow"
                );
                let denial =
                    self.gate.refuse("listener", None, None, Denial::new(Category::Unavailable, reason));
                if !self.door.make_room() {
                    turn_away(stream, &denial);
                    continue;
                }
                // Lets that one close, or a flood would take descriptors faster than they come back.
                tokio::task::yield_now().await;
            }
            let (closer, closing) = AbortHandle::new_pair();
            let place = self.callers.may_be_several().then(|| self.door.admit(most, closer));
            let ticket = Ticket { counted: self.agent_sockets.token(), place };
            tokio::spawn(Abortable::new(start(self.clone(), stream, ticket, limits), closing));
        }
    }
}

/// `None` once draining.
pub async fn accept(listener: &TcpListener, draining: &CancellationToken) -> Option<TcpStream> {
    loop {
        match draining.run_until_cancelled(listener.accept()).await? {
            Ok((stream, _)) => return Some(stream),
            // Out of descriptors, most likely, and trying again at once would spin.
            Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
        }
    }
}

/// Answers without reading, so that it holds no descriptor for longer than it takes to write.
fn turn_away(stream: TcpStream, denial: &Denial) {
    if let Ok(mut stream) = stream.into_std() {
        let _ = stream.write_all(&answer::as_http1(denial));
        let _ = stream.shutdown(std::net::Shutdown::Write);
    }
}
