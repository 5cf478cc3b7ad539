//! nginx, as open-web sites, an integration, a model provider and a git host.

use std::fmt::Write;
use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use exeat_lab::{Lab, PUBLIC};

use crate::content::{self, POST_BYTES};
use crate::daemon::{Daemon, fill};
use crate::row::{CROWD, Exchange, File, Host, Workload};
use crate::{streams, uploads};

pub const ADDRESS: SocketAddr = SocketAddr::new(PUBLIC[0], 443);
pub const WEB: &str = "web.example";
pub const API: &str = "api.example";
pub const MODEL: &str = "model.example";
pub const GIT: &str = "git.example";
/// These two are served by [`streams`](crate::streams).
pub const CHAT: &str = "chat.example";
pub const LIVE: &str = "live.example";
/// Made up. The integration answers 401 without it.
pub const KEY: &str = "bench-4f1c9a7e52d03b68e1a5c7d9";
/// The answer to a POST.
pub const STORED: &str = r#"{"stored":true}"#;
const SMALL: usize = 1024;
const LARGE: usize = 256 << 20;

/// It has what one workload needs.
pub struct Origin {
    pub roots: PathBuf,
    /// Of the answer to the workload's request.
    pub answer_length: usize,
    pub streams: Option<streams::Server>,
    folder: PathBuf,
    sites: usize,
    _nginx: Option<Daemon>,
}

impl Origin {
    pub async fn start(lab: &Lab, workload: Workload, corpus: &Path) -> Result<Self> {
        let folder = lab.folder();
        fs::create_dir(folder.join("files"))?;
        let mut answer_length = STORED.len();
        if let Exchange::Get(file) = workload.exchange {
            let (bytes, path) = (content_of(file, corpus)?, folder.join(format!("files{}", path_of(file))));
            answer_length = bytes.len();
            fs::write(&path, bytes)?;
            // Otherwise the kernel writes it out in the middle of some run.
            fs::File::open(path)?.sync_all()?;
        }
        let sites = if workload.host == Host::Sites { CROWD } else { 0 };
        let streams = streams::Server::start(lab, workload.exchange);
        let mut origin = Self { roots: lab.ca_file(), answer_length, streams, folder, sites, _nginx: None };

        origin.certify(lab, "origin", &[WEB, API, MODEL, GIT, CHAT, LIVE])?;
        for host in (0..sites).map(site) {
            origin.certify(lab, &host, &[&host])?;
        }
        for host in [WEB, API, MODEL, GIT].map(str::to_owned).into_iter().chain((0..sites).map(site)) {
            lab.dns.set(&host, [ADDRESS.ip()]);
        }
        let servers = origin.site_servers(ADDRESS, "")?;
        let values =
            [("LISTEN", &*ADDRESS.to_string()), ("KEY", KEY), ("STORED", STORED), ("SITES", &servers)];
        fs::write(origin.folder.join("nginx.conf"), fill(include_str!("../config/nginx.conf"), &values))?;
        let nginx = lab.program("nginx").arg("-p").arg(&origin.folder).args(["-c", "nginx.conf"]);
        origin._nginx = Some(Daemon::start(nginx, ADDRESS).await?);
        Ok(origin)
    }

    fn certify(&self, lab: &Lab, name: &str, hosts: &[&str]) -> Result<()> {
        let (certificate, key) = lab.ca.mint(hosts);
        Ok(fs::write(self.certificate(name), certificate.pem() + &key.serialize_pem())?)
    }

    /// A file with a certificate and its key.
    pub fn certificate(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.pem"))
    }

    /// An nginx `server` for each site, with a certificate of its own.
    pub fn site_servers(&self, listen: SocketAddr, settings: &str) -> Result<String> {
        let mut servers = String::new();
        for host in (0..self.sites).map(site) {
            let file = self.certificate(&host).display().to_string();
            let tls = format!("ssl_certificate {file}; ssl_certificate_key {file};");
            writeln!(servers, "server {{ listen {listen}; server_name {host}; {tls} {settings} }}")?;
        }
        Ok(servers)
    }
}

impl Drop for Origin {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// Each is a registrable domain, and so has a budget of its own.
pub fn site(number: usize) -> String {
    format!("site{}.example", number % CROWD)
}

pub fn path_of(file: File) -> &'static str {
    match file {
        File::Small => "/small.json",
        File::Binary => "/large.bin",
        File::Text => "/large.txt",
        File::Unicode => "/page.txt",
        File::Gzip => "/zipped.txt",
    }
}

fn content_of(file: File, corpus: &Path) -> Result<Vec<u8>> {
    Ok(match file {
        File::Small => content::json(SMALL),
        File::Binary => content::binary(LARGE),
        File::Text => content::text(LARGE),
        File::Unicode => content::unicode(POST_BYTES),
        File::Gzip => {
            let text = uploads::real_text(corpus, 2 * POST_BYTES)?.concat().into_bytes();
            uploads::gzip(text.get(..POST_BYTES).context("too little text")?)?.into()
        }
    })
}
