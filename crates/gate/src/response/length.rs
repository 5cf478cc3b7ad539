//! What an answer's head says of how much follows it.

use http::header::{CONTENT_LENGTH, CONTENT_RANGE};
use http::response::Parts;
use http::{HeaderValue, Method, StatusCode};

/// HTTP/1.1 clients put up with a length that is repeated or stands in a 204. HTTP/2 clients reset the stream.
pub fn mend(head: &mut Parts) {
    if head.status == StatusCode::NO_CONTENT
        && head.headers.get(CONTENT_LENGTH).is_some_and(|length| length != "0")
    {
        head.headers.remove(CONTENT_LENGTH);
    }
    // hyper has refused a body whose lengths differ.
    let values = head.headers.get_all(CONTENT_LENGTH).iter();
    let mut lengths = values.flat_map(|value| value.as_bytes().split(|&byte| byte == b','));
    if let (Some(first), Some(_)) = (lengths.next(), lengths.next())
        && let Ok(length) = HeaderValue::from_bytes(first.trim_ascii())
    {
        head.headers.insert(CONTENT_LENGTH, length);
    }
}

pub fn is_bodiless(method: &Method, status: StatusCode) -> bool {
    method == Method::HEAD || matches!(status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED)
}

/// A range that is less than the whole.
pub fn is_part(head: &Parts) -> bool {
    let is_less = || {
        let range = head.headers.get(CONTENT_RANGE)?.to_str().ok()?.strip_prefix("bytes ")?;
        let (first, rest) = range.split_once('-')?;
        let (last, size) = rest.split_once('/')?;
        Some(first != "0" || last.parse::<u64>().ok()?.checked_add(1)? < size.parse().ok()?)
    };
    head.status == StatusCode::PARTIAL_CONTENT && is_less() == Some(true)
}
