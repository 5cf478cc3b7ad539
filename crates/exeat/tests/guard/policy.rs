//! `serve` never runs without a good policy, and a change applies to the next request.

use std::fs;

use exeat_lab::*;

use crate::support::*;

async fn assert_refuses_to_start(mut gate: Gate, words: &[&str]) {
    assert_eq!(gate.try_start().await.expect_err("it started").code(), Some(2));
    assert!(words.iter().all(|word| gate.stderr().contains(word)), "{words:?} in {}", gate.stderr());
}

#[test]
fn serve_refuses_a_wrong_policy_or_a_missing_key_and_says_why() {
    sealed(async |lab| {
        for (policy, words) in [
            ("", &["empty"][..]),
            ("agents: {}", &["agent"]),
            ("agents: {bot: {", &["policy.yaml"]),
            ("agents:\n  bot:\n    deny_host: [bad.example]\n", &["policy.yaml:3", "deny_hosts"]),
            ("agents: {bot: {integrations: [githib]}}", &["githib", "github"]),
            ("agents: {bot: {integrations: [jira]}}", &["tenant"]),
            ("agents: {bot: {}}\nnetwork: {extra_roots: gone.pem}", &["gone.pem"]),
            (SHOP, &["shop", "SHOP_KEY"]),
            (&SHOP.replace("env: SHOP_KEY", "file: gone.key"), &["shop", "gone.key"]),
        ] {
            assert_refuses_to_start(lab.gate(EXEAT, policy), words).await;
        }
        assert_refuses_to_start(lab.gate(EXEAT, SHOP).env("SHOP_KEY", ""), &["SHOP_KEY"]).await;
    });
}

#[test]
fn serve_refuses_a_missing_policy_and_takes_none_from_the_working_directory() {
    sealed(async |lab| {
        let gate = lab.gate(EXEAT, READER);
        fs::remove_file(gate.path("policy.yaml")).unwrap();
        assert_refuses_to_start(gate, &["policy.yaml"]).await;

        let folder = lab.folder();
        for name in ["policy.yaml", "exeat.yaml"] {
            fs::write(folder.join(name), READER).unwrap();
        }
        let output = soon("serve to refuse", lab.program(EXEAT).arg("serve").dir(folder)).await;
        output.exits(2);
        assert!(output.stderr.contains("exeat init"));
    });
}

#[test]
fn a_bad_reload_keeps_the_old_policy_and_a_good_one_still_follows() {
    sealed(async |lab| {
        ok(lab.site("api.shop.example").host("docs.example"));
        let (gate, client) = start(lab, &SHOP.replace("[shop]", "[shop], reads: integrations")).await;
        let unset_key = SHOP.replace("SHOP_KEY", "UNSET_KEY");
        for bad in
            [Some(""), Some("agents: {"), Some("agents: {bot: {raeds: public}}"), Some(&unset_key), None]
        {
            match bad {
                Some(policy) => gate.write_policy(policy),
                None => fs::remove_file(gate.path("policy.yaml")).unwrap(),
            }
            client.post("https://api.shop.example/", "data").await.success();
            client.get("https://docs.example/").await.denied(403, "destination_not_allowed");
        }
        gate.wait_for_stderr("raeds").await;
        gate.write_policy(READER);
        client.get("https://docs.example/").await.success();
    });
}

#[test]
fn a_change_applies_to_the_next_request_on_an_open_connection() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example"));
        let (gate, client) = start(lab, SHOP).await;
        let mut tunnels = [client.h1("api.shop.example").await, client.h2("api.shop.example").await];
        for (agents, denial) in [
            ("bot: {integrations: [shop]}", None),
            ("bot: {integrations: ['shop:read']}", Some("not_authorized")),
            ("bot: {integrations: []}", Some("destination_not_allowed")),
            ("bot: {integrations: [shop], deny_hosts: ['*.shop.example']}", Some("destination_not_allowed")),
            ("other: {integrations: [shop]}", Some("not_authorized")),
            ("bot: {integrations: [shop]}", None),
        ] {
            gate.write_policy(&SHOP.replace("bot: {integrations: [shop]}", agents));
            for tunnel in &mut tunnels {
                assert_eq!(tunnel.post("/", "data").await.category(), denial, "{agents}");
            }
        }
        assert_eq!(origin.requests().len(), 4);
    });
}

#[test]
fn unbinding_by_an_edit_in_place_takes_the_key_and_the_base_url_away() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example"));
        let (gate, client) = start(lab, SHOP).await;
        let mut tunnel = client.h1("api.shop.example").await;
        tunnel.get("/").await.success();
        assert!(origin.last_request().header("authorization").is_some());

        fs::write(gate.path("policy.yaml"), SHOP.replace("[shop]", "[]")).unwrap();
        tunnel.get("/").await.success();
        assert_eq!(origin.last_request().header("authorization"), None);
        client.get("/to/shop/").bearer(client.token()).await.denied(403, "destination_not_allowed");
        let decisions = records(&gate, "decision");
        assert_ne!(decisions[0]["policy"], decisions[1]["policy"]);
    });
}

#[test]
fn a_policy_saved_before_its_key_file_applies_once_the_file_is_there() {
    sealed(async |lab| {
        ok(lab.site("api.shop.example"));
        let (gate, client) = start(lab, READER).await;
        gate.write_policy(&SHOP.replace("env: SHOP_KEY", "file: key"));
        assert!(client.post("https://api.shop.example/", "data").await.category().is_some());
        gate.write("key", key("shop"));
        let applied = repeat(async || client.post("https://api.shop.example/", "data").await.status == 200);
        tokio::time::timeout(std::time::Duration::from_secs(10), applied).await.expect("the new policy");
    });
}

#[test]
fn withdrawing_one_key_does_not_stop_the_unbinding_of_another_integration() {
    let policy =
        SHOP.replace("[shop]", "[shop, mail]") + "  mail: {hosts: [mail.example], credential: {file: key}}";
    sealed(async |lab| {
        ok(lab.site("api.shop.example"));
        let (gate, client) = with_session(lab.gate(EXEAT, &policy).file("key", key("mail"))).await;
        fs::remove_file(gate.path("key")).unwrap();
        gate.write_policy(&policy.replace("[shop, mail]", "[mail]"));
        client.post("https://api.shop.example/", "data").await.denied(403, "destination_not_allowed");
    });
}
