/** Storage in a directory, under Node. */

import { randomUUID } from "node:crypto";
import { mkdir, readFile, readdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";

import type { Storage } from "./host.js";

/** Names the layout, so that a later one can sit beside it, and the command line's too. */
const VERSION = "portable-v1";
const DRAFT = ".draft-";
/** A draft that is so many milliseconds old was left by a process that died. */
const DRAFT_LIFE = 3_600_000;

export class Directory implements Storage {
  readonly #path: string;

  constructor(root = defaultRoot()) {
    this.#path = resolve(root, VERSION);
  }

  async list(): Promise<string[]> {
    await mkdir(this.#path, { recursive: true, mode: 0o700 });
    const names = await readdir(this.#path);
    for (const name of names.filter((name) => name.startsWith(DRAFT))) {
      const found = await stat(join(this.#path, name)).catch(unlessMissing);
      if (found && Date.now() - found.mtimeMs > DRAFT_LIFE) await this.remove(name);
    }
    return names.filter((name) => !name.startsWith(DRAFT));
  }

  load(name: string): Promise<Uint8Array | undefined> {
    return readFile(join(this.#path, name)).catch(unlessMissing);
  }

  async store(name: string, bytes: Uint8Array): Promise<void> {
    const draft = join(this.#path, DRAFT + randomUUID());
    try {
      await writeFile(draft, bytes, { mode: 0o600, flush: true });
      await rename(draft, join(this.#path, name));
    } finally {
      await rm(draft, { force: true });
    }
  }

  remove(name: string): Promise<void> {
    return rm(join(this.#path, name), { force: true });
  }
}

function defaultRoot(): string {
  const named = process.env["XDG_CACHE_HOME"] ?? "";
  return join(isAbsolute(named) ? named : join(homedir(), ".cache"), "tacita", "sets");
}

function unlessMissing(error: unknown): undefined {
  if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
}
