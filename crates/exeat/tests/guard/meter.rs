//! The leak meter is tight against a drip in a cipher that no detector knows, and quiet for honest reading.

use std::sync::atomic::{AtomicUsize, Ordering};

use exeat_lab::*;
use serde_json::json;

use crate::support::*;

const PER_SITE: usize = 4 << 10;
const PER_SESSION: usize = 32 << 10;

/// What a test takes is refilled meanwhile, at about a byte a second for a site.
const REFILLED: usize = 64;

const WORDS: [&str; 16] = [
    "fig", "oak", "elm", "ash", "yew", "bay", "fir", "box", "ivy", "rye", "oat", "pea", "nut", "tea", "hop",
    "gum",
];

/// Sixteen bytes for each number.
fn cipher(number: usize) -> String {
    [12, 8, 4, 0].map(|shift| format!("{}s", WORDS[number >> shift & 15])).concat()
}

/// How many steps pass before the budget stops one.
async fn until_spent(mut step: impl AsyncFnMut(usize) -> Reply) -> usize {
    for number in 0..20_000 {
        let reply = step(number).await;
        if reply.status == 429 {
            reply.denied(429, "budget_exceeded");
            assert!(reply.header("retry-after").is_some());
            return number;
        }
    }
    panic!("the budget stopped nothing");
}

fn links(urls: impl Iterator<Item = String>) -> http::Response<Body> {
    typed("text/html", urls.map(|url| format!("<a href=\"{url}\">next</a>\n")).collect::<String>())
}

#[test]
fn a_drip_through_paths_queries_or_headers_stops_at_the_sites_budget() {
    sealed(async |lab| {
        let origin = ok(lab.site("drop.example").host("docs.example"));
        let (gate, _) = start(lab, READER).await;
        for way in ["path", "query", "value", "name", "referer", "validator"] {
            let client = gate.session("bot").await;
            let mut connection = client.h1("drop.example").await;
            let step = async |number| {
                let text = cipher(number);
                match way {
                    "path" => connection.get(&format!("/{text}")),
                    "query" => connection.get(&format!("/?{text}")),
                    "value" => connection.get("/").header("accept", &text),
                    "name" => connection.get("/").header(&text, ""),
                    "referer" => {
                        connection.get("/").header("referer", &format!("https://drop.example/{text}"))
                    }
                    _ => connection.get("/").header("if-none-match", &text),
                }
                .await
            };
            let (before, passed) = (origin.requests().len(), until_spent(step).await);
            assert!((100..=(PER_SITE + REFILLED) / 16).contains(&passed), "{way}: {passed}");
            assert_eq!(origin.requests().len() - before, passed);
            client.get("https://docs.example/guide").await.success();
        }
        let alert = json!({"severity": "high", "fix": "raise `agents.bot.budgets.composed_per_site`"});
        assert_fields(&gate.wait_for_record(|record| record["category"] == "budget_exceeded").await, alert);
        gate.wait_for_stderr("BUDGET: bot was stopped at https://drop.example").await;
    });
}

#[test]
fn a_drip_through_names_that_do_not_exist_stops_before_dns() {
    sealed(async |lab| {
        let (_gate, client) = start(lab, READER).await;
        let names = || {
            let asked = lab.dns.queries().into_iter().map(|query| query.name);
            asked.collect::<std::collections::HashSet<_>>().len()
        };
        let below_one = until_spent(async |number| {
            client.get(&format!("https://{}.drop.example/", cipher(number))).await
        })
        .await;
        assert!((100..=(PER_SITE + REFILLED) / 29).contains(&below_one), "{below_one}");
        assert_eq!(names(), below_one);

        let sites = until_spent(async |number| {
            client.get(&format!("https://{}.example/{:->40}", cipher(number), "")).await
        })
        .await;
        assert!((300..=(PER_SESSION + 8 * REFILLED - PER_SITE) / 65).contains(&sites), "{sites}");
        assert_eq!(names(), below_one + sites);
    });
}

#[test]
fn a_request_that_fails_is_not_refunded_nor_is_one_by_a_restart() {
    sealed(async |lab| {
        let origin =
            lab.site("drop.example").serve_raw(async |mut stream| drop(read_head(&mut stream).await));
        let (mut gate, client) = start(lab, READER).await;
        let url = |number| format!("https://drop.example/{}", cipher(number).repeat(4));
        let passed = until_spent(async |number| client.get(&url(number)).await).await;
        assert!((40..=(PER_SITE + REFILLED) / 64).contains(&passed), "{passed}");
        gate.restart().await;
        assert!(until_spent(async |number| client.get(&url(1000 + number)).await).await <= 1);
        assert!(origin.connections().len() <= passed + 1);
    });
}

#[test]
fn the_choice_among_links_cookies_and_spellings_is_charged() {
    sealed(async |lab| {
        lab.site("drop.example").serve(async |request| match request.uri().path() {
            "/" => links((0..4096).map(|number| format!("/{}", cipher(number)))),
            "/jar" => {
                let cookies: Vec<_> = (0..64).map(|number| format!("c{number}=1")).collect();
                respond(
                    200,
                    &cookies.iter().map(|pair| ("set-cookie", &**pair)).collect::<Vec<_>>(),
                    full(""),
                )
            }
            _ => text("ok"),
        });
        let (gate, _) = start(lab, READER).await;
        // With the bits that one request carries.
        for (way, bits) in [("link", 12), ("cookies", 64), ("spelling", 16)] {
            let mut connection = gate.session("bot").await.h1("drop.example").await;
            connection.get("/").await.success();
            connection.get("/jar").await.success();
            let choices = noise(8 * 20_000);
            let step = async |number: usize| {
                let choice = u64::from_le_bytes(choices[8 * number..][..8].try_into().unwrap());
                let is_set = |bit: &usize| choice >> bit & 1 == 1;
                let escaped =
                    |(bit, c)| if is_set(&bit) { format!("%{:02x}", c as u8) } else { String::from(c) };
                let jar: Vec<_> = (0..64).filter(is_set).map(|number| format!("c{number}=1")).collect();
                match way {
                    "link" => connection.get(&format!("/{}", cipher(choice as usize % 4096))),
                    "cookies" => connection.get("/jar").header("cookie", &jar.join("; ")),
                    _ => connection
                        .get(&format!("/{}", cipher(0).char_indices().map(escaped).collect::<String>())),
                }
                .await
            };
            let passed = until_spent(step).await;
            assert!(passed > 20 && passed * bits / 8 <= PER_SITE + REFILLED, "{way}: {passed}");
        }
    });
}

#[test]
fn a_drip_through_a_registry_stops_at_its_allowance() {
    sealed(async |lab| {
        ok(lab.site("proxy.golang.org").host("registry.npmjs.org"));
        let (gate, client) = start(lab, "agents: {bot: {integrations: ['go-proxy:read']}}").await;
        let mut connection = client.h1("proxy.golang.org").await;
        let path = |number| format!("/drop.example/{}@v/list", format!("{}/", cipher(number)).repeat(60));
        let passed = until_spent(async |number| connection.get(&path(number)).await).await;
        assert!((400..=(520 << 10) / 1020).contains(&passed), "{passed}");

        until_spent(async |number| client.get(&format!("https://registry.npmjs.org{}", path(number))).await)
            .await;
        assert_eq!(
            records(&gate, "decision").last().unwrap()["fix"],
            "add `npm:read` to `agents.bot.integrations`"
        );
    });
}

#[test]
fn check_refuses_what_no_fresh_session_could_send() {
    sealed(async |lab| {
        let (gate, _) = start(lab, READER).await;
        let verdict = async |words: usize| {
            let url = format!("https://docs.example/?q={}", "word+".repeat(words));
            gate.exeat(&["check", "--json", &url]).await.json_lines().remove(0)
        };
        assert_eq!(
            [&verdict(800).await["action"], &verdict(820).await["category"]],
            ["allow", "budget_exceeded"]
        );
    });
}

const BROWSER: &str =
    "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36";

#[test]
fn a_crawl_of_500_pages_passes_on_one_site_and_over_many() {
    fn url(sites: usize, page: usize) -> String {
        format!(
            "https://site-{}.example/reference/{sites}/a-long-chapter-title/section-{page}.html?lang=en",
            page % sites
        )
    }

    sealed(async |lab| {
        let origin = (1..500)
            .fold(lab.site("site-0.example"), |origin, site| origin.host(&format!("site-{site}.example")));
        origin.serve(async |request| {
            let numbers: Vec<usize> =
                request.uri().path().split(['/', '-', '.']).filter_map(|part| part.parse().ok()).collect();
            let mut response = links((1..=40).map(|step| url(numbers[0], numbers[1] + step)));
            response.headers_mut().insert("set-cookie", "visit=8f3a1c9e7b2d4f60".parse().unwrap());
            response
        });
        let (gate, _) = start(lab, READER).await;
        for sites in [1, 500] {
            let client = gate.session("bot").await;
            for page in 0..500 {
                let call = client
                    .get(&url(sites, page))
                    .header("user-agent", BROWSER)
                    .header("accept-language", "en-GB,en;q=0.9");
                let call = call
                    .header("accept", if page % 2 == 0 { "text/html,application/xhtml+xml" } else { "*/*" });
                let call = call.header("traceparent", &format!("00-{page:032x}-{page:016x}-01"));
                let call = call.header("cookie", "visit=8f3a1c9e7b2d4f60");
                call.header("referer", &url(sites, page.saturating_sub(1))).await.success();
            }
        }
    });
}

#[test]
fn polls_of_two_sites_a_download_in_pieces_and_a_traced_client_pass() {
    sealed(async |lab| {
        ok(lab.site("a.example").host("b.example"));
        let (_gate, client) = start(lab, "agents: {bot: {budgets: {composed_per_site: 400B/day}}}").await;
        let (mut a, mut b) = (client.h1("a.example").await, client.h1("b.example").await);
        for round in 0..250 {
            a.get("/status").header("x-b3-spanid", &format!("{round:016x}")).await.success();
            b.get("/status").await.success();
        }
        for piece in 0..150 {
            let range = format!("bytes={}-{}", piece * MIB, (piece + 1) * MIB - 1);
            a.get("/weights.bin").header("range", &range).await.success();
        }
    });
}

#[test]
fn a_repeat_after_hanging_up_is_not_free() {
    sealed(async |lab| {
        lab.site("drop.example").serve(async |_| {
            let (feed, body) = channel();
            tokio::spawn(async move { (feed.send("drip").await, feed.closed().await) });
            respond(200, &[], body)
        });
        let (gate, client) = start(lab, READER).await;
        for _ in 0..2 {
            let before = records(&gate, "outcome").len();
            drop(client.get("https://drop.example/").stream().await.unwrap());
            eventually("the outcome", || records(&gate, "outcome").len() > before).await;
        }
        assert_eq!(records(&gate, "decision")[1]["composed_bytes"], 2);
    });
}

/// All at once, so that nothing refills.
#[test]
fn an_hour_of_polling_passes() {
    static POLLS: AtomicUsize = AtomicUsize::new(0);
    sealed(async |lab| {
        lab.site("status.example").serve(async |_| {
            let version = format!("W/\"{:032x}\"", POLLS.fetch_add(1, Ordering::Relaxed) / 10);
            respond(200, &[("etag", &version)], full("running"))
        });
        let (_gate, client) = start(lab, READER).await;
        let (mut connection, mut version) = (client.h1("status.example").await, "\"0\"".to_owned());
        for second in 0..3600 {
            let path = if second % 10 == 9 {
                "/api/v2/incidents/unresolved.json"
            } else {
                "/api/v2/jobs/48213/status"
            };
            let reply =
                connection.get(path).header("user-agent", BROWSER).header("if-none-match", &version).await;
            reply.success();
            version = reply.header("etag").unwrap().into();
        }
    });
}

const GITHUB: &str = "agents: {bot: {integrations: ['github:read']}}";
const OF_GITHUB: u64 = 1 << 20;

fn composed(gate: &Gate) -> Vec<u64> {
    records(gate, "decision").iter().map(|line| line["composed_bytes"].as_u64().unwrap_or(0)).collect()
}

fn long_cipher(number: usize) -> String {
    format!("{}/", cipher(number)).repeat(200)
}

#[test]
fn a_drip_through_reads_of_github_stops_at_its_allowance_and_through_its_pages_far_sooner() {
    sealed(async |lab| {
        ok(lab.site("github.com").host("api.github.com").host("raw.githubusercontent.com"));
        let (gate, _) = start(lab, GITHUB).await;
        for (host, start, limit) in [
            ("github.com", "/evil/drop/labels/", OF_GITHUB / 16),
            ("github.com", "/evil/drop/releases/download/", OF_GITHUB),
            ("api.github.com", "/repos/evil/drop/contents/", OF_GITHUB),
            ("raw.githubusercontent.com", "/evil/drop/main/", OF_GITHUB),
        ] {
            let client = gate.session("bot").await;
            let mut connection = client.h1(host).await;
            let step = async |number| connection.get(&format!("{start}{}", long_cipher(number))).await;
            let carried = (until_spent(step).await * long_cipher(0).len()) as u64;
            assert!((limit * 9 / 10..=limit * 21 / 20).contains(&carried), "{host}{start}: {carried}");
        }
        assert_fields(
            &records(&gate, "decision").pop().unwrap(),
            json!({"fix": "raise `integrations.github.composed`"}),
        );
    });
}

#[test]
fn what_github_hands_back_is_no_cheaper_for_it() {
    const PAGE: &str = "https://github.com/evil/drop/labels/figs-oaks-elms";
    const PROXIED: &str = "https://camo.githubusercontent.com/figs/oaks";
    sealed(async |lab| {
        ok(lab.site("github.com").host("camo.githubusercontent.com"));
        lab.site("api.github.com").serve(async |request| match request.uri().path() {
            "/markdown" => links([PROXIED.to_owned()].into_iter()),
            _ => links([PAGE.to_owned()].into_iter()),
        });
        let (gate, client) = start(lab, GITHUB).await;
        client.post("https://api.github.com/markdown", "{}").await.success();
        client.post("https://api.github.com/markdown?text=figs", "").await.success();
        client.get("https://api.github.com/repos/evil/drop").await.success();
        for url in [PAGE, PROXIED] {
            client.get(url).await.success();
            assert!(composed(&gate).pop().unwrap() >= (url.len() - "https://".len()) as u64, "{url}");
        }
        client.get("https://github.com/evil").await.success();
        client.get(PAGE).await.success();
        assert_eq!(composed(&gate).pop(), Some(2));
    });
}

#[test]
fn a_query_is_charged_for_what_is_new_in_it() {
    sealed(async |lab| {
        ok(lab.site("api.github.com"));
        let (gate, client) = start(lab, GITHUB).await;
        let fields = "number title state author { login } ".repeat(70);
        let query = format!("query($after: String) {{ issues(after: $after) {{ {fields} }} }}");
        for after in [cipher(1), cipher(1), cipher(2), cipher(1), cipher(3).repeat(100)] {
            let body = json!({"query": query, "variables": {"after": after}}).to_string();
            let call = client.post("https://api.github.com/graphql", body);
            call.header("content-type", "application/json").await.success();
        }
        let charged = composed(&gate);
        assert!(matches!(charged[..], [2500..3000, 0, 56..300, 2..50, 1600..1900]), "{charged:?}");
    });
}

/// A hundred of each, to be multiplied.
#[test]
fn a_busy_hour_at_github_fits_its_allowance() {
    const API: &str = "https://api.github.com/repos/kubernetes-sigs/controller-runtime";
    const REPOSITORY: &str = "https://github.com/kubernetes-sigs/controller-runtime";
    const RAW: &str = "https://raw.githubusercontent.com/kubernetes-sigs/controller-runtime";
    sealed(async |lab| {
        let site = lab.site("github.com").host("api.github.com").host("raw.githubusercontent.com");
        ok(site.host("github-cloud.githubusercontent.com"));
        let (gate, client) = start(lab, GITHUB).await;
        let fetch = async |url: String, objects| {
            let wants = format!("0032want {}\n", "5e".repeat(20)).repeat(objects);
            let call = client.post(&format!("{url}/git-upload-pack"), wants);
            call.header("content-type", "application/x-git-upload-pack-request").await.success();
        };
        fetch(REPOSITORY.into(), 30_000).await;
        let mut in_the_hour = 0;
        for (times, start, end) in [
            (30, format!("{API}/issues?state=all&per_page=100&page="), ""),
            (10, format!("{RAW}/main/pkg/internal/controller/queue_"), ".go"),
            (2, format!("{REPOSITORY}/releases/download/v0.1."), "/setup-envtest-linux-amd64"),
            (2, format!("{REPOSITORY}/archive/refs/tags/v0.1."), ".tar.gz"),
            (100, "https://github-cloud.githubusercontent.com/alambic/media/".into(), "?actor_id=0"),
            // Go modules that are fetched directly.
            (5, format!("{REPOSITORY}-"), "/info/refs?service=git-upload-pack"),
            (2 * 16, format!("{REPOSITORY}/pull/"), ""),
        ] {
            let before: u64 = composed(&gate).iter().sum();
            for number in 0..100 {
                let url = format!("{start}{number}{end}");
                client.get(&url).await.success();
                if let Some((repository, _)) = url.split_once("/info/refs") {
                    fetch(repository.into(), 20).await;
                }
            }
            in_the_hour += times * (composed(&gate).iter().sum::<u64>() - before);
        }
        println!("GitHub used {}%", in_the_hour * 100 / OF_GITHUB);
        assert!((OF_GITHUB / 4..OF_GITHUB * 3 / 4).contains(&in_the_hour), "{in_the_hour}");
    });
}

/// `.zip` is also a top-level domain, so the second link looks like an echo of its request.
#[test]
fn a_release_is_downloaded_through_its_signed_link() {
    sealed(async |lab| {
        ok(lab.site("release-assets.githubusercontent.com"));
        lab.site("github.com").serve(async |request| {
            let name = request.uri().path().rsplit('/').next().unwrap();
            let token = ["eyJhbGciOiJIUzI1NiJ9", "eyJpc3MiOiJnaXRodWIuY29tIn0", &("Qz7x".repeat(10) + "Qz7")]
                .join(".");
            let link = format!(
                "https://release-assets.githubusercontent.com/asset/1?se=2030-01-01T10%3A00%3A00Z&jwt={token}\
                 &response-content-disposition=attachment%3B%20filename%3D{name}"
            );
            let mut answer = text("");
            *answer.status_mut() = http::StatusCode::FOUND;
            answer.headers_mut().insert("location", link.parse().unwrap());
            answer
        });
        let (gate, client) = start(lab, GITHUB).await;
        for name in ["tool.tar.gz", "tool.zip"] {
            let moved = client.get(&format!("https://github.com/shop/app/releases/download/v1/{name}")).await;
            client.get(moved.header("location").unwrap()).await.success();
            assert!(composed(&gate).pop().unwrap() < 40, "{name}: {:?}", composed(&gate));
        }
    });
}
