//! The worker's own side.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, exit};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, panic};

use bytes::Bytes;

use super::confine::confine;
use super::wire::{FLAG, PANICKED, Reply, Request, UNCONFINED};
use crate::{Document, Kind, html, pdf};

/// A program that has not called `run_if_worker` would start its own job a second time.
pub(super) static CAN_WORK: AtomicBool = AtomicBool::new(false);

/// Call this first in `main`. It returns at once, unless this process was started as a worker.
pub fn run_if_worker() {
    CAN_WORK.store(true, Ordering::Relaxed);
    let mut arguments = env::args_os();
    let (Some(program), Some(flag)) = (arguments.next(), arguments.next()) else { return };
    if flag != FLAG {
        return;
    }
    let Some(seconds) = arguments.next().and_then(|number| number.to_str()?.parse().ok()) else { exit(2) };
    // Whoever started the parent may have left descriptors open. Only `exec` closes them without
    // unsafe code, and it is seldom needed.
    if close_fds::iter_open_fds(3).next().is_some() {
        close_fds::set_fds_cloexec(3, &[]);
        let _ = Command::new(program).args(env::args_os().skip(1)).exec();
        exit(UNCONFINED);
    }
    panic::set_hook(Box::new(|_| exit(PANICKED)));
    if confine(seconds).is_err() {
        exit(UNCONFINED);
    }
    exit(serve().is_err().into())
}

fn serve() -> Result<(), Box<dyn std::error::Error>> {
    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input)?;
    let input = Bytes::from(input);
    let (Request { content_type, url }, body) = postcard::take_from_bytes(&input)?;
    let document = Document {
        bytes: input.slice_ref(body),
        content_type: content_type.map(Into::into),
        url: url.into(),
    };
    let page = match document.kind() {
        Kind::Pdf => pdf::read(body),
        _ => html::read(&document.source(), url, document.essence() == "application/xhtml+xml"),
    };
    let reply: Reply = page.as_ref().map(|page| (&*page.text, &*page.hidden)).map_err(|fault| *fault);
    let mut output = io::stdout().lock();
    output.write_all(&postcard::to_stdvec(&reply)?)?;
    Ok(output.flush()?)
}
