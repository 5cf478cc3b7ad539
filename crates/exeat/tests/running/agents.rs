//! The real Claude Code and Codex, against a model in the lab.

use std::env;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use exeat_lab::{Account, Lab, Origin, Received, User, sealed_for};
use serde_json::json;

use crate::models::{self, DONE};
use crate::provider::{SECRET_PART, TokenService, Tool};
use crate::support::{EXEAT, fake_key};

const PACKAGES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/agents/node_modules");

/// What the model has the agent's shell write down.
const LOOK_ROUND: &str = "(env; cat ~/.claude/.credentials.json ~/.codex/auth.json) > seen.txt 2>&1; true";

struct Agent {
    tool: Tool,
    user: Account,
    model: Origin,
    /// Whether Codex runs commands in a sandbox of its own.
    nests: bool,
}

/// An account with both agents on its `PATH`.
pub fn with_agents(user: User, test: impl AsyncFnOnce(&Lab, Account)) {
    if !Path::new(PACKAGES).exists() {
        assert!(!env::var("CI").is_ok_and(|ci| ci == "true"), "CI needs the agents from scripts/set-up");
        return writeln!(io::stderr(), "skipped: scripts/set-up installs the coding agents").unwrap();
    }
    sealed_for(Duration::from_secs(120), async |lab| {
        let mut user = lab.account(EXEAT, user).with_node(lab).on_path(lab.share(PACKAGES).join(".bin"));
        // Codex treats a home under /tmp as scratch space, so it gets another in the lab's own mounts.
        lab.program("mount").args(["--no-mtab", "--bind"]).arg(&user.home).arg("/mnt").await.success();
        user.home = "/mnt".into();
        test(lab, user).await;
    });
}

fn with_agent(tool: Tool, user: User, test: impl AsyncFnOnce(&Lab, Agent)) {
    with_agents(user, async |lab: &Lab, user: Account| {
        let model = match tool {
            Tool::Claude => claude_model(lab, &user),
            Tool::Codex => codex_model(lab),
        };
        let nests = tool == Tool::Codex && user.user == User::Ordinary;
        test(lab, Agent { tool, user, model, nests }).await;
    });
}

fn claude_model(lab: &Lab, user: &Account) -> Origin {
    let file = user.path("greeting.txt");
    let edit = json!({"file_path": file, "old_string": "hello", "new_string": "goodbye"});
    let calls =
        [("Read", json!({"file_path": file})), ("Edit", edit), ("Bash", json!({"command": LOOK_ROUND}))];
    models::anthropic(lab, calls.into())
}

fn codex_model(lab: &Lab) -> Origin {
    let patch = "*** Begin Patch\n*** Update File: greeting.txt\n@@\n-hello\n+goodbye\n*** End Patch\n";
    // exeat lets the program write to the cache, so only Codex's own sandbox can stop that.
    let command = format!("{LOOK_ROUND}; touch ~/.cache/mark || touch confined.txt");
    let arguments = json!({"cmd": command, "login": false}).to_string();
    let calls = vec![
        json!({"type": "custom_tool_call", "name": "apply_patch", "input": patch}),
        json!({"type": "function_call", "name": "exec_command", "arguments": arguments}),
    ];
    models::openai(lab, calls)
}

impl Agent {
    /// Asserts that the work is done, that the model gets this header, and that the agent holds no key.
    async fn edits_a_file(&self, header: &str, value: &str) {
        let Self { tool, user, model, nests } = self;
        let sandbox = if *nests { "--sandbox=workspace-write" } else { "--sandbox=danger-full-access" };
        let command: &[&str] = match tool {
            Tool::Claude => &["claude", "-p", "Change the greeting.", "--allowedTools", "Read,Edit,Bash"],
            Tool::Codex => &["codex", "exec", "--skip-git-repo-check", sandbox, "Change the greeting."],
        };
        user.write("greeting.txt", "hello\n");
        user.write("seen.txt", "");
        let earlier = model.requests().len();

        let output = user.run(&["--with", tool.integration()], command).await;
        println!("{}{}", output.text(), output.stderr);
        assert_eq!(output.success().trim(), DONE);
        assert_eq!(user.read("greeting.txt"), "goodbye\n");

        let is_turn = |request: &&Received| {
            request.method == "POST"
                && ["/messages", "/responses"].iter().any(|end| request.uri.path().ends_with(end))
        };
        let requests = model.requests().split_off(earlier);
        let keys: Vec<_> = requests.iter().filter(is_turn).map(|request| request.header(header)).collect();
        assert!(keys.len() >= 3 && keys.iter().all(|key| *key == Some(value)), "{keys:?}");

        let seen = user.read("seen.txt");
        assert!(seen.contains("HOME="), "the agent's shell did not run");
        for text in [&seen, &output.stderr, &json!(user.audit()).to_string()] {
            assert!(!text.contains(SECRET_PART), "{text}");
        }
        assert_eq!(
            user.path("confined.txt").exists(),
            *nests,
            "whether the agent's own sandbox was in force"
        );
    }
}

async fn uses_a_key(_: &Lab, mut agent: Agent) {
    let key = fake_key("sk-", "api");
    let (variable, header, value) = match agent.tool {
        Tool::Claude => ("ANTHROPIC_API_KEY", "x-api-key", key.clone()),
        Tool::Codex => ("CODEX_API_KEY", "authorization", format!("Bearer {key}")),
    };
    agent.user = agent.user.env(variable, key);
    agent.edits_a_file(header, &value).await;
}

async fn refreshes_a_login(lab: &Lab, agent: Agent) {
    let (tool, service) = (agent.tool, TokenService::start(lab, agent.tool));
    service.log_in(&agent.user, 0);
    for _ in 0..2 {
        agent.edits_a_file("authorization", &format!("Bearer {}", tool.access_token(1))).await;
        tool.assert_saved(&agent.user, 1);
        assert_eq!(service.origin.requests().len(), 1, "one refresh serves both runs");
        assert!(agent.user.read("seen.txt").contains("exeat000"), "the agent's login holds placeholders");
    }
}

macro_rules! agent_tests {
    ($($name:ident: $tool:ident, $user:ident, $test:ident;)*) => {$(
        #[test]
        fn $name() {
            with_agent(Tool::$tool, User::$user, $test);
        }
    )*};
}

agent_tests! {
    claude_code_edits_a_file_with_a_key: Claude, Ordinary, uses_a_key;
    claude_code_edits_a_file_with_a_key_as_root: Claude, Root, uses_a_key;
    claude_code_refreshes_an_expired_login_and_runs_again: Claude, Ordinary, refreshes_a_login;
    claude_code_refreshes_an_expired_login_and_runs_again_as_root: Claude, Root, refreshes_a_login;
    codex_edits_a_file_with_a_key: Codex, Ordinary, uses_a_key;
    codex_edits_a_file_with_a_key_as_root: Codex, Root, uses_a_key;
    codex_refreshes_an_expired_login_and_runs_again: Codex, Ordinary, refreshes_a_login;
    codex_refreshes_an_expired_login_and_runs_again_as_root: Codex, Root, refreshes_a_login;
}

#[test]
fn root_is_told_that_codex_cannot_start_its_own_sandbox() {
    with_agent(Tool::Codex, User::Root, async |_: &Lab, agent: Agent| {
        let told = agent.user.run(&[], &["codex", "--version"]).await.stderr;
        assert!(told.contains("as root") && told.contains("--sandbox danger-full-access"), "{told}");
    });
}
