//! The quick reader against the plain one: parse every line, sort, and ask the filter.

use std::borrow::Cow;
use std::fs;
use std::io::Write;

use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::*;
use crate::{Found, Log, Signer, files};

/// Values that JSON escapes, that differ by case or length, and that imitate a field.
const WORDS: [&str; 12] = [
    "bot",
    "Bot",
    "bots",
    "",
    "a\"b",
    "a\\",
    "a\nb\u{1}\u{7f}",
    "é\u{2028}/",
    "{",
    "\",\"agent\":\"bot",
    ",\"action\":\"block\",\"host\":\"a.example\"",
    "\"class\":\"canary\"",
];
const HOSTS: [&str; 9] =
    ["a.example", "A.Example.", "b.a.example", "ba.example", "1.2.3.4", "[::ffff:102:304]", "…", "a\"", "{"];
const PATTERNS: [&str; 4] = ["a.example", "*.a.example", "*.example", "1.2.3.4"];

fn word() -> impl Strategy<Value = Option<Cow<'static, str>>> {
    option::of(select(&WORDS[..]).prop_map(Cow::from))
}

fn record() -> impl Strategy<Value = Record<'static>> {
    let action = || select(&["allow", "block", "hold", "fail"][..]).prop_map(Cow::from);
    let found = (select(&["canary", "secret"][..]), action()).prop_map(|(class, action)| Found {
        class: class.into(),
        rule: "rule".into(),
        place: "body".into(),
        action,
        count: 1,
        fingerprint: None,
        name: None,
        fields: Vec::new(),
    });
    let words = [(); 9].map(|()| word());
    (words, action(), option::of(select(&HOSTS[..])), option::of(found), 0..6000usize).prop_map(
        |(words, action, host, found, padding)| {
            let [category, agent, tenant, actor, session, workflow, session_workflow, hold, path] = words;
            Record {
                action: Some(action),
                category,
                agent,
                tenant,
                actor,
                session,
                workflow,
                session_workflow,
                hold,
                path,
                host: host.map(Cow::from),
                findings: found.map(|found| vec![found].into()),
                reason: Some("x".repeat(padding).into()),
                ..Record::default()
            }
        },
    )
}

fn filter(all: &[Entry]) -> impl Strategy<Value = Filter> + use<> {
    let seldom = |values: Vec<String>| option::weighted(0.12, select(values));
    let texts = |texts: &[&str]| seldom(texts.iter().map(|&text| text.into()).collect());
    let time = || seldom(all.iter().map(|entry| entry.time.clone()).collect());
    let event = seldom(all.iter().map(|entry| entry.event.clone()).collect());
    let others = [texts(&["canary", "SECRET", "pii"]), texts(&PATTERNS), event, time(), time()];
    ([(); 7].map(|()| texts(&WORDS)), others, proptest::bool::weighted(0.2)).prop_map(
        |(
            [agent, category, session, tenant, actor, workflow, hold],
            [class, host, event, since, until],
            denied,
        )| {
            let host = host.map(|host| host.parse().unwrap());
            Filter {
                denied,
                shadow: false,
                agent,
                category,
                class,
                host,
                session,
                tenant,
                actor,
                workflow,
                event,
                hold,
                since,
                until,
            }
        },
    )
}

fn open(folder: &Path, rotate_at: u64) -> Log {
    Log::open(folder, Signer::from_seed(&[7; 32]).unwrap(), rotate_at).unwrap()
}

/// Three chains at once, whose files are smaller than a piece, a few pieces long, and unbounded.
fn write(logs: &[Log; 3], runner: &mut TestRunner, events: usize) {
    let mut unfinished = Vec::new();
    for _ in 0..events {
        let (log, [decision, outcome]) =
            (0..3usize, [record(), record()]).new_tree(runner).unwrap().current();
        let log = &logs[log];
        unfinished.push((log, log.commit(log.decision(&decision).unwrap()).unwrap(), outcome));
        if unfinished.len() > 100 {
            let (log, event, outcome) =
                unfinished.swap_remove((0..100usize).new_tree(runner).unwrap().current());
            log.outcome(event, &outcome).unwrap();
        }
    }
    logs.iter().for_each(|log| log.checkpoint().unwrap());
}

fn plainly(folder: &Path) -> Vec<Entry> {
    let mut all = Vec::new();
    for (chain, numbers) in files::chains(folder).unwrap() {
        for number in numbers {
            for line in
                fs::read_to_string(files::log_path(folder, &chain, number)).unwrap().split_inclusive('\n')
            {
                let value: serde_json::Value = serde_json::from_str(line).unwrap();
                let [time, event] = ["time", "event"].map(|key| value[key].as_str().unwrap().into());
                let kind = serde_json::from_value(value["type"].clone()).unwrap();
                all.push(Entry {
                    time,
                    kind,
                    event,
                    record: serde_json::from_value(value).unwrap(),
                    line: line.into(),
                });
            }
        }
    }
    all.sort_by(|one, other| one.time.cmp(&other.time));
    all
}

fn lines(reader: &mut Reader) -> Vec<String> {
    let mut lines = Vec::new();
    let keep = |line| {
        lines.push(line);
        Ok(())
    };
    reader.read_as(|line| String::from_utf8(line.bytes.into()).ok(), keep).unwrap();
    lines
}

#[test]
fn every_filter_gives_what_the_plain_reader_gives() {
    let (folder, mut runner) = (tempfile::tempdir().unwrap(), TestRunner::deterministic());
    write(&[50_000, 1_200_000, u64::MAX].map(|size| open(folder.path(), size)), &mut runner, 800);
    let all = plainly(folder.path());
    let (filters, mut answered) = ((filter(&all), 0..400usize), 0);
    for _ in 0..400 {
        let (filter, limit) = filters.new_tree(&mut runner).unwrap().current();
        let expected: Vec<_> =
            all.iter().filter(|entry| filter.admits(entry)).map(|entry| &*entry.line).collect();
        let mut reader = Reader::new(folder.path(), filter.clone());
        assert!(lines(&mut reader) == expected, "{filter:?}");
        assert_eq!(reader.unreadable, 0);
        let newest = Reader::new(folder.path(), filter.clone()).latest(limit).unwrap();
        let expected_newest = &expected[expected.len().saturating_sub(limit)..];
        assert!(newest.iter().map(|entry| &entry.line).eq(expected_newest), "{limit} of {filter:?}");
        answered += usize::from(!expected.is_empty());
    }
    assert!(answered > 200, "only {answered} filters kept anything");
}

#[test]
fn reading_goes_on_after_the_newest() {
    let (folder, mut runner) = (tempfile::tempdir().unwrap(), TestRunner::deterministic());
    let logs = [5_000, 50_000, u64::MAX].map(|size| open(folder.path(), size));
    write(&logs, &mut runner, 30);
    let (mut reader, before) = (Reader::new(folder.path(), Filter::default()), plainly(folder.path()));
    assert_eq!(reader.latest(3).unwrap().len(), 3);
    assert_eq!(lines(&mut reader), [""; 0]);

    write(&logs, &mut runner, 20);
    let mut new = plainly(folder.path());
    new.retain(|entry| entry.kind == Kind::Decision && before.iter().all(|old| old.line != entry.line));
    assert!(new.len() == 20 && new.iter().map(|entry| &entry.line).eq(&lines(&mut reader)));
}

#[test]
fn damage_is_counted_and_half_a_line_waits_for_its_end() {
    let folder = tempfile::tempdir().unwrap();
    let log = open(folder.path(), u64::MAX);
    log.review(&Record { reason: Some("x".repeat(2 * PIECE_BYTES as usize).into()), ..Record::default() })
        .unwrap();
    let mut reader = Reader::new(folder.path(), Filter::default());
    let long = lines(&mut reader).remove(0);

    let chain = files::chains(folder.path()).unwrap().into_keys().next().unwrap();
    let mut file = fs::File::options().append(true).open(files::log_path(folder.path(), &chain, 1)).unwrap();
    let (start, end) = long.split_at(long.len() - 9);
    write!(file, "junk\n\n{start}\n{start}").unwrap();
    assert_eq!((lines(&mut reader).len(), reader.unreadable), (0, 3));
    write!(file, "{end}").unwrap();
    assert!(lines(&mut reader) == [long]);
}

#[test]
fn a_clock_set_back_starts_a_file_and_loses_no_line() {
    let folder = tempfile::tempdir().unwrap();
    let log = open(folder.path(), u64::MAX);
    let day = |day: u64| std::time::UNIX_EPOCH + std::time::Duration::from_secs((40_000 + day) * 86_400);
    for number in [5, 9, 2, 3, 7] {
        log.review_at(day(number), &Record { status: Some(number as u16), ..Record::default() });
    }
    let days = |since: u64, until: u64| {
        let [since, until] =
            [since, until].map(|at| Some(humantime::format_rfc3339_millis(day(at)).to_string()));
        let entries =
            Reader::new(folder.path(), Filter { since, until, ..Filter::default() }).latest(9).unwrap();
        entries.iter().map(|entry| entry.record.status.unwrap()).collect::<Vec<_>>()
    };
    assert_eq!((days(0, 9), days(8, 9), days(0, 2)), (vec![5, 9, 2, 3, 7], vec![9], vec![2]));
}

#[test]
fn fuzz_a_changed_file_is_read_without_harm_and_never_proves_sound() {
    let (folder, signer) = (tempfile::tempdir().unwrap(), Signer::from_seed(&[7; 32]).unwrap());
    let log = open(folder.path(), u64::MAX);
    for agent in WORDS.into_iter().step_by(4) {
        let record =
            Record { agent: Some(agent.into()), host: Some("a.example".into()), ..Record::default() };
        log.outcome(log.commit(log.decision(&record).unwrap()).unwrap(), &record).unwrap();
    }
    log.checkpoint().unwrap();
    let chain = files::chains(folder.path()).unwrap().into_keys().next().unwrap();
    let path = files::log_path(folder.path(), &chain, 1);
    let written = fs::read(&path).unwrap();
    let filter = Filter { agent: Some("bot".into()), host: "*.example".parse().ok(), ..Filter::default() };
    let is_sound = || crate::verify(folder.path(), &signer.public_key(), false).unwrap().is_sound();
    assert!(is_sound());
    exeat_fuzz::fuzz(300, [&written], |changed| {
        fs::write(&path, changed).unwrap();
        // A crash may leave half a line after the last checkpoint.
        assert!(!is_sound() || changed.starts_with(written.trim_ascii_end()));
        let newest = Reader::new(folder.path(), filter.clone()).latest(9).unwrap();
        assert!(newest.iter().all(|entry| entry.record.agent.as_deref() != Some("{")));
        !lines(&mut Reader::new(folder.path(), Filter::default())).is_empty()
    });
}
