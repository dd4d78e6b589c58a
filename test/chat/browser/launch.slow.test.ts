import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { homedir, hostname } from "node:os";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { signIn } from "../../../src/chat/browser/launch.ts";
import { freeProfile } from "../../../src/chat/browser/profile.ts";
import { UserFault } from "../../../src/faults.ts";
import { sparePort } from "../../../src/tracking/port.ts";
import { quiet, ROOT, scratch, waitFor } from "../../support/basics.ts";
import { browserPid, later, openChat, script, signal, unrulyChat } from "./fixtures.ts";

afterEach(() => vi.unstubAllEnvs());

const alive = (pid) => existsSync(`/proc/${pid}`) && readFileSync(`/proc/${pid}/cmdline`, "utf8") !== "";

async function expectFault(chat, message) {
  const error = await chat.check(signal).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UserFault);
  expect(error.message).toMatch(message);
  expect(error.message.split("\n").length).toBeLessThanOrEqual(2);
}

test.each([
  ["no browser", { executable: "/nowhere/chrome" }, /no browser at \/nowhere\/chrome/],
  ["a browser that does not start", { executable: "/bin/false" }, /did not start/],
  ["no display", { headless: false }, /`headless: true`/],
  ["Chrome's everyday profile", { profile: join(homedir(), ".config/google-chrome") }, /everyday profile/],
])("the check names %s", async (_, settings, message) => {
  vi.stubEnv("DISPLAY", "");
  vi.stubEnv("WAYLAND_DISPLAY", "");
  await expectFault((await unrulyChat(settings)).chat, message);
});

test("the check names a page or a browser that does not answer, and sending is only a setback", async () => {
  const { page, chat, config, say } = await unrulyChat();
  page.stop();
  await expectFault(chat, /Cannot load http:.*CONNECTION_REFUSED/);
  expect(await say()).toMatchObject({ kind: "down", sent: "no" });
  await expectFault(openChat({ ...config, cdp: `http://127.0.0.1:${await sparePort()}` }).chat, /No browser answers/);
});

test("signed out and headless, it names `nightfit login` and frees the profile for it", async () => {
  const { page, chat, config, say, again } = await unrulyChat({ quirks: { wall: true }, patience: { submit: 300 } });
  await expectFault(chat, /nightfit login mine/);
  expect(await say()).toMatchObject({ kind: "blocked", sent: "no", text: expect.stringContaining("nightfit login") });
  await freeProfile(config.profile, signal, 0);
  page.behave();
  expect(await again()).toMatchObject({ text: script(1) });
});

test("a profile in use is refused and left alone; a killed browser is started again", async () => {
  const { config, model, say } = await unrulyChat();
  await say();
  const pid = browserPid(config.profile);
  await expectFault(openChat(config).chat, `in use by process ${pid}`);
  expect(browserPid(config.profile)).toBe(pid);
  process.kill(pid, "SIGKILL");
  await waitFor(() => !alive(pid));
  expect(await say()).toMatchObject({ text: script(2) });
  expect(model.requests[1].messages).toHaveLength(3);
});

test("a live browser's lock is kept after the computer's name has changed", async () => {
  const profile = scratch();
  const browser = spawn(process.execPath, ["-e", "process.stdin.resume()", "--", `--user-data-dir=${profile}`]);
  later(() => browser.kill());
  symlinkSync(`its-name-at-home.local-${browser.pid}`, join(profile, "SingletonLock"));
  await expect(freeProfile(profile, signal, 0)).rejects.toThrow(`in use by process ${browser.pid}`);
});

test.each([`${hostname()}-${process.pid}`, "an-earlier-container-7"])("the stale lock %s is removed", async (lock) => {
  const profile = join(scratch(), "profile");
  mkdirSync(profile);
  symlinkSync(lock, join(profile, "SingletonLock"));
  await freeProfile(profile);
  expect(() => browserPid(profile)).toThrow(/ENOENT/);
});

test("Ctrl-C leaves the browser be, and the browser of a killed controller is ended by the next", async () => {
  const { config, say } = await unrulyChat();
  const arguments_ = ["--import", "tsx", "test/chat/browser/controller.ts", JSON.stringify(config)];
  const controller = spawn(process.execPath, arguments_, {
    cwd: ROOT,
    detached: true,
    stdio: ["pipe", "pipe", "inherit"],
  });
  later(() => controller.kill("SIGKILL"));
  let output = "";
  controller.stdout.on("data", (chunk) => {
    output += chunk;
  });
  controller.stdin.write("One.\n");
  await waitFor(() => output === "reply\n");
  const pid = browserPid(config.profile);
  process.kill(-controller.pid, "SIGINT");
  await waitFor(() => output.includes("interrupted"));
  controller.stdin.write("Two.\n");
  await waitFor(() => output === "reply\ninterrupted\nreply\n");
  expect(browserPid(config.profile)).toBe(pid);

  // Stopped, the browser cannot notice that its controller has gone.
  process.kill(pid, "SIGSTOP");
  controller.kill("SIGKILL");
  await once(controller, "exit");
  expect(await say()).toMatchObject({ text: script(3) });
  expect(alive(pid)).toBe(false);
});

test("`login` opens the page until the browser is closed, and a headed run uses the same profile", async () => {
  const screen = spawn("Xvfb", ["-displayfd", "1", "-nolisten", "tcp"], { stdio: ["ignore", "pipe", "ignore"] });
  later(() => screen.kill());
  const [number] = await once(screen.stdout, "data");
  vi.stubEnv("DISPLAY", `:${Number(number)}`);
  const { chat, config, page, folder, say } = await unrulyChat({ headless: false, profile: undefined });
  const signingIn = signIn("mine", config, quiet);
  await waitFor(() => page.loads.length > 0);
  process.kill(browserPid(join(folder, "profiles/mine")), "SIGINT");
  await signingIn;
  expect(await chat.check(signal)).toContain("no login wall");
  expect(await say()).toMatchObject({ text: script(1) });
  expect(alive(browserPid(join(folder, "profiles/mine")))).toBe(true);
});
