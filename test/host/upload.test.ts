import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { Agent } from "../../src/host/agent.ts";
import { batches } from "../../src/host/batches.ts";
import { localFiles } from "../../src/host/upload.ts";
import { scratch, waitFor } from "../support/basics.ts";
import { startProxy } from "../support/proxy.ts";
import { startSshd } from "../support/sshd.ts";
import { folderOf, prepared, signal } from "./support.ts";

let sshd = null;
let proxy = null;
let host = null;

beforeAll(async () => {
  sshd = await startSshd(scratch());
  proxy = await startProxy(sshd.port);
  host = await prepared(sshd.via(proxy.port));
});
afterAll(async () => {
  proxy.stop();
  await sshd.stop();
});

const arrived = (name) => readFileSync(join(host.root, "data", name));

/** Flips a bit in the batches that are picked, after they were hashed. */
function damage(picked) {
  const { call } = Agent.prototype;
  let count = 0;
  const spy = vi.spyOn(Agent.prototype, "call").mockImplementation(function (op, args, signal, body) {
    if (op === "write" && picked(count++)) body[0] ^= 1;
    return call.call(this, op, args, signal, body);
  });
  onTestFinished(() => spy.mockRestore());
}

test("batches hold every byte once, in order, from any offsets", () => {
  const file = fc.record({ bytes: fc.uint8Array({ maxLength: 40 }), skipped: fc.nat(40) });
  const folder = scratch();
  const holds = (files, room) => {
    const needed = files.map(({ bytes, skipped }, n) => {
      writeFileSync(join(folder, `${n}`), bytes);
      return { local: join(folder, `${n}`), file: [n, bytes.length, 0], offset: Math.min(skipped, bytes.length) };
    });
    const got = [];
    const next = batches(needed);
    for (let batch = next(Buffer.alloc(room)); batch; batch = next(Buffer.alloc(room))) {
      const body = [...batch.body];
      for (const [n, , , offset, length] of batch.pieces) {
        got[n] ??= [...files[n].bytes.subarray(0, needed[n].offset)];
        expect(offset).toBe(got[n].length);
        got[n].push(...body.splice(0, length));
      }
    }
    expect(got).toEqual(files.map(({ bytes }) => [...bytes]));
  };
  fc.assert(fc.property(fc.array(file, { maxLength: 5 }), fc.integer({ min: 1, max: 50 }), holds), { seed: 1 });
});

test("links are followed, but not in a circle or to nowhere", () => {
  const folder = folderOf({ "sub/a": "" });
  const links = { same: "sub/a", other: folderOf({ b: "" }), "sub/up": "..", broken: "absent" };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(folder, name));
  const names = localFiles(folder, "as").map(({ file }) => file[0]);
  expect(names.sort()).toEqual(["as/other/b", "as/same", "as/sub/a"]);
});

test("small files go on after a drop, and one that was spoilt on the host goes again", async () => {
  const files = Object.fromEntries(Array.from({ length: 1500 }, (_, n) => [`${n % 7}/${n}`, randomBytes(8000)]));
  const local = folderOf(files);
  const before = proxy.sent;
  proxy.cutAfter(9e6);
  await host.useData({ local }, signal);
  expect(host.notices.join()).toContain("Waiting for box");
  expect(proxy.sent - before).toBeLessThan(18e6);
  chmodSync(join(host.root, "data/0/0"), 0o644);
  writeFileSync(join(host.root, "data/0/0"), "cut short");
  await host.useData({ local }, signal);
  expect(Object.keys(files).filter((name) => !arrived(name).equals(files[name]))).toEqual([]);
});

test("a large file whose first part went bad during the drop is sent again", async () => {
  const big = randomBytes(12e6);
  host.notices.length = 0;
  proxy.refuse(true);
  proxy.cutAfter(8e6);
  const sending = host.put(folderOf({ big }), "sent", signal);
  await waitFor(() => host.awaySince);
  const parts = join(sshd.config.workdir, "state", host.run, "parts");
  writeFileSync(join(parts, readdirSync(parts)[0]), Buffer.alloc(100), { flag: "r+" });
  expect(existsSync(join(host.root, "sent/big"))).toBe(false);
  proxy.refuse(false);
  await sending;
  expect(host.notices.at(-1)).toContain("did not arrive intact");
  expect(readFileSync(join(host.root, "sent/big")).equals(big)).toBe(true);
});

test("a batch that is damaged on the way is sent again", async () => {
  const big = randomBytes(6e6);
  damage((count) => count === 1);
  await host.useData({ local: folderOf({ big }) }, signal);
  expect(arrived("big").equals(big)).toBe(true);
});

test("a copy that always comes out wrong ends in an error, and leaves no file", async () => {
  damage(() => true);
  await expect(host.put(folderOf({ a: "a" }), "wrong", signal)).rejects.toThrow(/came out wrong 4 times/);
  expect(await host.list("wrong", signal)).toEqual([]);
});

test("data that cannot fit is refused before any of it is sent", async () => {
  const local = folderOf({ sparse: "" });
  truncateSync(join(local, "sparse"), (await host.diskFree(signal)) + 2 ** 36);
  const before = proxy.sent;
  await expect(host.useData({ local }, signal)).rejects.toThrow(/the upload takes [\d,.]+ MB, and [\d,.]+ MB are free/);
  expect(proxy.sent - before).toBeLessThan(1e4);
});
