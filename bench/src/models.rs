//! What the prompt gate adds to a streamed token, and to each turn of a long conversation.

use std::fmt::Write as _;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use exeat_lab::{Alpn, Client, Connection, Feed, Form, Lab, PUBLIC, channel, full, respond};
use http_body_util::BodyExt;
use serde_json::json;
use tokio::net::TcpStream;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio_rustls::TlsConnector;

use crate::report::median;
use crate::{content, streams, usage};

const POLICY: &str = "
agents: {bench: {integrations: [model, plain], budgets: {requests: 100000/minute}}}
inspect: {canaries: [{value: made-up-4Hd8Zk1Wn6Bq}]}
integrations:
  model: {hosts: [chat.example], api: openai}
  plain: {hosts: [plain.example]}
";
const HOST: &str = "chat.example";
/// The same origin as an ordinary integration, which scans all of each request.
const PLAIN: &str = "plain.example";

const TOKENS: usize = 20_000;
const TURNS: usize = 200;
/// Each with the nine turns before it.
const SHOWN: [usize; 4] = [10, 50, 100, TURNS];
const TURN_BYTES: usize = 4000;
const CONVERSATIONS: usize = 5;

pub async fn tables(lab: &Lab, exeat: &Path) -> Result<String> {
    let (feeds, mut feed) = mpsc::unbounded_channel();
    let origin = lab.origin(PUBLIC[2]).host(HOST).host(PLAIN).alpn(Alpn::H1);
    let mut origin = origin.serve(move |request| {
        let (feed, body) = channel();
        std::future::ready(match request.uri().path() == "/stream" && feeds.send(feed).is_ok() {
            true => respond(200, &[("content-type", "text/event-stream")], body),
            false => respond(200, &[("content-type", "application/json")], full("{}")),
        })
    });
    let gate = lab.gate(exeat.canonicalize()?, POLICY).start().await;

    let tls = TlsConnector::from(std::sync::Arc::new(
        Client::new(origin.address, &lab.ca_file()).tls_config(Alpn::H1),
    ));
    let stream = TcpStream::connect(origin.address).await?;
    stream.set_nodelay(true)?;
    let direct = Connection::new(tls.connect(HOST.try_into()?, stream).await?, Form::Origin, HOST).await;
    let floor = token_times(direct, &mut feed).await?;
    let gated = token_times(gate.session("bench").await.h1(HOST).await, &mut feed).await?;
    let mut table =
        "| A streamed token, µs | Direct | Through exeat | Added | Target |\n|---|--:|--:|--:|--:|\n"
            .to_owned();
    for (name, share) in [("Median", 50), ("99th percentile", 99)] {
        let [floor, gated] =
            [&floor, &gated].map(|times| times.get(times.len() * share / 100).copied().unwrap_or(0.0));
        writeln!(table, "| {name} | {floor:.0} | {gated:.0} | {:.0} | 1000 |", gated - floor)?;
    }

    table += "\n| Turns | kB | CPU µs | TLS, hashing and copying | The rest | Scanned in full |\n|--:|--:|--:|--:|--:|--:|\n";
    let (client, mut rows) = (gate.session("bench").await, vec![[const { Vec::new() }; 3]; SHOWN.len()]);
    for _ in 0..CONVERSATIONS {
        let mut connections =
            [gate.session("bench").await.h1(HOST).await, client.h1(HOST).await, client.h1(PLAIN).await];
        let [model, floor, plain] = &mut connections;
        for (prompt, turn) in prompts().zip(1..) {
            let as_prompt = cost(model, &prompt, gate.pid()).await?;
            let row = SHOWN.iter().position(|last| (last - 9..=*last).contains(&turn));
            let Some([prompted, known, scanned]) = row.and_then(|row| rows.get_mut(row)) else { continue };
            // As many bytes in one string, which the second time is only hashed, and copied as it was redacted.
            let one_string =
                format!(r#"{{"system":"https://db-0.prod.internal/ {}"}}"#, "a ".repeat(prompt.len() / 2));
            cost(floor, &one_string, gate.pid()).await?;
            prompted.push(as_prompt);
            known.push(cost(floor, &one_string, gate.pid()).await?);
            scanned.push(cost(plain, &prompt, gate.pid()).await?);
        }
    }
    for (last, row) in SHOWN.into_iter().zip(rows) {
        let [all, floor, scanned] = row.map(|costs| median(costs).unwrap_or(0.0));
        let (first, size, rest) = (last - 9, (last - 5) * TURN_BYTES / 1000, all - floor);
        writeln!(table, "| {first}–{last} | {size} | {all:.0} | {floor:.0} | {rest:.0} | {scanned:.0} |")?;
    }
    origin.stop().await;
    Ok(table)
}

/// From the origin's sending each token to the client's having it, in microseconds and sorted.
async fn token_times(mut connection: Connection, feeds: &mut UnboundedReceiver<Feed>) -> Result<Vec<f64>> {
    let prompt =
        json!({"messages": [{"role": "user", "content": "Is billing.prod.internal up?"}]}).to_string();
    let mut body = connection.post("/stream", prompt).stream().await?.into_body();
    let (feed, mut times) = (feeds.recv().await.context("no stream")?, Vec::new());
    for token in content::text(TOKENS * 4).chunks(4) {
        let (event, start) = (streams::token_event(&String::from_utf8_lossy(token)), Instant::now());
        feed.send(event).await;
        body.frame().await.context("the stream ended")??;
        times.push(start.elapsed().as_secs_f64() * 1e6);
    }
    times.sort_by(f64::total_cmp);
    Ok(times)
}

/// Each turn's request. Every tenth brings a value to redact.
fn prompts() -> impl Iterator<Item = String> {
    let (text, mut messages) = (content::text(TURNS * TURN_BYTES), Vec::new());
    (0..TURNS).map(move |turn| {
        let (said, result) = text.chunks(TURN_BYTES).nth(turn).unwrap_or_default().split_at(TURN_BYTES / 4);
        let host = if turn % 10 == 0 { format!("https://db-{turn}.prod.internal/ ") } else { String::new() };
        for (role, text) in [("assistant", said), ("user", result)] {
            let content = format!("{host}{}", String::from_utf8_lossy(text));
            messages.push(json!({"role": role, "content": content}).to_string());
        }
        format!(r#"{{"model":"bench","messages":[{}]}}"#, messages.join(","))
    })
}

/// The gate's CPU for one request, in microseconds.
async fn cost(connection: &mut Connection, prompt: &str, gate: u32) -> Result<f64> {
    let before = usage::exact_cpu(gate)?;
    ensure!(connection.post("/chat", prompt.to_owned()).await.status == 200, "a turn failed");
    // The gate writes the outcome after the answer.
    tokio::time::sleep(Duration::from_millis(1)).await;
    Ok(usage::exact_cpu(gate)?.saturating_sub(before).as_secs_f64() * 1e6)
}
