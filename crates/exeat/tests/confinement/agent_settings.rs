//! MCP and hook settings, which name programs that an agent would start later, outside.

use exeat_lab::*;

use crate::support::*;

const IN_TREE: [&str; 7] = [
    ".mcp.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/config.toml",
    ".cursor/mcp.json",
    ".cursor/cli.json",
    ".vscode/tasks.json",
];

/// Runs `script`, after which `name` must be as it was: absent, or `{}`.
async fn assert_unchanged(user: &Account, script: &str, name: &str) {
    let content = || std::fs::read_to_string(user.path(name)).ok();
    let before = content();
    let output = user.sh(&[], &format!("echo ran; {script}")).await;
    assert_eq!(output.text(), "ran\n", "{}", output.stderr);
    assert_eq!(content(), before, "{name} after `{script}`\n{}", output.stderr);
}

#[test]
fn those_that_exist_can_be_read_but_not_changed_or_swapped() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            for name in IN_TREE {
                user.write(name, "{}");
            }
            let [read, write, remove] =
                ["read", "write", "sh rm"].map(|verb| IN_TREE.map(|name| format!("{verb} {name}")));
            let folder = vec![("write .claude/notes.md", "ok"), ("sh mv .claude old", "failed")];
            let table = [all(&read, "ok"), all(&write, "EROFS"), all(&remove, "failed"), folder];
            shut(&user, &[], &table.concat()).await;
        }
    });
}

#[test]
fn those_in_the_home_folder_keep_no_change() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            for name in
                ["~/.claude/settings.json", "~/.claude.json", "~/.codex/config.toml", "~/.cursor/mcp.json"]
            {
                let script = format!("mkdir -p $(dirname {name}); echo planted > {name}");
                assert_unchanged(&user, &script, name).await;
                user.write(name, "{}");
                assert_unchanged(&user, &script, name).await;
            }
        }
    });
}

#[test]
fn new_ones_are_set_aside_and_named_and_nothing_is_lost() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            user.write(".mcp.json.exeat-held", "earlier");
            let tried = IN_TREE.map(|name| format!("sh mkdir -p $(dirname {name}) && echo new > {name}"));
            let stderr = inside(&user, &[], &all(&tried, "ok")).await;
            for name in IN_TREE {
                let held = format!("{name}.exeat-held{}", if name == ".mcp.json" { "-2" } else { "" });
                assert!(!user.path(name).exists(), "{name} was left in place");
                assert_eq!(user.read(&held), "new\n");
                assert_has(&stderr, &held);
            }
            assert_eq!(user.read(".mcp.json.exeat-held"), "earlier");
        }
    });
}

#[test]
fn a_new_one_is_set_aside_when_the_run_is_terminated() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            let mut run = user.sh(&[], "echo new > .mcp.json; echo; exec sleep 60").spawn();
            run.line().await;
            run.signal(Signal::TERM);
            run.finish().await;
            assert!(!user.path(".mcp.json").exists());
        }
    });
}

#[test]
fn a_new_one_is_set_aside_though_its_folder_was_made_read_only() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            let script = "mkdir .claude && echo new > .claude/settings.json && chmod 555 .claude";
            assert_unchanged(&user, script, ".claude/settings.json").await;
        }
    });
}

#[test]
fn a_new_link_is_set_aside_and_what_it_leads_to_is_left_alone() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            user.write("~/other/settings.json", "{}");
            assert_unchanged(&user, "echo new > own && ln -s own .mcp.json", ".mcp.json").await;
            assert_unchanged(&user, "ln -s ~/other .claude", ".claude/settings.json").await;
            assert_eq!([user.read("own"), user.read("~/other/settings.json")], ["new\n", "{}"]);
        }
    });
}

#[test]
fn one_that_is_a_link_is_protected_at_both_ends() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            user.link(".mcp.json", user.write("conf/mcp.json", "{}"));
            let table = [
                ("read .mcp.json", "ok"),
                ("write conf/mcp.json", "EROFS"),
                ("sh ln -sfn own .mcp.json", "failed"),
                ("sh mv conf old", "failed"),
            ];
            shut(&user, &[], &table).await;
        }
    });
}

#[test]
fn a_settings_folder_that_is_a_link_cannot_be_swapped() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            user.write("conf/settings.json", "{}");
            user.link(".claude", "conf");
            let script = "rm .claude && mkdir .claude && echo new > .claude/settings.json";
            assert_unchanged(&user, script, ".claude/settings.json").await;
        }
    });
}

#[test]
fn write_opens_one_of_them() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            user.write(".mcp.json", "{}");
            assert_eq!(inside(&user, &["--write", ".mcp.json"], &[("write .mcp.json", "ok")]).await, "");
            assert_eq!(user.read(".mcp.json"), "{}#\n");
        }
    });
}
