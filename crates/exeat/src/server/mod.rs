//! The listeners. They translate what arrives into requests for the gate, and decide nothing.

mod answer;
mod base_url;
mod connection;
mod front;
mod identity;
pub mod operator;
mod raw_targets;
mod socket;
mod tunnel;

use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use exeat_gate::{Category, Denial, Gate, LiveSession};
use rustix::process::{Resource, getrlimit};
use socket::Socket;
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use tokio_util::task::TaskTracker;

use crate::authority::Authority;

const BACKLOG: u32 = 4096;
const MAX_OPERATOR_CONNECTIONS: usize = 256;

pub struct Server {
    gate: Arc<Gate>,
    authority: Authority,
    /// Set by `--agent`.
    shared_session: Option<Arc<LiveSession>>,
    admin_token: String,

    /// Each counts its listener's open sockets, through tunnels and upgrades.
    agent_sockets: TaskTracker,
    operator_sockets: TaskTracker,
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
    pub fn start(
        gate: Arc<Gate>,
        authority: Authority,
        shared_session: Option<Arc<LiveSession>>,
        admin_token: [u8; 32],
        agents: TcpListener,
        operators: TcpListener,
    ) -> Arc<Self> {
        let server = Arc::new(Self {
            gate,
            authority,
            shared_session,
            admin_token: const_hex::encode(admin_token),

            agent_sockets: TaskTracker::new(),
            operator_sockets: TaskTracker::new(),
        });
        tokio::spawn(server.clone().accept_agents(agents));
        tokio::spawn(server.clone().accept_operators(operators));
        server
    }

    /// Takes no more connections, and returns when the open ones have finished their requests.
    pub async fn drain(&self) {
        self.gate.draining.cancel();
        for sockets in [&self.agent_sockets, &self.operator_sockets] {
            sockets.close();
            sockets.wait().await;
        }
    }

    async fn accept_agents(self: Arc<Self>, listener: TcpListener) {
        // A request may need a second descriptor for its origin, and the record must always find one.
        let affordable =
            getrlimit(Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize * 2 / 5);
        while let Some(stream) = self.accept(&listener).await {
            let limits = self.gate.config().policy.limits;
            let most = limits.connections.min(affordable);
            if self.agent_sockets.len() < most {
                tokio::spawn(front::serve(
                    self.clone(),
                    Socket::new(stream, self.agent_sockets.token(), limits),
                ));
            } else {
                let denial = Denial::new(
                    Category::Unavailable,
                    format!(
                        "{most} connections are open: the most that `limits.connections` and the descriptor limit allow"
                    ),
                );
                turn_away(stream, &self.gate.refuse("listener", None, None, denial));
            }
        }
    }

    async fn accept_operators(self: Arc<Self>, listener: TcpListener) {
        while let Some(stream) = self.accept(&listener).await {
            if self.operator_sockets.len() < MAX_OPERATOR_CONNECTIONS {
                let socket = Socket::new(stream, self.operator_sockets.token(), Default::default());
                tokio::spawn(operator::serve(self.clone(), socket));
            }
        }
    }

    /// `None` once draining.
    async fn accept(&self, listener: &TcpListener) -> Option<TcpStream> {
        loop {
            match self.gate.draining.run_until_cancelled(listener.accept()).await? {
                Ok((stream, _)) => return Some(stream),
                // Out of descriptors, most likely, and trying again at once would spin.
                Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
            }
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
