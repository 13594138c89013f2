/** The worker's side: it loads the WebAssembly, and runs one lookup after another. */

import { type Environment, Host } from "./host.js";
import type { Failure, Found, News, Order, Question, Report, Setup } from "./messages.js";
import * as plain from "./wasm/plain.js";
import * as phone from "./wasm/phone.js";

const BUILDS = {
  plain: { bindings: plain, url: new URL("./wasm/plain_bg.wasm", import.meta.url) },
  phone: { bindings: phone, url: new URL("./wasm/phone_bg.wasm", import.meta.url) },
};

/** Returns what takes the client's orders. */
export function engine(environment: Environment, post: (report: Report) => void): (order: Order) => void {
  const aborts = new Map<number, AbortController>();
  let runner: Runner | undefined;
  let queue = Promise.resolve();
  return (order) => {
    if ("setup" in order) {
      runner = new Runner(environment, order.setup);
    } else if ("cancel" in order) {
      aborts.get(order.id)?.abort();
    } else {
      const [{ id, question }, abort] = [order, new AbortController()];
      aborts.set(id, abort);
      queue = queue.then(async () => {
        await runner?.run(question, abort.signal, (news) => {
          post({ id, ...news });
        });
        aborts.delete(id);
      });
    }
  };
}

class Runner {
  readonly #host: Host;
  #core: plain.Core | phone.Core | undefined;

  constructor(
    readonly environment: Environment,
    readonly setup: Setup,
  ) {
    this.#host = new Host(environment, setup);
  }

  async run(question: Question, signal: AbortSignal, tell: (news: News) => void): Promise<void> {
    this.#host.job = { signal, tell, wantsRequests: question.wantsRequests };
    try {
      if (!signal.aborted) tell({ found: await this.#lookup(question) });
    } catch (thrown) {
      tell(thrown instanceof Error ? { crash: thrown.message } : { failure: thrown as Failure });
    } finally {
      for (const item of question.items) item.fill(0);
    }
  }

  async #lookup(question: Question): Promise<Found> {
    this.#core ??= await this.#load("plain");
    const found = (await this.#core.lookup(question)) as Found | undefined;
    if (found !== undefined) return found;
    const core = await this.#load("phone");
    this.#core.free();
    this.#core = core;
    return (await core.lookup(question)) as Found;
  }

  async #load(build: keyof typeof BUILDS): Promise<plain.Core | phone.Core> {
    const { bindings, url } = BUILDS[build];
    await bindings.default({ module_or_path: this.environment.read(url) });
    return new bindings.Core(this.setup, this.#host);
  }
}
