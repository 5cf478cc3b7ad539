// JSON for a check. `JSON.stringify` alone writes `{}` for much that holds text, and that would pass.

import { types } from "node:util";

export function toJson(value: unknown): string {
  const json: string | undefined = JSON.stringify(value, readable);
  if (json === undefined) {
    throw new TypeError(`a value of type ${typeof value} cannot be checked`);
  }
  return json;
}

export function isPlain(value: object): boolean {
  // Jest runs tests in another realm, with its own `Object`.
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export function base64(bytes: ArrayBufferView): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString("base64");
}

function readable(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (typeof value === "bigint") return String(value);
  if (typeof value !== "object" || value === null) return value;
  // `value` is what `toJSON` gave, which for a Buffer is a list of numbers.
  const original = this[key];
  if (types.isUint8Array(original)) return base64(original);
  if (types.isAnyArrayBuffer(value)) return base64(new Uint8Array(value));
  if (Array.isArray(value) || types.isBoxedPrimitive(value) || ArrayBuffer.isView(value)) return value;
  if (types.isMap(value) || types.isSet(value)) return [...value];
  if (types.isNativeError(value)) return { ...value, name: value.name, message: value.message, cause: value.cause };

  const comesLater = Symbol.asyncIterator in value || typeof (value as PromiseLike<unknown>).then === "function";
  if (comesLater || (!isPlain(value) && Object.keys(value).length === 0)) {
    throw new TypeError(`a value of type ${value.constructor?.name || "object"} cannot be checked: read it first`);
  }
  return value;
}
