//! A piece of text that is to be drawn somewhere.

use exeat_markdown::{Removal, Urls, sanitize};

use super::{Links, found};
use crate::record::Subject;
use crate::{Caller, Checker, Denial, Gate, content};

impl Gate {
    /// The text with only what this session may load and link to, and what was taken out, which is recorded.
    pub async fn sanitize_text(
        &self,
        caller: &Caller,
        text: String,
    ) -> Result<(String, Vec<Removal>), Denial> {
        let in_force @ (config, ..) = &self.in_force();
        let subject = Subject::of(caller);
        let refused = |denial| subject.refuse(&self.recorder, config, denial);
        caller.session.catch_up().await.map_err(refused)?;
        let context = self.context(in_force, &caller.session).map_err(refused)?;
        let links = Links::new(context, true);
        let sanitizing = context.turns.apart(move || {
            let (clean, removals) = sanitize(&text, &links);
            (found(&removals, "text", &links.inspector.scanner), clean, removals)
        });
        let (found, clean, removals) = sanitizing.await.ok_or_else(|| refused(content::unfinished()))?;
        subject
            .note(&self.recorder, context, "sanitized text", (&found, &[]), false)
            .map(|()| (clean, removals))
    }
}

impl Checker<'_> {
    /// What a fresh session may load and link to.
    pub fn urls(&self, judges_links: bool) -> impl Urls + Send + Sync + use<> {
        self.in_fresh_session(|context| Links::new(context, judges_links))
    }
}
