// What the Rust library gives back.

export type Class = "secret" | "canary" | "sensitive" | "internal" | "pii" | "injection";

export interface Finding {
  class: Class;
  /** Such as `github-token`. A part that could not be read, and so may hold anything, is `unreadable`. */
  rule: string;
  /** `text.slice(start, end)` is the value, or the encoding that holds it. */
  start: number;
  end: number;
  /** Counted from 1. */
  line: number;
  /** Within an archive. */
  file?: string;
}

/** What a gate would do with a prompt. It never holds a value. */
export interface Classification {
  action: "allow" | "redact" | "hold" | "block";
  /** The gravest first. */
  reasons: Reason[];
}

/** The findings of one rule. */
export interface Reason {
  class: string;
  rule: string;
  /** `label` stops nothing. */
  action: "label" | "redact" | "hold" | "block";
  count: number;
}

export interface Removal {
  kind: "image" | "link" | "html" | "diagram" | "math";
  url: string | null;
}
