//! Policies, case files, keys, lists of values and certificates as editors and shells save them.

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

#[test]
fn a_pasted_no_break_space_is_named() {
    for pasted in [POLICY.replace("methods: ", "methods:\u{a0}"), POLICY.replace("  own", "\u{a0}\u{a0}own")]
    {
        Home::with_policy(pasted).run(&["check", "https://own.example/"]).fails(&["no-break space"]);
    }
}

const WITH_FILES: &str = "
agents: {a: {integrations: [own]}}
integrations: {own: {hosts: [own.example], credential: {file: key}}}
inspect: {canaries: [{file: canaries}]}";
const KEY: &str = "made-up-3Hs8Kd2Wq6Zn\n";
const CANARIES: &str = "ref-4Hd8Zk1Wn6Bq\nCafé-Zq8vLm2x\n";

fn redacted(key: impl AsRef<[u8]>, canaries: impl AsRef<[u8]>) -> crate::home::Ran {
    let home = Home::with_policy(WITH_FILES);
    home.write(".config/exeat/key", key);
    home.write(".config/exeat/canaries", canaries);
    home.pipe(format!("{KEY}{CANARIES}"), &["redact"])
}

#[test]
fn keys_and_canaries_are_guarded_in_every_saved_form() {
    let joined = "\u{feff}ref-4Hd8Zk1Wn6Bq\u{200b}\r\n\u{feff}\r\n\u{feff}Café-Zq8vLm2x\r\n";
    let others = [(KEY, CANARIES), (KEY, joined)].map(|(key, canaries)| (key.into(), canaries.into()));
    for (key, canaries) in saved_forms(KEY).into_iter().zip(saved_forms(CANARIES)).chain(others) {
        assert_eq!(redacted(key, canaries).exits(0), "<secret>\n".repeat(3));
    }
    let unmarked: Vec<_> = "ref-4Hd8Zk1Wn6Bq".encode_utf16().flat_map(u16::to_le_bytes).collect();
    redacted(KEY, unmarked).fails(&["canaries", "save it as UTF-8"]);
}

#[test]
fn a_bundle_gives_all_its_certificates_or_names_its_fault() {
    let [one, two] = ["One", "Two"].map(|name| exeat_lab::Ca::new(name).pem());
    let load = |bundle: &[u8]| {
        let home = Home::with_policy("agents: {a: {}}\nnetwork: {extra_roots: roots.pem}");
        home.write(".config/exeat/roots.pem", bundle);
        // It opens a gate, and ends with its input.
        home.pipe("", &["mcp"])
    };
    for bundle in saved_forms(&format!("# One\n{one}\n{two}")) {
        load(&bundle).exits(0);
    }
    let lines = one.lines().count();
    for (bundle, complaint) in [
        (format!("\u{feff}{one}\u{feff}{two}"), format!("line {} has something", lines + 1)),
        (format!("{}{two}", one.trim_end()), format!("line {lines} has something")),
        (one.replace("-----END CERTIFICATE-----", ""), "cut short".into()),
        (String::new(), "no PEM certificate".into()),
    ] {
        load(bundle.as_bytes()).fails(&["roots.pem", &complaint]);
    }
}
