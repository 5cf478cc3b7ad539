//! The codings that a message names.

use exeat_inspect::Format;
use http::HeaderMap;
use http::header::{CONTENT_ENCODING, HeaderName, TRANSFER_ENCODING};

/// People put character sets and the like here too, which every reader ignores.
const NO_CODINGS: &[&str] = &["", "identity", "none", "binary", "utf-8", "utf8"];

pub(crate) fn names(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    listed(headers, &CONTENT_ENCODING)
}

fn listed<'a>(headers: &'a HeaderMap, field: &HeaderName) -> impl Iterator<Item = &'a str> + use<'a> {
    let names = headers.get_all(field).iter().flat_map(|value| value.to_str().unwrap_or("?").split(','));
    names.map(str::trim).filter(|name| !NO_CODINGS.iter().any(|plain| name.eq_ignore_ascii_case(plain)))
}

/// hyper undoes only `chunked`, and the field that names the rest does not cross.
pub(crate) fn is_coded_in_transfer(headers: &HeaderMap) -> bool {
    listed(headers, &TRANSFER_ENCODING).any(|name| !name.eq_ignore_ascii_case("chunked"))
}

pub(crate) fn format(name: &str) -> Option<Format> {
    match name.trim().to_ascii_lowercase().as_str() {
        "gzip" | "x-gzip" => Some(Format::Gzip),
        "deflate" => Some(Format::Deflate),
        "br" => Some(Format::Brotli),
        "zstd" => Some(Format::Zstd),
        "aws-chunked" => Some(Format::AwsChunked),
        _ => None,
    }
}
