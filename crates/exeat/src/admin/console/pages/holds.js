// The queue of requests that wait for a person, and the whole of the one that is being judged.

import { api, poll, query, Refusal } from "./api.js";
import { browse } from "./browse.js";
import { fill, h, icon, redraw } from "./dom.js";
import { chip, closeLink, empty, facts, failure, loading, markChip, note, numbered, prose, to } from "./parts.js";
import { fromNow, sentence } from "./words.js";

/** @import { Hold, Page, Step, View } from "./types.js" */

const INTERVAL = 2000;

/** @param {Hold["state"]} state */
const stateChip = (state) =>
  ({ pending: chip("amber", "Waiting"), approved: chip("green", "Approved"), denied: chip("red", "Denied") })[state];

/** @param {Hold} hold */
const row = (hold) =>
  h(
    "li",
    {},
    h(
      "a.entry",
      { href: to("holds", hold.id), "data-id": hold.id },
      h(
        "div.line",
        {},
        h("b.clip", {}, hold.agent),
        h("span.clip.soft", {}, hold.actor),
        h("span.end", {}, stateChip(hold.state)),
      ),
      h("code.clip", {}, hold.request),
      h("span.clip.faint", {}, ...prose(hold.reason)),
    ),
  );

/** @param {AbortSignal} signal @returns {View} */
export function holds(signal) {
  const explanation = "A request waits here when a rule or a finding says that a person must see it first.";
  const { view, list, draw } = browse(signal, {
    name: "holds",
    title: "Holds",
    about: "Nothing here leaves until you approve it.",
    paneLabel: "Hold",
    row,
    none: () => empty("check", "Nothing is waiting", explanation),
    fillPane: read,
  });
  /** @type {Hold[] | undefined} */
  let all;

  async function refresh() {
    const queued = /** @type {{holds: Hold[]}} */ (await api("holds", { signal })).holds;
    all = [...queued.filter((hold) => hold.state === "pending"), ...queued.filter((hold) => hold.state !== "pending")];
    draw(all);
  }

  /** @param {HTMLElement} pane @param {string} id @param {AbortSignal} turn */
  async function read(pane, id, turn) {
    fill(pane, loading());
    const next = () => all?.find((hold) => hold.state === "pending" && hold.id !== id);
    try {
      const hold = /** @type {Hold} */ (await api(`holds/${encodeURIComponent(id)}`, { signal: turn }));
      // From the record, since the session of a command may have ended.
      const { events } = /** @type {Page} */ (
        await api(`events${query({ hold: id, denied: "true", limit: 1 })}`, { signal: turn })
      );
      fill(pane, ...sheet(hold, events[0], refresh, next));
    } catch (error) {
      if (turn.aborted || !(error instanceof Error)) return;
      const history = h("a.link", { href: to("decisions", undefined, { hold: id }) }, "See what became of it");
      const isGone = error instanceof Refusal && error.status === 404;
      const gone = empty("hold", "This hold has ended", "It was used, or it expired. ", history);
      fill(pane, isGone ? gone : failure("The hold cannot be shown", error, () => read(pane, id, turn)));
    }
  }

  void poll(signal, INTERVAL, refresh, (error) =>
    redraw(list, error.message, () => [failure("The holds cannot be shown", error)]),
  );
  return view;
}

/**
 * @param {Hold} hold @param {Step | undefined} held the decision that held it
 * @param {() => Promise<void>} refresh @param {() => Hold | undefined} next
 */
function sheet(hold, held, refresh, next) {
  const [state, verdicts] = [h("span"), h("div.stack.verdicts", { tabindex: -1, "aria-live": "polite" })];

  /** @param {"approve" | "deny"} verdict */
  async function judge(verdict) {
    for (const button of verdicts.querySelectorAll("button")) button.disabled = true;
    const body = verdict === "approve" ? { unseen: hold.unseen } : {};
    try {
      const judged = /** @type {Pick<Hold, "state">} */ (
        await api(`holds/${encodeURIComponent(hold.id)}/${verdict}`, { method: "POST", body })
      );
      await refresh().catch(() => {});
      offer(judged.state);
    } catch (error) {
      offer(hold.state, error instanceof Error ? error.message : undefined);
    }
    verdicts.focus();
  }

  /** @param {Hold["state"]} now @param {string} [problem] */
  function offer(now, problem) {
    hold.state = now;
    fill(state, stateChip(now));
    const following = now !== "pending" && next();
    const approve = h(
      "button.button.primary.large",
      { type: "button", disabled: hold.unseen, onclick: () => judge("approve") },
      icon("check"),
      "Approve once",
    );
    const deny = h(
      "button.button.danger.large",
      { type: "button", onclick: () => judge("deny") },
      now === "pending" ? "Deny" : "Withdraw the approval",
    );
    /** @type {HTMLInputElement} */
    const accept = h("input", {
      type: "checkbox",
      onchange: () => approve.toggleAttribute("disabled", !accept.checked),
    });
    const said = {
      pending:
        hold.unseen &&
        note(
          "amber",
          "warn",
          h("b", {}, "Part of this request cannot be shown."),
          h("label.cluster", {}, accept, "Let me approve it all the same"),
        ),
      approved: note(
        "green",
        "check",
        h("b", {}, "Approved. "),
        "Exactly this request passes once, within an hour, when the agent sends it.",
      ),
      denied: note("red", "block", h("b", {}, "Denied. "), "This request is refused for an hour."),
    };
    fill(
      verdicts,
      problem && note("red", "warn", h("b", {}, "That did not work. "), sentence(problem)),
      said[now],
      h(
        "div.cluster",
        {},
        now === "pending" && approve,
        now !== "denied" && deny,
        following && h("a.button.large.end", { href: to("holds", following.id) }, "Next hold"),
      ),
    );
  }

  offer(hold.state);
  const who = facts([
    ["Agent", `${hold.agent}, by ${hold.entrance}`],
    ["Session", h("a.link", { href: to("sessions", hold.session) }, h("code", {}, hold.session))],
    ["Tenant", hold.tenant],
    ["Actor", hold.actor],
    ["Workflow", hold.workflow],
    [
      "Claims",
      Object.entries(hold.claims)
        .map((claim) => claim.join("="))
        .join(", "),
    ],
    ["Folder", hold.folder],
    ["Found", hold.findings.join("; ")],
    ["Marks", held?.marks?.length ? h("span.cluster", {}, ...held.marks.map(markChip)) : null],
    ["History", held && h("a.link", { href: to("trace", held.event) }, "What led to this request")],
  ]);
  const suspicion =
    held?.marks?.includes("suspect") &&
    note(
      "amber",
      "warn",
      h("b", {}, "An attacker may have asked for this. "),
      "The session had read instructions aimed at a model.",
    );
  return [
    h(
      "header.stack",
      {},
      h(
        "div.cluster",
        {},
        state,
        h("span.faint", {}, `Hold ${hold.id} expires ${fromNow(hold.expires)}`),
        closeLink(to("holds")),
      ),
      h("h2", {}, ...prose(sentence(hold.reason))),
    ),
    // The verdicts come last, after all that is to be approved.
    h(
      "div.scroller.body",
      {},
      suspicion,
      who,
      h("h3.label", {}, "What would be sent"),
      h("div.sheet", {}, h("code.title", {}, hold.request), numbered(hold.lines)),
      verdicts,
    ),
  ];
}
