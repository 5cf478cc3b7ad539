// Checks of text that need no gate.

import { types } from "node:util";
import { PromptNotAllowed } from "./errors.js";
import { toJson } from "./json.js";
import { inspectors, type NativeInspector, typed } from "./native.js";
import { checkOptions } from "./options.js";
import { stringOf, utf8 } from "./text.js";
import type { Class, Classification, Finding } from "./types.js";

export interface ClassOptions {
  /** All but `injection` by default. */
  classes?: readonly Class[];
}

/** What sanitized output may reach, as the beginnings of URLs. By default, nothing. */
export interface Allowed {
  images?: readonly string[];
  /** With `"any"`, a click can carry data out, and so can a chat's preview. */
  links?: readonly string[] | "any";
}

export interface PolicyOptions {
  /** The path of the file, which is read once. */
  policy: string;
  /** It need not be named if it is the only one. */
  agent?: string;
}

/** Inspects text in this process, under a policy's secrets, patterns and links, or under the built-in rules. */
export class Inspector {
  /** @internal */
  readonly native: NativeInspector;

  constructor(options: PolicyOptions | Allowed = {}) {
    if (Object.hasOwn(options, "policy")) {
      checkOptions(options, ["policy", "agent"]);
      const { policy, agent } = options as PolicyOptions;
      this.native = typed(() => inspectors.under(policy, agent));
    } else {
      checkOptions(options, ["policy", "images", "links"]);
      const { images, links } = options as Allowed;
      this.native = typed(() =>
        images || links
          ? inspectors.allowing(images ?? [], links === "any" ? undefined : (links ?? []))
          : inspectors.builtIn(),
      );
    }
  }

  /** The findings, in order. */
  scan(text: string | Uint8Array, options?: ClassOptions): Finding[] {
    const classes = classesOf(options);
    const bytes = types.isUint8Array(text) ? text : utf8(text);
    // Where the lengths agree, so do all offsets.
    const findings = typed(() => this.native.scan(bytes, classes, bytes.length !== text.length));
    return findings === null ? [] : JSON.parse(findings);
  }

  /** The text with a placeholder for each finding. Throws if one cannot be taken out, as from an archive. */
  redact(text: string, options?: ClassOptions): string {
    const classes = classesOf(options);
    return stringOf(typed(() => this.native.redact(utf8(text), classes)) ?? text);
  }

  /** The markdown without whatever would load, or link to, a URL that is not allowed. */
  sanitize(markdown: string): string {
    return stringOf(this.native.sanitize(utf8(markdown)) ?? markdown);
  }

  /** What a gate would do with any SDK's messages, a whole request or a string. */
  classifyMessages(messages: string | object): Classification {
    return this.#classify(messages).classification;
  }

  /** Throws {@link PromptNotAllowed} unless the messages may be sent as they are. */
  assertPromptAllowed(messages: string | object): void {
    const { classification, summary } = this.#classify(messages);
    if (classification.action !== "allow") {
      throw new PromptNotAllowed(summary, classification.reasons);
    }
  }

  #classify(messages: string | object): { classification: Classification; summary: string } {
    if ((typeof messages !== "string" && typeof messages !== "object") || messages === null) {
      throw new TypeError("the messages are a list, an object or a string");
    }
    const json = toJson(messages);
    return JSON.parse(typed(() => this.native.classify(utf8(json))));
  }
}

function classesOf(options: ClassOptions | undefined): readonly Class[] | undefined {
  if (options !== undefined) checkOptions(options, ["classes"]);
  return options?.classes;
}

let builtIn: Inspector | undefined;
const recent = new Map<string, Inspector>();
const MOST_RECENT = 64;

/** @internal Making one parses a policy, so those for repeated options are kept. */
export function inspectorFor(allowed?: Allowed): Inspector {
  if (allowed === undefined) {
    builtIn ??= new Inspector();
    return builtIn;
  }
  checkOptions(allowed, ["images", "links"]);
  const key = JSON.stringify([allowed.images, allowed.links]);
  let inspector = recent.get(key);
  if (!inspector) {
    inspector = new Inspector({ images: allowed.images, links: allowed.links });
    if (recent.size === MOST_RECENT) recent.clear();
    recent.set(key, inspector);
  }
  return inspector;
}

/** Finds secrets, internal coordinates and personal data, through base64, escapes and archives. */
export function scan(text: string | Uint8Array, options?: ClassOptions): Finding[] {
  return inspectorFor().scan(text, options);
}

/** Puts a placeholder in place of each thing that {@link scan} finds. */
export function redact(text: string, options?: ClassOptions): string {
  return inspectorFor().redact(text, options);
}

/** Makes markdown that loads and links to nothing but what is allowed. */
export function sanitize(markdown: string, allowed?: Allowed): string {
  return inspectorFor(allowed).sanitize(markdown);
}

/** What a gate would do with any SDK's messages, a whole request or a string. */
export function classifyMessages(messages: string | object): Classification {
  return inspectorFor().classifyMessages(messages);
}

/** Throws {@link PromptNotAllowed} unless the messages may be sent as they are. */
export function assertPromptAllowed(messages: string | object): void {
  inspectorFor().assertPromptAllowed(messages);
}
