import { homedir } from "node:os";
import { resolve } from "node:path";
import fc from "fast-check";
import { quote } from "shell-quote";
import { expect, test } from "vitest";
import { loadConfig } from "../../src/config/config.ts";
import { hostConfig, hostNames } from "../../src/config/lookup.ts";
import { joinSshLine, plainSshLine, readSshLine } from "../../src/config/ssh-line.ts";
import { UserFault } from "../../src/faults.ts";
import { hostLabel } from "../../src/journal/events.ts";

const address = "root@203.0.113.7:22022";

test.each([
  ["ssh root@203.0.113.7 -p 22022 -i ~/.ssh/id_ed25519", { address, key: "~/.ssh/id_ed25519" }],
  ["ssh -p 22022 root@203.0.113.7 -L 8080:localhost:8080", { address }],
  ["ssh://root@203.0.113.7:22022", { address }],
  [address, { address }],
  ["$ ssh -tAp22022 -l root \\\n 203.0.113.7 -i $HOME/id\r\n", { address, key: "~/id" }],
  ["ssh -o Port=22022 -o 'IdentityFile my key' root@203.0.113.7 ls -p 1", { address, key: resolve("my key") }],
  ["ssh root@203.0.113.7 -p 22022; rm -i x", { address }],
  ["ssh me@2001:db8::1 -p 2", { address: "me@[2001:db8::1]:2" }],
  ["ssh.exe pod -i C:\\Users\\me\\id", { address: "pod", key: resolve("C:/Users/me/id") }],
  ["ssh pod -i %USERPROFILE%\\.ssh\\id", { address: "pod", key: "~/.ssh/id" }],
  [joinSshLine("--host ssh me@pod -i ~\\.ssh\\id".split(" "))[1], { address: "me@pod", key: "~/.ssh/id" }],
])("reads %j", (line, host) => expect(readSshLine(line)).toEqual(host));

test.each([
  ["ssh abc123-64411eb2@ssh.runpod.io -i ~/.ssh/id_ed25519", /SSH over exposed TCP/],
  ["ssh -J gate root@203.0.113.7", /alias in ~\/.ssh\/config/],
  ["ssh root@203.0.113.7 -p 99999", /not an SSH address/],
  ["ssh root@203.0.113.7 -i", /-i in the ssh line has no value/],
  ["ssh -p 22", /names no host/],
  [`ssh ${"a".repeat(5000)}`, /too long/],
])("refuses line %#", (line, cause) => expect(() => readSshLine(line)).toThrow(cause));

test("a line names a host, in a pool too, and is labelled by its address", () => {
  const config = loadConfig(null);
  const names = hostNames(config, "ssh root@203.0.113.7 -o Ciphers=a,b -p 22022 -i ~/id, local,ssh me@box");
  expect(names.map(hostLabel)).toEqual([address, "local", "me@box"]);
  expect(hostConfig(config, names[0])).toMatchObject({
    address,
    key: `${homedir()}/id`,
    workdir: "/workspace/nightfit",
  });
  expect(hostConfig(config, names[2]).workdir).toBeUndefined();
  expect(hostNames({ ...config, folder: "/work", host: "ssh box -i id" })).toEqual(["ssh box -i /work/id"]);
});

test("a line with no quotes ends at nightfit's next argument", () => {
  const [line, ...rest] = joinSshLine(
    "--host ssh -p 22022 root@203.0.113.7 -A -i /id a.csv --time 1h".split(" "),
  ).slice(1);
  expect([readSshLine(line), ...rest]).toEqual([{ address, key: "/id" }, "a.csv", "--time", "1h"]);
  expect(joinSshLine(["--host", "ssh", "a.csv"])).toEqual(["--host", "ssh", "a.csv"]);
});

test("any key's path survives, and any text gives a host or a clear refusal", () => {
  const paths = fc.stringMatching(/^\/[ -.0-[\]-~]{1,20}[a-z]$/);
  const survives = fc.property(paths, (key) => {
    const host = readSshLine(quote(["ssh", "-i", key, "me@box"]));
    expect([host, readSshLine(plainSshLine(host))]).toEqual([{ address: "me@box", key }, host]);
  });
  fc.assert(survives, { seed: 1 });
  const word = fc.oneof(fc.string(), fc.constantFrom("-p", "-i", "-o", "me@box", "--", "${", "'"));
  const clear = fc.property(fc.array(word), (words) => {
    try {
      readSshLine(`ssh ${words.join(" ")}`);
    } catch (error) {
      expect(error).toBeInstanceOf(UserFault);
    }
  });
  fc.assert(clear, { seed: 1, numRuns: 500 });
});
