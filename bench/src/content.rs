//! The bytes that are sent and served. They are the same in every run.

use std::iter::repeat_with;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;

pub const POST_BYTES: usize = 64 * 1024;
pub const TURN_BYTES: usize = 1024;
/// Room for a request's number at the start of each turn.
const STAMP: &str = "########";

const WORDS: &str = "the a of to and in is that it for with as on not this when returns should because \
    before after each value request response error result buffer length index config client server path \
    file line name type token key header session test order customer update create parse read write open \
    close check build default option string number list map state event message timeout retry cache";

/// Russian, Chinese, Japanese, Arabic, French and German, with typographic marks and emoji.
const FOREIGN_WORDS: &str = "сервер вернул ошибку затем повторил запрос значение файла для клиента \
    服务器 返回 错误， 然后 重试 请求。 （配置） 文件 サーバーは エラーを 返しました。 設定ファイル の \
    الخادم أعاد الطلب مرة أخرى requête échoué déjà l’écran « réponse » größer Schlüssel für — 403 retry.py ✅ 🚀";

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

    fn unicode(&mut self, length: usize) -> String {
        let words: Vec<_> = FOREIGN_WORDS.split(' ').collect();
        let mut text = String::with_capacity(length + 128);
        while text.len() < length {
            text.extend(words.get(self.next() as usize % words.len()).copied());
            text += if self.next().is_multiple_of(12) { ".\n" } else { " " };
        }
        text.truncate(text.floor_char_boundary(length));
        text
    }
}

pub fn binary(length: usize) -> Vec<u8> {
    let mut random = Random::new();
    (0..length / 8).flat_map(|_| random.next().to_le_bytes()).collect()
}

/// Made-up keys of 32 characters.
pub fn secrets(count: usize) -> Vec<String> {
    binary(count * 24).chunks(24).map(|key| BASE64_STANDARD.encode(key)).collect()
}

pub fn text(length: usize) -> Vec<u8> {
    Random::new().text(length).into_bytes()
}

pub fn unicode(length: usize) -> Vec<u8> {
    Random::new().unicode(length).into_bytes()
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
    /// Takes as many texts as fit. Every turn is new, so that nothing learnt from one request helps with the next.
    pub fn of(texts: impl Iterator<Item = impl AsRef<str>>) -> Self {
        let (mut body, mut stamps) = (String::from(r#"{"model":"bench","messages":["#), Vec::new());
        for (role, text) in ["user", "assistant"].into_iter().cycle().zip(texts) {
            let content = serde_json::Value::from(format!("{STAMP} {}", text.as_ref()));
            let turn = format!(r#"{{"role":"{role}","content":{content}}},"#);
            if body.len() + turn.len() >= POST_BYTES {
                break;
            }
            stamps.extend(turn.find(STAMP).map(|start| body.len() + start));
            body += &turn;
        }
        body.pop();
        body += "]}";
        let mut template = body.into_bytes();
        template.resize(POST_BYTES, b' ');
        Self { template, stamps }
    }

    pub fn generated() -> Self {
        let mut random = Random::new();
        Self::of(repeat_with(|| random.text(TURN_BYTES)))
    }

    pub fn unicode() -> Self {
        let mut random = Random::new();
        Self::of(repeat_with(|| random.unicode(TURN_BYTES)))
    }

    /// Only the last turn is new.
    pub fn repeated() -> Self {
        let mut conversation = Self::generated();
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
