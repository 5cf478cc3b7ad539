//! The single values of a policy file.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use http::Method;
use ipnet::IpNet;

use super::error::Fault;
use super::raw::Text;
use crate::{Host, HostPattern, Rate, address};

pub const METHODS: &[&str] = &[
    "GET",
    "HEAD",
    "POST",
    "PUT",
    "PATCH",
    "DELETE",
    "OPTIONS",
    "QUERY",
    "PROPFIND",
    "PROPPATCH",
    "MKCOL",
    "COPY",
    "MOVE",
    "LOCK",
    "UNLOCK",
    "REPORT",
    "SEARCH",
    "PURGE",
    "LIST",
];

pub fn one<T>(text: &Text, read: impl Fn(&str) -> Result<T, String>) -> Result<T, Fault> {
    read(text.value.trim()).map_err(|message| Fault::at(text, message))
}

pub fn or<T>(given: &Option<Text>, read: fn(&str) -> Result<T, String>, default: T) -> Result<T, Fault> {
    given.as_ref().map_or(Ok(default), |text| one(text, read))
}

pub fn each<T>(list: &[Text], read: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, Fault> {
    list.iter().map(|text| one(text, &read)).collect()
}

/// Names stand in URLs and on command lines.
pub fn name(text: &str) -> Result<String, String> {
    let is_valid = text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
    if is_valid { Ok(text.into()) } else { Err("a name holds only letters, digits, `-`, `_` and `.`".into()) }
}

/// The text is not repeated, as it may be a pasted key.
pub fn variable(text: &str) -> Result<String, String> {
    let is_valid = !text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
    if is_valid { Ok(text.into()) } else { Err("`env` is the name of a variable, such as `SHOP_KEY`".into()) }
}

/// `corp.example`, `.corp.example` and `*.corp.example` all mean the domain and what is below it.
pub fn domain(text: &str) -> Result<Host, String> {
    let (HostPattern::Exact(host) | HostPattern::Below(host)) = text.trim_start_matches('.').parse()?;
    if host.address().is_none() { Ok(host) } else { Err(format!("`{text}` is an address, not a domain")) }
}

pub fn method(text: &str) -> Result<Method, String> {
    let known = METHODS.iter().find(|method| method.eq_ignore_ascii_case(text));
    known
        .and_then(|method| method.parse().ok())
        .ok_or(format!("`{text}` is not one of {}", METHODS.join(", ")))
}

pub fn private_range(text: &str) -> Result<IpNet, String> {
    let range = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    match range {
        Ok(range) if address::is_grantable_range(range) => Ok(range),
        Ok(_) => Err(format!(
            "`{text}` is not a private range; public, link-local, multicast and metadata addresses cannot be granted"
        )),
        Err(_) => Err(format!("`{text}` is not an address or a range such as `10.20.0.0/16`")),
    }
}

pub fn resolver(text: &str) -> Result<SocketAddr, String> {
    let address = text.parse().or_else(|_| text.parse::<IpAddr>().map(|address| (address, 53).into()));
    address.map_err(|_| format!("`{text}` is not an address such as `10.0.0.2:53`"))
}

pub fn size(text: &str) -> Result<u64, String> {
    let bytes = text.parse::<bytesize::ByteSize>().ok().map(|size| size.as_u64());
    bytes.filter(|&bytes| bytes > 0).ok_or(format!("`{text}` is not a size such as `64MiB`"))
}

pub fn count(text: &str) -> Result<usize, String> {
    text.parse().ok().filter(|&count| count > 0).ok_or(format!("`{text}` is not a whole number above 0"))
}

pub fn duration(text: &str) -> Result<Duration, String> {
    let range = Duration::from_millis(1)..=Duration::from_hours(365 * 24);
    let time = humantime::parse_duration(text).ok().filter(|time| range.contains(time));
    time.ok_or(format!("`{text}` is not a time from `1ms` to `365d`, such as `30s` or `5m`"))
}

/// `30/minute` or `100/5m`, with `amount` to read what stands before the slash.
pub fn rate(text: &str, amount: fn(&str) -> Option<u64>) -> Result<Rate, String> {
    let read = || {
        let (before, period) = text.split_once('/')?;
        let period = period.trim().to_lowercase();
        let one = if period.starts_with(|c: char| c.is_ascii_digit()) { "" } else { "1" };
        Some(Rate { amount: amount(before.trim())?, per: duration(&format!("{one}{period}")).ok()? })
    };
    read().ok_or(format!("`{text}` is not a rate such as `30/minute`, or `4KiB/hour` for bytes"))
}

pub fn request_rate(text: &str) -> Result<Rate, String> {
    rate(text, |number| Some(count(number).ok()? as u64))
}
