import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";

import { BadInput, BadSet, OverQuota, Refused, ServerCheated, SetClient, TacitaError, Unreachable } from "tacita";

import { CASES, Service, TOKEN, summary, summaryOf } from "./service.js";

const service = new Service();
after(() => service.end());
for (const fn of ["ovuf", "voprf"]) service.publishLarge(fn, fn);
const server = await service.serve(["ovuf", "voprf"], "--key", "key");

const lookup = async (options, items, more) => {
  const client = new SetClient(options);
  return client.lookup(items, more).finally(() => client.close());
};
const fails = (promise, kind, code) => assert.rejects(promise, (error) => (assert.equal(error.code, code, error.message), error instanceof kind));
const stored = (options, ending) => {
  const directory = join(options.cache, "portable-v1");
  return readdirSync(directory).filter((name) => name.endsWith(ending)).map((name) => join(directory, name));
};

for (const fn of ["ovuf", "voprf"]) {
  for (const fetch of ["download", "private"]) {
    test(`${fn} by ${fetch} agrees with the command line`, async () => {
      const [options, items] = [service.options(server, fn, { fetch }), ["7", "x", "2999", "7"]];
      const [results, json] = [await lookup(options, items), service.query(options, items, "--fetch", fetch)];
      assert.deepEqual(results.map(({ found, label }) => found && label), ["14", false, "5998", "14"]);
      assert.deepEqual(summary(items, results), summaryOf(json));
      assert.deepEqual([results.fetch, results.traffic, results.downloaded], [fetch, json.bytes, json.downloaded]);
      const again = await lookup(options, [new TextEncoder().encode("8")]);
      assert.deepEqual([again[0].label, again.downloaded], ["16", 0]);
    });
  }
}

test("each rule agrees with the command line", async () => {
  CASES.forEach(({ listed, publish }, number) => service.publish(`rules-${number}`, listed, ...publish));
  const host = await service.serve(CASES.map((_, number) => `rules-${number}`), "--key", "key");
  for (const [number, { asked, found, refused, region, digests }] of CASES.entries()) {
    const options = service.options(host, `rules-${number}`);
    const [client, flags] = [new SetClient(options), [...(region ? ["--region", region] : []), ...(digests ? ["--digests"] : [])]];
    const results = await client.lookup(asked, { region, digests });
    assert.equal(results.filter((result) => result.found).length, found);
    assert.deepEqual(summary(asked, results), summaryOf(service.query(options, asked, ...flags)));
    if (refused) await fails(client.lookup([refused], { region, digests }), BadInput, service.query(options, [refused], ...flags).error);
    client.close();
  }
});

test("it retrieves rows until a download is cheaper, unless that is over its limit", async () => {
  const ways = async (more) => {
    const [client, found] = [new SetClient(service.options(server, "voprf", more)), []];
    for (const items of [["1", "2"], ["1", "2", "3"], ["1", "2", "3"], ["1"]]) found.push((await client.lookup(items)).fetch);
    client.close();
    return found.join();
  };
  assert.equal(await ways(), "private,private,download,download");
  assert.equal(await ways({ maxDownload: 1000 }), "private,private,private,private");
  await assert.rejects(ways({ maxDownload: 1000, fetch: "download" }), /its limit is 1000/);
});

test("rows come from a mirror, which gets no token, and else it downloads", async () => {
  service.write("tokens", [`${TOKEN} 9`]);
  const [keyed, mirror] = await Promise.all([service.serve([], "--key", "key", "--tokens", "tokens"), service.serve(["voprf"], "--tokens", "tokens")]);
  const ask = (host, more) => lookup(service.options(host, "voprf", { server: keyed, token: TOKEN, ...more }), ["7"]);
  assert.equal((await ask(server)).fetch, "private");
  assert.equal((await ask(mirror)).fetch, "download");
  await fails(ask(mirror, { fetch: "private" }), Unreachable, "no_retrieval");
  for (const blocked of [/\.table/, /POST.*\.rows/]) {
    const results = await ask(await service.proxy(server, (what) => (blocked.test(what) ? 404 : undefined)));
    assert.deepEqual([results.fetch, results[0].label], ["download", "14"]);
  }
});

test("a lie in any reply is caught, and named for who told it", async () => {
  for (const [set, fetch, pattern, kind, code] of [
    ["voprf", "download", /POST \/v1\/voprf/, ServerCheated, "server_cheated"],
    ["voprf", "auto", /POST \/v1\/rows/, ServerCheated, "server_cheated"],
    ["ovuf", "download", /session 3/, ServerCheated, "server_cheated"],
    ["voprf", "auto", /manifest/, BadSet, "not_signed"],
    ["voprf", "auto", /\.table/, BadSet, "damaged_set"],
    ["voprf", "download", /\.data/, BadSet, "damaged_set"],
  ]) {
    await fails(lookup(service.options(await service.cheat(server, pattern), set, { fetch }), ["7"]), kind, code);
  }
  await fails(lookup(service.options(server, "voprf", { name: "other" }), ["7"]), BadSet, "other_set");
});

test("tokens and quotas are told apart, under both functions", async () => {
  service.write("two", [`${TOKEN}ovuf 2`, `${TOKEN}voprf 2`]);
  const guarded = await service.serve([], "--key", "key", "--tokens", "two");
  // Like many a gateway, it passes a token on only in its header.
  const gateway = await service.proxy(guarded, () => undefined);
  for (const fn of ["ovuf", "voprf"]) {
    const ask = (token, more) => lookup(service.options(server, fn, { server: token?.includes("\n") ? gateway : guarded, token, fetch: "download" }), ["7"], more);
    await fails(ask(undefined), Refused, "no_token");
    await fails(ask(TOKEN), Refused, "unknown_token");
    assert.equal((await ask(`${TOKEN}${fn}\n`, { pad: 2 }))[0].label, "14");
    await assert.rejects(ask(TOKEN + fn), (error) => error instanceof OverQuota && error.retryAfter > 8e7 && !error.message.includes(TOKEN));
  }
});

test("a passing failure is tried again, and lost answers only once", async () => {
  const count = async (set, pattern, outcome, failures) => {
    let seen = 0;
    const proxy = await service.proxy(server, (what) => (pattern.test(what) && ++seen <= failures ? outcome : undefined));
    const results = await lookup(service.options(proxy, set, { fetch: "download" }), ["7"]).catch((error) => error);
    return [seen, results[0]?.label ?? /charged/.test(results.message)];
  };
  assert.deepEqual(await count("voprf", /POST/, 503, 2), [3, "14"]);
  assert.deepEqual(await count("voprf", /\.data/, "hang up", 2), [3, "14"]);
  assert.deepEqual(await count("voprf", /POST/, 502, 9), [2, true]);
  assert.deepEqual(await count("ovuf", /session 1/, "hang up", 2), [3, "14"]);
  assert.deepEqual(await count("ovuf", /session 3/, "hang up", 9), [2, true]);
});

test("a server that is gone, silent or endless ends the lookup", async () => {
  const ask = async (pattern, outcome) => {
    const proxy = await service.proxy(server, (what) => (pattern.test(what) ? outcome : undefined));
    return lookup(service.options(proxy, "voprf", { timeout: 2000, fetch: "download" }), ["7"]);
  };
  await fails(ask(/POST/, "stall"), Unreachable, "unreachable");
  await fails(ask(/POST/, "endless"), Unreachable, "not_a_server");
  await fails(ask(/manifest/, "endless"), BadSet, "not_signed");
  const gone = await service.proxy(server, () => "hang up");
  await fails(lookup(service.options(gone, "voprf", { timeout: 300 }), ["7"]), Unreachable, "fetch");
});

test("a lookup can be aborted or closed, and the client goes on", async () => {
  let stalls = {};
  const stalled = () => new Promise((resolve) => (stalls = { resolve }));
  const proxy = await service.proxy(server, (what) => {
    if (!/POST/.test(what) || !stalls.resolve) return undefined;
    stalls.resolve();
    stalls = {};
    return "stall";
  });
  const [client, abort] = [new SetClient(service.options(proxy, "voprf", { fetch: "download" })), new AbortController()];
  void stalled().then(() => abort.abort(new Error("enough")));
  const [first, second] = [client.lookup(["7"], { signal: abort.signal }), client.contains("8")];
  await assert.rejects(first, /enough/);
  assert.equal(await second, true);
  void stalled().then(() => client.close());
  await assert.rejects(client.lookup(["7"]), /closed/);
  assert.equal(await client.contains("x"), false);
  client.close();
});

test("it follows updates and a rotation, and refuses to go back", async () => {
  service.publish("trees", ["ash"], "--function", "voprf", "--capacity", "9");
  cpSync(service.path("trees"), service.path("first/trees"), { recursive: true });
  const [host, old] = await Promise.all([service.serve(["trees"], "--key", "key"), service.serve(["first/trees"], "--key", "key")]);
  const options = service.options(host, "trees", { refreshAfter: 0 });
  const client = new SetClient(options);
  const found = async (from) => (await from.lookup(["ash", "elm", "oak"])).map((result) => Number(result.found)).join("");
  assert.equal(await found(client), "100");
  for (const tree of ["elm", "oak"]) service.run("update", "--key", "key", "--set", "trees", "--add", service.write("add", [tree]));
  assert.equal(await found(client), "111");
  service.run("rotate", "--key", "key", "--set", "trees", service.write("listed", ["oak"]));
  assert.equal(await found(client), "001");
  assert.deepEqual([stored(options, ".seen").length, stored(options, ".data").length], [2, 1]);
  client.close();

  // A host that lags is passed over. It lacks the newer files, and the older are never used.
  await fails(lookup({ ...options, set: `${old}/sets/trees` }, ["ash"]), Unreachable, "fetch");
  // The publisher starts over, in a later second.
  await setTimeout(1100);
  rmSync(service.path("trees"), { recursive: true });
  service.publish("trees", ["ash"], "--function", "voprf");
  await fails(lookup(options, ["ash"]), BadSet, "rollback");
  await fails(lookup({ ...options, set: `${await service.proxy(host, () => undefined)}/sets/trees` }, ["ash"]), BadSet, "rollback");
  assert.equal((await lookup(service.options(host, "trees"), ["ash"])).epoch, 1);
});

test("two clients that accept forked versions at once do not both succeed", async () => {
  service.publish("left/forks", ["ash"], "--function", "voprf", "--capacity", "9");
  cpSync(service.path("left"), service.path("right"), { recursive: true });
  const [left, right] = await Promise.all(["left", "right"].map((side) => service.serve([`${side}/forks`], "--key", "key")));
  const options = service.options(left, "forks");
  await lookup(options, []);
  for (const [side, tree] of [["left", "elm"], ["left", "oak"], ["right", "yew"]]) {
    service.run("update", "--key", "key", "--set", `${side}/forks`, "--add", service.write("add", [tree]));
  }
  let other;
  // The first has read the records by the time that it asks for an earlier manifest.
  const slow = await service.proxy(left, async (what) => {
    if (/\.manifest/.test(what)) await (other ??= lookup({ ...options, set: `${right}/sets/forks` }, ["yew"]));
  });
  await fails(lookup({ ...options, set: `${slow}/sets/forks` }, ["oak"]), BadSet, "fork");
  assert.equal((await other)[0].found, true);
  // Both records stay, so neither side is believed from now on.
  for (const host of [left, right]) await assert.rejects(lookup({ ...options, set: `${host}/sets/forks` }, []), BadSet);
});

test("a failure to get rows is named, and nothing is downloaded in vain", async () => {
  const [blocking, gone] = await Promise.all([/POST.*rows/, /./].map((lost) => service.proxy(server, (what) => (lost.test(what) ? "hang up" : undefined))));
  await fails(lookup(service.options(blocking, "voprf", { maxDownload: 1000, timeout: 2000 }), ["7"]), Unreachable, "unreachable");
  const options = service.options(server, "voprf", { server: gone, timeout: 2000 });
  await fails(lookup(options, ["7"]), Unreachable, "unreachable");
  assert.deepEqual([".table", ".data"].flatMap((ending) => stored(options, ending)), []);
});

test("a file may be redirected, but not for ever, and a query never", async () => {
  const moved = (pattern, to) => service.proxy(server, (what) => (pattern.test(what) ? new URL(what.split(" ")[1], to()) : undefined));
  const ask = (host, more) => lookup(service.options(host, "voprf", { fetch: "private", timeout: 2000, ...more }), ["7"]);
  assert.equal((await ask(await moved(/GET \/sets/, () => server)))[0].label, "14");
  const circle = await moved(/manifest/, () => circle);
  await assert.rejects(ask(circle), /307/);
  const keyed = await service.serve([], "--key", "key");
  await assert.rejects(ask(await moved(/POST/, () => server), { server: keyed }), Unreachable);
});

test("a redirect from HTTPS to HTTP is not followed", async (context) => {
  const { follow } = await import(new URL("redirects.js", import.meta.resolve("tacita")));
  const { mock } = context.mock.method(globalThis, "fetch", async () => Response.redirect("http://127.0.0.1/file"));
  assert.deepEqual([(await follow(new URL("https://127.0.0.1/file"), {})).status, mock.callCount()], [302, 1]);
});

test("a damaged file in the cache is fetched again, and a damaged record is an error", async () => {
  const options = service.options(server, "voprf", { fetch: "private" });
  await Promise.all([0, 1, 2].map(() => lookup(options, [])));
  writeFileSync(stored(options, ".table")[0], "damaged");
  const results = await lookup(options, ["7"]);
  assert.deepEqual([results[0].label, results.downloaded], ["14", 212_994]);
  writeFileSync(stored(options, ".seen")[0], "damaged");
  await fails(lookup(options, ["7"]), TacitaError, "damaged_cache");
  await fails(lookup({ ...options, cache: service.path("key.pub") }, ["7"]), TacitaError, "no_cache");
});

test("what would give a wrong answer or leak is refused", async () => {
  const options = service.options(server, "voprf", { fetch: "download" });
  for (const wrong of [
    { set: "leaks" },
    { server: "http://user:secret@127.0.0.1" },
    { server: "http://example.com", token: TOKEN },
    { token: "a\nb" },
    { timeout: NaN },
    { publicKey: undefined },
  ]) {
    assert.throws(() => new SetClient({ ...options, ...wrong }), (error) => error instanceof BadInput && !/secret/.test(error.message));
  }
  await fails(lookup({ ...options, publicKey: readFileSync(service.path("key"), "utf8") }, []), BadInput, "wrong_key");
  await fails(lookup({ ...options, fetch: "buckets" }, []), BadInput, "usage");
  const client = new SetClient({ ...options, publicKey: `\ufeff${service.publicKey.trim()}\r\n` });
  for (const items of ["7", [7], new Uint8Array(1)]) await assert.rejects(client.lookup(items), TypeError);
  const endless = { [Symbol.iterator]: () => ({ next: () => ({ value: "7" }) }) };
  for (const items of [["7\n"], ["\ud800"], ["7".repeat(2 ** 20 + 1)], endless]) await fails(client.lookup(items), BadInput, "bad_items");
  assert.deepEqual((await client.lookup(["7\n", "", "7"], { literal: true })).map((result) => result.found), [false, false, true]);
  client.close();
});

test("a script ends by itself, but not before its answer", async () => {
  const script = `import { SetClient } from "tacita";
    console.log(await new SetClient(${JSON.stringify(service.options(server, "ovuf"))}).contains("7"));`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script], { timeout: 60_000 });
  assert.equal(stdout, "true\n");
});
