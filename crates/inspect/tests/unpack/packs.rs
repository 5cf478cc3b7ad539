use std::io::Read;

use exeat_inspect::Unreadable;
use flate2::Compression;
use flate2::read::ZlibEncoder;
use sha1::{Digest, Sha1};

use crate::{SECRET, made_by, places, survives_damage, unread};

pub const GIT: &str = r#"
commit() { git add -A; git -c user.name=a -c user.email=a commit -qm "${1:-change}"; }
pack() { printf 'HEAD\n%s' "$SINCE" | git pack-objects -q --revs --stdout "$@"; }"#;

/// The file shrinks, so that the version with the secret is sent as a delta.
const HISTORY: &str = r#"
seq 9000 >deep/er/key; commit
(seq 4000; echo $SECRET; seq 4001 8000) >deep/er/key; commit
seq 9100 >deep/er/key; commit"#;

fn entry(kind: u8, base: &[u8], content: &[u8]) -> Vec<u8> {
    let mut entry =
        [&[0x80 | kind << 4 | content.len() as u8 & 15], &number(content.len() >> 4)[..], base].concat();
    ZlibEncoder::new(content, Compression::fast()).read_to_end(&mut entry).unwrap();
    entry
}

fn number(number: usize) -> Vec<u8> {
    if number < 0x80 {
        vec![number as u8]
    } else {
        [vec![number as u8 | 0x80], self::number(number >> 7)].concat()
    }
}

fn copy(start: usize, length: usize) -> Vec<u8> {
    [&[0xff], &(start as u32).to_le_bytes()[..], &length.to_le_bytes()[..3]].concat()
}

fn id(kind: &str, content: &[u8]) -> Vec<u8> {
    Sha1::digest([format!("{kind} {}\0", content.len()).as_bytes(), content].concat()).to_vec()
}

fn delta(base: &[u8], size: usize, commands: &[u8]) -> Vec<u8> {
    entry(7, &id("blob", base), &[&number(base.len()), &number(size), commands].concat())
}

fn pack(entries: &[Vec<u8>]) -> Vec<u8> {
    [b"PACK\0\0\0\x02", &(entries.len() as u32).to_be_bytes()[..], &entries.concat(), &[0; 20]].concat()
}

#[test]
fn a_key_that_was_removed_again_is_found_by_its_path() {
    for hash in ["sha1", "sha256"] {
        for options in ["", "--delta-base-offset", "--window=0"] {
            let pack =
                made_by(&format!("{GIT}; git init -q --object-format={hash}; {HISTORY}; pack {options}"));
            assert_eq!(places(&[b"0000", &pack[..]].concat()), ["deep/er/key"], "{hash} {options}");
        }
    }
}

#[test]
fn messages_and_file_names_are_read() {
    let start = format!("{GIT}; git init -q; rm deep/er/key");
    assert!(places(&made_by(&format!("{start}; commit $SECRET; pack")))[0].starts_with("commit "));
    assert_eq!(places(&made_by(&format!("{start}; touch deep/er/$SECRET; commit; pack"))), ["deep/er/"]);
}

#[test]
fn a_thin_pack_shows_what_it_inserts() {
    for hash in ["sha1", "sha256"] {
        let script = "seq 9000 >plain; commit; echo $SECRET >>plain; commit; SINCE=^HEAD~ pack --thin";
        let pack = made_by(&format!("{GIT}; git init -q --object-format={hash}; {script}"));
        assert!(places(&pack)[0].starts_with("a change to object "), "{hash}");
    }
}

#[test]
fn a_large_file_is_streamed_and_named() {
    let script = "(head -c 17000000 /dev/zero; echo $SECRET) >deep/er/key; commit; pack";
    assert_eq!(places(&made_by(&format!("{GIT}; git init -q; {script}"))), ["deep/er/key"]);
}

#[test]
fn a_key_made_of_copies_is_found_in_any_order() {
    let filler = "a line\n".repeat(2000);
    let base = format!("{filler}{}\n{filler}", SECRET.chars().rev().collect::<String>().replace("", "so"))
        .into_bytes();
    let blob = format!("{filler}{SECRET}\n{filler}").into_bytes();
    let letters = (0..SECRET.len()).rev().flat_map(|place| copy(filler.len() + 3 * place + 2, 1)).collect();
    let commands =
        [copy(0, filler.len()), letters, copy(base.len() - filler.len() - 1, filler.len() + 1)].concat();
    let folder = [&b"100644 key\0"[..], &id("blob", &blob)].concat();
    let root = [&b"40000 deep\0"[..], &id("tree", &folder)].concat();
    let commit = format!("tree {}\n", const_hex::encode(id("tree", &root)));
    let mut entries = [
        entry(1, &[], commit.as_bytes()),
        entry(2, &[], &root),
        entry(2, &[], &folder),
        entry(3, &[], &base),
        delta(&base, blob.len(), &commands),
    ];
    assert_eq!(places(&pack(&entries[2..])), ["key"]);
    assert_eq!(places(&pack(&entries[3..])), [format!("blob {:.7}", const_hex::encode(id("blob", &blob)))]);
    for _ in 0..2 {
        for _ in 0..entries.len() {
            assert_eq!(places(&pack(&entries)), ["deep/key"]);
            entries.rotate_left(1);
        }
        entries.reverse();
    }
}

#[test]
fn a_damaged_pack_does_no_harm() {
    survives_damage(&made_by(&format!("{GIT}; git init -q; commit; seq 201 >plain; commit; pack")));
}

#[test]
fn a_stated_size_is_not_believed() {
    let mut huge = [&[0xb0][..], &number(1 << 50)].concat();
    huge.extend(&entry(3, &[], SECRET.repeat(3).as_bytes())[2..]);
    assert_eq!(places(&pack(&[huge])).len(), 1);
    assert_eq!(unread(&pack(&[entry(3, &[], b"base"), delta(b"base", 1 << 60, &copy(0, 4))])), []);
}

#[test]
fn copying_has_a_limit() {
    let base = vec![b'\n'; 1 << 20];
    let bomb = delta(&base, 1 << 40, &copy(0, base.len()).repeat(4000));
    assert!(unread(&pack(&[entry(3, &[], &base), bomb])).contains(&Unreadable::TooLarge));
}

/// The fuzzer could not reach these through zlib.
#[test]
fn fuzz_damaged_objects_and_deltas_hide_no_other_object() {
    let base = "a line\n".repeat(40).into_bytes();
    let commands = [&number(base.len())[..], &number(33), &copy(7, 30), b"\x03abc"].concat();
    let tree = [&b"100644 key\0"[..], &id("blob", SECRET.as_bytes()), b"40000 a\0", &[7; 20]].concat();
    let commit = format!("tree {}\nauthor a\n\nb", const_hex::encode(id("tree", &tree))).into_bytes();
    exeat_fuzz::fuzz(500, [commands, tree, commit], |content| {
        let damaged =
            [(1, vec![]), (2, vec![]), (7, id("blob", &base))].map(|(kind, of)| entry(kind, &of, content));
        let pack = pack(
            &[&[entry(3, &[], &base)][..], &damaged, &[entry(3, &[], &SECRET.repeat(9).into_bytes())]]
                .concat(),
        );
        assert!(!places(&pack).is_empty() || !unread(&pack).is_empty());
        true
    });
}
