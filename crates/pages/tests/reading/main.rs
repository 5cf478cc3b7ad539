//! Documents through a real worker: this program, with the allocator that `exeat` has.

#![allow(clippy::unwrap_used, clippy::panic, reason = "clippy does not know these for tests")]

/// Lists a module's tests.
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub fn tests() -> Vec<libtest_mimic::Trial> {
            vec![$(libtest_mimic::Trial::test(stringify!($test), || {
                $test();
                Ok(())
            })),*]
        }
    };
}

mod hiding;
mod markdown;
mod pdf;
mod text;
#[cfg(target_os = "linux")]
mod worker;

use std::time::Duration;

use exeat_pages::{Document, Error, Page, Worker};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PATIENCE: Duration = Duration::from_secs(120);

fn main() {
    #[cfg(target_os = "linux")]
    worker::play_a_part();
    exeat_pages::run_if_worker();
    let mut tests = Vec::from_iter(
        [hiding::tests(), markdown::tests(), pdf::tests(), text::tests()].into_iter().flatten(),
    );
    #[cfg(target_os = "linux")]
    tests.extend(worker::tests());
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), tests).exit();
}

fn document(content_type: &str, bytes: impl AsRef<[u8]>) -> Document {
    Document {
        bytes: bytes.as_ref().to_vec().into(),
        content_type: (!content_type.is_empty()).then(|| content_type.into()),
        url: "https://docs.example/guide/start".into(),
    }
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

fn read(content_type: &str, bytes: impl AsRef<[u8]>) -> Result<Page, Error> {
    block_on(Worker::default().read(document(content_type, bytes), PATIENCE))
}

fn html(source: &str) -> Page {
    read("text/html", source).unwrap()
}
