// The installed npm package, in process and against the gate that `library` starts.

import assert from "node:assert/strict";
import { guard, scan } from "exeat";

const refunded = [];
const refund = guard("refund", ({ amount }) => {
  refunded.push(amount);
  return "done";
});

assert.equal(scan("Write to ada@lovelace.org")[0].rule, "email");
assert.equal(await refund({ amount: 20 }), "done");
await assert.rejects(refund({ amount: 5000 }), { category: "not_authorized" });
assert.deepEqual(refunded, [20]);
console.log(`${import.meta.resolve("exeat")} found the address, and ran only the small refund.`);
