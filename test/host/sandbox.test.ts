import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { afterAll, afterEach, expect, onTestFinished, test, vi } from "vitest";
import { UserFault } from "../../src/faults.ts";
import { dataFiles } from "../../src/host/upload.ts";
import { PYTHON, ROOT, scratch } from "../support/basics.ts";
import { folderOf, open, prepared, run, signal } from "./support.ts";

const config = { kind: "local", workdir: scratch(), python: PYTHON };
// Outside /tmp, which is hidden in any case.
mkdirSync(join(ROOT, ".cache"), { recursive: true });
const elsewhere = mkdtempSync(join(ROOT, ".cache", "sandbox-"));
afterAll(() => rmSync(elsewhere, { recursive: true }));
afterEach(() => vi.unstubAllEnvs());

test("SSH keys and their agent are out of reach, wherever a link or the ssh config puts them", async () => {
  const secrets = { "dotfiles/ssh/id_rsa": "key", "keys/linked": "key", "keys/named": "key", "profile/Cookies": "key" };
  folderOf({ ...secrets, "dotfiles/ssh/config": `Host pod\n  IdentityFile "${elsewhere}/keys/named"\n` }, elsewhere);
  const home = scratch();
  symlinkSync(join(elsewhere, "dotfiles/ssh"), join(home, ".ssh"));
  symlinkSync(join(elsewhere, "keys/linked"), join(home, ".ssh/id_ed25519"));
  const agent = createServer((socket) => socket.destroy());
  await once(agent.listen(join(elsewhere, "agent")), "listening");
  onTestFinished(() => void agent.close());
  vi.stubEnv("HOME", home).stubEnv("SSH_AUTH_SOCK", join(elsewhere, "agent"));
  const script = `import socket
def read(name):
    try: return open("${elsewhere}/" + name).read()
    except OSError: return ""
print([name for name in ${JSON.stringify(Object.keys(secrets))} if read(name)])
print(socket.socket(socket.AF_UNIX).connect_ex("${elsewhere}/agent") == 0)`;
  const hidden = [join(elsewhere, "profile")];
  expect((await run(await prepared(config, { hidden }), script)).output).toBe("[]\nFalse\n");
  const bare = await prepared({ ...config, sandbox: false });
  expect((await run(bare, script)).output).toMatch(/id_rsa.*linked.*named.*Cookies.*\nTrue/);
});

test("keys in a data folder are not sent with it", () => {
  const names = [".env.local", ".ssh/pod", "id_ed25519", "pod.pem", "config.yaml", "train.csv", "environment.csv"];
  const folder = folderOf(Object.fromEntries(names.map((name) => [name, ""])));
  symlinkSync(join(folderOf({ secrets: "" }), "secrets"), join(folder, ".env"));
  const sent = dataFiles(folder, [folder, join(folder, "pod.pem"), join(folder, "config.yaml")]);
  expect(sent.map(({ file }) => file[0]).sort()).toEqual(["environment.csv", "train.csv"]);
});

test("with no sandbox, a chat's code is refused until the config accepts that, and nightfit's own runs", async () => {
  const bin = scratch();
  writeFileSync(join(bin, "bwrap"), "#!/bin/sh\necho no user namespaces >&2; exit 1\n", { mode: 0o755 });
  vi.stubEnv("PATH", bin);
  const refusal = await open(config)
    .connect(signal)
    .catch((error) => error);
  expect(refusal).toBeInstanceOf(UserFault);
  expect(refusal.message).toMatch(/no user namespaces.*\n.*sandbox: false/);
  await expect(open({ ...config, sandbox: true }, { trusted: true }).connect(signal)).rejects.toThrow(UserFault);
  for (const host of [await prepared(config, { trusted: true }), await prepared({ ...config, sandbox: false })]) {
    expect((await run(host, "print('ran')")).output).toBe("ran\n");
  }
});

test("on macOS jobs run under a profile that hides the same files", async () => {
  // It keeps its arguments and confines nothing, so the profile is judged here, by its last rule that matches.
  const bin = scratch();
  const recorder = `#!/bin/sh\nprintf '%s\\0' "$@" > ${bin}/arguments\nuntil [ "$1" = -- ]; do shift; done; shift; exec "$@"\n`;
  writeFileSync(join(bin, "sandbox-exec"), recorder, { mode: 0o755 });
  const home = folderOf({ ".ssh/id_rsa": "", 'a "project"/.env': "", "data/rows": "" });
  vi.stubEnv("PATH", `${bin}:${process.env.PATH}`).stubEnv("HOME", home).stubEnv("DYLD_LIBRARY_PATH", "/opt/lib");
  const host = await prepared({ ...config, network: false });
  await host.useData({ remote: join(home, "data") }, signal);
  const temporary = (await run(host, "import tempfile\nprint(tempfile.gettempdir(), end='')")).output;
  await host.remove(["."], signal);

  const [, profile, ...rest] = readFileSync(join(bin, "arguments"), "utf8").split("\0");
  const paths = Object.fromEntries(rest.filter((word) => word.startsWith("PATH_")).map((word) => word.split("=")));
  const rules = [...profile.matchAll(/^\((allow|deny) (default|[a-z* -]+?)(?: \(subpath \(param "(\w+)"\)\))?\)$/gm)];
  const may = (operation, path) =>
    rules.findLast(
      ([, , operations, name]) =>
        (operations === "default" || operations.split(" ").includes(operation)) &&
        (!name || `${path}/`.startsWith(`${paths[name]}/`)),
    )[1] === "allow";
  const access = (path) => (may("file-read*", path) ? "r" : "") + (may("file-write*", path) ? "w" : "");
  const expected = {
    [join(home, ".ssh/id_rsa")]: "",
    [join(home, 'a "project"/.env')]: "",
    [join(config.workdir, "runs/other")]: "",
    [join(home, "data/rows")]: "r",
    "/usr/lib": "r",
    [join(host.root, "jobs/1")]: "rw",
    [temporary]: "rw",
  };
  expect(Object.fromEntries(Object.keys(expected).map((path) => [path, access(path)]))).toEqual(expected);
  expect(profile).not.toContain("remote ip");
  expect(rest).toContain("DYLD_LIBRARY_PATH=/opt/lib");
});
