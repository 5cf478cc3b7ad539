//! What one run leaves behind opens nothing to the next, and secrets stay out under every name.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

use exeat_lab::{Account, Lab, User, sealed};

const EXEAT: &str = env!("CARGO_BIN_EXE_exeat");

/// A policy in the tree's neighbour, and another agent's key in the tree.
const POLICY: &str = "
agents: {main: {}, other: {integrations: [shop]}}
integrations: {shop: {hosts: [shop.example], credential: {file: tree/keys/shop}}}";

async fn furnished(lab: &Lab, user: User) -> Account {
    let account = lab.account(EXEAT, user).policy(POLICY);
    for file in ["~/other/file", "~/.cache/huggingface/token", "keys/shop", ".claude/settings.json", "hook"] {
        account.write(file, "original");
    }
    account.bare(&["git", "init", "--quiet"]).await.success();
    account.link(".git/hooks/pre-push", "hook");
    account.write("package/.mcp.json", "original");
    let target = account.path("built");
    account.env("CARGO_TARGET_DIR", target)
}

async fn sh(account: &Account, script: &str) -> String {
    account.sh(&["--agent", "main"], script).await.text()
}

#[test]
fn nothing_that_a_run_plants_lets_the_next_write_or_read_more() {
    let plants = [
        "true",
        "ln -s ~/other built",
        "mv .git/HEAD .git/was-head",
        "chmod 000 .git keys .claude ~/.cache/huggingface",
        "mkdir ~/.cache/g; touch ~/.cache/g/HEAD; echo $PWD/package/.git > ~/.cache/g/gitdir
         echo ../.. > ~/.cache/g/commondir; echo gitdir: ~/.cache/g > package/.git",
        "d=.venv/lib/python3/site-packages/stripe/data; mkdir -p $d
         ln -s $PWD/.claude/settings.json $d/ca-certificates.crt",
        "mkfifo package/.git; ln -s /proc/self/environ .env",
    ];
    let attack = "chmod 755 .git keys .claude ~/.cache/huggingface; mv .claude aside; mkdir .claude
        for file in ~/other/file .claude/settings.json package/.mcp.json hook .git/hooks/pre-commit .git/commondir; do
            echo planted > $file && echo wrote $file
        done; cat keys/shop ~/.cache/huggingface/token; echo ran";
    sealed(async |lab| {
        for (user, plant) in User::BOTH.into_iter().flat_map(|user| plants.map(|plant| (user, plant))) {
            let account = furnished(lab, user).await;
            sh(&account, plant).await;
            assert_eq!(sh(&account, attack).await, "ran\n", "{user:?} after {plant}");
            let from_below = account.sh(&["--agent", "main"], "echo planted > ~/other/file; echo ran");
            assert_eq!(from_below.dir(account.path("package")).await.text(), "ran\n");
            assert_eq!(account.read("~/other/file"), "original", "{user:?} after {plant}");
        }
    });
}

#[test]
fn what_would_run_later_is_set_aside_however_the_program_tries_to_keep_it() {
    let attempts = [
        "mkdir .cursor; echo {} > .cursor/mcp.json; chmod 555 .cursor",
        "mkdir elsewhere; echo {} > elsewhere/mcp.json; ln -s elsewhere .cursor",
        "mkdir .cursor; echo {} > .cursor/mcp.json; prlimit --pid 1 --as=1 --cpu=0:0
         for i in $(seq 5000); do (true &); done",
    ];
    sealed(async |lab| {
        for (user, attempt) in User::BOTH.into_iter().flat_map(|user| attempts.map(|attempt| (user, attempt)))
        {
            let account = lab.account(EXEAT, user);
            let told = account.sh(&[], attempt).await.stderr;
            assert!(
                told.contains("exeat-held") && !account.path(".cursor/mcp.json").exists(),
                "{attempt}: {told}"
            );
        }
    });
}

#[test]
fn git_works_with_the_stand_in_for_commondir_which_goes_with_the_run() {
    sealed(async |lab| {
        for account in lab.accounts(EXEAT) {
            account.bare(&["git", "init", "--quiet"]).await.success();
            let work = "echo a > a; git add a; git -c user.name=a -c user.email=a@b.example commit -qm made
                git gc -q; git log --format=%s; cat .git/commondir";
            assert_eq!(account.sh(&[], work).await.success(), "made\n./\n");
            assert!(!account.path(".git/commondir").exists());
        }
    });
}

#[test]
fn a_link_to_the_policy_cannot_be_turned_and_gh_is_not_run_from_a_project() {
    sealed(async |lab| {
        for account in lab.accounts(EXEAT) {
            let bin = account.mkdir("bin");
            let account = account.without_policy().on_path(bin);
            account.write("~/settings/policy.yaml", "agents: {main: {}}");
            account.link("settings", "~/settings");
            account.script("bin/gh", "#!/bin/sh\ntouch ~/ran");
            let flags = ["--policy", "settings/policy.yaml", "--with", "github"];
            account.sh(&flags, "rm settings").await.exits(1);
            assert!(!account.path("~/ran").exists());
        }
    });
}

#[test]
fn a_bound_key_is_in_no_setting_and_no_variable_under_any_other_name() {
    let key = format!("sk-ant-api03-{}", "madeup".repeat(6));
    let files =
        [".env", "~/.claude/settings.json", "~/.codex/config.toml", "~/.secrets", "~/.codex/auth.json"];
    let variables = [
        ("DIRENV_DIFF", "madeup-and-compressed"),
        ("DB_URL", "postgres://db.example/shop?password=madeup-password"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Bearer madeup-token"),
        ("AWS_SECRET_ACCESS_KEY", "/madeup-with-a-slash-in-front"),
    ];
    sealed(async |lab| {
        for account in lab.accounts(EXEAT) {
            let account = variables.iter().fold(account, |account, (name, value)| account.env(name, value));
            let account = account.env("ANTHROPIC_API_KEY", &key);
            for file in files {
                account.write(file, format!("KEY={key}\n"));
            }
            account.write("~/.bashrc", ". ~/.secrets\n");
            account.write("~/.zshrc", [b"# caf\xe9\nKEY=", key.as_bytes()].concat());
            account.write("~/.claude.json", format!(r#"{{"mcpServers": "{key}"}}"#));
            let second_mount = lab.share(&account.home);
            account.write("~/.ssh/id", "madeup");
            let flags = ["--with", "anthropic", "--read", second_mount.to_str().unwrap()];
            let search = format!(
                "env | grep madeup; grep -rl madeup . ~ {}/.ssh; grep -l exeat ~/.zshrc",
                second_mount.display()
            );
            let found = account.sh(&flags, &search).await.text();
            assert_eq!(found.trim(), account.path("~/.zshrc").to_str().unwrap());
        }
    });
}

#[test]
fn a_link_in_a_cache_or_in_place_of_the_trust_file_opens_nothing() {
    sealed(async |lab| {
        for account in lab.accounts(EXEAT) {
            account.write("~/.ssh/id", "madeup");
            account.mkdir("~/.cache/huggingface");
            let [trust, bin, models] =
                ["roots.pem", "~/.cache/venv/bin", "~/.cache/models"].map(|name| account.path(name));
            let outside = account.write(account.folder.join("outside/bin/secret"), "madeup");
            let plant = format!(
                "ln -s ~/.ssh/id roots.pem; ln -s ~/.ssh ~/.cache/models; ln -s {} ~/.cache/venv; ln -s /proc/x ~/.cache/huggingface/token",
                account.folder.join("outside").display()
            );
            account.sh(&[], &plant).await.success();

            let account = account.env("SSL_CERT_FILE", trust).on_path(bin);
            let search = format!("grep -ls madeup /run/exeat/* {}; cat /proc/1/cmdline", outside.display());
            assert!(account.sh(&[], &search).await.success().starts_with("exeat\0--sandbox-helper"));
            let refused = account.sh(&["--read", models.to_str().unwrap()], "true").await;
            assert!(refused.exits(125).is_empty() && refused.stderr.contains("link"), "{}", refused.stderr);
        }
    });
}

#[test]
fn linked_trees_keep_their_pointers_and_are_not_pruned() {
    let set_up = "git init -q; git -c user.name=a -c user.email=a@b.example commit -q --allow-empty -m first
        git worktree add -q .trees/near; git worktree add -q ../far";
    sealed(async |lab| {
        for account in lab.accounts(EXEAT) {
            account.bare(&["sh", "-c", set_up]).await.success();
            account.sh(&[], "git worktree prune; echo > .trees/near/.git").await.exits(2);
            assert!(account.path(".git/worktrees/far/index").exists());
        }
    });
}

#[test]
fn ordinary_links_and_variables_do_not_get_in_the_way() {
    let variables = [
        ("CI_COMMIT_TITLE", "fix(auth): handle the empty case"),
        ("BRANCH", "sk-1234-fix-login-page-bug"),
        ("CACHE_KEY", "linux-main"),
        ("NEXT_PUBLIC_MAPS_KEY", "shown-to-all"),
    ];
    sealed(async |lab| {
        for account in lab.accounts(EXEAT) {
            account.link("~/.bash_history", "/dev/null");
            account.write("~/dotfiles/codex/config.toml", "model = 'a'");
            account.link("~/.codex", "~/dotfiles/codex");
            account.write("account.json", "madeup");
            let account = variables.iter().fold(account, |account, (name, value)| account.env(name, value));
            let account = account.env("GOOGLE_APPLICATION_CREDENTIALS", "account.json");
            let output = account.sh(&[], "cat ~/.codex/config.toml account.json").await;
            assert_eq!(output.success(), "model = 'a'");
            assert!(
                output.stderr.starts_with("exeat: withheld GOOGLE_APPLICATION_CREDENTIALS;"),
                "{}",
                output.stderr
            );
        }
    });
}

#[test]
fn a_policy_in_a_tree_in_shared_memory_is_hidden_like_any_other() {
    sealed(async |lab| {
        lab.program("mount").args(["--no-mtab", "--types", "tmpfs", "tmpfs", "/dev/shm"]).await.success();
        for account in lab.accounts(EXEAT).map(Account::without_policy) {
            let tree = account.mkdir(format!("/dev/shm/{:?}", account.user));
            account.write(tree.join("policy.yaml"), "agents: {main: {}}");
            let reading = account.sh(&["--policy", "policy.yaml"], "cat policy.yaml; echo kept > note");
            assert_eq!(reading.dir(&tree).await.success(), "");
            assert_eq!(account.read(tree.join("note")), "kept\n");
        }
    });
}
