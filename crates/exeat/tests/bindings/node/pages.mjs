import assert from "node:assert/strict";
import { test } from "node:test";
import { fetchPage, Gate, Unreachable } from "exeat";
import { absent } from "./support.mjs";

test("a page comes as framed text", async () => {
  const page = await fetchPage("https://web.example/moved");
  assert.deepEqual([page.status, page.url, page.findings], [200, "https://web.example/honest", []]);
  assert.match(page.text, /^# Ticket\s+Where is my kettle\?\s*$/);
  assert.match(page.forModel, /^All inside <(untrusted-\w+)>.*kettle\?\s+<\/\1>$/s);
  const hijacked = await fetchPage("https://web.example/hijacked");
  assert.equal(hijacked.findings[0].class, "injection");
  assert.match(hijacked.forModel, /Warning/);
});

test("its options reach the broker", async () => {
  const part = await fetchPage("https://web.example/honest", { raw: true, startIndex: 1, maxLength: 2 });
  assert.deepEqual([part.text, part.nextIndex], ["h1", 3]);
  assert.deepEqual((await fetchPage("https://web.example/picture")).body, Buffer.from("\x89PNG\0\xff", "latin1"));
  for (const [body, sent] of [
    ["a", "a"],
    [Buffer.from("b"), "b"],
    [{ c: 1 }, '{"c":1}'],
  ]) {
    const options = { purpose: "orders", body, headers: new Headers({ "x-note": "a" }) };
    const echo = JSON.parse((await fetchPage("https://shop.example/echo", options)).text);
    assert.deepEqual([echo.method, echo.body, echo.headers["x-note"]], ["POST", sent, "a"]);
  }
  const silent = (options) => fetchPage("https://web.example/silent", options);
  await assert.rejects(silent({ timeout: 50 }), { name: "Failed", category: "deadline_exceeded" });
  await assert.rejects(silent({ signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
  await assert.rejects(silent({ max_length: 1 }), TypeError);
});

test("a refusal is thrown", async () => {
  await assert.rejects(fetchPage("https://web.example/inward"), { name: "Denied", category: "redirect_blocked" });
  await assert.rejects(absent.fetchPage("https://web.example/honest"), Unreachable);
  await assert.rejects(
    new Gate({ url: "https://web.example", token: "" }).fetchPage("https://web.example/"),
    /does not answer as/,
  );
});
