//! HTTP clients read a page of the open web.

use exeat_lab::*;

use crate::support::*;
use crate::tools::users;

const URL: &str = "https://docs.example/guide";

pub struct Reader {
    pub program: &'static str,
    /// Before the URL.
    args: &'static [&'static str],
}

const SOURCES: [(&str, &str); 4] = [
    ("Fetch.java", include_str!("programs/Fetch.java")),
    ("fetch.go", include_str!("programs/fetch.go")),
    ("fetch.mjs", include_str!("programs/fetch.mjs")),
    ("fetch.py", include_str!("programs/fetch.py")),
];

pub const CURL: Reader = Reader {
    program: "sh",
    args: &["-c", r#"curl -sS -o page -w '%{http_code} ' "$0" && echo $(cat page)"#],
};
pub const NODE: Reader = Reader { program: "node", args: &["fetch.mjs"] };
pub const JAVA: Reader = Reader { program: "java", args: &["Fetch.java"] };
pub const REQUESTS: Reader = Reader { program: "python", args: &["fetch.py", "requests"] };
pub const HTTPX: Reader = Reader { program: "python", args: &["fetch.py", "httpx"] };
pub const AIOHTTP: Reader = Reader { program: "python", args: &["fetch.py", "aiohttp"] };
const GO: Reader = Reader { program: "go", args: &["run", "fetch.go"] };

pub fn site(lab: &Lab) -> Origin {
    lab.site("docs.example").serve(async |request| text(format!("page {}", request.uri().path())))
}

impl Reader {
    /// Returns what was printed on standard error.
    pub async fn read(&self, user: &Account) -> String {
        for (name, source) in SOURCES {
            user.write(name, source);
        }
        let output = user.run(&[], &[self.program]).args(self.args).arg(URL).await;
        assert_eq!(output.success(), "200 page /guide\n");
        assert_recorded(user, "/guide");
        output.stderr
    }
}

fn reads_in_silence(reader: &Reader) {
    sealed(async |lab| {
        let origin = site(lab);
        for user in users(lab, &[reader.program]).await {
            assert_eq!(reader.read(&user).await, "");
        }
        assert_eq!(origin.requests().len(), User::BOTH.len());
    });
}

#[test]
fn curl_reads_a_page() {
    reads_in_silence(&CURL);
}

#[test]
fn node_fetch_reads_a_page() {
    reads_in_silence(&NODE);
}

#[test]
fn java_reads_a_page_and_announces_no_options() {
    reads_in_silence(&JAVA);
}

#[test]
fn requests_reads_a_page() {
    reads_in_silence(&REQUESTS);
}

#[test]
fn httpx_reads_a_page() {
    reads_in_silence(&HTTPX);
}

#[test]
fn aiohttp_reads_a_page() {
    reads_in_silence(&AIOHTTP);
}

#[test]
fn go_builds_a_client_that_reads_a_page_and_keeps_its_build_cache() {
    sealed_for(DEADLINE, async |lab| {
        site(lab);
        let mut earlier = None;
        for user in users(lab, &["go"]).await {
            // Compiling `net/http` is slow, so the second user starts with a copy of the first one's cache.
            match earlier.replace(user.path("~/.cache")) {
                None => drop(user.mkdir("~/.cache")),
                Some(cache) => drop(lab.program("cp").arg("-r").args([&cache, &user.home]).await.success()),
            }
            user.own("~/.cache");
            assert_eq!(GO.read(&user).await, "");
            let stale = user.run(&[], &["go", "list", "-f", "{{.Stale}}", "net/http"]).await;
            assert_eq!(stale.success(), "false\n");
        }
    });
}

#[test]
fn curl_reads_debians_mirror_over_plain_http_with_no_policy() {
    const PATH: &str = "/debian/dists/stable/InRelease";
    sealed(async |lab| {
        let mirror = lab.site("deb.debian.org").plain().serve(async |_| text("Origin: Debian"));
        for user in users(lab, &[]).await.map(Account::without_policy) {
            let curl = user.run(&[], &["curl", "-fsS", &format!("http://deb.debian.org{PATH}")]).await;
            assert_eq!(unnoticed(&curl), "Origin: Debian");
            assert_eq!(mirror.last_request().target(), PATH);
            assert_recorded(&user, PATH);
        }
    });
}
