//! The state folder, which several processes may be setting up at once.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::net::SocketAddr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::presence::present;
use crate::{Presence, random};

const LISTENERS: &str = "live/listeners";

#[derive(Clone, Debug)]
pub struct StateFolder {
    path: PathBuf,
    /// Secrets that the operator keeps elsewhere, by the name that they would have here.
    supplied: Vec<(&'static str, PathBuf)>,
}

impl StateFolder {
    /// Touches nothing yet.
    pub fn at(path: PathBuf) -> Self {
        Self { path, supplied: Vec::new() }
    }

    /// Takes a [`secret`](Self::secret) from this file, which is never made or copied. Replicas share one so.
    pub fn with_secret(mut self, name: &'static str, file: Option<PathBuf>) -> Self {
        self.supplied.extend(file.map(|file| (name, file)));
        self
    }

    pub fn supplied_files(&self) -> impl Iterator<Item = PathBuf> {
        self.supplied.iter().map(|(_, file)| file.clone())
    }

    pub fn secret_file(&self, name: &str) -> PathBuf {
        self.supplied(name).map_or_else(|| self.path.join(name), Into::into)
    }

    fn supplied(&self, name: &str) -> Option<&Path> {
        self.supplied.iter().find(|(known, _)| *known == name).map(|(_, file)| file.as_path())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn audit(&self) -> PathBuf {
        self.path.join("audit")
    }

    /// Has every gate on this folder keep its agents from that address, for as long as the result is kept.
    pub fn announce_listener(&self, address: SocketAddr) -> io::Result<Presence> {
        Presence::announce(&self.path.join(LISTENERS), &address)
    }

    pub fn listeners(&self) -> io::Result<Vec<SocketAddr>> {
        Ok(present(&self.path.join(LISTENERS))?.into_iter().map(|listener| listener.value).collect())
    }

    /// A file that only its owner reads, made on first use.
    pub fn private_file(&self, name: &str, make: impl FnOnce() -> io::Result<String>) -> io::Result<String> {
        self.read_or_make(name, 0o600, make)
    }

    /// A file that anyone may read, made on first use.
    pub fn public_file(&self, name: &str, make: impl FnOnce() -> io::Result<String>) -> io::Result<String> {
        self.read_or_make(name, 0o644, make)
    }

    /// A file that anyone may read, replaced whole if it holds anything else.
    pub fn publish(&self, name: &str, text: &str) -> io::Result<()> {
        let path = self.path.join(name);
        if fs::read(&path).is_ok_and(|held| held == text.as_bytes()) {
            return Ok(());
        }
        self.replace(&path, 0o644, text)
    }

    pub(crate) fn replace(&self, path: &Path, mode: u32, text: &str) -> io::Result<()> {
        Ok(self.draft(mode, text)?.persist(path).map(drop)?)
    }

    /// 32 random bytes, the same from now on.
    pub fn secret(&self, name: &str) -> io::Result<[u8; 32]> {
        let text = match self.supplied(name) {
            Some(file) => fs::read(file)
                .map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into())
                .map_err(|error| naming(file, &error)),
            None => self.private_file(name, || Ok(const_hex::encode(random::<32>()?) + "\n")),
        }?;
        const_hex::decode_to_array(text.trim()).map_err(|_| {
            let why = "not 64 hexadecimal digits, as `openssl rand -hex 32` prints";
            naming(&self.secret_file(name), &io::Error::other(why))
        })
    }

    fn read_or_make(
        &self,
        name: &str,
        mode: u32,
        make: impl FnOnce() -> io::Result<String>,
    ) -> io::Result<String> {
        let path = self.path.join(name);
        let made =
            if path.exists() { Ok(()) } else { make().and_then(|text| self.create(&path, mode, &text)) };
        made.and_then(|()| fs::read_to_string(&path)).map_err(|error| naming(&path, &error))
    }

    /// The file appears whole or not at all, and the first process to get there wins.
    pub(crate) fn create(&self, path: &Path, mode: u32, text: &str) -> io::Result<()> {
        match self.draft(mode, text)?.persist_noclobber(path) {
            Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error),
            _ => Ok(()),
        }
    }

    fn draft(&self, mode: u32, text: &str) -> io::Result<tempfile::NamedTempFile> {
        fs::create_dir_all(&self.path)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
        file.write_all(text.as_bytes())?;
        file.as_file().set_permissions(Permissions::from_mode(mode))?;
        file.as_file().sync_all()?;
        Ok(file)
    }
}

fn naming(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
