/**
 * Prints the microseconds and bytes of a first lookup in Chromium. Then the median and the most microseconds of later
 * ones, and the most bytes. The benchmark `targets` runs it.
 */

import { readFileSync } from "node:fs";

import { site } from "../example/site.js";
import { launch } from "./chromium.js";

const [address, fetch] = process.argv.slice(2);
const settings = { publicKey: readFileSync("key.pub", "utf8"), server: `http://${address}`, set: `http://${address}/sets/set`, fetch };
const [home, browser] = await Promise.all([site(0, () => settings), launch()]);
const page = await browser.newPage();
await page.goto(home.origin);
const [first, ...later] = await page.evaluate(async (settings) => {
  const [client, costs] = [new (await import("/dist/browser.js")).SetClient(settings), []];
  while (costs.length < 22) {
    const began = performance.now();
    const results = await client.lookup(["listed"]);
    if (!results[0].found) throw new Error("the item is missing");
    costs.push([1000 * (performance.now() - began), results.traffic + results.downloaded]);
  }
  return costs;
}, settings);
const times = later.map(([time]) => time).sort((a, b) => a - b);
console.log(...first, times[10], times[20], Math.max(...later.map(([, bytes]) => bytes)));
await browser.close();
home.close();
