//! `exeat redact`.

use serde_json::json;

use crate::content::SECRET;
use crate::home::{Ran, json_lines};
use crate::scan::home;

#[test]
fn placeholders_name_the_class_and_nothing_else_changes() {
    let home = home();
    let text = format!(
        "\u{feff}é {SECRET}\r\nssh deploy@db-01.prod.internal (10.2.3.4), mira@mail.example\r\n\tthreading.local()"
    );
    let clean = "\u{feff}é <secret>\r\nssh deploy@<internal-host> (<private-address>), <email>\r\n\tthreading.local()";
    assert_eq!(home.pipe(&text, &["redact"]).exits(0), clean);
    assert_eq!(home.pipe(clean, &["redact"]).exits(0), clean);
    assert_eq!(
        home.pipe(&text, &["redact", "--classes", "secret"]).exits(0),
        text.replace(SECRET, "<secret>")
    );
    let answer = json_lines(&home.pipe(&text, &["redact", "--json"]).exits(0)).remove(0);
    assert_eq!((&answer["text"], &answer["findings"][0]["start"]), (&json!(clean), &json!(6)));
}

#[test]
fn utf16_becomes_utf8_and_other_bytes_stay() {
    let home = home();
    let in_utf16: Vec<_> = format!("\u{feff}é {SECRET}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(home.pipe(in_utf16, &["redact"]).exits(0), "é <secret>");
    let in_latin1 = std::fs::File::open(home.write("input", [b"\xe9 ", SECRET.as_bytes()].concat())).unwrap();
    assert_eq!(home.command(&["redact"]).stdin(in_latin1).output().unwrap().stdout, b"\xe9 <secret>");
}

#[test]
fn nothing_is_printed_unless_all_of_it_is_clean() {
    let ran = home().pipe(format!("fine %{}41", "25".repeat(40)), &["redact"]);
    assert!(
        ran.status == Some(1) && ran.stdout.is_empty() && ran.stderr.contains("too many layers"),
        "{ran:?}"
    );
}

#[test]
fn a_file_of_over_a_gibibyte_is_refused() {
    let home = home();
    let path = home.write("input", "");
    std::fs::File::create(&path).unwrap().set_len((1 << 30) + 1).unwrap();
    let input = std::fs::File::open(path).unwrap();
    Ran::of(home.command(&["redact"]).stdin(input.try_clone().unwrap())).fails(&["larger than 1 GiB"]);
    assert_eq!(std::io::Seek::stream_position(&mut &input).unwrap(), 0);
}
