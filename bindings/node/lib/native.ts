// The module built from src/lib.rs.

import { ExeatError } from "./errors.js";
import type { Text } from "./text.js";

/** `null` is no finding, or no change. */
export interface NativeInspector {
  scan(text: Uint8Array, classes: readonly string[] | undefined, inUtf16: boolean): string | null;
  redact(text: Uint8Array, classes: readonly string[] | undefined): Text | null;
  sanitize(markdown: Uint8Array): Text | null;
  sanitizer(): NativeSanitizer;
  classify(messages: Uint8Array): string;
}

export interface NativeSanitizer {
  push(piece: Uint8Array): string;
  finish(): string;
  takeRemovals(): string;
}

export const inspectors: {
  builtIn(): NativeInspector;
  under(policy: string, agent: string | undefined): NativeInspector;
  allowing(images: readonly string[], links: readonly string[] | undefined): NativeInspector;
} = require("./exeat.node").Inspector;

/** Gives the module's errors their types. */
export function typed<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw code === "GenericFailure" ? new ExeatError(message) : new TypeError(message);
  }
}
