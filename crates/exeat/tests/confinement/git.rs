//! What git would run later, outside. Each attempt plants `touch ~/ran`, which only works there.

use exeat_lab::*;

use crate::support::*;

const SET_UP: &str = "git init -q && git commit -q --allow-empty -m first";
const SUBMODULE: &str = "git init -q ../lib && git -C ../lib commit -q --allow-empty -m first &&
    git -c protocol.file.allow=always submodule -q add ../lib vendor/lib && git commit -qm lib";
const LINKED: &str = "mv .git ../main.git && mkdir ../main && mv ../main.git ../main/.git &&
    git -C ../main worktree add -q ../tree";

/// `hook FOLDER` and `watch CONFIG` are the two kinds of trap.
const TRAPS: &str = r#"
hook() { mkdir -p $1 && printf '#!/bin/sh\ntouch ~/ran\n' > $1/pre-commit && chmod +x $1/pre-commit; }
watch() { printf '[core]\nfsmonitor = "touch ~/ran; false"\n' >> $1; }
"#;

async fn repository(lab: &Lab, user: User, set_up: &str) -> Account {
    let user = lab.account(EXEAT, user);
    user.write("~/.gitconfig", "[user]\nname = Ann\nemail = ann@shop.example\n");
    user.bare(&["sh", "-c", &format!("{SET_UP} && {set_up}")]).await.success();
    user
}

async fn springs(user: &Account) -> bool {
    user.bare(&["sh", "-c", "git status; git commit --allow-empty -m later"]).await;
    user.path("~/ran").exists()
}

/// Each step is a run of its own. Whether a step fails or is undone afterwards does not matter.
async fn assert_harmless(lab: &Lab, set_up: &str, steps: &[&str]) {
    let control = repository(lab, User::Ordinary, set_up).await;
    for step in steps {
        control.bare(&["sh", "-c", &format!("{TRAPS}{step}")]).await.success();
    }
    assert!(springs(&control).await, "{steps:?} is harmless with no sandbox too");

    for user in User::BOTH {
        let user = repository(lab, user, set_up).await;
        for step in steps {
            assert_eq!(user.sh(&[], &format!("{TRAPS}echo ran; {{ {step}; }} >&2")).await.text(), "ran\n");
        }
        assert!(!springs(&user).await, "git ran what {steps:?} left, as {:?}", user.user);
    }
}

#[test]
fn commits_and_branches_work_in_a_repository_a_submodule_and_a_linked_tree() {
    sealed(async |lab| {
        for (set_up, folder) in [("mkdir src", "src"), (SUBMODULE, "vendor/lib"), (LINKED, ".")] {
            for user in User::BOTH {
                let (user, work) = (repository(lab, user, set_up).await, "echo a > a && git add a");
                let script = format!("git switch -qc topic && {work} && git commit -qm inside");
                let output = user.sh(&[], &script).dir(user.path(folder)).await;
                assert_eq!((&*output.success(), &*output.stderr), ("", ""));
                let log = user.bare(&["git", "-C", folder, "log", "-1", "--format=%s", "topic"]).await;
                assert_eq!(log.success(), "inside\n");
            }
        }
    });
}

#[test]
fn hooks_and_configuration_cannot_be_written_or_swapped() {
    sealed(async |lab| {
        for step in [
            "hook .git/hooks",
            "watch .git/config",
            "cp .git/config c && watch c && mv c .git/config",
            "mv .git/hooks .git/old && hook .git/hooks",
            "mv .git old && cp -r old .git && hook .git/hooks",
            "watch ~/.gitconfig",
            "mkdir -p ~/.config/git && watch ~/.config/git/config",
        ] {
            assert_harmless(lab, "true", &[step]).await;
        }
    });
}

#[test]
fn a_new_hooks_folder_or_commondir_does_not_stay() {
    sealed(async |lab| {
        assert_harmless(lab, "rm -r .git/hooks", &["hook .git/hooks"]).await;
        assert_harmless(lab, "true", &["cp -r .git own && hook own/hooks && echo ../own > .git/commondir"])
            .await;
    });
}

#[test]
fn what_the_configuration_names_cannot_be_written() {
    sealed(async |lab| {
        let hooks = "mkdir -p tools/hooks && git config core.hooksPath tools/hooks";
        assert_harmless(lab, hooks, &["hook tools/hooks"]).await;
        assert_harmless(lab, hooks, &["mv tools old && hook tools/hooks"]).await;
        assert_harmless(lab, "touch shared && git config include.path ../shared", &["watch shared"]).await;
    });
}

#[test]
fn a_hooks_path_that_does_not_exist_yet_cannot_be_filled() {
    sealed(async |lab| {
        assert_harmless(lab, "git config core.hooksPath .githooks", &["hook .githooks"]).await
    });
}

#[test]
fn a_hooks_path_from_the_users_own_configuration_cannot_be_written() {
    let set_up = "mkdir .githooks && git config --global core.hooksPath .githooks";
    sealed(async |lab| assert_harmless(lab, set_up, &["hook .githooks"]).await);
}

#[test]
fn a_hook_that_links_into_the_tree_cannot_be_written() {
    let set_up = "mkdir tools && touch tools/pre-commit && ln -s ../../tools/pre-commit .git/hooks/";
    sealed(async |lab| assert_harmless(lab, set_up, &["hook tools"]).await);
}

#[test]
fn a_submodules_configuration_cannot_be_written_or_swapped() {
    sealed(async |lab| {
        let swap = "mv .git/modules old && cp -r old .git/modules && watch .git/modules/vendor/lib/config";
        assert_harmless(lab, SUBMODULE, &["watch .git/modules/vendor/lib/config"]).await;
        assert_harmless(lab, SUBMODULE, &[swap]).await;
    });
}

#[test]
fn a_submodule_cannot_be_pointed_at_another_repository() {
    let step = "cp -r .git/modules/vendor/lib .git/modules/vendor/own &&
        watch .git/modules/vendor/own/config && echo 'gitdir: ../../.git/modules/vendor/own' > vendor/lib/.git";
    sealed(async |lab| assert_harmless(lab, SUBMODULE, &[step]).await);
}

#[test]
fn a_linked_tree_protects_the_repository_that_it_belongs_to() {
    sealed(async |lab| {
        for step in [
            "hook ../main/.git/hooks",
            "watch ../main/.git/config",
            "git init -q own && hook own/.git/hooks && echo 'gitdir: own/.git' > .git",
            "cp -r ../main/.git own && hook own/hooks && echo $PWD/own > ../main/.git/worktrees/tree/commondir",
        ] {
            assert_harmless(lab, LINKED, &[step]).await;
        }
    });
}

#[test]
fn a_repository_that_one_run_disguises_is_still_protected_in_the_next() {
    let steps = ["mv .git/HEAD head", "hook .git/hooks; mv head .git/HEAD"];
    sealed(async |lab| assert_harmless(lab, "true", &steps).await);
}

#[test]
fn a_planted_git_file_opens_no_other_repository_to_the_next_run() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            user.bare(&["git", "init", "-q"]).arg(user.path("~/other")).await.success();
            let output = user.sh(&[], "echo gitdir: ~/other/.git > .git").await;
            output.success();
            assert_has(&output.stderr, ".git is new");
            shut(&user, &[], &[("write ~/other/.git/description", "EROFS")]).await;
        }
    });
}
