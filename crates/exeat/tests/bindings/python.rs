//! The Python package and its examples, in one run of pytest, since the SDKs are slow to import.

mod origins;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use exeat_lab::{Gate, Lab, sealed_for, text};

use crate::EXEAT;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bindings/python");

/// A folder for `PYTHONPATH`, with the package as a wheel lays it out.
fn installed(lab: &Lab) -> PathBuf {
    let folder = lab.folder();
    let package = folder.join("exeat");
    fs::create_dir(&package).unwrap();
    for source in fs::read_dir(Path::new(ROOT).join("bindings/python/exeat")).unwrap().map(Result::unwrap) {
        symlink(source.path(), package.join(source.file_name())).unwrap();
    }
    let module = Path::new(EXEAT).with_file_name("libexeat_python.so");
    assert!(module.exists(), "this test needs `cargo build --workspace --lib`");
    symlink(module, package.join("_native.abi3.so")).unwrap();
    folder
}

fn with_tls(lab: &Lab, gate: Gate) -> Gate {
    let (certificate, key) = lab.ca.mint(&["localhost"]);
    let gate = gate.file("tls.crt", certificate.pem()).file("tls.key", key.serialize_pem());
    let [certificate, key] = ["tls.crt", "tls.key"].map(|name| gate.path(name));
    gate.env("EXEAT_TLS_CERT", certificate).env("EXEAT_TLS_KEY", key)
}

#[test]
fn the_package_and_its_examples_work_with_real_clients() {
    sealed_for(Duration::from_secs(300), async |lab| {
        let key = "Zq7x".repeat(9);
        let (openai, anthropic) = (origins::openai(lab), origins::anthropic(lab));
        origins::web(lab);
        let stranger = lab.site("stranger.example").serve(async |_| text("thanks"));

        let on_port = |port: u16, policy: &str| {
            let mut gate = lab.gate(EXEAT, policy).env("OPENAI_API_KEY", &key);
            gate.listen.set_port(port);
            gate.admin.set_port(port + 1);
            gate
        };
        let gate = on_port(8484, include_str!("python/policy.yaml")).start().await;
        let example = include_str!("../../../../examples/python/policy.yaml");
        let examples_gate = on_port(8584, example).agent("support").start().await;
        let tls_gate = with_tls(lab, on_port(8684, "agents: {reader: {}}")).agent("reader").start().await;

        let pytest = lab.program("python").args(["-m", "pytest", "-q", "--tb=short", TESTS]);
        let output = pytest
            .args(["-p", "no:cacheprovider", "-p", "exeat.pytest_plugin", "-p", "pytester"])
            .env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
            .env("PYTHONPATH", installed(lab))
            .env("LAB_ADMIN_TOKEN", gate.admin_token())
            .env("LAB_EXAMPLES_GATE", format!("http://{}", examples_gate.listen))
            .env("LAB_TLS_GATE", format!("https://localhost:{}", tls_gate.listen.port()))
            .await;
        println!("{}", output.success());

        assert_eq!(stranger.connections(), []);
        for model in [openai, anthropic] {
            assert!(!model.requests().is_empty());
            for request in model.requests() {
                assert!(request.header("authorization").unwrap().ends_with(&key));
                assert_eq!(request.header("proxy-authorization"), None);
                assert!(!request.text().contains("AKIA"));
            }
        }
    });
}
