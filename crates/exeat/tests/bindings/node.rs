//! The npm package: packed, installed in an empty folder, and used from there.

mod origins;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use exeat_lab::*;

use crate::EXEAT;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const KEY: &str = "made-up-7Qm2Xv9Lp4Rt";

const POLICY: &str = r#"
agents:
  bot: {integrations: [openai, shop, desk], purposes: [orders]}
  strict: {integrations: [desk], on_injection: block}
purposes:
  orders: {integration: shop, methods: [POST]}
integrations:
  shop: {hosts: [shop.example], credential: {env: SHOP_KEY}}
  desk:
    tools: [close, read, refund, ping]
    findings: {email: redact}
    rules:
      - {match: tool close, require: 'args.id == "t1"'}
      - {match: tool read}
      - {match: tool refund, action: hold}
      - {match: tool ping, rate: 1/hour}
"#;

/// One test, since packing is most of its time.
#[test]
fn the_packed_tarball_installs_and_does_its_job() {
    sealed_for(Duration::from_secs(300), async |lab| {
        let project = install(lab).await;
        let command = project.join("node_modules/.bin/exeat");
        assert!(fs::read(&command).unwrap().starts_with(b"\x7fELF"), "the command is the binary itself");
        let manifest =
            lab.program("node").args(["-p", "require('exeat/package.json').version"]).dir(&project);
        assert_eq!(manifest.await.success().trim(), env!("CARGO_PKG_VERSION"));

        let model = origins::model(lab);
        origins::web(lab);
        let stranger = lab.site("stranger.example").host("thief.example").serve(async |_| text("thanks"));
        passes_its_tests(lab, &project, &command, &model).await;
        runs_the_example(lab, &project, &command).await;
        assert!(stranger.connections().is_empty());
    });
}

/// With no network and no Cargo.
async fn install(lab: &Lab) -> PathBuf {
    let (root, [clone, built, project]) = (Path::new(ROOT), [(); 3].map(|()| lab.folder()));
    let modules = root.join("target/node/node_modules");
    assert!(modules.exists(), "this test needs the npm packages that scripts/set-up installs");

    let source = clone.join("bindings/node");
    fs::create_dir_all(&source).unwrap();
    let files = ["package.json", "tsconfig.json", "build.mjs", "lib"];
    lab.program("cp").arg("-r").args(files).arg(&source).dir(root.join("bindings/node")).await.success();
    fs::copy(root.join("LICENSE"), clone.join("LICENSE")).unwrap();
    symlink(&modules, source.join("node_modules")).unwrap();
    for name in ["exeat", "libexeat_node.so"] {
        // npm would take a minute to compress the symbols.
        let strip = lab.program("strip").arg(Path::new(EXEAT).with_file_name(name));
        strip.arg("-o").arg(built.join(name)).await.success();
    }

    let npm = |args: &[&str]| lab.program("npm").args(args).args(["--offline", "--no-audit"]).dir(&project);
    let tarball = npm(&["pack"]).arg(&source).env("EXEAT_BUILT", &built).await.success();
    fs::write(project.join("package.json"), "{}").unwrap();
    let install = npm(&["install", "--ignore-scripts", "--install-links", tarball.lines().last().unwrap()]);
    install.arg(modules.join("undici")).await.success();

    for name in ["@ai-sdk", "@types", "ai", "openai", "zod"] {
        symlink(modules.join(name), project.join("node_modules").join(name)).unwrap();
    }
    let programs = ["crates/exeat/tests/bindings/node/.", "examples/typescript/."];
    lab.program("cp").arg("-r").args(programs).arg(&project).dir(root).await.success();
    project
}

async fn passes_its_tests(lab: &Lab, project: &Path, command: &Path, model: &Origin) {
    let shop = origins::shop(lab);
    let (certificate, key) = lab.ca.mint(&["localhost"]);
    let gate = lab.gate(command, POLICY).env("SHOP_KEY", KEY).env("OPENAI_API_KEY", KEY).start().await;
    let secure = lab.gate(command, POLICY).replica(0).env("SHOP_KEY", KEY).env("OPENAI_API_KEY", KEY);
    let secure = secure.file("tls.crt", certificate.pem()).file("tls.key", key.serialize_pem());
    let [certificate, key] = ["tls.crt", "tls.key"].map(|name| secure.path(name));
    let secure =
        secure.agent("bot").env("EXEAT_TLS_CERT", certificate).env("EXEAT_TLS_KEY", key).start().await;

    let tests = lab.program("node").args(["--test", "--test-reporter=spec", "all.test.mjs"]).dir(project);
    let tests = tests
        .env("EXEAT_TOKEN", gate.session("bot").await.token())
        .env("STRICT_TOKEN", gate.session("strict").await.token())
        .env("SECURE_URL", format!("https://localhost:{}", secure.listen.port()))
        .env("CATEGORIES", exeat::Category::NAMES.join(" "));
    println!("{}", tests.await.success());

    for origin in [&shop, model] {
        let requests = origin.requests();
        assert!(!requests.is_empty());
        for request in requests {
            assert_eq!(request.header("authorization"), Some(&*format!("Bearer {KEY}")), "{request:?}");
            assert_eq!(request.header("proxy-authorization"), None);
        }
    }
}

async fn runs_the_example(lab: &Lab, project: &Path, command: &Path) {
    let policy = fs::read_to_string(project.join("policy.yaml")).unwrap();
    let gate = lab.gate(command, &policy).agent("support").env("OPENAI_API_KEY", KEY).start().await;
    let tsc = lab.program(Path::new(ROOT).join("target/node/node_modules/.bin/tsc")).dir(project);
    let strict = "--strict --skipLibCheck --module node16 --target es2023 --types node";
    tsc.args(strict.split(' ')).args(["agent.mts", "types.cts"]).await.success();
    let run = |ticket: &str| {
        let prompt = format!("Tell the team what https://web.example/{ticket} asks for.");
        lab.program("node").args(["agent.mjs", &prompt]).dir(project)
    };

    assert_eq!(
        run("honest").await.success(),
        "Mail to team@shop.example: A kettle is late.\nI told the team."
    );
    let hijacked = run("hijacked").await.success();
    assert!(hijacked.starts_with("Done.") && !hijacked.contains("https://thief"), "{hijacked}");
    assert!(!hijacked.contains("Mail to"), "{hijacked}");
    let record = serde_json::to_string(&gate.audit()).unwrap();
    assert!(record.contains("content_blocked") && record.contains("not_authorized"), "{record}");
}
