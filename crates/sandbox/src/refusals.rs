//! Seeing what the sandbox's kernel refuses, by the resets and "port unreachable" messages that it
//! sends. The program cannot forge those, and nothing waits on us.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::net::{RecvFlags, recvfrom};
use socket2::{Domain, Protocol, SockFilter, Socket, Type};

/// What the program tried to reach.
pub struct Refusal {
    pub address: SocketAddr,
    pub is_tcp: bool,
}

/// One raw socket, which does not block.
pub struct Refusals {
    socket: Socket,
    is_ipv4: bool,
    is_tcp: bool,
}

/// A raw IPv4 socket shows the IP header, which has no options when the kernel answers. An IPv6 one does not.
fn header_length(is_ipv4: bool) -> u32 {
    if is_ipv4 { 20 } else { 0 }
}

pub(crate) fn open_sockets() -> io::Result<Vec<OwnedFd>> {
    const RESET_AND_ACK: u32 = 0x14;
    let open = |domain, protocol, tests: [(u32, u32, u32); 2]| {
        let socket = Socket::new(domain, Type::RAW.nonblocking(), Some(protocol))?;
        socket.attach_filter(&filter(header_length(domain == Domain::IPV4), tests))?;
        socket.set_recv_buffer_size(8 << 20)?;
        io::Result::Ok(OwnedFd::from(socket))
    };
    // Only the answer to a SYN has no sequence number.
    let reset = [(libc::BPF_B, 13, RESET_AND_ACK), (libc::BPF_W, 4, 0)];
    let unreachable = |kind, code| [(libc::BPF_B, 0, kind), (libc::BPF_B, 1, code)];
    let v4 =
        [open(Domain::IPV4, Protocol::TCP, reset)?, open(Domain::IPV4, Protocol::ICMPV4, unreachable(3, 3))?];
    let v6 =
        [open(Domain::IPV6, Protocol::TCP, reset), open(Domain::IPV6, Protocol::ICMPV6, unreachable(1, 4))];
    Ok(v4.into_iter().chain(v6.into_iter().flatten()).collect())
}

/// Passes a packet in which both fields, each given as width, offset and value, are as expected.
fn filter(start: u32, [first, second]: [(u32, u32, u32); 2]) -> [SockFilter; 6] {
    let load = |(width, offset, _)| {
        SockFilter::new((libc::BPF_LD | width | libc::BPF_ABS) as u16, 0, 0, start + offset)
    };
    let unless =
        |(_, _, value), skip| SockFilter::new((libc::BPF_JMP | libc::BPF_JEQ) as u16, 0, skip, value);
    let keep = |bytes| SockFilter::new(libc::BPF_RET as u16, 0, 0, bytes);
    [load(first), unless(first, 3), load(second), unless(second, 1), keep(128), keep(0)]
}

impl Refusals {
    pub(crate) fn new(descriptor: OwnedFd) -> io::Result<Self> {
        let socket = Socket::from(descriptor);
        Ok(Self {
            is_ipv4: socket.domain()? == Domain::IPV4,
            is_tcp: socket.protocol()? == Some(Protocol::TCP),
            socket,
        })
    }

    /// The next one; `WouldBlock` when there is none. The program's own closed ports are passed over.
    pub fn receive(&self) -> io::Result<Refusal> {
        loop {
            let mut packet = [0; 128];
            let (_, _, sender) = recvfrom(&self.socket, &mut packet, RecvFlags::empty())?;
            let sender = sender.and_then(|sender| SocketAddr::try_from(sender).ok());
            let tried = sender.and_then(|sender| self.tried(sender.ip(), &packet));
            if let Some(address) =
                tried.filter(|tried| !tried.ip().is_loopback() && tried.ip() != crate::OWN_ADDRESS)
            {
                return Ok(Refusal { address, is_tcp: self.is_tcp });
            }
        }
    }

    /// A reset comes from the address and port. An ICMP message quotes, after 8 bytes, the datagram
    /// that went there.
    fn tried(&self, sender: IpAddr, packet: &[u8]) -> Option<SocketAddr> {
        let message = packet.get(header_length(self.is_ipv4) as usize..)?;
        let (address, port_at) = match (self.is_tcp, self.is_ipv4) {
            (true, _) => (sender, 0),
            (false, true) => (sender, 8 + usize::from(message.get(8)? & 0xf) * 4 + 2),
            (false, false) => (IpAddr::from(*message.get(8 + 24..)?.first_chunk::<16>()?), 8 + 40 + 2),
        };
        Some((address, u16::from_be_bytes(*message.get(port_at..)?.first_chunk()?)).into())
    }
}

impl AsFd for Refusals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
