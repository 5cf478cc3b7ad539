//! The `alerts` and `events` sections. No message here repeats a URL or a header's value.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use http::{HeaderName, HeaderValue, header};
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};

use super::error::{Fault, nearest};
use super::raw::{Named, Text, WordOr};
use super::spanned::Spanned;
use super::values;
use crate::{AlertFormat, AlertKind, Rate, Receiver, Secret, Signals, Target, ValueSource, Webhook};

const FORM: &str = "a webhook is `{url: …}`";

/// One, or a list.
#[derive(Default)]
pub struct RawAlerts(Vec<RawWebhook>);

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct RawWebhook {
    /// The URL, `{env: NAME}` or `{file: PATH}`.
    url: Setting,
    /// The default is `json`; `slack` is for an incoming webhook.
    #[serde(default)]
    format: AlertFormat,
    /// Each value is text, `{env: NAME}` or `{file: PATH}`.
    #[serde(default)]
    headers: Headers,
    /// `{env: NAME}` or `{file: PATH}`, with 24 bytes or more in base64.
    signing_key: Option<Setting>,
    /// By kind of alert: such as `5/10m`, or `off`.
    #[serde(default)]
    thresholds: Named<Text>,
    /// The least time between two pages of one group. The default is `5m`.
    repeat: Option<Text>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
pub struct RawEvents {
    /// An OpenTelemetry collector.
    otlp: Option<Spanned<WordOr<RawOtlp>>>,
    /// Prints each event on standard output.
    stdout: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct RawOtlp {
    /// With no path, `/v1/logs` is added.
    url: Text,
    /// Each value is text, `{env: NAME}` or `{file: PATH}`.
    #[serde(default)]
    headers: Headers,
}

pub type Setting = Spanned<WordOr<Outside>>;
type Headers = Option<Spanned<WordOr<Named<Setting>>>>;

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Outside {
    /// The variable of the gate's that holds it.
    env: Option<String>,
    /// The file that holds it, relative to the policy.
    file: Option<String>,
}

pub fn compile(alerts: &RawAlerts, events: &RawEvents, folder: &Path) -> Result<Signals, Fault> {
    Ok(Signals {
        webhooks: alerts.0.iter().map(|raw| webhook(raw, folder)).collect::<Result<_, _>>()?,
        otlp: events.otlp.as_ref().map(|raw| collector(raw, folder)).transpose()?,
        to_stdout: events.stdout,
    })
}

fn webhook(raw: &RawWebhook, folder: &Path) -> Result<Webhook, Fault> {
    let url = source(&raw.url, folder)?;
    if let ValueSource::Value(Secret(url)) = &url {
        url.parse::<Target>().map_err(|error| Fault::at(&raw.url, error))?;
    }
    let key = |raw| match source(raw, folder)? {
        ValueSource::Value(_) => Err(Fault::at(raw, "a key is given as `{env: NAME}` or `{file: PATH}`")),
        outside => Ok(outside),
    };
    Ok(Webhook {
        receiver: Receiver { url, headers: headers(&raw.headers, folder)? },
        format: raw.format,
        signing_key: raw.signing_key.as_ref().map(key).transpose()?,
        thresholds: thresholds(&raw.thresholds)?,
        repeat: values::or(&raw.repeat, values::duration, Duration::from_mins(5))?,
    })
}

fn collector(raw: &Spanned<WordOr<RawOtlp>>, folder: &Path) -> Result<Receiver, Fault> {
    let (url, headers) = match &raw.value {
        WordOr::Word(url) => {
            (url.trim().parse::<Target>().map_err(|error| Fault::at(raw, error))?, Vec::new())
        }
        WordOr::Settings(RawOtlp { url, headers: given }) => {
            (url.value.trim().parse().map_err(|error| Fault::at(url, error))?, headers(given, folder)?)
        }
    };
    let url = if url.path_and_query() == "/" { format!("{url}v1/logs") } else { url.to_string() };
    Ok(Receiver { url: ValueSource::Value(Secret(url)), headers })
}

pub fn source(raw: &Setting, folder: &Path) -> Result<ValueSource, Fault> {
    let source = match &raw.value {
        WordOr::Word(text) => Ok(ValueSource::Value(Secret(text.trim().into()))),
        WordOr::Settings(Outside { env: Some(name), file: None }) => {
            values::variable(name).map(ValueSource::Env)
        }
        WordOr::Settings(Outside { env: None, file: Some(path) }) => Ok(ValueSource::File(folder.join(path))),
        WordOr::Settings(_) => Err("give one of `{env: NAME}` and `{file: PATH}`".into()),
    };
    source.map_err(|message| Fault::at(raw, message))
}

fn headers(raw: &Headers, folder: &Path) -> Result<Vec<(HeaderName, ValueSource)>, Fault> {
    let Some(raw) = raw else { return Ok(Vec::new()) };
    let WordOr::Settings(Named(all)) = &raw.value else {
        return Err(Fault::at(raw, "`headers` is a mapping, such as `{Authorization: {env: NAME}}`"));
    };
    let own = [header::HOST, header::CONTENT_LENGTH, header::CONTENT_TYPE, header::TRANSFER_ENCODING];
    let one = |(name, value): &(Text, Setting)| match (name.value.parse(), source(value, folder)?) {
        (Err(_), _) => Err(Fault::at(name, "this is not the name of a header")),
        (Ok(parsed), _) if own.contains(&parsed) => Err(Fault::at(name, "the gate sets this header itself")),
        (_, ValueSource::Value(Secret(text))) if HeaderValue::try_from(&text).is_err() => {
            Err(Fault::at(value, "a header's value is one line"))
        }
        (Ok(name), source) => Ok((name, source)),
    };
    all.iter().map(one).collect()
}

fn thresholds(raw: &Named<Text>) -> Result<Vec<(AlertKind, Rate)>, Fault> {
    let mut all = AlertKind::ALL
        .map(|(kind, name, amount)| (name, Some((kind, Rate { amount, per: Duration::from_mins(10) }))));
    let names = all.map(|(name, _)| name);
    for (name, value) in &raw.0 {
        let Some((_, threshold)) = all.iter_mut().find(|(known, _)| *known == name.value) else {
            let nearest = nearest(&name.value, names.into_iter()).unwrap_or_default();
            let known = names.join(", ");
            return Err(Fault::at(
                name,
                format!("this is no kind of alert; the nearest is `{nearest}` (known here: {known})"),
            ));
        };
        let rate = values::one(value, |text| match values::request_rate(text) {
            Ok(rate) if rate.amount <= AlertKind::MAX_THRESHOLD as u64 => Ok(Some(rate)),
            _ if text == "off" => Ok(None),
            _ => Err(format!(
                "a threshold is `off`, or up to {} in some time, such as `5/10m`",
                AlertKind::MAX_THRESHOLD
            )),
        })?;
        *threshold = threshold.map(|(kind, _)| kind).zip(rate);
    }
    Ok(all.into_iter().filter_map(|(_, threshold)| threshold).collect())
}

impl<'de> Deserialize<'de> for RawAlerts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms;

        impl<'de> Visitor<'de> for Forms {
            type Value = RawAlerts;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a webhook, or a list of them")
            }

            // The default would quote it.
            fn visit_str<E: de::Error>(self, _: &str) -> Result<RawAlerts, E> {
                Err(E::custom(FORM))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<RawAlerts, A::Error> {
                RawWebhook::deserialize(de::value::MapAccessDeserializer::new(map))
                    .map(|one| RawAlerts(vec![one]))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<RawAlerts, A::Error> {
                let mut all = Vec::new();
                while let Some(RawAlerts(next)) = list.next_element()? {
                    all.extend(next);
                }
                Ok(RawAlerts(all))
            }
        }

        deserializer.deserialize_any(Forms)
    }
}
