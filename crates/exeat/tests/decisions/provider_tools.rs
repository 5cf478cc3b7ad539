//! What a request may ask a model provider to reach.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::home::{Home, assert_none, json_lines};

const PROVIDERS: [&str; 4] = ["openai", "anthropic", "gemini", "house"];
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\n{\xff\n";

fn home(reads: &str, granted: &[Value]) -> Home {
    let mut integrations: Value =
        PROVIDERS.map(|name| (name, json!({"provider_tools": granted}))).into_iter().collect();
    integrations["house"]["hosts"] = json!(["llm.example"]);
    integrations["house"]["api"] = json!("openai");
    let policy =
        json!({"agents": {"a": {"integrations": PROVIDERS, "reads": reads}}, "integrations": integrations});
    Home::with_policy(policy.to_string())
}

/// A row's `to` starts with the provider's name, and its `body` is JSON or text.
pub fn case(row: &Value) -> Value {
    let (provider, path) = row["to"].as_str().unwrap().split_once('/').unwrap();
    let host = match provider {
        "gemini" => "generativelanguage.googleapis.com".into(),
        "house" => "llm.example".into(),
        vendor => format!("api.{vendor}.com"),
    };
    let body = row["body"].as_str().map_or_else(|| row["body"].to_string(), String::from);
    json!({
        "method": "POST", "url": format!("https://{host}/{path}"),
        "headers": {"content-type": row["type"].as_str().unwrap_or("application/json")},
        "body_base64": row.get("body_base64").cloned().unwrap_or_else(|| BASE64_STANDARD.encode(body).into()),
    })
}

/// A row passes, or is `unreadable`, or `needs` a grant that its fix names and that is enough.
#[track_caller]
fn assert_decided(rows: &[Value]) {
    let cases: Vec<_> = rows.iter().map(case).collect();
    let answers = home("integrations", &[]).answers(&cases, &[]);
    assert_none(rows.iter().zip(&cases).zip(answers).filter_map(|((row, case), answer)| {
        let is_right = match row["needs"].as_str() {
            None if row["unreadable"] == true => answer["category"] == "invalid_request",
            None => answer["action"] == "allow",
            Some(grant) => {
                let granted = home("integrations", &[grant.into()]).answers(std::slice::from_ref(case), &[]);
                let fix = answer["fix"].as_str().unwrap_or_default();
                answer["category"] == "not_authorized"
                    && fix.starts_with(&format!("add `{grant}` to `integrations."))
                    && granted[0]["action"] == "allow"
            }
        };
        (!is_right).then(|| format!("{row}\n  got {answer}"))
    }));
}

#[test]
fn each_way_to_reach_out_needs_its_own_grant_and_honest_requests_none() {
    assert_decided(&json_lines(include_str!("../cases/provider-tools.jsonl")));
}

#[test]
fn public_reads_allow_search_and_nothing_else() {
    let rows = json_lines(include_str!("../cases/provider-tools.jsonl"));
    let cases = rows.iter().filter_map(|row| {
        let mut case = case(row);
        case["expect"] = if row["needs"].as_str()?.ends_with("_search") { "allow" } else { "block" }.into();
        Some(case)
    });
    home("public", &[]).meets(&cases.collect::<Vec<_>>(), &[]);
}

fn form(to: &str, fields: &[(&str, &[u8])], mut row: Value) -> Value {
    let part = |&(name, value): &(&str, &[u8])| {
        [format!("--b\r\nContent-Disposition: form-data; name={name}\r\n\r\n").as_bytes(), value, b"\r\n"]
            .concat()
    };
    let body: Vec<_> = fields.iter().flat_map(part).chain(*b"--b--\r\n").collect();
    row["to"] = to.into();
    row["type"] = "multipart/form-data; boundary=b".into();
    row["body_base64"] = BASE64_STANDARD.encode(body).into();
    row
}

#[test]
fn a_batch_file_is_read_line_by_line() {
    let line = |tool| json!({"custom_id": "a", "url": "/v1/responses", "body": {"tools": [{"type": tool}]}});
    let (honest, reaching) =
        (format!("{0}\n{0}\n", line("function")), format!("{}\r\n{}", line("function"), line("mcp")));
    let utf16: Vec<_> = reaching.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let upload =
        |name, file: &[u8], row| form("openai/v1/files", &[(name, file), ("purpose", b"batch")], row);
    let (file, unreadable) = ("file; filename=a.jsonl", || json!({"unreadable": true}));
    assert_decided(&[
        upload(file, honest.as_bytes(), json!({})),
        upload(file, reaching.as_bytes(), json!({"needs": "mcp"})),
        upload(file, format!("\u{feff}{}", line("mcp")).as_bytes(), json!({"needs": "mcp"})),
        upload(file, format!("{:#}", line("mcp")).as_bytes(), unreadable()),
        upload(file, &utf16, unreadable()),
        upload(
            "file\r\nContent-Transfer-Encoding: base64",
            BASE64_STANDARD.encode(&reaching).as_bytes(),
            unreadable(),
        ),
    ]);
}

#[test]
fn honest_uploads_pass_and_a_field_cannot_name_a_url() {
    let products = b"{\"sku\": 1, \"image_url\": \"https://cdn.example/1.png\"}\n{\n  broken\n";
    let (url, session) = (b"https://cdn.example/a", br#"{"tools": [{"type": "mcp"}]}"#);
    let needs = |grant| json!({"needs": grant});
    assert_decided(&[
        form("openai/v1/files", &[("purpose", b"user_data"), ("file", products)], json!({})),
        form("anthropic/v1/files", &[("file", PNG)], json!({})),
        form(
            "openai/v1/images/edits",
            &[("\"image[]\"", PNG), ("prompt", br#"{"environment": "a forest"}"#)],
            json!({}),
        ),
        json!({"to": "gemini/upload/v1beta/files", "type": "image/png", "body_base64": BASE64_STANDARD.encode(PNG)}),
        json!({"to": "house/classify", "type": "image/png", "body_base64": BASE64_STANDARD.encode(PNG)}),
        form("openai/v1/videos", &[("\"input_reference[image_url]\"", url)], needs("downloads")),
        form("house/v1/audio/transcriptions", &[("url", url)], needs("downloads")),
        form(
            "house/v1/audio/transcriptions",
            &[("url", b"\nhttps://a.example")],
            json!({"unreadable": true}),
        ),
        form("house/calls", &[("sdp", b"v=0\r\ns=-\r\n"), ("session", session)], needs("mcp")),
    ]);
}

#[test]
fn a_grant_is_known_and_for_a_model_provider() {
    let check = |integrations| {
        let home = Home::with_policy(format!("agents: {{a: {{}}}}\nintegrations: {integrations}"));
        home.run(&["check", "https://docs.example/"])
    };
    check("{openai: {provider_tools: [webfetch]}}").fails(&["`webfetch`", "web_fetch"]);
    check("{pypi: {provider_tools: [mcp]}}").fails(&["model providers"]);
}
