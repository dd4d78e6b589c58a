import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import ssh2 from "ssh2";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { UserFault } from "../../../src/faults.ts";
import { KnownHosts } from "../../../src/host/ssh/known-hosts.ts";
import { parseAddress } from "../../../src/host/ssh/route.ts";
import { sshTransport } from "../../../src/host/ssh/transport.ts";
import { sparePort } from "../../../src/tracking/port.ts";
import { quiet, scratch, waitFor } from "../../support/basics.ts";
import { makeKey, startSshd } from "../../support/sshd.ts";
import { folderOf, open, prepared, processes, run, signal } from "../support.ts";

const folder = scratch();
let sshd = null;

beforeAll(async () => {
  const second = makeKey(join(folder, "ecdsa_host_key"), { type: "ecdsa" });
  sshd = await startSshd(folder, { settings: [`HostKey ${second}`] });
});
afterAll(() => sshd.stop());
afterEach(() => vi.unstubAllEnvs());

/** The message of the UserFault that connecting must end in. */
async function fault(config, patient = false) {
  const error = await open(config)
    .connect(signal, patient)
    .catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UserFault);
  expect(error.message.split("\n").length).toBeLessThanOrEqual(2);
  return error.message;
}

test("names the cause and the fix when it cannot get in", async () => {
  const { config } = sshd;
  expect(await fault(sshd.via(await sparePort()))).toMatch(/Cannot reach .*ECONNREFUSED/);
  expect(await fault({ ...config, address: "-oProxyCommand=x" })).toContain("not an SSH address");
  expect(await fault({ ...config, key: join(folder, "absent") })).toContain("no key file");
  expect(await fault({ ...config, key: `${config.key}.pub` })).toContain("not a private key");
  expect(await fault({ ...config, key: makeKey(join(folder, "other")) }, true)).toMatch(/refused.*authorized_keys/s);
  expect(await fault({ ...config, workdir: join(config.key, "work") })).toContain("another `workdir`");
});

test("a server without SFTP is found at the start", async () => {
  const bare = await startSshd(scratch(), { sftp: false });
  onTestFinished(() => bare.stop());
  expect(await fault(bare.config)).toMatch(/no SFTP.*sshd_config/s);
});

test("a locked key works with its passphrase, or from the agent", async () => {
  const key = makeKey(join(folder, "locked"), { passphrase: "open sesame" });
  appendFileSync(sshd.authorizedKeys, readFileSync(`${key}.pub`));
  expect(await fault({ ...sshd.config, key })).toContain("NIGHTFIT_SSH_PASSPHRASE");
  vi.stubEnv("NIGHTFIT_SSH_PASSPHRASE", "open sesame");
  await open({ ...sshd.config, key }).connect(signal);

  vi.stubEnv("NIGHTFIT_SSH_PASSPHRASE", undefined);
  const socket = join(folder, "agent");
  const agent = spawn("ssh-agent", ["-D", "-a", socket], { stdio: "ignore" });
  onTestFinished(() => void agent.kill());
  await waitFor(() => existsSync(socket));
  vi.stubEnv("SSH_AUTH_SOCK", socket);
  execFileSync("ssh-add", ["-q", sshd.config.key]);
  await open({ ...sshd.config, key }).connect(signal);
});

test("an alias uses its IdentityAgent, the key that it names there, and its ProxyCommand", async () => {
  const home = join(scratch(), "Ann Lee");
  const file = (name) => join(home, name);
  mkdirSync(file(".ssh"), { recursive: true });
  const agent = spawn("ssh-agent", ["-D", "-a", file("agent")], { stdio: "ignore" });
  onTestFinished(() => void agent.kill());
  await waitFor(() => existsSync(file("agent")));
  // More keys come before the right one than a server will hear.
  const others = Array.from({ length: 7 }, (_, index) => makeKey(file(`key-${index}`)));
  const add = (...args) =>
    execFileSync("ssh-add", ["-q", ...args], { env: { ...process.env, SSH_AUTH_SOCK: file("agent") } });
  add(...others, sshd.config.key);
  writeFileSync(file("127.0.0.1.pub"), readFileSync(`${sshd.config.key}.pub`));
  writeFileSync(
    file("proxy.cjs"),
    "process.stdin.pipe(require('net').connect(process.argv[3] - 1, process.argv[2])).pipe(process.stdout)",
  );
  const proxy = [`Port ${sshd.port + 1}`, `ProxyCommand "${process.execPath}" "${file("proxy.cjs")}" %h %p`];
  const settings = (...lines) => {
    const always = ["HostName 127.0.0.1", `IdentityAgent "${file("agent")}"`, `UserKnownHostsFile "${file("known")}"`];
    writeFileSync(file(".ssh/config"), [...lines, ...proxy, ...always].join("\n"));
  };
  vi.stubEnv("HOME", home);
  const config = { kind: "ssh", address: "pod", workdir: sshd.config.workdir, python: sshd.config.python };

  settings("IdentityFile ~/%h.pub");
  const host = await prepared(config);
  expect((await run(host, "print('x' * 300_000)")).output).toHaveLength(300_001);
  expect(readFileSync(file("known"), "utf8")).toContain(`[127.0.0.1]:${sshd.port + 1}`);
  await host.close();
  await waitFor(() => processes(file("proxy.cjs")).length === 0, "the proxy to end");

  add("-d", ...others);
  settings("IdentityFile ~/key-0");
  await open(config).connect(signal);
  settings("IdentityFile ~/key-0", "IdentitiesOnly yes");
  expect(await fault(config)).toContain("refused the login");
  settings("ProxyCommand sh -c 'echo not signed in >&2; exit 1'");
  expect(await fault(config)).toContain("its ProxyCommand ended (not signed in)");
});

test.each(["password", "keyboard-interactive"])("logs in by %s", async (method) => {
  const server = new ssh2.Server({ hostKeys: [readFileSync(join(folder, "host_key"))] }, (client) => {
    client.on("error", () => {});
    client.on("session", (accept) => accept().on("sftp", (start) => start()));
    client.on("authentication", (login) => {
      const judge = (password) => (password === "hunter2" ? login.accept() : login.reject([method]));
      if (login.method !== method) login.reject([method]);
      else if (method === "password") judge(login.password);
      else login.prompt("Password:", ([answer]) => judge(answer));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const config = sshd.via(server.address().port);
  vi.stubEnv("NIGHTFIT_SSH_PASSWORD", "wrong");
  expect(await fault(config)).toContain("refused the login");
  vi.stubEnv("NIGHTFIT_SSH_PASSWORD", "hunter2");
  (await sshTransport(config, quiet)(signal)).close();
});

test("an alias goes through its ProxyJump, past a chatty login shell", async () => {
  const jump = await startSshd(scratch());
  onTestFinished(() => jump.stop());
  writeFileSync(join(folder, "home/.bashrc"), "echo Welcome; echo to the pod >&2\n");
  const knownHosts = join(scratch(), "known_hosts");
  const entry = (name, { port, config }) =>
    `Host ${name}\nHostName 127.0.0.1\nPort ${port}\nIdentityFile ${config.key}`;
  const lines = [entry("gate", jump), entry("pod", sshd), "ProxyJump gate", `Host *\nUserKnownHostsFile ${knownHosts}`];
  vi.stubEnv("HOME", folderOf({ ".ssh/config": lines.join("\n") }));
  const host = await prepared({ kind: "ssh", address: "pod", workdir: "~/work", python: sshd.config.python });
  expect((await run(host, "import os\nprint(os.getcwd())")).output).toContain(join(folder, "home/work/runs"));
  const names = readFileSync(knownHosts, "utf8").match(/^\S+/gm);
  expect(names).toEqual([`[127.0.0.1]:${jump.port}`, `[127.0.0.1]:${sshd.port}`]);
});

test("a first key is recorded; a hashed entry of any type is honoured; another key is refused", async () => {
  const knownHosts = join(scratch(), "known_hosts");
  const config = { ...sshd.config, knownHosts };
  const first = await prepared(config);
  expect(first.notices).toEqual([expect.stringMatching(/recorded its host key SHA256:/)]);
  const name = `[127.0.0.1]:${sshd.port}`;
  expect(execFileSync("ssh-keygen", ["-F", name, "-f", knownHosts], { encoding: "utf8" })).toContain("ssh-ed25519");

  const record = (key) => {
    writeFileSync(knownHosts, `${name} ${readFileSync(`${key}.pub`)}`);
    execFileSync("ssh-keygen", ["-H", "-f", knownHosts], { stdio: "ignore" });
  };
  record(join(folder, "ecdsa_host_key"));
  expect((await prepared(config)).notices).toEqual([]);
  record(sshd.config.key);
  const message = await fault(config, true);
  expect(message).toContain("has changed");
  execFileSync("sh", ["-c", message.split("accept it with: ")[1]], { stdio: "ignore" });
  await open(config).connect(signal);
});

test("reads known_hosts patterns and markers", () => {
  const file = join(scratch(), "known_hosts");
  function keysFor(text, knownAs) {
    writeFileSync(file, text);
    return new KnownHosts(quiet).keys({ knownAs, knownHosts: [file] });
  }
  const text = "# a t K0\n*.lan,!b.lan t K1\n@revoked * t K2\n@cert-authority * t K3\r\n[a.lan]:23 t K4 note\n";
  const keys = (name) => keysFor(text, name).map(({ key, revoked }) => (revoked ? `-${key}` : key));
  expect([keys("A.lan"), keys("b.lan"), keys("[a.lan]:23")]).toEqual([["K1", "-K2"], ["-K2"], ["-K2", "K4"]]);
  const line = fc.string({ unit: fc.constantFrom(..."a1|*?![]\\(,@# \n") });
  fc.assert(
    fc.property(line, (junk) => keysFor(`${junk}\nhost t KEY`, "host").at(-1).key === "KEY"),
    { seed: 1 },
  );
});

test("reads addresses", () => {
  expect(parseAddress("me@[::1]:2222")).toEqual({ user: "me", host: "::1", port: 2222 });
  expect(() => parseAddress("me@pod:70000")).toThrow(UserFault);
  const word = fc.stringMatching(/^[a-z0-9][a-z0-9.-]{0,9}$/);
  fc.assert(
    fc.property(word, word, fc.integer({ min: 1, max: 65535 }), (user, host, port) => {
      expect(parseAddress(`${user}@${host}:${port}`)).toEqual({ user, host, port });
    }),
    { seed: 1 },
  );
});
