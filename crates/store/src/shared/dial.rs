//! Connecting, and refusing a server that could not keep the store's promises.

use std::error::Error;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, InfoDict, RedisConnectionInfo, cmd};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tokio::task::JoinHandle;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::ServerName;

use super::link::Link;

/// Of those that its name has had, so many are kept from agents.
const KEPT_ADDRESSES: usize = 64;

type Failure = Box<dyn Error + Send + Sync>;

pub struct Endpoint {
    pub host: String,
    pub port: u16,
    pub tls: Option<TlsConnector>,
    pub user: Option<String>,
    /// Asked for each connection, so that it can be rotated.
    pub password: Box<dyn Fn() -> Result<Option<String>, String> + Send + Sync>,
    pub database: u16,
    pub prefix: String,
    pub timeout: Duration,
}

#[derive(Clone)]
pub(super) struct Line {
    pub connection: MultiplexedConnection,
    pub is_persistent: bool,
    pub can_wait_for_disk: bool,
    /// Those that followed the server when this was dialled.
    pub replicas: usize,
}

/// Dropping it closes the connection, which fails the calls that wait on it.
pub(super) struct Driver(pub JoinHandle<()>);

impl Drop for Driver {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Link {
    pub async fn dial(&self) -> Result<(Line, Driver), String> {
        let password = (self.endpoint.password)()?;
        let dialling = async {
            let (mut connection, driver) = self.connect(password.as_deref()).await?;
            let info: InfoDict = cmd("INFO").query_async(&mut connection).await?;
            let fact = |name: &str| info.get::<String>(name).unwrap_or_default();
            unfit(fact).map_or(Ok(()), Err)?;
            let is_persistent = fact("aof_enabled") == "1";
            let server = (fact("run_id"), fact("master_replid"), is_persistent);
            let lineage: String = self.operate(&mut connection, "greet", server).await?;
            for stamp in self.witness.stamps(&lineage) {
                self.operate::<()>(&mut connection, "recall", stamp).await?;
            }
            let replicas =
                (0..).map(|number| fact(&format!("slave{number}"))).take_while(|it| !it.is_empty());
            let replicas = replicas.filter(|replica| replica.contains("state=online")).count();
            let can_wait_for_disk = is_persistent && version(&fact("redis_version")) >= (7, 2);
            Ok::<_, Failure>((Line { connection, is_persistent, can_wait_for_disk, replicas }, driver))
        };
        let dialled = tokio::time::timeout(self.patience(), dialling).await.map_err(|_| self.too_slow())?;
        // A server quotes the arguments of a command that it does not know.
        let hidden = |why: String| password.iter().fold(why, |why, password| why.replace(password, "…"));
        dialled.map_err(|why| hidden(why.to_string()))
    }

    /// A lookup, two handshakes and the greeting take several round trips.
    fn patience(&self) -> Duration {
        self.endpoint.timeout.max(Duration::from_secs(1)) * 2
    }

    #[expect(clippy::disallowed_methods, reason = "the operator's store, which only the policy names")]
    async fn connect(&self, password: Option<&str>) -> Result<(MultiplexedConnection, Driver), Failure> {
        let Endpoint { host, port, tls, user, database, .. } = &self.endpoint;
        let host = host.trim_matches(['[', ']']);
        let found: Vec<_> = lookup_host((host, *port)).await?.collect();
        {
            let mut known = self.addresses.lock();
            known.retain(|address| !found.contains(address));
            known.truncate(KEPT_ADDRESSES);
            known.splice(..0, found.iter().copied());
        }
        let socket = TcpStream::connect(&*found).await?;
        socket.set_nodelay(true)?;
        let mut login = RedisConnectionInfo::default().set_skip_set_lib_name().set_db((*database).into());
        login = user.iter().fold(login, RedisConnectionInfo::set_username);
        login = password.iter().fold(login, RedisConnectionInfo::set_password);
        match tls {
            Some(tls) => {
                drive(&login, tls.connect(ServerName::try_from(host.to_owned())?, socket).await?).await
            }
            None => drive(&login, socket).await,
        }
    }
}

async fn drive(
    login: &RedisConnectionInfo,
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) -> Result<(MultiplexedConnection, Driver), Failure> {
    let config = AsyncConnectionConfig::new().set_response_timeout(None).set_pipeline_buffer_size(1024);
    let (connection, driver) = MultiplexedConnection::new_with_config(login, stream, config).await?;
    Ok((connection, Driver(tokio::spawn(driver))))
}

fn unfit(fact: impl Fn(&str) -> String) -> Option<&'static str> {
    let is_in_mode = |mode: &str| fact("redis_mode") == mode || fact("server_mode") == mode;
    Some(match () {
        () if is_in_mode("sentinel") => "it is a Sentinel, which is not supported; name the primary itself",
        () if is_in_mode("cluster") || fact("cluster_enabled") == "1" => {
            "it is in cluster mode, which is not supported; use one primary"
        }
        () if version(&fact("redis_version")) < (7, 0) => "it is older than Redis 7",
        () if fact("role") == "slave" => "it is a replica; name the primary",
        () if fact("run_id").is_empty() => "its `INFO` has no `run_id`, so a failover would go unnoticed",
        () => return evicts(fact),
    })
}

/// It can be set on a server that is running.
pub(super) fn evicts(fact: impl Fn(&str) -> String) -> Option<&'static str> {
    (!matches!(&*fact("maxmemory"), "" | "0") && fact("maxmemory_policy") != "noeviction")
        .then_some("it may evict keys, which would refill budgets; set `maxmemory-policy noeviction`")
}

fn version(text: &str) -> (u32, u32) {
    let mut numbers = text.split('.').map(|number| number.parse().unwrap_or(0));
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}
