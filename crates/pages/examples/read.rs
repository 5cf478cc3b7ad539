//! Prints each file as a person would see it. What was hidden, and the time taken, go to standard error.

use std::error::Error;
use std::time::{Duration, Instant};
use std::{env, fs};

use exeat_pages::{Document, Worker};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn Error>> {
    exeat_pages::run_if_worker();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let worker = Worker::default();
    for path in env::args().skip(1) {
        let bytes = bytes::Bytes::from(fs::read(&path)?);
        let size = bytes.len();
        let content_type = path.ends_with(".html").then(|| "text/html".into());
        let document = Document { bytes, content_type, url: "https://docs.example/page".into() };
        let start = Instant::now();
        let result = runtime.block_on(worker.read(document, Duration::from_secs(30)));
        let time = start.elapsed().as_secs_f64() * 1e3;
        match result {
            Ok(page) => {
                println!("{}", page.text);
                let (text, hidden) = (page.text.len(), page.hidden.len());
                eprintln!("{}{path}: {size} bytes, {text} seen, {hidden} hidden, {time:.1} ms", page.hidden);
            }
            Err(error) => eprintln!("{path}: {error}, after {time:.1} ms"),
        }
    }
    Ok(())
}
