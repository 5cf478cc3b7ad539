// JSON for a check. `JSON.stringify` alone writes `{}` for much that holds text, and that would pass.

import { types } from "node:util";

export function toJson(value: unknown): string {
  const json: string | undefined = JSON.stringify(value, readable);
  if (json === undefined) {
    throw new TypeError(`a value of type ${typeof value} cannot be checked`);
  }
  return json;
}

/** Such as Zod's, in a request's tools. Like a function, it is the program's code and not its data. */
function isSchema(value: { "~standard"?: { validate?: unknown } }): boolean {
  return typeof value["~standard"]?.validate === "function";
}

function isPlain(value: object): boolean {
  // Jest runs tests in another realm, with its own `Object`.
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** A DOMException is not native, and an error from another realm is no instance. */
export function isError(value: unknown): value is Error {
  return value instanceof Error || types.isNativeError(value);
}

export function base64(bytes: ArrayBufferView): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString("base64");
}

function readable(this: Record<string, unknown>, key: string, value: unknown): unknown {
  // A model's `1e999` is parsed as Infinity, which a rule must not take for null.
  if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) return String(value);
  if (typeof value !== "object" || value === null) return value;
  // `value` is what `toJSON` gave, which for a Buffer is a list of numbers.
  const original = this[key];
  if (types.isUint8Array(original)) return base64(original);
  if (types.isAnyArrayBuffer(value)) return base64(new Uint8Array(value));
  if (types.isDataView(value)) return base64(value);
  if (types.isRegExp(value)) return String(value);
  if (value instanceof AbortSignal || isSchema(value)) return {};
  if (Array.isArray(value) || types.isBoxedPrimitive(value) || ArrayBuffer.isView(value)) return value;
  if (types.isMap(value) || types.isSet(value)) return [...value];
  if (isError(value)) {
    const { name, message, cause, errors } = value as AggregateError;
    return { ...value, name, message, cause, errors };
  }

  const comesLater = Symbol.asyncIterator in value || typeof (value as PromiseLike<unknown>).then === "function";
  if (comesLater || (!isPlain(value) && Object.keys(value).length === 0)) {
    throw new TypeError(`a value of type ${value.constructor?.name || "object"} cannot be checked: read it first`);
  }
  return value;
}
