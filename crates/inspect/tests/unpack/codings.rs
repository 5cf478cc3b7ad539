use std::io::{BufReader, Read, Write};

use exeat_inspect::{Format, Options, Unreadable, decoder};
use flate2::Compression;
use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};

use crate::{SCANNER, SECRET, made_by, places, survives_damage, unread};

fn text() -> Vec<u8> {
    format!("{}{SECRET} and so on", "the key is ".repeat(20)).into_bytes()
}

fn all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    all(GzEncoder::new(bytes, Compression::fast()))
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::bulk::compress(bytes, 3).unwrap()
}

fn skippable(bytes: &[u8]) -> Vec<u8> {
    [b"\x53\x2a\x4d\x18", &(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

fn chunked(parts: [&[u8]; 2], extension: &str, trailers: &str) -> Vec<u8> {
    let chunk = |part: &[u8]| [format!("{:x}{extension}\r\n", part.len()).as_bytes(), part, b"\r\n"].concat();
    [chunk(parts[0]), chunk(parts[1]), format!("0{extension}\r\n{trailers}\r\n").into_bytes()].concat()
}

/// Where a format has parts, the secret lies across two.
pub fn coded() -> Vec<(Format, Vec<u8>)> {
    let text = text();
    let (first, second) = text.split_at(230);
    let checksum = "x-amz-checksum-crc32:AAAAAA==\r\n";
    vec![
        (Format::Gzip, gzip(&text)),
        (Format::Gzip, [gzip(first), gzip(b""), gzip(second)].concat()),
        (Format::Deflate, all(ZlibEncoder::new(&text[..], Compression::best()))),
        (Format::Zstd, zstd(&text)),
        (Format::Zstd, [skippable(b"a"), zstd(first), skippable(b""), zstd(b""), zstd(second)].concat()),
        (Format::AwsChunked, chunked([first, second], "", checksum)),
        (Format::AwsChunked, chunked([first, second], ";chunk-signature=0a1b", "")),
        (Format::Deflate, all(DeflateEncoder::new(&text[..], Compression::best()))),
        (Format::Brotli, all(brotli::CompressorReader::new(&text[..], 4096, 5, 22))),
    ]
}

#[test]
fn each_coding_is_undone_wherever_reads_are_cut() {
    for (format, coded) in coded() {
        for size in [1, 2, 3, 7, 4096] {
            let decoder = decoder(format, BufReader::with_capacity(size, &coded[..])).unwrap();
            assert_eq!(all(decoder), text(), "{format:?} by {size}");
        }
        let found = SCANNER.scan(&coded, Options { codings: &[format], ..Options::default() });
        assert!(!found.is_empty() && found.iter().all(|found| found.unread.is_none()), "{format:?}");
    }
}

#[test]
fn only_a_whole_stream_decodes() {
    for (format, coded) in coded() {
        let decode = |bytes: &[u8]| {
            let mut out = Vec::new();
            decoder(format, bytes).unwrap().read_to_end(&mut out).map(|_| out.len())
        };
        for cut in 0..coded.len() {
            // A stream may end after any of its members.
            assert!(matches!(decode(&coded[..cut]), Err(_) | Ok(0 | 230)), "{format:?} cut at {cut}");
        }
        assert!(decode(&[&coded[..], b"more"].concat()).is_err(), "{format:?}");
    }
}

#[test]
fn codings_with_a_header_need_not_be_declared() {
    for (format, coded) in &coded()[..7] {
        assert_eq!(places(coded), [""], "{format:?}");
        survives_damage(coded);
    }
    for level in 0..10 {
        let zlib = all(ZlibEncoder::new(&text()[..], Compression::new(level)));
        assert_eq!(places(&[b"--part\r\n\r\n", &zlib[..], b"\r\n--part--"].concat()), [""], "{level}");
    }
}

#[test]
fn a_list_of_numbers_is_not_chunked() {
    let found = crate::scan(format!("2024\r\n{SECRET}\r\n").as_bytes());
    assert!(found[0].can_splice);
}

#[test]
fn a_wrong_checksum_hides_nothing() {
    let mut checked = zstd::Encoder::new(Vec::new(), 3).unwrap();
    checked.include_checksum(true).unwrap();
    checked.write_all(&made_by("cat deep/er/key")).unwrap();
    let zlib = all(ZlibEncoder::new(&text()[..], Compression::best()));
    for mut coded in [made_by("gzip -c deep/er/key"), checked.finish().unwrap(), zlib] {
        *coded.last_mut().unwrap() ^= 1;
        assert_eq!(places(&coded), [""]);
    }
}

#[test]
fn what_is_skipped_is_read() {
    assert_eq!(places(&[zstd(b"a"), skippable(&gzip(&text()))].concat()), [""]);
    let outer =
        flate2::GzBuilder::new().extra(gzip(&text())).comment("a").read(&b"a"[..], Compression::fast());
    assert_eq!(places(&all(outer)), [""]);
}

#[test]
fn a_huge_window_counts_only_when_it_is_filled() {
    let run_of_zeros = [0x02, 0x00, 0x10, 0x00];
    let frame = |runs| [b"\x28\xb5\x2f\xfd\x00\xf0", &run_of_zeros.repeat(runs)[..], b"\x01\0\0"].concat();
    assert_eq!(all(decoder(Format::Zstd, &frame(2)[..]).unwrap()).len(), 256 << 10);
    let error = std::io::copy(&mut decoder(Format::Zstd, &frame(513)[..]).unwrap(), &mut std::io::sink());
    assert_eq!(error.unwrap_err().downcast::<Unreadable>().unwrap(), Unreadable::TooLarge);
}

#[test]
fn nesting_has_a_limit() {
    assert_eq!(unread(&(0..40).fold(text(), |inner, _| gzip(&inner)))[0], Unreadable::TooDeep);
}

#[test]
fn fuzz_a_coding_is_undone_as_its_library_does_it_wherever_reads_are_cut() {
    fn whole(reader: impl Read) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        reader.take(1 << 20).read_to_end(&mut bytes).ok().filter(|&length| length < 1 << 20).map(|_| bytes)
    }

    let formats = [Format::Gzip, Format::Deflate, Format::Zstd, Format::AwsChunked, Format::Brotli];
    let number = |format| formats.iter().position(|&known| known == format).unwrap() as u8;
    exeat_fuzz::fuzz(
        2000,
        coded().into_iter().map(|(format, coded)| [vec![number(format)], coded].concat()),
        |input| {
            let Some((&number, coded)) = input.split_first() else { return false };
            let format = formats[usize::from(number) % formats.len()];
            let [ours, cut] = [1 << 16, 1 + coded.len() % 7]
                .map(|size| decoder(format, BufReader::with_capacity(size, coded)).and_then(whole));
            assert_eq!(ours, cut);
            let theirs = match format {
                Format::Gzip => whole(flate2::read::MultiGzDecoder::new(coded)),
                Format::Zstd => whole(zstd::Decoder::new(coded).unwrap()),
                Format::Brotli => whole(brotli::Decompressor::new(coded, 4096)),
                _ => None,
            };
            ours.as_ref().zip(theirs).inspect(|(ours, theirs)| assert_eq!(*ours, theirs));
            ours.is_some()
        },
    );
}
