/** The package, under Node. */

import { Worker } from "node:worker_threads";

import { Client } from "./client.js";
import { setup } from "./input.js";
import type { ClientOptions } from "./types.js";

export * from "./errors.js";
export type * from "./types.js";

/** Looks items up in one published set. Keep it, since it holds the set. It contacts no server until it is used. */
export class SetClient extends Client {
  constructor(options: ClientOptions) {
    super(setup(options, undefined), (hear, crash) => {
      // Some of the caller's flags, such as --input-type, would keep a worker from starting.
      const worker = new Worker(new URL("./node-worker.js", import.meta.url), { execArgv: [] });
      worker.on("message", hear).on("error", (error: Error) => {
        crash(error.message);
      });
      return {
        post: (order, transfer) => {
          worker.postMessage(order, transfer);
        },
        setBusy: (isBusy) => {
          worker[isBusy ? "ref" : "unref"]();
        },
        stop: () => void worker.terminate(),
      };
    });
  }
}
