//! A page gets there, once, whatever happens on the way.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use exeat_lab::*;
use serde_json::json;

use super::*;

#[test]
fn a_retry_waits_as_it_is_told_and_keeps_its_id() {
    sealed(async |lab| {
        let times = Arc::new(Mutex::new(Vec::new()));
        let noted = times.clone();
        let pager = lab.site("pager.example").serve(move |_| {
            let mut noted = noted.lock().unwrap();
            noted.push(Instant::now());
            let status = if noted.len() == 1 { 429 } else { 200 };
            async move { respond(status, &[("retry-after", "2")], full("")) }
        });
        let (gate, client) = start(lab, &policy(PAGER)).await;
        trip(&client, CANARIES[0]).await;
        wait_for_metric(lab, &gate, r#"exeat_alerts_total{result="sent"} 1"#).await;
        let (all, times) = (bodies(&pager), times.lock().unwrap());
        assert_eq!(all[0], all[1]);
        assert_eq!(pager.last_request().header("webhook-id"), all[0]["id"].as_str());
        assert!(times[1] - times[0] >= Duration::from_millis(1990));
    });
}

#[test]
fn a_page_outlives_a_kill() {
    sealed(async |lab| {
        let (mut gate, client) = start(lab, &policy(PAGER)).await;
        let event = trip(&client, CANARIES[0]).await.json()["error"]["event"].clone();
        // Killed in the middle of a try, it would leave a lease that takes 12 s to run out.
        gate.wait_for_stderr("is kept for another try").await;
        gate.stop(Signal::KILL).await;
        let pager = ok(lab.site("pager.example"));
        gate.restart().await;
        assert_eq!(pages(&pager, 1).await[0]["event"], event);
    });
}

#[test]
fn a_clock_that_is_set_back_delays_no_page() {
    sealed(async |lab| {
        let (mut gate, client) = with_session(lab.gate(EXEAT, &policy(PAGER)).with_movable_clock()).await;
        trip(&client, CANARIES[0]).await;
        gate.wait_for_stderr("is kept for another try").await;
        gate.stop(Signal::TERM).await;
        gate.write("clock", "-2h");
        let pager = ok(lab.site("pager.example"));
        gate.restart().await;
        pages(&pager, 1).await;
        gate.write("clock", "-4h");
        trip(&client, CANARIES[1]).await;
        let all = pages(&pager, 2).await;
        assert!(all[1]["first"].as_str().unwrap() < all[0]["first"].as_str().unwrap());
    });
}

#[test]
fn a_webhook_that_refuses_or_hangs_keeps_nothing_else_waiting() {
    sealed(async |lab| {
        let hanging = lab.site("hanging.example").serve(async |_| std::future::pending().await);
        let pager = lab.site("pager.example").serve(async |request| {
            let page: Value = serde_json::from_slice(request.body()).unwrap();
            respond(if page["agent"] == "bot" { 400 } else { 200 }, &[], full(""))
        });
        let alerts = "alerts: [{url: 'https://hanging.example/'}, {url: 'https://pager.example/'}]";
        let (mut gate, client) = start(lab, &policy(alerts)).await;
        trip(&client, CANARIES[0]).await;
        gate.wait_for_stderr("webhook 2 is kept for another try: it answered 400").await;
        trip(&gate.session("other").await, CANARIES[0]).await;
        wait_for_metric(lab, &gate, r#"exeat_alerts_total{result="sent"} 1"#).await;
        assert!(bodies(&pager).iter().any(|page| page["agent"] == "other"));
        pages(&hanging, 1).await;
        assert!(gate.stop(Signal::TERM).await.success());
    });
}

#[test]
fn a_page_that_is_always_refused_is_given_up() {
    sealed(async |lab| {
        let pager = lab.site("pager.example").serve(async |_| respond(404, &[], full("")));
        let (gate, client) = start(lab, &policy(PAGER)).await;
        trip(&client, CANARIES[0]).await;
        gate.wait_for_stderr("webhook 1 is given up: it answered 404").await;
        wait_for_metric(lab, &gate, "exeat_alerts_queued 0").await;
        assert_eq!(bodies(&pager).len(), 3);
    });
}

#[test]
fn processes_on_one_state_folder_send_a_page_once() {
    sealed(async |lab| {
        let calls = Arc::<AtomicUsize>::default();
        let counted = calls.clone();
        // Slow enough for every other process to look meanwhile.
        lab.site("pager.example").serve(move |_| {
            counted.fetch_add(1, SeqCst);
            async {
                tokio::time::sleep(Duration::from_millis(700)).await;
                text("ok")
            }
        });
        let mut gate = lab.gate(EXEAT, &policy(PAGER)).start().await;
        let url = format!("https://docs.example/{}", CANARIES[0]);
        for fetch in [(); 3].map(|()| gate.exeat(&["fetch", "--agent", "bot", &url]).into_future()) {
            fetch.await.exits(1);
        }
        gate.stop(Signal::TERM).await;
        assert_eq!(calls.load(SeqCst), 1);
    });
}

#[test]
fn the_test_page_is_signed_as_the_standard_says() {
    sealed(async |lab| {
        let pager = ok(lab.site("pager.example"));
        let secret = format!("whsec_{}", BASE64_STANDARD.encode(noise(32)));
        let alerts = "
alerts:
  - url: {file: pager}
    signing_key: {env: SIGNING}
    headers: {Authorization: {env: PAGER_KEY}, X-Team: night}
  - url: https://gone.example/";
        let gate = lab.gate(EXEAT, &policy(alerts)).file("pager", "\u{feff}https://pager.example/in?a=1\r\n");
        let gate = gate.env("SIGNING", &secret).env("PAGER_KEY", key("pager"));
        let results = gate.exeat(&["alerts", "test", "--json"]).await;
        results.exits(1);
        assert_eq!(results.json_lines().iter().map(|line| &line["sent"]).collect::<Vec<_>>(), [true, false]);

        let request = pager.last_request();
        assert_eq!((request.target(), request.header("x-team")), ("/in?a=1", Some("night")));
        assert_eq!(request.header("authorization").unwrap(), key("pager"));
        let [id, time, signature] =
            ["id", "timestamp", "signature"].map(|name| request.header(&format!("webhook-{name}")));
        let headers = json!({"webhook-id": id, "webhook-timestamp": time, "webhook-signature": signature});
        let verify = "import json, sys, standardwebhooks as s
print(s.Webhook(sys.argv[1]).verify(sys.stdin.read(), json.loads(sys.argv[2]))['kind'])";
        let verified = lab
            .program("python")
            .args(["-c", verify, &secret, &headers.to_string()])
            .stdin(request.body.clone());
        assert_eq!(verified.await.success(), "test\n");
    });
}
