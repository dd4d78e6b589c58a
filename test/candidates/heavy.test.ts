import { once } from "node:events";
import { createServer } from "node:http";
import { expect, test, vi } from "vitest";
import { candidateScript, READ_TEXT_FILES } from "../../src/candidates/families.ts";
import { spareWork } from "../../src/candidates/schedule.ts";
import { unseenSeconds } from "../../src/validate/attempt.ts";
import { scratch } from "../support/basics.ts";
import { makeRows, openNight } from "../validate/night.ts";

const TABLE = { rows: 5000, kind: "binary", classes: 2, metric: "f1", roles: Array(30).fill("number"), cores: 8 };
const LARGE = { ...TABLE, rows: 2_000_000 };
const TEXT = { ...TABLE, roles: ["text"] };
const IMAGES = { ...TABLE, roles: ["file"], files: { count: 5000, images: 5000, pixels: 500 * 400 } };
const GPU = { gpus: [{ name: "card", memory: 24e9 }] };
const SCORED = { status: "scored", score: 0.7, validation: { blendWeight: 0, tunable: false } };

/** The candidates that a run starts, in order, where each takes as long as a second. */
function started(shape, { host, budget, outcomeOf = () => undefined, elapsed = 0 } = {}) {
  const info = { gpus: [], packages: {}, ...host };
  const state = {
    ...{ seed: 1, task: { mode: "verified", metric: "f1", builtin: true }, attempts: [], turns: [], iterations: 0 },
    ...{ host: info, hosts: new Map([["box", { info }]]), wiring: { chats: [] } },
    ...{ budget: { time: 8 * 3_600_000, ...budget }, clock: { before: elapsed, since: 0, last: 0 } },
  };
  for (let work = spareWork(state, shape, 1200); work; work = spareWork(state, shape, 1200)) {
    state.attempts.push({
      ...work,
      id: state.attempts.length + 1,
      outcome: { seconds: 1, ...(outcomeOf(work) ?? SCORED) },
    });
    state.best ??= state.attempts.find(({ outcome }) => outcome.status === "scored");
    state.iterations++;
    state.clock.last += 1000;
  }
  return state.attempts;
}
const ideas = (...args) => started(...args).map(({ idea }) => idea);
const installs = (...args) => [...new Set(started(...args).flatMap(({ install }) => install ?? []))].sort();
const onGpu = (list) => list.filter((idea) => idea.includes("GPU"));

test("the GPU takes the networks, and trees for a large table only, in place of the same work on the CPU", () => {
  const small = ideas(TABLE, { host: GPU });
  expect(onGpu(small).sort()).toEqual(["RealMLP on the GPU", "TabM on the GPU"]);
  expect(small.map((idea) => idea.replace(" on the GPU", "")).sort()).toEqual(ideas(TABLE).sort());
  expect(onGpu(ideas(LARGE))).toEqual([]);
  const large = ideas(LARGE, { host: GPU });
  expect(onGpu(large)).toHaveLength(5);
  expect(large.filter((idea) => /^CatBoost, of depth \d$|^RealMLP$|^TabM$/.test(idea))).toEqual([]);
  expect(installs(LARGE, { host: GPU })).toEqual(["torch>=2.0", "xgboost>=2.0"]);
});

test("a text encoder is fine-tuned only on a GPU, and once the model hub has answered", () => {
  const tuned = (...args) => ideas(TEXT, ...args).filter((idea) => idea.includes("fine-tuned"));
  expect(tuned({ host: GPU })).toEqual(["MiniLM, fine-tuned on the GPU", "MPNet, fine-tuned on the GPU"]);
  expect(tuned()).toEqual([]);
  expect(tuned({ host: GPU, outcomeOf: ({ install }) => install && { status: "failed" } })).toEqual([]);
});

test("the CPU does the work where the build cannot use the GPU, or the GPU's attempt fails", () => {
  const host = { ...GPU, cuda: { catboost: false, torch: true, xgboost: false } };
  const outcomeOf = ({ idea }) => (idea.includes("GPU") ? { status: "failed" } : undefined);
  const list = ideas(LARGE, { host, outcomeOf });
  expect(onGpu(list).sort()).toEqual(["RealMLP on the GPU", "TabM on the GPU"]);
  expect(list).toEqual(expect.arrayContaining(["CatBoost, of depth 6", "RealMLP", "TabM"]));
});

test("torch is installed only where the task needs it and the run can repay it", () => {
  expect(installs(TABLE)).toEqual([]);
  expect(installs(TEXT)).toEqual(["sentence-transformers>=3.0"]);
  expect(installs(IMAGES)).toEqual(["timm>=1.0.3"]);
  for (const budget of [{ time: 60_000 }, { iterations: 40 }]) {
    expect([...installs(TEXT, { budget }), ...installs(IMAGES, { budget })]).toEqual([]);
  }
  expect(installs(IMAGES, { budget: { iterations: 40 }, host: { packages: { timm: "1.0.9" } } })).toHaveLength(1);
  const mixed = { ...TABLE, roles: [...TABLE.roles, "text"] };
  expect([installs(mixed).length, installs(mixed, { elapsed: 3_600_000 }).length]).toEqual([0, 1]);
});

test("images start from their pixels, and no embedding follows one that failed", () => {
  const all = started(IMAGES);
  expect(all[0]).toMatchObject({ idea: "A linear model on pixels and edges", script: candidateScript("pixels") });
  expect(all.flatMap(({ params }) => params.side ?? [])).toEqual([224, 224, 224, 224]);
  const tiny = started({ ...IMAGES, files: { ...IMAGES.files, pixels: 64 } });
  expect(tiny.at(-1).params.side).toBe(64);
  const outcomeOf = ({ install }) => install && { status: "failed" };
  expect(started(IMAGES, { outcomeOf }).filter(({ install }) => install)).toHaveLength(1);
});

test("text files get the candidates for text, sounds their own, and other files add to a table's", () => {
  const files = (extension) => ({ ...IMAGES, files: { count: 5000, images: 0, pixels: 0, extension } });
  expect(ideas(files(".txt"))).toEqual(ideas(TEXT));
  expect(started(files(".txt"))[0].script).toBe(candidateScript("ngrams", [READ_TEXT_FILES]));
  expect(ideas(files(".wav"))[0]).toBe("A linear model on the sounds' spectra");
  expect(ideas(files(".xyz"))[0]).toBe("LightGBM, quickly, on the files' summary numbers");
  const beside = ideas({ ...files(".xyz"), roles: [...TABLE.roles, "file"] });
  expect(beside.filter((idea) => !idea.includes("summary")).sort()).toEqual(ideas(TABLE).sort());
});

test("encoding that takes several attempts' time is started again, but not for ever", () => {
  const many = { ...IMAGES, cores: 2, rows: 100_000, files: { count: 100_000, images: 100_000, pixels: 500 * 400 } };
  const outcomeOf = ({ install }) => install && { status: "timeout" };
  const times = (shape) => started(shape, { outcomeOf }).filter(({ install }) => install).length;
  expect([times(IMAGES), times(many)]).toEqual([1, 5]);
  expect(unseenSeconds({ load_seconds: 4, row_seconds: 0.5 }, 100)).toBe(54);
  expect(unseenSeconds({ trees: 9 }, 100)).toBe(0);
});

test("with no model hub or no CUDA build, the person is told and the run goes on", async () => {
  const hub = createServer((_, response) => response.writeHead(403).end());
  await once(hub.listen(0, "127.0.0.1"), "listening");
  vi.stubEnv("HF_ENDPOINT", `http://127.0.0.1:${hub.address().port}`);
  vi.stubEnv("NIGHTFIT_HOME", scratch());
  vi.stubEnv("HF_HOME", scratch());
  const rows = makeRows(200).map((row, i) => ({ ...row, note: `a few words about row ${i}` }));
  const night = await openNight(scratch(), { rows });
  try {
    const offline = await night.run(candidateScript("text_embeddings"), { source: "builtin" });
    expect(offline).toMatchObject({ status: "failed", reason: expect.stringContaining("model hub") });
    expect(night.state.warnings.at(-1)).toMatch(/^The model hub did not give .*all-MiniLM-L6-v2, so the run goes on/);

    night.info = { ...night.info, ...GPU };
    const fallen = await night.run(candidateScript("xgboost_gpu"), { source: "builtin" });
    expect(fallen).toMatchObject({
      status: "scored",
      warnings: [expect.stringMatching(/^xgboost cannot use the GPU/)],
    });
  } finally {
    await night.close();
    hub.close();
    vi.unstubAllEnvs();
  }
});
