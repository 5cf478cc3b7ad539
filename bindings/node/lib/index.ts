export { denialOf } from "./denials.js";
export * from "./errors.js";
export { fetch, fetchPage, Gate, type GateOptions, guard } from "./gate.js";
export type { Detector, Guarded, GuardOptions } from "./guard.js";
export {
  type Allowed,
  assertPromptAllowed,
  type ClassOptions,
  classifyMessages,
  Inspector,
  type PolicyOptions,
  redact,
  sanitize,
  scan,
} from "./inspector.js";
export type { Page, PageOptions } from "./page.js";
export { Sanitizer, SanitizerStream } from "./sanitizer.js";
export type { Class, Classification, Finding, Reason, Removal } from "./types.js";
