//! The classifier against IANA's special-purpose registries, from the `shared` folder.

use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use exeat_policy::address::{Class, classify};
use ipnet::IpNet;

use crate::shared::shared;

/// Blocks that wrap an IPv4 address, and are judged as that address.
const WRAPPERS: [&str; 3] = ["::ffff:0:0/96", "64:ff9b::/96", "2002::/16"];

/// Each block, and whether it is globally reachable.
fn registry(version: &str) -> Option<Vec<(IpNet, bool)>> {
    let text = fs::read_to_string(shared(&format!("data/iana-{version}-special-registry-1.csv"))?).unwrap();
    // Every second piece is quoted, and its commas and line ends separate nothing.
    let pieces = text.split('"').zip([false, true].into_iter().cycle());
    let text: String = pieces
        .map(|(piece, quoted)| if quoted { piece.replace([',', '\n'], " ") } else { piece.into() })
        .collect();
    let mut blocks = Vec::new();
    for row in text.lines().skip(1) {
        let cells: Vec<_> = row.split(',').collect();
        let ranges = cells[0].split(' ').filter(|word| word.contains('/'));
        blocks.extend(ranges.map(|range| (range.parse().unwrap(), cells[8].starts_with("True"))));
    }
    assert!(blocks.len() >= 25);
    Some(blocks)
}

/// Both ends of a block, and the addresses just outside it.
fn edges(block: IpNet) -> [IpAddr; 4] {
    let step = |address, by: i8| match address {
        IpAddr::V4(v4) => Ipv4Addr::from_bits(v4.to_bits().wrapping_add_signed(by.into())).into(),
        IpAddr::V6(v6) => Ipv6Addr::from_bits(v6.to_bits().wrapping_add_signed(by.into())).into(),
    };
    [step(block.network(), -1), block.network(), block.broadcast(), step(block.broadcast(), 1)]
}

fn assert_agrees(blocks: &[(IpNet, bool)], unicast: &[&str]) {
    let within = |ranges: &[&str], address| {
        ranges.iter().any(|range| range.parse::<IpNet>().unwrap().contains(&address))
    };
    for address in
        blocks.iter().flat_map(|&(block, _)| edges(block)).filter(|&address| !within(&WRAPPERS, address))
    {
        let holding = blocks.iter().filter(|(block, _)| block.contains(&address));
        let narrowest = holding.max_by_key(|(block, _)| block.prefix_len());
        let is_global = narrowest.map_or(within(unicast, address), |&(_, is_global)| is_global);
        assert_eq!(classify(address) == Class::Global, is_global, "{address} in {narrowest:?}");
    }
}

#[test]
fn the_edges_of_every_ipv4_block_are_global_exactly_where_iana_says() {
    let Some(blocks) = registry("ipv4") else { return };
    assert_agrees(&blocks, &["0.0.0.0/1", "128.0.0.0/2", "192.0.0.0/3"]);
}

#[test]
fn the_edges_of_every_ipv6_block_are_global_exactly_where_iana_says() {
    let Some(blocks) = registry("ipv6") else { return };
    assert_agrees(&blocks, &["2000::/3"]);
}

#[test]
fn a_wrapped_ipv4_address_has_the_class_of_that_address() {
    let Some(blocks) = registry("ipv4") else { return };
    for address in blocks.into_iter().flat_map(|(block, _)| edges(block)) {
        let IpAddr::V4(v4) = address else { panic!("{address} is in the IPv4 registry") };
        let bits = u128::from(v4.to_bits());
        for wrapped in [0xffff << 32 | bits, 0x64_ff9b << 96 | bits, 0x2002 << 112 | bits << 80 | 1] {
            let wrapped = Ipv6Addr::from_bits(wrapped);
            assert_eq!(classify(wrapped.into()), classify(address), "{wrapped}");
        }
    }
}
