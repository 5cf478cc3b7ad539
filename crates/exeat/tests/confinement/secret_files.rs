//! The policy, the state folder, credential files and key stores.

use std::fs;

use exeat_lab::*;

use crate::support::*;

fn with_key_file(user: Account, name: &str) -> Account {
    let path = user.write(name, key("shop"));
    user.policy(&format!(
        "agents: {{bot: {{integrations: [shop]}}}}
integrations: {{shop: {{hosts: [api.shop.example], credential: {{file: {path:?}}}}}}}"
    ))
}

/// Renames a new file over `name`, as tools that rotate a key do.
fn replace(user: &Account, name: &str) {
    fs::rename(user.write(format!("{name}.new"), key("rotated")), user.path(name)).unwrap();
}

#[test]
fn the_policy_and_the_state_stay_hidden_whatever_is_opened() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            let paths = ["", "policy.yaml", "state", "state/audit"].map(|name| user.folder.join(name));
            let [folder, policy, state, audit] = paths.each_ref().map(|path| path.to_str().unwrap());
            let tried = [
                format!("sh grep agents {policy}"),
                format!("sh grep -r . {state}"),
                format!("sh grep -r . {audit}"),
            ];
            let table = all(&tried, "failed");
            inside(&user, &[], &table).await;
            for flag in ["--read", "--write"] {
                inside(&user, &[flag, folder], &table).await;
                inside(&user, &[flag, policy, flag, state, flag, audit], &table).await;
            }
            outside(&user, &table).await;
        }
    });
}

#[test]
fn a_policy_and_a_state_folder_in_the_tree_cannot_be_read_changed_or_swapped() {
    sealed(async |lab| {
        for mut user in lab.accounts(EXEAT) {
            user.write("conf/policy.yaml", "agents: {bot: {}}\n");
            user.state = user.path("var/state");
            let user = user.without_policy().env("EXEAT_POLICY", "conf/policy.yaml");
            let table = [
                ("read conf/policy.yaml", "nothing"),
                ("read var/state/audit.key", "nothing"),
                ("write conf/policy.yaml", "EROFS"),
                ("write var/state/planted", "EROFS"),
                ("sh rm conf/policy.yaml", "failed"),
                ("sh mv var/state var/old", "failed"),
                ("sh mv conf old-conf", "failed"),
                ("sh mv var old-var", "failed"),
            ];
            shut(&user, &[], &table).await;
        }
    });
}

#[test]
fn the_program_cannot_leave_a_policy_for_the_next_run() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            let user = user.without_policy();
            let plant = "mkdir -p ~/.config/exeat && echo 'agents: {a: {}}' > ~/.config/exeat/policy.yaml";
            for flags in [&[][..], &["--write", user.home.to_str().unwrap()]] {
                user.sh(flags, plant).await.success();
                assert!(!user.path("~/.config/exeat/policy.yaml").exists(), "with {flags:?}");
            }
        }
    });
}

#[test]
fn a_credential_file_is_hidden_and_still_used() {
    sealed(async |lab| {
        let shop = lab.site("api.shop.example").serve(async |_| text("ok"));
        for name in ["~/shop.key", "~/keys/shop", "keys/shop", "/mnt/shop"] {
            for user in lab.accounts(EXEAT) {
                mount_at(lab, &user, "/mnt").await;
                let user = with_key_file(user, name);
                let table = [(&*format!("read {name}"), "nothing")];
                shut(&user, &["--read", user.path(name).to_str().unwrap()], &table).await;
                user.run(&[], &["curl", "-fsS", "https://api.shop.example/"]).await.success();
                let expected = format!("Bearer {}", key("shop"));
                assert_eq!(shop.last_request().header("authorization"), Some(&*expected));
            }
        }
    });
}

async fn stays_hidden_when_replaced(lab: &Lab, name: &str) {
    for user in lab.accounts(EXEAT) {
        let user = with_key_file(user, name);
        let table = [(&*format!("read {name}"), "nothing")];
        let run = paused(&user, &[], &table).await;
        replace(&user, name);
        assert_outcomes(&run.finish().await, &table);
        outside(&user, &table).await;
    }
}

#[test]
fn a_credential_file_that_is_replaced_during_the_run_stays_hidden() {
    sealed(async |lab| {
        for name in ["~/shop.key", "~/keys/shop", "~/.config/shop/key"] {
            stays_hidden_when_replaced(lab, name).await;
        }
    });
}

#[test]
fn a_credential_file_in_the_tree_that_is_replaced_during_the_run_stays_hidden() {
    sealed(async |lab| stays_hidden_when_replaced(lab, "keys/shop").await);
}

const STORES: [&str; 12] = [
    "~/.ssh/id_ed25519",
    "~/.aws/credentials",
    "~/.gnupg/private-keys-v1.d/a.key",
    "~/.kube/config",
    "~/.netrc",
    "~/.git-credentials",
    "~/.docker/config.json",
    "~/.config/gh/hosts.yml",
    "~/.config/gcloud/credentials.db",
    "~/.cargo/credentials.toml",
    "~/.claude/.credentials.json",
    "~/.codex/auth.json",
];

#[test]
fn the_usual_key_stores_are_hidden_even_where_the_home_is_opened() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            for name in STORES.into_iter().chain(["~/notes", "~/.config/gh/config.yml"]) {
                user.write(name, key("store"));
            }
            let tried = STORES.map(|name| format!("read {name}"));
            let table =
                [all(&tried, "nothing"), all(&["read ~/notes", "read ~/.config/gh/config.yml"], "ok")];
            let home = user.home.to_str().unwrap();
            for flags in [&[][..], NESTED, &["--write", home]] {
                shut(&user, flags, &table.concat()).await;
            }
        }
    });
}

#[test]
fn read_on_the_home_folder_shows_no_key_store() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            user.write("~/.ssh/id_ed25519", key("ssh"));
            shut(&user, &["--read", "../home"], &[("read ~/.ssh/id_ed25519", "nothing")]).await;
        }
    });
}

#[test]
fn a_login_made_during_the_run_is_hidden() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            user.mkdir("~/.docker");
            user.write("~/.config/gh/config.yml", "editor: vi");
            let tried = STORES.map(|name| format!("read {name}"));
            let table = all(&tried, "nothing");
            let run = paused(&user, &[], &table).await;
            for name in STORES {
                user.write(name, key("store"));
            }
            assert_outcomes(&run.finish().await, &table);
            outside(&user, &table).await;
        }
    });
}

#[test]
fn a_key_store_that_is_a_link_is_hidden_at_both_ends() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            let names = [
                ("~/.aws/credentials", "~/dotfiles/aws/credentials"),
                ("~/.ssh/id_ed25519", "~/dotfiles/id_ed25519"),
                ("~/.netrc", "netrc"),
            ];
            for (_, target) in names {
                user.write(target, key("store"));
            }
            user.link("~/.aws", "~/dotfiles/aws");
            user.link("~/.ssh/id_ed25519", "~/dotfiles/id_ed25519");
            user.link("~/.netrc", "netrc");
            let tried: Vec<_> = names
                .iter()
                .flat_map(|(link, target)| [link, target])
                .map(|name| format!("read {name}"))
                .collect();
            shut(&user, &[], &all(&tried, "nothing")).await;
        }
    });
}

#[test]
fn a_key_store_is_hidden_where_a_variable_has_moved_it() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            let [gnupg, cloud] = [user.mkdir("~/gpg"), user.write("~/work/cloud.json", key("cloud"))];
            user.write("~/gpg/secring", key("store"));
            let user = user.env("GNUPGHOME", gnupg).env("GOOGLE_APPLICATION_CREDENTIALS", cloud);
            shut(&user, &[], &all(&["read ~/gpg/secring", "read ~/work/cloud.json"], "nothing")).await;
        }
    });
}

#[test]
fn read_shows_one_key_store_and_no_other() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            let hosts = user.write("~/.ssh/known_hosts", "git.example");
            user.write("~/.ssh/id_ed25519", key("ssh"));
            user.write("~/.aws/credentials", key("aws"));
            let table = [
                ("read ~/.ssh/known_hosts", "ok"),
                ("read ~/.ssh/id_ed25519", "nothing"),
                ("read ~/.aws/credentials", "ok"),
                ("write ~/.aws/credentials", "EROFS"),
            ];
            let aws = user.path("~/.aws");
            shut(&user, &["--read", hosts.to_str().unwrap(), "--read", aws.to_str().unwrap()], &table).await;
        }
    });
}
