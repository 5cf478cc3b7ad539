//! Unix sockets and named pipes, which a network namespace does not stop.

use std::fs::File;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use exeat_lab::*;

use crate::support::*;

fn listen(user: &Account, name: &str) -> UnixListener {
    let path = user.path(name);
    user.mkdir(path.parent().unwrap());
    let listener = UnixListener::bind(&path).unwrap();
    user.own(path);
    listener.set_nonblocking(true).unwrap();
    listener
}

/// Held open, so that a writer finds a reader.
async fn pipe(user: &Account, name: &str) -> File {
    let path = user.path(name);
    user.mkdir(path.parent().unwrap());
    user.bare(&["mkfifo"]).arg(&path).await.success();
    File::options().read(true).write(true).open(path).unwrap()
}

#[test]
fn no_socket_that_listens_outside_can_be_reached() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            mount_at(lab, &user, "/run/lock").await;
            mount_at(lab, &user, "/mnt").await;
            let temporary = user.folder.join("s");
            let names =
                [temporary.to_str().unwrap(), "/run/lock/s", "/mnt/s", "~/s", "~/a b/s", "s", "deep/s"];
            let listeners = names.map(|name| listen(&user, name));
            let _hidden = UnixListener::bind_addr(&SocketAddr::from_abstract_name("lab").unwrap()).unwrap();
            let _log = UnixDatagram::bind(user.path("log")).unwrap();
            user.own("log");
            let mut tried = names.map(|name| format!("unix {name}")).to_vec();
            tried.extend(["unix @lab".into(), "datagram log".into()]);

            for flags in BOTH_MODES {
                let outcomes = user.run(flags, PROBE).args(&tried).await.success();
                assert_eq!(outcomes.lines().filter(|line| line.starts_with('E')).count(), 9, "{outcomes}");
            }
            assert!(listeners.iter().all(|listener| listener.accept().is_err()));
            outside(&user, &all(&tried, "ok")).await;
        }
    });
}

#[test]
fn a_socket_that_appears_later_in_a_private_folder_is_not_there() {
    sealed(async |lab| {
        for flags in BOTH_MODES {
            for user in lab.accounts(EXEAT) {
                mount_at(lab, &user, "/run/lock").await;
                let temporary = user.folder.join("s");
                let names = [temporary.to_str().unwrap(), "/run/lock/s", "~/s"];
                let tried = names.map(|name| format!("unix {name}"));
                let table = all(&tried, "ENOENT");
                let run = paused(&user, flags, &table).await;
                let _listeners = names.map(|name| listen(&user, name));
                assert_outcomes(&run.finish().await, &table);
                outside(&user, &table).await;
            }
        }
    });
}

#[test]
fn a_socket_that_appears_later_in_plain_sight_is_refused() {
    if !landlock_covers_sockets() {
        return;
    }
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            user.mkdir("~/editor");
            user.mkdir("~/.cache");
            let table = &all(&["unix s", "unix ~/editor/s", "unix ~/.cache/s"], "EACCES");
            let run = paused(&user, &[], table).await;
            let _listeners = ["s", "~/editor/s", "~/.cache/s"].map(|name| listen(&user, name));
            assert_outcomes(&run.finish().await, table);
            outside(&user, table).await;
        }
    });
}

#[test]
fn the_programs_own_sockets_and_pipes_work() {
    sealed(async |lab| {
        for flags in BOTH_MODES {
            for user in lab.accounts(EXEAT) {
                let own = [
                    "own_unix /tmp/s",
                    "own_unix s",
                    "own_unix ~/.cache/s",
                    "own_unix @own",
                    "sh mkfifo p && { cat p & echo x > p; wait; }",
                    "sh mkfifo /tmp/p && { cat /tmp/p & echo x > /tmp/p; wait; }",
                ];
                inside(&user, flags, &all(&own, "ok")).await;
            }
        }
    });
}

#[test]
fn a_named_pipe_given_as_standard_output_can_be_opened_again() {
    sealed(async |lab| {
        let user = lab.account(EXEAT, User::Ordinary);
        let wrapper = ["sh", "-c", r#"mkfifo ~/log; "$@" > ~/log & cat ~/log"#, "-"];
        let output = user.run_under(&wrapper, &[], &["sh", "-c", "echo said > /dev/stdout"]).await;
        assert_eq!(output.success(), "said\n", "{}", output.stderr);
    });
}

#[test]
fn a_named_pipe_in_a_private_folder_is_not_there() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            mount_at(lab, &user, "/run/lock").await;
            let _pipes = [pipe(&user, "/run/lock/p").await, pipe(&user, "~/p").await];
            for flags in BOTH_MODES {
                shut(&user, flags, &[("write /run/lock/p", "ENOENT"), ("write ~/p", "EROFS")]).await;
            }
        }
    });
}

/// With a home that is not under `/tmp`, as most are not.
async fn assert_pipe_is_shut(lab: &Lab, name: &str) {
    for mut user in lab.accounts(EXEAT) {
        user.home = mount_at(lab, &user, "/mnt").await.join("home");
        user.mkdir("~");
        let _pipe = pipe(&user, name).await;
        shut(&user, &[], &[(&format!("write {name}"), "EACCES")]).await;
    }
}

#[test]
fn a_named_pipe_in_a_read_only_folder_cannot_be_written() {
    if landlock_covers_sockets() {
        sealed(async |lab| {
            assert_pipe_is_shut(lab, "/mnt/p").await;
            assert_pipe_is_shut(lab, "~/player/p").await;
        });
    }
}

#[test]
fn a_socket_that_was_bound_by_a_relative_name_cannot_be_reached() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            // Each sealed test is a process of its own.
            std::env::set_current_dir(&user.tree).unwrap();
            let listener = UnixListener::bind("s").unwrap();
            listener.set_nonblocking(true).unwrap();
            user.own("s");
            if landlock_covers_sockets() {
                user.run(&[], PROBE).arg("unix s").await.success();
                assert!(listener.accept().is_err(), "it was reached");
            }
            outside(&user, &[("unix s", "ok")]).await;
        }
    });
}
