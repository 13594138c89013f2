/** Storage in a browser's IndexedDB. */

import type { Storage } from "./host.js";

/** Of the layout. */
const VERSION = 1;
const STORE = "files";

export class Database implements Storage {
  #connection: IDBDatabase | undefined;

  constructor(readonly name: string) {}

  async list(): Promise<string[]> {
    const keys = await this.#transact("readonly", (store) => store.getAllKeys());
    return keys.filter((key) => typeof key === "string");
  }

  load(name: string): Promise<unknown> {
    return this.#transact("readonly", (store) => store.get(name));
  }

  async store(name: string, bytes: Uint8Array): Promise<void> {
    await this.#transact("readwrite", (store) => store.put(bytes, name));
  }

  async remove(name: string): Promise<void> {
    await this.#transact("readwrite", (store) => store.delete(name));
  }

  /** Resolves only once the step has been committed. */
  async #transact<T>(mode: IDBTransactionMode, step: (store: IDBObjectStore) => IDBRequest<T>): Promise<T> {
    this.#connection ??= await this.#open();
    const transaction = this.#connection.transaction(STORE, mode);
    const request = step(transaction.objectStore(STORE));
    await new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => {
        reject(transaction.error ?? new Error("IndexedDB gave a transaction up"));
      };
    });
    return request.result;
  }

  async #open(): Promise<IDBDatabase> {
    const request = indexedDB.open(this.name, VERSION);
    request.onupgradeneeded = () => request.result.createObjectStore(STORE);
    await new Promise((resolve, reject) => {
      request.onsuccess = resolve;
      request.onerror = () => {
        reject(request.error ?? new Error("IndexedDB does not open"));
      };
    });
    const connection = request.result;
    // The user has cleared the site's data, or another tab wants to.
    connection.onclose = connection.onversionchange = () => {
      connection.close();
      this.#connection = undefined;
    };
    return connection;
  }
}
