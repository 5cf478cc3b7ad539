// The sessions that are live, and those that the last day of the record has.

import { api, poll } from "./api.js";
import { browse } from "./browse.js";
import { fill, h } from "./dom.js";
import { chip, empty, failure, markChip, to } from "./parts.js";
import { sessionPane } from "./session.js";
import { count, fromNow, plural } from "./words.js";

/** @import { Seen, Session, View } from "./types.js" */
/** @typedef {Partial<Seen> & {id: string, isLive?: boolean, ago: string}} Listed */

const INTERVAL = 3000;
const MOST = 500;

/** @param {Listed} session */
function row({
  id,
  agent,
  tenant,
  actor,
  isLive,
  ago,
  marks = [],
  allowed = 0,
  redacted = 0,
  held = 0,
  blocked = 0,
  canaries,
}) {
  return h(
    "li",
    {},
    h(
      "a.entry",
      { href: to("sessions", id), "data-id": id },
      h(
        "div.line",
        {},
        isLive ? h("i.dot", { "data-tone": "green", role: "img", "aria-label": "Live" }) : h("i.dot"),
        h("b.clip", {}, agent),
        h("span.clip.soft", {}, [actor, tenant].filter(Boolean).join(" · ")),
        h("span.end.faint", {}, ago),
      ),
      h(
        "div.cluster.summary.faint",
        {},
        plural(allowed + redacted + held + blocked, "request"),
        blocked > 0 && h("span.toned", { "data-tone": "red" }, `${count(blocked)} blocked`),
        h("span.end"),
        Boolean(canaries) && chip("red", "canary"),
        ...marks.filter((mark) => mark !== "untrusted").map(markChip),
      ),
    ),
  );
}

const none = () =>
  empty(
    "person",
    "No sessions yet",
    "Each ",
    h("code.name", {}, "exeat run"),
    " is one, and ",
    h("code.name", {}, "exeat session new"),
    " starts one for a service.",
  );

/** @param {AbortSignal} signal @returns {View} */
export function sessions(signal) {
  const { view, list, draw } = browse(signal, {
    name: "sessions",
    title: "Sessions",
    about: "Those that are live, and those of the last day.",
    paneLabel: "Session",
    row,
    none,
    fillPane: sessionPane,
  });
  /** @type {Listed[] | undefined} */
  let all;

  async function refresh() {
    /** @type {[{sessions: Seen[], complete: boolean}, {sessions: Session[]}]} */
    const [record, store] = await Promise.all([
      api("activity/sessions", { signal }),
      api("sessions?limit=1000", { signal }),
    ]);
    const [live, seen] = [store, record].map(({ sessions }) => new Set(sessions.map(({ id }) => id)));
    const idle = store.sessions.filter(({ id }) => !seen?.has(id)).reverse();
    const listed = [
      ...record.sessions.map((session) => ({ ...session, isLive: live?.has(session.id), ago: fromNow(session.last) })),
      ...idle.map((session) => ({ ...session, isLive: true, ago: "idle" })),
    ].slice(0, MOST);
    // Busy sessions would trade places at every poll, so each keeps its place while the view is open.
    const places = new Map(all?.map(({ id }, place) => [id, place]));
    all = listed.sort((a, b) => (places.get(a.id) ?? -1) - (places.get(b.id) ?? -1));
    if (record.complete || all.length) draw(all);
  }

  void poll(signal, INTERVAL, refresh, (error) => all || fill(list, failure("The sessions cannot be shown", error)));
  return view;
}
