//! How a request is put to each entrance.

use base64::prelude::{BASE64_STANDARD, Engine};
use exeat_lab::*;
use serde_json::{Value, json};

use super::library_session;
use super::requests::Case;
use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entrance {
    Absolute,
    ClearTunnel,
    Http1,
    Http2,
    BaseUrl,
    FetchCall,
    FetchCommand,
    FetchTool,
    Sandbox,
    Library,
}

pub enum Door {
    Listener(Client),
    Command,
    Tool(Running),
    Sandbox(Running),
    Library(exeat::Session),
}

const CLAIM: &str = "--claim=customer=cus_1";

impl Door {
    pub async fn open(lab: &Lab, gate: &mut Gate, entrance: Entrance) -> Self {
        match entrance {
            Entrance::FetchCommand => Self::Command,
            Entrance::FetchTool => Self::Tool(gate.exeat(&["mcp"]).spawn()),
            Entrance::Sandbox => {
                let run = ["run", CLAIM, "--", "python3", "-c", include_str!("client.py")];
                Self::Sandbox(gate.exeat(&run).dir(lab.folder()).spawn())
            }
            Entrance::Library => Self::Library(library_session(gate).await),
            _ => {
                gate.restart().await;
                Self::Listener(session_with(gate, &[CLAIM]).await.0)
            }
        }
    }

    /// The category that the sender is told, if it is refused.
    pub async fn send(&mut self, gate: &Gate, entrance: Entrance, case: &Case) -> Option<String> {
        match self {
            Self::Listener(client) => {
                let reply = to_listener(client, entrance, case).await;
                assert_eq!(reply.status == 200, reply.category().is_none(), "{}: {reply:?}", case.id);
                reply.category().map(Into::into)
            }
            Self::Command => by_command(gate, case).await,
            Self::Tool(server) => by_tool(server, case).await,
            Self::Sandbox(client) => {
                let (Case { method, headers, .. }, (host, target)) = (case, case.place());
                let body = BASE64_STANDARD.encode(case.body());
                let line = json!({"method": method, "host": host, "target": target, "headers": headers, "body": body});
                client.send(&line.to_string());
                serde_json::from_str(&client.line().await).unwrap()
            }
            Self::Library(session) => {
                let request = exeat::Request::new(&case.method, &case.url).purpose(case.purpose());
                let request = case.headers.iter().fold(request, |all, (name, value)| all.header(name, value));
                let denial = session.fetch(request.body(case.body())).await.err();
                denial.map(|denial| denial.category().as_str().into())
            }
        }
    }
}

async fn to_listener(client: &Client, entrance: Entrance, case: &Case) -> Reply {
    let (Case { method, url, headers, .. }, (host, target)) = (case, case.place());
    let (mut connection, target) = match entrance {
        Entrance::Absolute => (client.absolute().await, url.clone()),
        Entrance::ClearTunnel => (client.plain(host).await, target.into()),
        Entrance::Http1 => (client.h1(host).await, target.into()),
        Entrance::Http2 => (client.h2(host).await, target.into()),
        Entrance::BaseUrl => (client.direct().await, format!("/to/{}{target}", case.purpose())),
        _ => {
            let (body, purpose) = (BASE64_STANDARD.encode(case.body()), case.purpose());
            let fetch = json!({"method": method, "url": url, "headers": headers, "body_base64": body, "purpose": purpose});
            return ask(client, "/v1/fetch", fetch).await;
        }
    };
    let call = connection.request(method, &target).body(case.body());
    let call = if entrance == Entrance::BaseUrl { call.header("x-api-key", client.token()) } else { call };
    headers.iter().fold(call, |call, (name, value)| call.header(name, value)).await
}

async fn by_command(gate: &Gate, case: &Case) -> Option<String> {
    let headers = case.headers.iter().map(|(name, value)| format!("--header={name}: {value}"));
    let fetch = gate.exeat(&["fetch", "--json", "-X", &case.method, "--purpose", case.purpose(), "-d", "@-"]);
    let ran = fetch.args(headers).arg(&case.url).stdin(case.body()).await;
    let answer = ran.json_lines().pop().unwrap_or_else(|| panic!("{}: {}", case.id, ran.stderr));
    let category = answer["error"]["category"].as_str();
    ran.exits(category.is_some().into());
    category.map(Into::into)
}

/// What the tool tells a model in place of a category.
pub const IN_WORDS: &str = "an error in words";

async fn by_tool(server: &mut Running, case: &Case) -> Option<String> {
    let params = json!({"name": "fetch", "arguments": {"url": case.url}});
    server.send(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string());
    let answer: Value = serde_json::from_str(&server.line().await).unwrap();
    (answer["result"]["isError"] == true).then(|| IN_WORDS.into())
}
