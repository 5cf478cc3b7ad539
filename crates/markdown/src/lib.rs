//! Markdown in, markdown that loads nothing out. No I/O.
//!
//! Renderers disagree, so no tree is built. Whatever could reach a URL starts with one of a few
//! marks, and each is judged where it stands, unless every renderer would show it as code. What
//! replaces a mark is read again like any input, so a removal cannot form something new.

mod ahead;
mod bare;
mod blocks;
mod containers;
mod destination;
mod diagrams;
mod fence;
mod html;
mod images;
mod inert;
mod labels;
mod lines;
mod links;
mod math;
mod reader;
mod sanitizer;
mod spans;
mod tag;

pub use inert::inert;
pub use reader::MOST_REMOVALS;
pub use sanitizer::Sanitizer;

/// What rendered output may reach. URLs are given as a browser would get them, with entities and
/// escapes undone. They may be relative. Where renderers would differ, each reading is asked about.
pub trait Urls {
    fn may_load(&self, url: &str) -> bool;
    fn may_link(&self, url: &str) -> bool;

    /// Say so when `may_link` is always true. It is then never asked, and links and bare URLs come
    /// through as they arrive, byte for byte.
    fn links_freely(&self) -> bool {
        false
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Removal {
    pub kind: Kind,
    pub url: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Image,
    Link,
    Html,
    Diagram,
    Math,
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Image => "image",
            Self::Link => "link",
            Self::Html => "html",
            Self::Diagram => "diagram",
            Self::Math => "math",
        }
    }
}

pub fn sanitize(text: &str, urls: &dyn Urls) -> (String, Vec<Removal>) {
    let (mut sanitizer, mut out) = (Sanitizer::default(), String::with_capacity(text.len()));
    sanitizer.push(text, urls, &mut out);
    sanitizer.end_part(urls, &mut out);
    (out, sanitizer.take_removals())
}
