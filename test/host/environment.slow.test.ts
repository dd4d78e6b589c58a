import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, realpathSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { UserFault } from "../../src/faults.ts";
import { PYTHON, scratch, waitFor } from "../support/basics.ts";
import { open, prepared, processes, run, signal } from "./support.ts";

const WHEELS = `import zipfile
made = [("tiny", "1.0", ""), ("tiny", "2.0", ""), ("onnumpy", "1.0", "numpy"), ("torch", "3.0+cu128", ""), ("torch", "4.0", "")]
for name, version, needs in [*made, ("torchvision", "1.0", "torch==3.0"), ("torchvision", "2.0", "torch==4.0")]:
    needs = needs and f"Requires-Dist: {needs}\\n"
    with zipfile.ZipFile(f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{name}.py", f"VERSION = '{version}'")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n{needs}")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(f"{info}/RECORD", "".join(f"{file},,\\n" for file in [*wheel.namelist(), f"{info}/RECORD"]))`;

const wheels = scratch();
const config = () => ({ kind: "local", workdir: scratch(), python: PYTHON });
let state = "up";
let requests = 0;
let url = null;

const index = createServer((request, response) => {
  requests++;
  if (state === "down") return request.socket.destroy();
  if (state === "stalled") return;
  const [, folder, name] = request.url.split("/");
  if (folder === "files") return response.end(readFileSync(join(wheels, name)));
  const files = readdirSync(wheels).filter((file) => file.startsWith(`${name}-`));
  response.writeHead(files.length ? 200 : 404, { "content-type": "text/html" });
  response.end(files.map((file) => `<a href="/files/${file}">${file}</a>`).join(""));
});

beforeAll(async () => {
  execFileSync(PYTHON, ["-c", WHEELS], { cwd: wheels });
  await once(index.listen(0, "127.0.0.1"), "listening");
  url = `http://127.0.0.1:${index.address().port}/simple`;
  const variables = { PIP_INDEX_URL: url, PIP_RETRIES: "1", PIP_NO_CACHE_DIR: "1", UV_CACHE_DIR: scratch() };
  for (const [name, value] of Object.entries({ ...variables, UV_DEFAULT_INDEX: url })) vi.stubEnv(name, value);
  vi.stubEnv("PIP_FIND_LINKS", undefined);
});
afterAll(() => {
  index.closeAllConnections();
  index.close();
});

test("an overlay gets only what is missing, reaches warm jobs, and is shared between runs", async () => {
  const shared = config();
  const host = await prepared(shared);
  const script = "import onnumpy, numpy\nprint(onnumpy.__file__, numpy.__file__)";
  const how = { preload: ["onnumpy"] };
  expect((await run(host, script, how)).output).toContain("No module named 'onnumpy'");
  const other = await prepared(shared);
  const both = await Promise.all([host, other].map((each) => each.install(["onnumpy~=1.0"], signal)));
  expect(both.map(({ ok, output }) => [ok, output.includes("Successfully installed")]).sort()).toEqual([
    [true, false],
    [true, true],
  ]);
  const [added, borrowed] = (await run(host, script, how)).output.split(" ");
  expect(added.startsWith(shared.workdir)).toBe(true);
  expect(borrowed.startsWith(realpathSync(dirname(dirname(PYTHON))))).toBe(true);
  const before = requests;
  expect((await open(shared).prepare(["onnumpy~=1.0", "numpy>=1"], signal)).packages.onnumpy).toBe("1.0");
  expect(requests).toBe(before);
});

test("another version goes into a named environment, and the user's own is left alone", async () => {
  const own = scratch();
  execFileSync(PYTHON, ["-m", "venv", "--without-pip", own]);
  const python = join(own, "bin/python");
  execFileSync(join(dirname(PYTHON), "uv"), [
    "pip",
    "install",
    "-q",
    "--python",
    python,
    join(wheels, "tiny-1.0-py3-none-any.whl"),
  ]);
  const files = () => readdirSync(own, { recursive: true }).sort();
  const before = files();
  const shared = { ...config(), python };
  const pinned = open(shared, { environment: "pinned" });
  expect((await pinned.prepare(["tiny==2.0"], signal)).packages.tiny).toBe("2.0");
  const script = "import tiny\nprint(tiny.VERSION)";
  expect((await run(pinned, script)).output).toBe("2.0\n");
  expect((await run(await prepared(shared), script)).output).toBe("1.0\n");
  expect(files()).toEqual(before);
});

test("no install shadows the user's torch, not even a script's own", async () => {
  const own = scratch();
  execFileSync(PYTHON, ["-m", "venv", "--without-pip", own]);
  const site = join("lib", readdirSync(join(own, "lib"))[0], "site-packages");
  execFileSync(PYTHON, ["-m", "zipfile", "-e", join(wheels, "torch-3.0+cu128-py3-none-any.whl"), join(own, site)]);
  symlinkSync(join(PYTHON, "../..", site, "pip"), join(own, site, "pip"));
  const host = await prepared({ ...config(), python: join(own, "bin/python"), sandbox: false });

  expect((await host.install(["torchvision"], signal)).ok).toBe(true);
  expect(await host.install(["torch>=4"], signal)).toEqual({ ok: false, output: expect.stringContaining("is kept") });
  const script = `import os
os.system("pip install -q --disable-pip-version-check -i ${url} torch==4.0")
import torch, torchvision
print(torch.VERSION, torchvision.VERSION)`;
  expect((await run(host, script)).output).toMatch(/conflict[\s\S]*\n3\.0\+cu128 1\.0\n$/);
});

test("with no python named, makes a whole environment", async () => {
  vi.stubEnv("PATH", `${dirname(PYTHON)}:${process.env.PATH}`);
  const host = open({ kind: "local", workdir: scratch() });
  expect((await host.prepare(["tiny"], signal)).packages).toEqual({ tiny: "2.0" });
  expect((await run(host, "import tiny\nprint(tiny.VERSION)")).output).toBe("2.0\n");
  await expect(host.prepare(["absent"], signal)).rejects.toThrow(/Cannot set up Python on box.*absent/);
});

test("refuses what is not a plain requirement, and reports a package that does not exist", async () => {
  const host = await prepared(config());
  await expect(host.prepare(["--pre"], signal)).rejects.toThrow(UserFault);
  expect(await host.install(["./a"], signal)).toEqual({ ok: false, output: expect.stringContaining("not a plain") });
  expect(await host.install(["absent"], signal)).toEqual({ ok: false, output: expect.stringContaining("absent") });
});

test("an install ends with its signal, and waits out a dead index", async () => {
  const shared = config();
  const host = await prepared(shared);
  const deadline = new AbortController();
  const before = requests;
  state = "stalled";
  const aborted = expect(host.install(["tiny"], deadline.signal)).rejects.toThrow(/abort/);
  await waitFor(() => requests > before);
  deadline.abort();
  await aborted;
  await waitFor(() => processes(shared.workdir, "pip").length === 0);

  state = "down";
  const installing = host.install(["tiny"], signal);
  await waitFor(() => host.notices.some((text) => text.includes("package index")));
  state = "up";
  expect((await installing).ok).toBe(true);
});
