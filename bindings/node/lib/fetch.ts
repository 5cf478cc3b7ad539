// Node's own `fetch`, with a dispatcher that hands each hop to the gate as a request for a whole URL.

import type { Dispatcher } from "undici";
import { ExeatError } from "./errors.js";
import type { Link } from "./link.js";

export type Fetch = typeof globalThis.fetch;

// Taken now, so that ours can be put in its place.
const nodeFetch = globalThis.fetch;

export function fetchThrough(link: Link): Fetch {
  const dispatcher = toGate(link);
  let heedsDispatcher: Promise<boolean> | undefined;
  let isHeeded = false;
  return async (input, init) => {
    const options: Record<string, unknown> = {};
    // Inherited members count, as those of a Request that is given as `init`.
    for (const name in init) options[name] = init[name as keyof RequestInit];
    options.dispatcher = dispatcher;
    if (isHeeded) return nodeFetch(input, options);

    // Read before the wait: a caller may change its URL, headers or body as soon as the call returns.
    const request = new Request(input, options);
    // A Request follows a signal only until it is collected.
    const { signal = (input as Request).signal } = options;
    heedsDispatcher ??= probe(link);
    isHeeded = await heedsDispatcher;
    if (!isHeeded) throw new ExeatError("the global fetch is not Node's own, and would not go through the gate");
    const { referrer, referrerPolicy } = request;
    return nodeFetch(request, { dispatcher, signal, referrer, referrerPolicy } as object);
  };
}

/** Another runtime's `fetch`, or a polyfill, would ignore the dispatcher and go straight to the site. */
async function probe(link: Link): Promise<boolean> {
  let isHeeded = false;
  const dispatch = (): never => {
    isHeeded = true;
    throw new Error("only a probe");
  };
  await nodeFetch(new URL("/healthz", link.url), { dispatcher: { dispatch } } as object).catch(() => {});
  return isHeeded;
}

/** Not an interceptor: those are given parsed headers, and join two `Set-Cookie` into one for `fetch`. */
function toGate(link: Link): Pick<Dispatcher, "dispatch"> {
  return {
    dispatch(request, handler) {
      const site = new URL(request.origin ?? "");
      const given = Object.entries(request.headers as Record<string, string>);
      const headers = {
        ...Object.fromEntries(given.filter(([name]) => !/^(host|proxy-authorization)$/i.test(name))),
        host: site.host,
        ...link.credential("proxy-authorization"),
      };
      // A name that changes with the site would make the pool close its connection.
      const gate = { origin: link.url.origin, servername: link.url.hostname };
      const path = site.origin + request.path;
      return link.pool.dispatch({ ...request, ...gate, path, headers }, showingBadTokens(handler));
    },
  };
}

/** `fetch` makes a bare network error of a 407, so it gets the status that the gate gives elsewhere. */
function showingBadTokens(handler: Dispatcher.DispatchHandler): Dispatcher.DispatchHandler {
  const shown = (status: number): number => (status === 407 ? 401 : status);
  // Which of the two is called depends on the version of Node.
  const changed: Dispatcher.DispatchHandler = {
    onHeaders(status, ...rest) {
      return handler.onHeaders?.call(this, shown(status), ...rest) ?? true;
    },
    onResponseStart(controller, status, ...rest) {
      handler.onResponseStart?.call(this, controller, shown(status), ...rest);
    },
  };
  return Object.setPrototypeOf(changed, handler);
}
