// A tool that is not HTTP: `/v1/guard`, before it is called and after.

import { asChecked } from "./checked.js";
import { Denied, Failed } from "./errors.js";
import { isError, toJson } from "./json.js";
import type { Link } from "./link.js";
import { checkOptions } from "./options.js";

type Stage = "args" | "result";

/** A check of your own, on what the gate has let through. It returns true to refuse. */
export type Detector = (value: unknown, stage: Stage) => boolean | PromiseLike<boolean>;

export interface GuardOptions {
  detector?: Detector;
  /** Go on, with a process warning, when a check cannot be made. A denial by policy still stands. */
  failOpen?: boolean;
  /** A tag for the record. */
  workflow?: string;
}

/** A result that needs a warning becomes a string. */
export type Guarded<Params extends unknown[], Result> = (
  ...params: Params
) => 0 extends 1 & Result
  ? Promise<Result>
  : [Result] extends [AsyncGenerator<infer Piece>]
    ? AsyncGenerator<Piece | string, void>
    : Promise<Awaited<Result> | string>;

type Tool = (this: unknown, ...params: unknown[]) => unknown;

interface Answer {
  action: string;
  args?: unknown;
  warning?: string | null;
}

export function guardThrough<Params extends unknown[], Result>(
  link: () => Link,
  name: string,
  run: (...params: Params) => Result,
  options: GuardOptions = {},
): Guarded<Params, Result> {
  if (typeof name !== "string" || typeof run !== "function") {
    throw new TypeError("guard takes the tool's name and then its function");
  }
  checkOptions(options, ["detector", "failOpen", "workflow"]);
  const checks = new Checks(link, name, options);
  const tool = run as Tool;

  async function call(this: unknown, ...given: unknown[]): Promise<unknown> {
    const params = await checks.before(given);
    const result = await (async () => tool.apply(this, params))().catch((error) => checks.afterError(error));
    return checks.after(result);
  }

  async function* stream(this: unknown, ...given: unknown[]): AsyncGenerator<unknown, void> {
    const params = await checks.before(given);
    const pieces = async function* (self: unknown): AsyncGenerator<unknown> {
      try {
        yield* tool.apply(self, params) as AsyncIterable<unknown>;
      } catch (error) {
        await checks.afterError(error);
      }
    };
    for await (const piece of pieces(this)) yield checks.after(piece);
  }

  // Unlike `util.types`, the tag survives `bind`.
  const guarded = Object.prototype.toString.call(run) === "[object AsyncGeneratorFunction]" ? stream : call;
  Object.defineProperties(guarded, { name: { value: run.name }, length: { value: run.length } });
  return guarded as unknown as Guarded<Params, Result>;
}

class Checks {
  constructor(
    private readonly link: () => Link,
    private readonly tool: string,
    private readonly options: GuardOptions,
  ) {}

  /** Frameworks pass the model's arguments first, as one value, and then their own context. */
  async before(params: unknown[]): Promise<unknown[]> {
    const [given, ...context] = params;
    if (context.some((value) => Array.isArray(value) || (value != null && Object(value) !== value))) {
      throw new TypeError(`only the first argument of ${this.tool} can be checked: put them all in one object`);
    }
    const isObject = typeof given === "object" && toJson(given).startsWith("{");
    const firstOf = (args: unknown): unknown => (isObject ? args : (args as { input: unknown }).input);
    const args = isObject ? given : { input: given };
    const sent: unknown = JSON.parse(toJson(args));
    const answer = await this.ask("args", sent);
    const allowed = answer?.action === "redact" ? answer.args : sent;
    const first = await this.detect("args", () => firstOf(asChecked(args, allowed)));
    return params.length ? [first, ...context] : [];
  }

  async after(given: unknown): Promise<unknown> {
    const json = toJson(given ?? null);
    const sent: unknown = JSON.parse(json);
    const warning = (await this.ask("result", sent))?.warning;
    const result = await this.detect("result", () => (given === undefined ? given : asChecked(given, sent)));
    return warning ? `${warning}\n\n${typeof result === "string" ? result : json}` : result;
  }

  /** Frameworks show the model an error's message, or the JSON of anything else, which may quote what the tool read. */
  async afterError(error: unknown): Promise<never> {
    const told = isError(error) ? error.message : error;
    const shown = await this.after(told);
    throw shown === told ? error : new Error(typeof shown === "string" ? shown : toJson(shown), { cause: error });
  }

  private async ask(stage: Stage, value: unknown): Promise<Answer | undefined> {
    const link = this.link();
    const question = JSON.stringify({ tool: this.tool, workflow: this.options.workflow, [stage]: value });
    try {
      const answer = await link.ask<Answer>("/v1/guard", question);
      if (!["allow", "redact", "label", "unchecked"].includes(answer.action)) throw link.notAGate();
      return answer;
    } catch (error) {
      // A connection that breaks is not opened: the gate may have been refusing, or holding the call.
      if (!(error instanceof Failed)) throw error;
      this.failed(error);
      return undefined;
    }
  }

  /** Gives the value, read anew after the wait for a detector. */
  private async detect(stage: Stage, read: () => unknown): Promise<unknown> {
    const value = read();
    if (!this.options.detector) return value;
    const what = `the ${stage === "args" ? "arguments" : "result"} of ${this.tool}`;
    let isRefused = false;
    try {
      isRefused = (await this.options.detector(value, stage)) ?? false;
    } catch (cause) {
      this.failed(new Failed(`the detector failed on ${what}`, { cause }));
    }
    if (isRefused) {
      const category = stage === "args" ? "content_blocked" : "response_blocked";
      throw new Denied(`the detector refused ${what}. This is policy: do not look for another route.`, { category });
    }
    return read();
  }

  private failed(error: Error): void {
    if (this.options.failOpen !== true) throw error;
    process.emitWarning(`${this.tool} goes on unchecked: ${error.message}`, "ExeatWarning");
  }
}
