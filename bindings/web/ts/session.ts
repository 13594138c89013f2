/** A WebSocket on which the two sides take turns. */

import { Broken, Watchdog } from "./broken.js";

/** For how many milliseconds the peer may keep the closing of a socket waiting. */
const FAREWELL = 1000;

interface Patience {
  timeout: number;
  signal: AbortSignal;
}

export class Session {
  #message: Uint8Array | undefined;
  #broken: Broken | undefined;
  #wake: () => void = () => undefined;

  private constructor(
    readonly socket: WebSocket,
    readonly limit: number,
    readonly patience: Patience,
    readonly onSend: (message: Uint8Array) => void,
  ) {
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      this.#wake();
    };
    socket.onmessage = ({ data }: MessageEvent<unknown>) => {
      // A peer that talks out of turn could otherwise fill the memory.
      if (data instanceof ArrayBuffer && data.byteLength <= limit && !this.#message) {
        this.#message = new Uint8Array(data);
      } else {
        this.#broken ??= new Broken("lost", "it sent text, too much, or out of turn");
        socket.close();
      }
      this.#wake();
    };
    // A close follows each error, and says more.
    socket.onerror = () => undefined;
    socket.onclose = ({ code }) => {
      this.#broken ??= new Broken("lost", "", code);
      this.#wake();
    };
  }

  static async open(...settings: [WebSocket, number, Patience, (message: Uint8Array) => void]): Promise<Session> {
    const session = new Session(...settings);
    try {
      await session.#until(() => session.socket.readyState === session.socket.OPEN || !!session.#message);
    } catch (error) {
      session.socket.close();
      throw error;
    }
    return session;
  }

  push(message: Uint8Array<ArrayBuffer>): void {
    this.onSend(message);
    if (this.socket.readyState === this.socket.OPEN) this.socket.send(message);
  }

  async next(): Promise<Uint8Array | undefined> {
    await this.#until(() => this.#message !== undefined);
    const message = this.#message;
    this.#message = undefined;
    return message;
  }

  async end(): Promise<void> {
    this.socket.close(1000);
    await this.#until(() => false, FAREWELL).catch(() => undefined);
  }

  /** A message shows no progress until all of it has come, so its wait grows with its size. */
  async #until(holds: () => boolean, timeout = this.patience.timeout * (1 + this.limit / 1e6)): Promise<void> {
    const watchdog = new Watchdog(Math.min(timeout, 2 ** 31 - 1), 0, this.patience.signal);
    try {
      while (!holds()) {
        if (this.#broken) throw this.#broken;
        if (watchdog.signal.aborted) throw new Broken("timed out");
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
          watchdog.signal.onabort = () => {
            resolve();
          };
        });
      }
    } finally {
      watchdog.stop();
    }
  }
}
