// node time.mjs FILE, where the package is installed: the median nanoseconds of a call on the file's text.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";

const exeat = createRequire(resolve("index.js"))("exeat");
const text = readFileSync(process.argv[2], "utf8");

/**
 * Each sample is a batch of calls, so that reading the clock costs a short call nothing.
 * @param {() => unknown} call
 * @param {number} batch
 * @param {number} milliseconds
 * @returns {number}
 */
function median(call, batch, milliseconds) {
  const samples = [];
  for (const end = performance.now() + milliseconds; samples.length < 5 || performance.now() < end; ) {
    const start = process.hrtime.bigint();
    for (let made = 0; made < batch; made++) call();
    samples.push(Number(process.hrtime.bigint() - start) / batch);
  }
  return samples.sort((a, b) => a - b)[samples.length >> 1];
}

const times = ["scan", "redact", "sanitize"].map((name) => {
  const call = () => exeat[name](text);
  const warmUp = median(call, 1, 200);
  return [name, Math.round(median(call, Math.ceil(100_000 / warmUp), 500))];
});
console.log(JSON.stringify(Object.fromEntries(times)));
