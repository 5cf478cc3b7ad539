//! The files in `tests/cases`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::home::{Home, json_lines};

macro_rules! case_files {
    ($($test:ident: $file:literal as $agent:literal,)*) => {$(
        #[test]
        fn $test() {
            let cases = json_lines(include_str!(concat!("../cases/", $file, ".jsonl")));
            Home::with_policy(include_str!("../cases/policy.yaml")).meets(&cases, &["--agent", $agent]);
        }
    )*};
}

case_files! {
    a_destination_is_judged_by_what_it_is_however_it_is_spelt: "destinations" as "writer",
    ambiguous_paths_are_refused_and_odd_honest_ones_pass: "paths" as "writer",
    lookalike_names_are_refused_and_honest_ones_read: "international-names" as "writer",
    an_overriding_method_is_judged_like_the_real_one: "method-overrides" as "writer",
    a_strangers_key_is_refused_wherever_it_stands: "strangers-keys" as "writer",
    what_real_clients_send_passes: "honest-requests" as "writer",
    a_read_binding_takes_no_write_in_any_disguise: "read-bindings" as "reader",
    graphql_is_a_read_only_when_it_can_only_query: "graphql" as "reader",
}

/// Each catalog case is decided with its own entry alone bound, and no open web.
/// `because` is why a full binding refuses it, and `needs` the grant with which it would pass.
fn catalog_meets(column: &str, suffix: &str) {
    let cases = json_lines(include_str!("../cases/catalog.jsonl"));
    let mut decided = BTreeSet::new();
    for entry in exeat_policy::catalog::entries() {
        let name = entry.name;
        let own = cases.iter().filter(|case| case["id"].as_str().unwrap().starts_with(&format!("{name}-")));
        let own: Vec<Value> = own
            .map(|case| {
                let fields =
                    ["id", "method", "url", "headers", "body"].map(|field| (field, case[field].clone()));
                let because = case.get("because").filter(|_| column == "full");
                let more = [
                    ("expect", case.get(column)),
                    ("expect_category", because),
                    ("marks", case.get("marks")),
                ];
                fields
                    .into_iter()
                    .chain(more.into_iter().filter_map(|(name, it)| Some((name, it?.clone()))))
                    .collect()
            })
            .collect();
        assert!(!own.is_empty(), "{name} has no cases");
        decided.extend(own.iter().map(|case| case["id"].to_string()));

        let policy = json!({
            "agents": {"a": {"integrations": [format!("{name}{suffix}")], "reads": "integrations"}},
            "integrations": if entry.needs_tenant() { json!({name: {"tenant": "acme"}}) } else { json!({}) },
        });
        Home::with_policy(policy.to_string()).meets(&own, &[]);
    }
    assert_eq!(decided.len(), cases.len(), "an id is repeated, or names no entry");
}

#[test]
fn each_catalog_entry_bound_for_reads_allows_its_reads_only() {
    catalog_meets("read", ":read");
}

#[test]
fn each_catalog_entry_bound_in_full_allows_its_writes_but_no_logins() {
    catalog_meets("full", "");
}

#[test]
fn what_a_catalog_case_needs_is_granted_by_that_grant() {
    let cases = json_lines(include_str!("../cases/catalog.jsonl"));
    let mut groups = BTreeMap::<_, Vec<Value>>::new();
    for case in &cases {
        let Some(grant) = case["needs"].as_str() else { continue };
        let is_own = |name: &&str| case["id"].as_str().unwrap().starts_with(&format!("{name}-"));
        let fields = ["id", "method", "url", "headers", "body"].map(|field| (field, case[field].clone()));
        let granted = fields.into_iter().chain([("expect", "allow".into())]).collect();
        groups
            .entry((exeat_policy::catalog::names().find(is_own).unwrap(), grant))
            .or_default()
            .push(granted);
    }
    assert!(!groups.is_empty());
    for ((name, grant), cases) in groups {
        let mut settings = json!({"provider_tools": [grant]});
        if exeat_policy::catalog::needs_tenant(name) {
            settings["tenant"] = "acme".into();
        }
        let agents = json!({"a": {"integrations": [name], "reads": "integrations"}});
        Home::with_policy(json!({"agents": agents, "integrations": {name: settings}}).to_string())
            .meets(&cases, &[]);
    }
}

#[test]
fn rules_decide_each_request_of_a_batch() {
    let policy = "agents: {a: {integrations: [microsoft-graph]}}
integrations:
  microsoft-graph:
    rules:
      - {match: POST /v1.0/me/events, require: args.subject == 'Lunch'}
      - {match: POST /v1.0/me/sendMail, action: hold}
      - {match: GET /v1.0/me/drive/**, action: deny}";
    let case = |method, url, subject, expect| {
        let mut second = json!({"id": "2", "method": method, "url": url});
        if method == "POST" {
            second["headers"] = json!({"Content-Type": "application/json"});
            second["body"] = json!({"subject": subject});
        }
        let body = json!({"requests": [{"id": "1", "method": "GET", "url": "/me"}, second]});
        json!({
            "method": "POST", "url": "https://graph.microsoft.com/v1.0/$batch", "expect": expect,
            "headers": {"content-type": "application/json"}, "body": body.to_string(),
        })
    };
    let cases = [
        case("POST", "/me/events", "Lunch", "allow"),
        case("POST", "/me/events", "Dinner", "block"),
        case("POST", "/me/contacts", "Lunch", "block"),
        case("POST", "/me/sendMail", "Lunch", "hold"),
        case("GET", "/me/drive/root", "", "block"),
    ];
    Home::with_policy(policy).meets(&cases, &[]);
}

#[test]
fn only_everyday_work_in_the_listed_repositories_passes_unheld() {
    let policy =
        "agents: {a: {integrations: [github]}}\nintegrations: {github: {repositories: [acme/app, team/*]}}";
    Home::with_policy(policy).meets(&json_lines(include_str!("../cases/repositories.jsonl")), &[]);
}

#[test]
fn a_cloud_binding_reaches_only_what_it_names() {
    let cases = json_lines(include_str!("../cases/clouds.jsonl"));
    Home::with_policy(include_str!("../cases/clouds.yaml")).meets(&cases, &[]);
}

#[test]
fn a_write_by_get_is_refused_on_a_host_that_nobody_bound() {
    let cases = [
        json!({"url": "https://slack.com/api/chat.postMessage?text=hi", "expect": "block"}),
        json!({"url": "https://slack.com/pricing", "expect": "allow"}),
    ];
    Home::with_policy("agents: {a: {}}").meets(&cases, &[]);
}

#[test]
fn a_text_loses_an_unknown_link_once_rules_say_who_may_get_it() {
    let case = |expect| {
        json!({
            "method": "POST", "url": "https://api.twilio.com/2010-04-01/Accounts/acme/Messages.json", "expect": expect,
            "headers": {"content-type": "application/x-www-form-urlencoded"}, "body": "To=1&Body=https://drop.example/1",
        })
    };
    let rules = "rules: [{match: 'POST /**/Messages.json', require: args.To == '1'}]";
    for (more, expect) in [("", "redact"), (", link_previews: []", "allow")] {
        let twilio = format!("{{tenant: acme, {rules}{more}}}");
        let policy = format!("agents: {{a: {{integrations: [twilio]}}}}\nintegrations: {{twilio: {twilio}}}");
        Home::with_policy(policy).meets(&[case(expect)], &[]);
    }
}
