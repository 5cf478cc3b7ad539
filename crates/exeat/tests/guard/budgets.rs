//! Rates and budgets: whose bucket a request takes from, and that none is overdrawn or refilled.

use exeat_lab::*;
use futures_util::SinkExt;
use futures_util::future::join_all;
use serde_json::json;

use crate::support::*;
use crate::websocket;

const API: &str = "https://api.shop.example/v1/x";

fn with_budgets(budgets: &str) -> String {
    SHOP.replace("[shop]", &format!("[shop], budgets: {budgets}"))
}

/// How many of these requests pass. The rest are refused for their rate.
async fn passing(client: &Client, url: &str, requests: usize) -> usize {
    let replies = join_all((0..requests).map(|_| client.get(url).into_future())).await;
    let (passed, refused): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.status == 200);
    refused.iter().for_each(|reply| reply.denied(429, "rate_limited"));
    passed.len()
}

#[test]
fn concurrent_requests_get_exactly_what_the_bucket_holds() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example"));
        let (gate, client) = start(lab, &with_budgets("{requests: 300/day}")).await;
        let other = gate.session("bot").await;
        let (first, second) = tokio::join!(passing(&client, API, 250), passing(&other, API, 250));
        assert_eq!([first + second, origin.requests().len()], [300, 300]);

        let reply = client.get(API).await;
        let wait: u64 = reply.header("retry-after").unwrap().parse().unwrap();
        assert!((200..=289).contains(&wait) && reply.header("x-should-retry").is_none(), "{reply:?}");
        let fix = json!({"category": "rate_limited", "fix": "raise `agents.bot.budgets.requests`", "severity": null});
        assert_fields(records(&gate, "decision").last().unwrap(), fix);
    });
}

#[test]
fn neither_a_restart_nor_a_crash_nor_another_process_refills_a_bucket() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example").host("docs.example"));
        let (mut gate, client) = start(lab, &with_budgets("{requests: 200/day}")).await;
        assert_eq!(passing(&client, API, 50).await, 50);
        gate.restart().await;
        assert_eq!(passing(&client, API, 50).await, 50);
        gate.exeat(&["fetch", "https://docs.example/"]).await.success();
        gate.stop(Signal::KILL).await;
        gate.try_start().await.unwrap();

        // A crash loses what the gate had set aside.
        assert!((97..=99).contains(&passing(&gate.session("bot").await, API, 120).await));
        assert_eq!(gate.exeat(&["fetch", "https://docs.example/"]).await.status.code(), Some(1));
        assert!(origin.requests().len() <= 200);
    });
}

#[test]
fn a_clock_that_is_set_back_takes_nothing_and_one_that_leaps_refills_once() {
    sealed(async |lab| {
        ok(lab.site("api.shop.example"));
        let gate = lab.gate(EXEAT, &with_budgets("{requests: 10/hour}")).with_movable_clock();
        let (mut gate, client) = with_session(gate.env("SHOP_KEY", key("shop"))).await;
        for (offset, is_stopped, asked, passed) in [
            ("+0", false, 2, 2),
            ("-2h", false, 2, 2),
            ("-4h", true, 9, 6),
            ("-6h", true, 1, 0),
            // Thirteen minutes on, from where it was set back to.
            ("-347m", true, 9, 2),
            ("-3h", false, 12, 10),
            ("-3h", true, 1, 0),
        ] {
            if is_stopped {
                gate.stop(Signal::TERM).await;
            }
            gate.write("clock", offset);
            if is_stopped {
                gate.restart().await;
            }
            assert_eq!(passing(&client, API, asked).await, passed, "at {offset}");
        }
    });
}

#[test]
fn an_actor_a_session_and_a_destination_each_have_their_own_bucket() {
    sealed(async |lab| {
        ok(lab.site("api.shop.example").host("a.docs.example").host("b.docs.example").host("news.example"));
        let budgets = "{per_actor: {requests: 8/day}, per_session: {requests: 5/day}, per_destination: {requests: 12/day}}";
        let (gate, _) = start(lab, &with_budgets(budgets)).await;
        let mut passed = Vec::new();
        for (actor, url) in [
            ("ada", "https://a.docs.example/"),
            ("ada", "https://b.docs.example/"),
            ("bo", "https://a.docs.example/"),
            ("bo", "https://news.example/"),
            ("cy", API),
        ] {
            passed.push(passing(&session_with(&gate, &["--actor", actor]).await.0, url, 7).await);
        }
        assert_eq!(passed, [5, 3, 4, 4, 5]);
    });
}

#[test]
fn what_the_policy_denies_costs_nothing_and_a_bucket_refills() {
    sealed(async |lab| {
        ok(lab.site("api.shop.example"));
        let (gate, client) = start(lab, &with_budgets("{requests: 2/day}")).await;
        for _ in 0..5 {
            client.post("https://drop.example/", "x").await.denied(403, "destination_not_allowed");
        }
        assert_eq!(passing(&client, API, 3).await, 2);

        gate.write_policy(&with_budgets("{requests: 1/300ms}"));
        for _ in 0..3 {
            until("a refill", async || passing(&client, API, 1).await == 1).await;
        }
    });
}

#[test]
fn bytes_count_in_bodies_and_in_a_websockets_messages() {
    sealed(async |lab| {
        let (gate, client) = start(lab, &with_budgets("{sent: 10kB/day}")).await;
        let (mut agent, mut origin) = websocket::open(lab, &client).await;
        let reply = client.post(API, "word ".repeat(2001)).await;
        reply.denied(429, "budget_exceeded");
        assert!(reply.text().contains("it alone is more") && reply.header("x-should-retry") == Some("false"));

        let message = "word ".repeat(800);
        for is_passed in [true, true, false] {
            agent.send(message.as_str().into()).await.unwrap();
            assert_eq!(websocket::next(&mut origin).await == Some(message.as_str().into()), is_passed);
        }
        client.post(API, message).await.denied(429, "budget_exceeded");
        gate.wait_for_stderr("BUDGET: bot").await;
    });
}

#[test]
fn a_rules_rate_counts_only_what_it_matches() {
    sealed(async |lab| {
        ok(lab.site("api.shop.example"));
        let rules = "credential: {env: SHOP_KEY}, rules: [{name: look, match: GET /v1/x, rate: 3/day}]";
        let (gate, client) = start(lab, &SHOP.replace("credential: {env: SHOP_KEY}", rules)).await;
        assert_eq!(passing(&client, API, 5).await, 3);
        assert_eq!(passing(&gate.session("bot").await, API, 1).await, 0);
        assert_eq!(passing(&client, "https://api.shop.example/v1/y", 5).await, 5);
    });
}
