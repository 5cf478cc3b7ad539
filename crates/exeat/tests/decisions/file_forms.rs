//! Policies and case files as editors and shells save them.

use serde_json::json;

use crate::home::{Home, json_lines};

const POLICY: &str = "# Café
agents:
  a:
    integrations: [own]
    deny_hosts: [bad.example]
integrations:
  own:
    hosts: [own.example]
    methods: [POST]
";
const CASES: &str = r#"{"id": "café", "method": "POST", "url": "https://own.example/"}
{"method": "PUT", "url": "https://own.example/"}
{"url": "https://bad.example/"}
"#;

fn saved_forms(text: &str) -> [Vec<u8>; 6] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        format!("\u{feff}{text}").into(),
        text.replace('\n', "\r\n").into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.trim_end().into(),
        text.replace('\n', " \n\n").into(),
    ]
}

#[track_caller]
fn assert_read_rightly(policy: impl AsRef<[u8]>, cases: impl AsRef<[u8]>) {
    let home = Home::with_policy(policy);
    let answers =
        json_lines(&home.run(&["check", "--json", "--cases", &home.write("cases", cases)]).exits(0));
    let read: Vec<_> = answers.iter().map(|answer| json!([answer["id"], answer["category"]])).collect();
    assert_eq!(
        json!(read),
        json!([["café", null], [null, "not_authorized"], [null, "destination_not_allowed"]])
    );
}

#[test]
fn byte_order_marks_crlf_and_utf_16_change_nothing() {
    for (policy, cases) in saved_forms(POLICY).into_iter().zip(saved_forms(CASES)) {
        assert_read_rightly(policy, cases);
    }
}

#[test]
fn a_policy_may_be_json_on_one_line_or_indented_with_tabs() {
    let policy = json!({
        "agents": {"a": {"integrations": ["own"], "deny_hosts": ["bad.example"]}},
        "integrations": {"own": {"hosts": ["own.example"], "methods": ["POST"]}},
    });
    assert_read_rightly(policy.to_string(), CASES);
    assert_read_rightly(format!("{policy:#}").replace("  ", "\t"), CASES);
}

#[test]
fn hosts_schemes_and_methods_may_be_in_any_letter_case() {
    let policy =
        POLICY.replace("own.example", "'HTTPS://Own.Example/'").replace("bad.example", "BAD.example.");
    assert_read_rightly(policy.replace("POST", "post"), CASES);
    assert_read_rightly(POLICY, CASES.replace("POST", "post").replace("https://own", "HTTPS://OWN"));
}

#[test]
fn an_error_keeps_its_line_in_every_saved_form() {
    for policy in saved_forms(&POLICY.replace("methods", "method")).into_iter().take(5) {
        let ran = Home::with_policy(policy).run(&["check", "https://own.example/"]);
        ran.fails(&["policy.yaml:9:5", "|     method: [POST]\n"]);
    }
}

#[test]
fn a_file_in_a_legacy_encoding_is_refused_with_the_cure() {
    let latin_1 = |text: &str| text.chars().map(|c| u8::try_from(c).unwrap()).collect::<Vec<_>>();
    Home::with_policy(latin_1(POLICY))
        .run(&["check", "https://own.example/"])
        .fails(&["policy.yaml", "UTF-8"]);
    let home = Home::with_policy(POLICY);
    home.run(&["check", "--cases", &home.write("cases", latin_1(CASES))]).fails(&["cases", "UTF-8"]);
}
