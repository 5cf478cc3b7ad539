// Compiled and never run: the types, as a CommonJS project sees them.

import { type Finding, fetch, Gate, guard, scan } from "exeat";
import { onlyThroughGate } from "exeat/testing";

export const dropIn: typeof globalThis.fetch = fetch;
export const findings: Finding[] = scan("text", { classes: ["pii"] });
export const kept: Promise<number> = onlyThroughGate(async () => 1, { gate: new Gate() });

const count = guard("count", (args: { text: string }) => args.text.length);
export const counted: Promise<number | string> = count({ text: "a" });
export const pieces: AsyncIterable<number | string> = guard("pieces", async function* () {
  yield 1;
})();

// @ts-expect-error
count({ text: 1 });
// @ts-expect-error
scan("text", { classes: ["personal"] });
