//! Catching a panic or a hang, and making the input that caused it small.

use std::cell::Cell;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe, Location};
use std::sync::{Arc, Mutex, Once};
use std::thread;
use std::time::{Duration, Instant};

const HANG: Duration = Duration::from_secs(60);
const MAX_SHRINKS: usize = 5000;

thread_local! {
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
}

/// Prints nothing.
pub fn fails(test: impl FnOnce()) -> bool {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| _ = (!IS_QUIET.get()).then(|| usual(panic))));
    });
    IS_QUIET.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(test));
    IS_QUIET.set(false);
    result.is_err()
}

pub fn shrunk(mut input: Vec<u8>, mut still_fails: impl FnMut(&[u8]) -> bool) -> Vec<u8> {
    let (mut size, mut at) = (input.len() / 2, 0);
    for _ in 0..MAX_SHRINKS {
        if size == 0 {
            break;
        } else if at + size > input.len() {
            (size, at) = (size / 2, 0);
            continue;
        }
        let shorter = [&input[..at], &input[at + size..]].concat();
        if still_fails(&shorter) { input = shorter } else { at += size }
    }
    input
}

/// Ends the process if one input takes too long, since a thread cannot be stopped.
pub struct Watchdog(Arc<Mutex<(Instant, Vec<u8>)>>);

impl Watchdog {
    pub fn start(place: &'static Location<'static>) -> Self {
        let current = Arc::new(Mutex::new((Instant::now(), Vec::new())));
        let watched = Arc::downgrade(&current);
        thread::spawn(move || {
            while let Some((began, input)) = watched.upgrade().map(|it| it.lock().unwrap().clone()) {
                if began.elapsed() > HANG {
                    // `eprintln` would go to the test's captured output, which is lost.
                    let _ = writeln!(std::io::stderr(), "{place} hangs on b\"{}\"", input.escape_ascii());
                    std::process::exit(101);
                }
                thread::sleep(HANG / 10);
            }
        });
        Self(current)
    }

    pub fn note(&self, input: &[u8]) -> Instant {
        let now = Instant::now();
        *self.0.lock().unwrap() = (now, input.to_vec());
        now
    }
}
