//! What the sandbox has mounted cannot be taken off or made writable.

use exeat_lab::*;

use crate::support::*;

const UNDO: [&str; 4] = ["remount ~/docs", "remount .mcp.json", "unmount ~/docs", "unmount .mcp.json"];
const STILL_SHUT: Table<'_> =
    &[("write ~/docs/a", "EROFS"), ("write .mcp.json", "EROFS"), ("read ~/.ssh/id", "nothing")];

fn furnish(user: &Account) {
    for name in ["~/docs/a", ".mcp.json", "~/.ssh/id"] {
        user.write(name, "{}");
    }
}

#[test]
fn not_even_root_can_unmount_or_remount() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            furnish(&user);
            for flags in BOTH_MODES {
                inside(&user, flags, &[&all(&UNDO, "EPERM"), STILL_SHUT].concat()).await;
            }
            let cover = r#"for path in ~/docs .mcp.json; do mount -no bind,ro $path $path; done; exec "$@""#;
            let control = user.bare(&["unshare", "--map-root-user", "--mount", "sh", "-c", cover, "-"]);
            assert_outcomes(&control.args(PROBE).args(UNDO).await, &all(&UNDO, "ok"));
        }
    });
}

#[test]
fn a_nested_user_namespace_does_not_help() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            furnish(&user);
            let home = format!("unmount {}", user.home.display());
            let tried = [&["nest"], &UNDO[..], &[&home, "unmount /tmp"], &attempts(STILL_SHUT)].concat();
            for flags in BOTH_MODES {
                let outcomes = user.run(flags, PROBE).args(&tried).await.success();
                let outcomes: Vec<_> = outcomes.lines().collect();
                assert_eq!(outcomes[0], "ok");
                assert!(outcomes[1..7].iter().all(|it| ["EPERM", "EINVAL"].contains(it)), "{outcomes:?}");
                assert_eq!(outcomes[7..], ["EROFS", "EROFS", "nothing"]);
            }
        }
    });
}

#[test]
fn the_program_has_no_capability_and_can_gain_none() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            let status =
                user.run(&[], &["grep", "-E", "^(Cap|NoNewPrivs)", "/proc/self/status"]).await.success();
            let values: Vec<_> = status.lines().map(|line| line.split_once('\t').unwrap().1).collect();
            assert_eq!(values, [&["0000000000000000"; 5][..], &["1"]].concat());
        }
    });
}

#[test]
fn the_kernels_settings_are_not_writable_and_no_disk_is_there() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            let tried = [
                "sh test -w /proc/sys/kernel/core_pattern",
                "sh test -w /proc/sysrq-trigger",
                "sh test -w /sys/kernel",
                "sh find /dev -type b | grep .",
            ];
            inside(&user, &[], &all(&tried, "failed")).await;
        }
    });
}

/// Their modes are the machine's too, and root needs no capability to change what it owns.
#[test]
fn for_root_all_of_proc_but_its_processes_is_read_only() {
    const WRITABLE: &str = "
import os
os.chdir('/proc')
shared = [name for name in os.listdir() if not name.isdigit() and not os.path.islink(name)]
print([name for name in shared + ['self'] if not os.statvfs(name).f_flag & os.ST_RDONLY])";
    sealed(async |lab| {
        let root = lab.account(EXEAT, User::Root);
        assert_eq!(root.run(&[], &["python3", "-ISc", WRITABLE]).await.success(), "['self']\n");
    });
}
