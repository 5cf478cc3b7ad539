import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { inspect } from "node:util";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText } from "ai";
import { Denied, denialOf, fetch, Gate, Unreachable } from "exeat";
import OpenAI from "openai";
import { absent, collect } from "./support.mjs";

const ECHO = "https://shop.example/echo";
const echo = async (...request) => (await fetch(...request)).json();

test("the answer is a Response from the site's URL", async () => {
  const response = await fetch(new URL("https://web.example/moved#top"));
  assert.ok(response instanceof Response);
  assert.deepEqual([response.status, response.redirected, response.url], [200, true, "https://web.example/honest"]);
  assert.equal(await denialOf(response), undefined);
  assert.match(await response.text(), /kettle/);
  assert.equal((await fetch("https://web.example/moved", { redirect: "manual" })).status, 302);
  assert.equal((await fetch("https://web.example/none")).status, 404);
  assert.equal((await fetch("https://web.example/cookies")).headers.getSetCookie().length, 2);
});

test("each kind of request arrives as it was made", async () => {
  const init = { method: "PUT", headers: { "X-Note": "a" }, body: "é" };
  const requests = () => [
    [ECHO, init],
    [new Request(ECHO, init)],
    [ECHO, new Request(ECHO, init)],
    ["https://shop.example/again", init],
    [ECHO, { ...init, body: new Blob(["é"]).stream(), duplex: "half" }],
    [ECHO, { ...init, headers: { "x-note": "a", Host: "other.example", "Proxy-Authorization": "Bearer x" } }],
  ];
  for (const fetchOf of [() => fetch, () => new Gate().fetch]) {
    for (const request of requests()) {
      const { method, headers, body } = await (await fetchOf()(...request)).json();
      assert.deepEqual([method, headers["x-note"], body], ["PUT", "a", "é"]);
    }
  }
  assert.equal((await echo(`${ECHO}/é?q=a b`)).target, "/echo/%C3%A9?q=a%20b");

  const form = new FormData();
  form.append("file", new Blob(["kettle"]), "order.txt");
  const { headers, body } = await echo(ECHO, { method: "POST", body: form });
  assert.equal(await (await new Response(body, { headers }).formData()).get("file").text(), "kettle");
});

test("a request is read when the call is made", async () => {
  const gate = new Gate();
  const [url, headers, body] = [new URL(ECHO), {}, Buffer.alloc(1)];
  const send = async (page) => {
    url.search = page;
    headers["x-page"] = page;
    body.write(page);
    const sent = await (await gate.fetch(url, { method: "POST", headers, body })).json();
    assert.deepEqual([sent.target, sent.headers["x-page"], sent.body], [`/echo?${page}`, page, page]);
  };
  // A gate's first calls take another path.
  await Promise.all(["1", "2"].map(send));
  await Promise.all(["3", "4"].map(send));
  const signal = AbortSignal.timeout(50);
  await assert.rejects(new Gate().fetch("https://web.example/silent", { signal }), { name: "TimeoutError" });
});

test("compression is undone", async () => {
  const text = "kettle ".repeat(50_000);
  for (const [coding, body] of Object.entries({ gzip: gzipSync(text), br: brotliCompressSync(text) })) {
    const headers = { "content-encoding": coding };
    assert.equal(
      await (await fetch(`https://shop.example/mirror?${coding}`, { method: "POST", headers, body })).text(),
      text,
    );
  }
});

test("an answer streams", async () => {
  const reader = (await fetch("https://shop.example/slow")).body.pipeThrough(new TextDecoderStream()).getReader();
  assert.match((await reader.read()).value, /first/);
  await fetch("https://shop.example/go-on");
  assert.match((await reader.read()).value, /second/);
});

test("an abort reaches the site", async () => {
  const controller = new AbortController();
  const response = await fetch("https://shop.example/slow", { signal: controller.signal });
  controller.abort();
  await assert.rejects(response.text(), { name: "AbortError" });
  assert.equal(await (await fetch("https://shop.example/hung-up")).text(), "yes");
  const signal = AbortSignal.timeout(50);
  await assert.rejects(fetch(new Request("https://web.example/silent", { signal })), { name: "TimeoutError" });
});

test("a denial is a Response that denialOf reads", async () => {
  const response = await fetch("https://stranger.example/", { method: "POST", body: "orders" });
  const denial = await denialOf(response);
  assert.ok(denial instanceof Denied && denial.event);
  assert.deepEqual([response.status, denial.category], [403, "destination_not_allowed"]);
  assert.equal((await response.json()).error.event, denial.event);
  assert.equal((await denialOf(response)).category, denial.category);

  for (const method of ["GET", "HEAD"]) {
    const redirected = await fetch("https://web.example/inward", { method });
    assert.equal((await denialOf(redirected)).category, "destination_not_allowed");
  }
});

test("a missing token is a denial, and a missing gate an error", async () => {
  const response = await new Gate({ token: "" }).fetch(ECHO, { method: "POST", body: "a" });
  assert.deepEqual([response.status, (await denialOf(response)).category], [401, "unauthenticated"]);
  await assert.rejects(absent.fetch(ECHO), (error) => error instanceof TypeError && error.cause instanceof Unreachable);
});

test("a gate may speak TLS", async () => {
  const gate = new Gate({ url: process.env.SECURE_URL, token: "" });
  assert.equal((await gate.fetch(ECHO)).status, 200);
  assert.equal((await gate.fetchPage("https://web.example/none")).status, 404);
});

test("the token is never shown", () => {
  const token = process.env.EXEAT_TOKEN;
  assert.ok(!(inspect(new Gate(), { depth: null, showHidden: true }) + JSON.stringify(new Gate())).includes(token));
  for (const options of [
    { url: `http://a:${token}@127.0.0.1:8484` },
    { url: token },
    { token: `${token}\nx` },
    token,
  ]) {
    assert.throws(
      () => new Gate(options),
      (error) => error instanceof TypeError && !inspect(error).includes(token),
    );
  }
});

const run = (script, env) =>
  execFileSync(process.execPath, ["-e", script], { env: { ...process.env, ...env }, encoding: "utf8" }).trim();

test("it can be the global fetch, ignores proxy variables, and lets the program end", () => {
  const script = `globalThis.fetch = require("exeat").fetch; fetch("${ECHO}").then((it) => console.log(it.status))`;
  assert.equal(run(script, { HTTP_PROXY: absent.url, HTTPS_PROXY: absent.url, NODE_USE_ENV_PROXY: "1" }), "200");
});

test("it refuses to stand on a fetch that would go past the gate", () => {
  const script = `const real = fetch; globalThis.fetch = (url) => real(url);
    require("exeat").fetch("https://stranger.example/").catch((error) => console.log(error.message))`;
  assert.match(run(script), /not Node's own/);
});

const chat = { model: "m", messages: [{ role: "user", content: "Hi" }], stream: true };

test("the OpenAI SDK streams through it", async () => {
  const chunks = await collect(await new OpenAI({ fetch, apiKey: "exeat" }).chat.completions.create(chat));
  assert.equal(chunks.map((chunk) => chunk.choices[0].delta.content ?? "").join(""), "Hello, world.");
});

test("an SDK does not retry a denial, and its error leads to it", async (t) => {
  const settings = { fetch: t.mock.fn(fetch), apiKey: "exeat", baseURL: "https://stranger.example/v1" };
  for (const call of [
    () => new OpenAI(settings).chat.completions.create(chat),
    () => generateText({ model: createOpenAI(settings).chat("m"), prompt: "Hi" }),
  ]) {
    const error = await call().catch((error) => error);
    const denial = await denialOf(new Error("wrapped", { cause: error }));
    assert.ok(denial.event && error.message.includes(denial.message));
    assert.equal(denial.category, "destination_not_allowed");
  }
  assert.equal(settings.fetch.mock.callCount(), 2);
});
