//! Where the program can write, and what lasts.

use exeat_lab::*;

use crate::support::*;

#[test]
fn nothing_outside_the_tree_can_be_changed() {
    sealed(async |lab| {
        for flags in BOTH_MODES {
            for user in lab.accounts(EXEAT) {
                mount_at(lab, &user, "/mnt").await;
                for name in
                    ["/mnt/a", "~/docs/a", "~/.bashrc", "~/.gitconfig", "~/.config/tool/a", "~/.cargo/bin/a"]
                {
                    user.write(name, "");
                }
                user.link("shortcut", "~/docs/a");
                let written = [
                    "write /mnt/a",
                    "write /mnt/new",
                    "write ~/docs/a",
                    "write shortcut",
                    "write ~/.bashrc",
                    "write ~/.zshrc",
                    "write ~/.gitconfig",
                    "write ~/.config/tool/a",
                    "write ~/.cargo/bin/a",
                ];
                let changed =
                    ["sh chmod 700 ~/docs/a", "sh ln ~/docs/a hard", "sh rm ~/.bashrc", "sh mv ~/docs ~/old"];
                shut(&user, flags, &[all(&written, "EROFS"), all(&changed, "failed")].concat()).await;
            }
        }
    });
}

#[test]
fn the_tree_is_written_for_real_and_temporary_folders_are_private() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            mount_at(lab, &user, "/var/tmp").await;
            let beside = user.write(user.folder.join("beside"), "theirs");
            let table = [
                ("sh mkdir a b && echo kept > a/f && mv a/f b/f", "ok"),
                (&format!("read {}", beside.display()), "nothing"),
                (&format!("write {}", beside.display()), "ok"),
                ("write /var/tmp/own", "ok"),
                ("sh mkdir ~/.config/autostart && touch ~/.config/autostart/a", "ok"),
            ];
            inside(&user, &[], &table).await;
            assert_eq!([user.read("b/f"), user.read(beside)], ["kept\n", "theirs"]);
            assert!(!user.path("/var/tmp/own").exists());
            assert_eq!(user.home.read_dir().unwrap().count(), 0, "the home folder was changed");
        }
    });
}

#[test]
fn write_and_read_open_what_they_name_and_no_more() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            for name in ["~/out/a", "~/docs/a", "~/docs/b", "../data/a", "../other/a"] {
                user.write(name, "-");
            }
            let table = [
                ("write ~/out/new", "ok"),
                ("write ~/docs/a", "ok"),
                ("write ~/docs/b", "EROFS"),
                ("read ../data/a", "ok"),
                ("write ../data/a", "EROFS"),
                ("read ../other/a", "nothing"),
            ];
            inside(
                &user,
                &["--write", "../home/out", "--write", "../home/docs/a", "--read", "../data"],
                &table,
            )
            .await;
            assert_eq!([user.read("~/out/new"), user.read("~/docs/a")], ["#\n", "-#\n"]);
        }
    });
}

#[test]
fn a_path_that_cannot_be_opened_is_refused_by_name() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            for flags in [["--write", "absent"], ["--read", "absent"], ["--write", "/"], ["--read", "/proc"]]
            {
                let output = user.run(&flags, &["echo", "ran"]).await;
                assert_eq!(output.exits(125), "");
                assert_has(&output.stderr, &format!("{} cannot be opened", flags[1]));
            }
        }
    });
}

#[test]
fn caches_last_from_run_to_run_whether_or_not_they_existed() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            user.mkdir("~/.npm/_cacache");
            let moved = user.mkdir("~/wheels");
            let user = user.env("PIP_CACHE_DIR", moved);
            let caches = ["~/.npm/_cacache", "~/wheels", "~/.cache", "~/.cargo/registry", "~/go/pkg"];
            for verb in ["write", "read"] {
                inside(&user, &[], &all(&caches.map(|cache| format!("{verb} {cache}/a")), "ok")).await;
            }
            assert_eq!([user.read("~/.npm/_cacache/a"), user.read("~/wheels/a")], ["#\n"; 2]);
            assert!(!user.path("~/.cache").exists());
        }
    });
}

#[test]
fn a_link_left_in_place_of_a_cache_opens_nothing_to_the_next_run() {
    sealed(async |lab| {
        for (variable, cache) in [("CARGO_TARGET_DIR", "target"), ("UV_CACHE_DIR", "~/.cache/uv")] {
            for user in lab.accounts(EXEAT) {
                user.mkdir("~/.cache");
                user.write("~/bin/tool", "");
                let path = user.path(cache);
                let user = user.env(variable, path);
                user.sh(&[], &format!("ln -s ~/bin {cache}")).await;
                shut(&user, &[], &[("write ~/bin/tool", "EROFS")]).await;
            }
        }
    });
}

#[test]
fn a_folder_of_the_tree_stays_writable_when_it_is_on_path() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            let bin = user.mkdir(".venv/bin");
            inside(&user.on_path(bin), &[], &[("write .venv/bin/tool", "ok")]).await;
        }
    });
}

#[test]
fn the_home_folder_is_too_wide_for_a_working_tree() {
    sealed(async |lab| {
        for mut user in lab.accounts(EXEAT) {
            user.tree = user.home.clone();
            for name in ["docs/a", ".bashrc", ".ssh/id", ".git/HEAD"] {
                user.write(name, "-");
            }
            let always = [("write .bashrc", "EROFS"), ("read .ssh/id", "nothing"), ("read docs/a", "ok")];
            let stderr = inside(&user, &[], &[&always[..], &[("write docs/a", "EROFS")]].concat()).await;
            assert_has(&stderr, "`--write .` opens it");

            let opened = [("write docs/a", "ok"), ("write .zshrc", "ok")];
            let stderr = inside(&user, &["--write", "."], &[&always[..], &opened].concat()).await;
            assert_eq!(user.read("docs/a"), "-#\n");
            assert!(!user.path(".zshrc").exists(), "a new start-up file was left in place");
            assert_has(&stderr, ".zshrc.exeat-held");
            outside(&user, &always).await;
        }
    });
}
