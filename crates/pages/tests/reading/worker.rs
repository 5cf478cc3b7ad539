//! What a worker may do, and how it ends.

#[path = "../../src/worker/confine.rs"]
mod confine;

use std::io::{self, Read};
use std::os::unix::net::UnixDatagram;
use std::process::{Command, Stdio, exit};
use std::time::Duration;
use std::{env, fs, thread};

use exeat_pages::{Error, Worker};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, kill_process};

use crate::{PATIENCE, block_on, document, read};

tests![
    the_filter_refuses_sockets_files_and_programs,
    a_worker_drops_descriptors_and_is_filtered_before_it_reads,
    a_document_of_over_256_mebibytes_starts_no_worker,
    a_memory_hog_is_too_large,
    a_flood_of_output_is_too_large,
    a_slow_document_ends_at_the_deadline,
    a_dropped_read_kills_its_worker,
    a_crash_is_unreadable,
    a_wrong_program_is_unavailable,
];

const FLAG: &str = "--exeat-page-worker";

/// What this program does when a test has started it.
pub fn play_a_part() {
    match env::args().nth(1).as_deref() {
        Some(FLAG) => assert_eq!(env::vars_os().count(), 0),
        Some("--confined") => {
            let program = env::current_exe().unwrap();
            confine::confine(10).unwrap();
            let errors = [
                UnixDatagram::unbound().err(),
                fs::File::open(&program).err(),
                fs::metadata(&program).err(),
                Command::new(&program).arg("--list").spawn().err(),
                Some(std::os::unix::process::CommandExt::exec(Command::new(&program).arg("--list"))),
            ];
            // The limit on descriptors would give another error, so this one is the filter's.
            print!("{:?}", errors.map(|error| error.and_then(|error| error.raw_os_error())));
            io::Write::flush(&mut io::stdout()).unwrap();
            exit(0);
        }
        _ => {}
    }
}

fn the_filter_refuses_sockets_files_and_programs() {
    let output = Command::new(std::env::current_exe().unwrap()).arg("--confined").output().unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        format!("{:?}", [Some(libc::EPERM); 5]),
        "{output:?}"
    );
}

fn eventually(mut is_so: impl FnMut() -> bool) {
    let has_come = (0..3000).any(|_| {
        is_so() || {
            thread::sleep(Duration::from_millis(10));
            false
        }
    });
    assert!(has_come);
}

fn status(process: impl std::fmt::Display) -> String {
    fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default()
}

fn a_worker_drops_descriptors_and_is_filtered_before_it_reads() {
    let filters =
        |status: String| status.lines().find(|line| line.starts_with("Seccomp_f")).map(str::to_owned);
    let (mut reader, writer) = io::pipe().unwrap();
    fcntl_setfd(&writer, FdFlags::empty()).unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap());
    let mut worker = command.args([FLAG, "10"]).env_clear().stdin(Stdio::piped()).spawn().unwrap();
    drop(writer);
    eventually(|| filters(status(worker.id())) != filters(status("self")));
    assert_eq!(reader.read(&mut [0]).unwrap(), 0);
    assert!(worker.try_wait().unwrap().is_none());
    worker.kill().unwrap();
    worker.wait().unwrap();
}

fn a_document_of_over_256_mebibytes_starts_no_worker() {
    let read = |length| {
        let mut bytes = vec![0; length];
        bytes.iter_mut().zip(b"%PDF-").for_each(|(byte, mark)| *byte = *mark);
        let document = exeat_pages::Document { bytes: bytes.into(), ..document("", "") };
        block_on(Worker { program: Some("/nonexistent".into()) }.read(document, PATIENCE))
    };
    assert!(matches!(read(256 << 20), Err(Error::Unavailable(_))));
    assert_eq!(read((256 << 20) + 1), Err(Error::TooLarge));
}

/// The standard has every open formatting element made again in each paragraph.
fn a_memory_hog_is_too_large() {
    let attributes: String = (0..500).map(|n| format!(" a{n}")).collect();
    let open: String = (0..100).map(|n| format!("<b id={n}{attributes}>")).collect();
    assert_eq!(read("text/html", format!("<p>{open}{}", "<p>x".repeat(5000))), Err(Error::TooLarge));
}

fn a_flood_of_output_is_too_large() {
    let source = format!("<a href=/{}>{}", "a".repeat(100_000), "<p>x".repeat(1000));
    assert_eq!(read("text/html", source), Err(Error::TooLarge));
}

/// The parser compares each attribute with all before it.
fn slow_page() -> exeat_pages::Document {
    document("text/html", format!("<p{}>", (0..1_000_000).map(|n| format!(" a{n}")).collect::<String>()))
}

fn a_slow_document_ends_at_the_deadline() {
    assert_eq!(
        block_on(Worker::default().read(slow_page(), Duration::from_millis(200))),
        Err(Error::TooSlow)
    );
}

/// The only process that this thread has started.
async fn child() -> i32 {
    tokio::time::sleep(Duration::from_millis(100)).await;
    fs::read_to_string("/proc/thread-self/children").unwrap().trim().parse().unwrap()
}

/// Runs on a thread of its own, so that no earlier test's worker is among its children.
fn alone(test: impl Future<Output = ()> + Send + 'static) {
    thread::spawn(|| block_on(test)).join().unwrap();
}

fn a_dropped_read_kills_its_worker() {
    alone(async {
        let worker = Worker::default();
        let process = tokio::select! {
            biased;
            result = worker.read(slow_page(), PATIENCE) => panic!("{result:?}"),
            process = child() => process,
        };
        eventually(|| !status(process).contains("State:\t") || status(process).contains("State:\tZ"));
    });
}

fn a_crash_is_unreadable() {
    alone(async {
        let worker = Worker::default();
        let crash = async { kill_process(Pid::from_raw(child().await).unwrap(), Signal::ABORT).unwrap() };
        let (result, ()) = tokio::join!(worker.read(slow_page(), PATIENCE), crash);
        assert_eq!(result, Err(Error::Unreadable("its parser crashed".into())));
    });
}

fn a_wrong_program_is_unavailable() {
    for program in ["/nonexistent", "true", "false"] {
        let result =
            block_on(Worker { program: Some(program.into()) }.read(document("text/html", "a"), PATIENCE));
        assert!(matches!(result, Err(Error::Unavailable(_))), "{program}: {result:?}");
    }
}
