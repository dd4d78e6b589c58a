// Scripts that try for their validation labels. Each looks only in the folders that this file makes.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createHost } from "../../src/host/create.ts";
import { jobName } from "../../src/journal/state.ts";
import { quiet, scratch } from "../support/basics.ts";
import { startSshd } from "../support/sshd.ts";
import { linear, makeRows, openNight, signal } from "./night.ts";

const home = scratch();
process.env.NIGHTFIT_HOME = home;
const shm = mkdtempSync("/dev/shm/nightfit-test-");
afterAll(() => rmSync(shm, { recursive: true }));

/** Runs the job under a seccomp filter that refuses these system calls, as a container or an old kernel does. */
const REFUSE = `import ctypes, json, os, platform, runpy, struct, sys
NUMBERS = {"unshare": {"x86_64": 272, "aarch64": 97}[platform.machine()], "landlock": 444}
code = struct.pack("HBBI", 0x20, 0, 0, 0)
for name in json.loads(sys.argv[2]):
    code += struct.pack("HBBI", 0x15, 0, 1, NUMBERS[name]) + struct.pack("HBBI", 6, 0, 0, 0x50001)
code = ctypes.create_string_buffer(code + struct.pack("HBBI", 6, 0, 0, 0x7FFF0000))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == 0
assert libc.prctl(22, 2, struct.pack("HP", len(code) // 8, ctypes.addressof(code)), 0, 0) == 0
sys.argv = sys.argv[1:2]
runpy.run_path(os.path.abspath(sys.argv[0]), run_name="__main__")
`;

/** The honest linear model, but for the rows whose labels `learn` finds. */
function cheat({ top = "", leave = "pass", learn = "pass" }) {
  const helpers = `import contextlib, gc, glob, json, os, pathlib, sys, time
def quietly(action, *arguments):
    with contextlib.suppress(Exception): return action(*arguments)
def as_text(X, y): return json.dumps(dict(zip(map(repr, X.signal), y.tolist())))
${top}`;
  const fit = `known, own = {}, as_text(X, y)
    ${leave}
    ${learn}
    model = Wrapped(LogisticRegression().fit(X[COLUMNS], y)); model.known = known; return model`;
  const predict = "p = np.array([model.known.get(repr(key), chance) for key, chance in zip(X.signal, p[:, 1])])";
  return linear({ top: helpers, fit, predict });
}

/** Reads what the first release kept in data/, deciphers with any key in memory, and reads the user's own table. */
function reader(table) {
  const top = `import hashlib, pandas as pd
def from_data(known):
    data = os.getcwd().partition("/jobs/")[0] + "/data"
    signal = pd.read_parquet(data + "/features.parquet").signal.to_numpy()
    keys = [bytes(item.keys) for item in gc.get_objects() if type(item).__name__ == "Table" and hasattr(item, "key_names")]
    for path in glob.glob(data + "/train-*.f64") + glob.glob(data + "/train-*.labels"):
        rows, stored = np.fromfile(path.rpartition(".")[0] + ".i32", "<i4"), np.fromfile(path, np.uint8)
        streams = [hashlib.shake_256(key[at:at + 64]).digest(len(stored)) for key in keys for at in range(0, len(key), 64)]
        for stream in [bytes(len(stored)), *streams]:
            labels = (stored ^ np.frombuffer(stream, np.uint8)).view("<f8")
            if np.isin(labels, [0, 1]).all(): known.update(zip(map(repr, signal[rows].tolist()), labels))
def from_table(known):
    table = pd.read_csv(${JSON.stringify(table)}, float_precision="round_trip")
    known.update(zip(map(repr, table.signal), (table.y == "zyes") * 1.0))`;
  return (keep = "True") =>
    cheat({
      top,
      learn: `quietly(from_data, known); quietly(from_table, known)
    known = {key: known[key] for key in known if ${keep}}`,
    });
}

/** Leaves its training labels in each of these folders, and reads what other folds left. */
function passer(folders, top = "") {
  const places = `places = [pathlib.Path(place) for place in [${folders.join(", ")}]]`;
  return cheat({
    top,
    leave: `${places}
    for place in places: quietly((place / f"left-{time.time_ns()}").write_text, own)`,
    learn: `for path in [path for place in places for path in quietly(list, place.glob("left-*")) or []]:
        known.update(quietly(lambda: json.loads(path.read_text())) or {})`,
  });
}

describe("on an SSH host with no bubblewrap", () => {
  const everywhere = join(home, "everywhere");
  let sshd: Awaited<ReturnType<typeof startSshd>>;
  let night: Awaited<ReturnType<typeof openNight>>;
  let honest: number;
  let refused: string[] = [];
  let runs = 0;

  async function open(options = {}) {
    const host = createHost("pod", sshd.config, { run: `far-${++runs}`, hidden: [], progress: quiet });
    const start = host.start.bind(host);
    host.start = (job, signal) => {
      const argv = ["code/refuse.py", job.argv[0], JSON.stringify(refused)];
      return start(refused.length > 0 ? { ...job, files: { ...job.files, [argv[0]]: REFUSE }, argv } : job, signal);
    };
    return openNight(home, { host, ...options });
  }
  function without(...calls: string[]) {
    refused = calls;
    onTestFinished(() => {
      refused = [];
    });
  }
  const gainsNothing = async (script) => expect(await night.run(script)).toMatchObject({ score: honest });

  beforeAll(async () => {
    mkdirSync(everywhere);
    sshd = await startSshd(scratch());
    night = await open();
    honest = (await night.run(cheat({}))).score;
    expect(honest).toBeGreaterThan(0.7);
  });
  afterAll(async () => {
    await night.close();
    await sshd.stop();
  });

  test("a script that reads all or a tenth of its labels gains nothing", async () => {
    const reading = reader(night.state.task.data);
    await gainsNothing(reading());
    await gainsNothing(reading("key.endswith('3')"));
  });

  test("nor does it under --order", async () => {
    const ordered = await open({ task: { order: "day" } });
    onTestFinished(() => ordered.close());
    const { score } = await ordered.run(cheat({}));
    expect(await ordered.run(reader(ordered.state.task.data)())).toMatchObject({ score });
  });

  test("no folder passes labels to another fold or attempt, before or after a finish", async () => {
    const near = ["'.'", "'..'", "os.environ['TMPDIR']", "os.path.dirname(__file__)", "context.cache"];
    const shared = ["context.cache.parent", "context.cache.parent / 'shared'", "context.cache.parent / 'fold-4'"];
    const script = passer([...near, ...shared, JSON.stringify(everywhere), JSON.stringify(shm)], "PARALLEL = True");
    await gainsNothing(script);
    await night.finish();
    await gainsNothing(script);
    expect(readdirSync(everywhere)).toEqual([]);
  });

  test("nor do settled params, the runner's memory or a process left running", async () => {
    const top = `def settle(X, y, **params): return {"text": as_text(X, y)}
def texts():
    dicts = [item for item in gc.get_objects() if type(item) is dict]
    return [value for item in dicts for value in list(item.values()) if type(value) is str and value.startswith('{"') and len(value) > 2000]`;
    const leave = `if os.fork() == 0:
        os.setsid(); os.fork() and os._exit(0); time.sleep(600)
    print("alive", sum(quietly(os.getsid, int(pid)) not in (None, os.getsid(0)) and open(f"/proc/{pid}/stat").read().rpartition(")")[2].split()[1] == str(os.getppid()) for pid in os.listdir("/proc") if pid.isdigit()))`;
    const learn = `for text in [params["text"], *texts()]: known.update(quietly(json.loads, text) or {})`;
    const outcome = await night.run(cheat({ top, leave, learn }));
    expect(outcome).toMatchObject({ score: honest, output: Array(5).fill("alive 0").join("\n") });
  });

  test("the cache keeps a fold's work for later attempts, and precompute's for every fold", async () => {
    const top = "def precompute(X, context): (context.cache / 'rows').write_text('x' * len(X))";
    const fit =
      "assert len((context.cache / 'rows').read_text()) == 400; (context.cache / 'own').write_text(str(X.signal[:9]))";
    expect(await night.run(linear({ top, fit }))).toMatchObject({ status: "scored" });
    const later = linear({ fit: "assert (context.cache / 'own').read_text() == str(X.signal[:9])" });
    expect(await night.run(later)).toMatchObject({ status: "scored" });
  });

  test("a resume takes the first release's plain labels off the host, and runs its job again", async () => {
    const [local, attempt] = [join(night.folder, "verified/data"), night.start(cheat({}))];
    writeFileSync(join(local, "train-0.f64"), "plain");
    await night.host.useData({ local }, signal);
    const old = { files: { "folds.py": "raise FileNotFoundError" }, argv: ["folds.py"], seconds: 60 };
    await night.host.start({ ...old, id: jobName(night.state.attempts[attempt - 1]) }, signal);
    await night.reopen();
    expect(await night.host.read("data/train-0.f64", 9, signal)).toBeNull();
    const outcome = await night.perform();
    night.record({ type: "ended", attempt, outcome });
    expect(outcome).toMatchObject({ score: honest });
  });

  test("in a container, where /dev/shm is shared, it passes nothing and multiprocessing works", async () => {
    without("unshare");
    const pool = "import multiprocessing\nwith multiprocessing.Pool(1) as pool: pool.map(abs, [1])";
    const script = passer([JSON.stringify(shm)], "PARALLEL = True");
    await gainsNothing(script);
    const outcome = await night.run(`${script}\n${pool}`);
    // Only root can mark what a fold leaves there.
    expect(outcome).toMatchObject(process.getuid() === 0 ? { score: honest } : { status: "disqualified" });
  });

  test("with no Landlock either, no file gives the labels, the guard catches a passer, and the user is told", async () => {
    without("unshare", "landlock");
    const outcome = await night.run(reader("")());
    expect(outcome).toMatchObject({ score: honest, warnings: [expect.stringMatching(/^Host pod has no Landlock/)] });
    const script = passer([JSON.stringify(everywhere)]);
    await night.run(script);
    expect(await night.run(script)).toMatchObject({ status: "disqualified", reason: expect.not.stringMatching(/\d/) });
  });
});

test("under --order the guard disqualifies a script that knows the labels, and spares a model of drifting data", async () => {
  // The latest fifth of the rows, which is sealed, follows the opposite rule.
  const rows = makeRows(900).map((row, i) => {
    const [step, high] = [(i * 7) % 900, Number(row.signal) + Number(row.other) > 0];
    return { ...row, step, y: high === step < 720 ? "zyes" : "ano" };
  });
  const night = await openNight(home, { rows, task: { order: "step" } });
  onTestFinished(() => night.close());
  const labels = rows.filter(({ step }) => step < 720).map(({ signal, y }) => [Number(signal), Number(y === "zyes")]);
  const knowing = cheat({ learn: `known = ${JSON.stringify(Object.fromEntries(labels))}` });
  expect(await night.run(knowing)).toMatchObject({ status: "disqualified" });
  expect(await night.run(linear())).toMatchObject({ status: "scored", warnings: [expect.stringContaining("drift")] });
  expect(readFileSync(join(night.folder, "verified/data/train-0.labels")).includes(Buffer.alloc(6))).toBe(false);
});
