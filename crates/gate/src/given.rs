//! What origins have given to a session: cookies, tokens and URLs. Only digests are kept.

use std::collections::HashSet;
use std::hash::RandomState;

use exeat_inspect::Fingerprint;
use exeat_inspect::Generations;
use exeat_policy::{Host, Target};
use parking_lot::Mutex;
use siphasher::sip::SipHasher13;

use crate::links::{KnownLinks, unescaped};
use crate::sessions::{News, Tidings};

pub(crate) type Digest = [u8; 16];

/// A session keeps at least this many of the digests that it last got or used. A cookie takes three.
pub(crate) const KEPT: u32 = 3 * 4096;

pub(crate) enum Gift<'a> {
    /// From any of its integrations.
    AnyCookie {
        pair: &'a [u8],
    },
    SiteCookie {
        host: &'a Host,
        pair: &'a [u8],
    },
    IntegrationCookie {
        integration: &'a str,
        pair: &'a [u8],
    },
    /// What looks like a secret in a token that an MCP server wants back.
    Token {
        integration: &'a str,
        fingerprint: Fingerprint,
    },
    /// A token for another of the integration's hosts.
    Issued {
        integration: &'a str,
        token: &'a [u8],
    },
    WrittenTo {
        integration: &'a str,
    },
    WrittenAt {
        host: &'a Host,
    },
    Redirect {
        integration: &'a str,
        target: &'a Target,
    },
    Upload {
        integration: &'a str,
        target: &'a Target,
    },
}

impl Gift<'_> {
    pub fn digest(&self) -> Digest {
        let mut hasher = blake3::Hasher::new();
        let mut add = |kind: &str, giver: &str, thing: &[u8]| {
            hasher.update(kind.as_bytes()).update(giver.as_bytes()).update(b"\0").update(thing);
        };
        match self {
            Self::AnyCookie { pair } => add("a", "", pair),
            Self::SiteCookie { host, pair } => add("s", site(host), pair),
            Self::IntegrationCookie { integration, pair } => add("c", integration, pair),
            Self::Token { integration, fingerprint } => {
                add("t", integration, fingerprint.to_string().as_bytes())
            }
            Self::Issued { integration, token } => add("i", integration, token),
            Self::WrittenTo { integration } => add("w", integration, b""),
            Self::WrittenAt { host } => add("h", host.as_str(), b""),
            Self::Redirect { integration, target } => add("r", integration, &decoded(target)),
            Self::Upload { integration, target } => add("u", integration, &decoded(target)),
        }
        hasher.finalize().as_bytes().first_chunk().copied().unwrap_or_default()
    }
}

/// The registrable domain, which is as far as a cookie reaches.
pub(crate) fn site(host: &Host) -> &str {
    site_of(host.as_str())
}

/// The same for a host in its normal spelling, where only an address ends in a number or a bracket.
pub fn site_of(host: &str) -> &str {
    let is_address =
        host.ends_with(']') || host.rsplit('.').next().is_some_and(|last| last.parse::<u8>().is_ok());
    psl::domain_str(host).filter(|_| !is_address).unwrap_or(host)
}

fn decoded(target: &Target) -> Vec<u8> {
    unescaped(target.to_string().as_bytes())
}

#[derive(Default)]
pub(crate) struct Given {
    gifts: Mutex<Generations<Digest, RandomState, { KEPT as usize }>>,
    /// Where the session has written, which no flood of cookies may make it forget.
    marks: Mutex<HashSet<Digest>>,
    pub links: KnownLinks,
    tidings: Tidings,
}

impl Given {
    pub fn new(hashing: SipHasher13, tidings: &Tidings) -> Self {
        Self { links: KnownLinks::new(hashing, tidings), tidings: tidings.clone(), ..Self::default() }
    }

    /// Returns whether it is new.
    pub fn add(&self, digest: Digest) -> bool {
        self.insert(digest, &self.tidings)
    }

    pub fn restore(&self, digest: Digest) {
        self.insert(digest, &Tidings::default());
    }

    fn insert(&self, digest: Digest, tidings: &Tidings) -> bool {
        let mut gifts = self.gifts.lock();
        gifts.insert(digest).then(|| tidings.tell(|| News::Gift(digest))).is_some()
    }

    pub fn has(&self, gift: &Gift<'_>) -> bool {
        self.has_digest(gift.digest())
    }

    pub fn mark(&self, digest: Digest) {
        let mut marks = self.marks.lock();
        if marks.insert(digest) {
            self.tidings.tell(|| News::Wrote(digest));
        }
    }

    pub fn restore_mark(&self, digest: Digest) {
        self.marks.lock().insert(digest);
    }

    /// A mark from before a restart is among the gifts.
    pub fn is_marked(&self, digest: Digest) -> bool {
        self.marks.lock().contains(&digest) || self.has_digest(digest)
    }

    fn has_digest(&self, digest: Digest) -> bool {
        let (has, is_fading) = {
            let gifts = self.gifts.lock();
            (gifts.contains(&digest), gifts.is_fading(&digest))
        };
        if is_fading {
            self.add(digest);
        }
        has
    }
}
