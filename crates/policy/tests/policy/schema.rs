//! The JSON Schema against the parser: an editor must mark no valid policy, and should mark the usual mistakes.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use exeat_policy::Policy;
use jsonschema::Validator;
use serde_json::{Value, json};

use crate::shared::shared;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

static SCHEMA: LazyLock<Value> = LazyLock::new(|| serde_json::from_str(Policy::SCHEMA).unwrap());
static VALIDATOR: LazyLock<Validator> = LazyLock::new(|| jsonschema::draft7::new(&SCHEMA).unwrap());

/// As YAML 1.2 has it, where `off` is a word.
fn as_an_editor_reads(text: &str) -> Option<Value> {
    serde_saphyr::from_str_with_options(text, serde_saphyr::options! { strict_booleans: true }).ok()
}

/// A part of a policy is given an agent.
fn whole(text: &str) -> String {
    if text.contains("agents:") { text.into() } else { format!("agents: {{a: {{}}}}\n{text}") }
}

fn is_policy(text: &str) -> bool {
    Policy::parse(text.as_bytes(), Path::new("policy.yaml")).is_ok()
}

#[track_caller]
fn assert_unmarked(policy: &Value) {
    let marks: Vec<_> =
        VALIDATOR.iter_errors(policy).map(|error| format!("{}: {error}", error.instance_path())).collect();
    assert!(marks.is_empty(), "{marks:#?} in {policy}");
}

fn files(path: PathBuf) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(&path) else { return vec![path] };
    entries.flat_map(|entry| files(entry.unwrap().path())).collect()
}

/// The YAML files and the pages' YAML blocks that the parser accepts.
fn policies_in(folder: PathBuf) -> Vec<Value> {
    let texts =
        files(folder).into_iter().flat_map(|path| match path.extension().and_then(|it| it.to_str()) {
            Some("yaml") => vec![fs::read_to_string(path).unwrap()],
            Some("md") => {
                let page = fs::read_to_string(path).unwrap();
                page.split("```yaml\n").skip(1).map(|rest| whole(rest.split("```").next().unwrap())).collect()
            }
            _ => Vec::new(),
        });
    texts.filter(|text| is_policy(text)).map(|text| as_an_editor_reads(&text).unwrap()).collect()
}

#[test]
fn every_policy_in_the_repository_is_valid() {
    let folders = [("bench/config", 1), ("crates/exeat", 5), ("deploy", 2), ("docs", 15), ("examples", 5)];
    for (folder, at_least) in folders {
        let policies = policies_in(Path::new(ROOT).join(folder));
        assert!(policies.len() >= at_least, "only {} in {folder}", policies.len());
        policies.iter().for_each(assert_unmarked);
    }
}

#[test]
fn the_conformance_policies_are_valid() {
    let Some(folder) = shared("cases") else { return };
    let policies = policies_in(folder);
    assert!(policies.len() >= 3);
    policies.iter().for_each(assert_unmarked);
}

fn pointers(value: &Value, here: &str) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Object(map) => map.iter().map(|(key, child)| (key.replace('/', "~1"), child)).collect(),
        Value::Array(list) => list.iter().take(1).map(|child| ("0".into(), child)).collect(),
        _ => Vec::new(),
    };
    let below = children.into_iter().flat_map(|(key, child)| pointers(child, &format!("{here}/{key}")));
    below.chain([here.into()]).collect()
}

#[test]
fn a_value_that_is_left_out_or_a_bare_number_is_marked_only_if_the_parser_refuses_it() {
    let mut wrongly_marked = Vec::new();
    for policy in policies_in(Path::new(ROOT).join("docs")) {
        for (pointer, value) in
            pointers(&policy, "").iter().flat_map(|at| [(at, json!(null)), (at, json!(7))])
        {
            let mut changed = policy.clone();
            *changed.pointer_mut(pointer).unwrap() = value.clone();
            if !VALIDATOR.is_valid(&changed) && is_policy(&changed.to_string()) {
                wrongly_marked.push(format!("{pointer}: {value}"));
            }
        }
    }
    assert!(wrongly_marked.is_empty(), "{wrongly_marked:#?}");
}

#[test]
fn the_usual_mistakes_are_marked() {
    for mistake in [
        "agents: {}",
        "version: 2",
        "integration: {}",
        "shadow: true",
        "agents: {a: {integration: [openai]}}",
        "agents: {a: {integrations: openai}}",
        "agents: {a: {reads: none}}",
        "agents: {a: {plain_http: sometimes}}",
        "agents: {a: {budgets: none}}",
        "agents: {a: {budgets: {request: 5/minute}}}",
        "integrations: {stripe: {credential: STRIPE_KEY}}",
        "integrations: {stripe: {credential: {variable: STRIPE_KEY}}}",
        "integrations: {stripe: {findings: {secret: deny}}}",
        "integrations: {stripe: {rules: [{action: deny}]}}",
        "integrations: {stripe: {rules: [{match: POST /v1/charges, action: block}]}}",
        "integrations: {own: {host: own.example}}",
        "integrations: {own: {hosts: [own.example], api: rest}}",
        "integrations: {gmail: {credential: {oauth: {token_url: 'https://a.example', client_id: a, client_secret: b}}}}",
        "inspect: {secrets: [DATABASE_PASSWORD]}",
        "inspect: {patterns: [{name: a, regex: b}]}",
        "alerts: https://hooks.example/",
        "alerts: {url: 'https://hooks.example/', thresholds: {canaries: 1/10m}}",
    ] {
        let text = whole(mistake);
        assert!(!is_policy(&text), "the parser takes {mistake}");
        assert!(!VALIDATOR.is_valid(&as_an_editor_reads(&text).unwrap()), "{mistake}");
    }
}

#[test]
fn the_catalogs_names_are_suggested() {
    let bindings = &SCHEMA["definitions"]["Agent"]["properties"]["integrations"]["items"]["examples"];
    for name in exeat_policy::catalog::names() {
        assert!(bindings.as_array().unwrap().contains(&json!(format!("{name}:read"))), "{name}");
        assert!(SCHEMA["properties"]["integrations"]["properties"][name].is_object(), "{name}");
    }
}
