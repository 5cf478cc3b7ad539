//! JSON read in place and in one pass, so that what is not changed keeps its bytes.
//!
//! Libraries refuse half a surrogate pair, hide a repeated key, or give no offsets.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

pub use exeat_inspect::string_end;
use serde::Deserializer;
use serde::de::Visitor;

/// The structure is read strictly. What a string or a bare word such as `NaN` spells is its reader's affair.
pub struct Tree<'a> {
    text: &'a str,
    /// In the order written. Numbers and words in arrays are left out, as there can be millions.
    nodes: Vec<Node>,
}

#[derive(Clone, Copy)]
struct Node {
    start: u32,
    end: u32,
    /// The first node that is not within this one.
    next: u32,
}

#[derive(Clone, Copy)]
pub struct Value<'t> {
    tree: &'t Tree<'t>,
    number: u32,
    node: Node,
}

#[derive(Clone, Copy, PartialEq)]
enum Due {
    Value,
    Key,
    Colon,
    Comma,
}

impl<'a> Tree<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        Self::parse_first(text)
            .filter(|tree| text.get(tree.root().range().end..).is_some_and(|rest| rest.bytes().all(is_space)))
    }

    /// The value that `text` starts with, whatever follows it.
    pub fn parse_first(text: &'a str) -> Option<Self> {
        let bytes = u32::try_from(text.len()).ok().map(|_| text.as_bytes())?;
        // Each open container's number, and whether it is an object.
        let (mut nodes, mut open) = (Vec::<Node>::new(), Vec::<(u32, bool)>::new());
        let (mut at, mut due, mut may_close) = (0, Due::Value, false);
        loop {
            at = skip_spaces(bytes, at);
            let (start, byte, in_object) = (at, *bytes.get(at)?, open.last().map(|&(_, is)| is));
            at += 1;
            let next = nodes.len() as u32 + 1;
            let node = |end: usize| Node { start: start as u32, end: end as u32, next };
            due = match (due, byte) {
                (Due::Value, b'{' | b'[') => {
                    open.push((next - 1, byte == b'{'));
                    nodes.push(node(at));
                    if byte == b'{' { Due::Key } else { Due::Value }
                }
                (_, b'}' | b']') if may_close && in_object == Some(byte == b'}') => {
                    let closed = nodes.get_mut(open.pop()?.0 as usize)?;
                    (closed.end, closed.next) = (at as u32, next - 1);
                    Due::Comma
                }
                (Due::Value | Due::Key, b'"') => {
                    at = string_end(bytes, at)?;
                    nodes.push(node(at));
                    if due == Due::Key { Due::Colon } else { Due::Comma }
                }
                (Due::Value, _) if is_bare(byte) => {
                    at += bytes.get(at..)?.iter().take_while(|&&byte| is_bare(byte)).count();
                    nodes.extend((in_object != Some(false)).then(|| node(at)));
                    Due::Comma
                }
                (Due::Comma, b',') if in_object? => Due::Key,
                (Due::Comma, b',') | (Due::Colon, b':') => Due::Value,
                _ => return None,
            };
            if open.is_empty() {
                return Some(Self { text, nodes });
            }
            may_close = due == Due::Comma || matches!(byte, b'{' | b'[');
        }
    }

    pub fn root(&self) -> Value<'_> {
        let nothing = Node { start: 0, end: 0, next: 1 };
        Value { tree: self, number: 0, node: self.nodes.first().copied().unwrap_or(nothing) }
    }

    fn value(&self, number: u32) -> Option<Value<'_>> {
        Some(Value { tree: self, number, node: *self.nodes.get(number as usize)? })
    }
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}

fn is_bare(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.')
}

pub fn skip_spaces(bytes: &[u8], from: usize) -> usize {
    from + bytes.get(from..).unwrap_or_default().iter().take_while(|&&byte| is_space(byte)).count()
}

impl<'t> Value<'t> {
    /// In the tree's text, with a string's quotes.
    pub fn range(self) -> Range<usize> {
        self.node.start as usize..self.node.end as usize
    }

    /// As written.
    pub fn text(self) -> &'t str {
        self.tree.text.get(self.range()).unwrap_or_default()
    }

    pub fn string(self) -> Option<Cow<'t, str>> {
        string(self.text())
    }

    /// Whether it is this string, however that is escaped.
    pub fn is(self, word: &str) -> bool {
        let could_be = (word.len() + 2..=6 * word.len() + 2).contains(&self.text().len());
        could_be && self.string().is_some_and(|own| own == word)
    }

    /// An object's names and values, a repeated name as often as it stands.
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = self.children('{');
        std::iter::from_fn(move || children.next().zip(children.next()))
    }

    /// An array's strings, objects and arrays.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children('[')
    }

    /// The last member of exactly this name, as most parsers have it.
    pub fn get(self, name: &str) -> Option<Self> {
        self.members().filter(|(key, _)| key.is(name)).map(|(_, value)| value).last()
    }

    /// Every member that some parser would take for this name: in any letter case, with or without `_`.
    pub fn all(self, name: &str) -> impl Iterator<Item = Self> {
        fn loosely(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().filter(|&byte| byte != b'_').map(|byte| byte.to_ascii_lowercase())
        }

        let is_it = move |key: Cow<'_, str>| match key.is_ascii() {
            true => loosely(&key).eq(loosely(name)),
            false => loosely(&folded(&key)).eq(loosely(name)),
        };
        self.members().filter(move |(key, _)| key.string().is_some_and(is_it)).map(|(_, value)| value)
    }

    /// Itself and all that it holds, names included, in the order written.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.number..self.node.next).filter_map(|number| self.tree.value(number))
    }

    fn children(self, opening: char) -> impl Iterator<Item = Self> {
        let within = move |number| self.tree.value(number).filter(|_| number < self.node.next);
        let first = within(self.number + 1).filter(|_| self.text().starts_with(opening));
        std::iter::successors(first, move |child| within(child.node.next))
    }
}

/// Half a surrogate pair, which cut-off output does hold, becomes replacement characters.
pub fn string(literal: &str) -> Option<Cow<'_, str>> {
    struct Lossy;

    impl Visitor<'_> for Lossy {
        type Value = String;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            // The strict check is several times quicker.
            Ok(str::from_utf8(bytes)
                .map_or_else(|_| String::from_utf8_lossy(bytes).into_owned(), String::from))
        }
    }

    let inside = literal.strip_prefix('"')?.strip_suffix('"')?;
    if !inside.contains('\\') {
        return Some(inside.into());
    }
    serde_json::Deserializer::from_str(literal).deserialize_bytes(Lossy).ok().map(Cow::from)
}

/// What stands between a string's quotes, with its escapes undone.
pub fn unescaped(inside: &str) -> Option<String> {
    string(&format!("\"{inside}\"")).map(Cow::into_owned)
}

pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// To stand between a string's quotes.
pub fn escaped(text: &str) -> String {
    let quoted = quoted(text);
    quoted.get(1..quoted.len() - 1).unwrap_or_default().into()
}

/// By way of upper case, so that `ſ` and the Kelvin sign meet `s` and `k`, as they do in Go.
pub fn folded(key: &str) -> String {
    let upper = |c: char| if c.to_uppercase().len() == 1 { c.to_uppercase().next().unwrap_or(c) } else { c };
    key.chars().flat_map(|c| upper(c).to_lowercase()).collect()
}

/// `text` with other text in the place of some parts of it, which do not overlap.
pub fn replaced<'a>(text: &'a str, mut edits: Vec<(&str, impl AsRef<str>)>) -> Cow<'a, str> {
    if edits.is_empty() {
        return text.into();
    }
    edits.sort_by_key(|(part, _)| part.as_ptr());
    let (mut edited, mut copied) = (String::with_capacity(text.len()), 0);
    for (part, new) in &edits {
        let old = span(text, part);
        edited.extend([text.get(copied..old.start).unwrap_or_default(), new.as_ref()]);
        copied = old.end;
    }
    (edited + text.get(copied..).unwrap_or_default()).into()
}

/// Where `part`, which is a slice of `text`, lies in it.
pub fn span(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_are_found_as_any_parser_would_find_them() {
        let text = r#" {"a\u005fb": [1, "x\\", {"c": "\"\ud83d"}, []], "AB": null, "a_b": {}} "#;
        let tree = Tree::parse(text).unwrap();
        let all: Vec<_> = tree.root().all("a_b").collect();
        let texts = |values: &mut dyn Iterator<Item = Value<'_>>| {
            values.map(Value::text).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(texts(&mut all[1..].iter().copied()), "null {}");
        assert_eq!(texts(&mut all[0].items()), r#""x\\" {"c": "\"\ud83d"} []"#);
        assert_eq!(all[0].descendants().count(), 6);
        assert_eq!(tree.root().get("a_b").unwrap().text(), "{}");
    }

    /// Bare words and what is in strings are left to their readers.
    fn is_spelt_right(tree: &Tree<'_>) -> bool {
        let is_json = |text| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
        let strings: Vec<_> =
            tree.root().descendants().map(Value::text).filter(|it| it.starts_with('"')).collect();
        let rest = replaced(tree.text, strings.iter().map(|&string| (string, " ")).collect());
        let words = rest.split(|c: char| !c.is_ascii() || !is_bare(c as u8)).filter(|word| !word.is_empty());
        words.chain(strings).all(is_json)
    }

    #[test]
    fn fuzz_what_parses_is_what_a_library_takes() {
        let examples =
            [r#"{"a":[1,"\\",{"b":"\""}],"\u0061":null}"#, r#"[{"a":{}}, [], "\ud83d\ude00", -1.5]"#];
        exeat_fuzz::fuzz_text(5000, examples, |text| {
            let (tree, theirs) = (Tree::parse(text), serde_json::from_str::<serde::de::IgnoredAny>(text));
            assert_eq!(tree.as_ref().is_some_and(is_spelt_right), theirs.is_ok());
            let (Some(tree), Ok(whole)) = (tree, text.parse::<serde_json::Value>()) else { return false };
            assert_eq!(tree.root().string().as_deref(), whole.as_str());
            for (name, value) in whole.as_object().into_iter().flatten() {
                assert_eq!(
                    &tree.root().get(name).unwrap().text().parse::<serde_json::Value>().unwrap(),
                    value
                );
            }
            true
        });
    }
}
