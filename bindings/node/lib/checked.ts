// Making a value agree with the JSON that the gate let through.

import { types } from "node:util";
import { ExeatError } from "./errors.js";
import { isError, toJson } from "./json.js";

/**
 * The two differ where the gate redacted, and where the program changed the value while the gate was asked.
 * The rest stays as it was, so that a Date or a large number survives a change beside it.
 */
export function asChecked(given: unknown, checked: unknown): unknown {
  if (isOmitted(given)) return checked === null && given !== undefined ? given : checked;
  if (toJson(given) === JSON.stringify(checked)) return given;
  if (typeof given !== "object" || given === null) return checked;
  if (Array.isArray(given)) {
    return Array.isArray(checked) ? checked.map((item, index) => asChecked(given[index], item)) : checked;
  }
  if (types.isSet(given)) return new Set(asChecked([...given], checked) as unknown[]);
  if (types.isMap(given)) return new Map(asChecked([...given], checked) as [unknown, unknown][]);

  const writesItself = typeof (given as { toJSON?: unknown }).toJSON === "function";
  if (writesItself || isError(given) || Object.prototype.toString.call(given) !== "[object Object]") {
    throw new ExeatError(`a value of type ${given.constructor?.name} was redacted or changed, and cannot be rebuilt`);
  }
  if (typeof checked !== "object" || checked === null || Array.isArray(checked)) return checked;
  const before = new Map(Object.entries(given));
  const members = [
    ...Object.entries(checked).map(([key, member]) => [key, asChecked(before.get(key), member)]),
    ...[...before].filter(([key, member]) => isOmitted(member) && !Object.hasOwn(checked, key)),
  ];
  return Object.setPrototypeOf(Object.fromEntries(members), Object.getPrototypeOf(given));
}

function isOmitted(value: unknown): boolean {
  return ["undefined", "function", "symbol"].includes(typeof value);
}
