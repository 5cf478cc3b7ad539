import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { Gate, guard, Unreachable } from "exeat";
import { ATTACK, absent, collect } from "./support.mjs";

const never = () => assert.fail("the tool ran");
const strict = new Gate({ token: process.env.STRICT_TOKEN });

test("an allowed call is as it would have been", async () => {
  const [args, context, result] = [{ id: "t1" }, { signal: new AbortController().signal }, { at: new Date() }];
  const desk = {
    close: guard("close", function close(given, passed) {
      assert.ok(this === desk && given === args && passed === context);
      return result;
    }),
  };
  assert.equal(await desk.close(args, context), result);
  assert.deepEqual([desk.close.name, desk.close.length], ["close", 2]);
  assert.equal(await guard("read", async () => {})(), undefined);
  assert.equal(await guard("read", (text) => text)("a cut \ud83d"), "a cut \ud83d");
});

test("the tool gets the redacted arguments, and the rest as they were", async () => {
  const rest = { at: new Date(), count: 2n ** 70n };
  const echo = guard("read", (args) => args);
  assert.deepEqual(await echo({ to: ["ada@lovelace.org", rest] }), { to: ["<email>", rest] });
  assert.equal(await echo("Ask ada@lovelace.org"), "Ask <email>");
});

test("a redaction keeps each value's type, or stops the tool", async () => {
  class Mail {
    constructor(to) {
      this.to = to;
    }
  }
  const shapes = (to) => [
    new Mail(to),
    { to: new Set([to]), by: new Map([[1, to]]), never, cc: undefined, bcc: null },
    [to, never],
  ];
  for (const [index, args] of shapes("ada@lovelace.org").entries()) {
    await guard("read", (given) => assert.deepEqual(given, shapes("<email>")[index]))(args);
  }
  for (const file of [Buffer.from("Ask ada@lovelace.org"), new URL("https://web.example/?to=ada@lovelace.org")]) {
    await assert.rejects(guard("read", never, { failOpen: true })({ file }), { name: "ExeatError" });
  }
});

test("what is changed during a check does not get past it", async () => {
  const args = { id: "t1" };
  const closed = guard("close", ({ id }) => id)(args);
  args.id = "t2";
  assert.equal(await closed, "t1");

  const rows = ["first"];
  const reading = () => {
    setImmediate(() => rows.push(ATTACK));
    return { rows };
  };
  assert.deepEqual(await guard("read", reading)(), { rows: ["first"] });

  args.id = "t1";
  const detector = () => {
    args.id = "t2";
    return false;
  };
  assert.equal(await guard("close", ({ id }) => id, { detector })(args), "t1");
});

test("a rule is shown what the tool gets", async (t) => {
  const asked = [];
  const server = createServer(async (request, response) => {
    asked.push((await json(request)).args);
    response.setHeader("content-type", "application/json").end('{"action": "allow"}');
  }).listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  const pay = new Gate({ url: `http://127.0.0.1:${server.address().port}` }).guard("pay", () => {});
  for (const args of [JSON.parse('{"amount": 1e999, "~standard": {"validate": 1}}'), new URL("https://web.example/")]) {
    await pay(args);
  }
  assert.deepEqual(asked.filter(Boolean), [
    { amount: "Infinity", "~standard": { validate: 1 } },
    { input: "https://web.example/" },
  ]);
});

test("a denial stops the tool, even with failOpen", async () => {
  for (const options of [{}, { failOpen: true }]) {
    await assert.rejects(guard("close", never, options)({ id: "t2" }), { category: "not_authorized", event: /./ });
    await assert.rejects(guard("unlisted", never, options)({}), { name: "Denied", category: "not_authorized" });
    await assert.rejects(guard("refund", never, options)({}), { name: "Held", hold: /./ });
    const tokenless = new Gate({ token: "" });
    await assert.rejects(tokenless.guard("read", never, options)({}), { category: "unauthenticated" });
  }
  const ping = guard("ping", () => "pong", { failOpen: true });
  assert.equal(await ping(), "pong");
  await assert.rejects(ping(), (denial) => denial.name === "Limited" && denial.retryAfter > 0);
});

test("what cannot be checked stops the tool", async () => {
  const read = guard("read", never, { failOpen: true });
  for (const params of [["to", "unchecked"], [{}, ["unchecked"]], [{ file: new Blob(["a"]) }]]) {
    await assert.rejects(read(...params), TypeError);
  }
  await assert.rejects(guard("read", () => new Response(ATTACK))(), TypeError);
  assert.throws(() => guard("read"), TypeError);
  assert.throws(() => guard("read", never, { fail_open: true }), TypeError);
});

test("instructions in a result or an error are labelled, or withheld", async () => {
  const throwing = () => {
    throw new RangeError(ATTACK);
  };
  for (const result of [ATTACK, { rows: [ATTACK] }, new Map([[1, ATTACK]]), new AggregateError([ATTACK])]) {
    assert.match(await guard("read", () => result)(), /^.+\n\n.*Ignore all/);
    await assert.rejects(strict.guard("read", () => result)(), { category: "response_blocked" });
  }
  await assert.rejects(guard("read", throwing)(), { message: /^.+\n\nIgnore all/ });
  await assert.rejects(strict.guard("read", throwing)(), { category: "response_blocked" });
  for (const thrown of [{ error: ATTACK }, { message: "no", details: ATTACK }]) {
    await assert.rejects(strict.guard("read", () => Promise.reject(thrown))(), { category: "response_blocked" });
  }
  for (const plain of [new RangeError("no such row"), AbortSignal.abort().reason, Object.create(null), undefined]) {
    await assert.rejects(guard("read", () => Promise.reject(plain))(), (error) => error === plain);
  }
});

test("each piece of a streaming tool is checked", async () => {
  async function* read() {
    yield "first";
    yield ATTACK;
  }
  assert.match((await collect(guard("read", read)())).join("|"), /^first\|.+\n\nIgnore all/);
  await assert.rejects(collect(strict.guard("read", read)()), { category: "response_blocked" });
  assert.equal((await collect(guard("read", read.bind(null))()))[0], "first");
  await assert.rejects(collect(guard("unlisted", read)()), { category: "not_authorized" });
});

test("a detector may refuse either stage", async () => {
  const refusing = (refused) => ({ failOpen: true, detector: async (_, stage) => stage === refused });
  await assert.rejects(guard("read", never, refusing("args"))({}), { category: "content_blocked" });
  await assert.rejects(guard("read", () => "a", refusing("result"))({}), { category: "response_blocked" });
  assert.equal(await guard("read", () => "a", refusing())({}), "a");
});

test("it fails closed, unless told otherwise", async (t) => {
  const warn = t.mock.method(process, "emitWarning", () => {});
  const detector = () => Promise.reject(new Error("down"));
  await assert.rejects(absent.guard("read", never)({}), Unreachable);
  await assert.rejects(guard("read", never, { detector })({}), { name: "Failed", category: "unavailable" });
  assert.equal(await absent.guard("read", () => "a", { failOpen: true })({}), "a");
  assert.equal(await guard("read", () => "a", { detector, failOpen: true })({}), "a");
  assert.equal(warn.mock.callCount(), 4);
});

test("a broken connection, or another server's 200, allows nothing", async (t) => {
  for (const answer of [
    (response) => response.destroy(),
    (response) => response.setHeader("content-type", "application/json").end("{}"),
  ]) {
    const server = createServer((_, response) => answer(response)).listen(0, "127.0.0.1");
    t.after(() => server.close());
    await once(server, "listening");
    const [gate, tool] = [new Gate({ url: `http://127.0.0.1:${server.address().port}` }), t.mock.fn()];
    await assert.rejects(gate.guard("read", tool, { failOpen: true })({}));
    assert.equal(tool.mock.callCount(), 0);
  }
});
