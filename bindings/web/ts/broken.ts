/** Why nothing came from the network. */
export class Broken extends Error {
  constructor(
    /** `unsent` only if the request is known not to have left. */
    readonly how: "unsent" | "lost" | "timed out",
    message = "",
    /** That of a WebSocket which its peer has closed. */
    readonly closeCode?: number,
  ) {
    super(message);
  }
}

/** A signal that fires when the peer has been silent for too long or too slow in all, or when the caller gives up. */
export class Watchdog {
  readonly #abort = new AbortController();
  readonly signal = this.#abort.signal;
  readonly #deadline: number;
  #timer: ReturnType<typeof setTimeout> | undefined;

  /** The peer gets two time-outs in all, and one more for each megabyte that it may send. */
  constructor(
    readonly timeout: number,
    limit: number,
    readonly caller: AbortSignal,
  ) {
    this.#deadline = performance.now() + timeout * (2 + limit / 1e6);
    caller.addEventListener("abort", this.#fire);
    if (caller.aborted) this.#fire();
    this.feed();
  }

  feed(): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#fire, Math.max(0, Math.min(this.timeout, this.#deadline - performance.now())));
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.caller.removeEventListener("abort", this.#fire);
  }

  readonly #fire = (): void => {
    this.#abort.abort();
  };
}
