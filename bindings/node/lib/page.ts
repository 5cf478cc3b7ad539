// The broker: `/v1/fetch`.

import { types } from "node:util";
import { base64, toJson } from "./json.js";
import type { Link } from "./link.js";
import { checkOptions } from "./options.js";
import type { Reason } from "./types.js";

export interface PageOptions {
  /** GET by default, and POST with a body. */
  method?: string;
  headers?: Record<string, string> | [string, string][] | Headers;
  /** An object is sent as JSON. */
  body?: string | Uint8Array | object;
  /** One of the agent's purposes in the policy. */
  purpose?: string;
  /** A tag for the record. */
  workflow?: string;
  /** HTML stays HTML. */
  raw?: boolean;
  /** With `maxLength`, one part of the text, in code points. */
  startIndex?: number;
  maxLength?: number;
  /** This and those below can only lower the purpose's limits. */
  maxRedirects?: number;
  /** Bytes, or such as `"5MiB"`. */
  maxResponse?: number | string;
  /** Milliseconds, or such as `"5s"`. */
  timeout?: number | string;
  connectTimeout?: number | string;
  idleTimeout?: number | string;
  signal?: AbortSignal;
}

/** A site's answer, whatever its status. */
export interface Page {
  /** What to give a model: the text in a frame that marks it as untrusted, after any warning. */
  forModel: string;
  /** With no frame. */
  text?: string;
  /** In place of `text`, for binary data. */
  body?: Uint8Array;
  /** Where the next part starts, if there is one. */
  nextIndex?: number;
  status: number;
  url: string;
  redirects: string[];
  /** Of a redirect that was not followed, or of something created. */
  location?: string;
  contentType?: string;
  /** Of the site's body, in bytes. */
  size: number;
  /** What looks like instructions aimed at a model. */
  findings: Reason[];
  /** The operator's detector failed. */
  unchecked: boolean;
  event: string;
}

interface Answer extends Pick<Page, "status" | "url" | "redirects" | "findings" | "unchecked" | "event"> {
  frame?: { before: string; after: string };
  bytes: number;
  text: string | null;
  body_base64: string | null;
  next_index: number | null;
  location: string | null;
  content_type: string | null;
}

const OPTIONS = `method headers body purpose workflow raw startIndex maxLength maxRedirects maxResponse timeout
  connectTimeout idleTimeout signal`.split(/\s+/);

export async function fetchPageThrough(link: Link, url: string | URL, options: PageOptions = {}): Promise<Page> {
  checkOptions(options, OPTIONS);
  const { body, headers } = options;
  const question = {
    url: String(url),
    method: options.method,
    headers: headers && Symbol.iterator in headers ? [...headers] : headers,
    ...(types.isUint8Array(body) ? { body_base64: base64(body) } : { body }),
    purpose: options.purpose,
    workflow: options.workflow,
    raw: options.raw,
    start_index: options.startIndex,
    max_length: options.maxLength,
    max_redirects: options.maxRedirects,
    max_response: options.maxResponse,
    timeout: duration(options.timeout),
    connect_timeout: duration(options.connectTimeout),
    idle_timeout: duration(options.idleTimeout),
  };
  const answer = await link.ask<Answer>("/v1/fetch", toJson(question), options.signal);
  if (!answer.frame) throw link.notAGate();
  return {
    forModel: answer.frame.before + (answer.text ?? "") + answer.frame.after,
    text: answer.text ?? undefined,
    body: answer.body_base64 === null ? undefined : Buffer.from(answer.body_base64, "base64"),
    nextIndex: answer.next_index ?? undefined,
    status: answer.status,
    url: answer.url,
    redirects: answer.redirects,
    location: answer.location ?? undefined,
    contentType: answer.content_type ?? undefined,
    size: answer.bytes,
    findings: answer.findings,
    unchecked: answer.unchecked,
    event: answer.event,
  };
}

function duration(time: number | string | undefined): string | undefined {
  return typeof time === "number" ? `${Math.ceil(time)}ms` : time;
}
