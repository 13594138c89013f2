/** The worker, in a browser. */

import { Broken } from "./broken.js";
import { Database } from "./database.js";
import { engine } from "./engine.js";
import type { Order } from "./messages.js";

const obey = engine(
  {
    read: (url) => fetch(url),
    storage: (name = "tacita-set") => new Database(name),
    socket: (url, protocols) => new WebSocket(url, protocols),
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
