//! One numbered request, and the connection that carries it.

use anyhow::{Result, ensure};
use bytes::Bytes;
use exeat_lab::{Alpn, Client, Connection, Form};

use super::ledger::{Due, Ledger};
use super::world::ANSWER;

pub async fn connect(client: &Client, host: &str, is_h2: bool) -> Result<Connection> {
    let (alpn, form) = if is_h2 { (Alpn::H2, Form::H2) } else { (Alpn::H1, Form::Origin) };
    Ok(Connection::try_new(client.tls(host, host, alpn).await?, form, host).await?)
}

/// A GET, or a POST if it has a body. It fails unless the answer is the one that is due.
pub async fn ask(
    connection: &mut Connection,
    ledger: &Ledger,
    due: Due,
    suffix: &str,
    body: Bytes,
) -> Result<()> {
    let path = ledger.issue(due);
    let target = format!("{path}{suffix}");
    let call = match body.is_empty() {
        true => connection.get(&target),
        false => connection.post(&target, body).header("content-type", "application/json"),
    };
    let reply = call.try_send().await?;
    let is_due =
        if due == Due::Denial { reply.status == 403 } else { reply.status == 200 && reply.body == ANSWER };
    ensure!(is_due, "{} {}", reply.status, reply.category().unwrap_or("from the origin"));
    ledger.note_answer(&path);
    Ok(())
}
