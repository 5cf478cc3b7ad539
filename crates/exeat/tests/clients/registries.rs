//! PyPI, npm and crates.io, each with one package: `demo`, whose greeting is "hello".

use std::collections::HashMap;
use std::fs;

use aws_lc_rs::digest::{SHA256, SHA512, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use exeat_lab::*;
use serde_json::{Value, json};

pub const WHEEL: &str = "/packages/demo-1.0-py3-none-any.whl";
pub const TARBALL: &str = "/demo/-/demo-1.0.0.tgz";
pub const CRATE: &str = "/crates/demo/1.0.0/download";

const HOSTS: [&str; 5] =
    ["pypi.org", "files.pythonhosted.org", "registry.npmjs.org", "index.crates.io", "static.crates.io"];
const BINARY: &str = "application/octet-stream";

/// A path, and the type and body of its answer.
type Page = (&'static str, (&'static str, Bytes));

pub async fn serve(lab: &Lab) -> Origin {
    let pages: HashMap<_, _> =
        [pypi(lab).await, npm(lab).await, crates_io(lab).await].concat().into_iter().collect();
    HOSTS.into_iter().fold(lab.site(HOSTS[0]), OriginBuilder::host).serve(move |request| {
        std::future::ready(match pages.get(request.uri().path()) {
            Some((kind, body)) => {
                respond(200, &[("content-type", kind), ("cache-control", "max-age=3600")], full(body.clone()))
            }
            None => respond(404, &[], full("")),
        })
    })
}

async fn pypi(lab: &Lab) -> Vec<Page> {
    let wheel = made_by(lab.program("python").args(["-c", include_str!("../proxy/build_wheel.py")])).await;
    let index =
        format!(r#"<a href="https://files.pythonhosted.org{WHEEL}#sha256={}">demo</a>"#, sha256(&wheel));
    vec![("/simple/demo/", ("text/html", index.into())), (WHEEL, (BINARY, wheel))]
}

async fn npm(lab: &Lab) -> Vec<Page> {
    let files = [
        ("package.json", r#"{"name": "demo", "version": "1.0.0"}"#),
        ("index.js", "exports.greeting = 'hello';"),
    ];
    let tarball = archive(lab, "package", &files).await;
    let dist = json!({
        "tarball": format!("https://registry.npmjs.org{TARBALL}"),
        "integrity": format!("sha512-{}", BASE64_STANDARD.encode(digest(&SHA512, &tarball))),
    });
    let versions = json!({"1.0.0": {"name": "demo", "version": "1.0.0", "dist": dist}});
    vec![
        page("/demo", &json!({"name": "demo", "dist-tags": {"latest": "1.0.0"}, "versions": versions})),
        page("/-/npm/v1/security/advisories/bulk", &json!({})),
        (TARBALL, (BINARY, tarball)),
    ]
}

async fn crates_io(lab: &Lab) -> Vec<Page> {
    let files = [
        ("Cargo.toml", "package = {name = 'demo', version = '1.0.0', edition = '2021'}"),
        ("src/lib.rs", r#"pub const GREETING: &str = "hello";"#),
    ];
    let packed = archive(lab, "demo-1.0.0", &files).await;
    let entry =
        json!({"name": "demo", "vers": "1.0.0", "deps": [], "features": {}, "cksum": sha256(&packed)});
    vec![
        page("/config.json", &json!({"dl": "https://static.crates.io/crates", "api": "https://crates.io"})),
        page("/de/mo/demo", &entry),
        (CRATE, (BINARY, packed)),
    ]
}

fn page(path: &'static str, body: &Value) -> Page {
    (path, ("application/json", body.to_string().into()))
}

fn sha256(bytes: &[u8]) -> String {
    const_hex::encode(digest(&SHA256, bytes))
}

async fn archive(lab: &Lab, top: &str, files: &[(&str, &str)]) -> Bytes {
    let folder = lab.folder();
    for (name, content) in files {
        let path = folder.join(top).join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    made_by(lab.program("tar").dir(folder).args(["-czf", "-", top])).await
}

async fn made_by(program: Program) -> Bytes {
    let output = program.await;
    output.success();
    output.stdout.into()
}
