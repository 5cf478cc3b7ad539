// Reading the gate's own answers.

import { type Category, Denied, Failed, GateError, Held, Limited } from "./errors.js";

export const CATEGORY = "exeat-category";

type HeaderList = Headers | Record<string, unknown>;

/** Where a Response and the errors of the OpenAI, Anthropic and AI SDKs keep the answer. */
interface Carrier extends Partial<Pick<Response, "status" | "bodyUsed" | "clone">> {
  headers?: HeaderList;
  error?: object;
  statusCode?: number;
  responseHeaders?: HeaderList;
  responseBody?: string;
  lastError?: unknown;
  cause?: unknown;
}

/** The gate's refusal or failure in a Response, or behind an error from a model SDK. The Response can still be read. */
export async function denialOf(outcome: unknown): Promise<GateError | undefined> {
  const seen = new Set<unknown>();
  for (let next = outcome; typeof next === "object" && next !== null && !seen.has(next); ) {
    if (next instanceof GateError) return next;
    seen.add(next);
    const carrier: Carrier = next;
    const headers = carrier.headers ?? carrier.responseHeaders ?? {};
    if (header(headers, CATEGORY)) {
      const unread = carrier.bodyUsed ? undefined : await carrier.clone?.().text();
      const body = unread ?? carrier.responseBody ?? JSON.stringify(carrier.error ?? {});
      return readDenial(carrier.status ?? carrier.statusCode ?? 0, headers, body);
    }
    next = carrier.lastError ?? carrier.cause;
  }
  return undefined;
}

export function readDenial(status: number, headers: HeaderList, body: string): GateError {
  const category = header(headers, CATEGORY) as Category;
  const wait = header(headers, "retry-after");
  // The answer to a HEAD has no body, and git's is not JSON. OpenAI's errors keep only the inner object.
  const parsed = body.startsWith("{") ? JSON.parse(body) : {};
  const { message, event, hold } = parsed.error ?? parsed;
  const Kind = status >= 500 ? Failed : status === 429 ? Limited : category === "held_for_review" ? Held : Denied;
  return new Kind(message ?? `exeat, the egress gate, refused this request (${category})`, {
    category,
    status,
    event: event ?? undefined,
    hold,
    retryAfter: wait ? Number(wait) : undefined,
  });
}

function header(headers: HeaderList, name: string): unknown {
  return typeof headers.get === "function" ? headers.get(name) : (headers as Record<string, unknown>)[name];
}
