//! The scanner alone, on one core, with every default class and decoder.

use std::fmt::Write;
use std::fs;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use exeat_inspect::{Options, Scanner, Settings};

use crate::content;
use crate::report::median;

const MB: usize = 1_000_000;
const RUNS: usize = 5;

/// Each keeps one detector or decoder as busy as it can be.
#[rustfmt::skip]
pub const HOSTILE: &[&[u8]] = &[
    b"ghp_", b"sk-ant-", b"AKIA", b"eyJ", b"eyJhbGciOiJIUzI1NiJ9.", b"@a", b"a://a:a@a", b"a@b.co ", b"pwd=", b"cookie:a=b;",
    b"authorization:a ", b"-END PRIVATE KEY--", b"kty:EC d:", b".lan ", b"a.b.c.d.svc ", b"10.", b"v10.1.1.1 ", b"fd00:",
    b"cf-ray:", b"terminatingruleid:", b"4539 ", b"1 ", b"+1 415 ", b"abandon ", b"abcdefghijklmnopq ", b"QUJDREVGR0g ",
    b"Ab1Cd2Ef3Gh4Ij5K ", b"fc-9fceb02d0ae598e95dc970b74767f193 ", b"6d 61 ", b"%41", b"%2541", b"\\u0041", b"&amp;",
    b"a\xe2\x80\x8b", b"a\0", b"\x1f\x8b\x08", b"PK\x03\x04", b"\nx\x01",
];

/// The source files under `folder` in the order of their paths, up to `size` in all.
pub fn source(folder: &Path, size: usize) -> Result<Vec<u8>> {
    let mut text = files(folder, &["rs", "c", "h", "py", "go", "js", "ts", "md"], size)?.concat();
    text.truncate(size);
    Ok(text)
}

/// The files with these extensions in the order of their paths, until they hold `size` bytes.
pub fn files(folder: &Path, kinds: &[&str], size: usize) -> Result<Vec<Vec<u8>>> {
    let (mut files, mut total, mut paths) = (Vec::new(), 0, vec![PathBuf::from(folder)]);
    while let Some(path) = paths.pop().filter(|_| total < size) {
        if path.is_dir() {
            let mut entries = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
            entries.sort();
            paths.extend(entries.into_iter().rev());
        } else if path.extension().is_some_and(|kind| kinds.iter().any(|wanted| kind == *wanted)) {
            // What is larger was generated.
            let file = Some(fs::read(&path)?).filter(|file| file.len() < 100_000);
            total += file.as_ref().map_or(0, Vec::len);
            files.extend(file);
        }
    }
    ensure!(
        total >= size,
        "{} holds under {} MB of {}; name another folder with --corpus",
        folder.display(),
        size / MB,
        kinds.join(", ")
    );
    Ok(files)
}

pub fn table(corpus: &Path) -> Result<String> {
    let source = source(corpus, 50 * MB)?;
    // Every tenth piece, so that the small input is of the same stuff.
    let tenth: Vec<_> = source.chunks(50_000).step_by(10).flatten().copied().collect();
    let keys = content::secrets(10_000);
    let (plain, crowded) =
        (Scanner::new(Settings::default()), Scanner::new(Settings { secrets: keys, ..Settings::default() }));
    let in_json = serde_json::Value::from(String::from_utf8_lossy(&tenth)).to_string().into_bytes();
    let in_russian = "Сервер вернул ошибку 403, а затем повторил запрос (см. retry.py).\n".repeat(50_000);
    let noise = content::binary(5 * MB);
    let rows: [(&str, &Scanner, &[u8], &str); 7] = [
        ("Source, 5 MB", &plain, &tenth, "600"),
        ("Source, 50 MB", &plain, &source, "600"),
        ("Source in a JSON string", &plain, &in_json, ""),
        ("Source, with 10,000 registered secrets", &crowded, &tenth, ""),
        ("Russian prose", &plain, in_russian.as_bytes(), ""),
        ("Random bytes", &plain, &noise, ""),
        ("Random bytes in base64", &plain, &BASE64_STANDARD.encode(&noise).into_bytes(), ""),
    ];
    let mut table = "| Scanning | MB/s | Target |\n|---|--:|--:|\n".to_owned();
    for (title, scanner, input, target) in rows {
        writeln!(table, "| {title} | {:.0} | {target} |", speed(scanner, input)?)?;
    }
    for size in [MB / 2, 5 * MB] {
        let speeds = HOSTILE
            .iter()
            .map(|unit| Ok((speed(&plain, &unit.repeat(size / unit.len()))?, unit.escape_ascii())));
        let speeds = speeds.collect::<Result<Vec<_>>>()?;
        speeds.iter().for_each(|(speed, unit)| eprintln!("`{unit}` repeated: {speed:.0}"));
        let (worst, _) = speeds.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).context("no inputs")?;
        writeln!(
            table,
            "| The worst of {} hostile inputs, {} MB | {worst:.0} | 20 |",
            HOSTILE.len(),
            size as f64 / MB as f64
        )?;
    }
    Ok(table)
}

fn speed(scanner: &Scanner, input: &[u8]) -> Result<f64> {
    let once = |_| {
        let start = Instant::now();
        black_box(scanner.scan(input, Options::default()));
        input.len() as f64 / MB as f64 / start.elapsed().as_secs_f64()
    };
    median((0..RUNS).map(once).collect()).context("no runs")
}
