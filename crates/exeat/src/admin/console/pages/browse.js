// A list, and beside it a pane with the entry that is open.

import { turns } from "./api.js";
import { fill, h, redraw } from "./dom.js";
import { loading, select, to } from "./parts.js";

/** @import { View } from "./types.js" */

/**
 * @template {{id: string}} Entry
 * @param {AbortSignal} signal
 * @param {{
 *   name: string, title: string, about: string, paneLabel: string,
 *   row: (entry: Entry) => HTMLElement, none: () => HTMLElement,
 *   fillPane: (pane: HTMLElement, id: string, turn: AbortSignal) => unknown,
 * }} parts
 */
export function browse(signal, { name, title, about, paneLabel, row, none, fillPane }) {
  const list = h("div.scroller", {}, loading());
  const pane = h("section.card.pane", { "aria-label": paneLabel });
  const index = h("section.card.index", {}, h("header", {}, h("h1", {}, title), h("p.soft", {}, about)), list);
  const element = h("div.split.browse", {}, index, pane);
  const nextPane = turns(signal);
  /** @type {string | undefined} */
  let open;
  /** @type {Entry[] | undefined} */
  let drawn;

  /** @param {Entry[]} entries */
  function draw(entries) {
    drawn = entries;
    redraw(list, entries, () => [entries.length ? h("ol.list", {}, ...entries.map(row)) : none()]);
    select(list, open);
    pane.hidden = !open && entries.length === 0;
    // What is under a pane's buttons never changes by itself: the first is opened once, and stays.
    if (!open && entries[0] && pane.offsetParent) location.replace(to(name, entries[0].id));
  }

  /** @type {View} */
  const view = {
    element,
    show({ id }) {
      open = id;
      element.classList.toggle("opened", id !== undefined);
      const turn = nextPane();
      if (id) fillPane(pane, id, turn);
      else fill(pane);
      if (drawn) draw(drawn);
    },
  };
  return { view, list, draw };
}
