import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { test } from "node:test";
import { inspect } from "node:util";
import { createOpenAI } from "@ai-sdk/openai";
import { tool } from "ai";
import { assertPromptAllowed, classifyMessages, PromptNotAllowed } from "exeat";
import { z } from "zod";
import { SECRET } from "./support.mjs";

class Message {
  constructor(content) {
    this.content = content;
  }
}

class Private {
  #content;
  constructor(content) {
    this.#content = content;
  }
  get content() {
    return this.#content;
  }
}

test("messages are read in each shape that SDKs give them", () => {
  const shapes = (text) => [
    text,
    [{ role: "user", content: `${text} \ud83d` }],
    { model: "m", system: text, messages: [], tools: { run: { execute() {} } } },
    {
      model: createOpenAI({ apiKey: "exeat" }).chat("m"),
      prompt: text,
      tools: { mail: tool({ inputSchema: z.object({ to: z.email(), text: z.string().regex(/./) }) }) },
      abortSignal: new AbortController().signal,
    },
    [{ role: "tool", content: new DataView(new TextEncoder().encode(text).buffer) }],
    [new Message([{ type: "text", text }])],
    [{ toJSON: () => ({ lc: 1, kwargs: { content: text } }) }],
    [{ role: "tool", content: [{ output: new Map([[1n, new Set([text])]]) }] }],
    [{ role: "tool", content: [{ output: new Error(text) }] }],
    [{ role: "user", content: [{ type: "file", mediaType: "text/plain", data: Buffer.from(`The key: ${text}`) }] }],
  ];
  for (const messages of shapes("Hello")) {
    assert.deepEqual(classifyMessages(messages), { action: "allow", reasons: [] });
    assertPromptAllowed(messages);
  }
  for (const [index, messages] of shapes(SECRET).entries()) {
    const { action, reasons } = classifyMessages(messages);
    assert.deepEqual([action === "allow", reasons[0]?.class], [false, "secret"], `shape ${index}`);
  }
});

test("what cannot be read is an error", () => {
  const circle = [];
  circle.push(circle);
  const hidden = [Promise.resolve(SECRET), new Blob([SECRET]), Readable.from([SECRET]), [SECRET].values()];
  for (const messages of [undefined, null, 7, () => SECRET, circle, [new Private(SECRET)], ...hidden]) {
    assert.throws(() => assertPromptAllowed(messages), TypeError);
  }
});

test("the error names classes and rules, and no value", () => {
  assert.throws(
    () => assertPromptAllowed([{ role: "user", content: SECRET }]),
    (error) => {
      assert.ok(error instanceof PromptNotAllowed);
      assert.ok(error.message.includes(`secret (${error.reasons[0].rule})`));
      return !inspect(error, { depth: null }).includes(SECRET);
    },
  );
});
