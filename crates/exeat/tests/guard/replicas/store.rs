//! One suite for both stores.

use std::io;
use std::thread::{scope, sleep};
use std::time::Duration;

use exeat_lab::{Lab, Redis, sealed};
use exeat_store::*;

const HOUR: Duration = Duration::from_hours(1);
const MOMENT: Duration = Duration::from_millis(20);

pub fn open(lab: &Lab, redis: Option<&Redis>) -> Store {
    let policy =
        format!("agents: {{bot: {{}}}}\n{}", redis.map(|redis| redis.setting("fleet")).unwrap_or_default());
    let policy = exeat_policy::Policy::parse(policy.as_bytes(), "policy.yaml".as_ref()).unwrap();
    exeat_gate::open_store(Some(&policy), &StateFolder::at(lab.folder())).unwrap()
}

fn on_both(test: fn(&Store)) {
    sealed(async |lab| {
        test(&open(lab, None));
        eprintln!("the embedded store has passed");
        let redis = lab.redis(&["--appendfsync", "always"]);
        test(&open(lab, Some(&redis)));
        for key in redis.ask(&["keys", "*"]).await.lines() {
            let lasting = ["server", "secret:", "tools:", "waiting:", "changed-servers"];
            let is_lasting =
                lasting.iter().any(|name| key.strip_prefix("fleet:1:").unwrap().starts_with(name));
            assert_eq!(redis.ask(&["pttl", key]).await.trim() == "-1", is_lasting, "{key}");
        }
    });
}

fn grant(agent: &str) -> Grant {
    Grant { agent: agent.into(), ..Grant::default() }
}

fn hold(store: &Store, number: u8, session: &str, lifetime: Duration) -> Option<Standing> {
    let case = serde_json::json!({"session": session, "agent": "bot", "claims": {}, "entrance": "proxy",
        "request": "POST /", "reason": "a rule", "findings": [], "lines": [], "unseen": false});
    let headers = [("idempotency-key".into(), "1".into())];
    store.add_hold(&[number; 32], &serde_json::from_value(case).unwrap(), &headers, lifetime).unwrap()
}

/// How many of eight threads succeed.
fn winners(attempt: impl Fn() -> bool + Sync) -> usize {
    scope(|scope| {
        [(); 8].map(|()| scope.spawn(&attempt)).map(|thread| usize::from(thread.join().unwrap())).iter().sum()
    })
}

#[test]
fn sessions_are_found_listed_expired_and_revoked() {
    on_both(|store| {
        let start = |agent, lifetime| store.create_session(grant(agent), lifetime, |_| Ok(())).unwrap();
        let find =
            |token: &str| store.session(&Token::find(token).unwrap().digest()).unwrap().map(|found| found.id);
        let ids =
            |wanted| Vec::from_iter(store.sessions(&wanted).unwrap().into_iter().map(|session| session.id));
        let (_, brief) = start("bot", MOMENT);
        store.create_session(grant("bot"), HOUR, |_| Err(io::Error::other("no record").into())).unwrap_err();
        let [(first, token), (second, _), (third, _)] =
            ["bot", "other", "bot"].map(|agent| start(agent, HOUR));
        sleep(2 * MOMENT);
        assert_eq!([find(&brief), find(&token)], [None, Some(first.id.clone())]);
        assert_eq!(
            ids(Selection { agent: Some("bot".into()), ..Selection::default() }),
            [&*first.id, &third.id]
        );
        assert_eq!(
            ids(Selection { after: Some(first.place()), limit: Some(1), ..Selection::default() }),
            [&*second.id]
        );

        let held = hold(store, 1, &first.id, HOUR).unwrap();
        let revoked =
            |whom| Vec::from_iter(store.revoke(whom).unwrap().sessions.into_iter().map(|session| session.id));
        assert_eq!(revoked(Whom::Session(&token)), [first.id]);
        assert_eq!((find(&token), store.hold_state(&held.id).unwrap()), (None, None));
        assert_eq!(revoked(Whom::Agent("bot")), [third.id]);
        (0..600).for_each(|_| drop(start("many", HOUR)));
        assert_eq!([revoked(Whom::Everyone).len(), ids(Selection::default()).len()], [601, 0]);
    });
}

#[test]
fn a_hold_is_made_once_judged_on_the_record_and_used_once() {
    on_both(|store| {
        assert_eq!(winners(|| hold(store, 0, "one", HOUR).unwrap().is_new), 1);
        let Standing { id, per_call_headers, .. } = store.standing(&[0; 32]).unwrap().unwrap();
        assert_eq!(per_call_headers[0].0, "idempotency-key");
        store.judge_hold(&id, HoldState::Approved, |_| Err(io::Error::other("no record"))).unwrap_err();
        assert!(!store.use_approval(&id).unwrap());
        assert_eq!(winners(|| store.judge_hold(&id, HoldState::Approved, |_| Ok(())).unwrap()), 1);
        assert_eq!(winners(|| store.use_approval(&id).unwrap()), 1);
        assert!(store.standing(&[0; 32]).unwrap().is_none());

        let ids = Vec::from_iter((0..=100).map_while(|number| Some(hold(store, number, "one", HOUR)?.id)));
        assert_eq!((ids.len(), store.pending_holds().unwrap()), (100, 100));
        assert!(store.judge_hold(&ids[0], HoldState::Denied, |_| Ok(())).unwrap());
        assert!(!store.judge_hold(&ids[0], HoldState::Approved, |_| panic!("no verdict to record")).unwrap());
        assert_eq!(Vec::from_iter(store.open_holds().unwrap().into_iter().map(|hold| hold.id)), ids[1..]);
        assert_eq!(hold(store, 0, "one", HOUR).unwrap().state, HoldState::Denied);

        hold(store, 200, "one", 25 * MOMENT).unwrap();
        sleep(26 * MOMENT);
        assert!(store.standing(&[200; 32]).unwrap().is_none());
        assert_eq!([(); 2].map(|()| store.take_expired_holds().unwrap().len()), [1, 0]);
    });
}

#[test]
fn a_changed_tool_waits_until_what_was_shown_is_approved() {
    on_both(|store| {
        let see = |definition: &str| {
            store.see_tools("sums", &[Tool { name: "add".into(), definition: definition.into() }])
        };
        let next = std::sync::atomic::AtomicU8::new(0);
        let own = || next.fetch_add(1, std::sync::atomic::Ordering::SeqCst).to_string();
        assert_eq!(winners(|| see(&own()).unwrap() == [Sighting::Known]), 1);
        assert!(store.is_tool_waiting("sums", "add").unwrap() && !store.approve_tool("sums", "add").unwrap());
        for (then, is_approved) in [("other", false), ("other", true)] {
            store.mark_listed(&store.tool_changes().unwrap()[0]).unwrap();
            assert_eq!(see(then).unwrap(), [Sighting::Changed]);
            assert_eq!(store.approve_tool("sums", "add").unwrap(), is_approved);
        }
        assert!(store.tool_changes().unwrap().is_empty() && see("other").unwrap() == [Sighting::Known]);
        assert_eq!(store.forget_tools("sums").unwrap(), 1);
        assert_eq!(see("anew").unwrap(), [Sighting::Known]);
    });
}

#[test]
fn a_lock_has_one_holder_and_a_secret_stays() {
    on_both(|store| {
        assert_eq!(winners(|| store.try_lock("one", HOUR).unwrap().is_some()), 1);
        let lapsed = store.try_lock("two", MOMENT).unwrap().unwrap();
        sleep(2 * MOMENT);
        let lock = store.try_lock("two", HOUR).unwrap().unwrap();
        for (released, is_free) in [(lapsed, false), (lock, true)] {
            store.unlock(released).unwrap();
            assert_eq!(store.try_lock("two", HOUR).unwrap().is_some(), is_free);
        }
        assert_eq!(store.secret("token").unwrap(), None);
        store.put_secret("token", b"\0\xff").unwrap();
        assert_eq!(store.secret("token").unwrap().unwrap(), b"\0\xff");
    });
}

#[test]
fn a_draw_takes_from_all_buckets_or_none() {
    on_both(|store| {
        let (period, now) = (24 * HOUR.as_nanos() as Nanos, 1 << 60);
        let one_of =
            |amount: u8| Draw { key: [amount; 16], cost: period / Nanos::from(amount), period, unused: 0 };
        let short = |draws: &[Draw]| match store.shared() {
            None => store.draw(draws, now).unwrap().err(),
            Some(shared) => {
                match shared.block_on(shared.turn(None, Turn { draws, ..Turn::default() }, |_| true)).unwrap()
                {
                    Turned::Short(shortfall) => Some(shortfall),
                    _ => None,
                }
            }
        };
        assert!(short(&[one_of(4), one_of(1)]).is_none());
        let Shortfall { draw, wait } = short(&[one_of(4), one_of(1)]).unwrap();
        assert!(draw == 1 && (period / 100 * 99..=period).contains(&wait));
        assert!((period / 5..period / 3).contains(&store.debt(&[4; 16], now).unwrap()));
    });
}

#[test]
fn a_bucket_keeps_its_level_when_the_servers_clock_is_set_back() {
    sealed(async |lab| {
        let (redis, period) = (lab.redis(&[]), HOUR.as_nanos() as Nanos);
        let store = open(lab, Some(&redis));
        let half_used_tomorrow =
            "redis.call('SET', KEYS[1], struct.pack('<dd', ARGV[1], (redis.call('TIME')[1] + 86400) * 1e6))";
        let key = format!("fleet:1:bucket:{}", "01".repeat(16));
        redis.ask(&["eval", half_used_tomorrow, "1", &key, &(period / 2).to_string()]).await;
        let (shared, draws) =
            (store.shared().unwrap(), [Draw { key: [1; 16], cost: period / 2, period, unused: 0 }]);
        for fits in [true, false] {
            let turned =
                shared.turn(None, Turn { draws: &draws, ..Turn::default() }, |_| true).await.unwrap();
            assert_eq!(matches!(turned, Turned::Done), fits);
        }
        assert!(store.debt(&[1; 16], 0).unwrap() < period, "it refills");
    });
}

#[test]
fn a_journal_is_read_in_pages_drops_only_what_it_may_and_ends_if_marks_are_lost() {
    sealed(async |lab| {
        let redis = lab.redis(&[]);
        let store = open(lab, Some(&redis));
        store.join(true).unwrap();
        let (shared, id) =
            (store.shared().unwrap(), store.create_session(grant("bot"), HOUR, |_| Ok(())).unwrap().0.id);
        let [writer, reader, fresh] = [(); 3].map(|()| shared.journal(&id).unwrap());
        let turn = async |journal, entries: Vec<Entry>| {
            let heard = std::cell::RefCell::new(Vec::new());
            let take = |entries| {
                heard.borrow_mut().extend(entries);
                true
            };
            (
                shared.turn(Some(journal), Turn { entries, ..Turn::default() }, take).await.unwrap(),
                heard.take(),
            )
        };
        let numbered =
            |shelf| Vec::from_iter((0..1500u16).map(|number| (shelf, number.to_le_bytes().to_vec())));
        let (key, written) =
            (format!("fleet:1:session:{id}"), [numbered(Shelf::Lasting), numbered(Shelf::Habits)].concat());
        for entries in written.chunks(500) {
            assert_eq!(turn(&writer, entries.into()).await.1, []);
        }
        let ignorant = reader.knowledge();
        assert_eq!(turn(&reader, Vec::new()).await.1, [&written[..1500], &written[3000 - 1024..]].concat());
        assert_eq!(turn(&reader, Vec::new()).await.1, []);

        for (knowledge, stands) in [(ignorant, false), (reader.knowledge(), true)] {
            let trial =
                shared.turn(Some(&reader), Turn { trial: Some(knowledge), ..Turn::default() }, |_| true);
            assert_eq!(matches!(trial.await.unwrap(), Turned::Done), stands);
        }

        redis.ask(&["copy", &key, "earlier"]).await;
        turn(&writer, vec![(Shelf::Marks, "suspect\n".into())]).await;
        assert_eq!(store.all_marks(&id).unwrap(), ["suspect"]);
        redis.ask(&["copy", "earlier", &key, "replace"]).await;
        for journal in [&writer, &fresh] {
            assert!(matches!(turn(journal, Vec::new()).await.0, Turned::Gone));
        }
    });
}
