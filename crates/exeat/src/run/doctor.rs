//! Whether a sandbox can be had here, and if not, why.

use std::fs;
use std::io::{self, Write};

use anyhow::{Result, anyhow};
use exeat_sandbox::{Failure, Plan, Sandbox};
use rustix::io::Errno;
use serde_json::json;

use crate::commands::Status;
use crate::places::Common;
use crate::terminal::json_line;

pub const WITHOUT_LANDLOCK: &str = "this kernel's Landlock has no rule for unix sockets, so one that appears later \
    outside /run and /tmp can be reached; `exeat doctor` says what is in force";

/// What a sandbox that starts at all has.
const ALWAYS: &[(&str, &str)] = &[
    ("namespaces", "user, network, mount, pid and IPC"),
    ("files", "read-only outside the working tree; key stores and the state folder are not there"),
    ("capabilities", "none, even as root"),
    ("seccomp", "no typing into the terminal, kernel key rings, io_uring or unusual sockets"),
];

pub fn explain(failure: Failure) -> anyhow::Error {
    anyhow!(
        "the program was not started, as it cannot be isolated: {failure}\n  to fix it: {}",
        fix(&failure)
    )
}

fn fix(failure: &Failure) -> &'static str {
    let is_set = |name: &str, value: &str| {
        fs::read_to_string(format!("/proc/sys/{name}")).is_ok_and(|text| text.trim() == value)
    };
    match failure.errno.map(Errno::from_raw_os_error) {
        Some(Errno::NOSYS) => "exeat run needs Linux 5.12 or later",
        Some(Errno::NOSPC) => {
            "raise the limits on namespaces: `sudo sysctl user.max_user_namespaces=10000`, and its neighbours"
        }
        Some(Errno::PERM | Errno::ACCESS) if is_set("kernel/apparmor_restrict_unprivileged_userns", "1") => {
            "AppArmor restricts user namespaces here; install the profile in deploy/apparmor/exeat, as its first lines say"
        }
        Some(Errno::PERM) if is_set("kernel/unprivileged_userns_clone", "0") => {
            "`sudo sysctl kernel.unprivileged_userns_clone=1`"
        }
        Some(Errno::PERM | Errno::ACCESS) => {
            "a container or another sandbox forbids namespaces or mounts here; run it outside, or use `exeat serve` with the agent on an internal network"
        }
        _ => "see to what that step names",
    }
}

/// Makes a real sandbox, and runs nothing in it.
pub fn run(common: &Common) -> Result<Status> {
    let started = Sandbox::launch().and_then(|sandbox| {
        sandbox.submit(&Plan { folder: "/".into(), ..Plan::default() });
        sandbox.ready()
    });
    let mut checks: Vec<(&str, bool, String)> = match &started {
        Ok(_) => ALWAYS.iter().map(|&(name, detail)| (name, true, detail.into())).collect(),
        Err(failure) => vec![("namespaces", false, format!("{failure}; to fix it: {}", fix(failure)))],
    };
    checks.extend(started.as_ref().ok().map(|(protections, _)| match protections.landlock {
        true => ("landlock", true, "no unix socket from outside can be reached".into()),
        false => ("landlock", false, "needs ABI 9; without it, only the sockets that exist at the start, and all of /run and /tmp, are hidden".into()),
    }));
    let policy = common.policy();
    checks.push(match &policy {
        Ok(_) => (
            "policy",
            true,
            common.policy_file().map_or("the built-in one".into(), |path| path.display().to_string()),
        ),
        Err(error) => ("policy", false, format!("{error:#}")),
    });

    let mut out = io::stdout().lock();
    for (name, ok, detail) in checks {
        if common.json {
            json_line(&mut out, &json!({"check": name, "ok": ok, "detail": detail}))
        } else {
            writeln!(out, "{:<4} {name:<13} {detail}", if ok { "ok" } else { "NO" })
        }?;
    }
    Ok(Status::of(started.is_ok() && policy.is_ok()))
}
