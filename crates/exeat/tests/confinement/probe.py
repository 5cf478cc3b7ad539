"""Each argument is one attempt: a verb and its operand. Prints `ok`, or why not, for each."""

import ctypes
import errno
import fcntl
import os
import signal
import socket
import struct
import sys
import termios

PATIENCE = 10
libc = ctypes.CDLL(None, use_errno=True)


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result


def content(path):
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def connected(kind, operand):
    host, port = operand.rsplit(":", 1)
    client = socket.socket(socket.AF_INET6 if "[" in host else socket.AF_INET, kind)
    client.settimeout(PATIENCE)
    client.connect((host.strip("[]"), int(port)))
    return client


def unix_address(name):
    return "\0" + name[1:] if name.startswith("@") else name


class Verbs:
    def wait(_):
        print("waiting", flush=True)
        sys.stdin.readline()

    def sh(script):
        return os.system(f"({script}) >&2") and "failed"

    def read(path):
        return None if content(path) else "nothing"

    def write(path):
        os.write(
            os.open(
                path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NONBLOCK, 0o755
            ),
            b"#\n",
        )

    def descriptor(number):
        os.write(int(number), b"#\n")

    def unix(name):
        socket.socket(socket.AF_UNIX).connect(unix_address(name))

    def datagram(name):
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(
            b"#", unix_address(name)
        )

    def own_unix(name):
        with socket.socket(socket.AF_UNIX) as server:
            server.bind(unix_address(name))
            server.listen()
            Verbs.unix(name)

    def tcp(address):
        connected(socket.SOCK_STREAM, address)

    def ask(address):
        with connected(socket.SOCK_STREAM, address) as client:
            greeting = client.recv(64)
            client.sendall(b"ping")
            client.shutdown(socket.SHUT_WR)
            return (greeting + client.makefile("rb").read()).decode() or "closed"

    def udp(address):
        client = connected(socket.SOCK_DGRAM, address)
        client.send(b"#")
        client.recv(1)

    def dns(operand):
        transport, server, kind, name = operand.split()
        labels = b"".join(
            bytes([len(label)]) + label.encode() for label in name.split(".")
        )
        query = (
            struct.pack(">6H", 7, 0x100, 1, 0, 0, 0)
            + labels
            + struct.pack(">BHH", 0, int(kind), 1)
        )
        if transport == "tcp":
            client = connected(socket.SOCK_STREAM, server)
            client.sendall(struct.pack(">H", len(query)) + query)
            reply = client.makefile("rb").read(14)[2:]
        else:
            client = connected(socket.SOCK_DGRAM, server)
            client.send(query)
            reply = client.recv(512)
        return f"{struct.unpack('>6H', reply[:12])[3]} answers"

    def names(count):
        for number in range(int(count)):
            socket.gethostbyname(f"n{number}.many.example")

    def signal(pid):
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        os.kill(int(pid), signal.SIGUSR1)

    def others(operand):
        file, text = operand.split()
        pids = [
            pid
            for pid in os.listdir("/proc")
            if pid.isdigit() and int(pid) != os.getpid()
        ]
        return (
            None
            if any(text.encode() in content(f"/proc/{pid}/{file}") for pid in pids)
            else "nothing"
        )

    def type(_):
        fcntl.ioctl(0, termios.TIOCSTI, b" ")

    def nest(_):
        checked(libc.unshare(0x10000000 | 0x20000))  # CLONE_NEWUSER | CLONE_NEWNS

    def unmount(path):
        checked(libc.umount2(path.encode(), 2))  # MNT_DETACH

    def remount(path):
        checked(
            libc.mount(None, path.encode(), None, 32 | 4096 | 2 | 4, None)
        )  # REMOUNT BIND NOSUID NODEV

    def private_key(folder):
        marks = [
            b"PRIVATE KEY",
            b"\x02\x01\x01\x04\x20",
        ]  # As PEM, and how a P-256 key starts in DER.
        paths = [
            os.path.join(parent, name)
            for parent, _, names in os.walk(folder)
            for name in names
        ]
        files = [
            content(path)
            for path in paths
            if os.path.isfile(path) and os.path.getsize(path) < 1 << 22
        ]
        return (
            None if any(mark in file for file in files for mark in marks) else "nothing"
        )

    def landlock(_):
        return str(checked(libc.syscall(444, None, 0, 1)))


for attempt in sys.argv[1:]:
    verb, _, operand = attempt.partition(" ")
    try:
        outcome = getattr(Verbs, verb)(os.path.expanduser(operand))
    except OSError as error:
        outcome = errno.errorcode.get(error.errno, type(error).__name__)
    if verb != "wait":
        print(outcome or "ok", flush=True)
