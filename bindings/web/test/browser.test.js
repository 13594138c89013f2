import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

import { site } from "../example/site.js";
import { launch } from "./chromium.js";
import { CASES, MARKUP, Service, TOKEN, summary, summaryOf } from "./service.js";

let settings;
const [service, browser, home] = [new Service(), await launch(), await site(0, () => settings)];
after(() => Promise.all([browser.close(), service.end(), home.close()]));
for (const fn of ["ovuf", "voprf"]) service.publishLarge(fn, fn);
service.write("tokens", [`${TOKEN} 100`, `${TOKEN}none 1`]);
const allow = ["--key", "key", "--allow-origin", home.origin];
const [server, guarded] = await Promise.all([[], ["--tokens", "tokens"]].map((flags) => service.serve(["ovuf", "voprf"], ...allow, ...flags)));

/** The page with these settings, in a profile of its own unless a page is given. */
async function open(options, page) {
  settings = { ...options, cache: undefined };
  page ??= await browser.newPage({ viewport: { width: 320, height: 640 }, locale: "en-GB" });
  await page.goto(home.origin);
  return page;
}

/** Types where the focus is. Gives the verdict and the error. */
async function check(page, password) {
  await page.waitForSelector("#password:focus");
  await page.keyboard.press("ControlOrMeta+A");
  await page.keyboard.type(password);
  await page.keyboard.press("Enter");
  await page.waitForSelector("#details:visible, #error:not(:empty)");
  return [await page.textContent("#verdict"), await page.textContent("#error")];
}

function lookup(page, items, options) {
  return page.evaluate(
    async ([items, options]) => {
      const [{ SetClient }, settings] = await Promise.all([import("/dist/browser.js"), import("/settings.js")]);
      const results = await new SetClient(settings.default).lookup(items, options);
      return results.map(({ found, label }) => ({ found, label }));
    },
    [items, options],
  );
}

test("the sample's page works by keyboard on a narrow screen, and no request shows the password", async (context) => {
  const sample = spawn(process.execPath, [fileURLToPath(import.meta.resolve("../example/sample.js"))], { stdio: ["ignore", "pipe", "ignore"] });
  context.after(() => (sample.kill(), once(sample, "exit")));
  const page = await browser.newPage({ viewport: { width: 320, height: 640 }, locale: "en-GB" });
  const [problems, sent] = [[], []];
  page.on("pageerror", (error) => problems.push(error)).on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => sent.push(request.url() + (request.postDataBuffer()?.toString("latin1") ?? "")));
  for await (const line of createInterface(sample.stdout)) {
    if (line.startsWith("Open") && (await page.goto(line.split(" ")[1]))) break;
  }
  await page.evaluate(() => {
    const verdict = document.getElementById("verdict");
    window.steps = new Set();
    new MutationObserver(() => document.getElementById("progress").hidden || window.steps.add(verdict.textContent)).observe(verdict, { childList: true });
  });
  assert.deepEqual(await check(page, "hunter2"), ["It has leaked 142,858 times. Choose another.", ""]);
  assert.deepEqual(await page.evaluate(() => [...window.steps]), ["Starting…", "Downloading…", "Checking the download…", "Asking the server…"]);
  assert.match(await page.innerText("#costs"), /Time\s+[\d,]+ ms\s+Messages\s+\d+ kB\s+Download\s+\d+ kB/);
  const seen = () => page.locator("#requests li:has-text('/v1/voprf') code").textContent();
  const first = await seen();
  await check(page, "hunter2");
  assert.ok(/^[0-9a-f]{64}$/.test(first) && first !== (await seen()));
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320);

  await page.keyboard.type("!");
  assert.equal(await page.textContent("#verdict"), "");
  assert.deepEqual(await check(page, "correct horse"), ["It is not on this list.", ""]);
  for (const key of ["Tab", "Tab", "Space"]) await page.keyboard.press(key);
  assert.equal(await page.getAttribute("#password", "type"), "text");
  assert.deepEqual([problems, page.workers().length], [[], 1]);
  assert.ok(sent.some((request) => request.includes("/v1/rows/")) && !sent.some((request) => /hunter2|f3bbbd66|\xf3\xbb\xbd\x66|phone_bg/i.test(request)));
});

for (const fn of ["ovuf", "voprf"]) {
  test(`${fn} works with a token and both ways of fetching, and a label stays text`, async () => {
    for (const fetch of ["download", "private"]) {
      const page = await open(service.options(guarded, fn, { fetch, token: TOKEN }));
      assert.deepEqual(await check(page, "markup"), [`It has leaked. The list says: ${MARKUP}`, ""]);
      assert.equal(await page.locator("img").count(), 0);
      assert.equal((await page.innerText("#requests")).includes("/v1/rows/"), fetch === "private");
      await page.reload();
      assert.deepEqual(await check(page, "x"), ["It is not on this list.", ""]);
      assert.equal(await page.textContent("#downloaded"), "0 bytes");
      await page.close();
    }
    const page = await open(service.options(guarded, fn, { token: `${TOKEN}none` }));
    await assert.rejects(lookup(page, ["1", "2"]), /OverQuota/);
    await page.close();
  });
}

test("all that a browser loads of the package is under 400 kB gzipped", async (context) => {
  const [page, names] = [await browser.newPage(), new Set()];
  page.on("request", (request) => request.url().includes("/dist/") && names.add(request.url().split("/dist/")[1]));
  await check(await open(service.options(server, "ovuf"), page), "7");
  const len = [...names].reduce((sum, name) => sum + gzipSync(readFileSync(new URL(name, import.meta.resolve("tacita")))).length, 0);
  context.diagnostic(`${len} bytes in ${names.size} files`);
  assert.ok(["browser.js", "engine.js", "wasm/plain_bg.wasm"].every((name) => names.has(name)) && len < 400_000);
  await page.close();
});

test("the page gives no verdict from a server that cheats", async () => {
  for (const [set, pattern] of [["voprf", /POST \/v1\/voprf/], ["voprf", /POST \/v1\/rows/], ["ovuf", /session 3/]]) {
    const page = await open(service.options(await service.cheat(server, pattern), set));
    const [verdict, error] = await check(page, "7");
    assert.deepEqual([verdict, error.split(":")[0]], ["", "The server cheated"]);
    await page.close();
  }
});

test("a page whose origin is not named gets nothing, and is told what to look at", async () => {
  const closed = await service.serve(["voprf"], "--key", "key", "--public", "--allow-origin", "https://example.com");
  const page = await open(service.options(closed, "voprf", { timeout: 500 }));
  assert.match((await check(page, "7"))[1], /^The server cannot be reached.*does it allow the origin http:\/\/127/);
});

test("a rollback is refused after the page is loaded again", async () => {
  for (const tree of ["ash", "oak", "elm"]) service.publish("trees", [tree], "--function", "voprf");
  const page = await open(service.options(await service.serve(["trees"], ...allow), "trees"));
  assert.deepEqual(await check(page, "elm"), ["It has leaked. Choose another.", ""]);
  await setTimeout(1100);
  rmSync(service.path("trees"), { recursive: true });
  service.publish("trees", ["ash"], "--function", "voprf");
  await page.reload();
  assert.match((await check(page, "elm"))[1], /does not follow the version seen before/);
});

test("each rule agrees with the command line", async () => {
  CASES.forEach(({ listed, publish }, number) => service.publish(`rules-${number}`, listed, ...publish));
  const host = await service.serve(CASES.map((_, number) => `rules-${number}`), ...allow);
  let page;
  for (const [number, { asked, region, digests }] of CASES.entries()) {
    page = await open(service.options(host, `rules-${number}`), page);
    const flags = [...(region ? ["--region", region] : []), ...(digests ? ["--digests"] : [])];
    assert.deepEqual(summary(asked, await lookup(page, asked, { region, digests })), summaryOf(service.query(settings, asked, ...flags)));
  }
});
