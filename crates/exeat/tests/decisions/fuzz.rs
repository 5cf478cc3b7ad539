//! The whole decision, on mutations of the case files. It reaches each parser that a request can.

use std::path::Path;

use exeat_gate::{Checker, Question, head_of, scanner_for};
use exeat_policy::{Action, Policy};
use serde_json::{Value, json};

use crate::home::json_lines;

const SECRET: &str = "made-up-7Qm2Xv9Lp4Rt";

macro_rules! cases {
    ($($file:literal),*) => {
        [$(json_lines(include_str!(concat!("../cases/", $file, ".jsonl")))),*].concat()
    };
}

/// Much as in HTTP. Some have the secret, which mutation carries into the others.
fn written((number, case): (usize, &Value)) -> String {
    let text = |name: &str| case[name].as_str().unwrap_or_default();
    let headers = case["headers"].as_object().into_iter().flatten();
    let headers: String =
        headers.map(|(name, value)| format!("\n{name}:{}", value.as_str().unwrap_or_default())).collect();
    let secret = if number % 4 == 0 { format!(r#"{{"a":"{SECRET}","#) } else { "{".into() };
    format!("{} {}{headers}\n\n{}", text("method"), text("url"), text("body").replacen('{', &secret, 1))
}

#[track_caller]
fn fuzz(policy: &str, agent: &str, cases: &[Value]) {
    let policy = policy.replace("inspect:\n  internal_domains: [corp.example]\n", "");
    let policy = format!("{policy}\ninspect: {{secrets: [{{value: {SECRET}}}]}}");
    let policy = Policy::parse(policy.as_bytes(), Path::new("policy.yaml")).unwrap();
    let (agent, scanner) = (policy.choose_agent(Some(agent)).unwrap(), scanner_for(&policy, None).unwrap());
    let checker = Checker { policy: &policy, agent, scanner: scanner.into(), listeners: &[] };
    let claims = &[("customer".into(), "c1".into()), ("user".into(), "u1".into())].into();
    exeat_fuzz::fuzz_text(400, cases.iter().enumerate().map(written), |request| {
        let (head, body) = request.split_once("\n\n").unwrap_or((request, ""));
        let mut lines = head.split('\n');
        let Some((method, url)) = lines.next().and_then(|line| line.split_once(' ')) else { return false };
        let headers =
            lines.filter_map(|line| line.split_once(':')).map(|(name, value)| (name.into(), value.into()));
        let Ok(head) = head_of(method, &headers.collect::<Vec<_>>()) else { return false };
        let request = http::Request::from_parts(head, body.to_owned().into());
        let github_ids = &Default::default();
        match checker
            .check(Question { url, request, resolves_to: None, marks: &[], claims, github_ids })
            .result
        {
            Ok(allowed) => {
                // A batch and a refresh are written anew, and may lose the part that held it.
                let is_rewritten = url.contains("batch") || url.contains("oauth");
                assert!(allowed.action == Action::Redact || is_rewritten || !body.contains(SECRET));
                true
            }
            Err(denial) => {
                let told = format!("{} {}", denial.reason, denial.to_json());
                assert!(!told.contains(SECRET), "{told}");
                false
            }
        }
    });
}

#[test]
fn no_request_takes_a_secret_out_or_into_its_denial() {
    let policy = include_str!("../cases/policy.yaml");
    fuzz(
        policy,
        "writer",
        &cases!("paths", "method-overrides", "strangers-keys", "honest-requests", "destinations"),
    );
    fuzz(policy, "reader", &cases!("graphql", "read-bindings"));
    fuzz(include_str!("../cases/rules.yaml"), "a", &cases!("rule-arguments", "rule-matches"));
    fuzz(include_str!("../cases/clouds.yaml"), "a", &cases!("clouds"));
}

#[test]
fn nor_does_one_to_a_service_of_the_catalog() {
    let entries = exeat_policy::catalog::entries().filter(|entry| !entry.needs_tenant());
    let names: Vec<_> = entries.map(|entry| entry.name).collect();
    let policy = format!("agents: {}", json!({"a": {"integrations": names}}));
    fuzz(&policy, "a", &cases!("catalog"));

    let prompts = cases!("provider-tools").iter().map(crate::provider_tools::case).collect::<Vec<_>>();
    let with_body = |(mut case, row): (Value, Value)| {
        case["body"] = row["body"].as_str().map_or_else(|| row["body"].to_string(), String::from).into();
        case
    };
    fuzz(&policy, "a", &prompts.into_iter().zip(cases!("provider-tools")).map(with_body).collect::<Vec<_>>());

    let policy = "agents: {a: {integrations: [github]}}\nintegrations: {github: {repositories: [acme/app]}}";
    fuzz(policy, "a", &cases!("repositories"));
}
