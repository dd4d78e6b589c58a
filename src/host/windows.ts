import { execFile, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { closeSync, existsSync } from "node:fs";
import { cp, mkdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { availableParallelism, totalmem } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { UserFault } from "../faults.ts";
import { lockFolder } from "../lock.ts";
import type { Progress } from "../progress.ts";
import { oneLine } from "../text.ts";
import type { Settings } from "./agent.ts";
import type { Host, HostInfo, Job, JobEnd } from "./host.ts";
import { requirementsFault } from "./requirements.ts";

/** The launcher that python.org installs, and then the names of other installs. */
const PYTHONS = ["py", "python", "python3"];
const ABOUT = `import json, os, platform, site, sys
assert sys.version_info >= (3, 10)
print(json.dumps({"path": sys.executable, "version": platform.python_version(), "sites": site.getsitepackages(), "windows": os.name == "nt"}))`;
const BORROW = `import json, pathlib, sys, sysconfig
lines = [f"import site; site.addsitedir({path!a})\\n" for path in json.loads(sys.argv[1])]
pathlib.Path(sysconfig.get_path("purelib"), "nightfit-overlay.pth").write_text("".join(lines))`;
const INHERITED =
  /^(PATH(EXT)?|SYSTEM(ROOT|DRIVE)|WINDIR|COMSPEC|USER(NAME|PROFILE)|(LOCAL)?APPDATA|TE?MP|HOME|HF_HOME)$/i;

interface Python {
  path: string;
  version: string;
  sites: string[];
  windows: boolean;
}

function cannotTrain(): never {
  throw new UserFault(
    "The local host cannot train on Windows.\nName an SSH, Slurm or E2B host with --host, or run nightfit in WSL.",
  );
}

/**
 * The local host on Windows, where the agent cannot run: it needs fork, flock and process groups. This one makes a
 * named environment and runs a program to its end in it, which is what `predict` and MLflow's server need.
 */
export class WindowsHost implements Host {
  readonly name: string;
  readonly #root: string;
  readonly #jobs = new Map<string, { end: Promise<JobEnd>; output: Buffer[] }>();
  #python = "";

  constructor(
    private settings: Settings,
    private progress: Progress,
  ) {
    this.name = settings.name;
    this.#root = join(settings.workdir, "runs", settings.run);
  }

  async connect() {
    const { environment, sandbox } = this.settings;
    if (environment === "default") cannotTrain();
    if (sandbox === "off" || sandbox === "optional") return;
    throw new UserFault(
      "A chat's code could reach all your files, since nightfit has no sandbox on Windows.\n" +
        "Run nightfit in WSL, or accept that in config.yaml with `hosts: { local: { kind: local, sandbox: false } }`.",
    );
  }

  async prepare(requirements: string[], signal: AbortSignal): Promise<HostInfo> {
    await this.connect();
    const { workdir, environment, overlay } = this.settings;
    const refused = requirementsFault(requirements);
    if (refused) throw new UserFault(refused);
    const base = await this.#findPython(signal);
    const key = createHash("sha256").update([base.path, base.version, overlay, requirements].join()).digest("hex");
    const folder = join(workdir, "envs", `${environment}-${key.slice(0, 8)}`);
    this.#python = join(folder, base.windows ? "Scripts/python.exe" : "bin/python");
    let lock = lockFolder(folder);
    for (; lock === undefined; lock = lockFolder(folder)) await sleep(200, undefined, { signal });
    try {
      if (!existsSync(join(folder, "made"))) await this.#create(base, folder, requirements, signal);
    } finally {
      closeSync(lock);
    }
    const sizes = { cores: availableParallelism(), memory: totalmem(), diskFree: 0 };
    return { ...sizes, gpus: [], python: base.version, packages: {}, warnings: [] };
  }

  async #findPython(signal: AbortSignal): Promise<Python> {
    const names = this.settings.overlay ? [this.settings.python] : PYTHONS;
    for (const name of names) {
      // With no Python installed, `python` is a stub that offers the Microsoft Store and fails.
      const said = await python(name, ["-c", ABOUT], signal).catch(() => signal.throwIfAborted());
      if (said) return JSON.parse(said);
    }
    throw new UserFault(
      `Cannot run Python 3.10 or later as ${names.join(" or ")}.\nInstall it from python.org, or name one in NIGHTFIT_PYTHON.`,
    );
  }

  async #create(base: Python, folder: string, requirements: string[], signal: AbortSignal): Promise<void> {
    this.progress.doing(`Setting up Python on ${this.name}`);
    try {
      await python(base.path, ["-m", "venv", folder], signal);
      if (this.settings.overlay) await python(this.#python, ["-c", BORROW, JSON.stringify(base.sites)], signal);
      const install = ["-m", "pip", "install", "--quiet", "--no-input", "--disable-pip-version-check"];
      await python(this.#python, [...install, "--only-binary", ":all:", "--", "pip", ...requirements], signal);
    } catch (error) {
      signal.throwIfAborted();
      const cause = oneLine((error as { stderr?: string }).stderr?.trim().split("\n").at(-1) || String(error), 300);
      throw new UserFault(
        `Cannot set up Python ${base.version} on ${this.name}: ${cause}\nCheck the connection, or name another Python in NIGHTFIT_PYTHON.`,
      );
    }
    await writeFile(join(folder, "made"), "");
  }

  async put(local: string, path: string) {
    await cp(local, join(this.#root, path), { recursive: true, dereference: true });
  }

  async start({ id, files, argv, seconds }: Job, signal: AbortSignal) {
    const cwd = join(this.#root, "jobs", id);
    await mkdir(cwd, { recursive: true });
    for (const [name, text] of Object.entries(files)) await writeFile(join(cwd, name), text);
    const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
    const env = { ...Object.fromEntries(inherited), PYTHONUTF8: "1", MPLBACKEND: "Agg" };
    const [began, output] = [Date.now(), [] as Buffer[]];
    const child = spawn(this.#python, ["-u", ...argv], {
      cwd,
      env,
      signal,
      timeout: 1000 * seconds,
      windowsHide: true,
    });
    child.stdin.end();
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => output.push(chunk));
    const end = once(child, "close").then(([code]): JobEnd => {
      const kind = child.killed ? "timeout" : "exited";
      return { kind, code: code ?? 1, seconds: (Date.now() - began) / 1000, peakMemory: 0 };
    });
    this.#jobs.set(id, { end, output });
  }

  async follow(id: string, offset: number, onOutput: (chunk: Buffer) => void) {
    const { end, output } = this.#jobs.get(id) ?? cannotTrain();
    return end.finally(() => onOutput(Buffer.concat(output).subarray(offset)));
  }

  async read(path: string, maxBytes: number) {
    const info = await stat(join(this.#root, path)).catch(() => null);
    if (!info?.isFile()) return null;
    if (info.size > maxBytes) throw new RangeError(`${path} has more than ${maxBytes} bytes.`);
    return readFile(join(this.#root, path));
  }

  async remove(paths: string[]) {
    for (const path of paths) await rm(join(this.#root, path), { recursive: true, force: true, maxRetries: 5 });
  }

  async close() {}
  stop = async () => null;
  install = cannotTrain;
  useData = cannotTrain;
  cancel = cannotTrain;
  list = cannotTrain;
  fetch = cannotTrain;
  diskFree = cannotTrain;
  watch = cannotTrain;
  serve = cannotTrain;
  snapshot = cannotTrain;
}

async function python(program: string, args: string[], signal: AbortSignal): Promise<string> {
  return (await promisify(execFile)(program, args, { signal, windowsHide: true, maxBuffer: 2 ** 26 })).stdout;
}
