//! The admin token and the record's key, from files outside the state folder.

use std::fs;

use exeat_lab::{Gate, Lab, Signal, User, sealed};

use crate::support::{EXEAT, READER, in_utf16};

fn supplied(lab: &Lab, token: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Gate {
    let gate = lab.gate(EXEAT, READER).file("token", token).file("key", key);
    let (token, key) = (gate.path("token"), gate.path("key"));
    gate.env("EXEAT_ADMIN_TOKEN_FILE", token).env("EXEAT_AUDIT_KEY_FILE", key)
}

#[test]
fn gates_given_the_same_files_take_one_token_and_sign_with_one_key() {
    sealed(async |lab| {
        let (token, key) = ("1a".repeat(32), "2b".repeat(32));
        let mut public_keys = Vec::new();
        let forms: [fn(&str) -> Vec<u8>; 3] = [
            |value| value.into(),
            |value| format!("\u{feff}{value}\r\n").into(),
            |value| in_utf16(&format!("{value}\n")),
        ];
        for saved in forms {
            let mut gate = supplied(lab, saved(&token), saved(&key)).start().await;
            let call = lab.program("curl").args(["--fail", "--oauth2-bearer", &token]);
            call.arg(format!("http://{}/v1/sessions", gate.admin)).await.success();
            gate.stop(Signal::TERM).await;
            gate.exeat(&["audit", "verify"]).await.success();
            assert!(!gate.state().join("admin.token").exists() && !gate.state().join("audit.key").exists());
            public_keys.push(fs::read_to_string(gate.state().join("audit.pub")).unwrap());
        }
        assert_eq!(public_keys, [public_keys[0].as_str(); 3]);
    });
}

#[test]
fn a_missing_malformed_or_changed_secret_stops_the_gate() {
    sealed(async |lab| {
        let good = "1a".repeat(32);
        let mut gate = supplied(lab, &good, &good).start().await;
        gate.stop(Signal::TERM).await;
        for (file, content, complaint) in [
            ("token", None, "token: No such file"),
            ("token", Some("hunter2".into()), "token: not 64 hexadecimal digits"),
            ("key", Some("2b".repeat(32)), "key is not the key of the record"),
        ] {
            match content {
                Some(content) => gate.write(file, content),
                None => fs::remove_file(gate.path(file)).unwrap(),
            }
            assert_eq!(gate.try_start().await.unwrap_err().code(), Some(2));
            assert!(gate.stderr().contains(complaint), "{complaint}");
            gate.write(file, &good);
        }
    });
}

#[test]
fn a_sandboxed_program_cannot_read_them() {
    sealed(async |lab| {
        let user = lab.account(EXEAT, User::Ordinary);
        let secret = "3c".repeat(32);
        for name in ["one", "two"] {
            user.write(name, &secret);
        }
        let flags = ["--admin-token-file", "one", "--audit-key-file", "two"];
        assert_eq!(user.sh(&flags, "cat one two; echo ran").await.success(), "ran\n");
    });
}
