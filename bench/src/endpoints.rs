//! The wall time of one call to each endpoint, on small inputs and on large ones.

use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use exeat_lab::{Connection, Form, Lab, PUBLIC, Program, full, respond};
use serde_json::{Value, json};
use tokio::net::TcpStream;

use crate::origin::KEY;
use crate::report::median;
use crate::uploads;

const POLICY: &str = "
agents:
  bench:
    integrations: [api, database]
    budgets: {requests: 100000000/minute, sent: 1000GiB/minute}
integrations:
  api: {hosts: [echo.example], credential: {env: API_KEY}}
  database: {tools: [note]}
";
/// Each input starts with it, so that every endpoint has something to find. It has 100 bytes.
const LINE: &str =
    "The order for ada@lovelace.org left on Monday. See ![the parcel](https://shop.example/n/7) for more\n";
/// The admin API takes up to 64 KiB, with the escapes.
const SIZES: [usize; 3] = [LINE.len(), 50_000, 10_000_000];
const LEAST_CALLS: usize = 5;
const TIME: Duration = Duration::from_millis(300);

/// Answers each call with its argument. It parses nothing, so that little of the time is its own.
const MCP_SERVER: &str = r#"
import sys
for line in sys.stdin.buffer:
    head, _, text = line.partition(b',"method":"tools/call","params":{"name":"echo","arguments":{"text":')
    sys.stdout.buffer.write(head + b',"result":{"content":[{"type":"text","text":' + text[:-4] + b'}]}}\n')
    sys.stdout.buffer.flush()
"#;

/// A title, a path, the request for a text, and what the answer must hold.
type Endpoint = (&'static str, &'static str, fn(&str) -> Value, &'static str);
const ENDPOINTS: [Endpoint; 6] = [
    ("`/v1/scan`", "/v1/scan", |text| json!({"text": text}), r#""rule":"email""#),
    ("`/v1/redact`", "/v1/redact", |text| json!({"text": text}), "The order for <email> left"),
    ("`/v1/sanitize`", "/v1/sanitize", |text| json!({"text": text}), r#""url":"https://shop.example/n/7""#),
    ("`/v1/guard`, a call", "/v1/guard", |text| json!({"tool": "note", "args": {"text": text}}), "for more"),
    ("`/v1/guard`, a result", "/v1/guard", |text| json!({"tool": "note", "result": text}), r#""action":"#),
    ("`/to/`, a POST and its echo", "/to/api/echo", |text| json!({"text": text}), "for more"),
];

pub async fn table(lab: &Lab, exeat: &Path, corpus: &Path) -> Result<String> {
    let text = [LINE.to_owned(), uploads::real_text(corpus, 25_000_000)?.concat()].concat();
    ensure!(SIZES.iter().all(|&size| size <= text.len()), "too little text");
    let texts = SIZES.map(|size| text.split_at(text.floor_char_boundary(size)).0);
    let mut origin = lab.origin(PUBLIC[1]).host("echo.example").serve(async |request| {
        respond(200, &[("content-type", "application/json")], full(request.into_body()))
    });
    let gate = lab.gate(exeat.canonicalize()?, POLICY).env("API_KEY", KEY).start().await;

    let mut rows = Vec::new();
    for (title, path, request, expected) in ENDPOINTS {
        let client = gate.session("bench").await;
        let mut caller = Caller { connection: client.direct().await, token: client.token(), path, expected };
        rows.push((title, caller.times(&texts, request).await.context(title)?));
    }
    let server = ["/usr/bin/python3", "-c", MCP_SERVER];
    let wrapped = gate.exeat(&["mcp", "--name", "echo", "--"]).args(server).dir(lab.folder());
    rows.push(("A wrapped MCP call and its echo", mcp_times(wrapped, &texts).await?));
    rows.push(("The same server with no gate", mcp_times(lab.program("env").args(server), &texts).await?));

    let stream = TcpStream::connect(gate.admin).await?;
    stream.set_nodelay(true)?;
    let connection = Connection::new(stream, Form::Origin, &gate.admin.to_string()).await;
    let mut admin =
        Caller { connection, token: &gate.admin_token(), path: "/v1/sessions", expected: r#""token":"# };
    let [small, medium, _] = texts;
    let session = |text: &str| json!({"agent": "bench", "claims": {"note": text}});
    rows.push(("A new session, with the text as a claim", admin.times(&[small, medium], session).await?));
    origin.stop().await;

    let mut table = "| One call, ms | 100 bytes | 50 kB | 10 MB |\n|---|--:|--:|--:|\n".to_owned();
    for (title, times) in rows {
        let cell = |time: &f64| format!("{time:.*}", if *time < 10.0 { 2 } else { 0 });
        let cells = [0, 1, 2].map(|column| times.get(column).map_or("–".to_owned(), cell));
        writeln!(table, "| {title} | {} |", cells.join(" | "))?;
    }
    Ok(table)
}

struct Caller<'a> {
    connection: Connection,
    token: &'a str,
    path: &'a str,
    expected: &'a str,
}

impl Caller<'_> {
    async fn times(&mut self, texts: &[&str], request: fn(&str) -> Value) -> Result<Vec<f64>> {
        let mut times = Vec::new();
        for text in texts {
            let body = Bytes::from(request(text).to_string());
            let call = async |_| {
                let call = self.connection.post(self.path, body.clone()).bearer(self.token);
                let reply = call.header("content-type", "application/json").try_send().await?;
                ensure!(reply.status.is_success(), "a call got {}: {:.400}", reply.status, reply.text());
                Ok(reply.body)
            };
            times.push(timed(call, self.expected).await?);
        }
        Ok(times)
    }
}

async fn mcp_times(server: Program, texts: &[&str]) -> Result<Vec<f64>> {
    let mut server = server.into_command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut calls, answers) = server.stdin.take().zip(server.stdout.take()).context("no pipes")?;
    let (mut answers, mut times) = (BufReader::with_capacity(1 << 16, answers), Vec::new());
    for text in texts {
        let params = format!(r#"{{"name":"echo","arguments":{{"text":{}}}}}"#, Value::from(*text));
        let call = async |number| {
            let id = format!("{}-{number}", text.len());
            let line = format!(
                "{{\"jsonrpc\":\"2.0\",\"id\":\"{id}\",\"method\":\"tools/call\",\"params\":{params}}}\n"
            );
            let mut answer = Vec::new();
            calls.write_all(line.as_bytes())?;
            answers.read_until(b'\n', &mut answer)?;
            Ok(answer.into())
        };
        times.push(timed(call, "for more").await.context("MCP")?);
    }
    drop(calls);
    server.wait()?;
    Ok(times)
}

/// The median in milliseconds, after one call that warms up.
async fn timed(mut call: impl AsyncFnMut(usize) -> Result<Bytes>, expected: &str) -> Result<f64> {
    call(0).await?;
    let (mut times, end) = (Vec::new(), Instant::now() + TIME);
    while times.len() < LEAST_CALLS || Instant::now() < end {
        let start = Instant::now();
        let answer = call(times.len() + 1).await?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
        let answer = str::from_utf8(&answer)?;
        ensure!(answer.contains(expected), "an answer lacks {expected}: {answer:.400}");
    }
    median(times).context("no calls")
}
