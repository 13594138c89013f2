import { BadSet, OverQuota, ServerCheated, SetClient, Unreachable } from "../../dist/browser.js";
import settings from "./settings.js";

const STEPS = { download: "Downloading…", check: "Checking the download…", ask: "Asking the server…" };

const client = new SetClient(settings);
const password = element("password", HTMLInputElement);
const show = element("show", HTMLInputElement);
const progress = element("progress", HTMLProgressElement);
let running = new AbortController();

show.addEventListener("change", () => (password.type = show.checked ? "text" : "password"));
// A verdict must not stay beside another password.
password.addEventListener("input", reset);
element("form", HTMLFormElement).addEventListener("submit", (event) => {
  event.preventDefault();
  void check(password.value);
});

/** @param {string} text */
async function check(text) {
  reset();
  const [{ signal }, began] = [running, performance.now()];
  write("verdict", "Starting…");
  progress.hidden = false;
  try {
    const results = await client.lookup([text], { signal, literal: true, onProgress, onRequest });
    const [result] = results;
    write("verdict", result?.found ? leaked(result.label) : "It is not on this list.");
    element("verdict", HTMLElement).className = result?.found ? "leaked" : "clear";
    write("time", `${Math.round(performance.now() - began).toLocaleString()} ms`);
    write("traffic", size(results.traffic));
    write("downloaded", size(results.downloaded));
    element("details", HTMLElement).hidden = false;
  } catch (error) {
    if (signal.aborted) return;
    write("verdict", "");
    write("error", `${explain(error)} The password was not checked. (${error instanceof Error ? error.message : ""})`);
  }
  progress.hidden = true;
}

function reset() {
  running.abort();
  running = new AbortController();
  for (const id of ["verdict", "error", "requests"]) write(id, "");
  element("verdict", HTMLElement).className = "";
  element("details", HTMLElement).hidden = progress.hidden = true;
  progress.removeAttribute("value");
}

/** @param {import("../../dist/browser.js").Progress} step */
function onProgress({ task, done, total }) {
  write("verdict", STEPS[task]);
  if (done > 0) progress.value = done / total;
  else progress.removeAttribute("value");
}

/** @param {import("../../dist/browser.js").SentRequest} request */
function onRequest({ url, body }) {
  const [item, bytes] = [document.createElement("li"), document.createElement("code")];
  const path = new URL(url).pathname.replace(/([0-9a-f]{8})[0-9a-f]{56}/, "$1…");
  // A message opens with its kind and its key, which are the same each time. So this shows its end.
  const end = Array.from(body.subarray(-32), (byte) => byte.toString(16).padStart(2, "0"));
  bytes.textContent = end.join("");
  item.append(body.length > 0 ? `${path}, with ${size(body.length)} that end in` : path, bytes);
  element("requests", HTMLElement).append(item);
}

/** @param {string | undefined} label */
function leaked(label) {
  if (!label) return "It has leaked. Choose another.";
  if (!/^\d+$/.test(label)) return `It has leaked. The list says: ${label}`;
  return `It has leaked ${label === "1" ? "once" : `${BigInt(label).toLocaleString()} times`}. Choose another.`;
}

/** @param {unknown} error */
function explain(error) {
  if (error instanceof ServerCheated) return "The server cheated: its answer failed the check.";
  if (error instanceof BadSet) return "The list cannot be trusted.";
  if (error instanceof OverQuota) return "There have been too many checks. Try later.";
  if (error instanceof Unreachable) return "The server cannot be reached.";
  return "Something went wrong.";
}

/** @param {number} bytes */
function size(bytes) {
  return bytes < 1e4 ? `${bytes.toLocaleString()} bytes` : `${Math.round(bytes / 1e3).toLocaleString()} kB`;
}

/**
 * Labels and errors come from others, so everything is written as text. Writing the same again would have a screen
 * reader say it again.
 *
 * @param {string} id
 * @param {string} text
 */
function write(id, text) {
  const target = element(id, HTMLElement);
  if (target.textContent !== text) target.textContent = text;
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 * @returns {T}
 */
function element(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page lacks #${id}`);
  return found;
}
