/** The worker, in a browser. */

import { Broken } from "./broken.js";
import { Database } from "./database.js";
import { engine } from "./engine.js";
import type { Order } from "./messages.js";

function base64url(ascii: string): string {
  return btoa(ascii).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

const obey = engine(
  {
    read: (url) => fetch(url),
    storage: (name = "tacita-set") => new Database(name),
    // A browser lets a page on HTTPS fetch nothing over HTTP.
    follow: (url, init) => fetch(url, init),
    // Nor may it give a WebSocket any other header.
    socket: (url, token) => new WebSocket(url, token === undefined ? [] : ["tacita.v1", `tacita.token.${base64url(token)}`]),
    // A browser tells a page neither why nor when a request failed.
    explain: () => new Broken("lost", `the browser got no response: is the server there, and does it allow the origin ${origin}?`),
  },
  (report) => {
    postMessage(report);
  },
);

onmessage = (event: MessageEvent<Order>) => {
  obey(event.data);
};
