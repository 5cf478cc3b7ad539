//! The one classifier for addresses, whether typed in a URL or answered by DNS.
//!
//! It follows IANA's special-purpose registries, and adds multicast and cloud metadata services.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Global,
    Loopback,
    Private,
    /// Not routed on the internet, though companies and VPNs use such ranges inside.
    Reserved,
    LinkLocal,
    Metadata,
    Multicast,
    Unroutable,
}

impl Class {
    /// Whether a policy can open such an address.
    pub fn is_grantable(self) -> bool {
        matches!(self, Self::Loopback | Self::Private | Self::Reserved)
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Global => "a public address",
            Self::Loopback => "a loopback address",
            Self::Private => "a private address",
            Self::Reserved => "a reserved address",
            Self::LinkLocal => "a link-local address",
            Self::Metadata => "a cloud metadata address",
            Self::Multicast => "a multicast address",
            Self::Unroutable => "an unroutable address",
        })
    }
}

/// In both tables the first block that holds an address decides.
const V4: &[([u8; 4], u32, Class)] = &[
    ([169, 254, 169, 254], 32, Class::Metadata),
    ([169, 254, 170, 0], 24, Class::Metadata), // ECS task and EKS pod credentials
    ([100, 100, 100, 200], 32, Class::Metadata), // Alibaba Cloud
    ([168, 63, 129, 16], 32, Class::Metadata), // Azure's host agent, on a public address
    ([192, 0, 0, 192], 32, Class::Metadata),   // Oracle Cloud Classic
    ([0, 0, 0, 0], 8, Class::Unroutable),
    ([10, 0, 0, 0], 8, Class::Private),
    ([100, 64, 0, 0], 10, Class::Private),
    ([127, 0, 0, 0], 8, Class::Loopback),
    ([169, 254, 0, 0], 16, Class::LinkLocal),
    ([172, 16, 0, 0], 12, Class::Private),
    ([192, 0, 0, 9], 32, Class::Global),
    ([192, 0, 0, 10], 32, Class::Global),
    ([192, 0, 0, 0], 24, Class::Unroutable),
    ([192, 0, 2, 0], 24, Class::Reserved),
    ([192, 88, 99, 0], 24, Class::Unroutable),
    ([192, 168, 0, 0], 16, Class::Private),
    ([198, 18, 0, 0], 15, Class::Reserved),
    ([198, 51, 100, 0], 24, Class::Reserved),
    ([203, 0, 113, 0], 24, Class::Reserved),
    ([224, 0, 0, 0], 4, Class::Multicast),
    ([255, 255, 255, 255], 32, Class::Unroutable),
    ([240, 0, 0, 0], 4, Class::Reserved),
];

const V6: &[([u16; 8], u32, Class)] = &[
    ([0xfd00, 0xec2, 0, 0, 0, 0, 0, 0], 64, Class::Metadata), // AWS
    ([0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254], 128, Class::Metadata), // Google Cloud
    ([0xfd00, 0xc1, 0, 0, 0, 0, 0xa9fe, 0xa9fe], 128, Class::Metadata), // Oracle Cloud
    ([0xfd00, 0x42, 0, 0, 0, 0, 0, 0x42], 128, Class::Metadata), // Scaleway
    ([0xfd00, 0xa9fe, 0xa9fe, 0, 0, 0, 0, 1], 128, Class::Metadata), // Akamai
    ([0, 0, 0, 0, 0, 0, 0, 1], 128, Class::Loopback),
    ([0x2001, 1, 0, 0, 0, 0, 0, 1], 128, Class::Global),
    ([0x2001, 1, 0, 0, 0, 0, 0, 2], 127, Class::Global),
    ([0x2001, 2, 0, 0, 0, 0, 0, 0], 48, Class::Reserved),
    ([0x2001, 3, 0, 0, 0, 0, 0, 0], 32, Class::Global),
    ([0x2001, 4, 0x112, 0, 0, 0, 0, 0], 48, Class::Global),
    ([0x2001, 0x20, 0, 0, 0, 0, 0, 0], 27, Class::Global),
    ([0x2001, 0, 0, 0, 0, 0, 0, 0], 23, Class::Unroutable),
    ([0x2001, 0xdb8, 0, 0, 0, 0, 0, 0], 32, Class::Reserved),
    ([0x3fff, 0, 0, 0, 0, 0, 0, 0], 20, Class::Reserved),
    ([0x2000, 0, 0, 0, 0, 0, 0, 0], 3, Class::Global),
    ([0xfc00, 0, 0, 0, 0, 0, 0, 0], 7, Class::Private),
    ([0xfe80, 0, 0, 0, 0, 0, 0, 0], 10, Class::LinkLocal),
    ([0xff00, 0, 0, 0, 0, 0, 0, 0], 8, Class::Multicast),
];

pub fn classify(address: IpAddr) -> Class {
    match unwrap(address) {
        IpAddr::V4(v4) => classify_v4(v4),
        IpAddr::V6(v6) => match tunnel_end(v6).map(classify_v4) {
            Some(Class::Global) | None => classify_v6(v6),
            Some(inner) => inner,
        },
    }
}

/// The IPv4 address where a connection ends up when `address` only translates one, else `address`.
pub fn unwrap(address: IpAddr) -> IpAddr {
    let IpAddr::V6(v6) = address else { return address };
    match v6.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] => join(high, low).into(),
        _ => address,
    }
}

/// Whether a policy may name this whole range. Metadata addresses inside it stay closed.
pub fn is_grantable_range(range: IpNet) -> bool {
    let (first, last) = (range.network(), range.broadcast());
    let fits = |prefix: u32, class: Class| class.is_grantable() && prefix <= range.prefix_len().into();
    let inside_a_block = match first {
        IpAddr::V4(v4) => {
            V4.iter().any(|&(base, prefix, class)| holds_v4(base, prefix, v4) && fits(prefix, class))
        }
        IpAddr::V6(v6) => {
            V6.iter().any(|&(base, prefix, class)| holds_v6(base, prefix, v6) && fits(prefix, class))
        }
    };
    inside_a_block && (classify(first).is_grantable() || classify(last).is_grantable())
}

/// The IPv4 end of the forms that tunnel or once translated. These can only make an address worse.
fn tunnel_end(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, _] => None,
        [0, 0, 0, 0, 0 | 0xffff, 0, high, low] => Some(join(high, low)), // IPv4-compatible, SIIT
        [0x64, 0xff9b, 1, .., high, low] => Some(join(high, low)),       // local-use NAT64
        [0x2001, 0, .., high, low] => Some(join(!high, !low)),           // Teredo
        [0x2002, high, low, ..] if classify_v4(join(high, low)) != Class::Global => Some(join(high, low)), // 6to4
        [0x2000..=0x3fff | 0xfc00..=0xfdff, _, _, _, 0 | 0x200, 0x5efe, high, low] => Some(join(high, low)), // ISATAP
        _ => None,
    }
}

fn classify_v4(address: Ipv4Addr) -> Class {
    V4.iter()
        .find(|&&(base, prefix, _)| holds_v4(base, prefix, address))
        .map_or(Class::Global, |block| block.2)
}

fn classify_v6(address: Ipv6Addr) -> Class {
    V6.iter()
        .find(|&&(base, prefix, _)| holds_v6(base, prefix, address))
        .map_or(Class::Unroutable, |block| block.2)
}

fn holds_v4(base: [u8; 4], prefix: u32, address: Ipv4Addr) -> bool {
    (Ipv4Addr::from(base).to_bits() ^ address.to_bits()).leading_zeros() >= prefix
}

fn holds_v6(base: [u16; 8], prefix: u32, address: Ipv6Addr) -> bool {
    (Ipv6Addr::from(base).to_bits() ^ address.to_bits()).leading_zeros() >= prefix
}

fn join(high: u16, low: u16) -> Ipv4Addr {
    Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low))
}
