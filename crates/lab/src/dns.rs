//! A scripted DNS server, on UDP and TCP, that logs every query.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use hickory_proto::op::{Message, OpCode, ResponseCode};
use hickory_proto::rr::{RData, Record, RecordType};
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UdpSocket};

use crate::LOOPBACK;
use crate::origin::listen;

/// What the server does with one query.
#[derive(Clone, Debug)]
pub enum Answer {
    /// Those of the addresses that have the type asked for.
    Addresses {
        addresses: Vec<IpAddr>,
        ttl: u32,
    },
    NxDomain,
    ServFail,
    Silence,
}

impl Answer {
    /// These addresses, good for `ttl` seconds.
    pub fn of(addresses: impl IntoIterator<Item = IpAddr>, ttl: u32) -> Self {
        Self::Addresses { addresses: addresses.into_iter().collect(), ttl }
    }
}

/// A query that the server received.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    /// In lower case, without the final dot.
    pub name: String,
    /// `A`, `AAAA` and so on.
    pub kind: &'static str,
    pub tcp: bool,
}

/// A handle on the server. A name with no script does not exist.
#[derive(Clone, Default)]
pub struct Dns(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    scripts: HashMap<String, Script>,
    log: Vec<Query>,
}

struct Script {
    answers: Vec<Answer>,
    /// Counted by type, since one lookup asks for both A and AAAA.
    asked: HashMap<RecordType, usize>,
}

impl Dns {
    pub const ADDRESS: SocketAddr = SocketAddr::new(LOOPBACK, 53);

    /// Gives `name` these addresses, with a TTL of a minute.
    pub fn set(&self, name: &str, addresses: impl IntoIterator<Item = IpAddr>) {
        self.script(name, [Answer::of(addresses, 60)]);
    }

    /// Gives each lookup of `name` the next answer. The last one repeats.
    pub fn script(&self, name: &str, answers: impl IntoIterator<Item = Answer>) {
        let script = Script { answers: answers.into_iter().collect(), asked: HashMap::new() };
        assert!(!script.answers.is_empty(), "a script needs an answer");
        self.0.lock().scripts.insert(normalize(name), script);
    }

    /// Every query so far, in order.
    pub fn queries(&self) -> Vec<Query> {
        self.0.lock().log.clone()
    }

    /// How often `name` was looked up over UDP. A query for A and one for AAAA count as one lookup.
    pub fn lookups(&self, name: &str) -> usize {
        let (name, queries) = (normalize(name), self.queries());
        let count = |kind| queries.iter().filter(|q| q.name == name && q.kind == kind && !q.tcp).count();
        count("A").max(count("AAAA"))
    }

    pub(crate) fn start() -> Self {
        let dns = Self::default();
        let socket = std::net::UdpSocket::bind(Self::ADDRESS).unwrap();
        socket.set_nonblocking(true).unwrap();
        tokio::spawn(dns.clone().serve_udp(UdpSocket::from_std(socket).unwrap()));

        let (listener, server) = (listen(Self::ADDRESS), dns.clone());
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(server.clone().serve_tcp(stream));
            }
        });
        dns
    }

    async fn serve_udp(self, socket: UdpSocket) -> io::Result<()> {
        let mut packet = [0; 4096];
        loop {
            let (length, peer) = socket.recv_from(&mut packet).await?;
            if let Some(reply) = self.reply(&packet[..length], false) {
                socket.send_to(&reply, peer).await?;
            }
        }
    }

    async fn serve_tcp(self, mut stream: TcpStream) -> io::Result<()> {
        loop {
            let mut packet = vec![0; stream.read_u16().await?.into()];
            stream.read_exact(&mut packet).await?;
            if let Some(reply) = self.reply(&packet, true) {
                stream.write_u16(reply.len().try_into().unwrap()).await?;
                stream.write_all(&reply).await?;
            }
        }
    }

    fn reply(&self, packet: &[u8], tcp: bool) -> Option<Vec<u8>> {
        let request = Message::from_vec(packet).ok()?;
        let query = request.queries.first()?;
        let mut reply = Message::response(request.metadata.id, OpCode::Query);
        reply.metadata.recursion_desired = request.metadata.recursion_desired;
        reply.metadata.recursion_available = true;
        reply.add_query(query.clone());

        match self.next_answer(normalize(&query.name.to_ascii()), query.query_type, tcp) {
            Answer::Silence => return None,
            Answer::NxDomain => reply.metadata.response_code = ResponseCode::NXDomain,
            Answer::ServFail => reply.metadata.response_code = ResponseCode::ServFail,
            Answer::Addresses { addresses, ttl } => {
                let data = addresses.into_iter().map(RData::from);
                let data = data.filter(|data| data.record_type() == query.query_type);
                reply.add_answers(data.map(|data| Record::from_rdata(query.name.clone(), ttl, data)));
            }
        }
        let whole = reply.to_vec().unwrap();
        let fits = tcp || whole.len() <= request.max_payload().into();
        Some(if fits { whole } else { reply.truncate().to_vec().unwrap() })
    }

    fn next_answer(&self, name: String, kind: RecordType, tcp: bool) -> Answer {
        let mut state = self.0.lock();
        state.log.push(Query { name: name.clone(), kind: kind.into(), tcp });
        let Some(script) = state.scripts.get_mut(&name) else { return Answer::NxDomain };
        let asked = script.asked.entry(kind).or_default();
        let answer = script.answers[(*asked).min(script.answers.len() - 1)].clone();
        *asked += 1;
        answer
    }
}

fn normalize(name: &str) -> String {
    name.trim_end_matches('.').to_ascii_lowercase()
}
