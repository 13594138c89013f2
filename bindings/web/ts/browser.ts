/** The package, in a browser. */

import { Client } from "./client.js";
import { setup } from "./input.js";
import type { Report } from "./messages.js";
import type { ClientOptions } from "./types.js";

export * from "./errors.js";
export type * from "./types.js";

/** Looks items up in one published set. Keep it, since it holds the set. It contacts no server until it is used. */
export class SetClient extends Client {
  constructor(options: ClientOptions) {
    super(setup(options, location.href), (hear, crash) => {
      // Bundlers know a worker by this very form.
      const worker = new Worker(new URL("./browser-worker.js", import.meta.url), { type: "module" });
      worker.onmessage = (event: MessageEvent<Report>) => {
        hear(event.data);
      };
      worker.onerror = (event) => {
        crash(event.message || "its script cannot be loaded");
      };
      return {
        post: (order, transfer = []) => {
          worker.postMessage(order, transfer);
        },
        setBusy: () => undefined,
        stop: () => {
          worker.terminate();
        },
      };
    });
  }
}
