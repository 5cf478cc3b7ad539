//! A form or a query, with nested keys as Rack, PHP and qs have them: `a[b]=`, `a[]=` and `a[0][b]=`.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use exeat_policy::quoted;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use crate::json::folded;

/// PHP and qs drop the rest in silence, and with it a field that the rule counted on.
const MAX_FIELDS: usize = 1000;
const MAX_DEPTH: usize = 16;

enum Node {
    Text(String),
    List(Vec<String>),
    Members(Members),
}

/// By the folded name, with the name as written.
type Members = BTreeMap<String, (String, Node)>;

pub fn parse(text: &str) -> Result<Map<String, Value>, String> {
    let mut root = Members::new();
    for (count, piece) in text.split('&').filter(|piece| !piece.is_empty()).enumerate() {
        if count == MAX_FIELDS {
            return Err("a form or a query has more than 1,000 fields".into());
        }
        if piece.split_once(';').is_some_and(|(_, rest)| rest.contains('=')) {
            return Err("some servers end a field at `;`, so write it as `%3B`".into());
        }
        let (key, value) = piece.split_once('=').unwrap_or((piece, ""));
        let key = decoded(key)?;
        let steps = steps(&key).ok_or("a field has a name that servers read differently")?;
        if steps.len() > MAX_DEPTH {
            return Err("a field's name has more than 16 levels".into());
        }
        insert(&mut root, &steps, decoded(value)?).ok_or_else(|| twice(&key))?;
    }
    Ok(object(root))
}

pub fn twice(name: &str) -> String {
    format!("the field {} is given twice, or in two letter cases", quoted(name))
}

fn decoded(text: &str) -> Result<String, &'static str> {
    let is_escape =
        |rest: &str| rest.get(..2).is_some_and(|digits| digits.bytes().all(|b| b.is_ascii_hexdigit()));
    let spaced = text.replace('+', " ");
    let plain =
        percent_decode_str(&spaced).decode_utf8().ok().filter(|_| text.split('%').skip(1).all(is_escape));
    plain.map(Into::into).ok_or("a field is not percent-encoded UTF-8")
}

/// `a[b][]` is `a`, `b` and an empty step, which may only come last.
fn steps(key: &str) -> Option<Vec<&str>> {
    let (first, nested) = match key.split_once('[') {
        Some((first, rest)) => (first, rest.strip_suffix(']')?.split("][").collect()),
        None => (key, Vec::new()),
    };
    let is_plain = !first.is_empty()
        && first.chars().all(|c| c.is_alphanumeric() || "_-.$:@<>".contains(c))
        && nested.iter().all(|step| !step.contains(|c: char| c.is_control() || "[]".contains(c)))
        && nested.iter().rev().skip(1).all(|step| !step.is_empty());
    is_plain.then(|| [vec![first], nested].concat())
}

/// `None` if the place is taken.
fn insert(members: &mut Members, steps: &[&str], value: String) -> Option<()> {
    let (&name, rest) = steps.split_first()?;
    let (written, node) = match (members.entry(folded(name)), rest) {
        (Entry::Vacant(entry), []) => {
            entry.insert((name.into(), Node::Text(value)));
            return Some(());
        }
        (entry, [""]) => entry.or_insert((name.into(), Node::List(Vec::new()))),
        (entry, _) => entry.or_insert((name.into(), Node::Members(Members::new()))),
    };
    match (node, rest) {
        _ if written != name => None,
        (Node::List(items), [""]) => {
            items.push(value);
            Some(())
        }
        (Node::Members(inner), [next, ..]) if !next.is_empty() => insert(inner, rest, value),
        _ => None,
    }
}

fn object(members: Members) -> Map<String, Value> {
    members.into_values().map(|(name, node)| (name, value(node))).collect()
}

/// Members that are numbered from 0, with no gap, are a list.
fn value(node: Node) -> Value {
    match node {
        Node::Text(text) => text.into(),
        Node::List(items) => items.into(),
        Node::Members(members) => {
            let mut members = object(members);
            let numbers = (0..members.len()).map(|number| number.to_string());
            if numbers.clone().all(|number| members.contains_key(&number)) {
                return numbers.filter_map(|number| members.remove(&number)).collect();
            }
            members.into()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(value: &Value) -> Vec<String> {
        match value {
            Value::Array(items) => items.iter().flat_map(texts).collect(),
            Value::Object(members) => members.values().flat_map(texts).collect(),
            other => vec![other.as_str().unwrap().into()],
        }
    }

    #[test]
    fn fuzz_a_form_has_the_values_that_a_library_finds() {
        exeat_fuzz::fuzz_text(2000, ["a=1&b[]=x+y&b[]=%C3%A9&c[0][d]=&c[1][d]=2&e%5Bf%5D=;"], |text| {
            let Ok(form) = parse(text) else { return false };
            let mut ours = texts(&form.into());
            let mut theirs: Vec<_> =
                form_urlencoded::parse(text.as_bytes()).map(|(_, value)| value).collect();
            ours.sort();
            theirs.sort();
            assert_eq!(ours, theirs);
            true
        });
    }
}
