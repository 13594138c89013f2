/** A web server for the page, on this machine alone. */

import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";

/** @type {Record<string, string>} */
const TYPES = { css: "text/css", html: "text/html", js: "text/javascript", wasm: "application/wasm" };

/**
 * @param {number} port
 * @param {() => import("tacita").ClientOptions & { server: string }} settings
 * @returns {Promise<{ origin: string, close(): void }>}
 */
export async function site(port, settings) {
  const server = createServer((request, response) => {
    const path = request.url === "/" ? "/index.html" : (request.url ?? "");
    const [, inPackage, name = "", ending = ""] = /^\/(dist\/)?((?:wasm\/)?[\w-]+\.(\w+))$/.exec(path) ?? [];
    const file = new URL(name, inPackage ? import.meta.resolve("tacita") : new URL("page/", import.meta.url));
    const body = name === "settings.js" ? Promise.resolve(`export default ${JSON.stringify(settings())};\n`) : readFile(file);
    const { origin } = new URL(settings().server);
    const policy = [
      "default-src 'self'",
      "script-src 'self' 'wasm-unsafe-eval'",
      `connect-src 'self' ${origin} ${origin.replace(/^http/, "ws")}`,
      "img-src data:",
      "form-action 'none'",
      "frame-ancestors 'none'",
    ];
    const headers = { "Content-Type": TYPES[ending] ?? "text/plain", "Content-Security-Policy": policy.join("; ") };
    body.then(
      (bytes) => response.writeHead(200, headers).end(bytes),
      () => response.writeHead(404).end(),
    );
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const address = /** @type {import("node:net").AddressInfo} */ (server.address());
  return {
    origin: `http://127.0.0.1:${String(address.port)}`,
    close() {
      server.close().closeAllConnections();
    },
  };
}
