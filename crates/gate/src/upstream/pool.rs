//! Kept connections. One is lent only to a permit for the same origin that approves its address.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use exeat_policy::{Origin, Way};
use http::HeaderMap;
use hyper::client::conn::{http1, http2};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use crate::fairness::{Seat, descriptors};
use crate::payload::Outgoing;
use crate::permit::Permit;

/// Below the minute after which many load balancers close, so that we seldom race them.
const MAX_IDLE: Duration = Duration::from_secs(50);
const MAX_KEPT: usize = 2048;

/// Before the end that an origin announces: its clock may count whole seconds, and a request takes time to get there.
const MARGIN: Duration = Duration::from_millis(1500);

/// Past this or the origin's own limit, where it would queue, a request gets a new connection.
pub const MAX_STREAMS: usize = 64;

/// Tells how many streams the origin allows at present.
pub type StreamLimit = Arc<dyn Fn() -> usize + Send + Sync>;

pub enum Sender {
    /// The task is stopped with it, or one that is stuck on an upload would hold that for ever.
    Http1(
        http1::SendRequest<Outgoing>,
        #[expect(dead_code, reason = "held for its drop")] AbortOnDropHandle<hyper::Result<()>>,
    ),
    Http2(http2::SendRequest<Outgoing>, StreamLimit),
}

/// The origin, whether the client prefers HTTP/2, the way there, and the client certificate's serial or 0.
type Key = (Origin, bool, Way, u32);

struct Connection {
    sender: Sender,
    address: IpAddr,
    /// For HTTP/2: the pool holds one reference, and each open stream another. Inside is the seat that they share.
    streams: Option<Arc<Mutex<Weak<Seat>>>>,
    last_used: Instant,
    /// If the origin has said how long it keeps the connection.
    usable_until: Option<Instant>,
}

#[derive(Default)]
pub struct Pool(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    by_origin: HashMap<Key, Vec<Connection>>,
    count: usize,
}

/// A connection in use. Dropped without `give_back`, an HTTP/1.1 connection closes.
pub struct Lease {
    pool: Arc<Pool>,
    key: Key,
    connection: Connection,
}

impl Connection {
    fn open_streams(&self) -> usize {
        self.streams.as_ref().map_or(0, |streams| Arc::strong_count(streams) - 1)
    }

    fn is_free(&self) -> bool {
        match &self.sender {
            Sender::Http1(sender, _) => sender.is_ready() && !self.is_expiring(),
            Sender::Http2(sender, limit) => {
                let open = self.open_streams();
                sender.is_ready() && open < MAX_STREAMS && open < limit()
            }
        }
    }

    fn is_expiring(&self) -> bool {
        self.usable_until.is_some_and(|end| end <= Instant::now())
    }

    fn is_worth_keeping(&self) -> bool {
        let is_closed = match &self.sender {
            Sender::Http1(sender, _) => sender.is_closed() || self.is_expiring(),
            Sender::Http2(sender, _) => sender.is_closed(),
        };
        !is_closed && (self.open_streams() > 0 || self.last_used.elapsed() < MAX_IDLE)
    }

    /// Another stream on it, if it is HTTP/2.
    fn share(&mut self) -> Option<Self> {
        let Sender::Http2(sender, limit) = &self.sender else { return None };
        self.last_used = Instant::now();
        Some(Self {
            sender: Sender::Http2(sender.clone(), limit.clone()),
            streams: self.streams.clone(),
            ..*self
        })
    }
}

impl Pool {
    pub fn borrow(self: &Arc<Self>, permit: &Permit) -> Option<Lease> {
        let key = key(permit);
        let kept = &mut *self.0.lock();
        let connections = kept.by_origin.get_mut(&key)?;
        let is_approved = |address| permit.way() == Way::ParentToName || permit.addresses().contains(address);
        let index = connections.iter().rposition(|each| each.is_free() && is_approved(&each.address))?;
        let connection = connections.get_mut(index)?.share().unwrap_or_else(|| {
            kept.count -= 1;
            connections.remove(index)
        });
        Some(Lease { pool: self.clone(), key, connection })
    }

    pub fn adopt(self: &Arc<Self>, permit: &Permit, sender: Sender, address: IpAddr) -> Lease {
        let streams = matches!(sender, Sender::Http2(..)).then(Arc::default);
        let mut connection =
            Connection { sender, address, streams, last_used: Instant::now(), usable_until: None };
        if let Some(shared) = connection.share() {
            self.keep(key(permit), shared);
        }
        Lease { pool: self.clone(), key: key(permit), connection }
    }

    fn keep(&self, key: Key, connection: Connection) {
        let mut kept = self.0.lock();
        if kept.count < MAX_KEPT.min(descriptors::for_kept_connections()) {
            kept.count += 1;
            kept.by_origin.entry(key).or_default().push(connection);
        }
    }

    pub fn close_idle(&self) {
        let mut kept = self.0.lock();
        kept.by_origin.retain(|_, connections| {
            connections.retain(Connection::is_worth_keeping);
            !connections.is_empty()
        });
        kept.count = kept.by_origin.values().map(Vec::len).sum();
    }
}

fn key(permit: &Permit) -> Key {
    (
        permit.origin().clone(),
        permit.prefers_http2(),
        permit.way(),
        permit.identity().map_or(0, |it| it.serial),
    )
}

/// By `Keep-Alive: timeout=5, max=100`.
fn usable_for(answer: &HeaderMap) -> Option<Duration> {
    let values = answer.get_all("keep-alive").iter().filter_map(|value| value.to_str().ok());
    let mut parameters = values.flat_map(|value| value.split([',', ';'])).filter_map(|it| it.split_once('='));
    let (_, seconds) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("timeout"))?;
    let announced = Duration::from_secs(seconds.trim_matches([' ', '"']).parse::<u16>().ok()?.into());
    Some(announced.saturating_sub(MARGIN).max(announced / 4))
}

impl Lease {
    pub fn address(&self) -> IpAddr {
        self.connection.address
    }

    pub(super) fn sender(&mut self) -> &mut Sender {
        &mut self.connection.sender
    }

    /// However many streams a connection has, it keeps the seat of only one.
    pub fn share_seat(&self, seat: Seat) -> Arc<Seat> {
        let Some(mut shared) = self.connection.streams.as_ref().map(|shared| shared.lock()) else {
            return seat.into();
        };
        let seat = shared.upgrade().unwrap_or_else(|| seat.into());
        *shared = Arc::downgrade(&seat);
        seat
    }

    /// Counted from the head, since the origin may be done with a body long before the client is.
    pub(super) fn heed_keep_alive(&mut self, answer: &HeaderMap) {
        self.connection.usable_until = usable_for(answer).map(|time| Instant::now() + time);
    }

    /// Once the response has been read to its end.
    pub fn give_back(self) {
        if matches!(self.connection.sender, Sender::Http1(..)) {
            self.pool.keep(self.key, Connection { last_used: Instant::now(), ..self.connection });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_connection_is_given_up_before_the_end_that_its_origin_announces() {
        for (value, millis) in [
            ("timeout=5, max=100", Some(3500)),
            ("max=7, Timeout = \"2\"", Some(500)),
            ("timeout=1", Some(250)),
            ("timeout=0", Some(0)),
            ("timeout=18446744073709551615", None),
            ("max=5", None),
        ] {
            let answer = HeaderMap::from_iter([("keep-alive".parse().unwrap(), value.parse().unwrap())]);
            assert_eq!(usable_for(&answer), millis.map(Duration::from_millis), "{value}");
        }
    }
}
