//! A policy that is wrong, or that promises what nothing enforces, is refused at its line.

use serde_json::json;

use crate::home::{Home, assert_none};

/// Places to add a line to. Each is a sound policy as it stands.
const TOP: &str = "agents: {a: {}}\n";
const AGENT: &str = "# A comment.\n\nagents:\n  a:\n    plain_http: false\n    ";
const OWN: &str = "agents: {a: {integrations: [own]}}\nintegrations:\n  own:\n    hosts: [own.example]\n    ";
const SERVICES: &str = "agents: {a: {}}\nintegrations:\n  stripe: {}\n  ";
const RULE: &str =
    "agents: {a: {}}\nintegrations:\n  stripe:\n    rules:\n      - match: POST /v1/{id}\n        ";
const SCHEMA_RULE: &str = "agents: {a: {}}\nintegrations:\n  stripe:\n    rules:\n      - match: POST /v1/a\n        \
                           schema: {properties: {items: {items: {properties: {price: {}}}}}}\n        ";
const INSPECT: &str = "agents: {a: {}}\ninspect:\n  internal_domains: []\n  ";
const NETWORK: &str = "agents: {a: {}}\nnetwork:\n  fake_ip_ranges: []\n  ";

/// Each row has a place, the wrong line, and words of the message.
fn assert_refused(rows: &[(&str, &str, &str)]) {
    assert_none(rows.iter().filter_map(|&(place, line, words)| {
        let ran = Home::with_policy(format!("{place}{line}\n")).run(&["check", "https://docs.example/"]);
        let number = format!("policy.yaml:{}:", place.matches('\n').count() + 1);
        // The message alone, since the line that is shown below it has the words too.
        let says_why = ran.stderr.lines().next().is_some_and(|message| message.contains(words));
        (!says_why || !ran.is_error(&[&number, line])).then(|| format!("{line}: {ran:?}"))
    }));
}

#[test]
fn an_unknown_key_shows_its_line_and_the_nearest_key() {
    assert_refused(&[
        (TOP, "integration: {}", "nearest is `integrations`"),
        (TOP, "netwrok: {}", "nearest is `network`"),
        (AGENT, "deny_host: [a.example]", "nearest is `deny_hosts`"),
        (AGENT, "denyHosts: [a.example]", "nearest is `deny_hosts`"),
        (AGENT, "READS: public", "nearest is `reads`"),
        (OWN, "method: [GET]", "nearest is `methods`"),
        (OWN, "credentials: {env: A}", "nearest is `credential`"),
        (OWN, "credential: {env: A, heder: B}", "nearest is `header`"),
        (INSPECT, "internal-domains: []", "nearest is `internal_domains`"),
        (NETWORK, "resolver: []", "nearest is `resolvers`"),
        (AGENT, "integrations: [gihub]", "nearest is `github`"),
        (AGENT, "integrations: ['GitHub:read']", "nearest is `github`"),
    ]);
}

#[test]
fn a_wrong_value_shows_its_line_and_what_would_be_right() {
    assert_refused(&[
        (SERVICES, "github: {repositories: [acme]}", "`OWNER/NAME`"),
        (SERVICES, "github: {repositories: ['*/app']}", "`OWNER/*`"),
        (SERVICES, "slack: {repositories: [acme/app]}", "is for `github`"),
        (TOP, "evidence: key", "`age1…`"),
        (TOP, "evidence: {covers: all}", "`key`"),
        (TOP, "evidence: {key: []}", "`key`"),
        (TOP, "evidence: {key: {env: KEY}}", "`{file: PATH}`"),
        (TOP, "evidence: {file: keys, covers: some}", "`denied` or `all`"),
        (TOP, "evidence: {file: keys, per_session: {denied: 5MiB}}", "rate"),
        (TOP, "limits: {audit_age: 30}", "`90d`"),
        (TOP, "limits: {audit_size: 0}", "size"),
        (TOP, "version: 2", "version 1"),
        (TOP, "version: '1'", "without quotes"),
        (TOP, "limits: 5", "`{}` for none"),
        (AGENT, "deny_hosts: a.example", "`[]` for none"),
        (TOP, "agents: {b: {}}", "agents"),
        (AGENT, "plain_http: true", "plain_http"),
        (AGENT, "reads: none", "integrations"),
        (AGENT, "integrations: ['github:write']", "NAME:read"),
        (AGENT, "integrations: [github, 'github:read']", "twice"),
        (AGENT, "integrations: [jira]", "tenant"),
        (AGENT, "integrations: [salesforce]", "tenant"),
        (AGENT, "deny_hosts: ['https://a.example/']", "not a host"),
        (AGENT, "deny_hosts: ['*a.example']", "not a host"),
        (AGENT, "deny_hosts: [bücher.example]", "xn--"),
        (AGENT, "images: [cdn.shop.example/products/]", "https://cdn.shop.example/products/"),
        (AGENT, "images: ['https://*.shop.example/']", "no `*`"),
        (AGENT, "images: ['https://bot@cdn.shop.example/']", "user information"),
        (AGENT, "links: ['https://help.shop.example/?page=']", "query"),
        (AGENT, "links: ['https://help.shop.example/a/../']", "another one"),
        (AGENT, "links: ['https://bücher.example/']", "xn--"),
        (AGENT, "sanitize_answers: links", "loads"),
        (OWN, "link_previews: [/posts]", "METHOD /path"),
        (OWN, "methods: [GTE]", "GET"),
        (OWN, "private_addresses: [10.0.0.0/33]", "10.20.0.0/16"),
        (OWN, "credential: {env: A, file: b}", "either"),
        (OWN, "credential: {env: $A}", "name of a variable"),
        (OWN, "credential: {env: A, header: Host}", "Host"),
        (SERVICES, "own: {hosts: ['*.com']}", "top-level"),
        (SERVICES, "own: {hosts: ['http://own.example']}", "HTTPS"),
        (SERVICES, "own: {hosts: ['own.example:8443']}", "443"),
        (SERVICES, "own: {hosts: [own.example/v1]}", "path"),
        (SERVICES, "own: {hosts: [own.internal]}", "private_addresses"),
        (SERVICES, "own: {hosts: [10.0.0.7]}", "private_addresses"),
        (SERVICES, "own: {hosts: ['*.a.example'], private_addresses: [10.0.0.7]}", "exact host"),
        (SERVICES, "github: {hosts: [a.example]}", "catalog"),
        (SERVICES, "jira: {tenant: '*'}", "label"),
        (SERVICES, "debian: {credential: {env: A}}", "no credential"),
        (NETWORK, "resolvers: [dns.example]", "address"),
    ]);
}

#[test]
fn a_mistake_in_a_rule_fails_at_load() {
    assert_refused(&[
        (RULE, "requires: 'true'", "nearest is `require`"),
        (RULE, "require: args.a ==", "not CEL"),
        (RULE, "require: arg.a == 1", "nearest is `args`"),
        (RULE, "when: args.a.all(x, y > 1)", "`y` is no variable"),
        (RULE, "require: path.ib == 1", "nearest is `id`"),
        (RULE, "require: marks.suspected", "nearest is `suspect`"),
        (RULE, r#"require: '"untrustd" in marks'"#, "nearest is `untrusted`"),
        (RULE, "require: args.a.startWith('b')", "`startWith` is no function"),
        (RULE, "require: args.a.matches('(')", "regular expression"),
        (SCHEMA_RULE, "require: size(args.item) < 3", "nearest is `items`"),
        (SCHEMA_RULE, "require: args.items.all(item, item.prize < 3)", "nearest is `price`"),
        (RULE, "schema: {properties: {a: {maxlength: 3}}}", "nearest is `maxLength`"),
        (RULE, "schema: {type: text}", "schema is wrong"),
        (RULE, "schema: {format: emial}", "schema is wrong"),
        (RULE, "schema: {$ref: 'https://docs.example/a'}", "none is fetched"),
        (RULE, "schema: {items: {$ref: '#'}}", "refers to itself"),
        (RULE, "action: block", "deny"),
        (RULE, "wait: 1m", "action: hold"),
        (RULE, "rate: often", "30/minute"),
        (OWN, "rules: [{match: /a}]", "METHOD /path"),
        (OWN, "rules: [{match: PSOT /a}]", "POST"),
        (OWN, "rules: [{match: push a/b main}]", "refs/heads/main"),
        (OWN, "rules: [{match: push a **, when: args.delete}]", "nearest is `deletes`"),
        (OWN, "rules: [{match: mutation a}]", "api: graphql"),
        (OWN, "rules: [{match: tool a}]", "no such tool"),
        (OWN, "rules: [{match: GET /a, action: deny, require: a}]", "`when`"),
        (OWN, "rules: [{match: '* /**'}, {match: DELETE /a, action: deny}]", "move this one up"),
        (SERVICES, "own: {extends: stripe, rules: [{match: DELETE /customers/**}]}", "no path like"),
        (SERVICES, "own: {extends: strip}", "nearest is `stripe`"),
        (SERVICES, "own: {extends: own}", "circle"),
        (SERVICES, "own: {extends: stripe, hosts: [a.example]}", "gives the hosts"),
        (SERVICES, "github: {extends: stripe}", "catalog"),
    ]);
}

#[test]
fn a_store_is_one_server() {
    assert_refused(&[
        (TOP, "store: cache.example:6379", "rediss://"),
        (TOP, "store: redis://cache.example/first", "rediss://"),
        (TOP, "store: 'redis://a.example,b.example'", "rediss://"),
        (TOP, "store: redis+sentinel://cache.example", "Sentinel"),
    ]);
}

#[test]
fn a_field_that_nothing_enforces_yet_is_refused() {
    assert_refused(&[(OWN, "credential: agent", "env")]);
}

#[test]
fn an_empty_list_denies() {
    let own = |settings: &str| {
        format!(
            "agents: {{a: {{integrations: [own], reads: integrations}}}}\nintegrations: {{own: {settings}}}"
        )
    };
    let case = json!({"url": "https://own.example/", "resolves_to": ["10.0.0.7"], "expect": "block"});
    Home::with_policy(own("{hosts: [own.example], private_addresses: []}")).meets(&[case], &[]);
    for policy in [
        own("{hosts: []}"),
        own("{hosts: [own.example], methods: []}"),
        "agents: {a: {integrations: [], reads: integrations}}".into(),
    ] {
        Home::with_policy(policy).run(&["check", "https://own.example/"]).exits(1);
    }
    Home::with_policy("agents: {}").run(&["check", "https://own.example/"]).fails(&["agent"]);
}

#[test]
fn a_key_left_without_a_value_never_takes_the_wider_default() {
    let rows = [(OWN, "methods:"), (OWN, "methods: null"), (AGENT, "reads:"), (AGENT, "reads: ~")];
    assert_none(rows.into_iter().filter_map(|(place, line)| {
        let ran = Home::with_policy(format!("{place}{line}\n")).run(&["check", "https://own.example/"]);
        (!matches!(ran.status, Some(1 | 2))).then(|| format!("{line}: {ran:?}"))
    }));
}

#[test]
fn a_second_document_is_not_silently_dropped() {
    let home = Home::with_policy("agents: {a: {}}\n---\nagents: {a: {reads: integrations}}\n");
    home.run(&["check", "https://docs.example/"]).fails(&["policy.yaml"]);
}
