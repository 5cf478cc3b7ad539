//! Where isolation cannot be had, and what `doctor` says.

use exeat_lab::*;
use serde_json::json;

use crate::support::*;

/// The limit belongs to the new user namespace, so the machine's own is untouched.
fn without(kind: &str) -> String {
    format!(r#"echo 0 > /proc/sys/user/max_{kind}_namespaces && exec "$@""#)
}

fn limited(script: &str) -> [&str; 7] {
    ["unshare", "--user", "--map-root-user", "sh", "-c", script, "-"]
}

#[test]
fn run_refuses_with_the_cause_and_the_fix() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            for kind in ["user", "net", "mnt", "pid", "ipc"] {
                let output = user.run_under(&limited(&without(kind)), &[], &["echo", "ran"]).await;
                assert_eq!(output.exits(125), "");
                assert_has(&output.stderr, "cannot be isolated: making namespaces");
                assert_has(&output.stderr, "sysctl user.max_");
            }
            let control = user.run_under(&limited(r#"exec "$@""#), &[], &["echo", "ran"]).await;
            assert_eq!(control.success(), "ran\n");
        }
    });
}

#[test]
fn run_inside_another_sandbox_refuses_and_points_to_serve() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            // As in a container, part of /proc is covered, and so no new one may be mounted.
            let cover = r#"mount -n --bind /dev/null /proc/uptime && exec "$@""#;
            let wrapper =
                ["unshare", "--map-root-user", "--mount", "--pid", "--fork", "sh", "-c", cover, "-"];
            let output = user.run_under(&wrapper, &[], &["echo", "ran"]).await;
            assert_eq!(output.exits(125), "");
            assert_has(&output.stderr, "mounting /proc");
            assert_has(&output.stderr, "exeat serve");
        }
    });
}

#[test]
fn doctor_lists_the_protections_in_force() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            let abi = user.bare(PROBE).arg("landlock").await.success();
            let has_landlock = abi.trim().parse().is_ok_and(|abi: u32| abi >= 9);
            let output = user.exeat(&["doctor", "--json"]).await;
            output.success();
            let checks = output.json_lines();
            for name in ["namespaces", "files", "capabilities", "seccomp", "landlock", "policy"] {
                let check = checks.iter().find(|check| check["check"] == name).expect(name);
                assert_eq!(check["ok"], name != "landlock" || has_landlock, "{check}");
            }
        }
    });
}

#[test]
fn doctor_fails_with_the_fix_and_claims_no_protection() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            let output = user.exeat_under(&limited(&without("user")), &["doctor", "--json"]).await;
            assert_has(&output.exits(1), "user.max_user_namespaces");
            let checks: Vec<_> =
                output.json_lines().iter().map(|it| json!([it["check"], it["ok"]])).collect();
            assert_eq!(checks, [json!(["namespaces", false]), json!(["policy", true])]);

            assert_has(
                &user.policy("agents: {bot: {raeds: public}}").exeat(&["doctor"]).await.exits(1),
                "raeds",
            );
        }
    });
}
