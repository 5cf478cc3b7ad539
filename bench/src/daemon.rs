//! A server program that lives as long as this value.

use std::net::SocketAddr;
use std::process::Child;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use exeat_lab::Program;
use tokio::net::TcpStream;

pub struct Daemon(Child);

impl Daemon {
    /// Starts `program` and waits until it listens on `address`.
    pub async fn start(program: Program, address: SocketAddr) -> Result<Self> {
        let mut command = program.into_command();
        let mut daemon = Self(command.spawn().with_context(|| format!("cannot run {command:?}"))?);
        for _ in 0..6000 {
            if TcpStream::connect(address).await.is_ok() {
                return Ok(daemon);
            }
            if let Some(status) = daemon.0.try_wait()? {
                bail!("the server for {address} ended ({status})");
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        bail!("nothing listens on {address}")
    }

    pub fn pid(&self) -> u32 {
        self.0.id()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Replaces each `@NAME@` in a configuration file.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    values.iter().fold(template.to_owned(), |text, (name, value)| text.replace(&format!("@{name}@"), value))
}
