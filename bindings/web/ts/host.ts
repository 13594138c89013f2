/** What the WebAssembly calls for its network and its storage. It decides nothing. */

import { Broken, Watchdog } from "./broken.js";
import type { News, Setup } from "./messages.js";
import { Session } from "./session.js";
import type { Progress } from "./types.js";

/** What differs between a browser and Node. */
export interface Environment {
  /** One of the package's own files. */
  read(url: URL): Promise<Response | Uint8Array<ArrayBuffer>>;
  storage(cache: string | undefined): Storage;
  /** A GET that follows redirects, but none from HTTPS to HTTP. */
  follow(url: URL, init: RequestInit): Promise<Response>;
  socket(url: URL, token: string | undefined, limit: number): WebSocket;
  /** Takes what `fetch` has thrown. */
  explain(error: unknown): Broken;
}

/** Each step is atomic, and what is stored lasts. */
export interface Storage {
  list(): Promise<string[]>;
  load(name: string): Promise<unknown>;
  store(name: string, bytes: Uint8Array): Promise<void>;
  remove(name: string): Promise<void>;
}

interface Reply {
  status: number;
  refusal: string | null;
  /** In seconds. */
  retryAfter: number;
  body: Uint8Array;
}

/** The lookup that is running. */
interface Job {
  signal: AbortSignal;
  wantsRequests: boolean;
  tell(news: News): void;
}

type Route = "server" | "host" | "download";

export class Host {
  readonly storage: Storage;
  job: Job = { signal: AbortSignal.abort(), wantsRequests: false, tell: () => undefined };

  constructor(
    readonly environment: Environment,
    readonly setup: Setup,
  ) {
    this.storage = environment.storage(setup.cache);
  }

  async request(route: Route, path: string, body: Uint8Array<ArrayBuffer> | undefined, limit: number): Promise<Reply> {
    const url = below(route === "server" ? this.setup.server : this.setup.set, path);
    const token = route === "server" ? this.setup.token : undefined;
    const watchdog = new Watchdog(this.setup.timeout, limit + (body?.length ?? 0), this.job.signal);
    this.#note(url, body);
    try {
      const init: RequestInit = {
        method: body ? "POST" : "GET",
        body: body ?? null,
        headers: token === undefined ? {} : { Authorization: `Bearer ${token}` },
        // A download goes into our own storage, where it is checked.
        cache: "no-store",
        referrerPolicy: "no-referrer",
        signal: watchdog.signal,
      };
      const isFile = route !== "server" && !body;
      const response = await (isFile ? this.environment.follow(url, init) : fetch(url, { ...init, redirect: "error" }));
      const wait = response.headers.get("Retry-After") ?? "";
      return {
        status: response.status,
        refusal: response.headers.get("Tacita-Refusal"),
        retryAfter: /^\d+$/.test(wait) ? Number(wait) : (Date.parse(wait) - Date.now()) / 1000,
        body: await read(response, limit, (done) => {
          watchdog.feed();
          if (route === "download") this.progress("download", Math.min(done, limit), limit);
        }),
      };
    } catch (error) {
      throw watchdog.signal.aborted ? new Broken("timed out") : this.environment.explain(error);
    } finally {
      watchdog.stop();
    }
  }

  async open(path: string, limit: number): Promise<Session> {
    const { server, token, timeout } = this.setup;
    if (this.job.signal.aborted) throw new Broken("timed out");
    const url = below(server.replace(/^http/, "ws"), path);
    this.#note(url, undefined);
    const socket = this.environment.socket(url, token, limit);
    return Session.open(socket, limit, { timeout, signal: this.job.signal }, (message) => {
      this.#note(url, message);
    });
  }

  async wait(milliseconds: number): Promise<void> {
    const watchdog = new Watchdog(milliseconds, 0, this.job.signal);
    if (!watchdog.signal.aborted) await new Promise((resolve) => (watchdog.signal.onabort = resolve));
    watchdog.stop();
  }

  progress(task: Progress["task"], done: number, total: number): void {
    this.job.tell({ progress: { task, done, total } });
  }

  #note(url: URL, body: Uint8Array = new Uint8Array()): void {
    if (this.job.wantsRequests) this.job.tell({ request: { url: url.href, body } });
  }
}

/** Without a query of its own, the path keeps any that the base has. */
function below(base: string, path: string): URL {
  const [url, [rest = "", query]] = [new URL(base), path.split("?")];
  url.pathname = url.pathname.replace(/\/+$/, "") + rest;
  url.search = query ?? url.search;
  return url;
}

/** It stops once the body is over the limit. */
async function read(response: Response, limit: number, hear: (done: number) => void): Promise<Uint8Array> {
  const [reader, parts] = [response.body?.getReader(), [] as Uint8Array[]];
  let len = 0;
  while (len <= limit) {
    const part = (await reader?.read())?.value;
    if (part === undefined) break;
    parts.push(part);
    hear((len += part.length));
  }
  if (len > limit) await reader?.cancel();
  const body = new Uint8Array(len);
  parts.reduce((start, part) => (body.set(part, start), start + part.length), 0);
  return body;
}
