//! The images and embeds in a text that a service will draw, and whether the session may have them fetched.

use std::cell::Cell;

use exeat_markdown::{Kind, MOST_REMOVALS, Removal, Urls, sanitize};
use exeat_policy::{Drawn, Embeds, Integration};
use url::{ParseError, Url};

use super::addresses::{hands_on, site_named};
use super::escapes::laid_bare;
use super::{Link, Links};
use crate::decide::Context;

/// The services keep only a few tags, and these are all of them and of their attributes that load.
const MEDIA: [&str; 8] = ["img", "image", "video", "audio", "source", "embed", "file", "pdf"];
const LOADING: [&str; 5] = ["src", "srcset", "poster", "source", "data-render-src"];

/// A post with a longer URL, or with more of them, is refused.
const MAX_URL: usize = 4 << 10;
const MAX_JUDGED: usize = 4000;

pub(crate) struct Loads<'a> {
    links: Links,
    integration: &'a Integration,
    embeds: &'a Embeds,
    judged: Cell<usize>,
}

impl<'a> Loads<'a> {
    pub fn new(context: Context<'_>, integration: &'a Integration, embeds: &'a Embeds) -> Self {
        Self { links: Links::new(context, true), integration, embeds, judged: Cell::new(0) }
    }

    /// The first thing in `text` that the service would fetch and may not.
    pub fn first_unknown(&self, text: &str, drawn: Drawn) -> Option<Removal> {
        let image = |url: &str| Removal { kind: Kind::Image, url: Some(url.into()) };
        let is_unknown_url = drawn.as_url && !text.is_empty() && !self.is_allowed(text);
        is_unknown_url
            .then(|| image(text))
            .or_else(|| drawn.as_markdown.then(|| in_markdown(text, self))?)
            .or_else(|| drawn.as_html.then(|| in_html(text, self))?)
            .or_else(|| drawn.as_wiki.then(|| in_wiki(text).find(|url| !self.is_allowed(url)).map(image))?)
    }

    fn is_allowed(&self, url: &str) -> bool {
        let is_own = |Link { target, .. }: Link<'_>| {
            let endpoints = self.integration.endpoints.iter().map(|endpoint| &endpoint.host);
            endpoints.chain(&self.embeds.hosts).any(|own| own.matches(target.host()))
                && !hands_on(target.path(), target.query().unwrap_or_default())
        };
        // OneNote names another part of the request so.
        let is_part = url.strip_prefix("name:").is_some_and(|name| !name.contains(['/', '\\', '@']));
        let is_badge = |link: Link<'_>| is_static_badge(&link) && self.links.has_no_finding(link, true);
        let is_known = || {
            self.links.may_link(url)
                || self.links.may_load(url)
                || self.links.inspector.given.links.is_drawn(url)
                || Link::parse(url).is_some_and(is_badge)
        };
        is_inline(url)
            || self.has_room_for(url) && (is_part || Link::parse(url).is_some_and(is_own) || is_known())
    }

    fn has_room_for(&self, url: &str) -> bool {
        self.judged.update(|count| count + 1);
        self.judged.get() <= MAX_JUDGED && url.len() <= MAX_URL
    }
}

/// The sanitizer also takes out what only some renderer might misread. That is no reason to refuse a post.
pub(super) fn in_markdown(text: &str, urls: &dyn Urls) -> Option<Removal> {
    let (clean, removals) = text.contains(['!', '<', '{']).then(|| sanitize(text, urls))?;
    if removals.len() >= MOST_REMOVALS {
        return Some(Removal { kind: Kind::Html, url: None });
    }
    if removals.iter().any(|removal| removal.kind == Kind::Diagram) && may_name_a_picture(text) {
        return Some(Removal { kind: Kind::Diagram, url: None });
    }
    let lower = clean.to_ascii_lowercase();
    let has_media = removals.iter().any(|removal| matches!(removal.kind, Kind::Image | Kind::Diagram))
        || lower.split("&lt;").skip(1).any(|tag| MEDIA.iter().any(|name| tag.starts_with(name)));
    let has_unread_image = may_hide_an_image(text, urls);
    let mut images = removals.into_iter().filter(|removal| removal.kind == Kind::Image);
    images
        .find(|image| image.url.as_deref().map_or(has_unread_image, |url| !urls.may_load(url)))
        .or_else(|| has_media.then(|| in_html(text, urls))?)
}

fn in_html(text: &str, urls: &dyn Urls) -> Option<Removal> {
    let url =
        in_attributes(text).find(|url| !urls.may_load(url) && !urls.may_load(&url.replace("&amp;", "&")))?;
    Some(Removal { kind: Kind::Image, url: Some(url.into()) })
}

/// Shields.io draws these from the URL alone. Its other badges ask a server, which may be a stranger's.
fn is_static_badge(Link { target, .. }: &Link<'_>) -> bool {
    const LOOKS: [&str; 6] = ["style", "logo", "logoColor", "label", "labelColor", "color"];
    let is_text = |rest: &str| rest.contains('-') && !laid_bare(rest.as_bytes()).contains(['/', '\\', '?']);
    let mut pairs = target.query().into_iter().flat_map(|query| query.split(['&', ';']));
    target.host().as_str() == "img.shields.io"
        && target.path().strip_prefix("/badge/").is_some_and(is_text)
        && pairs.all(|pair| pair.split_once('=').is_some_and(|(name, _)| LOOKS.contains(&name)))
}

fn is_inline(url: &str) -> bool {
    url.starts_with("data:image/")
}

impl Urls for Loads<'_> {
    fn may_load(&self, url: &str) -> bool {
        self.is_allowed(url) || self.has_room_for(url) && is_relative(url)
    }

    fn may_link(&self, _: &str) -> bool {
        true
    }

    fn links_freely(&self) -> bool {
        true
    }
}

/// A quoted block's marks may stand between the lines of a tag, and a browser drops line breaks from a URL.
fn is_gap(character: char) -> bool {
    character <= ' ' || character.is_whitespace() || character == '>'
}

/// A path at the service itself, even if it undoes escapes or supplies a scheme.
fn is_relative(url: &str) -> bool {
    let bare = laid_bare(url.as_bytes()).replace(is_gap, "");
    let (path, query) = bare.split_once('?').unwrap_or((&bare, ""));
    let first = bare.split_once(['/', '?']).map_or("", |(first, _)| first);
    Url::parse(&bare) == Err(ParseError::RelativeUrlWithoutBase)
        && !path.contains('&')
        && !hands_on(path, query)
        && site_named(first).is_none()
}

/// Mermaid takes one in a shape's YAML or an actor's JSON, which have many ways to spell a URL.
fn may_name_a_picture(text: &str) -> bool {
    let is_of_actor = |statement: &str| {
        statement
            .trim_start_matches(is_gap)
            .get(..10)
            .is_some_and(|word| word.eq_ignore_ascii_case("properties"))
    };
    text.contains("@{") || text.split(['\n', '\r', ';']).any(is_of_actor)
}

/// Whether a `![` that the sanitizer could not read to its end has any URL within reach that may not load.
fn may_hide_an_image(text: &str, urls: &dyn Urls) -> bool {
    let has_destination = |block: &str| block.split_once("![").is_some_and(|(_, rest)| rest.contains("]("));
    let is_definition = |rest: &str| {
        let mut words =
            rest.split_ascii_whitespace().filter(|word| !word.trim_matches(['<', '>']).is_empty());
        let may_load = |word: &str| !word.contains(['<', '>', '\\', ']']) && urls.may_load(word);
        words.next().is_some_and(|word| word.contains(['/', '\\', '&', ':']) && !may_load(word))
    };
    text.split("\n\n").any(has_destination)
        || text.match_indices("]:").filter_map(|(at, _)| text.get(at + 2..)).any(is_definition)
}

/// The URLs, wherever such an attribute seems to stand.
fn in_attributes(text: &str) -> impl Iterator<Item = &str> {
    let values = text.match_indices('=').filter_map(|(at, _)| {
        let name = text.get(..at)?.trim_end_matches(is_gap).as_bytes();
        let is_named = |known: &str| {
            let start = name.len().checked_sub(known.len());
            let halves = start.and_then(|start| name.split_at_checked(start));
            halves.is_some_and(|(before, end)| {
                end.eq_ignore_ascii_case(known.as_bytes())
                    && before.last().is_some_and(|byte| byte.is_ascii_whitespace() || b"/\"'>".contains(byte))
            })
        };
        let is_list = LOADING.into_iter().find(|known| is_named(known))? == "srcset";
        let rest = text.get(at + 1..)?.trim_start_matches(is_gap);
        let rest = rest.get(..rest.floor_char_boundary(2 * MAX_URL))?;
        let value = match rest.chars().next()? {
            quote @ ('"' | '\'') => rest.split(quote).nth(1),
            _ => rest.split(|c: char| c.is_ascii_whitespace() || c == '>').next(),
        };
        // A list that was cut short is refused by its length, even if it starts with a `data:` URL.
        value.map(|value| match is_list && value.len() > MAX_URL {
            true => (value.trim_start_matches("data:"), false),
            false => (value, is_list),
        })
    });
    values.flat_map(|(value, is_list)| {
        value.split(move |c: char| is_list && c.is_ascii_whitespace()).map(move |word| {
            match word.split_once(',') {
                // A candidate may follow the size of the one before it with no space.
                Some((size, next)) if is_list && size.starts_with(|c: char| c.is_ascii_digit()) => next,
                _ => word,
            }
        })
    })
}

/// `!url!`, `!url|options!`, and the card `[label|url|smart-link]`.
fn in_wiki(text: &str) -> impl Iterator<Item = &str> {
    let images = text.rsplit_once('!').into_iter().flat_map(|(closed, _)| closed.split('!').skip(1));
    let images = images.filter(|inside| !inside.starts_with(char::is_whitespace));
    let cards = text.split(['[', ']']).filter(|inside| inside.to_ascii_lowercase().contains("|smart-"));
    let urls =
        images.filter_map(|inside| inside.split('|').next()).chain(cards.flat_map(|card| card.split('|')));
    urls.map(str::trim).filter(|url| {
        let start = url.split_ascii_whitespace().next().unwrap_or_default().to_ascii_lowercase();
        start.starts_with("//") || start.starts_with("http") && start.contains(':')
    })
}
