//! What makes a link known, and what keeps it from becoming so.

use std::cell::LazyCell;
use std::sync::Arc;

use exeat_policy::{HostPattern, Integration, Metering, Target};
use http::header::{CONTENT_TYPE, LINK};
use http::response::Parts;
use http::{Method, StatusCode};

use super::addresses::hands_on;
use super::drawn::Posts;
use super::echo::Named;
use super::finder::Finder;
use super::known::{Spellings, Standing};
use super::resolve::{Resolver, parts};
use crate::LiveSession;
use crate::decide::{Decision, Route};
use crate::given::{Digest, Gift};
use crate::intent::Intent;
use crate::response::Asked;

/// So much of one text is read. A download then costs nothing more, and cannot push out all other links.
const MAX_TEXT: usize = 32 << 20;
const MAX_LINKS: usize = 100_000;

/// Takes the links out of one response's text.
pub(crate) struct Harvest {
    session: Arc<LiveSession>,
    source: Source,
    finder: Finder,
    posts: Option<Posts>,
    /// The bytes and the links that may still be taken.
    room: (usize, usize),
}

struct Source {
    /// For a read, with the marks that would say that the session has written there.
    read: Option<(Named, Vec<Digest>)>,
    /// An integration's own. What it says after a write names what was made, and counts only on these.
    hosts: Vec<String>,
}

/// Before a request leaves: what the session puts somewhere is no news when it comes back.
pub(crate) fn note_sent(session: &Arc<LiveSession>, Intent { target, .. }: &Intent, decision: &Decision<'_>) {
    let (known, outbound, integration) =
        (&session.given.links, decision.outbound(), decision.route().integration());
    // A prompt is not published, and holds every link that the user has ever typed.
    if integration.is_some_and(|own| own.handling.is_model) || decision.is_read() && target.query().is_none()
    {
        return;
    }
    if !decision.is_read() {
        let marks = marks_of_writing(integration, target);
        marks.iter().for_each(|&mark| session.given.mark(mark));
        session.keep(marks);
    }
    let body = outbound.payload.in_memory().filter(|_| !decision.is_read()).map_or(&[][..], |body| body);
    let query = outbound.path_and_query.query().filter(|_| !known.is_given(target)).unwrap_or_default();
    let is_form =
        outbound.headers.get(CONTENT_TYPE).is_none_or(|media| contains(media.as_bytes(), "urlencoded"));
    let forms = [query.as_bytes(), if is_form { body } else { &[] }];
    let values = forms.into_iter().flat_map(form_urlencoded::parse).map(|(_, value)| value);

    let mut sent = Vec::new();
    let mut find = |text: &[u8]| {
        if contains(text, "/") {
            Finder::new(Resolver::at(target)).push(text, true, |link| sent.push(known.spellings(link)));
        }
    };
    find(body);
    values.for_each(|value| find(value.as_bytes()));
    known.add_sent(&sent);
}

fn contains(text: &[u8], part: &str) -> bool {
    memchr::memmem::find(text, part.as_bytes()).is_some()
}

/// A host may serve two integrations, or one and the open web.
fn marks_of_writing(integration: Option<&Integration>, target: &Target) -> Vec<Digest> {
    let by_name = integration.map(|integration| Gift::WrittenTo { integration: &integration.name }.digest());
    by_name.into_iter().chain([Gift::WrittenAt { host: target.host() }.digest()]).collect()
}

/// For a URL that stood in a `Location`.
pub(crate) fn note_location(Asked { session, route, intent, is_clean, .. }: Asked<'_>, location: &Target) {
    // An integration may be sent what the open web may not, and must not be made to hand that back as a link.
    let is_origins_own = route.is_open_web() || is_clean && intent.payload.is_empty();
    if !is_origins_own {
        return;
    }
    let (known, link) = (&session.given.links, location.to_string());
    if Named::by(intent, !known.is_given(&intent.target))
        .is_some_and(|named| !named.is_echoed_in(link.as_bytes()))
    {
        known.learn(&[known.spellings(link.as_bytes())], Standing::Given, &[]);
    }
}

impl Harvest {
    /// Notes the URL that was fetched and a `Link` header. `None` if the text is to make nothing known.
    pub fn of(asked @ Asked { session, route, intent, .. }: Asked<'_>, head: &Parts) -> Option<Self> {
        let (target, integration) = (&intent.target, route.integration());
        let is_served = head.status.is_success() || head.status == StatusCode::NOT_MODIFIED;
        // The gate never saw where an integration's redirect leads, and its errors quote the request.
        if integration.is_some_and(|own| own.handling.is_model) || !route.is_open_web() && !is_served {
            return None;
        }
        // It could hand back, as a link that costs next to nothing, what was sent in the body or the query.
        let is_bare_get = intent.head.method == Method::GET && intent.payload.is_empty();
        if route.metering() == Metering::Head && !is_bare_get {
            return None;
        }
        let (mut source, page) = (Source { read: None, hosts: Vec::new() }, target.to_string());
        if asked.is_read {
            if route.is_open_web() || !hands_on(target.path(), target.query().unwrap_or_default()) {
                session.given.links.add_fetched(&page);
            }
            let named = Named::by(intent, true).filter(|_| route.is_open_web() || asked.is_clean)?;
            source.read = Some((named, marks_of_writing(integration, target)));
        }
        let mut posts = None;
        if let Route::Bound { integration, endpoint } = route
            && !source.is_unwritten(session)
        {
            posts = asked.is_read.then(|| Posts::of(endpoint, intent)).flatten();
            let hosts = integration.endpoints.iter().filter_map(|endpoint| match &endpoint.host {
                HostPattern::Exact(host) => Some(host.to_string()),
                HostPattern::Below(_) => None,
            });
            source.hosts = hosts.chain([target.origin().authority()]).collect();
        }
        let (session, finder) = (session.clone(), Finder::new(Resolver::with_base(page.into())));
        let mut harvest = Self { session, source, finder, posts: None, room: (MAX_TEXT, MAX_LINKS) };
        head.headers.get_all(LINK).iter().for_each(|links| harvest.push(links.as_bytes(), true));
        Some(Self { posts, ..harvest })
    }

    /// Before the agent has `text`.
    pub fn push(&mut self, text: &[u8], is_last: bool) {
        let Self { session, source, finder, posts, room: (bytes_left, links_left) } = self;
        posts.take_if(|posts| !posts.push(text, &session.given.links));
        if *bytes_left == 0 || *links_left == 0 {
            return;
        }
        let (known, mut links) = (&session.given.links, Vec::<Spellings>::new());
        let taken = text.get(..*bytes_left).unwrap_or(text);
        *bytes_left -= taken.len();
        // Asked each time, as a write can come while a response stays open.
        let is_unwritten = LazyCell::new(|| source.is_unwritten(session));
        finder.push(taken, is_last, |link| {
            if links.len() < *links_left && source.vouches_for(link, *is_unwritten) {
                links.push(known.spellings(link));
            }
        });
        *links_left -= links.len();
        if !links.is_empty() {
            match source.read.as_ref().filter(|_| *is_unwritten) {
                Some((_, written)) => known.learn(&links, Standing::Given, written),
                None => known.learn(&links, Standing::Seen, &[]),
            }
        }
    }
}

impl Source {
    fn is_unwritten(&self, session: &LiveSession) -> bool {
        self.read
            .as_ref()
            .is_some_and(|(_, written)| !written.iter().any(|&mark| session.given.is_marked(mark)))
    }

    fn vouches_for(&self, link: &[u8], is_unwritten: bool) -> bool {
        // The agent may ask such a host for any path, so a link to one opens no new way out.
        let is_own = || {
            let (authority, rest) = parts(link);
            self.hosts.iter().any(|host| host.as_bytes() == authority)
                && !rest.contains(&b'?')
                && !hands_on(&String::from_utf8_lossy(rest), "")
        };
        (is_unwritten || is_own()) && self.read.as_ref().is_none_or(|(named, _)| !named.is_echoed_in(link))
    }
}
