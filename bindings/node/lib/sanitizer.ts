// Markdown that arrives in pieces.

import { type Allowed, Inspector, inspectorFor } from "./inspector.js";
import type { NativeSanitizer } from "./native.js";
import { utf8 } from "./text.js";
import type { Removal } from "./types.js";

/** Sanitizes one message. Wherever it is cut, the output is that of the whole, and is safe to draw at every step. */
export class Sanitizer {
  readonly #native: NativeSanitizer;
  /** The first half of a surrogate pair that was cut. */
  #half = "";

  constructor(allowed?: Allowed | Inspector) {
    this.#native = (allowed instanceof Inspector ? allowed : inspectorFor(allowed)).native.sanitizer();
  }

  /** What can be shown now. Whatever may yet become a link or an image is held back. */
  push(piece: string): string {
    if (typeof piece !== "string") {
      throw new TypeError("the piece is not a string: put bytes through a TextDecoderStream first");
    }
    const text = this.#half + piece;
    const whole = (text.charCodeAt(text.length - 1) & 0xfc00) === 0xd800 ? text.length - 1 : text.length;
    this.#half = text.slice(whole);
    return this.#native.push(utf8(text.slice(0, whole)));
  }

  /** What was held back. */
  finish(): string {
    const rest = this.#native.push(utf8(this.#half));
    this.#half = "";
    return rest + this.#native.finish();
  }

  /** What has been taken out since the last call, or the first 4,096 of them. */
  takeRemovals(): Removal[] {
    return JSON.parse(this.#native.takeRemovals());
  }
}

/** A {@link Sanitizer} for `pipeThrough`. */
export class SanitizerStream extends TransformStream<string, string> {
  readonly #sanitizer: Sanitizer;

  constructor(allowed?: Allowed | Inspector) {
    const sanitizer = new Sanitizer(allowed);
    const show = (text: string, output: { enqueue(text: string): void }): void => {
      if (text) output.enqueue(text);
    };
    super({
      transform: (piece, output) => show(sanitizer.push(piece), output),
      flush: (output) => show(sanitizer.finish(), output),
    });
    this.#sanitizer = sanitizer;
  }

  /** What has been taken out since the last call, or the first 4,096 of them. */
  takeRemovals(): Removal[] {
    return this.#sanitizer.takeRemovals();
  }
}
