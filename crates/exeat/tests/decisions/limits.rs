//! What is read of a body passes at its limit, and one step past it is refused with a reason that names the limit.

use serde_json::{Value, json};

use crate::home::{Home, assert_none};

const POLICY: &str = "
agents: {a: {integrations: [shop, graph, 'library:read', slack, microsoft-graph]}}
integrations:
  shop: {hosts: [shop.example], rules: [{name: any, match: POST /, require: '!has(args.force)'}]}
  graph: {hosts: [graph.example], api: graphql, rules: [{name: reads, match: query *}]}
  library: {hosts: [library.example], api: graphql}
";

const SHOP: &str = "https://shop.example/";
const CHAT: &str = "https://slack.com/api/chat.postMessage";

/// So many, with their numbers in place of `#`.
fn list(count: usize, item: &str, between: &str) -> String {
    (0..count).map(|number| item.replace('#', &number.to_string())).collect::<Vec<_>>().join(between)
}

fn padded(json: &str, length: usize) -> String {
    json.to_owned() + &" ".repeat(length - json.len())
}

fn post(url: &str, body: String) -> Value {
    let media = if body.starts_with('{') { "application/json" } else { "application/x-www-form-urlencoded" };
    json!({"method": "POST", "url": url, "headers": {"content-type": media}, "body": body})
}

#[test]
fn each_passes_at_its_limit_and_is_refused_past_it() {
    type Body = fn(usize) -> String;
    let limits: [(&str, usize, Body, &str); 8] = [
        (SHOP, 1000, |count| list(count, "a#=b", "&"), "1,000 fields"),
        (SHOP, 16, |depth| format!("a{}=c", "[b]".repeat(depth - 1)), "16 levels"),
        (SHOP, 127, |depth| format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth)), "127 levels"),
        (
            "https://graph.example/graphql",
            1000,
            |count| json!({"query": format!("{{{}}}", list(count, "a#", " "))}).to_string(),
            "1,000",
        ),
        ("https://library.example/graphql", 1 << 20, |length| padded(r#"{"query":"{a}"}"#, length), "read"),
        (CHAT, 1 << 20, |length| padded(r#"{"text":"a"}"#, length), "1 MiB"),
        (CHAT, 2000, |count| json!({"text": list(count, "http://a#.example/", " ")}).to_string(), "2,000"),
        (
            "https://graph.microsoft.com/v1.0/$batch",
            1000,
            |count| {
                format!(r#"{{"requests":[{}]}}"#, list(count, r#"{"id":#,"method":"GET","url":"/me"}"#, ","))
            },
            "1,000 requests",
        ),
    ];
    let cases = limits.map(|(url, most, body, _)| [most, most + 1].map(|size| post(url, body(size))));
    let answers = Home::with_policy(POLICY).answers(cases.as_flattened(), &[]);
    assert_none(limits.iter().zip(answers.chunks(2)).filter_map(|((url, most, _, words), answers)| {
        let is_clear =
            answers[1]["action"] == "block" && answers[1]["reason"].as_str().unwrap().contains(words);
        (answers[0]["action"] == "block" || !is_clear).then(|| format!("{most} to {url}: {answers:?}"))
    }));
}
