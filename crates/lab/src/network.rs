//! The addresses on the lab's `lo`, and the files that send lookups to its DNS.

use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::process::{self, Command};

/// Addresses that the gate takes for public. They are in AS112's range, a sink that anyone may host.
pub const PUBLIC: [IpAddr; 4] =
    [v4(192, 175, 48, 10), v4(192, 175, 48, 11), v4(192, 175, 48, 12), v4(192, 175, 48, 13)];
/// The same for IPv6.
pub const PUBLIC_V6: IpAddr = IpAddr::V6(Ipv6Addr::new(0x2620, 0x4f, 0x8000, 0, 0, 0, 0, 0x10));
/// Addresses of a private network.
pub const PRIVATE: [IpAddr; 2] = [v4(10, 20, 1, 5), v4(10, 0, 0, 7)];
/// An address of the kind that a VPN hands out for public names.
pub const FAKE_IP: IpAddr = v4(198, 18, 0, 5);
/// Where the gate and the lab's DNS listen.
pub const LOOPBACK: IpAddr = v4(127, 0, 0, 1);

const fn v4(a: u8, b: u8, c: u8, d: u8) -> IpAddr {
    IpAddr::V4(Ipv4Addr::new(a, b, c, d))
}

fn added() -> impl Iterator<Item = IpAddr> {
    PUBLIC.into_iter().chain(PRIVATE).chain([PUBLIC_V6, FAKE_IP])
}

/// Passes on an address that is on the lab's `lo`, and panics on any other.
pub(crate) fn own(address: SocketAddr) -> SocketAddr {
    let ip = address.ip();
    assert!(ip.is_loopback() || added().any(|added| added == ip), "{ip} is not one of the lab's addresses");
    address
}

pub(crate) fn set_up(folder: &Path) {
    assert_sealed();
    run("ip", &["link", "set", "lo", "up"]);
    for address in added() {
        let text = address.to_string();
        let mut args = vec!["address", "add", &text, "dev", "lo"];
        // Duplicate detection would leave the address unusable for a moment.
        args.extend(address.is_ipv6().then_some("nodad"));
        run("ip", &args);
    }
    cover(folder, "resolv.conf", &format!("nameserver {LOOPBACK}\n"));
    cover(folder, "hosts", "127.0.0.1 localhost\n::1 localhost\n");
    // The machine's own resolver daemon is reached by a Unix socket, which crosses network namespaces.
    cover(folder, "nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n");
}

fn assert_sealed() {
    assert_eq!(process::id(), 1, "the lab is not in namespaces of its own");
    let devices = fs::read_to_string("/proc/net/dev").unwrap();
    let names: Vec<_> = devices.lines().filter_map(|line| Some(line.split_once(':')?.0.trim())).collect();
    assert_eq!(names, ["lo"], "the lab's network is not sealed");
}

fn cover(folder: &Path, name: &str, content: &str) {
    let source = folder.join(name);
    fs::write(&source, content).unwrap();
    run("mount", &["--no-mtab", "--bind", source.to_str().unwrap(), &format!("/etc/{name}")]);
}

pub(crate) fn run(program: &str, args: &[&str]) {
    let status = Command::new(program).args(args).status();
    let status = status.unwrap_or_else(|error| panic!("the lab needs `{program}`: {error}"));
    assert!(status.success(), "`{program} {}` failed", args.join(" "));
}
