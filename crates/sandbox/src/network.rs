//! The sandbox's network: only `lo`, on which every address is local. So a connection either meets
//! a listener of the parent's or the program's, or is refused at once.

use std::net::Ipv4Addr;
use std::os::fd::OwnedFd;
use std::{fs, io};

use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, recv, send, socket_with};

/// `getaddrinfo` finds nothing on a machine that has only loopback addresses, and agents' own guards
/// refuse private ones. This one, and the 65,536 round it, look public and lead nowhere.
pub const OWN_ADDRESS: Ipv4Addr = Ipv4Addr::new(11, 111, 0, 1);

const LOOPBACK_INDEX: [u8; 4] = 1u32.to_ne_bytes();

pub fn set_up() -> io::Result<()> {
    let netlink = socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, None)?;
    let (v4, v6, own) = (libc::AF_INET as u8, libc::AF_INET6 as u8, OWN_ADDRESS.octets());
    let up = (libc::IFF_UP as u32).to_ne_bytes();
    // The layouts are `ifinfomsg`, `ifaddrmsg` and `rtmsg`, from rtnetlink(7).
    request(&netlink, libc::RTM_SETLINK, &[&[0; 4], &LOOPBACK_INDEX, &up, &up])?;
    request(
        &netlink,
        libc::RTM_NEWADDR,
        &[&[v4, 32, 0, 0], &LOOPBACK_INDEX, &attribute(libc::IFA_LOCAL, own)],
    )?;
    let route = |family| {
        [
            family,
            0,
            0,
            0,
            libc::RT_TABLE_MAIN,
            libc::RTPROT_BOOT,
            libc::RT_SCOPE_HOST,
            libc::RTN_LOCAL,
            0,
            0,
            0,
            0,
        ]
    };
    let device = attribute(libc::RTA_OIF, LOOPBACK_INDEX);
    request(&netlink, libc::RTM_NEWROUTE, &[&route(v4), &device, &attribute(libc::RTA_PREFSRC, own)])?;
    // Fails where IPv6 is off, and then no such connection can be tried.
    let _ = request(&netlink, libc::RTM_NEWROUTE, &[&route(v6), &device]);
    // The program has no capabilities, even as root, and these ports are its own.
    let _ = fs::write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
    Ok(())
}

fn attribute(kind: u16, value: [u8; 4]) -> Vec<u8> {
    [&8u16.to_ne_bytes()[..], &kind.to_ne_bytes(), &value].concat()
}

fn request(netlink: &OwnedFd, kind: u16, parts: &[&[u8]]) -> io::Result<()> {
    const HEADER: usize = size_of::<libc::nlmsghdr>();
    let body = parts.concat();
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_ACK | libc::NLM_F_CREATE) as u16;
    let length = ((HEADER + body.len()) as u32).to_ne_bytes();
    send(
        netlink,
        &[&length[..], &kind.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8], &body].concat(),
        SendFlags::empty(),
    )?;

    let mut answer = [0; HEADER + 4];
    recv(netlink, &mut answer, RecvFlags::empty())?;
    let [.., a, b, c, d] = answer;
    match i32::from_ne_bytes([a, b, c, d]) {
        0 => Ok(()),
        negated => Err(io::Error::from_raw_os_error(-negated)),
    }
}
