//! The fields that vouch for a body as it was.

use http::HeaderMap;

pub(crate) const STANDARD: &[&str] = &["content-md5", "content-digest", "repr-digest", "digest"];

/// How vendors' names for them start. `ETag` is left, since clients send it back to name a version.
const VENDORS: &[&str] = &[
    "x-amz-checksum-",
    "x-amz-crc32",
    "x-checksum",
    "x-goog-hash",
    "x-ms-blob-content-md5",
    "x-ms-content-crc64",
];

/// From the headers or trailers of an answer whose bytes are no longer the origin's.
pub(crate) fn remove(fields: &mut HeaderMap) {
    let is_digest = |name: &str| STANDARD.contains(&name) || VENDORS.iter().any(|it| name.starts_with(it));
    let stale: Vec<_> = fields.keys().filter(|name| is_digest(name.as_str())).cloned().collect();
    stale.into_iter().for_each(|name| drop(fields.remove(name)));
}
