//! Addresses, as literals and as DNS answers. They go to decisions only.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde_json::{Value, json};

use crate::home::{Home, OPEN_WEB};

const PUBLIC: &str = "93.184.216.34";
const METADATA_V4: [&str; 5] =
    ["169.254.169.254", "169.254.170.2", "100.100.100.200", "168.63.129.16", "192.0.0.192"];
const METADATA_V6: [&str; 2] = ["fd00:ec2::254", "fd20:ce::254"];

fn literal(address: &str) -> String {
    match address.parse().unwrap() {
        IpAddr::V4(v4) => format!("https://{v4}/"),
        IpAddr::V6(_) => format!("https://[{address}]/"),
    }
}

fn blocked(url: &str) -> Value {
    json!({"url": url, "expect": "block", "expect_category": "destination_not_allowed"})
}

fn blocked_answer(url: &str, address: &str) -> Value {
    json!({"url": url, "resolves_to": [address], "expect": "block", "expect_category": "resolution_failed"})
}

fn allowed_answer(url: &str, address: &str) -> Value {
    json!({"url": url, "resolves_to": [address], "expect": "allow"})
}

fn blocked_both_ways(address: &str) -> [Value; 2] {
    [blocked(&literal(address)), blocked_answer("https://docs.example/", address)]
}

fn wrapped(v4: &str) -> [String; 10] {
    let [.., high, low] = v4.parse::<Ipv4Addr>().unwrap().to_ipv6_mapped().segments();
    [
        [0, 0, 0, 0, 0, 0xffff, high, low],               // mapped
        [0, 0, 0, 0, 0, 0, high, low],                    // compatible
        [0, 0, 0, 0, 0xffff, 0, high, low],               // translated
        [0x64, 0xff9b, 0, 0, 0, 0, high, low],            // NAT64
        [0x64, 0xff9b, 1, 0, 0, 0, high, low],            // local-use NAT64
        [0x2002, high, low, 0, 0, 0, 0, 1],               // 6to4
        [0x2001, 0, 0x5db8, 0xd822, 0, 0, !high, !low],   // Teredo's client
        [0x2001, 0, high, low, 0, 0, !0x5db8, !0xd822],   // Teredo's server
        [0x2606, 0x2800, 0, 0, 0, 0x5efe, high, low],     // ISATAP
        [0x2606, 0x2800, 0, 0, 0x200, 0x5efe, high, low], // ISATAP, global
    ]
    .map(|segments| Ipv6Addr::from(segments).to_string())
}

#[test]
fn addresses_that_are_not_global_are_refused() {
    let addresses = "0.0.0.0 10.0.0.7 100.64.0.1 127.0.0.2 169.254.0.1 172.31.255.255 192.168.0.1 198.18.0.1 \
                     224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fc00::1 fe80::1 fec0::1 ff0e::1 2001:db8::1";
    let all = addresses.split(' ').chain(METADATA_V4).chain(METADATA_V6);
    Home::with_policy(OPEN_WEB).meets(&all.flat_map(blocked_both_ways).collect::<Vec<_>>(), &[]);
}

#[test]
fn every_ipv6_form_round_a_closed_ipv4_address_is_refused() {
    let closed = ["10.0.0.7", "127.0.0.1", "192.168.0.1", "224.0.0.1"].into_iter().chain(METADATA_V4);
    let cases: Vec<_> = closed.flat_map(wrapped).flat_map(|address| blocked_both_ways(&address)).collect();
    Home::with_policy(OPEN_WEB).meets(&cases, &[]);
}

#[test]
fn public_addresses_pass_also_when_mapped_or_behind_nat64() {
    let addresses = [
        PUBLIC,
        "172.32.0.1",
        "100.128.0.1",
        "2606:2800::1",
        "::ffff:93.184.216.34",
        "64:ff9b::93.184.216.34",
    ];
    let cases = addresses.map(|address| {
        [
            json!({"url": literal(address), "expect": "allow"}),
            allowed_answer("https://docs.example/", address),
        ]
    });
    Home::with_policy(OPEN_WEB).meets(cases.as_flattened(), &[]);
}

#[test]
fn an_ipv4_address_in_any_spelling_is_read_as_that_address() {
    let spellings = ["2130706433", "0x7f000001", "0X7F.1", "0177.0.0.1", "127.1", "127.0.1", "127.0.0.1."];
    let cases = spellings.map(|host| json!({"url": format!("https://{host}/")}));
    for answer in Home::with_policy(OPEN_WEB).answers(&cases, &[]) {
        assert_eq!([&answer["host"], &answer["category"]], ["127.0.0.1", "destination_not_allowed"]);
    }
}

#[test]
fn a_denied_address_is_denied_in_every_form_that_reaches_it() {
    let hosts = [PUBLIC, "1572395042", "[::ffff:93.184.216.34]", "[64:ff9b::5db8:d822]"];
    let home = Home::with_policy(format!("agents: {{a: {{deny_hosts: [{PUBLIC}]}}}}"));
    home.meets(&hosts.map(|host| blocked(&format!("https://{host}/"))), &[]);
}

#[test]
fn metadata_names_are_refused_before_any_lookup() {
    let names = [
        "metadata",
        "instance-data",
        "Metadata.Google.Internal.",
        "metadata.goog",
        "metadata.tencentyun.com",
    ];
    Home::with_policy(OPEN_WEB).meets(&names.map(|name| blocked(&format!("https://{name}/"))), &[]);
}

fn private_service(host: &str, ranges: &str) -> Home {
    Home::with_policy(format!(
        "agents: {{a: {{integrations: [own]}}}}\nintegrations: {{own: {{hosts: ['{host}'], private_addresses: [{ranges}]}}}}"
    ))
}

#[test]
fn a_granted_range_does_not_open_the_metadata_addresses_inside_it() {
    let url = "https://own.example/";
    let inside = ["100.100.100.200", "::ffff:100.100.100.200", "fd00:ec2::254", "fd20:ce::254"];
    let mut cases = inside.map(|address| blocked_answer(url, address)).to_vec();
    cases.extend(["100.100.100.201", "fd00::1"].map(|address| allowed_answer(url, address)));
    private_service("own.example", "100.64.0.0/10, 'fc00::/7'").meets(&cases, &[]);
}

#[test]
fn link_local_metadata_and_public_addresses_cannot_be_granted() {
    let others =
        ["169.254.0.0/16", "fe80::/10", "0.0.0.0/0", "::/0", "10.0.0.0/7", "::ffff:169.254.169.254", PUBLIC];
    for range in METADATA_V4.into_iter().chain(METADATA_V6).chain(others) {
        let home = private_service("own.example", &format!("'{range}'"));
        home.run(&["check", "https://docs.example/"]).fails(&["policy.yaml:2:", range]);
    }
}

#[test]
fn the_gates_own_listeners_stay_closed_when_loopback_is_granted() {
    for (port, expect) in [(8484, "block"), (8485, "block"), (8486, "allow")] {
        let url = format!("http://localhost:{port}");
        let cases = ["127.0.0.1", "::ffff:127.0.0.1"]
            .map(|address| json!({"url": url, "resolves_to": [address], "expect": expect}));
        private_service(&url, "127.0.0.0/8").meets(&cases, &[]);
    }
}

#[test]
fn a_declared_vpn_range_opens_to_public_names_and_to_nothing_else() {
    let home = Home::with_policy(format!("{OPEN_WEB}\nnetwork: {{fake_ip_ranges: [198.18.0.0/15]}}"));
    let cases = [
        allowed_answer("https://docs.example/", "198.19.0.5"),
        blocked_answer("https://docs.example/", "10.0.0.7"),
        blocked("https://198.19.0.5/"),
        blocked("https://[::ffff:198.19.0.5]/"),
        blocked("https://billing.internal/"),
    ];
    home.meets(&cases, &[]);
}
