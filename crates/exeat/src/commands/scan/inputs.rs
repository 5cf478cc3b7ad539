//! Reading files, folders and standard input, on every core.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use exeat_inspect::Finding;
use exeat_inspect::TextScanner;
use ignore::{DirEntry, WalkBuilder, WalkState};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;

use crate::findings::{Shown, shown};

pub const STANDARD: &str = "-";

/// A larger input is scanned as a stream.
const READ_WHOLE: usize = 4 << 20;

/// A pipe cannot be read again for line numbers, so past this it goes to a file with no name.
const PIPE_IN_MEMORY: usize = 256 << 20;

const PROGRESS_AFTER: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Report {
    pub files: usize,
    pub findings: Vec<Shown>,
    /// Parts that are past a limit, or sealed.
    pub unread: Vec<String>,
    pub failures: Vec<String>,
}

struct Scan<'a> {
    scanner: &'a TextScanner,
    report: Mutex<Report>,
    progress: ProgressBar,
    started: Instant,
}

pub fn scan(scanner: &TextScanner, paths: &[PathBuf], honours_gitignore: bool) -> Report {
    let style = ProgressStyle::with_template("exeat: scanned {bytes} in {elapsed}, at {bytes_per_sec}");
    let progress =
        ProgressBar::hidden().with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
    let scan = Scan { scanner, report: Mutex::default(), progress, started: Instant::now() };
    let (piped, named): (Vec<_>, Vec<_>) = paths.iter().partition(|path| path.as_os_str() == STANDARD);
    if !piped.is_empty() {
        scan.note(STANDARD.as_ref(), scan.pipe(io::stdin().lock()));
    }
    match named.as_slice() {
        [] => {}
        [only] if !only.is_dir() => scan.note(only, scan.file(only)),
        _ => {
            let mut walk = WalkBuilder::from_iter(named);
            // Keys are kept in hidden files more than in any others.
            walk.standard_filters(honours_gitignore).hidden(false).require_git(false);
            walk.filter_entry(|entry| entry.file_name() != ".git");
            walk.add_custom_ignore_filename(".exeatignore");
            walk.build_parallel().run(|| Box::new(|entry| scan.entry(entry)));
        }
    }
    scan.progress.finish_and_clear();
    let mut report = scan.report.into_inner();
    report.findings.sort_by(|a, b| a.path.cmp(&b.path));
    [&mut report.unread, &mut report.failures].into_iter().for_each(|problems| problems.sort());
    report
}

/// The findings, and what could not be read.
type Scanned = io::Result<(Vec<Shown>, Vec<Finding>)>;

impl Scan<'_> {
    /// A link, a device or a pipe is read only when it is named.
    fn entry(&self, entry: Result<DirEntry, ignore::Error>) -> WalkState {
        match entry {
            Ok(entry)
                if entry.file_type().is_some_and(|kind| kind.is_file())
                    || entry.depth() == 0 && !entry.path().is_dir() =>
            {
                self.note(entry.path(), self.file(entry.path()));
            }
            Ok(_) => {}
            Err(error) => self.report.lock().failures.push(error.to_string()),
        }
        WalkState::Continue
    }

    fn file(&self, path: &Path) -> Scanned {
        match fs::metadata(path)? {
            file if !file.is_file() => self.pipe(File::open(path)?),
            file if file.len() > READ_WHOLE as u64 => self.stream(File::open(path)?),
            _ => {
                let text = fs::read(path)?;
                self.advance(text.len());
                sorted_out(self.scanner.scan(&text), text.as_slice())
            }
        }
    }

    fn pipe(&self, mut input: impl Read) -> Scanned {
        let mut copy = tempfile::spooled_tempfile(PIPE_IN_MEMORY);
        io::copy(&mut input, &mut copy)?;
        self.stream(copy)
    }

    fn stream(&self, mut input: impl Read + Seek) -> Scanned {
        let findings = self.scanner.scan_reader(&mut Counted(&mut input, self));
        input.rewind()?;
        sorted_out(findings, BufReader::new(input))
    }

    fn advance(&self, bytes: usize) {
        if self.progress.is_hidden() && self.started.elapsed() > PROGRESS_AFTER {
            self.progress.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.progress.inc(bytes as u64);
    }

    fn note(&self, path: &Path, scanned: Scanned) {
        let (path, mut report) =
            (path.strip_prefix(".").unwrap_or(path).display().to_string(), self.report.lock());
        match scanned {
            Ok((findings, unread)) => {
                report.files += 1;
                report.findings.extend(
                    findings.into_iter().map(|finding| Shown { path: Some(path.clone()), ..finding }),
                );
                report.unread.extend(unread.into_iter().filter_map(|part| {
                    let inside = part.file.map(|file| format!("!{file}")).unwrap_or_default();
                    Some(format!("{path}{inside} cannot be inspected in full, as {}", part.unread?))
                }));
            }
            Err(error) => report.failures.push(format!("{path} cannot be read: {error}")),
        }
    }
}

fn sorted_out(findings: Vec<Finding>, input: impl io::BufRead) -> Scanned {
    let (unread, found) = findings.into_iter().partition(|finding| finding.unread.is_some());
    Ok((shown(found, input)?, unread))
}

struct Counted<'a, R>(R, &'a Scan<'a>);

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        self.0.read(room).inspect(|&bytes| self.1.advance(bytes))
    }
}

impl<R: Seek> Seek for Counted<'_, R> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}
