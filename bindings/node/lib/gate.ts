// What is done through a running gate, so that keys stay out of this process.

import { type Fetch, fetchThrough } from "./fetch.js";
import { type Guarded, type GuardOptions, guardThrough } from "./guard.js";
import { Link } from "./link.js";
import { checkOptions } from "./options.js";
import { fetchPageThrough, type Page, type PageOptions } from "./page.js";

export interface GateOptions {
  /** `EXEAT_URL` by default, or else `http://127.0.0.1:8484`. */
  url?: string | URL;
  /** A session's. `EXEAT_TOKEN` by default. */
  token?: string;
}

/** A gate and a session on it. Its functions may be passed on alone. */
export class Gate {
  readonly #link: Link;
  readonly url: string;
  /** The global `fetch`, through this gate. A denial is a Response, which `denialOf` reads. */
  readonly fetch: Fetch;

  constructor(options: GateOptions = {}) {
    checkOptions(options, ["url", "token"]);
    const { EXEAT_URL, EXEAT_TOKEN } = process.env;
    this.#link = new Link(options.url ?? (EXEAT_URL || "http://127.0.0.1:8484"), options.token ?? EXEAT_TOKEN);
    this.url = this.#link.url.origin;
    this.fetch = fetchThrough(this.#link);
  }

  /** Fetches a URL that a model chose, as text that is fit to show it. Throws `Denied` or `Failed`. */
  readonly fetchPage: typeof fetchPage = (url, options) => fetchPageThrough(this.#link, url, options);

  /** Wraps a tool, so that this gate decides its arguments before it runs and its result after. */
  readonly guard: typeof guard = (name, tool, options) => guardThrough(() => this.#link, name, tool, options);

  /** @internal */
  get link(): Link {
    return this.#link;
  }
}

let last: { variables: string; gate: Gate } | undefined;

/** The variables are read at each call, since many programs set them after their imports. */
function fromEnvironment(): Gate {
  const variables = JSON.stringify([process.env.EXEAT_URL, process.env.EXEAT_TOKEN]);
  if (last?.variables !== variables) last = { variables, gate: new Gate() };
  return last.gate;
}

/** The global `fetch`, through the gate. A denial is a Response, which `denialOf` reads. */
export const fetch: Fetch = async (input, init) => fromEnvironment().fetch(input, init);

/** Fetches a URL that a model chose, as text that is fit to show it. Throws `Denied` or `Failed`. */
export async function fetchPage(url: string | URL, options?: PageOptions): Promise<Page> {
  return fromEnvironment().fetchPage(url, options);
}

/**
 * Wraps a tool, so that the gate decides its arguments before it runs and its result after. The arguments
 * are its first parameter; a framework's context after it is passed on as it is. Throws `Denied` or `Failed`.
 */
export function guard<Params extends unknown[], Result>(
  name: string,
  tool: (...params: Params) => Result,
  options?: GuardOptions,
): Guarded<Params, Result> {
  return guardThrough(() => fromEnvironment().link, name, tool, options);
}
