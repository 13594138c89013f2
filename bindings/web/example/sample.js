/** Publishes a sample set under new keys, and serves it and the page until it is interrupted. */

import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { site } from "./site.js";

const TACITA = process.env["TACITA"] ?? "tacita";
const COMMON = ["123456", "password", "qwerty", "letmein", "iloveyou", "dragon", "hunter2", "trustno1"];
/** Enough that retrieving a row is cheaper than a download. */
const FILLERS = 50_000;

const home = mkdtempSync(join(tmpdir(), "tacita-sample-"));
const [key, set] = [join(home, "key"), join(home, "leaks")];
process.on("exit", () => {
  rmSync(home, { recursive: true, force: true });
});
for (const signal of ["SIGHUP", "SIGINT", "SIGTERM"]) process.on(signal, () => process.exit());

const passwords = [...COMMON, ...Array.from({ length: FILLERS }, (_, number) => `sample${String(number)}`)];
const lines = passwords.map((text, rank) => `${createHash("sha1").update(text).digest("hex")}:${String(Math.ceil(1e6 / (rank + 1)))}\n`);
console.log("Publishing a sample set…");
execFileSync(TACITA, ["set", "keygen", "--out", key], { stdio: "pipe" });
execFileSync(TACITA, ["set", "publish", "--key", key, "--out", set, "--normalize", "sha1", "--labels", "--function", "voprf", "-"], {
  input: lines.join(""),
});

// The page and the set have two origins, as they would in use.
const settings = { publicKey: readFileSync(`${key}.pub`, "utf8"), set: "", server: "http://127.0.0.1" };
const { origin } = await site(Number(process.env["PORT"] ?? 0), () => settings);
const flags = ["--key", key, "--set", set, "--state", join(home, "state"), "--listen", "0", "--allow-origin", origin];
const server = spawn(TACITA, ["set", "serve", ...flags], { stdio: ["ignore", "inherit", "pipe"] });
process.on("exit", () => server.kill("SIGKILL"));
server.on("exit", () => process.exit(1));

for await (const line of createInterface(server.stderr)) {
  const address = /listening on (\S+)/.exec(line)?.[1];
  if (address === undefined) {
    console.error(line);
  } else {
    Object.assign(settings, { server: `http://${address}`, set: `http://${address}/sets/leaks` });
    console.log(`Open ${origin}/ in a browser. The server's log follows, and Ctrl-C ends it.`);
  }
}
