//! The bytes that are sent and served. They are the same in every run.

use bytes::Bytes;

const POST_BYTES: usize = 64 * 1024;
const TURN_BYTES: usize = 1024;
/// Room for a request's number at the start of each turn.
const STAMP: &str = "########";

const WORDS: &str = "the a of to and in is that it for with as on not this when returns should because \
    before after each value request response error result buffer length index config client server path \
    file line name type token key header session test order customer update create parse read write open \
    close check build default option string number list map state event message timeout retry cache";

/// Xorshift: the content needs variety, not secrecy.
struct Random(u64);

impl Random {
    fn new() -> Self {
        Self(0x9e37_79b9_7f4a_7c15)
    }

    fn next(&mut self) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0
    }

    /// Prose and code by turns, as in an agent's traffic, with nothing for a detector to find.
    fn text(&mut self, length: usize) -> String {
        let words: Vec<_> = WORDS.split(' ').collect();
        let mut text = String::with_capacity(length + 128);
        while text.len() < length {
            let [a, b, c, d, e, f] = [(); 6].map(|()| words.get(self.next() as usize % words.len()));
            let [a, b, c, d, e, f] = [a, b, c, d, e, f].map(|word| word.copied().unwrap_or_default());
            let number = self.next() % 1000;
            text += &match self.next() % 6 {
                0 => format!("    let {a}_{b} = {c}::{d}(&{e}, {number})?;\n"),
                1 => format!("    if ({a}[{number}] != \"{b} {c}\") {{ return {d}({e}, {f}); }}\n"),
                2 => format!("// See src/{a}/{b}_{c}, line {number}: {d} {e} {f}.\n"),
                _ => format!("Then {a} {b} {c}, so {d} {e} {f} and {c} {a} {e}. "),
            };
        }
        text.truncate(length);
        text
    }
}

pub fn binary(length: usize) -> Vec<u8> {
    let mut random = Random::new();
    (0..length / 8).flat_map(|_| random.next().to_le_bytes()).collect()
}

pub fn text(length: usize) -> Vec<u8> {
    Random::new().text(length).into_bytes()
}

/// A JSON document of exactly `length` bytes.
pub fn json(length: usize) -> Vec<u8> {
    let document = serde_json::json!({"id": 1, "text": Random::new().text(length * 7 / 8)});
    format!("{:length$}", document.to_string()).into_bytes()
}

/// A chat request of 64 KiB, whose turns can be made to differ from one request to the next.
pub struct Conversation {
    template: Vec<u8>,
    stamps: Vec<usize>,
}

impl Conversation {
    /// Every turn is new, so that nothing learnt from one request helps with the next.
    pub fn all_new() -> Self {
        let mut random = Random::new();
        let mut body = String::from(r#"{"model":"bench","messages":["#);
        for role in ["user", "assistant"].into_iter().cycle() {
            let content = format!("{STAMP} {}", random.text(TURN_BYTES));
            let turn = format!(r#"{{"role":"{role}","content":{}}},"#, serde_json::Value::from(content));
            if body.len() + turn.len() >= POST_BYTES {
                break;
            }
            body += &turn;
        }
        body.pop();
        body += "]}";
        let stamps = body.match_indices(STAMP).map(|(start, _)| start).collect();
        let mut template = body.into_bytes();
        template.resize(POST_BYTES, b' ');
        Self { template, stamps }
    }

    /// Only the last turn is new.
    pub fn repeated() -> Self {
        let mut conversation = Self::all_new();
        conversation.stamps.drain(..conversation.stamps.len() - 1);
        conversation
    }

    pub fn body(&self, number: u64) -> Bytes {
        let (mut body, stamp) = (self.template.clone(), format!("{number:08x}"));
        for &start in &self.stamps {
            body.splice(start..start + STAMP.len(), stamp.bytes());
        }
        body.into()
    }
}
