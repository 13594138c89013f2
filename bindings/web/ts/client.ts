/** The client as its caller sees it. All of its work is done in a worker. */

import * as errors from "./errors.js";
import { question } from "./input.js";
import type { Found, Order, Report, Setup } from "./messages.js";
import type { Item, LookupOptions, Results } from "./types.js";

/** A worker, in a browser or under Node. */
export interface Thread {
  post(order: Order, transfer?: ArrayBuffer[]): void;
  /** Whether it keeps the process alive. */
  setBusy(isBusy: boolean): void;
  stop(): void;
}

export type Start = (hear: (report: Report) => void, crash: (reason: string) => void) => Thread;

interface Pending {
  options: LookupOptions;
  resolve(results: Results): void;
  reject(reason: unknown): void;
}

export class Client {
  readonly #setup: Setup;
  readonly #start: Start;
  readonly #pending = new Map<number, Pending>();
  #thread: Thread | undefined;
  #lastId = 0;

  protected constructor(setup: Setup, start: Start) {
    this.#setup = setup;
    this.#start = start;
  }

  /**
   * Applies the set's rules to each item, so give a password as it was typed. With no items it only fetches what later
   * lookups need. A client runs its lookups one after another.
   *
   * It rejects with a `TacitaError`: above all `Unreachable`, `OverQuota` or `ServerCheated`.
   */
  async lookup(items: Iterable<Item>, options: LookupOptions = {}): Promise<Results> {
    const { signal } = options;
    signal?.throwIfAborted();
    const [asked, id, thread] = [question(items, options), ++this.#lastId, this.#running()];
    const abort = (): void => {
      this.#abandon(id, signal?.reason);
    };
    signal?.addEventListener("abort", abort);
    try {
      return await new Promise((resolve, reject) => {
        this.#pending.set(id, { options, resolve, reject });
        thread.setBusy(true);
        thread.post({ id, question: asked }, asked.items.map((item) => item.buffer));
      });
    } finally {
      signal?.removeEventListener("abort", abort);
      this.#pending.delete(id);
      this.#thread?.setBusy(this.#pending.size > 0);
    }
  }

  /** Whether one item is in the set. */
  async contains(item: Item, options: LookupOptions = {}): Promise<boolean> {
    return (await this.lookup([item], options)).some((result) => result.found);
  }

  /** Ends the worker and frees its memory. Lookups under way reject, and a later one starts another worker. */
  close(): void {
    this.#end("the client was closed");
  }

  #running(): Thread {
    if (this.#thread === undefined) {
      const thread = this.#start(
        (report) => {
          this.#hear(report);
        },
        (reason) => {
          if (this.#thread === thread) this.#end(`the worker failed: ${reason}`);
        },
      );
      thread.post({ setup: this.#setup });
      this.#thread = thread;
    }
    return this.#thread;
  }

  #hear(report: Report): void {
    const pending = this.#pending.get(report.id);
    if ("crash" in report) {
      this.#end(`the worker failed: ${report.crash}`);
    } else if ("found" in report) {
      pending?.resolve(results(report.found));
    } else if ("failure" in report) {
      const { name, message, code, retryAfter } = report.failure;
      pending?.reject(new errors[name](message, code, retryAfter));
    } else {
      try {
        if ("progress" in report) pending?.options.onProgress?.(report.progress);
        else pending?.options.onRequest?.(report.request);
      } catch (error) {
        this.#abandon(report.id, error);
      }
    }
  }

  #abandon(id: number, reason: unknown): void {
    this.#thread?.post({ id, cancel: true });
    this.#pending.get(id)?.reject(reason);
  }

  #end(message: string): void {
    this.#thread?.stop();
    this.#thread = undefined;
    for (const pending of this.#pending.values()) pending.reject(new errors.TacitaError(message));
  }
}

function results({ each, ...costs }: Found): Results {
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const labelled = each.map(({ found, labelBytes }) => ({ found, label: labelBytes && decoder.decode(labelBytes), labelBytes }));
  return Object.assign(labelled, costs);
}
