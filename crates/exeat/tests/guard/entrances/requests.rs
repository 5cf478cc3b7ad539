//! `cases/entrances.jsonl`: what the sender is told, what is recorded and what the origin gets.

use std::collections::BTreeMap;
use std::fs;
use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use exeat_lab::*;
use serde::Deserialize;
use serde_json::{Value, json};

use super::doors::Entrance::{self, *};
use super::doors::{Door, IN_WORDS};
use super::{CASES, command};
use crate::support::*;

const INTEGRATIONS: [&str; 7] = [
    "orders.corp.example",
    "wiki.corp.example",
    "strayed.corp.example",
    "shop.example",
    "billing.example",
    "desk.example",
    "llm.example",
];
const WITH_KEY: [&str; 2] = ["orders", "shop"];
const REDACTED: [(&str, &str); 2] = [(SECRET, "<secret>"), ("mira.testa@mail.example", "<email>")];

/// Every way in which an entrance differs, and why. `None` if it cannot carry the case at all.
fn by_design(entrance: Entrance, case: &Case) -> Option<Expected> {
    let (same, not_authorized) = (Expected::of(case), Expected::verdict("block", Some("not_authorized")));
    let is_bare_get = case.method == "GET" && case.headers.is_empty() && case.body().is_empty();
    match entrance {
        // A public integration is reached only over TLS.
        ClearTunnel if case.integration().is_some() && !case.is_private() => None,
        // Its path names an integration, and no host.
        BaseUrl if case.integration().is_none() => None,
        // The tool takes only a URL, and reads it as the open web.
        FetchTool if !is_bare_get || case.integration().is_some() => None,
        // It speaks to a model, so only the record has the category.
        FetchTool => Some(Expected { told: same.told.as_ref().map(|_| IN_WORDS.into()), ..same }),
        // A purpose lists its methods, and a body that cannot be read may name another. That is judged first.
        FetchCall | FetchCommand | Library if case.id == "unknown coding" => Some(not_authorized),
        // Claims are a session's, and the command is given none.
        FetchCommand if case.claims.is_some() => Some(not_authorized),
        // Nothing listens inside at an address or a port that the gate did not give out, so no request is made.
        Sandbox if case.place().0.contains(':') || case.place().0.parse::<IpAddr>().is_ok() => None,
        _ => Some(same),
    }
}

#[derive(Deserialize)]
pub struct Case {
    pub id: String,
    pub method: String,
    pub url: String,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    #[serde(default)]
    body: String,
    body_base64: Option<String>,
    claims: Option<Value>,
    resolves_to: Option<Vec<IpAddr>>,
    expect: String,
    expect_category: Option<String>,
}

impl Case {
    fn all() -> Vec<Self> {
        let table = fs::read_to_string(format!("{CASES}/entrances.jsonl")).unwrap();
        table.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The authority, and the path with its query.
    pub fn place(&self) -> (&str, &str) {
        let rest = self.url.strip_prefix("https://").unwrap();
        rest.split_at(rest.find('/').unwrap())
    }

    pub fn body(&self) -> Vec<u8> {
        self.body_base64
            .as_ref()
            .map_or(self.body.clone().into(), |text| BASE64_STANDARD.decode(text).unwrap())
    }

    pub fn purpose(&self) -> &str {
        self.integration().unwrap_or("default")
    }

    fn integration(&self) -> Option<&str> {
        let host = self.place().0;
        host.split('.').next().filter(|_| INTEGRATIONS.contains(&host))
    }

    fn is_private(&self) -> bool {
        self.place().0.ends_with(".corp.example")
    }

    fn addresses(&self) -> Vec<IpAddr> {
        self.resolves_to.clone().unwrap_or(vec![if self.is_private() { PRIVATE[0] } else { PUBLIC[0] }])
    }

    /// The request as it was sent, but for the key and what is redacted.
    fn due_at_origin(&self, key: &str) -> Value {
        let (mut target, mut body) = (self.place().1.to_owned(), self.body().escape_ascii().to_string());
        for (value, placeholder) in REDACTED.into_iter().filter(|_| self.expect == "redact") {
            target = target.replace(value, &placeholder.replace('<', "%3C").replace('>', "%3E"));
            body = body.replace(value, placeholder);
        }
        let mut headers = self.headers.clone();
        if WITH_KEY.contains(&self.purpose()) {
            headers.insert("authorization".into(), format!("Bearer {key}"));
        }
        json!([self.method, target, headers, body])
    }

    /// In the same form. Each client adds headers of its own, which are left out.
    fn seen_at_origin(&self, request: &Received) -> Value {
        let names = self.headers.keys().map(String::as_str).chain(["authorization", "proxy-authorization"]);
        let headers: Value = names.filter_map(|name| Some((name, request.header(name)?))).collect();
        let mut body = request.body.escape_ascii().to_string();
        // A model's placeholder has a tag, which differs by session.
        if let Some(tag) = body.find("<secret-").filter(|_| self.purpose() == "llm") {
            body.replace_range(tag + "<secret".len()..tag + "<secret-0123456789ab".len(), "");
        }
        json!([request.method.as_str(), request.target(), headers, body])
    }
}

#[derive(Debug, PartialEq)]
struct Expected {
    told: Option<String>,
    /// The action and the category.
    recorded: Value,
}

impl Expected {
    fn of(case: &Case) -> Self {
        Self::verdict(&case.expect, case.expect_category.as_deref())
    }

    fn verdict(action: &str, category: Option<&str>) -> Self {
        Self { told: category.map(Into::into), recorded: json!([action, category]) }
    }
}

/// The one decision that is not among `earlier`, or its outcome if that refused an address.
async fn recorded(gate: &Gate, earlier: &mut Vec<Value>) -> Value {
    let mut new = records(gate, "decision");
    new.retain(|decision| !earlier.contains(&decision["event"]));
    earlier.extend(new.iter().map(|decision| decision["event"].clone()));
    let [decision] = &new[..] else { return new.into() };
    let mut last = decision.clone();
    if decision["category"].is_null() {
        let is_its = |line: &Value| line["type"] == "outcome" && line["event"] == decision["event"];
        last = Some(gate.wait_for_record(is_its).await).filter(|it| it["action"] != "allow").unwrap_or(last);
    }
    json!([last["action"], last["category"]])
}

fn run_through(entrance: Entrance, carried: usize) {
    sealed(async |lab| {
        let origins = [PUBLIC[0], PRIVATE[0]].map(|address| {
            [ok(lab.origin(address)), ok(lab.origin(address).plain()), ok(lab.origin(address).port(8443))]
        });
        let origins = origins.as_flattened();
        let dialled = || origins.iter().map(|origin| origin.connections().len()).sum::<usize>();
        let (mut gate, mut events, mut faults) = (command(lab), Vec::new(), Vec::new());
        let key = fs::read_to_string(gate.path("entrances.txt")).unwrap();
        let mut door = Door::open(lab, &mut gate, entrance).await;

        let cases = Case::all();
        let cases: Vec<_> =
            cases.iter().filter_map(|case| Some((case, by_design(entrance, case)?))).collect();
        for (case, expected) in &cases {
            lab.dns.set(case.place().0, case.addresses());
            let before: Vec<_> = origins.iter().map(|origin| origin.requests().len()).collect();
            let (connections, queries) = (dialled(), lab.dns.queries().len());
            let told = door.send(&gate, entrance, case).await;
            let found = Expected { told, recorded: recorded(&gate, &mut events).await };

            let received =
                origins.iter().zip(before).flat_map(|(origin, old)| origin.requests().split_off(old));
            let received: Vec<_> = received.map(|request| case.seen_at_origin(&request)).collect();
            let due = Vec::from_iter(expected.told.is_none().then(|| case.due_at_origin(key.trim())));
            let was_looked_up = lab.dns.queries().len() > queries && case.resolves_to.is_none();
            let has_leaked = due.is_empty() && (dialled() > connections || was_looked_up);
            if (&found, &received, has_leaked) != (expected, &due, false) {
                let id = &case.id;
                faults.push(format!(
                    "{id}: {found:?} {received:?}, leaked: {has_leaked}\n  not {expected:?} {due:?}"
                ));
            }
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
        assert!(cases.len() >= carried, "only {} cases were put", cases.len());
    });
}

macro_rules! tests {
    ($($name:ident: $entrance:ident carries $carried:literal;)*) => {$(
        #[test]
        fn $name() {
            run_through($entrance, $carried);
        }
    )*};
}

tests! {
    in_absolute_form: Absolute carries 69;
    in_clear_inside_a_tunnel: ClearTunnel carries 40;
    over_tls: Http1 carries 69;
    over_http2: Http2 carries 69;
    at_the_base_url: BaseUrl carries 38;
    at_v1_fetch: FetchCall carries 69;
    in_exeat_fetch: FetchCommand carries 69;
    in_the_mcp_fetch_tool: FetchTool carries 21;
    in_the_sandbox: Sandbox carries 66;
    in_the_library: Library carries 69;
}

#[test]
fn in_check_which_resolves_and_records_nothing() {
    sealed(async |lab| {
        let (gate, cases) = (command(lab), Case::all());
        let ran = gate.exeat(&["check", "--json", "--cases", &format!("{CASES}/entrances.jsonl")]).await;
        let answers = ran.json_lines();
        assert_eq!(answers.len(), cases.len(), "{}", ran.stderr);
        for (case, answer) in cases.iter().zip(answers) {
            assert_eq!(
                json!([answer["action"], answer["category"]]),
                Expected::of(case).recorded,
                "{answer}"
            );
        }
        ran.success();
        assert_eq!(lab.dns.queries(), []);
        assert!(gate.audit_files().is_empty());
    });
}
