import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import * as imported from "exeat";
import { ExeatError, Inspector, redact, Sanitizer, SanitizerStream, sanitize, scan } from "exeat";
import { ATTACK, collect, SECRET } from "./support.mjs";

const EMAIL = "ada@lovelace.org";

test("import and require give the same things", () => {
  const required = createRequire(import.meta.url)("exeat");
  assert.ok(Object.keys(required).length > 10);
  assert.deepEqual({ ...imported, ...required }, { ...imported });
});

test("the type of a category lists the gate's", () => {
  const [, union] = readFileSync("node_modules/exeat/dist/errors.d.ts", "utf8").match(/type Category =([^;]*)/);
  assert.deepEqual(union.match(/\w+/g).sort(), process.env.CATEGORIES.split(" ").sort());
});

test("offsets index the string, or the bytes", () => {
  for (const before of ["", "é", "敏捷", "🙂", "\ud83d", "\0", "é".repeat(21_845), "敏".repeat(100_000), "a"]) {
    const text = `${before} \n${EMAIL} ${before} ${SECRET}`;
    const values = scan(text).map(({ start, end }) => text.slice(start, end));
    assert.deepEqual(values, [EMAIL, SECRET], before.slice(0, 2));
  }
  const finding = { class: "pii", rule: "email", line: 2, start: 5, end: 21 };
  assert.deepEqual(scan(Buffer.from(`🙂\n${EMAIL}`)), [finding]);
  assert.deepEqual([scan(""), scan(new Uint8Array()), redact(""), sanitize("")], [[], [], "", ""]);
});

test("nothing of one text is seen in the next", () => {
  for (const length of [10, 100_000]) {
    assert.equal(scan(`${" ".repeat(length)}${EMAIL}`).length, 1);
    assert.deepEqual(scan(" ".repeat(length)), []);
  }
});

test("classes choose what is found", () => {
  assert.deepEqual(scan(ATTACK), []);
  assert.equal(scan(ATTACK, { classes: ["injection"] })[0].class, "injection");
  assert.equal(redact(`${EMAIL} 🙂 ${SECRET}`, { classes: ["pii"] }), `<email> 🙂 ${SECRET}`);
});

test("text that needs no change comes back as it was", () => {
  const text = "A cut 🙂 \ud83d";
  assert.deepEqual([redact(text), sanitize(text)], [text, text]);
});

test("long text comes back whole", () => {
  for (const word of ["tea ", "thé ", "茶 🙂 "]) {
    const long = word.repeat(300_000);
    const [redacted, sanitized] = [redact(`${long}${EMAIL}`), sanitize(`${long}![a](https://evil.example/)`)];
    assert.ok(redacted === `${long}<email>`, word);
    assert.ok(sanitized === long + sanitize("![a](https://evil.example/)"), word);
  }
});

test("what cannot be taken out is an error that holds no value", () => {
  const nested = Array.from({ length: 12 }).reduce((inner) => gzipSync(inner).toString("base64"), `key ${SECRET}`);
  assert.throws(() => redact(nested), { name: "ExeatError", message: /^[\w ,]*too many layers$/ });
  assert.equal(scan(nested)[0].rule, "unreadable");
});

test("bad input is a TypeError", () => {
  for (const call of [
    () => scan(),
    () => scan({ text: EMAIL }),
    () => redact(Buffer.from(EMAIL)),
    () => sanitize(7),
    () => scan("", ["pii"]),
    () => scan("", { class: ["pii"] }),
    () => scan("", { classes: "pii" }),
    () => scan("", { classes: ["personal"] }),
    () => sanitize("", { links: "all" }),
    () => new Sanitizer().push(new Uint8Array(1)),
    () => new Inspector("policy.yaml"),
    () => new Inspector({ policy: undefined }),
    () => new Inspector({ policy: "policy.yaml", links: "any" }),
  ]) {
    assert.throws(call, TypeError, String(call));
  }
  assert.throws(() => sanitize("", { images: ["cdn"] }), ExeatError);
});

test("sanitize keeps only what is allowed", () => {
  const [image, link] = ["![a](https://cdn.example/a.png)", "[b](https://help.example/b)"];
  const kept = (allowed) => [image, link].filter((part) => sanitize(`${image} ${link}`, allowed).includes(part));
  assert.deepEqual(kept(), []);
  assert.deepEqual(kept({ images: ["https://cdn.example/"] }), [image]);
  assert.deepEqual(kept({ links: ["https://help.example/"] }), [link]);
  assert.deepEqual(kept({ links: "any" }), [link]);
});

const MESSAGE = "Done 🙂! ![x](https://evil.example/p?d=1) and [more";

test("a sanitizer gives the same wherever the message is cut", () => {
  for (let cut = 0; cut <= MESSAGE.length; cut++) {
    const sanitizer = new Sanitizer();
    const shown = sanitizer.push(MESSAGE.slice(0, cut)) + sanitizer.push(MESSAGE.slice(cut)) + sanitizer.finish();
    assert.equal(shown, sanitize(MESSAGE));
    assert.deepEqual(sanitizer.takeRemovals(), [{ kind: "image", url: "https://evil.example/p?d=1" }]);
  }
});

test("the stream shows text as it comes", async () => {
  const stream = new SanitizerStream();
  const pieces = await collect(ReadableStream.from(MESSAGE.split("")).pipeThrough(stream));
  assert.equal(pieces.join(""), sanitize(MESSAGE));
  assert.ok(pieces.length > 2 && !pieces.includes(""));
  assert.equal(stream.takeRemovals().length, 1);
});

test("an inspector follows a policy", () => {
  const agents = "agents: {a: {images: ['https://cdn.example/']}, b: {}}";
  writeFileSync("own.yaml", `${agents}\ninspect: {internal_domains: [wiki.example]}`);
  const inspector = new Inspector({ policy: "own.yaml", agent: "a" });
  const [text, image] = ["See https://pay.wiki.example/", "![a](https://cdn.example/a.png)"];
  assert.deepEqual([scan(text).length, inspector.scan(text)[0].class], [0, "internal"]);
  assert.ok(!inspector.redact(text).includes("wiki"));
  assert.equal(inspector.classifyMessages(text).action, "redact");
  const sanitizer = new Sanitizer(inspector);
  assert.deepEqual([inspector.sanitize(image), sanitizer.push(image) + sanitizer.finish()], [image, image]);
  assert.throws(() => new Inspector({ policy: "own.yaml" }), ExeatError);
  assert.throws(() => new Inspector({ policy: "missing.yaml" }), /ExeatError.*missing\.yaml/);
});
