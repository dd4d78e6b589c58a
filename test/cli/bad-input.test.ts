import { copyFileSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../src/config/config.ts";
import { sparePort } from "../../src/tracking/port.ts";
import { ROOT, scratch } from "../support/basics.ts";
import { talking } from "../support/talk.ts";

const goal = ["run", "--goal", "Predict y"];
const closed = await sparePort();
const page = { kind: "browser", site: "llama-cpp", url: `http://127.0.0.1:${closed}` };

test.each([
  ["a wrong flag", [...goal, "--iteration", "3"], {}, /unknown option[\s\S]*--iterations/],
  ["a time with no unit", [...goal, "--time", "60"], {}, /--time must be a duration/],
  ["a count that is none", [...goal, "--iterations", "1.5"], {}, /--iterations must be a whole number/],
  ["an unknown metric", [...goal, "--metric", "f2"], {}, /--metric must be one of f1,/],
  ["a score out of reach", [...goal, "--metric", "f1", "--until", "90"], {}, /between 0 and 1/],
  ["no task", ["run"], {}, /--target.*--goal/],
  ["a flag of the other mode", [...goal, "--group", "id"], {}, /--group belongs to verified mode/],
  ["no chat for a goal", [...goal, "--chat", "none"], {}, /needs a chat/],
  ["an unknown chat", [...goal, "--chat", "apl"], {}, /no chat named apl. Did you mean api\?/],
  ["an unknown host", [...goal, "--host", "constructor"], {}, /no host named constructor/],
  ["a missing file", [...goal, "nothing.csv"], {}, /no file or folder nothing.csv/],
  ["a missing config", [...goal, "--config", "no.yaml"], {}, /no config file no.yaml/],
  ["a wrong key", goal, { budget: { iteratons: 3 } }, /no key budget.iteratons. Did you mean iterations\?/],
  ["a wrong value", goal, { install: 3 }, /install: must be on, off or a list/],
  ["an unknown price", [...goal, "--spend", "5"], {}, /price/],
  [
    "an unreachable host",
    goal,
    { host: "pod", hosts: { pod: { kind: "ssh", address: `me@127.0.0.1:${closed}` } } },
    /127.0.0.1/,
  ],
  ["a missing browser", goal, { chat: "page", chats: { page: { ...page, executable: "/no/chrome" } } }, /\/no\/chrome/],
  ["no display", goal, { chat: "page", chats: { page } }, /headless: true/],
  ["nothing to resume", ["resume"], {}, /holds no run/],
])("%s exits 2 with the cause, before any message", async (_, args, config, cause) => {
  const { model, nightfit, folder } = await talking([], config, { DISPLAY: "", WAYLAND_DISPLAY: "" });
  const { code, stderr } = await nightfit(...args);
  expect(stderr).toMatch(cause);
  expect(code).toBe(2);
  expect(stderr.trim().split("\n").length).toBeLessThanOrEqual(2);
  expect(model.prompts).toEqual([]);
  expect(existsSync(join(folder, "runs"))).toBe(false);
});

test("broken YAML names its line", () => {
  const file = join(scratch(), "config.yaml");
  writeFileSync(file, "chat: a\nchat: b\n");
  expect(() => loadConfig(file)).toThrow(/line 2/);
});

test("the shipped config works as it stands", () => {
  const file = join(scratch(), "config.yaml");
  copyFileSync(join(ROOT, "config.yaml"), file);
  expect(loadConfig(file)).toMatchObject({ chat: "none", host: "local", budget: { time: 8 * 3_600_000 } });
});

test("paths in a config count from its folder", () => {
  const folder = scratch();
  writeFileSync(join(folder, "c.yaml"), "hosts: { pod: { kind: ssh, address: pod, key: keys/id, workdir: work } }");
  expect(loadConfig(join(folder, "c.yaml")).hosts.pod).toMatchObject({ key: join(folder, "keys/id"), workdir: "work" });
});
