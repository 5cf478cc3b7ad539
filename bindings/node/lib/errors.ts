import type { Reason } from "./types.js";

export type Category =
  | "invalid_request"
  | "unauthenticated"
  | "destination_not_allowed"
  | "resolution_failed"
  | "redirect_blocked"
  | "credential_not_allowed"
  | "content_blocked"
  | "not_authorized"
  | "rate_limited"
  | "budget_exceeded"
  | "held_for_review"
  | "request_too_large"
  | "response_too_large"
  | "response_blocked"
  | "deadline_exceeded"
  | "upstream_failed"
  | "unavailable";

/** No message holds a value that was found. */
export class ExeatError extends Error {
  override name = "ExeatError";
}

/** A refusal or a failure. The message is written for a model to read. */
export class GateError extends ExeatError {
  override name = "GateError";
  readonly category: Category;
  /** The HTTP status, if this is the gate's answer. */
  readonly status?: number;
  /** For `exeat audit show --event`. */
  readonly event?: string;
  /** For `exeat hold approve`. */
  readonly hold?: string;
  /** In seconds. */
  readonly retryAfter?: number;

  constructor(message: string, details: Partial<GateError> = {}) {
    super(message, details);
    this.category = details.category ?? "unavailable";
    this.status = details.status;
    this.event = details.event;
    this.hold = details.hold;
    this.retryAfter = details.retryAfter;
  }
}

/** The policy does not allow it. */
export class Denied extends GateError {
  override name = "Denied";
}

/** It waits for a person. Once they approve `hold`, the same call passes once. */
export class Held extends Denied {
  override name = "Held";
}

/** A rate or a budget is spent for `retryAfter` seconds. */
export class Limited extends Denied {
  override name = "Limited";
}

/** A gate would not send this prompt as it is. */
export class PromptNotAllowed extends Denied {
  override name = "PromptNotAllowed";

  constructor(
    message: string,
    readonly reasons: Reason[],
  ) {
    super(message, { category: "content_blocked" });
  }
}

/** The gate, the site behind it or a detector could not finish. */
export class Failed extends GateError {
  override name = "Failed";
}

/** No connection to the gate could be made, so nothing was asked. */
export class Unreachable extends Failed {
  override name = "Unreachable";
}
