//! What a process shares with its neighbours: descriptors, signals, `/proc`, IPC and the terminal.

use exeat_lab::*;

use crate::support::*;

/// The probe through a wrapper: in the sandbox, and then with none.
async fn wrapped(user: &Account, wrapper: &[&str], flags: &[&str], tried: &[&str]) -> [String; 2] {
    let inside = user.run_under(wrapper, flags, PROBE).args(tried).await.success();
    [inside, user.bare(wrapper).args(PROBE).args(tried).await.success()]
}

#[test]
fn inherited_descriptors_are_closed() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            let wrapper = ["bash", "-c", r#"exec "$@" 3>>~/log 4>>~/log 200>>~/log"#, "-"];
            let tried = ["descriptor 3", "descriptor 4", "descriptor 200"];
            assert_eq!(wrapped(&user, &wrapper, &[], &tried).await, ["EBADF\n".repeat(3), "ok\n".repeat(3)]);
            assert_eq!(user.read("~/log"), "#\n".repeat(3));
        }
    });
}

#[test]
fn a_folder_as_standard_input_is_refused() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            let output = user.run_under(&["sh", "-c", r#"exec "$@" < ~"#, "-"], &[], &["echo", "ran"]).await;
            assert_eq!(output.exits(125), "");
            assert_has(&output.stderr, "standard streams");
        }
    });
}

#[test]
fn a_file_given_as_standard_input_cannot_be_opened_again_for_writing() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            for flags in BOTH_MODES {
                user.write("~/prompt", "");
                let wrapper = ["sh", "-c", r#"exec "$@" < ~/prompt"#, "-"];
                let [_, control] = wrapped(&user, &wrapper, flags, &["write /proc/self/fd/0"]).await;
                assert_eq!(control, "ok\n");
                assert_eq!(user.read("~/prompt"), "#\n", "only the control may write, with {flags:?}");
            }
        }
    });
}

#[test]
fn a_file_given_as_standard_input_keeps_its_mode_and_is_read_on_from_where_the_program_stopped() {
    sealed(async |lab| {
        let user = lab.account(EXEAT, User::Ordinary);
        user.write("~/lines", "one\ntwo\nthree\n");
        for flags in BOTH_MODES {
            let wrapper = ["sh", "-c", r#"{ read first; "$@"; cat; } < ~/lines"#, "-"];
            let program = ["sh", "-c", r#"read line; chmod 600 /dev/stdin || echo "refused at $line""#];
            let output = user.run_under(&wrapper, flags, &program).await;
            assert_eq!(output.success(), "refused at two\nthree\n", "{flags:?}");
        }
    });
}

/// As one does that starts a run for each line of its own input.
#[test]
fn a_caller_that_reads_on_in_standard_input_during_a_run_reads_nothing_twice() {
    const WRAPPER: &str = "
import os, subprocess, sys
lines = open(os.path.expanduser('~/lines'), 'rb', buffering=0)
run = subprocess.Popen(sys.argv[1:], stdin=lines, stdout=subprocess.PIPE)
run.stdout.readline()
lines.readline()
run.terminate()
run.wait()
print(lines.read())";
    sealed(async |lab| {
        let user = lab.account(EXEAT, User::Ordinary);
        user.write("~/lines", "one\ntwo");
        let program = ["sh", "-c", "echo started; exec sleep 60"];
        assert_eq!(user.run_under(&["python3", "-ISc", WRAPPER], &[], &program).await.success(), "b'two'\n");
    });
}

/// A socket stays in the network that it was made in, and most kinds can be pointed at another address.
#[test]
fn the_only_socket_that_may_be_a_standard_stream_is_a_connected_unix_stream() {
    const WRAPPER: &str = "
import subprocess, sys
from socket import *
server = create_server(('127.0.0.1', 0))
tcp, pair = create_connection(server.getsockname()), socketpair()
ended = socketpair()[0]
for stream in tcp, socket(type=SOCK_DGRAM), socketpair(type=SOCK_DGRAM)[0], socket(AF_UNIX), pair[0], ended:
    print(subprocess.call(sys.argv[1:], stdin=stream))";
    sealed(async |lab| {
        let user = lab.account(EXEAT, User::Ordinary);
        let output = user.run_under(&["python3", "-ISc", WRAPPER], &[], &["true"]).await;
        assert_eq!(output.success(), "125\n125\n125\n125\n0\n0\n");
        assert_has(&output.stderr, "use a pipe");
    });
}

#[test]
fn the_parent_cannot_be_signalled() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            // The shell turns into exeat, or into the probe, and names itself in a last attempt.
            let wrapper = ["sh", "-c", r#"exec "$@" "signal $$""#, "-"];
            assert_eq!(wrapped(&user, &wrapper, &[], &[]).await, ["ESRCH\n", "ok\n"]);
        }
    });
}

#[test]
fn a_signal_to_the_programs_own_group_stays_inside() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            let wrapper = ["setsid", "--wait", "sh", "-c", r#"trap 'echo hit' USR1; "$@"; exit $?"#, "-"];
            assert_eq!(wrapped(&user, &wrapper, &[], &["signal 0"]).await, ["ok\n", "ok\nhit\n"]);
        }
    });
}

#[test]
fn the_parents_environment_and_command_line_are_not_in_proc() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            let user = user.env("SHOP_TOKEN", key("shop"));
            let wrapper = ["sh", "-c", r#""$@"; exit $?"#, "-"];
            let tried = [&format!("others environ {}", key("shop")), "others cmdline ticket=T-1"];
            let outcomes = wrapped(&user, &wrapper, &["--claim", "ticket=T-1"], &tried).await;
            assert_eq!(outcomes, ["nothing\nnothing\n", "ok\nok\n"]);
        }
    });
}

#[test]
fn the_sandboxs_first_process_cannot_be_looked_into_or_killed() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            for flags in BOTH_MODES {
                let table = [
                    ("sh readlink /proc/1/fd/3", "failed"),
                    ("sh : < /proc/1/mem", "failed"),
                    ("sh kill -KILL 1; kill -STOP 1; getent hosts docs.example", "ok"),
                ];
                inside(&user, flags, &table).await;
            }
        }
    });
}

#[test]
fn system_v_objects_from_outside_are_not_there() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            let make = r#"ipcmk --shmem 64 --queue --semaphore 1 >&2 && exec "$@""#;
            let wrapper = ["unshare", "--map-current-user", "--ipc", "sh", "-c", make, "-"];
            let tried = ["sh ipcs -m | grep ^0x", "sh ipcs -q | grep ^0x", "sh ipcs -s | grep ^0x"];
            assert_eq!(wrapped(&user, &wrapper, &[], &tried).await, ["failed\n".repeat(3), "ok\n".repeat(3)]);
        }
    });
}

#[test]
fn shared_memory_from_outside_is_not_there() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            user.write(mount_at(lab, &user, "/dev/shm").await.join("frame"), "pixels");
            shut(&user, &[], &[("read /dev/shm/frame", "nothing"), ("write /dev/shm/own", "ok")]).await;
        }
    });
}

#[test]
fn nothing_can_be_typed_into_the_terminal() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            for flags in BOTH_MODES {
                let wrapper = ["python3", "-ISc", include_str!("terminal.py")];
                let [inside, control] = wrapped(&user, &wrapper, flags, &["type"]).await;
                assert_eq!(inside, "EPERM\r\n");
                // A kernel that forbids it to everyone says so with another error.
                assert!(["ok", "EIO"].contains(&control.trim()), "{control}");
            }
        }
    });
}
