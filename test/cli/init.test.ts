import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { quote } from "shell-quote";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { PYTHON, ROOT, scratch, waitFor } from "../support/basics.ts";
import { startModel } from "../support/model.ts";
import { project, scoring } from "../support/nightfit.ts";
import { startSshd } from "../support/sshd.ts";

function newUser() {
  const user = project(scratch(), {}, { DISPLAY: "", WAYLAND_DISPLAY: "" });
  rmSync(join(user.folder, "config.yaml"));
  return user;
}

test("flags alone give a config that passes the doctor", async () => {
  const [sshd, model] = [await startSshd(scratch()), await startModel(() => scoring(0.5))];
  onTestFinished(() => Promise.all([sshd.stop(), model.stop()]));
  const { nightfit, read } = newUser();
  const { key, knownHosts, workdir, address } = sshd.config;
  const line = `ssh ${sshd.user}@127.0.0.1 -p ${sshd.port} -i ${key} -L 8080:localhost:8080 -o UserKnownHostsFile=${knownHosts}`;
  const chat = ["--chat", "openai", "--url", model.url, "--model", "scripted"];
  const host = ["--host", ...line.split(" "), "--workdir", workdir, "--python", PYTHON];
  const made = await nightfit("init", ...chat, ...host, "--mlflow", "off", "--time", "2h");
  expect(made.all).toMatch(
    /Wrote config.yaml.[\s\S]*ok +a message to openai[\s\S]*ok +a file round trip[\s\S]*Next: nightfit run/,
  );
  expect(made.code).toBe(0);
  expect(parse(read("config.yaml"))).toEqual({
    ...{ chat: "openai", host: "pod", mlflow: "off", budget: { time: "2h" } },
    chats: { openai: { kind: "openai", model: "scripted", baseUrl: model.url } },
    hosts: { pod: { kind: "ssh", address, key, knownHosts, workdir, python: PYTHON } },
  });
  expect(existsSync(fileURLToPath(/\$schema=(\S+)/.exec(read("config.yaml"))[1]))).toBe(true);
});

test("a config that exists is changed in place or replaced, and each earlier one is kept", async () => {
  const { nightfit, read, write } = newUser();
  const mine = "# my notes\nhost: pod\nshare: schema\nhosts:\n  pod: { kind: ssh, address: old, key: old, slots: 2 }\n";
  write("config.yaml", mine);
  await nightfit("init", "--no-doctor", "--host", "ssh -p 22022 root@203.0.113.7 -L 8080:localhost:8080");
  const second = read("config.yaml");
  expect(second).toMatch(/^# yaml-language-server: .*\n# my notes\n/);
  const pod = {
    kind: "ssh",
    address: "root@203.0.113.7:22022",
    slots: 2,
    workdir: "/workspace/nightfit",
  };
  expect(parse(second)).toEqual({ host: "pod", share: "schema", hosts: { pod } });

  write("config.yaml", "chat: [");
  expect((await nightfit("init", "--no-doctor")).all).toContain("kept as config.yaml.2.bak");
  expect([read("config.yaml.bak"), read("config.yaml.2.bak")]).toEqual([mine, "chat: ["]);
  expect(parse(read("config.yaml"))).toMatchObject({ chat: "none", host: "local" });
});

test.each([
  [["--chat", "anthropic"], /Which model\? Add --model/],
  [["--chat", "opnai"], /Did you mean openai\?/],
  [["--model", "m"], /--model needs --chat with an API/],
])("%j exits 2 and writes nothing", async (args, cause) => {
  const { nightfit, folder } = newUser();
  expect(await nightfit("init", "--no-doctor", ...args)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(cause),
  });
  expect(readdirSync(folder)).toEqual([]);
});

test.each([
  ["are answered, and a wrong answer is asked again", "90m\r", 0],
  ["are given up with Ctrl-C", "\x03", 130],
])("in a terminal, the questions %s", async (_, last, code) => {
  const { folder, read } = newUser();
  const command = `stty cols 120 rows 40; ${quote([process.execPath, join(ROOT, "dist/cli/main.js"), "init", "--no-doctor"])}`;
  const terminal = spawn("script", ["-qec", command, "/dev/null"], {
    cwd: folder,
    env: { ...process.env, NO_COLOR: "1" },
  });
  onTestFinished(() => terminal.kill());
  const ended = once(terminal, "close");
  let screen = "";
  terminal.stdout.on("data", (chunk) => {
    screen += chunk;
  });
  for (const [question, keys] of [
    ["Who writes", "\x1b[B\r"],
    ["API's address", "127.0.0.1:11434/v1\r"],
    ["Which model", "qwen\r"],
    ["Where do", "ssh abc-1@ssh.runpod.io -i ~/.ssh/id_ed25519\r"],
    ["exposed TCP", "\x15ssh root@203.0.113.7 -p 22022 -i ~/.ssh/id_ed25519\r"],
    ["Which folder", "\r"],
    ["Which Python", "\r"],
    ["Which command", "runpodctl stop pod $RUNPOD_POD_ID\r"],
    ["cost an hour", "$0.69\r"],
    ["MLflow:", "\r"],
    ["How long", last],
  ]) {
    await waitFor(() => screen.includes(question), question, 30_000);
    terminal.stdin.write(keys);
  }
  expect((await ended)[0]).toBe(code);
  expect(screen).not.toMatch(/\[3\dm/);
  if (code) return expect(readdirSync(folder)).toEqual([]);
  expect(parse(read("config.yaml"))).toMatchObject({
    budget: { time: "90m" },
    chats: { openai: { model: "qwen", baseUrl: "http://127.0.0.1:11434/v1" } },
    hosts: {
      pod: {
        address: "root@203.0.113.7:22022",
        key: "~/.ssh/id_ed25519",
        stop: "runpodctl stop pod $RUNPOD_POD_ID",
        pricePerHour: 0.69,
      },
    },
  });
});
