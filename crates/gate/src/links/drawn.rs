//! The images that a post already has, which an edit of it may keep.
//!
//! The session cannot have put them there, as its own posts are searched in the same way. They are not known links
//! for that: they may only be drawn again.

use exeat_markdown::Urls;
use exeat_policy::{Endpoint, Readings};

use super::embeds::in_markdown;
use super::{KnownLinks, Link};
use crate::decide::graphql_aliases;
use crate::intent::Intent;
use crate::json::Tree;
use crate::without_stalling;

const MAX_ANSWER: usize = 1 << 20;

/// An answer that holds posts, as far as it has come.
pub(super) struct Posts {
    field: String,
    answer: Vec<u8>,
}

impl Posts {
    pub fn of(endpoint: &Endpoint, intent: &Intent) -> Option<Self> {
        let (read_back, path) = (endpoint.embeds.read_back.as_ref()?, Readings::of(intent.target.path()));
        let is_listed = read_back.operations.iter().any(|it| it.surely_matches(&intent.head.method, &path));
        // An alias could give the name to a field that is never searched, such as a title.
        let names_are_true = || {
            !endpoint.graphql.iter().any(|pattern| pattern.may_match(&path))
                || graphql_aliases(intent).is_some_and(|aliases| !aliases.contains(&read_back.field))
        };
        (is_listed && names_are_true()).then(|| Self { field: read_back.field.clone(), answer: Vec::new() })
    }

    /// A client may act once it has the closing bracket. Returns whether more is wanted.
    pub fn push(&mut self, text: &[u8], known: &KnownLinks) -> bool {
        if self.answer.len() + text.len() > MAX_ANSWER {
            return false;
        }
        self.answer.extend_from_slice(text);
        !matches!(text.trim_ascii_end().last(), Some(b'}' | b']'))
            || without_stalling(self.answer.len(), || self.note_images(known)).is_none()
    }

    /// `None` if the answer is not whole.
    fn note_images(&self, known: &KnownLinks) -> Option<()> {
        let tree = Tree::parse(str::from_utf8(&self.answer).ok()?)?;
        let members = tree.root().descendants().flat_map(|value| value.members());
        let posts = members.filter(|(name, _)| name.string().is_some_and(|name| name == self.field));
        for post in posts.filter_map(|(_, post)| post.string()) {
            in_markdown(&post, &Noting(known));
        }
        Some(())
    }
}

struct Noting<'a>(&'a KnownLinks);

impl Urls for Noting<'_> {
    fn may_load(&self, url: &str) -> bool {
        // With another escape left in it, this may not be the reading that the search judged.
        let url = url.replace("&amp;", "&");
        if !url.contains([';', '\\']) && Link::parse(&url).is_some() {
            self.0.add_drawn(&url);
        }
        true
    }

    fn may_link(&self, _: &str) -> bool {
        true
    }

    fn links_freely(&self) -> bool {
        true
    }
}
