// The connections to one gate.

import type { Pool } from "undici";
import { CATEGORY, readDenial } from "./denials.js";
import { ExeatError, Unreachable } from "./errors.js";

export class Link {
  readonly url: URL;
  readonly #token: string | undefined;
  #pool: Pool | undefined;

  /** Neither is quoted in an error, since a URL may hold a token. */
  constructor(url: string | URL, token: string | undefined) {
    const parsed = URL.canParse(String(url)) ? new URL(url) : undefined;
    if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.href !== `${parsed.origin}/`) {
      throw new TypeError("the gate's URL is http://HOST:PORT or https://HOST:PORT, with nothing more");
    }
    this.url = parsed;
    this.#token = token?.trim();
    if (/[^!-~]/.test(this.#token ?? "")) {
      throw new TypeError("the gate's token has a character that no token has");
    }
  }

  /** It takes no notice of proxy variables or of the global dispatcher. */
  get pool(): Pool {
    this.#pool ??= open(this.url);
    return this.#pool;
  }

  /** The token in this header, if there is one. */
  credential(name: string): Record<string, string> {
    return this.#token ? { [name]: `Bearer ${this.#token}` } : {};
  }

  /** Calls the gate's own API, and throws its denial. */
  async ask<Answer>(path: string, json: string, signal?: AbortSignal): Promise<Answer> {
    const { statusCode, headers, body } = await this.pool.request({
      method: "POST",
      path,
      headers: { "content-type": "application/json", ...this.credential("authorization") },
      body: json,
      signal,
    });
    const text = await body.text();
    if (headers[CATEGORY]) throw readDenial(statusCode, headers, text);
    if (statusCode !== 200 || headers["content-type"] !== "application/json") throw this.notAGate();
    return JSON.parse(text);
  }

  notAGate(): ExeatError {
    return new ExeatError(`${this.url.origin} does not answer as the agents' listener of a gate does`);
  }
}

function open({ origin }: URL): Pool {
  // It takes longer to load than all the rest, and scanning does not need it.
  const undici: typeof import("undici") = require("undici");
  const connect = undici.buildConnector({});
  return new undici.Pool(origin, {
    // The gate has limits of its own, and a hold may wait for longer than these.
    headersTimeout: 0,
    bodyTimeout: 0,
    // Left alone, the name for TLS is that in `Host`, which is the site's and not the gate's.
    connect: (options, done) =>
      connect({ ...options, servername: undefined }, (cause, socket) => {
        if (!cause) return done(null, socket);
        const why = (cause as NodeJS.ErrnoException).code ?? cause.message;
        const message = `no gate can be reached at ${origin} (${why}): start \`exeat serve\`, or set EXEAT_URL`;
        done(new Unreachable(message, { cause }), null);
      }),
  });
}
