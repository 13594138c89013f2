/** Checking what a caller gives. */

import { BadInput } from "./errors.js";
import type { Question, Setup } from "./messages.js";
import type { ClientOptions, Item, LookupOptions } from "./types.js";

const MAX_ITEMS = 1 << 16;
const MAX_ITEM_LEN = 1 << 20;
const MAX_QUERY_LEN = 1 << 26;
/** Timers overflow beyond this. */
const MAX_TIME = 2 ** 31 - 1;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** `base` is what a relative URL is relative to. */
export function setup(options: ClientOptions, base: string | undefined): Setup {
  const [set, server] = [url("set", options.set, base), url("server", options.server, base)];
  const token = options.token?.trim();
  ensure(typeof options.publicKey === "string", "publicKey must be the text of key.pub");
  ensure(server.search === "", "the server's URL takes no query: give a token");
  if (token !== undefined) {
    ensure(/^[ -~]{1,1024}$/.test(token), "a token has from 1 to 1024 characters of printable ASCII");
    const isPrivate = server.protocol === "https:" || LOOPBACK.test(server.hostname);
    ensure(isPrivate, "the token would cross the network in the clear: use https://");
  }
  const path = set.pathname.replace(/\/+$/, "");
  // This decodes escapes as the URL's own query would, and so never throws.
  const last = path.slice(path.lastIndexOf("/") + 1).replace(/[+&]/g, encodeURIComponent);
  return {
    publicKey: options.publicKey,
    name: options.name,
    impliedName: new URLSearchParams(`name=${last}`).get("name") ?? "",
    set: set.href,
    location: set.origin + path,
    server: server.href,
    token,
    fetch: options.fetch ?? "auto",
    cache: options.cache,
    maxDownload: whole("maxDownload", options.maxDownload ?? 1 << 28, 1 << 30),
    timeout: whole("timeout", options.timeout ?? 60_000, MAX_TIME),
    refreshAfter: whole("refreshAfter", options.refreshAfter ?? 60_000, MAX_TIME),
  };
}

/** It has its own copy of each item, which the worker wipes. */
export function question(texts: Iterable<Item>, options: LookupOptions): Question {
  if (typeof texts === "string" || ArrayBuffer.isView(texts)) {
    throw new TypeError("give a list of items, and not one by itself");
  }
  const items: Uint8Array<ArrayBuffer>[] = [];
  let len = 0;
  for (const text of texts) {
    const item = bytes(text, `text ${String(items.length + 1)}`, options.literal ?? false);
    len += item.length;
    ensure(items.push(item) <= MAX_ITEMS && len <= MAX_QUERY_LEN, "a lookup has at most 65,536 items and 64 MiB", "bad_items");
  }
  return {
    items,
    pad: whole("pad", options.pad ?? 0, MAX_ITEMS),
    digests: options.digests ?? false,
    region: options.region,
    wantsRequests: options.onRequest !== undefined,
  };
}

function bytes(text: unknown, place: string, literal: boolean): Uint8Array<ArrayBuffer> {
  const check = (holds: boolean, flaw: string): void => {
    ensure(holds, `${place}: ${flaw}`, "bad_items");
  };
  if (typeof text === "string") {
    check(text.isWellFormed(), "it has a lone surrogate, which UTF-8 cannot hold");
    const isALine = text.endsWith("\n") || text.endsWith("\r") || text.startsWith("\ufeff");
    check(literal || !isALine, "it has a line's end or a byte-order mark: take that off, or give literal: true");
  } else if (!(text instanceof Uint8Array)) {
    throw new TypeError(`${place}: it must be a string or a Uint8Array, not ${typeof text}`);
  }
  const copy = typeof text === "string" ? new TextEncoder().encode(text) : new Uint8Array(text);
  check(copy.length <= MAX_ITEM_LEN, "it is over the limit of 1 MiB");
  return copy;
}

/** The message leaves the URL out, since it may hold a secret. */
function url(name: string, given: string | URL | undefined, base: string | undefined): URL {
  const parsed = given !== undefined && URL.canParse(given, base) ? new URL(given, base) : undefined;
  ensure(parsed !== undefined && /^https?:$/.test(parsed.protocol), `${name} must be an HTTP or HTTPS URL`);
  ensure(parsed.username + parsed.password === "", `${name} takes no user or password`);
  parsed.hash = "";
  return parsed;
}

function whole(name: string, value: number, most: number): number {
  ensure(Number.isInteger(value) && value >= 0 && value <= most, `${name} is a whole number from 0 to ${String(most)}`);
  return value;
}

function ensure(holds: boolean, message: string, code = "usage"): asserts holds {
  if (!holds) throw new BadInput(message, code);
}
