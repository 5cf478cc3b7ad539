//! The sandbox's entrance. The gate listens inside it, on the addresses that its own DNS gives out, so
//! a client needs no proxy setting and has no other way.

use std::collections::HashSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, SocketAddrV4};
use std::os::fd::AsFd;
use std::sync::Arc;

use exeat_gate::Caller;
use exeat_policy::{Agent, Host, HostPattern, Origin, Scheme};
use exeat_sandbox::{Refusal, Refusals, Sandbox, SocketKind};
use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit};

use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest, copy_bidirectional};
use tokio::net::{TcpListener, TcpSocket, TcpStream, UdpSocket};

use super::names::{self, Names};
use super::tunnel::{self, Naming};
use super::{BACKLOG, Server, front};

/// Where a resolver looks even if it has no `resolv.conf`.
pub const NAME_SERVER: Ipv4Addr = Ipv4Addr::LOCALHOST;

/// For the libraries, and the calls under `/v1/`. It leaves 8484 to a gate that the program starts.
pub const API: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 848);

const WEB_PORTS: [u16; 2] = [443, 80];

/// Each has a listener for each web port. Past this many, addresses are given out again.
const MAX_NAMES: usize = 1024;

pub struct Capture {
    server: Arc<Server>,
    sandbox: Arc<Sandbox>,
    caller: Caller,
    names: Mutex<Names>,
    refusals: Vec<Refusals>,
}

impl Capture {
    pub fn start(
        server: Arc<Server>,
        sandbox: Arc<Sandbox>,
        caller: Caller,
        agent: &Agent,
        refusals: Vec<Refusals>,
    ) -> io::Result<Arc<Self>> {
        let services = services(agent);
        let is_name = |host: &&Host| host.address().is_none() && !names::is_localhost(host);
        let pinned: HashSet<_> = services.iter().map(|(host, _)| host).filter(is_name).cloned().collect();
        let affordable =
            getrlimit(Resource::Nofile).current.map_or(MAX_NAMES, |limit| MAX_NAMES.min(limit as usize / 16));
        let capture = Arc::new(Self {
            server,
            sandbox,
            caller,
            names: Names::new(pinned.iter().cloned().collect(), affordable.max(1)).into(),
            refusals,
        });

        let web = pinned.into_iter().flat_map(|host| WEB_PORTS.map(|port| (host.clone(), port)));
        let mut bound = HashSet::new();
        for (host, port) in services.into_iter().chain(web) {
            let address = match host.address() {
                Some(literal) => literal,
                None if names::is_localhost(&host) => Ipv4Addr::LOCALHOST.into(),
                None => capture.names.lock().assign(&host).0.into(),
            };
            if bound.insert((address, port)) {
                capture.listen((address, port).into(), Some(host))?;
            }
        }
        capture.serve_dns()?;
        tokio::spawn(capture.server.clone().accept_agents(capture.bind(API.into())?, front::serve));
        for (index, socket) in capture.refusals.iter().enumerate() {
            // To tokio it is a datagram socket like any other.
            tokio::spawn(
                capture
                    .clone()
                    .watch(index, UdpSocket::from_std(socket.as_fd().try_clone_to_owned()?.into())?),
            );
        }
        Ok(capture)
    }

    /// Passes connections from a listener outside to the program's own server on this port.
    pub fn publish(self: &Arc<Self>, listener: TcpListener, port: u16) {
        let capture = self.clone();
        tokio::spawn(async move {
            // These are a way out too, so they end with the session.
            let mut relays = tokio::task::JoinSet::new();
            while let Some(mut outside) = tokio::select! {
                outside = super::accept(&listener, &capture.server.gate.draining) => outside,
                _ = capture.caller.session.ended() => None,
            } {
                while relays.try_join_next().is_some() {}
                let capture = capture.clone();
                relays.spawn(async move {
                    // Node's servers listen on whichever address `localhost` has first.
                    let mut inside = match capture.reach((Ipv4Addr::LOCALHOST, port).into()).await {
                        Ok(inside) => inside,
                        Err(_) => capture.reach((std::net::Ipv6Addr::LOCALHOST, port).into()).await?,
                    };
                    outside.set_nodelay(true).and(inside.set_nodelay(true))?;
                    copy_bidirectional(&mut outside, &mut inside).await
                });
            }
        });
    }

    /// Records the refusals that are still unread, as the last ones of a run may be.
    pub fn finish(&self) {
        for socket in &self.refusals {
            std::iter::from_fn(|| socket.receive().ok()).for_each(|refusal| self.record(&refusal));
        }
    }

    #[expect(
        clippy::disallowed_methods,
        reason = "the socket is in the sandbox's network, so this leads inward"
    )]
    async fn reach(&self, address: SocketAddr) -> io::Result<TcpStream> {
        TcpSocket::from_std_stream(self.tcp_socket(address)?.into()).connect(address).await
    }

    fn tcp_socket(&self, address: SocketAddr) -> io::Result<socket2::Socket> {
        Ok(self.sandbox.socket(if address.is_ipv4() { SocketKind::Tcp4 } else { SocketKind::Tcp6 })?.into())
    }

    fn bind(&self, address: SocketAddr) -> io::Result<TcpListener> {
        let socket = self.tcp_socket(address)?;
        if address.is_ipv6() {
            socket.set_freebind_v6(true)?;
        }
        socket
            .bind(&address.into())
            .map_err(|error| io::Error::new(error.kind(), format!("{address}: {error}")))?;
        socket.listen(BACKLOG as i32)?;
        TcpListener::from_std(socket.into())
    }

    /// Without a `host`, it serves whichever name has the address at the time.
    fn listen(self: &Arc<Self>, address: SocketAddr, host: Option<Host>) -> io::Result<()> {
        let (listener, capture) = (self.bind(address)?, self.clone());
        tokio::spawn(self.server.clone().accept_agents(listener, move |server, socket| {
            let (host, caller) =
                (host.clone().or_else(|| capture.host_at(address.ip())), capture.caller.clone());
            async move {
                let Some(host) = host else { return };
                tunnel::serve(
                    server,
                    caller,
                    Origin { scheme: Scheme::Https, host, port: address.port() },
                    Naming::ByClient,
                    socket,
                )
                .await;
            }
        }));
        Ok(())
    }

    fn host_at(&self, address: IpAddr) -> Option<Host> {
        let IpAddr::V4(v4) = address else { return None };
        self.names.lock().name_of(v4).cloned()
    }

    fn serve_dns(self: &Arc<Self>) -> io::Result<()> {
        let address = SocketAddr::from((NAME_SERVER, 53));
        let udp = socket2::Socket::from(self.sandbox.socket(SocketKind::Udp4)?);
        udp.bind(&address.into())?;
        let (udp, capture) = (UdpSocket::from_std(udp.into())?, self.clone());
        tokio::spawn(async move {
            let mut packet = vec![0; 4096];
            while let Ok((length, client)) = udp.recv_from(&mut packet).await {
                if let Some(reply) = capture.answer(packet.split_at(length).0) {
                    let _ = udp.send_to(&reply, client).await;
                }
            }
        });

        let capture = self.clone();
        tokio::spawn(self.server.clone().accept_agents(self.bind(address)?, move |_, mut socket| {
            let capture = capture.clone();
            async move {
                let _: io::Result<()> = async {
                    loop {
                        let mut packet = vec![0; socket.read_u16().await?.into()];
                        socket.read_exact(&mut packet).await?;
                        let reply = capture.answer(&packet).ok_or(io::ErrorKind::InvalidData)?;
                        socket
                            .write_all(&[&(reply.len() as u16).to_be_bytes(), reply.as_slice()].concat())
                            .await?;
                    }
                }
                .await;
            }
        }));
        Ok(())
    }

    fn answer(self: &Arc<Self>, packet: &[u8]) -> Option<Vec<u8>> {
        let assign = |host: &Host| {
            let (address, is_new) = self.names.lock().assign(host);
            if is_new {
                self.server.gate.watch_name(&self.caller, host);
            }
            for port in WEB_PORTS.into_iter().filter(|_| is_new) {
                // Fails if the program has taken the port on every address. Its connections then stay inside.
                let _ = self.listen((address, port).into(), None);
            }
            address
        };
        names::answer(packet, assign, |host| self.server.gate.note_data_query(&self.caller, host))
    }

    async fn watch(self: Arc<Self>, index: usize, readiness: UdpSocket) {
        let Some(socket) = self.refusals.get(index) else { return };
        while let Ok(refusal) = readiness.async_io(Interest::READABLE, || socket.receive()).await {
            self.record(&refusal);
        }
    }

    fn record(&self, &Refusal { address, is_tcp }: &Refusal) {
        let host = self.host_at(address.ip()).unwrap_or_else(|| address.ip().into());
        let origin =
            Origin { scheme: if is_tcp { Scheme::Tcp } else { Scheme::Udp }, host, port: address.port() };
        self.server.gate.note_direct_attempt(&self.caller, origin);
    }
}

/// The bound hosts that the web ports of a looked-up name would not reach.
fn services(agent: &Agent) -> Vec<(Host, u16)> {
    let exact = agent.bindings.iter().flat_map(|binding| {
        let ports = binding
            .integration
            .endpoints
            .iter()
            .flat_map(|endpoint| endpoint.ports.iter().map(move |port| (&endpoint.host, port)));
        ports.filter_map(|(pattern, &(scheme, port))| match pattern {
            HostPattern::Exact(host) if scheme != Scheme::Tcp || !binding.read_only => {
                Some((host.clone(), port))
            }
            _ => None,
        })
    });
    exact
        .filter(|(host, port)| {
            !WEB_PORTS.contains(port) || host.address().is_some() || names::is_localhost(host)
        })
        .collect()
}
