//! The workloads and their targets.

use crate::origin::{API, CHAT, GIT, LIVE, MODEL, WEB};
use crate::proxy::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Row {
    Get,
    GetBound,
    Post,
    Prompt,
    PostHistory,
    Connect,
    Binary,
    Text,
    Latency,
    Idle,
    PostReal,
    PromptReal,
    PostUnicode,
    PageUnicode,
    PostGzip,
    PageGzip,
    GetH2,
    PromptH2,
    Events,
    Websocket,
    NewHosts,
    Hosts,
    Push,
    Agents,
    Secrets,
    GetTwoCores,
    OneCore,
    TwoCores,
}

/// What a row sends, and what it takes for its figure.
#[derive(Clone, Copy)]
pub struct Workload {
    pub host: Host,
    pub exchange: Exchange,
    pub measure: Measure,
    pub is_h2: bool,
    pub setting: Setting,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Host {
    One(&'static str),
    /// Each connection goes to the next of the [`CROWD`] sites.
    Sites,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Exchange {
    Get(File),
    Post(Upload),
    Event,
    Message,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum File {
    Small,
    Binary,
    Text,
    Unicode,
    Gzip,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Upload {
    Generated,
    History,
    Real,
    Unicode,
    Gzip,
    Push,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    /// CPU for each exchange, on this many kept connections or streams.
    Kept(usize),
    /// CPU for each connection and its one exchange.
    Fresh,
    /// MB for each second of CPU.
    Transfer,
    /// Exchanges for each second on the clock.
    Rate,
    Latency,
    Idle,
}

/// How exeat is set up. No peer is measured with any but the usual.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    Usual,
    Agents,
    Secrets,
    Cores(u8),
}

pub const CONNECTIONS: usize = 32;
/// How many hosts or agents are many.
pub const CROWD: usize = 1000;

impl Row {
    pub fn title(self) -> &'static str {
        match self {
            Self::Get => "GET 1 KiB from the open web, CPU µs",
            Self::GetBound => "GET 1 KiB from an integration, CPU µs",
            Self::Post => "POST 64 KiB of new JSON, CPU µs",
            Self::Prompt => "The same to a model provider, CPU µs",
            Self::PostHistory => "The same, but it repeats a history, CPU µs",
            Self::Connect => "New connection each time, CPU µs",
            Self::Binary => "256 MiB binary download, MB per CPU-second",
            Self::Text => "256 MiB text download, MB per CPU-second",
            Self::Latency => "Added latency on one connection, µs",
            Self::Idle => "5,000 idle connections, MiB",
            Self::PostReal => "POST 64 KiB of real source in JSON, CPU µs",
            Self::PromptReal => "A prompt of 64 KiB of real source, CPU µs",
            Self::PostUnicode => "POST 64 KiB of non-ASCII text in JSON, CPU µs",
            Self::PageUnicode => "GET 64 KiB of non-ASCII text, CPU µs",
            Self::PostGzip => "POST 64 KiB of real source in gzip, CPU µs",
            Self::PageGzip => "GET 64 KiB of real source in gzip, CPU µs",
            Self::GetH2 => "GET 1 KiB over HTTP/2, CPU µs",
            Self::PromptH2 => "A new prompt of 64 KiB over HTTP/2, CPU µs",
            Self::Events => "A token in a model's event stream, CPU µs",
            Self::Websocket => "A WebSocket message and its echo, CPU µs",
            Self::NewHosts => "The first GET from a host, CPU µs",
            Self::Hosts => "GET 1 KiB from 1,000 hosts in turn, CPU µs",
            Self::Push => "500 MB git push, MB per CPU-second",
            Self::Agents => "GET 1 KiB by 1,000 agents in turn, CPU µs",
            Self::Secrets => "POST real source, with 10,000 registered secrets, CPU µs",
            Self::GetTwoCores => "GET 1 KiB on two cores, CPU µs",
            Self::OneCore => "Prompts of real source on one core, a second",
            Self::TwoCores => "Prompts of real source on two cores, a second",
        }
    }

    pub fn workload(self) -> Workload {
        let on = |host, exchange| Workload {
            host: Host::One(host),
            exchange,
            measure: Measure::Kept(CONNECTIONS),
            is_h2: false,
            setting: Setting::Usual,
        };
        let get = |host, file| on(host, Exchange::Get(file));
        let post = |host, upload| on(host, Exchange::Post(upload));
        let (small, bound) = (get(WEB, File::Small), get(API, File::Small));
        let rate = Workload { measure: Measure::Rate, ..post(MODEL, Upload::Real) };
        match self {
            Self::Get => small,
            Self::GetBound => bound,
            Self::Post => post(API, Upload::Generated),
            Self::Prompt => post(MODEL, Upload::Generated),
            Self::PostHistory => post(MODEL, Upload::History),
            Self::Connect => Workload { measure: Measure::Fresh, ..small },
            Self::Binary => Workload { measure: Measure::Transfer, ..get(WEB, File::Binary) },
            Self::Text => Workload { measure: Measure::Transfer, ..get(WEB, File::Text) },
            Self::Latency => Workload { measure: Measure::Latency, ..small },
            Self::Idle => Workload { measure: Measure::Idle, ..small },
            Self::PostReal => post(API, Upload::Real),
            Self::PromptReal => post(MODEL, Upload::Real),
            Self::PostUnicode => post(API, Upload::Unicode),
            Self::PageUnicode => get(WEB, File::Unicode),
            Self::PostGzip => post(API, Upload::Gzip),
            Self::PageGzip => get(WEB, File::Gzip),
            Self::GetH2 => Workload { is_h2: true, ..small },
            Self::PromptH2 => Workload { is_h2: true, ..post(MODEL, Upload::Generated) },
            Self::Events => on(CHAT, Exchange::Event),
            Self::Websocket => on(LIVE, Exchange::Message),
            Self::NewHosts => Workload { host: Host::Sites, measure: Measure::Fresh, ..small },
            Self::Hosts => Workload { host: Host::Sites, measure: Measure::Kept(CROWD), ..small },
            Self::Push => Workload { measure: Measure::Transfer, ..post(GIT, Upload::Push) },
            Self::Agents => Workload { setting: Setting::Agents, measure: Measure::Kept(CROWD), ..bound },
            Self::Secrets => Workload { setting: Setting::Secrets, ..post(API, Upload::Real) },
            Self::GetTwoCores => Workload { setting: Setting::Cores(2), ..small },
            Self::OneCore => Workload { setting: Setting::Cores(1), ..rate },
            Self::TwoCores => Workload { setting: Setting::Cores(2), ..rate },
        }
    }

    /// How many times better than Squid exeat should be.
    pub fn target(self) -> Option<f64> {
        match self {
            Self::Get | Self::GetBound | Self::Binary | Self::Idle => Some(2.5),
            Self::PostHistory | Self::Connect | Self::Latency => Some(2.0),
            Self::Post | Self::Prompt | Self::Text => Some(1.5),
            _ => None,
        }
    }

    pub fn suits(self, kind: Kind) -> bool {
        let Workload { setting, is_h2, .. } = self.workload();
        // Squid 5 drops an upload that fills its request buffer: its bug 5405.
        let is_beyond_squid = is_h2 || self == Self::Push;
        kind == Kind::Exeat || setting == Setting::Usual && !(is_beyond_squid && kind.is_squid())
    }

    /// How many times better `figure` is than `other`.
    pub fn advantage(self, figure: f64, other: f64) -> f64 {
        match self.workload().measure {
            Measure::Transfer | Measure::Rate => figure / other,
            _ => other / figure,
        }
    }
}
