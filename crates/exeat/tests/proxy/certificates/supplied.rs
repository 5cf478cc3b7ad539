//! A CA that the operator supplies.

use super::*;
use crate::support::*;

const URL: &str = "https://docs.example/";

#[test]
fn strict_clients_that_trust_the_root_accept_two_gates_on_one_intermediate() {
    sealed_for(Duration::from_secs(300), async |lab| {
        lab.site(WEB).serve(async |_| text("hello"));
        let office = Office::new(lab);
        let root = office.issue("root", Order { key: RSA, ..ROOT }).await;
        let middle = office.issue("middle", Order { key: P384, ..INTERMEDIATE }).await;
        // As Active Directory names one.
        let subject = Some("/DC=example/DC=corp/O=Acme+OU=Agents/CN=exeat");
        let ours = office.issue("ours", Order { subject, issuer: Some("middle"), key: RSA, ..ROOT }).await;
        let first = given(open_gate(lab), "ca", &ours.and(&[&middle, &root])).start().await;

        let mut second = open_gate(lab).file("all.pem", root.and(&[&ours, &middle]).certificate + &ours.key);
        let all = second.path("all.pem");
        second.listen.set_port(9484);
        second.admin.set_port(9485);
        let second = second.env("EXEAT_CA_CERT", &all).env("EXEAT_CA_KEY", &all).start().await;
        for gate in [&first, &second] {
            assert_eq!(trusted(gate), root.pem());
            assert!(
                !gate.state().join("ca.key").exists() && !gate.stderr().contains("certificate"),
                "{}",
                gate.stderr()
            );
            let curl = Client::new(gate.listen, &office.folder.join("root.pem")).program("curl");
            assert_eq!(curl.arg(URL).await.success(), "hello");
        }

        let source = |path: &str| format!("{}/tests/{path}", env!("CARGO_MANIFEST_DIR"));
        let program = |name| first.client().program(name).env("PATH", env!("PATH")).dir(&office.folder);
        let import = "-importcert -noprompt -file root.pem -keystore roots.p12 -storepass changeit";
        office.write("root.pem", root.pem());
        program("keytool").args(import.split(' ')).await.success();
        let java = "-Djavax.net.ssl.trustStore=roots.p12 -Djavax.net.ssl.trustStorePassword=changeit \
                    -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=8484";
        let go_cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/go");
        for client in [
            program("python").arg(source("proxy/certificates/strict.py")),
            first.client().program("node").dir(&office.folder).arg(source("proxy/certificates/tunnel.mjs")),
            program("java").args(java.split_whitespace()).arg(source("clients/programs/Fetch.java")),
            program("go")
                .env("GOCACHE", go_cache)
                .env("CGO_ENABLED", "0")
                .arg("run")
                .arg(source("clients/programs/fetch.go")),
        ] {
            assert_eq!(client.arg(URL).await.success(), "200 hello\n");
        }
    });
}

#[test]
fn keys_are_read_in_each_form_that_openssl_writes_and_as_editors_save_them() {
    sealed(async |lab| {
        let office = Office::new(lab);
        let root = office.issue("root", ROOT).await;
        for (key, label) in [
            ("genrsa -traditional 2048", "BEGIN RSA PRIVATE"),
            ("ecparam -genkey -name prime256v1", "BEGIN EC PARAMETERS"),
            ("ecparam -genkey -noout -name secp384r1", "BEGIN EC PRIVATE"),
            (P256, "BEGIN PRIVATE"),
            (P384, "BEGIN PRIVATE"),
        ] {
            let ours = office.issue("ours", Order { key, ..INTERMEDIATE }).await;
            assert!(ours.key.contains(label));
            let saved = |text: &str| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
            let pair =
                Issued { certificate: saved(&[ours.pem(), root.pem()].concat()), key: saved(&ours.key) };
            let gate = given(open_gate(lab), "ca", &pair).start().await;
            assert!(leaf(&office, &gate, &trusted(&gate), "-issuer").await.contains("ours"), "{key}");
        }
    });
}

#[test]
fn a_pair_that_cannot_work_stops_the_start_and_says_why() {
    sealed(async |lab| {
        let office = Office::new(lab);
        let (root, good) = (office.issue("root", ROOT).await, office.issue("good", INTERMEDIATE).await);
        let mut rows = Vec::new();
        for (order, why) in [
            (Order { valid: (-DAY, -HOUR), ..INTERMEDIATE }, "\"bad\" expired at"),
            (Order { valid: (HOUR, DAY), ..INTERMEDIATE }, "is not valid before"),
            (Order { extensions: SERVER, ..INTERMEDIATE }, "is not a CA's"),
            (
                Order { extensions: "basicConstraints=CA:TRUE\nkeyUsage=digitalSignature", ..INTERMEDIATE },
                "keyCertSign",
            ),
            (
                Order { extensions: &format!("{CA}\nextendedKeyUsage=clientAuth"), ..INTERMEDIATE },
                "clients would refuse",
            ),
            (Order { key: "genrsa 1024", ..INTERMEDIATE }, "no usable kind"),
        ] {
            rows.push((office.issue("bad", order).await.and(&[&root]), why));
        }
        let last =
            office.issue("last", Order { extensions: "basicConstraints=CA:TRUE,pathlen:0", ..ROOT }).await;
        let below = office.issue("below", Order { issuer: Some("last"), ..ROOT }).await;
        let encrypted = office.openssl("pkey -aes256 -passout pass:made-up", &good.key).await;
        let half = |text: &str| text.get(..text.len() / 2).unwrap().to_owned();
        rows.extend([
            (below.and(&[&last]), "pathlen"),
            (good.and(&[&below]), "\"below\" is neither a root nor in the chain"),
            (Issued { key: root.key.clone(), ..good.and(&[]) }, "the key does not belong"),
            (Issued { key: encrypted, ..good.and(&[]) }, "the key is encrypted"),
            (Issued { key: half(&good.key), ..good.and(&[]) }, "no whole PEM key"),
            (Issued { certificate: half(good.pem()), ..good.and(&[]) }, "cut short"),
            (Issued { certificate: String::new(), ..good.and(&[]) }, "no PEM certificate"),
        ]);
        for (pair, why) in rows {
            assert_no_start(given(open_gate(lab), "ca", &pair), why).await;
        }
        assert_no_start(open_gate(lab).serve_args(&["--ca-cert", "a"]), "--ca-key").await;
        assert_no_start(open_gate(lab).serve_args(&["--ca-cert", "a", "--ca-key", "b"]), "a cannot be read")
            .await;
    });
}

#[test]
fn what_only_some_clients_refuse_is_a_warning() {
    sealed(async |lab| {
        lab.site(WEB).serve(async |_| text("hello"));
        let office = Office::new(lab);
        office.issue("root", ROOT).await;
        let extensions =
            "basicConstraints=critical,CA:TRUE\nnameConstraints=critical,permitted;DNS:docs.example";
        let ours = office.issue("ours", Order { extensions, ..INTERMEDIATE }).await;
        let gate = given(open_gate(lab), "ca", &ours).start().await;
        for warning in ["has no `keyUsage`, so Python 3.13", "the file has no root"] {
            gate.wait_for_stderr(warning).await;
        }
        assert_eq!(trusted(&gate), ours.pem());
        let curl = Client::new(gate.listen, &office.folder.join("root.pem")).program("curl");
        assert_eq!(curl.arg(URL).await.success(), "hello");
    });
}

#[test]
fn the_gates_own_ca_and_leaves_are_p256() {
    sealed(async |lab| {
        let (office, gate) = (Office::new(lab), open_gate(lab).start().await);
        assert!(office.openssl("x509 -noout -text", &trusted(&gate)).await.contains("NIST CURVE: P-256"));
        assert!(leaf(&office, &gate, &trusted(&gate), "-text").await.contains("NIST CURVE: P-256"));
    });
}
