//! With no terminal, `exeat run` is the program: its streams, signals, status and inheritance.

use exeat_lab::{Signal, eventually, sealed};

use crate::support::{EXEAT, other_processes};

/// One child in the background, and one that has left the session and ignores what it can.
const LEAVE_CHILDREN: &str =
    "sleep 600 & setsid sh -c 'trap \"\" TERM HUP INT; echo ready; exec sleep 600' &";

#[test]
fn the_standard_streams_pass_byte_for_byte() {
    sealed(async |lab| {
        let input: Vec<u8> = (0..=255).cycle().take(3 << 20).collect();
        for user in lab.accounts(EXEAT) {
            let output = user.sh(&[], "cat; echo aside >&2").stdin(input.clone()).await;
            output.success();
            assert!(output.stdout == input);
            assert_eq!(output.stderr, "aside\n");
        }
    });
}

#[test]
fn redirected_files_outside_the_tree_work_by_their_dev_names_too() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            user.write("~/in", "one\n");
            let caller = ["sh", "-c", "\"$@\" < ~/in > ~/out 2> ~/err", "sh"];
            let program = ["sh", "-c", "cat /dev/stdin > /dev/stdout; echo two > /dev/stderr"];
            user.run_under(&caller, &[], &program).await.success();
            assert_eq!([user.read("~/out"), user.read("~/err")], ["one\n", "two\n"]);
        }
    });
}

#[test]
fn a_reader_that_leaves_ends_the_program_quietly() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            let caller = ["bash", "-c", "\"$@\" | head -n 1; echo ${PIPESTATUS[0]}", "bash"];
            let output = user.run_under(&caller, &[], &["yes"]).await;
            assert_eq!((output.success().as_str(), output.stderr.as_str()), ("y\n141\n", ""));
        }
    });
}

#[test]
fn arguments_arrive_as_they_were_given() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            let output = user.run(&[], &["printf", "[%s]", "", "a b", "--", "--with", "--help", "é\n"]).await;
            assert_eq!(output.success(), "[][a b][--][--with][--help][é\n]");
        }
    });
}

#[test]
fn the_status_is_the_programs_or_says_why_there_was_none() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            user.write("notes.txt", "not a program");
            for (flags, command, status, message) in [
                (&[][..], &["true"][..], 0, ""),
                (&[], &["sh", "-c", "exit 2"], 2, ""),
                (&[], &["sh", "-c", "exit 255"], 255, ""),
                (&[], &["sh", "-c", "kill -TERM $$"], 143, ""),
                (&[], &["sh", "-c", "kill -KILL $$"], 137, ""),
                (&[], &["sh", "-c", "kill -TERM 0"], 143, ""),
                (&[], &["./notes.txt"], 126, "./notes.txt cannot be started: Permission denied"),
                (&[], &["no-such-program"], 127, "no-such-program cannot be started"),
                (&[], &[], 125, "<COMMAND>"),
                (&["--no-such-option"], &["true"], 125, "--no-such-option"),
                (&["--agent", "nobody"], &["true"], 125, "nobody"),
                (&["--write", "missing"], &["true"], 125, "missing"),
                (&["--publish", "0"], &["true"], 125, "8080:3000"),
            ] {
                let output = user.run(flags, command).await;
                assert_eq!(output.exits(status), "");
                let is_right =
                    output.stderr.contains(message) && output.stderr.is_empty() == message.is_empty();
                assert!(is_right, "{flags:?} {command:?}: {}", output.stderr);
            }
            user.policy("agnets: {}").run(&[], &["true"]).await.exits(125);
        }
    });
}

#[test]
fn bad_usage_is_125_when_a_common_option_comes_before_run() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            user.exeat(&["--json", "run", "--no-such-option"]).await.exits(125);
        }
    });
}

#[test]
fn a_script_with_no_interpreter_line_runs_as_under_env() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            user.script("plain", "echo ran\n");
            assert_eq!(user.run(&[], &["./plain"]).await.success(), "ran\n");
        }
    });
}

#[test]
fn a_signal_to_exeat_is_the_programs_to_handle() {
    sealed(async |lab| {
        let signals = [
            ("TERM", Signal::TERM),
            ("INT", Signal::INT),
            ("HUP", Signal::HUP),
            ("QUIT", Signal::QUIT),
            ("USR1", Signal::USR1),
            ("USR2", Signal::USR2),
        ];
        let script = "import signal as s\n\
            s.pthread_sigmask(s.SIG_BLOCK, s.valid_signals())\n\
            print('ready', flush=True)\n\
            for _ in range(6): print(s.sigwait(s.valid_signals()).name, flush=True)\n\
            exit(9)";
        for user in lab.accounts(EXEAT) {
            let mut program = user.run(&[], &["python3", "-c", script]).spawn();
            assert_eq!(program.line().await, "ready");
            for (name, signal) in signals {
                program.signal(signal);
                assert_eq!(program.line().await, format!("SIG{name}"));
            }
            program.finish().await.exits(9);
        }
    });
}

#[test]
fn limits_umask_priority_and_ignored_signals_are_inherited() {
    sealed(async |lab| {
        let setting =
            "umask 027; ulimit -Sn 300; ulimit -Ss 4096; ulimit -c 0; trap '' HUP; exec nice -n 3 \"$@\"";
        let caller = ["bash", "-c", setting, "bash"];
        let report =
            "cat /proc/self/limits; grep -E '^(Umask|SigIgn|SigBlk)' /proc/self/status; nice; id -u; pwd";
        for user in lab.accounts(EXEAT) {
            let bare = user.bare(&caller).args(["sh", "-c", report]).await.success();
            assert!(bare.contains("0027"), "{bare}");
            assert_eq!(user.run_under(&caller, &[], &["sh", "-c", report]).await.success(), bare);
        }
    });
}

#[test]
fn nothing_outlives_the_run_however_it_ends() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            for (signal, status) in
                [(None, Some(0)), (Some(Signal::TERM), Some(143)), (Some(Signal::KILL), None)]
            {
                let mut program = user.sh(&[], &format!("{LEAVE_CHILDREN} read line")).spawn();
                assert_eq!(program.line().await, "ready");
                match signal {
                    Some(signal) => program.signal(signal),
                    None => program.send("end"),
                }
                eventually("exeat to end", || !program.is_running()).await;
                if status.is_some() {
                    assert!(!other_processes().iter().any(|line| line.contains("sleep")));
                }
                eventually("every process to end", || other_processes().is_empty()).await;
                assert_eq!(program.finish().await.status.code(), status);
            }
        }
    });
}

#[test]
fn eight_runs_at_once_share_a_fresh_state_folder() {
    sealed(async |lab| {
        lab.site("docs.example").serve(async |request| exeat_lab::text(request.uri().path().to_owned()));
        for user in lab.accounts(EXEAT) {
            let start =
                |n| user.sh(&[], &format!("echo ready; read go; curl -sS https://docs.example/{n}")).spawn();
            let mut runs: Vec<_> = (0..8).map(start).collect();
            for run in &mut runs {
                assert_eq!(run.line().await, "ready");
            }
            runs.iter_mut().for_each(|run| run.send("go"));
            for (n, run) in runs.into_iter().enumerate() {
                let output = run.finish().await;
                assert_eq!((output.success(), output.stderr), (format!("/{n}"), String::new()));
            }
            user.exeat(&["audit", "verify"]).await.success();
            let shown = user.exeat(&["audit", "show"]).await.success();
            assert!((0..8).all(|n| shown.contains(&format!("docs.example/{n}"))), "{shown}");
        }
    });
}
