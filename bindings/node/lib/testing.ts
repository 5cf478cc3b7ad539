// For tests of a program that should reach the network only through the gate.

import { Socket } from "node:net";
import { ExeatError } from "./errors.js";
import { Gate } from "./gate.js";
import { checkOptions } from "./options.js";

export interface OnlyThroughGateOptions {
  /** That of `EXEAT_URL` by default. */
  gate?: Gate;
  /** What else the test may connect to, such as its database, as `HOST:PORT`. */
  allow?: readonly string[];
}

export class Bypassed extends ExeatError {
  override name = "Bypassed";

  constructor(
    /** Each as `HOST:PORT`. */
    readonly destinations: string[],
    options?: ErrorOptions,
  ) {
    super(`not through the gate: ${destinations.join(", ")}. Give the client exeat's \`fetch\`.`, options);
  }
}

interface Watch {
  allowed: Set<string>;
  stopped: Set<string>;
}

const watches = new Set<Watch>();
let unhook: (() => void) | undefined;

/**
 * Runs `body` with every TCP connection of this thread stopped, except to the gate. If one was tried, this
 * rejects with {@link Bypassed}, whatever the client made of its error.
 */
export async function onlyThroughGate<T>(body: () => T, options: OnlyThroughGateOptions = {}): Promise<Awaited<T>> {
  checkOptions(options, ["gate", "allow"]);
  const gate = new URL((options.gate ?? new Gate()).url);
  const own = `${gate.hostname}:${gate.port || (gate.protocol === "https:" ? 443 : 80)}`;
  const watch: Watch = { allowed: new Set([own, ...(options.allow ?? [])]), stopped: new Set() };

  watches.add(watch);
  unhook ??= hook();
  const [outcome] = await Promise.allSettled([(async () => body())()]);
  watches.delete(watch);
  if (watches.size === 0) {
    unhook();
    unhook = undefined;
  }

  if (watch.stopped.size > 0) {
    throw new Bypassed([...watch.stopped], outcome.status === "rejected" ? { cause: outcome.reason } : {});
  }
  if (outcome.status === "rejected") throw outcome.reason;
  return outcome.value;
}

/** Tests that run at once cannot be told apart, so what one allows, all do. */
function objection(host: string, port: number | string): Bypassed | undefined {
  const destination = `${host.includes(":") ? `[${host}]` : host}:${port}`;
  if (watches.size === 0 || [...watches].some(({ allowed }) => allowed.has(destination))) return undefined;
  for (const { stopped } of watches) stopped.add(destination);
  return new Bypassed([destination]);
}

/** Every client in Node, `fetch` and TLS among them, uses these two methods. */
function hook(): () => void {
  const { connect, write } = Socket.prototype;

  Socket.prototype.connect = function (this: Socket, ...args: unknown[]): Socket {
    // `net.connect` passes its arguments as one list.
    const [first, second] = args.flat();
    const { host, port, path } = (
      typeof first === "object" ? first : { port: first, host: typeof second === "string" ? second : undefined }
    ) as { host?: string; port?: number | string; path?: string };
    const error = path || !Number(port) ? undefined : objection(host || "localhost", Number(port));
    if (!error) return Reflect.apply(connect, this, args);
    // Until then, writes wait, as they do for any connection that is being made.
    Object.assign(this, { connecting: true });
    process.nextTick(() => this.destroy(error));
    return this;
  };

  // A connection may have been kept from before.
  Socket.prototype.write = function (this: Socket & { server?: object; _host?: string }, ...args: unknown[]) {
    const isOutgoing = !this.connecting && !this.server && this.remotePort;
    const error = isOutgoing && objection(this._host ?? this.remoteAddress ?? "", isOutgoing);
    if (error) this.destroy(error);
    return Reflect.apply(write, this, args);
  };

  return () => Object.assign(Socket.prototype, { connect, write });
}
