/** The real server and command line, in a directory of their own. `TACITA` names the binary. */

import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";

import WebSocket, { WebSocketServer } from "ws";

export const TOKEN = "0123456789abcdef/+=?";
export const CASES = JSON.parse(readFileSync(new URL("../../cases.json", import.meta.url)));
export const MARKUP = "<img src=x onerror=alert(1)>";
const TACITA = process.env.TACITA ?? "tacita";

export class Service {
  home = mkdtempSync(join(tmpdir(), "tacita-test-"));
  #endings = [];
  #caches = 0;

  constructor() {
    this.run("keygen", "--out", "key");
    this.publicKey = readFileSync(this.path("key.pub"), "utf8");
  }

  path(name) {
    return join(this.home, name);
  }

  run(...words) {
    return execFileSync(TACITA, ["set", ...words], { cwd: this.home, stdio: "pipe" });
  }

  write(name, lines) {
    writeFileSync(this.path(name), lines.join("\n") + "\n");
    return name;
  }

  publish(set, lines, ...flags) {
    this.run("publish", "--key", "key", "--out", set, this.write("listed", lines), ...flags);
  }

  /** It is just large enough for a table. Each number has its double as its label. */
  publishLarge(set, fn) {
    const lines = Array.from({ length: 3000 }, (_, number) => `${number}\t${2 * number}`);
    this.publish(set, [...lines, `markup\t${MARKUP}`], "--labels", "--label-length", "128", "--function", fn);
  }

  /** The command line's answer, in JSON. */
  query({ set, server }, items, ...flags) {
    const words = ["--public-key", "key.pub", "--set", set, "--server", server, "--cache", "cli", "--json", "--literal"];
    const { stdout } = spawnSync(TACITA, ["set", "query", ...words, ...flags, this.write("asked", items)], { cwd: this.home });
    return JSON.parse(stdout);
  }

  async serve(sets, ...flags) {
    const words = ["set", "serve", "--state", "state", "--listen", "0", ...sets.flatMap((set) => ["--set", set]), ...flags];
    const child = spawn(TACITA, words, { cwd: this.home, stdio: ["ignore", "ignore", "pipe"] });
    this.#endings.push(() => child.kill("SIGKILL"));
    const [line] = await once(createInterface(child.stderr), "line");
    return `http://${/listening on (\S+)/.exec(line)[1]}`;
  }

  /** A client's options, with an empty cache. */
  options(server, set, more) {
    const cache = this.path(`cache-${++this.#caches}`);
    return { publicKey: this.publicKey, server, set: `${server}/sets/${set}`, cache, ...more };
  }

  /**
   * Stands before a server. `change` takes a path and the reply to it, or `session N` and a session's Nth message. It
   * may alter the bytes, or return a status to send, a URL to redirect to, `"hang up"`, `"stall"` or `"endless"`.
   */
  async proxy(target, change) {
    const server = createServer(async (request, response) => {
      const { authorization, origin } = request.headers;
      const headers = { ...(authorization && { authorization }), ...(origin && { origin }) };
      const body = request.method === "POST" ? await buffer(request) : undefined;
      const reply = await fetch(target + request.url, { method: request.method, headers, body });
      const bytes = Buffer.from(await reply.arrayBuffer());
      const outcome = await change(`${request.method} ${request.url}`, bytes);
      const passed = [...reply.headers].filter(([name]) => /^(access-control|tacita|retry)/.test(name));
      if (outcome === "hang up") response.destroy();
      else if (outcome === "endless") flood(response);
      else if (outcome instanceof URL) response.writeHead(307, { Location: outcome.href }).end();
      else if (outcome !== "stall") response.writeHead(outcome ?? reply.status, Object.fromEntries(passed)).end(bytes);
    });
    new WebSocketServer({ server }).on("connection", (near, request) => {
      const far = new WebSocket(target + request.url, { headers: { authorization: request.headers.authorization ?? "" } });
      let count = 0;
      near.on("message", (message) => far.send(message)).on("close", () => far.terminate());
      far.on("error", () => near.terminate());
      far.on("message", (message) => (change(`session ${++count}`, message) === "hang up" ? near.terminate() : near.send(message)));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    this.#endings.push(() => server.close().closeAllConnections());
    return `http://127.0.0.1:${server.address().port}`;
  }

  /** A proxy that changes one bit in each reply that `pattern` matches. */
  cheat(target, pattern) {
    return this.proxy(target, (what, bytes) => {
      if (pattern.test(what)) bytes[bytes.length - 20] ^= 1;
    });
  }

  end() {
    for (const ending of this.#endings) ending();
    rmSync(this.home, { recursive: true, force: true });
  }
}

function flood(response) {
  const more = () => response.destroyed || response.write(Buffer.alloc(1 << 16), more);
  more();
}

/** What the command line prints of some results: each match once, with its label. */
export function summary(items, results) {
  const found = new Map(items.map((item, place) => [item, results[place]]).filter(([, result]) => result.found));
  return [...found].map(([item, { label }]) => [item, label]);
}

export function summaryOf({ matches, labels }) {
  return matches.map((item, place) => [item, labels?.[place]]);
}
