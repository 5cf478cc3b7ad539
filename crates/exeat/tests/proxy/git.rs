//! Real git, against `git http-backend` in the place of github.com.

use std::fs;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use exeat_lab::*;

use crate::support::*;

#[derive(Clone, Copy)]
enum Way {
    Proxy,
    BaseUrl,
}

struct Checkout<'a> {
    lab: &'a Lab,
    origin: Origin,
    _gate: Gate,
    client: Client,
    way: Way,
    bare: PathBuf,
    tree: PathBuf,
}

impl<'a> Checkout<'a> {
    async fn clone(lab: &'a Lab, binding: &str, way: Way) -> Self {
        let root = lab.folder();
        git::create(lab, &root, "acme/app.git", &[("README", "hello")]).await;
        let origin = lab.site("github.com").serve(git::backend(&root));
        let policy = format!("agents: {{bot: {{integrations: ['{binding}']}}}}");
        let (gate, client) = start(lab.gate(EXEAT, &policy).env("GH_TOKEN", key("ghp_"))).await;
        let url = match way {
            Way::Proxy => "https://github.com/acme/app.git".to_owned(),
            Way::BaseUrl => format!("http://bot:{}@{}/to/github/acme/app.git", client.token(), gate.listen),
        };
        let (bare, tree) = (root.join("acme/app.git"), lab.folder());
        let checkout = Self { lab, origin, _gate: gate, client, way, bare, tree };
        checkout.git(&["clone", &url, "."]).await.success();
        assert_eq!(fs::read_to_string(checkout.tree.join("README")).unwrap(), "hello");
        checkout
    }

    fn git(&self, args: &[&str]) -> Program {
        let git = match self.way {
            Way::Proxy => self.client.program("git"),
            Way::BaseUrl => self.lab.program("git"),
        };
        // With libcurl 7.88, git hangs when an HTTP/2 window closes within the last 2 KiB of a large push,
        // whatever the server: curl asks it for more after the end. A size of whole MiB invites that.
        git.dir(&self.tree).args(["-c", "http.version=HTTP/1.1"]).args(args)
    }

    async fn commit(&self, content: &[u8]) {
        fs::write(self.tree.join("data"), content).unwrap();
        self.git(&["add", "."]).await.success();
        self.git(&["commit", "--message=Add data"]).await.success();
    }
}

async fn clones_and_pushes(lab: &Lab, way: Way) {
    let checkout = Checkout::clone(lab, "github", way).await;
    // Past 1 MiB, git sends a probe and then chunks.
    for content in [noise(10), noise(3 * MIB)] {
        checkout.commit(&content).await;
        checkout.git(&["push"]).await.success();
        let stored = lab.program("git").dir(&checkout.bare).args(["show", "main:data"]).await;
        assert!(stored.stdout == content);
    }

    let requests = checkout.origin.requests();
    assert!(requests.iter().any(|request| request.body == b"0000"), "git sent no probe");
    for request in requests {
        let login = request.header("authorization").unwrap().strip_prefix("Basic ").unwrap();
        let login = String::from_utf8(BASE64_STANDARD.decode(login).unwrap()).unwrap();
        assert_eq!(login.split_once(':').unwrap().1, key("ghp_"));
    }
}

async fn refuses_a_push(lab: &Lab, way: Way) {
    let checkout = Checkout::clone(lab, "github:read", way).await;
    checkout.commit(b"new").await;
    let push = checkout.git(&["push"]).await;
    push.exits(128);
    for words in ["remote: exeat", "reads only", "policy", "not_authorized"] {
        assert!(push.stderr.contains(words), "{}", push.stderr);
    }
    assert!(checkout.origin.requests().iter().all(|request| !request.target().contains("receive-pack")));
    checkout.git(&["fetch"]).await.success();
}

#[test]
fn git_clones_and_pushes_by_proxy() {
    sealed(async |lab| clones_and_pushes(lab, Way::Proxy).await);
}

#[test]
fn git_clones_and_pushes_by_base_url() {
    sealed(async |lab| clones_and_pushes(lab, Way::BaseUrl).await);
}

#[test]
fn git_shows_why_a_read_binding_refuses_a_push_by_proxy() {
    sealed(async |lab| refuses_a_push(lab, Way::Proxy).await);
}

#[test]
fn git_shows_why_a_read_binding_refuses_a_push_by_base_url() {
    sealed(async |lab| refuses_a_push(lab, Way::BaseUrl).await);
}
