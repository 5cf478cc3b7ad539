//! Transfers far larger than the memory that the gate may take for them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use exeat_lab::*;
use http_body_util::BodyExt;
use tokio::io::AsyncReadExt;

use crate::support::*;

const ALLOWED_GROWTH: u64 = 32 << 20;
const DEADLINE: Duration = Duration::from_mins(5);

/// A block over and over. Its length is prime, so that a lost or repeated buffer shifts all that follows.
struct Pattern {
    block: Bytes,
    checked: usize,
}

impl Pattern {
    fn new() -> Self {
        Self { block: noise(262_139), checked: 0 }
    }

    /// Returns a count of the bytes that the feed has taken.
    fn pour(&self, feed: Feed, length: usize) -> Arc<AtomicUsize> {
        let (block, count) = (self.block.clone(), Arc::new(AtomicUsize::new(0)));
        let poured = count.clone();
        tokio::spawn(async move {
            for offset in (0..length).step_by(block.len()) {
                assert!(feed.send(block.slice(..block.len().min(length - offset))).await);
                poured.store(offset, Relaxed);
            }
        });
        count
    }

    fn check(&mut self, mut data: &[u8]) {
        while !data.is_empty() {
            let expected = &self.block[self.checked % self.block.len()..];
            let (now, later) = data.split_at(data.len().min(expected.len()));
            assert!(expected.starts_with(now), "wrong bytes after {}", self.checked);
            self.checked += now.len();
            data = later;
        }
    }
}

fn assert_flat(gate: &Gate, before: u64) {
    let growth = gate.peak_memory().saturating_sub(before);
    assert!(growth < ALLOWED_GROWTH, "the gate grew by {} MiB", growth >> 20);
}

async fn download(lab: &Lab, version: Alpn, host: &str, length: usize) {
    let feeds = fed(lab.site(host), &[]);
    let (gate, client) = start(gate(lab, "")).await;
    let mut connection = connect(&client, version, host).await;
    let mut response = connection.get("/large").stream().await.unwrap();
    let (before, mut pattern) = (gate.peak_memory(), Pattern::new());
    let poured = pattern.pour(feeds.next().await, length);

    let mut next_pause = 0;
    while let Some(frame) = response.frame().await {
        pattern.check(frame.unwrap().data_ref().unwrap());
        if pattern.checked > next_pause {
            next_pause += length / 4;
            // The reader rests until the origin has come to a stop.
            let mut last = usize::MAX;
            while std::mem::replace(&mut last, poured.load(Relaxed)) != last {
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        }
    }
    assert_eq!(pattern.checked, length);
    assert_flat(&gate, before);
    assert_eq!(outcome(&gate, "/large").await["response_bytes"], length);
}

#[test]
fn two_gibibytes_reach_a_slow_reader_intact_and_in_flat_memory() {
    sealed_for(DEADLINE, async |lab| download(lab, Alpn::H1, WEB, 2048 * MIB).await);
}

#[test]
fn an_http2_download_that_is_searched_for_the_key_takes_flat_memory() {
    sealed_for(DEADLINE, async |lab| download(lab, Alpn::H2, API, 192 * MIB).await);
}

#[test]
fn a_large_upload_arrives_intact_and_in_flat_memory() {
    const LENGTH: usize = 128 * MIB;
    sealed_for(DEADLINE, async |lab| {
        lab.site(API).serve_raw(async |mut stream| {
            let (mut pattern, mut buffer) = (Pattern::new(), vec![0; MIB]);
            assert!(
                head(&mut stream).await.to_lowercase().contains(&format!("content-length: {LENGTH}\r\n"))
            );
            while pattern.checked < LENGTH {
                let length = stream.read(&mut buffer).await.unwrap();
                assert_ne!(length, 0);
                pattern.check(&buffer[..length]);
            }
            send(&mut stream, OK).await;
        });
        let (gate, client) = start(gate(lab, "")).await;
        let before = gate.peak_memory();
        for version in VERSIONS {
            let (feed, body) = channel();
            Pattern::new().pour(feed, LENGTH);
            let mut connection = connect(&client, version, API).await;
            assert_eq!(connection.request("PUT", "/").streaming_body(body).await.success(), "ok");
        }
        assert_flat(&gate, before);
    });
}
