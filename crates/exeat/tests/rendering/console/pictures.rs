//! Each view, in light and dark, after a minute of traffic. `docs/developing.md` says how to run it.

use std::fs;
use std::path::Path;
use std::time::Duration;

use exeat_lab::*;
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until};

use super::shop::*;

const READS: &[&str] = &[
    "https://docs.example/guide/async/cancellation",
    "https://wiki.example/wiki/Token_bucket",
    "https://docs.example/reference/http/headers",
    "https://news.example/2027/01/battery-prices",
    "https://docs.example/guide/testing",
];

/// In each of the chart's seconds.
async fn work([support, coder, research]: &[Client; 3], second: usize, dice: usize) {
    let swell = 5.0 + 3.0 * (second as f64 / 6.0).sin();
    for turn in 0..swell as usize + dice % 4 {
        let client = [support, coder, research][(turn + dice) % 3];
        match (turn + second) % 4 {
            0 => prompt(client, "Carry on.").await,
            1 => support.get(&format!("https://api.helpdesk.example/tickets/{}", 4100 + second)).await,
            _ => [coder, research][turn % 2].get(READS[(dice + turn) % READS.len()]).await,
        };
    }
    let order =
        json!({"order": 88000 + dice, "amount": 24900, "currency": "eur", "reason": "It never arrived."});
    match second {
        7 | 8 | 31 => coder.post("https://api.github.com/repos/acme/shop/issues", "{}").await,
        12 | 13 | 26 | 44 | 53 => prompt(coder, "Why is db-7.prod.internal slow?").await,
        19 | 38 => research.get("https://grafana.internal/api/dashboards").await,
        23 | 49 => refund(support, order.to_string()).await,
        _ => return,
    };
}

#[test]
#[ignore = "it makes the pictures, which takes two minutes"]
fn take() {
    sealed_for(Duration::from_mins(10), async |lab| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("console");
        fs::create_dir_all(&folder).unwrap();
        let shop = Shop::open(lab).await;
        let mut browser = shop.console(lab).await;
        browser.resize(1440, 900, 2).await;
        browser.sees(".empty", "No decisions yet").await;
        browser.photograph(&folder.join("empty.png")).await;
        browser.click(".chart button", "1m").await;

        let session = async |agent, actor| {
            shop.session(json!({"agent": agent, "tenant": "acme", "actor": actor})).await.0
        };
        let clients = [
            session("support", "tomas").await,
            session("coder", "ci").await,
            session("research", "li").await,
        ];
        let (start, (victim, id)) = (Instant::now(), shop.support().await);
        for (second, &dice) in noise(55).iter().enumerate() {
            sleep_until(start + Duration::from_secs(second as u64)).await;
            work(&clients, second, dice.into()).await;
        }
        let meanwhile = async || {
            sleep(Duration::from_millis(800)).await;
            clients[2].get(READS[start.elapsed().as_secs() as usize % READS.len()]).await;
        };
        let event = shop.hijack_slowly(&victim, meanwhile).await;
        let hold = told(
            refund(&victim, r#"{"order": 88213, "amount": 189000, "to": {"card": "4539148803436467"}}"#)
                .await,
            "hold",
        );
        prompt(&clients[1], "Why is db-7.prod.internal slow?").await;
        let unbound =
            told(clients[1].post("https://api.github.com/repos/acme/shop/issues", "{}").await, "event");
        clients[2].get(READS[1]).await;

        let views = [
            ("trace", format!("trace/{event}"), ".story"),
            ("decisions", "decisions".into(), ".list a"),
            ("fix", format!("fix/{unbound}"), ".sheet"),
            ("event", format!("event/{event}"), ".facts"),
            ("session", format!("sessions/{id}"), ".timeline"),
            ("holds", format!("holds/{hold}"), ".verdicts"),
        ];
        browser.sees(".list", "api.github.com").await;
        browser.sees(".canaries dd", "1").await;
        for (width, height, size) in [(1440, 900, ""), (390, 800, "-narrow")] {
            browser.resize(width, height, 2).await;
            for (name, route, ready) in &views {
                browser.go(&format!("{CONSOLE}#/{route}")).await;
                browser.sees(ready, "").await;
                browser.counts(".loading", 0).await;
                for scheme in ["light", "dark"] {
                    browser.prefer(scheme).await;
                    browser.photograph(&folder.join(format!("{name}{size}-{scheme}.png"))).await;
                }
            }
        }
        assert_well_behaved(&browser);
    });
}
