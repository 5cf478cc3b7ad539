//! A replica or the server dies, stalls or forgets.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use super::*;
use crate::admin::holds::{self, held};
use crate::admin::revoking::endless;

/// By the base URL, which tells a denial in full even when there is no session.
async fn read(client: &Client) -> Reply {
    client.direct().await.get("/to/shop/").bearer(client.token()).await
}

async fn until_health(gate: &Gate, is_good: bool) {
    until("its health", async || {
        (gate.client().direct().await.get("/healthz").await.status == 200) == is_good
    })
    .await;
}

/// Writes, each to a path of its own, until it is stopped or its gate is gone.
async fn write_on(client: Client, name: usize, stop: Arc<AtomicBool>) {
    let mut connection = client.direct().await;
    for number in (0..20_000).take_while(|_| !stop.load(SeqCst)) {
        let call = connection.post(&format!("/to/shop/load/{name}/{number}"), "x").bearer(client.token());
        match call.try_send().await {
            Ok(reply) if reply.status != 200 => {
                reply.denied(503, "unavailable");
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            Ok(_) => {}
            Err(_) => return,
        }
    }
}

#[test]
fn killing_a_replica_and_redis_under_load_lets_nothing_through_unrecorded_and_loses_no_hold() {
    sealed(async |lab| {
        let (origin, mut redis) = (ok(lab.site("api.shop.example")), lab.redis(&["--appendfsync", "always"]));
        let policy =
            holds::policy().replace("action: hold}", "action: hold}, {match: '* /**', action: allow}");
        let mut gates = fleet::<3>(lab, &redis.setting("fleet"), &policy).await;
        let (clients, stop) = (everywhere(&gates).await, Arc::<AtomicBool>::default());
        let load = clients.iter().cycle().take(9).enumerate();
        let load: Vec<_> =
            load.map(|(name, client)| tokio::spawn(write_on(client.clone(), name, stop.clone()))).collect();
        let more_load = async || {
            let before = origin.requests().len();
            eventually("more requests", || origin.requests().len() > before + 50).await;
        };
        more_load().await;
        let approve = held(&clients[0], "refund").await + "/approve";
        gates[0].stop(Signal::KILL).await;
        more_load().await;
        redis.kill();
        until_health(&gates[1], false).await;
        clients[1]
            .direct()
            .await
            .post("/to/shop/refunds", "refund")
            .bearer(clients[1].token())
            .await
            .denied(503, "unavailable");
        redis.restart();
        join_all(gates[1..].iter().map(|gate| until_health(gate, true))).await;
        more_load().await;
        stop.store(true, SeqCst);
        join_all(load).await.into_iter().for_each(Result::unwrap);

        gates[1].ask_admin("POST", &approve, json!({})).await.success();
        let copies = clients[1..].iter().cycle().take(8);
        let replies = join_all(copies.map(|client| client.post(holds::URL, "refund").into_future())).await;
        assert_eq!(replies.iter().filter(|reply| reply.status == 200).count(), 1);
        let lines = gates.iter().flat_map(|gate| records(gate, "decision"));
        let mut allowed: HashSet<_> =
            lines.filter(|line| line["action"] == "allow").map(|line| line["path"].to_string()).collect();
        for request in origin.requests() {
            assert!(
                allowed.remove(&json!(request.uri.path()).to_string()),
                "{} is unrecorded, or came twice",
                request.uri
            );
        }
    });
}

#[test]
fn a_stalled_store_denies_withholds_answers_and_ends_streams_and_all_recovers() {
    sealed(async |lab| {
        let (mut feeds, redis) = (endless(lab.site("docs.example")), lab.redis(&[]));
        let origin = ok(lab.site("api.shop.example"));
        let [gate] = fleet(lab, &redis.setting("fleet").replace("10s", "1s"), SHOP).await;
        let client = gate.session("bot").await;
        let stream = async || client.get("https://docs.example/").stream().await.unwrap();
        let (_quiet, quiet_feed) = (stream().await, feeds.recv().await.unwrap());
        let (told, feed) = (stream().await, feeds.recv().await.unwrap());

        redis.signal(Signal::STOP);
        feed.send(format!("data: {INJECTION}\n\n")).await;
        drop(feed);
        let threads = || std::fs::read_dir(format!("/proc/{}/task", gate.pid())).unwrap().count();
        let mut connections = join_all((0..64).map(|_| client.direct())).await;
        let (before, asking) =
            (threads(), connections.iter_mut().map(|own| own.get("/to/shop/").bearer(client.token())));
        let replies = soon("denials", join_all(asking.map(Call::try_send))).await;
        replies.iter().flatten().for_each(|reply| reply.denied(503, "unavailable"));
        assert!(replies.iter().any(Result::is_ok) && threads() < before + 8);
        assert!(Reply::read(told).await.is_err(), "it could not be marked");
        soon("the quiet stream's end", quiet_feed.closed()).await;
        until_health(&gate, false).await;
        assert_not_dialled(&origin);

        redis.signal(Signal::CONT);
        until("recovery", async || read(&client).await.status == 200).await;
        redis.ask(&["script", "flush"]).await;
        read(&client).await.success();
        gate.wait_for_stderr("the store can be used again").await;

        let (_open, feed) = (stream().await, feeds.recv().await.unwrap());
        redis.ask(&["flushall"]).await;
        soon("the end of a forgotten session's stream", feed.closed()).await;
        read(&client).await.denied(401, "unauthenticated");
        read(&gate.session("bot").await).await.success();
    });
}

#[test]
fn a_restart_from_a_snapshot_brings_back_no_session_and_no_approval() {
    sealed(async |lab| {
        let (origin, mut redis) = (ok(lab.site("api.shop.example")), lab.redis(&["--appendonly", "no"]));
        let [gate] = fleet(lab, &redis.setting("fleet"), &holds::policy()).await;
        gate.wait_for_stderr("`appendonly no`").await;
        let client = gate.session("bot").await;
        let hold = held(&client, "refund").await;
        gate.ask_admin("POST", &format!("{hold}/approve"), json!({})).await.success();
        redis.ask(&["save"]).await;
        client.post(holds::URL, "refund").await.success();
        redis.restart();
        until("the session's end", async || read(&client).await.status == 401).await;
        until("the hold's end", async || gate.ask_admin("GET", &hold, json!(null)).await.status == 404).await;
        assert_eq!(origin.requests().len(), 1);
    });
}

/// With `appendonly yes`, so that nothing but what the gate remembers can tell.
#[test]
fn an_older_file_brings_back_no_revoked_session_and_no_used_approval() {
    sealed(async |lab| {
        let (origin, mut redis) = (ok(lab.site("api.shop.example")), lab.redis(&["--appendfsync", "always"]));
        let [mut gate] = fleet(lab, &redis.setting("fleet"), &holds::policy()).await;
        let log = redis.folder.join("appendonlydir/appendonly.aof.1.incr.aof");
        let (client, revoked) = (gate.session("bot").await, gate.session("bot").await);
        gate.exeat(&["session", "revoke", revoked.token()]).await.success();
        let approved = async |body| {
            let hold = held(&client, body).await;
            gate.ask_admin("POST", &format!("{hold}/approve"), json!({})).await.success();
            hold
        };
        // A first write marks the session, and losing that would end it.
        approved("first").await;
        client.post(holds::URL, "first").await.success();
        let hold = approved("refund").await;
        let restore = |redis: &mut Redis, older: Vec<u8>| {
            redis.kill();
            std::fs::write(&log, older).unwrap();
            redis.restart();
        };
        let older = std::fs::read(&log).unwrap();
        client.post(holds::URL, "refund").await.success();
        restore(&mut redis, older);
        until("the hold's end", async || gate.ask_admin("GET", &hold, json!(null)).await.status == 404).await;
        assert_ne!(held(&client, "refund").await, hold, "no revocation was lost, so the session goes on");
        assert_eq!(origin.requests().len(), 2);

        // Revoked from another machine, so the gate only hears of it.
        let files = || std::fs::read_dir(gate.state()).unwrap().map(|file| file.unwrap().path());
        let stamp = files().find(|path| path.extension().is_some_and(|it| it == "v1")).unwrap();
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&stamp.metadata().unwrap()) & 0o777, 0o600);
        for is_restarted in [false, true] {
            let client = gate.session("bot").await;
            let (older, before) = (std::fs::read(&log).unwrap(), std::fs::read(&stamp).unwrap());
            let elsewhere = store::open(lab, Some(&redis));
            assert_eq!(
                elsewhere.revoke(exeat_store::Whom::Session(client.token())).unwrap().sessions.len(),
                1
            );
            drop(elsewhere);
            eventually("the gate's note", || std::fs::read(&stamp).unwrap() != before).await;
            if is_restarted {
                gate.stop(Signal::KILL).await;
            }
            restore(&mut redis, older);
            if is_restarted {
                gate.restart().await;
            }
            let is_listed = async || redis.ask(&["keys", "*:token:*"]).await.contains("token");
            until("the end of what was restored", async || !is_listed().await).await;
            until("a refusal", async || read(&client).await.status == 401).await;
            until_health(&gate, true).await;
        }
        let later = gate.session("bot").await;
        redis.restart();
        until("the later session", async || read(&later).await.status == 200).await;
    });
}

#[test]
fn a_full_server_takes_a_revocation_after_a_failover_or_once_its_stamps_have_expired() {
    sealed(async |lab| {
        let redis = lab.redis(&["--appendfsync", "always"]);
        let store = store::open(lab, Some(&redis));
        let start = || store.create_session(Default::default(), Duration::from_hours(1), |_| Ok(())).unwrap();
        start();
        store.revoke(exeat_store::Whom::Everyone).unwrap();
        for change in [&["del", "fleet:1:stamps"][..], &["hset", "fleet:1:server", "run", "another"]] {
            start();
            redis.ask(change).await;
            redis.ask(&["config", "set", "maxmemory", "1"]).await;
            let revoked = store::open(lab, Some(&redis)).revoke(exeat_store::Whom::Everyone).unwrap();
            assert_eq!((revoked.sessions.len(), revoked.failure.map(|why| why.to_string())), (1, None));
            let failure = store.revoke(exeat_store::Whom::Everyone).unwrap().failure;
            assert_eq!(failure.map(|why| why.to_string()), None);
            redis.ask(&["config", "set", "maxmemory", "0"]).await;
        }
    });
}

#[test]
fn a_revocation_waits_for_the_servers_replica() {
    sealed(async |lab| {
        let redis = lab.redis(&["--appendfsync", "always", "--repl-diskless-sync-delay", "0"]);
        let replica = lab.redis_replica(&redis);
        until("the replica", async || redis.ask(&["info", "replication"]).await.contains("state=online"))
            .await;
        let store = store::open(lab, Some(&redis));
        let (session, _) =
            store.create_session(Default::default(), Duration::from_hours(1), |_| Ok(())).unwrap();
        replica.signal(Signal::STOP);
        let revoking =
            tokio::task::spawn_blocking(move || store.revoke(exeat_store::Whom::Everyone).unwrap());
        until("its wait", async || redis.ask(&["client", "list"]).await.contains("cmd=wait")).await;
        assert!(!revoking.is_finished());
        replica.signal(Signal::CONT);
        assert!(revoking.await.unwrap().failure.is_none());
        assert!(!replica.ask(&["keys", "*:session:*"]).await.contains(&session.id));
    });
}
