//! The program's own servers, from inside and through `--publish`.

use exeat_lab::{Account, LOOPBACK, Output, Running, sealed, text};

use crate::support::{EXEAT, ask};

/// Sends back what is posted. It is in the background by the time that it prints.
const ECHO_SERVER: &str = "
import http.server, os, socket, socketserver, sys
class Echo(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers['content-length']))
        self.wfile.write(b'HTTP/1.0 200 OK\\r\\n\\r\\n' + body)
socketserver.TCPServer.address_family = socket.AF_INET6 if ':' in sys.argv[1] else socket.AF_INET
server = socketserver.TCPServer((sys.argv[1], int(sys.argv[2])), Echo)
print('listening') if os.fork() else server.serve_forever()
";

/// curl's status when nothing listens.
const CANNOT_CONNECT: i32 = 7;

async fn serve(user: &Account, flags: &[&str], address: &str) -> Running {
    user.write("echo.py", ECHO_SERVER);
    let mut shell = user.run(flags, &["sh"]).spawn();
    assert_eq!(ask(&mut shell, &format!("python3 echo.py {address}")).await, "listening");
    shell
}

async fn post_from_outside(user: &Account, address: &str, body: &str) -> Output {
    user.bare(&["curl", "-sS", "-H", "expect:", "-d", "@-", address]).stdin(body.to_owned()).await
}

#[test]
fn the_program_reaches_its_own_servers_and_nobody_outside_does() {
    sealed(async |lab| {
        for user in lab.accounts(EXEAT) {
            for (address, url) in [
                ("127.0.0.1 3000", "localhost:3000"),
                ("0.0.0.0 3000", "127.0.0.1:3000"),
                ("::1 3000", "[::1]:3000"),
                (":: 3000", "app.localhost:3000"),
            ] {
                let mut shell = serve(&user, &[], address).await;
                assert_eq!(ask(&mut shell, &format!("curl -sS -d hello '{url}' 2>&1; echo")).await, "hello");
                post_from_outside(&user, url, "hello").await.exits(CANNOT_CONNECT);
                let stderr = shell.finish().await.stderr;
                assert!(!stderr.contains("exeat"), "{stderr}");
            }
        }
    });
}

#[test]
fn a_published_port_is_reached_from_this_machine_only_and_only_during_the_run() {
    sealed(async |lab| {
        let body = "0123456789".repeat(200_000);
        for user in lab.accounts(EXEAT) {
            for (published, address, port) in [
                ("3000", "127.0.0.1 3000", 3000),
                ("3000", "::1 3000", 3000),
                ("8080:3000", "0.0.0.0 3000", 8080),
            ] {
                let (shell, url) =
                    (serve(&user, &["--publish", published], address).await, format!("localhost:{port}"));
                assert!(post_from_outside(&user, &url, &body).await.success() == body);
                let other = format!("{}:{port}", exeat_lab::PRIVATE[0]);
                post_from_outside(&user, &other, "hello").await.exits(CANNOT_CONNECT);
                shell.finish().await.success();
                post_from_outside(&user, &url, "hello").await.exits(CANNOT_CONNECT);
            }
        }
    });
}

#[test]
fn a_port_can_be_published_on_a_named_address() {
    sealed(async |lab| {
        let outside = format!("{}:8080", exeat_lab::PRIVATE[0]);
        for user in lab.accounts(EXEAT) {
            let shell = serve(&user, &["--publish", &format!("{outside}:3000")], "127.0.0.1 3000").await;
            assert_eq!(post_from_outside(&user, &outside, "hello").await.success(), "hello");
            shell.finish().await.success();
        }
    });
}

#[test]
fn a_port_that_is_taken_outside_is_free_inside_but_cannot_be_published() {
    sealed(async |lab| {
        let outside = lab.origin(LOOPBACK).plain().port(3000).serve(async |_| text("outside"));
        for user in lab.accounts(EXEAT) {
            let mut shell = serve(&user, &[], "127.0.0.1 3000").await;
            assert_eq!(ask(&mut shell, "curl -s -d inside localhost:3000; echo").await, "inside");

            let output = user.sh(&["--publish", "3000"], "echo started").await;
            assert_eq!(output.exits(125), "");
            assert!(output.stderr.contains("127.0.0.1:3000"), "{}", output.stderr);
        }
        assert_eq!(outside.connections(), []);
    });
}
