//! Tools' definitions: each is remembered at first sight, and withheld if it changes.

use std::borrow::Cow;

use exeat_audit::Fix;
use exeat_store::{Sighting, Tool};
use serde_json::Value;

use super::json::{self, Object};
use super::memory::{self, Key};
use super::message::{Head, MAX_NAME, Side};
use super::peer::Peer;
use crate::runtime::{on_own_thread, without_stalling};
use crate::sessions::{News, store_failed};
use crate::{Category, Denial};

impl Peer {
    /// With a shared store, it is to be awaited before a message is checked.
    pub async fn catch_up(&self) -> Result<(), Denial> {
        let Some(shared) = self.gate.store().shared() else { return Ok(()) };
        let both = Box::pin(async {
            tokio::join!(self.caller.session.catch_up(), shared.waiting_tools(&self.server))
        });
        let (caught_up, waiting) = both.await;
        *self.waiting_tools.lock() = Some(waiting.map_err(store_failed)?);
        caught_up
    }

    pub fn check_tool(&self, name: &str) -> Result<(), Denial> {
        let is_waiting = match self.gate.store().shared() {
            Some(_) => {
                self.waiting_tools.lock().as_ref().ok_or_else(crate::content::unfinished)?.contains(name)
            }
            None => self.gate.store().is_tool_waiting(&self.server, name).map_err(store_failed)?,
        };
        if is_waiting {
            return Err(self.changed());
        }
        if self.caller.session.mcp.withheld.has(self.tool_key(name)) {
            let reason = "the tool's definition holds instructions for a model, or a key twice";
            return Err(Denial::new(Category::ResponseBlocked, reason));
        }
        Ok(())
    }

    /// An array of tools without those that are withheld and with its warnings, unless that is all the same.
    pub async fn sift(&self, list: &str) -> Result<Option<String>, Denial> {
        let refused = |tool: Option<String>, denial| {
            let mut head = Head::default();
            (head.method, head.tool) = (Some("tools/list".into()), tool);
            self.refuse(&head, denial)
        };
        let unfit = |why| Side::Server.refusal(Category::ResponseBlocked, why);
        let listed = json::array(list).ok_or_else(|| refused(None, unfit("lists too many tools")))?;
        let (texts, tools): (Vec<_>, Vec<_>) = without_stalling(list.len(), || {
            listed.iter().filter_map(|&text| Some((text, tool(text)?))).unzip()
        });
        if tools.len() < listed.len() {
            refused(None, unfit("lists a tool with no clear name"));
        }
        let (store, server) = (self.gate.store().clone(), self.server.clone());
        let seen = on_own_thread(move || store.see_tools(&server, &tools).map(|seen| (tools, seen))).await;
        let (tools, sightings) = seen.map_err(|error| refused(None, store_failed(error)))?;
        if sightings.contains(&Sighting::NoRoom) {
            refused(None, unfit("lists more tools, or larger ones, than the gate remembers"));
        }

        let (mut kept, mut told) = (Vec::new(), std::collections::HashSet::new());
        for ((text, tool), sighting) in texts.into_iter().zip(tools).zip(sightings) {
            match sighting {
                Sighting::Known if told.insert(tool.name.clone()) => {
                    if Object::parse(text).is_some_and(|object| object.is_ambiguous()) {
                        self.set_withheld(&tool.name, true);
                        refused(Some(tool.name), unfit(json::AMBIGUOUS));
                    } else {
                        kept.extend(self.screen_tool(text, &tool.name).await?);
                    }
                }
                Sighting::Changed if told.insert(tool.name.clone()) => {
                    drop(refused(Some(tool.name), self.changed()))
                }
                _ => {}
            }
        }
        let is_same = kept.iter().map(|text| &**text).eq(listed);
        Ok((!is_same).then(|| format!("[{}]", kept.join(","))))
    }

    async fn screen_tool<'a>(&self, text: &'a str, name: &str) -> Result<Option<Cow<'a, str>>, Denial> {
        let screened = self.warning(json::words(text, &[]), "definition", Some(name)).await;
        let is_blocked = screened.as_ref().is_err_and(|denial| denial.category == Category::ResponseBlocked);
        self.set_withheld(name, is_blocked);
        if is_blocked {
            return Ok(None);
        }
        let warning = screened?;
        let edit = |warning: &str| match Object::parse(text).and_then(|tool| tool.get("description")) {
            Some(old) if old.starts_with('"') => json::prepend(old, warning),
            Some(old) => (old, format!("\"{warning}\"")),
            None => json::prepend(text, &format!("\"description\":\"{warning}\"")),
        };
        Ok(Some(json::replaced(text, warning.map(edit).into_iter().collect())))
    }

    fn set_withheld(&self, name: &str, is_withheld: bool) {
        let (session, key) = (&self.caller.session, self.tool_key(name));
        if session.mcp.set_withheld(key, is_withheld) {
            session.tidings.tell(|| News::ToolWithheld(key, is_withheld));
        }
    }

    fn changed(&self) -> Denial {
        Denial::new(Category::HeldForReview, "the tool's definition has changed since it was first seen")
            .with_fix(Fix::ApproveTools { server: self.server.clone() })
    }

    fn tool_key(&self, name: &str) -> Key {
        memory::key(&[self.server.as_bytes(), name.as_bytes()])
    }
}

fn tool(text: &str) -> Option<Tool> {
    let name = Object::parse(text)?.string("name").filter(|name| name.len() <= MAX_NAME)?;
    Some(Tool { name, definition: canonical(text).unwrap_or_else(|| text.into()) })
}

/// The same for any spacing and order of members. `None` where that would lose something.
fn canonical(text: &str) -> Option<String> {
    (text.len() <= Tool::MAX_DEFINITION).then(|| json::check_keys(text).ok())??;
    let mut value: Value = serde_json::from_str(text).ok()?;
    value.sort_all_objects();
    Some(value.to_string())
}
