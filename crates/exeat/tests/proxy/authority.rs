//! The CA that clients trust.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use exeat_lab::*;

use crate::support::*;

#[test]
fn the_ca_is_made_once_with_a_private_key_and_outlives_a_restart() {
    sealed(async |lab| {
        lab.site(WEB).serve(async |_| text("hello"));
        let (mut gate, client) =
            start(gate(lab, "").under(&["sh", "-c", "umask 0; exec \"$@\"", "sh"])).await;
        let paths = ["ca.pem", "ca.key"].map(|name| gate.state().join(name));
        let read = || paths.each_ref().map(|path| fs::read_to_string(path).unwrap());
        let first = read();
        assert!(first[0].starts_with("-----BEGIN CERTIFICATE-----") && !first[0].contains("PRIVATE"));
        let modes = paths.each_ref().map(|path| fs::metadata(path).unwrap().permissions().mode() & 0o777);
        assert_eq!(modes, [0o644, 0o600]);

        gate.restart().await;
        assert!(read() == first);
        assert_eq!(client.program("curl").arg("https://docs.example/").await.success(), "hello");
    });
}

#[test]
fn each_state_folder_has_a_ca_of_its_own() {
    sealed(async |lab| {
        let trusted = fs::read(start(gate(lab, "")).await.0.state().join("ca.pem")).unwrap();
        let (gate, client) = start(gate(lab, "").file("other.pem", trusted)).await;
        let curl = client.program("curl").arg("--cacert").arg(gate.path("other.pem"));
        curl.arg("https://docs.example/").await.exits(60);
    });
}

#[test]
fn a_certificate_that_does_not_belong_to_the_key_stops_the_start() {
    sealed(async |lab| {
        let (mut gate, _) = start(gate(lab, "")).await;
        gate.stop(Signal::TERM).await;
        gate.write("state/ca.pem", lab.ca.pem());
        assert_eq!(gate.try_start().await.unwrap_err().code(), Some(2));
        assert!(gate.stderr().contains("does not belong to ca.key"), "{}", gate.stderr());
    });
}
