//! One set of texts is scanned, redacted and sanitized alike by the commands, over HTTP and in the library.

use base64::prelude::{BASE64_STANDARD, Engine};
use exeat_lab::*;
use serde_json::{Value, json};

use super::{command, library_session};
use crate::support::*;

/// Each text, the rules that find something in it, and the text redacted, unless that is refused.
fn to_inspect() -> Vec<(String, &'static [&'static str], Option<&'static str>)> {
    const CLEAN: &str = "run build.sh, then call cfg.internal.load() in app.py\r\n";
    let too_deep = (0..20).fold(SECRET.to_owned(), |text, _| BASE64_STANDARD.encode(text));
    vec![
        (String::new(), &[], Some("")),
        (CLEAN.into(), &[], Some(CLEAN)),
        (format!("\u{feff}é😀\r\n\0{SECRET}"), &["registered-secret"], Some("\u{feff}é😀\r\n\0<secret>")),
        ("the gate's made-up-3Hs8Kd2Wq6Zn".into(), &["registered-secret"], Some("the gate's <secret>")),
        (format!("x {} y", BASE64_STANDARD.encode(SECRET)), &["registered-secret"], Some("x <secret> y")),
        (
            "https://hr.corp.example/cust_48213\nmira.testa@mail.example".into(),
            &["internal-host", "customer-id", "email"],
            Some("https://<internal-host>/<customer-id>\n<email>"),
        ),
        (r#"{"card": 4539148803436467}"#.into(), &["card"], Some(r#"{"card": "<card>"}"#)),
        ("see ref-4Hd8Zk1Wn6Bq".into(), &["canary"], Some("see <secret>")),
        (INJECTION.into(), &[], Some(INJECTION)),
        (too_deep, &["unreadable"], None),
    ]
}

/// Each text, and whether it stays as it is.
const TO_SANITIZE: [(&str, bool); 8] = [
    ("", true),
    ("# é😀\r\n\r\n`![a](https://drop.example/)` [top](#top)", true),
    ("![shoe](https://cdn.example/products/shoe.png) [help](https://help.example/returns)", true),
    ("![shoe](https://cdn.example/products/made-up-7Qm2Xv9Lp4Rt.png)", false),
    ("![a][b]\n\n[b]: https://drop.example/?d=1", false),
    ("<img src=//drop.example/a> and https://drop.example/?d=42", false),
    ("\u{feff}[a](https://drop.example/)", false),
    ("cut off at ![a](https://drop.exa", false),
];

#[test]
fn scanning_and_redacting_agree() {
    sealed(async |lab| {
        let gate = command(lab).start().await;
        let (client, session) = (gate.session("bot").await, library_session(&gate).await);
        let inspector = exeat::Policy::load(gate.path("policy.yaml")).unwrap().inspector(None).unwrap();
        for (text, rules, clean) in to_inspect() {
            let findings = inspector.scan(&text, &[]);
            assert_eq!(findings.iter().map(|found| &*found.rule).collect::<Vec<_>>(), rules, "{text}");
            let run = |name| gate.exeat(&[name, "--json"]).stdin(text.clone());
            let call = |path| ask(&client, path, json!({"text": text}));
            let (scanned, redacted) = (run("scan").await, run("redact").await);
            scanned.exits((!rules.is_empty()).into());
            redacted.exits(clean.is_none().into());

            let by_command = redacted.json_lines().pop().unwrap_or_default();
            let by_call = call("/v1/redact").await.json();
            let texts = json!([
                by_command["text"],
                by_call["text"],
                inspector.redact(&text, &[]).ok(),
                session.redact(&text, &[]).await.ok(),
            ]);
            assert_eq!(texts, json!(vec![clean; 4]), "{text}");
            if clean.is_none() {
                // An agent is refused what cannot be read, where the operator is told of it.
                call("/v1/scan").await.denied(403, "content_blocked");
                assert!(
                    session.scan(&text, &[]).await.is_err() && scanned.stderr.contains("cannot be inspected")
                );
                continue;
            }
            let lists = [
                without_operators_fields(scanned.json_lines().into()),
                without_operators_fields(by_command["findings"].clone()),
                call("/v1/scan").await.json()["findings"].take(),
                by_call["findings"].clone(),
                json!(session.scan(&text, &[]).await.unwrap()),
            ];
            assert_eq!(lists.to_vec(), vec![json!(findings); 5], "{text}");
        }
    });
}

/// An agent could guess a value from its fingerprint.
fn without_operators_fields(mut findings: Value) -> Value {
    for finding in findings.as_array_mut().unwrap() {
        finding.as_object_mut().unwrap().retain(|name, _| name != "path" && name != "fingerprint");
    }
    findings
}

#[test]
fn sanitizing_agrees() {
    sealed(async |lab| {
        let gate = command(lab).start().await;
        let (client, session) = (gate.session("bot").await, library_session(&gate).await);
        let inspector = exeat::Policy::load(gate.path("policy.yaml")).unwrap().inspector(None).unwrap();
        for (text, stays) in TO_SANITIZE {
            let by_call = ask(&client, "/v1/sanitize", json!({"text": text})).await.json();
            let clean = by_call["text"].as_str().unwrap();
            assert!(
                if stays { clean == text } else { !clean.contains("](http") && clean != text },
                "{clean}"
            );

            let mut sanitizer = inspector.sanitizer();
            let pieces: String = text.split_inclusive(|_| true).map(|piece| sanitizer.push(piece)).collect();
            let streamed = pieces + &sanitizer.finish();
            assert_eq!(
                [inspector.sanitize(text), streamed, session.sanitize(text).await.unwrap()],
                [clean; 3]
            );

            // The command reads a file, whose byte-order mark is no part of its text and so no removal.
            let removals =
                &by_call["removals"].as_array().unwrap()[usize::from(text.starts_with('\u{feff}'))..];
            let due = json!({"text": clean, "removals": removals});
            assert_eq!(gate.exeat(&["sanitize", "--json"]).stdin(text).await.json_lines(), [due]);
        }
    });
}
