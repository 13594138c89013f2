/** The worker, under Node. */

import { readFile } from "node:fs/promises";
import { parentPort } from "node:worker_threads";

import NodeWebSocket from "ws";

import { Broken } from "./broken.js";
import { Directory } from "./directory.js";
import { engine } from "./engine.js";
import { follow } from "./redirects.js";

/** The codes of failures to connect, and to agree on TLS. */
const UNSENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT|SSL|TLS/;

function explain(error: unknown): Broken {
  const { message, code = "" } = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
  return new Broken(UNSENT.test(code) ? "unsent" : "lost", message || code);
}

const obey = engine(
  {
    read: (url) => readFile(url),
    storage: (path) => new Directory(path),
    follow,
    socket: (url, token, maxPayload) => {
      const headers = token === undefined ? {} : { Authorization: `Bearer ${token}` };
      return new NodeWebSocket(url, { headers, maxPayload, perMessageDeflate: false }) as unknown as WebSocket;
    },
    explain,
  },
  (report) => parentPort?.postMessage(report),
);

parentPort?.on("message", obey);
