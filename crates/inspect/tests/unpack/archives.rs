use exeat_inspect::Unreadable;

use crate::{is_installed, made_by, places, survives_damage, unread};

pub fn python_zip(method: &str, is_zip64: &str, output: &str) -> Vec<u8> {
    made_by(&format!(
        "python3 -c \"
import sys, zipfile
with zipfile.ZipFile(sys.stdout.buffer, 'w', zipfile.ZIP_{method}) as archive:
    for name in 'plain', 'deep/er/key':
        with archive.open(name, 'w', force_zip64={is_zip64}) as member:
            member.write(open(name, 'rb').read())
\" {output}"
    ))
}

#[test]
fn pythons_zips_name_their_members() {
    for method in ["STORED", "DEFLATED"] {
        for (is_zip64, output) in ["False", "True"].into_iter().flat_map(|it| [(it, ""), (it, ">z; cat z")]) {
            let zip = python_zip(method, is_zip64, output);
            assert_eq!(places(&zip), ["deep/er/key"], "{method} {is_zip64} {output}");
            survives_damage(&zip);
        }
    }
}

#[test]
fn other_tools_zips_name_their_members() {
    for (tool, script) in [
        ("zip", "zip -qr ../a.zip plain deep; cat ../a.zip"),
        ("zip", "zip -qr -fz ../a.zip plain deep; cat ../a.zip"),
        ("zip", "zip -qr - plain deep | cat"),
        ("zip", "zip -qr0 - plain deep | cat"),
        ("jar", "jar cf ../a.jar plain deep; cat ../a.jar"),
        ("git", "git init -q; git add .; git archive --format=zip $(git write-tree)"),
    ] {
        if is_installed(tool) {
            assert_eq!(places(&made_by(script)), ["deep/er/key"], "{script}");
        }
    }
}

#[test]
fn a_sealed_member_is_reported_after_the_others() {
    assert_eq!(unread(&python_zip("BZIP2", "False", "")), [Unreadable::Sealed]);
    if is_installed("zip") {
        let zip = made_by("zip -qP word ../a.zip plain; zip -q ../a.zip deep/er/key; cat ../a.zip");
        assert_eq!((unread(&zip), places(&zip)), (vec![Unreadable::Sealed], vec!["deep/er/key".into()]));
    }
}

#[test]
fn tars_name_their_members_however_long() {
    let folder = "folder/".repeat(20);
    for format in ["ustar", "gnu", "pax"] {
        let script =
            format!("mkdir -p {folder}; mv deep {folder}; tar c --format={format} plain {folder}deep/er/key");
        assert_eq!(places(&made_by(&script)), [format!("{folder}deep/er/key")], "{format}");
    }
    survives_damage(&made_by("tar c -b1 --format=pax deep/er/key"));
}

#[test]
fn a_member_of_a_member_has_both_names() {
    let script = "python3 -m zipfile -c a.zip deep; tar cz plain a.zip";
    assert_eq!(places(&made_by(script)), ["a.zip!deep/er/key"]);
}
