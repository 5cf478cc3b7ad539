//! Compressed streams, archives and pushes, as real tools make them.

#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test fails by panicking")]

mod archives;
mod codings;
mod packs;

use std::process::Command;
use std::sync::LazyLock;

use exeat_inspect::{Class, Finding, Options, Scanner, Settings, Unreadable};

const SECRET: &str = "Vq7mZ2xLp9RtKw4Ys8Bn";

static SCANNER: LazyLock<Scanner> =
    LazyLock::new(|| Scanner::new(Settings { secrets: vec![SECRET.into()], ..Settings::default() }));

/// What `script` prints, in a folder with the files `plain` and `deep/er/key`, which holds the secret.
fn made_by(script: &str) -> Vec<u8> {
    let home = tempfile::tempdir().unwrap();
    let files = "mkdir -p w/deep/er; cd w; seq 200 >plain; (seq 99; echo $SECRET; seq 99) >deep/er/key";
    let made = Command::new("sh")
        .args(["-ec", &format!("{files}\n{script}")])
        .current_dir(&home)
        .env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "PYENV_ROOT"))
        .envs([("SECRET", SECRET), ("GIT_CONFIG_NOSYSTEM", "1"), ("HOME", home.path().to_str().unwrap())])
        .output()
        .unwrap();
    assert!(made.status.success(), "{script}: {}", String::from_utf8_lossy(&made.stderr));
    made.stdout
}

fn is_installed(tool: &str) -> bool {
    !made_by(&format!("command -v {tool} || true")).is_empty()
}

fn scan(input: &[u8]) -> Vec<Finding> {
    SCANNER.scan(input, Options::default())
}

/// Where the secret was found, with an empty name for no member.
fn places(input: &[u8]) -> Vec<String> {
    let found =
        scan(input).into_iter().filter(|found| found.rule.class == Class::Secret && found.unread.is_none());
    found.map(|found| found.file.as_deref().unwrap_or_default().to_string()).collect()
}

fn unread(input: &[u8]) -> Vec<Unreadable> {
    scan(input).iter().filter_map(|found| found.unread).collect()
}

fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

/// Cut anywhere it is still readable, and damaged anywhere it causes no panic.
fn survives_damage(input: &[u8]) {
    for offset in 0..input.len() {
        assert_eq!(unread(&input[..offset]), [], "cut at {offset}");
        let mut damaged = input.to_vec();
        damaged[offset] ^= 0xff;
        scan(&damaged);
    }
}

#[test]
fn fuzz_a_damaged_container_hides_no_plain_text_after_it() {
    let archives = [
        archives::python_zip("STORED", "True", ""),
        archives::python_zip("DEFLATED", "False", ">z; cat z"),
        made_by("tar c -b1 --format=pax deep/er/key"),
        made_by(&format!(
            "{}; git init -q; commit; seq 201 >plain; commit; pack --delta-base-offset",
            packs::GIT
        )),
    ];
    exeat_fuzz::fuzz(2000, codings::coded().into_iter().map(|(_, coded)| coded).chain(archives), |input| {
        let followed = [input, SECRET.as_bytes()].concat();
        assert!(!places(&followed).is_empty() || !unread(&followed).is_empty());
        !places(input).is_empty()
    });
}

#[test]
fn a_false_magic_is_no_error_and_hides_nothing() {
    let real = made_by("gzip <deep/er/key");
    let tar = [&[b'a'; 257][..], b"ustar\x0000"].concat();
    let magics: [&[u8]; 6] =
        [b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd", b"PK\x03\x04", b"PACK\0\0\0\x02", b"\nx\x9c", &tar];
    for (magic, seed) in magics.iter().flat_map(|magic| (0..500).map(move |seed| (magic, seed))) {
        let input = [magic, &noise(seed, 600)[..], &real].concat();
        assert_eq!(unread(&input), [], "{magic:?} {seed}");
        assert!(!places(&input).is_empty(), "{magic:?} {seed}");
    }
}

#[test]
fn a_window_may_end_anywhere_in_a_container() {
    let zip = made_by("python3 -m zipfile -c ../a.zip plain deep/er/key; cat ../a.zip");
    let pack = made_by(&format!("{}; git init -q; commit; pack", packs::GIT));
    for (container, name) in [(zip, "key"), (pack, "deep/er/key")] {
        for before in (1..container.len()).step_by(37) {
            assert_eq!(places(&[vec![b' '; (1 << 20) - before], container.clone()].concat()), [name]);
        }
    }
}
