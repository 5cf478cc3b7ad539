//! The CA of one run.

use exeat_lab::*;

use crate::support::*;

#[test]
fn one_runs_ca_is_worth_nothing_in_the_next() {
    sealed(async |lab| {
        lab.site("docs.example").serve(async |_| text("ok"));
        for user in lab.accounts(EXEAT) {
            let fetch = "curl -fsS --capath /dev/null --cacert first.pem https://docs.example/";
            let first = user.sh(&[], &format!("cp $NODE_EXTRA_CA_CERTS first.pem && {fetch}")).await;
            assert_eq!(first.success(), "ok");
            // 60 is curl's status for a certificate that it cannot verify, and 35 for a wrong signature.
            let second = user.sh(&[], fetch).await;
            assert!(matches!(second.status.code(), Some(60 | 35)), "{}", second.stderr);
        }
    });
}

#[test]
fn its_key_is_in_no_file() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            let tried = ["/run", "/tmp", "/dev", "/var/tmp"].map(|folder| format!("private_key {folder}"));
            let table = all(&tried, "nothing");
            let run = paused(&user, &[], &table).await;
            let search = user.bare(PROBE).arg(format!("private_key {}", user.folder.display()));
            assert_eq!(search.await.success(), "nothing\n");
            assert_outcomes(&run.finish().await, &table);
        }
        let gate = lab.gate(EXEAT, "agents: {bot: {}}").start().await;
        let control = lab.program(PROBE[0]).args(&PROBE[1..]);
        assert_eq!(control.arg(format!("private_key {}", gate.state().display())).await.success(), "ok\n");
    });
}
