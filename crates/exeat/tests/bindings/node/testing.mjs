import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, get } from "node:http";
import { connect } from "node:http2";
import { get as getSecurely } from "node:https";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import * as exeat from "exeat";
import { onlyThroughGate } from "exeat/testing";
import OpenAI from "openai";
import { collect } from "./support.mjs";

const ask = async (settings) => {
  const chat = { model: "m", messages: [{ role: "user", content: "Hi" }], stream: true };
  return collect(await new OpenAI({ apiKey: "exeat", maxRetries: 0, ...settings }).chat.completions.create(chat));
};

test("a client that uses the gate passes", async () => {
  assert.ok((await onlyThroughGate(() => ask({ fetch: exeat.fetch }))).length > 0);
  const base = { baseURL: "http://127.0.0.1:8484/to/openai/v1", apiKey: process.env.EXEAT_TOKEN };
  assert.ok((await onlyThroughGate(() => ask(base))).length > 0);
  await assert.rejects(
    onlyThroughGate(() => assert.fail("its own")),
    /its own/,
  );
});

test("any other fails the test, even if its error is swallowed", async () => {
  const url = "https://stranger.example/";
  for (const send of [
    () => ask({ baseURL: url }),
    () => fetch(url),
    () => once(getSecurely(url), "response"),
    () => once(connect(url), "connect"),
  ]) {
    const swallowing = () => send().catch(() => {});
    await assert.rejects(onlyThroughGate(swallowing), { name: "Bypassed", destinations: ["stranger.example:443"] });
  }
});

test("a kept connection is stopped too, unless it is allowed", async (t) => {
  const answer = t.mock.fn((_, response) => response.end());
  const server = createServer(answer).listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  const own = `localhost:${server.address().port}`;
  for (const send of [
    async () => (await fetch(`http://${own}/`)).text(),
    async () => collect((await once(get(`http://${own}/`), "response"))[0]),
  ]) {
    answer.mock.resetCalls();
    await send();
    await setTimeout(10);
    await assert.rejects(onlyThroughGate(send), { name: "Bypassed", destinations: [own] });
    await onlyThroughGate(send, { allow: [own] });
    assert.equal(answer.mock.callCount(), 2);
  }
});
