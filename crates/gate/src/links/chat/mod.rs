//! Messages to a chat service, which fetches their links to preview them where the gate cannot see it.

mod arguments;
mod message;
mod view;

use exeat_audit::{Fix, Found};
use exeat_markdown::{Removal, Urls};
use exeat_policy::{Action, Endpoint, Integration, Names};

use super::{Links, found};
use crate::decide::{Context, Outbound, wants_websocket};
use crate::given::site;
use crate::intent::Intent;
use crate::{Category, Denial};

/// Why a request cannot be made safe.
enum Refusal {
    /// It holds a link where no inert text can stand.
    Link,
    Unreadable(&'static str),
}

struct Editor {
    links: Links,
    /// Those that need a grant have had it, and it covers any URL.
    arguments: Names,
    is_slack: bool,
    /// Its text is joined to that of other requests.
    is_piece: bool,
    judged: usize,
    removals: Vec<Removal>,
}

impl Editor {
    /// A preview loads a link, so there is no difference between the two.
    fn allows(&self, url: &str) -> bool {
        self.links.may_link(url) || self.links.may_load(url)
    }
}

/// Makes inert each link that the session may not have previewed, and returns them for the record.
pub(crate) fn defuse(
    context: Context<'_>,
    (integration, endpoint): (&Integration, &Endpoint),
    intent: &Intent,
    outbound: &mut Outbound,
) -> Result<Vec<Found>, Denial> {
    let is_slack = site(intent.target.host()) == "slack.com";
    let is_piece = is_slack && super::escapes::laid_bare(intent.target.path().as_bytes()).contains("stream");
    let (links, arguments) = (Links::new(context, true), endpoint.arguments.clone());
    let mut editor = Editor { links, arguments, is_slack, is_piece, judged: 0, removals: Vec::new() };
    let edited = match wants_websocket(&intent.head.headers) {
        true => Err(Refusal::Unreadable("it opens a WebSocket")),
        false => editor.request(outbound),
    };
    let found = found(&editor.removals, "message", &editor.links.inspector.scanner);
    let name = &integration.name;
    let (reason, fix) = match edited {
        Ok(()) => return Ok(found),
        Err(Refusal::Link) => (
            format!(
                "`{name}` would fetch a link that is not known, and it cannot be made inert where it stands"
            ),
            Fix::LinkPrefix,
        ),
        Err(Refusal::Unreadable(why)) => (
            format!("`{name}` previews links, and this request cannot be searched for them, as {why}"),
            Fix::NoPreviews { integration: name.clone() },
        ),
    };
    let found = found.into_iter().map(|found| Found { action: Action::Block.as_str().into(), ..found });
    Err(Denial::new(Category::ContentBlocked, reason).with_fix(fix).with_findings(found.collect()))
}
