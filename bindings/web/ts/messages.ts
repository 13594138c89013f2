/** What passes between a client and its worker, and on into WebAssembly. */

import type * as errors from "./errors.js";
import type { Costs, Progress, Result, SentRequest } from "./types.js";

/** A client's options, checked and with their defaults. */
export interface Setup {
  publicKey: string;
  name: string | undefined;
  impliedName: string;
  set: string;
  /** The set's URL without its query, which may be a secret. */
  location: string;
  server: string;
  token: string | undefined;
  fetch: string;
  cache: string | undefined;
  maxDownload: number;
  timeout: number;
  refreshAfter: number;
}

export interface Question {
  items: Uint8Array<ArrayBuffer>[];
  pad: number;
  digests: boolean;
  region: string | undefined;
  wantsRequests: boolean;
}

export interface Found extends Costs {
  each: Omit<Result, "label">[];
}

export interface Failure {
  name: keyof typeof errors;
  message: string;
  code: string;
  retryAfter?: number | undefined;
}

export type Order = { setup: Setup } | { id: number; question: Question } | { id: number; cancel: true };

/** A crash leaves the worker unfit for use. */
export type News = { progress: Progress } | { request: SentRequest } | { found: Found } | { failure: Failure } | { crash: string };

export type Report = News & { id: number };
