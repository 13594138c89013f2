import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { chromium } from "playwright-core";

/** The browser that `CHROMIUM` names, or else the one on the path. */
export function launch() {
  const found = process.env.PATH.split(delimiter).map((directory) => join(directory, "chromium"));
  return chromium.launch({ executablePath: process.env.CHROMIUM ?? found.find(existsSync) ?? "chromium" });
}
