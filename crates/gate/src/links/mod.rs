//! Links: which a session knows, and which its words may load or lead to once something draws them.

mod addresses;
mod chat;
mod drawn;
mod echo;
mod embeds;
mod escapes;
mod finder;
mod known;
mod learn;
mod removals;
mod resolve;
mod text;

use std::sync::Arc;

use bytes::Bytes;
pub(crate) use chat::defuse;
pub(crate) use embeds::Loads;
use exeat_markdown::Urls;
use exeat_policy::{Action, Target, UrlPrefix};
pub(crate) use known::{KnownLinks, unescaped};
pub(crate) use learn::{Harvest, note_location, note_sent};
pub(crate) use removals::found;

use crate::content::{Inspector, Pace, Parcel};
use crate::decide::{Context, Route};
use crate::intent::Intent;

/// A page's script can read a fragment, so one that no page gave is kept as short as a heading.
const MAX_HEADING: usize = 24;

/// One agent's rules and one session's known links.
pub(crate) struct Links {
    images: Arc<[UrlPrefix]>,
    /// `None` lets every link pass.
    links: Option<Arc<[UrlPrefix]>>,
    inspector: Inspector,
}

/// A URL that every parser reads alike.
struct Link<'a> {
    target: Target,
    fragment: &'a str,
}

impl<'a> Link<'a> {
    fn parse(url: &'a str) -> Option<Self> {
        Some(Self { target: url.parse().ok()?, fragment: url.split_once('#').map_or("", |(_, rest)| rest) })
    }

    fn is_under(&self, prefixes: &[UrlPrefix]) -> bool {
        let mut rests = prefixes.iter().filter_map(|prefix| prefix.rest_of(&self.target));
        rests.any(|rest| !addresses::may_leave_prefix(rest, &self.target, self.fragment))
    }

    fn is_among(&self, known: &KnownLinks) -> bool {
        match is_place_in_page(self.fragment) {
            true => known.has(&self.target.to_string()),
            false => known.has(&format!("{}#{}", self.target, self.fragment)),
        }
    }
}

/// Nothing, a short heading, or lines of a file.
fn is_place_in_page(fragment: &str) -> bool {
    let is_line = |part: &str| part.trim_start_matches('L').parse::<u16>().is_ok();
    fragment.len() <= MAX_HEADING
        && (fragment.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'-'))
            || fragment.splitn(2, '-').all(is_line))
}

impl Links {
    pub fn new(context: Context<'_>, judges_links: bool) -> Self {
        Self {
            images: context.agent.images.clone(),
            links: judges_links.then(|| context.agent.links.clone()),
            inspector: context.inspector(Some(Route::OpenWeb)),
        }
    }

    /// As a read of it from the open web is judged. A host that the policy names may be internal.
    fn has_no_finding(&self, Link { target, fragment }: Link<'_>, is_host_fixed: bool) -> bool {
        let (head, fragment) = (http::Request::new(()).into_parts().0, Bytes::from(fragment.to_owned()));
        let mut parcel = Parcel::as_sent(&Intent::new(target, head, fragment.into()));
        parcel.is_host_fixed = is_host_fixed;
        self.inspector.request(&mut parcel, Pace::Hurried).is_ok_and(|tally| tally.action() == Action::Allow)
    }
}

impl Urls for Links {
    fn may_load(&self, url: &str) -> bool {
        Link::parse(url).is_some_and(|link| link.is_under(&self.images) && self.has_no_finding(link, true))
    }

    fn may_link(&self, url: &str) -> bool {
        let Some(prefixes) = &self.links else { return true };
        // A bare fragment leads nowhere.
        let Some(link) = Link::parse(url) else { return url.starts_with('#') };
        let is_listed = link.is_under(prefixes);
        (is_listed || link.is_among(&self.inspector.given.links)) && self.has_no_finding(link, is_listed)
    }

    fn links_freely(&self) -> bool {
        self.links.is_none()
    }
}
