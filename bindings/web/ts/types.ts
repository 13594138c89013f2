/** What a caller gives and gets. Times are in milliseconds. */

export interface ClientOptions {
  /** The text of the publisher's `key.pub`. Put it in your own code, and never fetch it from the set's host. */
  publicKey: string;
  /** The set's URL. */
  set: string | URL;
  /** The query server's URL. */
  server: string | URL;
  /** It is sent without TLS only to this machine. */
  token?: string | undefined;
  /** The set's name, if that is not the last part of its URL. */
  name?: string | undefined;
  /** Whether to download the set or to retrieve rows of it. By default `auto`, which takes the fewer bytes. */
  fetch?: "auto" | "download" | "private" | undefined;
  /**
   * Where to keep the set and the last version seen: the name of a database in a browser, and a directory under Node.
   * It must outlast the client, which is how the next one refuses a rollback.
   */
  cache?: string | undefined;
  /** The most bytes of a set to download and hold in memory. By default 256 MiB, and at most 1 GiB. */
  maxDownload?: number | undefined;
  /** How long to wait for each step of a server, and between all tries at one. By default a minute. */
  timeout?: number | undefined;
  /** After how long a lookup asks for a newer version of the set. By default a minute. */
  refreshAfter?: number | undefined;
}

export type Item = string | Uint8Array;

export interface LookupOptions {
  /** The server sees at least so many items. They all count against a quota. */
  pad?: number | undefined;
  /** The items are hex digests already, for a set that lists digests. */
  digests?: boolean | undefined;
  /** The country, such as `GB`, of phone numbers that have no calling code. */
  region?: string | undefined;
  /** A line's end or a byte-order mark is part of an item, and no mistake. */
  literal?: boolean | undefined;
  /** Ends the lookup, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
  /** Hears of everything that the servers are sent, but for the token. */
  onRequest?: ((request: SentRequest) => void) | undefined;
}

export interface Progress {
  /** `download` and `check` count bytes. `ask` counts items, and then rows. */
  task: "download" | "check" | "ask";
  done: number;
  total: number;
}

/** An HTTP request, or a message on a WebSocket. */
export interface SentRequest {
  url: string;
  body: Uint8Array;
}

/** Whether one item is in the set. */
export interface Result {
  found: boolean;
  /** Its label, if it is found and the set has labels. The publisher chose it, so show it as text and not as HTML. */
  label: string | undefined;
  labelBytes: Uint8Array | undefined;
}

export interface Costs {
  /** The version of the set that the results hold for. */
  epoch: number;
  fetch: "download" | "private";
  /** The bytes of the messages to and from the servers. */
  traffic: number;
  /** The bytes of the set's files that this lookup had to download. */
  downloaded: number;
}

/** One result for each item, in order, and what they cost. */
export type Results = Result[] & Costs;
