//! Which policy and which agent a command takes.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::home::{Home, OPEN_WEB, Ran};

const READ: &[&str] = &["check", "https://docs.example/"];
const CLOSED: &str = "agents: {a: {reads: integrations}}";

#[test]
fn the_built_in_policy_reads_the_web_github_and_registries_and_writes_nowhere() {
    let cases = [
        ("GET", "https://docs.example/", "allow"),
        ("POST", "https://github.com/acme/site.git/git-upload-pack", "allow"),
        ("POST", "https://registry.npmjs.org/-/npm/v1/security/advisories/bulk", "allow"),
        ("GET", "http://deb.debian.org/debian/dists/stable/InRelease", "allow"),
        ("GET", "http://docs.example/", "block"),
        ("POST", "https://github.com/acme/site.git/git-receive-pack", "block"),
        ("POST", "https://api.github.com/gists", "block"),
        ("POST", "https://upload.pypi.org/legacy/", "block"),
        ("PUT", "https://registry.npmjs.org/site", "block"),
        ("PUT", "https://crates.io/api/v1/crates/new", "block"),
        ("POST", "https://api.openai.com/v1/responses", "block"),
    ];
    Home::new().meets(
        &cases.map(|(method, url, expect)| json!({"method": method, "url": url, "expect": expect})),
        &[],
    );
}

#[test]
fn the_flag_beats_the_variable_which_beats_the_configuration_folder() {
    let home = Home::with_policy(CLOSED);
    let (open, closed) = (home.write("open.yaml", OPEN_WEB), home.write("closed.yaml", CLOSED));
    home.write("elsewhere/exeat/policy.yaml", OPEN_WEB);

    home.run(READ).exits(1);
    Ran::of(home.command(READ).env("XDG_CONFIG_HOME", home.path("elsewhere"))).exits(0);
    Ran::of(home.command(READ).env("EXEAT_POLICY", &open)).exits(0);
    Ran::of(home.command(READ).env("EXEAT_POLICY", &open).args(["--policy", &closed])).exits(1);
}

#[test]
fn no_policy_is_picked_up_from_the_working_directory() {
    let home = Home::new();
    for name in ["policy.yaml", "exeat.yaml", ".exeat.yaml", "exeat/policy.yaml", ".config/exeat/policy.yaml"]
    {
        home.write(&format!("work/{name}"), "agents: {a: {integrations: [openai]}}");
    }
    let write = ["check", "-X", "POST", "https://api.openai.com/v1/responses"];
    home.run(&write).exits(1);
    for (name, value) in [("XDG_CONFIG_HOME", "."), ("XDG_CONFIG_HOME", ""), ("HOME", ".")] {
        assert_ne!(Ran::of(home.command(&write).env(name, value)).status, Some(0), "{name}={value}");
    }
}

#[test]
fn a_named_policy_that_is_missing_or_wrong_is_never_replaced_by_another() {
    let home = Home::with_policy(OPEN_WEB);
    home.write("work/wrong.yaml", "agents: [");
    home.write("work/empty.yaml", "");
    home.write("work/folder/file", "");
    for name in ["missing.yaml", "wrong.yaml", "empty.yaml", "folder"] {
        Ran::of(home.command(READ).args(["--policy", name])).fails(&[name]);
        Ran::of(home.command(READ).env("EXEAT_POLICY", name)).fails(&[name]);
    }
}

#[test]
fn a_users_policy_gone_wrong_is_not_replaced_by_the_built_in_one() {
    Home::with_policy("agent: {}").run(READ).fails(&["policy.yaml"]);

    let home = Home::new();
    home.write(".config/exeat/other", "");
    symlink(home.path("gone"), home.path(".config/exeat/policy.yaml")).unwrap();
    home.run(READ).fails(&["policy.yaml"]);
}

#[test]
fn with_several_agents_one_must_be_named() {
    let home = Home::with_policy("agents: {open: {}, shut: {reads: integrations}}");
    home.run(READ).fails(&["--agent", "open", "shut"]);
    for (agent, status) in [("open", 0), ("shut", 1)] {
        Ran::of(home.command(READ).args(["--agent", agent])).exits(status);
    }
}
