//! A JSON request to a model provider. Only what is new in it is inspected.

use std::collections::HashSet;
use std::ops::Range;

use exeat_policy::{Action, Handling};

use super::editor::{Editor, parts_at};
use super::history::{self, Part};
use super::known::{Found, Known};
use super::{Syntax, hosted, places};
use crate::content::{Inspector, Pace, Tally};
use crate::json::{self, Tree};

#[derive(Default)]
pub struct Inspected {
    /// The whole prompt, if any of it had to go.
    pub redacted: Option<String>,
}

/// `None` if the text is not one JSON object.
pub fn inspect(
    inspector: &Inspector,
    handling: &Handling,
    text: &str,
    pace: Pace,
    tally: &mut Tally,
) -> Option<Inspected> {
    let parts = split(inspector, handling, text)?;
    let known = || parts.iter().filter_map(|part| Some((part, part.known.as_ref()?)));
    let fresh = json::replaced(text, known().map(|(part, _)| (part.text, part.stub())).collect());
    let tree = Tree::parse(&fresh)?;

    let (asked, format) = (hosted::in_prompt(tree.root()), places::structured_output(tree.root()));
    tally.hosted = asked.iter().map(|(hosted, _)| hosted.clone()).collect();
    tally.expected = Some(if format.is_some() { Syntax::Json } else { Syntax::Text });
    known().filter_map(|(_, known)| known.found.as_ref()).for_each(|found| tally.absorb(&found.tally));

    let mut editor = Editor::new(inspector, pace);
    let found = editor.judge(&tree, &fresh);
    let is_clean = found.is_empty();
    let must_redact = !is_clean && tally.action().max(editor.action()) < Action::Block;
    let redacted = if must_redact { editor.redact(&fresh, found) } else { None };
    let (mut tallies, scanner) = editor.conclude(tally);
    if tally.action() == Action::Block {
        return Some(Inspected::default());
    }

    let places_in =
        |tree: &Tree<'_>| history::parts_of(tree.root()).map(|part| part.range()).collect::<Vec<_>>();
    let before = places_in(&tree);
    let after = if is_clean {
        Some(before.clone())
    } else {
        redacted.as_deref().and_then(Tree::parse).as_ref().map(places_in)
    };
    let Some(after) = after.filter(|after| after.len() == parts.len()) else {
        tally.give_up_redacting();
        return Some(Inspected::default());
    };
    // What a part asks of the provider is decided each time.
    let asking = asked.into_iter().map(|(_, range)| range).chain(format);
    let asking: HashSet<_> = asking.flat_map(|range| parts_at(&before, &range)).collect();
    let (edited, mut unstubbed) = (redacted.as_deref().unwrap_or(&fresh), Vec::new());
    for (number, (part, Range { start, end })) in parts.iter().zip(after).enumerate() {
        let now = edited.get(start..end).unwrap_or_default();
        if let Some(known) = &part.known {
            unstubbed.push((now, json::replaced(part.text, known.edit(part.text).into_iter().collect())));
        } else if let Some(scanner) = scanner.filter(|_| !asking.contains(&number)) {
            let own = tallies.remove(&Some(number)).unwrap_or_default();
            let found = Found::of(own, part.text, if is_clean { part.text } else { now });
            part.remember(Known { found, scanner, is_block: false });
        }
    }
    let is_redacted = !is_clean || known().any(|(part, known)| known.edit(part.text).is_some());
    Some(Inspected { redacted: is_redacted.then(|| json::replaced(edited, unstubbed).into_owned()) })
}

fn split<'a>(inspector: &Inspector, handling: &Handling, text: &'a str) -> Option<Vec<Part<'a>>> {
    let mut scope = blake3::Hasher::new();
    scope.update(&inspector.vault.era().0.to_le_bytes()).update(&inspector.of_policy.serial().to_le_bytes());
    let mut parts = history::split(text, scope.update(handling.integration.as_bytes()))?;
    // A value that has been guarded since does not rewrite what the provider has, only what it is asked anew.
    for part in parts.iter_mut().filter(|part| part.is_latest) {
        part.known.take_if(|known| known.scanner != inspector.scanner.serial());
    }
    Some(parts)
}
