//! One table of requests, and one of texts, get the same answers at every entrance.

mod doors;
mod requests;
mod texts;

use exeat_lab::*;

use crate::support::*;

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases");

/// A command on the tables' policy. It is not started.
fn command(lab: &Lab) -> Gate {
    let read = |name| std::fs::read_to_string(format!("{CASES}/{name}")).unwrap();
    let policy = format!("{}network: {{extra_roots: {}}}", read("entrances.yaml"), lab.ca_file().display());
    lab.gate(EXEAT, &policy).file("entrances.txt", read("entrances.txt"))
}

/// A gate in this process, on the command's policy and state folder.
async fn library_session(command: &Gate) -> exeat::Session {
    let policy = exeat::Policy::load(command.path("policy.yaml")).unwrap();
    let gate = exeat::Gate::open(policy, command.state()).unwrap();
    gate.session().claim("customer", "cus_1").open().await.unwrap()
}

#[test]
fn a_denied_head_gets_a_whole_answer_in_both_versions() {
    sealed(async |lab| {
        let (_gate, client) = start(lab, "agents: {bot: {deny_hosts: [bad.example]}}").await;
        for mut tunnel in [client.h1("bad.example").await, client.h2("bad.example").await] {
            tunnel.request("HEAD", "/").await.denied(403, "destination_not_allowed");
        }
    });
}

#[test]
fn plain_http_is_off_unless_asked_for_and_never_carries_a_key_to_a_public_host() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example").host("docs.example").plain());
        let (gate, client) = start(lab, SHOP).await;
        for url in ["http://docs.example/", "http://api.shop.example/"] {
            client.get(url).await.denied(403, "destination_not_allowed");
        }
        assert_not_dialled(&origin);

        gate.write_policy(&SHOP.replace("[shop]", "[shop], plain_http: true"));
        client.post("http://api.shop.example/", "data").await.denied(403, "destination_not_allowed");
        client.get("http://api.shop.example/").await.success();
        assert_eq!(origin.last_request().header("authorization"), None);
    });
}
