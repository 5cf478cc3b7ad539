//! The bodies that the load sends, and the real text that some are made of.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use bytes::Bytes;
use exeat_lab::Lab;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::content::{self, Conversation, POST_BYTES, TURN_BYTES};
use crate::row::Upload;
use crate::scanning;

const SOURCE_BYTES: usize = 50_000_000;
/// Too many for the processor to learn their branches.
const REAL_BODIES: usize = 64;
const PUSH_BYTES: usize = 500_000_000;
/// In a push, each of source and of random bytes, which stand for images and archives.
const FILE_BYTES: [usize; 2] = [10 * TURN_BYTES, 2_000_000];

/// They are sent in turn.
pub enum Bodies {
    Chats(Vec<Conversation>),
    Zipped(Vec<Bytes>),
    Push(Bytes),
}

impl Bodies {
    pub async fn new(upload: Upload, lab: &Lab, corpus: &Path) -> Result<Self> {
        let real = || {
            // Twice the room, since some pieces are left out.
            let pieces = real_text(corpus, 2 * REAL_BODIES * POST_BYTES)?;
            let chats = pieces.chunks_exact(pieces.len() / REAL_BODIES);
            anyhow::Ok(chats.map(|texts| Conversation::of(texts.iter())).collect::<Vec<_>>())
        };
        Ok(match upload {
            Upload::Generated => Self::Chats(vec![Conversation::generated()]),
            Upload::History => Self::Chats(vec![Conversation::repeated()]),
            Upload::Unicode => Self::Chats(vec![Conversation::unicode()]),
            Upload::Real => Self::Chats(real()?),
            Upload::Gzip => {
                Self::Zipped(real()?.iter().map(|chat| gzip(&chat.body(0))).collect::<Result<_>>()?)
            }
            Upload::Push => Self::Push(push(lab, corpus).await?),
        })
    }

    pub fn path(&self) -> &'static str {
        if let Self::Push(_) = self { "/bench.git/git-receive-pack" } else { "/messages" }
    }

    pub fn headers(&self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Chats(_) => &[("content-type", "application/json")],
            Self::Zipped(_) => &[("content-type", "application/json"), ("content-encoding", "gzip")],
            Self::Push(_) => &[("content-type", "application/x-git-receive-pack-request")],
        }
    }

    pub fn body(&self, number: u64) -> Result<Bytes> {
        let turn = number as usize % REAL_BODIES;
        let body = match self {
            Self::Chats(chats) => chats.iter().cycle().nth(turn).map(|chat| chat.body(number)),
            Self::Zipped(bodies) => bodies.get(turn).cloned(),
            Self::Push(body) => Some(body.clone()),
        };
        body.context("no body")
    }
}

/// About `size` bytes in pieces of 1 KiB, from all over the corpus. A piece with a finding is left out, as
/// it might be refused.
pub fn real_text(corpus: &Path, size: usize) -> Result<Vec<String>> {
    let source = scanning::source(corpus, SOURCE_BYTES)?;
    let pieces = source.chunks(TURN_BYTES).step_by(SOURCE_BYTES / size);
    // Whole lines and no part of a PEM key, so that nothing to find forms where two pieces meet.
    let lines = pieces.filter_map(|piece| {
        let text = String::from_utf8_lossy(piece);
        Some(format!("\n{}\n", text.split_once('\n')?.1.rsplit_once('\n')?.0))
    });
    Ok(lines.filter(|text| !text.contains("PRIVATE KEY") && exeat::scan(text).is_empty()).collect())
}

pub fn gzip(bytes: &[u8]) -> Result<Bytes> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?.into())
}

/// The request of a push that makes a branch, with a pack that git wrote.
async fn push(lab: &Lab, corpus: &Path) -> Result<Bytes> {
    let source = real_text(corpus, SOURCE_BYTES)?.concat().into_bytes();
    let mut stream = b"commit refs/heads/main\ncommitter Lab <lab@lab.example> 0 +0000\ndata 0\n".to_vec();
    // The source packs to about a quarter.
    let random = content::binary(PUSH_BYTES - source.len() / 4);
    for ((kind, bytes), size) in [("rs", source), ("bin", random)].into_iter().zip(FILE_BYTES) {
        for (number, file) in bytes.chunks(size).enumerate() {
            write!(stream, "M 100644 inline {kind}/{number}.{kind}\ndata {}\n", file.len())?;
            stream.extend_from_slice(file);
        }
    }
    let folder = lab.folder();
    let git = || lab.program("git").dir(&folder).args(["-c", "core.compression=1"]);
    git().args(["init", "--bare"]).await.success();
    git().args(["fast-import", "--quiet", "--depth=0"]).stdin(stream).await.success();
    let commit = git().args(["rev-parse", "main"]).await.success();

    let command = format!("{:040} {} refs/heads/main\0report-status", 0, commit.trim());
    let mut body = format!("{:04x}{command}0000", command.len() + 4).into_bytes();
    let mut files = fs::read_dir(folder.join("objects/pack"))?.flatten().map(|entry| entry.path());
    let pack = files.find(|path| path.extension().is_some_and(|kind| kind == "pack"));
    File::open(pack.context("git wrote no pack")?)?.read_to_end(&mut body)?;
    fs::remove_dir_all(folder)?;
    Ok(body.into())
}
