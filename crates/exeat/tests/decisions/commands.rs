//! `exeat init`, `catalog` and `session`.

use std::fs;

use serde_json::{Value, json};

use crate::home::{Home, OPEN_WEB, Ran, json_lines};

#[test]
fn init_writes_the_policy_that_later_commands_find_and_never_overwrites_one() {
    let home = Home::new();
    let write = ["check", "-X", "POST", "https://api.openai.com/v1/responses"];
    home.run(&write).exits(1);
    home.run(&["init"]).exits(0);
    home.run(&write).exits(0);

    let path = home.write(".config/exeat/policy.yaml", OPEN_WEB);
    home.run(&["init"]).fails(&[&path, "exists"]);
    assert_eq!(fs::read_to_string(path).unwrap(), OPEN_WEB);
}

#[test]
fn init_points_editors_at_a_schema_beside_the_policy_and_prints_the_same_on_request() {
    let home = Home::new();
    let printed = home.run(&["init", "--schema"]).exits(0);
    assert_eq!(printed, exeat_policy::Policy::SCHEMA);
    assert!(!home.path(".config").exists());

    home.run(&["init", "--policy", "new/first.yaml"]).exits(0);
    let policy = fs::read_to_string(home.path("work/new/first.yaml")).unwrap();
    let name = policy.lines().next().unwrap().strip_prefix("# yaml-language-server: $schema=").unwrap();
    let schema = home.path("work/new").join(name);
    assert_eq!(fs::read_to_string(&schema).unwrap(), printed);

    fs::write(&schema, "{}").unwrap();
    home.run(&["init", "--policy", "new/second.yaml"]).exits(0);
    assert_eq!(fs::read_to_string(schema).unwrap(), "{}");
}

#[test]
fn the_examples_in_the_starter_policy_work_once_uncommented() {
    let home = Home::new();
    home.run(&["init", "--policy", "new/policy.yaml"]).exits(0);
    let starter = fs::read_to_string(home.path("work/new/policy.yaml")).unwrap();
    let (head, examples) = starter.split_once("# integrations:").unwrap();
    let (head, examples) = (head.replace("[openai", "[shop, orders, openai"), examples.replace("\n# ", "\n"));

    let home = Home::with_policy(format!("{head}integrations:{examples}"));
    for url in ["https://api.shop.example/", "https://orders.corp.example:8443/"] {
        home.run(&["check", "-X", "POST", url]).exits(0);
    }
}

#[test]
fn the_catalog_lists_every_service_and_shows_one() {
    let names = "anthropic brave-search crates-io debian gemini github gitlab gmail go-proxy google-calendar \
                 hubspot huggingface jira linear maven microsoft-graph notion npm openai openrouter pypi resend \
                 salesforce sendgrid slack stripe tavily twilio zendesk";
    let home = Home::new();
    let (table, entries) =
        (home.run(&["catalog"]).exits(0), json_lines(&home.run(&["catalog", "--json"]).exits(0)));
    for name in names.split(' ') {
        assert!(table.lines().any(|line| line.starts_with(name)), "{name}");
        assert!(entries.iter().any(|entry| entry["name"] == name), "{name}");
    }
    let shown = home.run(&["catalog", "slack"]).exits(0);
    assert!(
        ["slack.com", "SLACK_BOT_TOKEN", "xoxb-exeat", "auth.test"].iter().all(|word| shown.contains(word))
    );
    home.run(&["catalog", "slak"]).fails(&["slak"]);
}

#[test]
fn the_catalog_shows_every_host_that_a_binding_can_write_to() {
    for args in [&["catalog", "github"][..], &["catalog", "github", "--json"]] {
        assert!(Home::new().run(args).exits(0).contains("github-cloud.s3.amazonaws.com"), "{args:?}");
    }
}

fn sessions(home: &Home) -> Vec<Value> {
    json_lines(&home.run(&["session", "list", "--json"]).exits(0))
}

#[test]
fn a_new_session_prints_a_token_alone_and_is_listed_without_it() {
    let home = Home::with_policy(OPEN_WEB);
    let ran = home.run(&[
        "session",
        "new",
        "--tenant",
        "t",
        "--actor",
        "ada",
        "--workflow",
        "w",
        "--claim",
        "k=a=b",
    ]);
    assert_eq!(ran.stderr, "");
    let printed = ran.exits(0);
    let token = printed.strip_suffix('\n').unwrap();
    assert!(
        token.contains("exeat") && token.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
    );

    let [session] = &sessions(&home)[..] else { panic!("not one session") };
    let facts = ["agent", "tenant", "actor", "workflow", "claims"].map(|name| &session[name]);
    assert_eq!(json!(facts), json!(["a", "t", "ada", "w", {"k": "a=b"}]));
    let listed = home.run(&["session", "list"]).exits(0);
    assert!(listed.contains(session["id"].as_str().unwrap()));
    assert!(!listed.contains(token) && !session.to_string().contains(token));
}

#[test]
fn a_session_is_revoked_by_its_token_or_its_id_and_the_others_stay() {
    let home = Home::with_policy(OPEN_WEB);
    let new = || json_lines(&home.run(&["session", "new", "--json"]).exits(0)).remove(0);
    let [first, second, third] = [new(), new(), new()];
    for name in [&first["token"], &second["id"]] {
        home.run(&["session", "revoke", name.as_str().unwrap()]).exits(0);
    }
    home.run(&["session", "revoke", "unknown"]).exits(1);
    assert_eq!(sessions(&home).iter().map(|session| &session["id"]).collect::<Vec<_>>(), [&third["id"]]);
}

#[test]
fn a_session_that_is_asked_for_wrongly_is_not_made() {
    let home = Home::with_policy(OPEN_WEB);
    for wrong in
        [["--agent", "nobody"], ["--claim", "k"], ["--ttl", "soon"], ["--ttl", "0s"], ["--ttl", "999999999y"]]
    {
        let ran = Ran::of(home.command(&["session", "new"]).args(wrong));
        assert_eq!((ran.status, &*ran.stdout), (Some(2), ""), "{wrong:?}: {ran:?}");
    }
    assert!(sessions(&home).is_empty());
}

#[test]
fn the_state_folder_is_chosen_by_flag_or_variable() {
    let home = Home::with_policy(OPEN_WEB);
    Ran::of(home.command(&["session", "new"]).env("EXEAT_STATE", "other")).exits(0);
    assert!(sessions(&home).is_empty());
    assert_eq!(home.run(&["session", "list", "--state", "other"]).exits(0).lines().count(), 1);
}
