//! Starts the proxies under test, each run with a new process and new files.

use std::fs::{self, Permissions};
use std::net::SocketAddr;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use exeat_lab::{Ca, Client, Gate, LOOPBACK, Lab};

use crate::daemon::{Daemon, fill};
use crate::origin::{self, Origin};
use crate::row::{CROWD, Exchange, Setting, Workload};
use crate::{Options, content};

/// Where each peer listens.
const PEER: SocketAddr = SocketAddr::new(LOOPBACK, 3128);
const SECRETS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Kind {
    Exeat,
    SquidBump,
    SquidPeek,
    Nginx,
    Mitmproxy,
}

impl Kind {
    pub fn is_squid(self) -> bool {
        matches!(self, Self::SquidBump | Self::SquidPeek)
    }
}

/// How a connection reaches its origin.
#[derive(Clone)]
pub enum Route {
    /// By CONNECT, in the next of these sessions.
    Tunnel(Vec<Client>),
    Straight(SocketAddr),
}

pub struct Proxy {
    pub route: Route,
    /// What signed the certificates that it shows.
    pub roots: PathBuf,
    /// What a client sends to the integration: a placeholder, or the key if the proxy adds none.
    pub key: &'static str,
    folder: PathBuf,
    process: Process,
}

enum Process {
    Exeat(Box<Gate>),
    Peer(Daemon),
}

impl Proxy {
    pub async fn start(
        lab: &Lab,
        kind: Kind,
        workload: Workload,
        origin: &Origin,
        options: &Options,
    ) -> Result<Self> {
        let core = options.proxy_core.to_string();
        match kind {
            Kind::Exeat => exeat(lab, options, workload.setting, "").await,
            Kind::SquidBump | Kind::SquidPeek => squid(lab, kind, &core).await,
            Kind::Nginx => nginx(lab, origin, &core).await,
            Kind::Mitmproxy => mitmproxy(lab, workload, options, &core).await,
        }
    }

    pub fn pid(&self) -> u32 {
        match &self.process {
            Process::Exeat(gate) => gate.pid(),
            Process::Peer(daemon) => daemon.pid(),
        }
    }

    fn intercepting(daemon: Daemon, roots: PathBuf, folder: PathBuf) -> Self {
        // A peer checks no token, but is sent one so that all read the same requests.
        let route = Route::Tunnel(vec![Client::new(PEER, &roots).with_token("unchecked")]);
        Self { route, roots, key: origin::KEY, folder, process: Process::Peer(daemon) }
    }
}

impl Drop for Proxy {
    /// The logs of all runs together would come to gigabytes.
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// `store` is that line of the policy.
pub async fn exeat(lab: &Lab, options: &Options, setting: Setting, store: &str) -> Result<Proxy> {
    let binary = fs::canonicalize(&options.exeat).with_context(|| options.exeat.display().to_string())?;
    let crowd = 0..if setting == Setting::Agents { CROWD } else { 0 };
    let for_each = |line: fn(usize) -> String| crowd.clone().map(line).collect::<String>();
    let agents = for_each(|n| format!("  a{n}: {{integrations: [api, s{n}]}}\n"));
    let services = for_each(|n| format!("  s{n}: {{hosts: [s{n}.example], credential: {{env: KEY_{n}}}}}\n"));
    let values = [("AGENTS", &*agents), ("INTEGRATIONS", &services)];
    let inspect =
        if setting == Setting::Secrets { "inspect: {secrets: [{file: secrets.txt}]}\n" } else { "" };
    let policy = [&fill(include_str!("../config/policy.yaml"), &values), inspect, store].concat();

    let cores = match setting {
        Setting::Cores(2) => {
            format!("{},{}", options.proxy_core, options.second_core.unwrap_or(options.load_core))
        }
        _ => options.proxy_core.to_string(),
    };
    let secrets = content::secrets(SECRETS);
    let gate = lab.gate(binary, &policy).env("API_KEY", origin::KEY).file("secrets.txt", secrets.join("\n"));
    let gate = crowd.clone().zip(secrets).fold(gate, |gate, (n, key)| gate.env(&format!("KEY_{n}"), key));
    let mut gate = gate.under(&["taskset", "--cpu-list", &cores]);
    gate.try_start().await.map_err(|status| anyhow!("exeat did not start ({status})"))?;

    let mut sessions = Vec::new();
    for agent in crowd.clone().map(|n| format!("a{n}")).chain(crowd.is_empty().then(|| "bench".to_owned())) {
        sessions.push(gate.session(&agent).await);
    }
    Ok(Proxy {
        route: Route::Tunnel(sessions),
        roots: gate.state().join("ca.pem"),
        key: "exeat-placeholder",
        folder: gate.state(),
        process: Process::Exeat(Box::new(gate)),
    })
}

async fn squid(lab: &Lab, kind: Kind, core: &str) -> Result<Proxy> {
    let (folder, ca) = (lab.folder(), Ca::new("Squid CA"));
    let (roots, config) = (folder.join("ca.pem"), folder.join("squid.conf"));
    let peek = if kind == Kind::SquidPeek { "acl step1 at_step SslBump1\nssl_bump peek step1" } else { "" };
    let values = [("LISTEN", &*PEER.to_string()), ("FOLDER", &folder.to_string_lossy()), ("PEEK", peek)];
    fs::write(&config, fill(include_str!("../config/squid.conf"), &values))?;
    fs::write(&roots, ca.pem())?;
    fs::write(folder.join("ca.key"), ca.key_pem())?;
    fs::write(folder.join("origin-ca.pem"), lab.ca.pem())?;
    let certgen = lab.program("/usr/lib/squid/security_file_certgen");
    certgen.args(["-c", "-s"]).arg(folder.join("certificates")).args(["-M", "16MB"]).await.success();

    // Started as root, Squid becomes the user `proxy`.
    if rustix::process::geteuid().is_root() {
        if let Some(above) = folder.parent() {
            fs::set_permissions(above, Permissions::from_mode(0o755))?;
        }
        lab.program("chown").args(["--recursive", "proxy:"]).arg(&folder).await.success();
    }

    let squid = lab.program("taskset").args(["--cpu-list", core, "squid", "-N", "-f"]).arg(config);
    let daemon = Daemon::start(squid, PEER)
        .await
        .with_context(|| fs::read_to_string(folder.join("cache.log")).unwrap_or_default())?;
    Ok(Proxy::intercepting(daemon, roots, folder))
}

/// A reverse proxy, with the origin's own certificates.
async fn nginx(lab: &Lab, origin: &Origin, core: &str) -> Result<Proxy> {
    const PASS: &str = "location / { proxy_pass https://origin; }";
    let upstream = origin.streams.as_ref().map_or(origin::ADDRESS, |server| server.origin.address);
    let values = [
        ("LISTEN", &*PEER.to_string()),
        ("ORIGIN", &upstream.to_string()),
        ("CERTIFICATE", &origin.certificate("origin").display().to_string()),
        ("ROOTS", &origin.roots.to_string_lossy()),
        ("PASS", PASS),
        ("SITES", &origin.site_servers(PEER, PASS)?),
    ];
    let folder = lab.folder();
    fs::write(folder.join("nginx.conf"), fill(include_str!("../config/nginx-proxy.conf"), &values))?;
    let nginx =
        lab.program("taskset").args(["--cpu-list", core, "nginx", "-c", "nginx.conf", "-p"]).arg(&folder);
    let process = Process::Peer(Daemon::start(nginx, PEER).await?);
    Ok(Proxy { route: Route::Straight(PEER), roots: origin.roots.clone(), key: origin::KEY, folder, process })
}

async fn mitmproxy(lab: &Lab, workload: Workload, options: &Options, core: &str) -> Result<Proxy> {
    let (folder, ca) = (lab.folder(), Ca::new("mitmproxy CA"));
    let roots = folder.join("ca.pem");
    fs::write(&roots, ca.pem())?;
    // Its own would be RSA, which costs more than the others' ECDSA.
    fs::write(folder.join("mitmproxy-ca.pem"), ca.key_pem() + &ca.pem())?;
    let values = [
        ("HOST", &*PEER.ip().to_string()),
        ("PORT", &PEER.port().to_string()),
        ("ROOTS", &lab.ca_file().display().to_string()),
        // It holds back an event stream as it does any other body.
        ("STREAM_FROM", if workload.exchange == Exchange::Event { "1" } else { "1m" }),
    ];
    fs::write(folder.join("config.yaml"), fill(include_str!("../config/mitmproxy.yaml"), &values))?;
    let logged = lab.program("sh").dir(&folder).args(["-c", r#"exec "$@" > access.log"#, "sh"]);
    let mitmdump = logged.args(["taskset", "--cpu-list", core]).arg(options.mitmdump()?);
    let daemon = Daemon::start(mitmdump.args(["--set", "confdir=."]), PEER)
        .await
        .with_context(|| fs::read_to_string(folder.join("access.log")).unwrap_or_default())?;
    Ok(Proxy::intercepting(daemon, roots, folder))
}
